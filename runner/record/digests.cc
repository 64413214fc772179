#include "runner/record/digests.h"

#include <algorithm>

#include "absl/time/clock.h"
#include "runner/base/hash.h"
#include "runner/base/sort_distinct.h"
#include "runner/base/text.h"
#include "runner/base/unique_fd.h"

namespace proctor {
namespace {

// The number is the version of its layout and of the digests in it.
constexpr char kMemoName[] = "digests-2";
constexpr size_t kMostRemembered = 200'000;

constexpr int64_t kLargestFileRead = int64_t{2} << 30;
// In bytes that could be read in the same time.
constexpr int64_t kCostOfOpening = 32 << 10;
constexpr size_t kCostOfSaving = 256 << 10;

// A file written again within one tick of its file system's clock keeps its times.
constexpr absl::Duration kCoarsestFileClock = absl::Seconds(2);

std::string AsHex(uint64_t digest) { return Cat(absl::Hex(digest, absl::kZeroPad16)); }

uint64_t KeyOf(const FileStamp& stamp) {
  return StableHash({reinterpret_cast<const char*>(&stamp), sizeof stamp});
}

// 0 if it cannot be read in time.
uint64_t DigestOfContents(const std::string& path, const std::atomic<int64_t>& deadline_ns) {
  const UniqueFd file(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  char block[1 << 16];
  uint64_t digest = 1;
  ssize_t got;
  while ((got = TEMP_FAILURE_RETRY(read(file.get(), block, sizeof block))) > 0) {
    if (got == sizeof block && absl::GetCurrentTimeNanos() > deadline_ns) break;
    digest = StableHash({block, static_cast<size_t>(got)}, digest);
  }
  return got == 0 ? digest : 0;
}

}  // namespace

std::string DigestOfStamp(const FileStamp& stamp) { return Cat(kByStamp, AsHex(KeyOf(stamp))); }

std::string FileDigests::Of(const std::string& path, const FileStamp& stamp) {
  if (stamp.size > kLargestFileRead) return DigestOfStamp(stamp);
  const uint64_t key = KeyOf(stamp);
  if (const uint64_t known = Recall(key); known != 0) return AsHex(known);
  const bool is_settled = stamp.changed_ns < absl::ToUnixNanos(absl::Now() - kCoarsestFileClock);
  const uint64_t digest = DigestOfContents(path, deadline_ns_);
  if (digest == 0 || FileStamp::Of(path.c_str()) != stamp) return DigestOfStamp(stamp);
  if (is_settled) {
    const std::lock_guard lock(mutex_);
    learned_[key] = digest;
    cost_of_learned_ += kCostOfOpening + stamp.size;
  }
  return AsHex(digest);
}

std::vector<FileDigests::Remembered> FileDigests::ReadMemo(const fs::path& folder) {
  const std::string path = folder / kMemoName;
  std::vector<Remembered> memo(FileStamp::Of(path.c_str()).size / sizeof(Remembered));
  const UniqueFd file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  const ssize_t got = read(file.get(), memo.data(), memo.size() * sizeof(Remembered));
  memo.resize(std::max<ssize_t>(got, 0) / sizeof(Remembered));
  return memo;
}

uint64_t FileDigests::Recall(uint64_t stamp) {
  const std::lock_guard lock(mutex_);
  while (memos_.size() < folders_.size()) {
    memos_.push_back(ReadMemo(folders_[memos_.size()]));
  }
  for (const std::vector<Remembered>& memo : memos_) {
    const auto found = std::ranges::lower_bound(memo, stamp, {}, &Remembered::stamp);
    if (found != memo.end() && found->stamp == stamp) return found->digest;
  }
  const auto found = learned_.find(stamp);
  return found == learned_.end() ? 0 : found->second;
}

void FileDigests::Save() {
  if (learned_.empty()) return;
  for (size_t i = 0; i < folders_.size(); ++i) {
    if (access(folders_[i].c_str(), W_OK) != 0) continue;
    if (cost_of_learned_ < kCostOfSaving + memos_[i].size() * sizeof(Remembered)) return;
    // Another step may have added to it since. One that is full starts afresh.
    std::vector<Remembered> all = ReadMemo(folders_[i]);
    if (all.size() > kMostRemembered) all.clear();
    for (const auto& [stamp, digest] : learned_) all.push_back({stamp, digest});
    SortDistinct(all);
    const std::string_view bytes(reinterpret_cast<const char*>(all.data()),
                                 all.size() * sizeof(Remembered));
    WriteFile(folders_[i] / kMemoName, bytes).IgnoreError();
    return;
  }
}

}  // namespace proctor
