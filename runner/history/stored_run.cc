#include "runner/history/stored_run.h"

#include "absl/time/time.h"

namespace proctor {

std::optional<size_t> StoredRun::Find(uint32_t number) const {
  size_t place = 0;
  for (const CaseRange range : ranges) {
    if (number - range.first < range.count) return place + (number - range.first);
    place += range.count;
  }
  return std::nullopt;
}

PastRun StoredRun::AsPastRun() const {
  return {commit,
          absl::FormatTime("%Y-%m-%dT%H:%M:%SZ", absl::FromUnixSeconds(time), absl::UTCTimeZone())};
}

}  // namespace proctor
