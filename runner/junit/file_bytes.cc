#include "runner/junit/file_bytes.h"

#include <fcntl.h>
#include <sys/mman.h>

#include "runner/base/status.h"
#include "runner/base/unique_fd.h"

namespace proctor {
namespace {

constexpr size_t kMappingStep = size_t{4} << 20;

}  // namespace

absl::StatusOr<FileBytes> FileBytes::Open(const fs::path& path, size_t limit) {
  FileBytes bytes;
  std::error_code error;
  const size_t size = fs::file_size(path, error);
  if (error || size < kMappingStep || size > limit) {
    ASSIGN_OR_RETURN(bytes.copy_, ReadFile(path, limit));
    return bytes;
  }
  const UniqueFd fd(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  void* start = fd ? mmap(nullptr, size, PROT_READ, MAP_PRIVATE, fd.get(), 0) : MAP_FAILED;
  if (start == MAP_FAILED) return SystemError("cannot read ", path.string());
  bytes.mapped_ = {static_cast<const char*>(start), size};
  return bytes;
}

FileBytes::~FileBytes() {
  if (!mapped_.empty()) munmap(const_cast<char*>(mapped_.data()), mapped_.size());
}

void FileBytes::Release(size_t size) {
  size = std::min(size, mapped_.size()) / kMappingStep * kMappingStep;
  if (size <= released_) return;
  madvise(const_cast<char*>(mapped_.data()) + released_, size - released_, MADV_DONTNEED);
  released_ = size;
}

}  // namespace proctor
