#pragma once

#include <string>
#include <vector>

#include "runner/tensor/file/tensor_file.h"

namespace proctor {

// `file` is the mapping of `path`. Members that are not compressed are read in place.
absl::StatusOr<std::vector<StoredTensor>> ListNpz(const std::string& path, const Mapping& file);

}  // namespace proctor
