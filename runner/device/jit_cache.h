#pragma once

#include "runner/base/file.h"
#include "runner/process/environment.h"

namespace proctor {

// ~/.cache/proctor if it can be written to, else one in /dev/shm, else `scratch`.
fs::path ChooseCacheFolder(const fs::path& scratch);

// Sets PROCTOR_CACHE to a folder that outlives the step, and points the JIT compilers' caches into
// it if it can hold them. Leaves alone what is set already, but for a PROCTOR_CACHE that
// cannot be written to.
void AddCacheVariables(const fs::path& scratch, Environment& environment);

}  // namespace proctor
