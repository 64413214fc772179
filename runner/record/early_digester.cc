#include "runner/record/early_digester.h"

#include <chrono>
#include <system_error>

#include "absl/container/flat_hash_set.h"
#include "runner/base/text.h"

namespace proctor {
namespace {

constexpr std::chrono::milliseconds kBetweenLooksAtTheLog(500);
constexpr int64_t kSmallestLibraryReadEarly = 4 << 20;

// A data set may be far larger, and to read it twice would slow the step.
bool IsALargeLibrary(const PathLog::Entry& entry) {
  return entry.uses == kReads && entry.before.is_file() &&
         entry.before.size >= kSmallestLibraryReadEarly && Contains(Cat(entry.path(), "."), ".so.");
}

void DigestLibraries(const PathLog& log, FileDigests& digests, const std::future<void>& stop) {
  const auto stops_within = [&](std::chrono::milliseconds time) {
    return stop.wait_for(time) == std::future_status::ready;
  };
  absl::flat_hash_set<uint64_t> inodes;
  while (!stops_within(kBetweenLooksAtTheLog)) {
    log.ForEach([&](const PathLog::Entry& entry) {
      if (IsALargeLibrary(entry) && inodes.insert(entry.before.inode).second && !stops_within({}))
        digests.Of(entry.path(), entry.before);
    });
  }
}

}  // namespace

EarlyDigester::EarlyDigester(const PathLog& log, FileDigests& digests) {
  try {
    thread_ = std::thread(DigestLibraries, std::cref(log), std::ref(digests), stop_.get_future());
  } catch (const std::system_error&) {
    return;  // The step's end reads them.
  }
}

EarlyDigester::~EarlyDigester() {
  stop_.set_value();
  if (thread_.joinable()) thread_.join();
}

}  // namespace proctor
