#pragma once

#include <string>
#include <vector>

#include "runner/tensor/file/stored_tensor.h"

namespace proctor {

// `file` is the mapping of `path`. Members that are not compressed are read in place.
absl::StatusOr<std::vector<StoredTensor>> ListNpz(const std::string& path,
                                                  const std::shared_ptr<Mapping>& file);

}  // namespace proctor
