#pragma once

// Digests guard against accidents, not against an adversary.

#include <atomic>
#include <cstdint>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/time/time.h"
#include "runner/base/file.h"
#include "runner/watch/path_log.h"

namespace proctor {

// No other host, and no later state of the file, has the same one. It starts with kByStamp.
std::string DigestOfStamp(const FileStamp& stamp);
inline constexpr char kByStamp[] = "stamp:";

// Digests files' contents, and remembers them by inode, size and times, so that only a file that
// has changed is read again. Threads may share one.
class FileDigests {
 public:
  // It reads a memo in each folder, and writes to the first that allows it.
  explicit FileDigests(std::vector<fs::path> folders) : folders_(std::move(folders)) {}

  // It also holds for a file that another thread is reading.
  void set_deadline(absl::Time deadline) { deadline_ns_ = absl::ToUnixNanos(deadline); }

  // For a regular file. One that is huge or unreadable, that changes while it is read, or that is
  // not read by the deadline, gets DigestOfStamp.
  std::string Of(const std::string& path, const FileStamp& stamp);

  // Does nothing if reading the new files again would cost less than writing the memo.
  void Save();

 private:
  struct Remembered {
    uint64_t stamp;
    uint64_t digest;
    auto operator<=>(const Remembered&) const = default;  // NOLINT(*-use-nullptr)
  };

  static std::vector<Remembered> ReadMemo(const fs::path& folder);
  // 0 if it is not known.
  uint64_t Recall(uint64_t stamp);

  std::vector<fs::path> folders_;
  std::atomic<int64_t> deadline_ns_ = INT64_MAX;
  std::mutex mutex_;
  std::vector<std::vector<Remembered>> memos_;  // Each is sorted.
  absl::flat_hash_map<uint64_t, uint64_t> learned_;
  uint64_t cost_of_learned_ = 0;
};

}  // namespace proctor
