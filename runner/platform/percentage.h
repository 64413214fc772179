#pragma once

#include <string_view>

#include "absl/status/statusor.h"

namespace proctor {

// 0.02 for "2%". Without the sign a number could mean either, so only 0 may lack it.
absl::StatusOr<double> ParsePercentage(std::string_view text);

}  // namespace proctor
