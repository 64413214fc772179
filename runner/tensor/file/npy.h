#pragma once

#include <string_view>

#include "absl/status/statusor.h"
#include "runner/tensor/view.h"

namespace proctor {

inline constexpr std::string_view kNpyMagic = "\x93NUMPY";
// With the magic and the length before it.
inline constexpr size_t kNpyHeaderLimit = 12 + (64 << 10);

// A view into `bytes`, a whole .npy file. Reads at most kNpyHeaderLimit of them.
absl::StatusOr<TensorView> ParseNpy(std::string_view bytes);

}  // namespace proctor
