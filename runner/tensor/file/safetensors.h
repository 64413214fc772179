#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "runner/tensor/view.h"

namespace proctor {

// Both lists are in the header's order, and repeat no name.
struct Safetensors {
  std::vector<std::pair<std::string, TensorView>> tensors;
  std::vector<std::pair<std::string, std::string>> metadata;
};

// Views into `bytes`, a whole file.
absl::StatusOr<Safetensors> ParseSafetensors(std::string_view bytes);

}  // namespace proctor
