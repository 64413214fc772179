#include "runner/host_key/tree_digest.h"

#include <fcntl.h>

#include <algorithm>
#include <cstring>

#include "absl/container/flat_hash_map.h"
#include "absl/time/clock.h"
#include "runner/base/status.h"
#include "runner/base/unique_fd.h"
#include "runner/host_key/tree_walk.h"

namespace proctor {
namespace {

// A file written again within one tick of its file system's clock keeps its times.
constexpr absl::Duration kCoarsestFileClock = absl::Seconds(2);

constexpr int64_t kLargestProgramRead = 64 << 10;

uint64_t Mix(uint64_t seed, std::string_view bytes) {
  const uint64_t pair[] = {seed, std::hash<std::string_view>()(bytes)};
  return std::hash<std::string_view>()({reinterpret_cast<const char*>(pair), sizeof pair});
}

uint64_t Stamp(const TreeFile& file) {
  const int64_t facts[] = {file.size, file.modified_ns, file.changed_ns};
  return Mix(file.inode, {reinterpret_cast<const char*>(facts), sizeof facts});
}

// A file that cannot be read counts by its stamp.
uint64_t DigestOfFile(const fs::path& top, const TreeFile& file, Scope scope) {
  if ((scope == Scope::kPrograms || scope == Scope::kLibraries) &&
      file.size > kLargestProgramRead) {
    return Mix(file.size, Cat(file.modified_ns));
  }
  const fs::path path = file.name.empty() ? top : top / file.name;
  const UniqueFd fd(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  char block[1 << 16];
  uint64_t digest = 1;
  ssize_t got;
  while ((got = TEMP_FAILURE_RETRY(read(fd.get(), block, sizeof block))) > 0) {
    digest = Mix(digest, {block, static_cast<size_t>(got)});
  }
  return got == 0 ? digest : Stamp(file);
}

bool IsRecord(const TreeFile& file) { return file.name.ends_with(".dist-info/RECORD"); }

// Takes digests from the `path,sha256=...,size` lines that an installer wrote after the files,
// which saves reading gigabytes of libraries on a new host.
void TrustRecord(const fs::path& top, const TreeFile& record, const std::vector<TreeFile>& files,
                 std::vector<uint64_t>& digests) {
  const std::string text = ReadFile(top / record.name).value_or("");
  for (const std::string_view line : Split(text, '\n')) {
    const std::vector<std::string_view> fields = Split(Trim(line), ',');
    if (fields.size() != 3 || fields[1].empty()) continue;
    const auto file = std::ranges::lower_bound(files, fields[0], {}, &TreeFile::name);
    if (file != files.end() && file->name == fields[0] && Cat(file->size) == fields[2] &&
        file->modified_ns <= record.modified_ns && digests[file - files.begin()] == 0) {
      digests[file - files.begin()] = Mix(0, fields[1]);
    }
  }
}

struct MemoEntry {
  uint64_t stamp;
  uint64_t digest;
};

// For each file its digest, or 0.
std::vector<uint64_t> Recall(const fs::path& memo, const std::vector<TreeFile>& files) {
  const std::string bytes = ReadFile(memo).value_or("");
  absl::flat_hash_map<uint64_t, uint64_t> known(bytes.size() / sizeof(MemoEntry));
  for (size_t at = 0; at + sizeof(MemoEntry) <= bytes.size(); at += sizeof(MemoEntry)) {
    MemoEntry entry;
    std::memcpy(&entry, bytes.data() + at, sizeof entry);
    known[entry.stamp] = entry.digest;
  }
  std::vector<uint64_t> digests;
  for (const TreeFile& file : files) digests.push_back(known[Stamp(file)]);
  return digests;
}

void Memorize(const fs::path& memo, const std::vector<TreeFile>& files,
              const std::vector<uint64_t>& digests, absl::Time walked) {
  const int64_t settled = absl::ToUnixNanos(walked - kCoarsestFileClock);
  std::string bytes;
  for (size_t i = 0; i < files.size(); ++i) {
    const MemoEntry entry{Stamp(files[i]), digests[i]};
    if (files[i].changed_ns > settled) continue;
    bytes.append(reinterpret_cast<const char*>(&entry), sizeof entry);
  }
  if (!bytes.empty()) WriteFile(memo, bytes).IgnoreError();
}

std::string AsHex(uint64_t digest) { return Cat(absl::Hex(digest, absl::kZeroPad16)); }

}  // namespace

absl::StatusOr<std::string> TreeDigester::Digest(const fs::path& path, Scope scope) const {
  std::error_code error;
  const fs::path top = fs::canonical(path, error);
  if (error) return "absent";
  const absl::Time walked = absl::Now();
  ASSIGN_OR_RETURN(std::vector<TreeFile> files, WalkTree(top, scope));
  if (scope == Scope::kSources || scope == Scope::kImportable) {
    std::erase_if(files, [&](auto& file) { return left_out_.contains(top / file.name); });
  }

  const fs::path memo = memo_folder_ / DigestOfText(Cat(static_cast<int>(scope), top.string()));
  std::vector<uint64_t> digests = Recall(memo, files);
  if (std::ranges::count(digests, 0U) > 0) {
    for (const TreeFile& file : files) {
      if (scope == Scope::kInstalled && IsRecord(file)) TrustRecord(top, file, files, digests);
    }
    ForEachInParallel(files.size(), [&](size_t i) {
      if (digests[i] == 0) digests[i] = DigestOfFile(top, files[i], scope);
    });
    Memorize(memo, files, digests, walked);
  }

  uint64_t digest = 0;
  for (size_t i = 0; i < files.size(); ++i) {
    // These say where a wheel came from, which differs between two installs of the same one.
    if (IsRecord(files[i]) || files[i].name.ends_with(".dist-info/direct_url.json")) continue;
    digest = Mix(Mix(digest, files[i].name) ^ digests[i], files[i].executable ? "x" : "");
  }
  return AsHex(digest);
}

std::string DigestOfText(std::string_view text) { return AsHex(Mix(0, text)); }

}  // namespace proctor
