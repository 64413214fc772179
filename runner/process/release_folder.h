#pragma once

#include "runner/base/file.h"

namespace proctor {

// The folder above this program's own: in the release, the one that holds bin/ and lib/.
inline fs::path ReleaseFolder() {
  std::error_code ignored;
  return fs::read_symlink("/proc/self/exe", ignored).parent_path().parent_path();
}

}  // namespace proctor
