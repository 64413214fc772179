#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "runner/platform/vendor.h"

namespace proctor {

// Reads the text of configs/vendors.yaml, in its order. Errors name `path` and the line.
absl::StatusOr<std::vector<Vendor>> ParseVendors(std::string_view path, const std::string& text);

}  // namespace proctor
