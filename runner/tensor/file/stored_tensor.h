#pragma once

#include <functional>
#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "runner/tensor/file/mapping.h"
#include "runner/tensor/view.h"

namespace proctor {

struct LoadedTensor {
  TensorView view;
  std::shared_ptr<Mapping> memory;
};

// A compressed tensor takes memory only while it is loaded.
using TensorLoader = std::function<absl::StatusOr<LoadedTensor>()>;

struct StoredTensor {
  std::string name;
  TensorLoader load;
};

}  // namespace proctor
