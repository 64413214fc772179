#pragma once

#include <compare>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"

namespace proctor {

// One registration of a kernel, such as
// `{data_type[float]; data_layout[STRIDED]; place[Place(gpu:0)]; library_type[PLAIN]}`.
struct KernelConfig {
  // Every field but the data type, sorted by name.
  std::string variant;
  std::string data_type;
  // In lower case.
  std::string place;

  // NOLINTNEXTLINE(modernize-use-nullptr): it takes the compiler's own `< 0` for a pointer.
  auto operator<=>(const KernelConfig&) const = default;
};

// The fields may come in any order. Only `place` is required.
absl::StatusOr<KernelConfig> ParseKernelConfig(std::string_view text);

}  // namespace proctor
