#pragma once

#include <string>
#include <string_view>

#include "runner/base/hash.h"
#include "runner/device/jit_cache.h"

namespace proctor {

// Names a file of the cases' usual times, by which a step orders its work.
inline constexpr char kCaseTimesVariable[] = "PROCTOR_CASE_TIMES";

// Where `proctor test` leaves that file while it runs. Steps look there by themselves, since a flag
// would become part of their cache keys. `workspace` is the real path of its root.
inline fs::path CaseTimesPathFor(std::string_view workspace, const Environment& caller) {
  const std::string named = ValueOf(caller, "PROCTOR_CACHE");
  const fs::path folder = named.starts_with('/') ? fs::path(named) : ChooseCacheFolder({});
  return folder.empty() ? folder : folder / "case-times-1" / HexHash(workspace);
}

}  // namespace proctor
