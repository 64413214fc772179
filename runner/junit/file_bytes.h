#pragma once

#include <string>
#include <string_view>
#include <utility>

#include "runner/base/file.h"

namespace proctor {

// A file's contents. A large file is mapped, so that one pass over it needs little memory.
class FileBytes {
 public:
  static absl::StatusOr<FileBytes> Open(const fs::path& path, size_t limit);
  FileBytes(FileBytes&& other) noexcept
      : copy_(std::move(other.copy_)), mapped_(std::exchange(other.mapped_, {})) {}
  ~FileBytes();

  std::string_view view() const { return mapped_.empty() ? copy_ : mapped_; }
  // Gives back the memory of the first `size` bytes. They can still be read.
  void Release(size_t size);

 private:
  FileBytes() = default;

  std::string copy_;
  std::string_view mapped_;
  size_t released_ = 0;
};

}  // namespace proctor
