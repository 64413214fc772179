#include "runner/tensor/file/mapping.h"

#include <sys/mman.h>
#include <sys/stat.h>

#include "runner/base/status.h"

namespace proctor {
namespace {

absl::StatusOr<Mapping> Map(size_t size, int protection, int flags, int fd) {
  if (size == 0) return Mapping();
  void* data = mmap(nullptr, size, protection, flags, fd, 0);
  if (data == MAP_FAILED) return SystemError("cannot map ", size, " bytes");
  return Mapping{{static_cast<char*>(data), [size](char* start) { munmap(start, size); }}, size};
}

}  // namespace

absl::StatusOr<Mapping> MapFile(int fd) {
  struct stat facts;
  if (fstat(fd, &facts) != 0) return SystemError("cannot read it");
  if (!S_ISREG(facts.st_mode)) return Error("it is a folder, pipe or device; name a regular file");
  return Map(facts.st_size, PROT_READ, MAP_SHARED, fd);
}

absl::StatusOr<Mapping> MapZeros(size_t size) {
  return Map(size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1);
}

}  // namespace proctor
