#pragma once

#include <functional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "runner/tensor/file/mapping.h"
#include "runner/tensor/view.h"

namespace proctor {

struct LoadedTensor {
  TensorView view;
  Mapping memory;
};

// A compressed tensor takes memory only while it is loaded.
using TensorLoader = std::function<absl::StatusOr<LoadedTensor>()>;

struct StoredTensor {
  std::string name;
  TensorLoader load;
};

struct TensorFile {
  std::vector<StoredTensor> tensors;
  bool has_names = true;  // A .npy file has one tensor, with an empty name.
};

// Opens a .npy, .npz or .safetensors file, known by its contents. Errors name the file, and those
// of a loader name the tensor too.
absl::StatusOr<TensorFile> OpenTensorFile(const std::string& path);

}  // namespace proctor
