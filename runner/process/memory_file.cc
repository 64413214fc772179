#include "runner/process/memory_file.h"

#include <sys/mman.h>

#include "runner/base/file.h"
#include "runner/base/status.h"

namespace proctor {

absl::StatusOr<MemoryFile> MemoryFile::Create() {
  UniqueFd fd(memfd_create("output", MFD_CLOEXEC));
  if (!fd) return SystemError("cannot hold a program's output");
  return MemoryFile(std::move(fd));
}

absl::StatusOr<std::string> MemoryFile::Read() const {
  return ReadFile(Cat("/proc/self/fd/", fd()));
}

}  // namespace proctor
