#pragma once

#include <memory>
#include <string_view>

#include "absl/status/statusor.h"

namespace proctor {

// Bytes mapped into memory until this is destroyed.
class Mapping {
 public:
  // A whole regular file, to read.
  static absl::StatusOr<std::shared_ptr<Mapping>> OfFile(int fd);
  // Zeros to write over, which take no memory until then.
  static absl::StatusOr<std::shared_ptr<Mapping>> OfZeros(size_t size);

  Mapping(const Mapping&) = delete;
  ~Mapping();

  std::string_view bytes() const { return {data_, size_}; }
  char* data() { return data_; }

 private:
  Mapping(char* data, size_t size) : data_(data), size_(size) {}
  static absl::StatusOr<std::shared_ptr<Mapping>> Map(size_t size, int protection, int flags,
                                                      int fd);

  char* data_;
  size_t size_;
};

}  // namespace proctor
