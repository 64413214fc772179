#pragma once

#include <span>
#include <string>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "runner/platform/platform.h"

namespace proctor {

// Gives the platform that a file is laid over. `extends` is empty if the file does not say.
using BaseLoader =
    absl::FunctionRef<absl::StatusOr<Platform>(const std::string& extends, const Location&)>;

// Reads one platform file, with the lists that it names, over its base.
absl::StatusOr<Platform> ParsePlatformFile(const std::string& path, const std::string& text,
                                           std::span<const Vendor> vendors, BaseLoader load_base);

}  // namespace proctor
