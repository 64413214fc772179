#pragma once

#include <sched.h>

#include <cstddef>

namespace proctor {

// Those that this process may run on, which in a container are often fewer than the host has.
inline size_t UsableCores() {
  cpu_set_t cores;
  // It fails only where there are more than the set holds.
  return sched_getaffinity(0, sizeof(cores), &cores) == 0 ? CPU_COUNT(&cores) : CPU_SETSIZE;
}

}  // namespace proctor
