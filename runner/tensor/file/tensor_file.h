#pragma once

#include <string>
#include <vector>

#include "runner/tensor/file/stored_tensor.h"

namespace proctor {

struct TensorFile {
  std::vector<StoredTensor> tensors;
  bool has_names = true;  // A .npy file has one tensor, with an empty name.
};

// Opens a .npy, .npz or .safetensors file, known by its contents. Errors name the file, and those
// of a loader name the tensor too.
absl::StatusOr<TensorFile> OpenTensorFile(const std::string& path);

}  // namespace proctor
