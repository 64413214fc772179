#pragma once

#include <memory>
#include <string_view>

#include "absl/status/statusor.h"

namespace proctor {

// Bytes that stay mapped into memory until the last copy of this is destroyed.
struct Mapping {
  std::shared_ptr<char> data;
  size_t size = 0;

  std::string_view bytes() const { return {data.get(), size}; }
};

// A whole regular file, to read.
absl::StatusOr<Mapping> MapFile(int fd);
// Zeros to write over, which take no memory until then.
absl::StatusOr<Mapping> MapZeros(size_t size);

}  // namespace proctor
