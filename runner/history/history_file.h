#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "runner/history/database.h"
#include "runner/history/stored_run.h"

namespace proctor {

inline constexpr int kHistoryFormat = 1;

// By its header alone.
bool IsAHistory(const fs::path& path);

// The SQLite file. Opening checks all of it, and a file that is not ours, damaged or newer is left
// untouched. Errors name the file and the remedy.
class HistoryFile {
 public:
  // Sees the file as it is now: writers wait until this is destroyed.
  static absl::StatusOr<HistoryFile> OpenToRead(const fs::path& path);
  // Creates the file if need be. Other writers wait until Commit, and without it nothing changes.
  static absl::StatusOr<HistoryFile> OpenToWrite(const fs::path& path);
  // What was read can still be followed up, since nothing stored ever changes.
  absl::Status Commit();

  // Platforms match in any letter case. The one with the latest run comes last.
  absl::StatusOr<std::vector<std::string>> ReadPlatforms();
  absl::StatusOr<CaseNames> ReadNames();
  // The oldest first.
  absl::StatusOr<std::vector<StoredRun>> ReadRuns(const std::string& platform,
                                                  const CaseNames& names);
  absl::StatusOr<std::vector<uint16_t>> ReadTimes(const StoredRun& run);
  absl::StatusOr<std::vector<uint64_t>> ReadDigests(const StoredRun& run);
  absl::StatusOr<std::map<uint32_t, std::string>> ReadMessages(const StoredRun& run);
  // By case, in the order of `runs`.
  absl::StatusOr<std::map<uint32_t, std::vector<BenchmarkPoint>>> ReadBenchmarks(
      std::span<const StoredRun> runs);
  absl::StatusOr<std::vector<PassRates>> ReadPassRates();

  // Stores those that come after the file's own.
  absl::Status AddNames(const CaseNames& names);
  // Sets its id.
  absl::Status AddRun(StoredRun& run, const RunDetails& details);

  // The weights that an earlier caller stored under `key`, else `weights`, which are stored. After
  // `uses` calls they are forgotten, unless that is 0.
  absl::StatusOr<std::vector<float>> AgreeOn(uint64_t key, std::vector<float> weights, int uses);

 private:
  HistoryFile(fs::path path, Database database)
      : path_(std::move(path)), database_(std::move(database)) {}

  static absl::StatusOr<HistoryFile> Open(const fs::path& path, bool to_write);
  absl::Status Begin(bool to_write);
  absl::Status CheckAllOfIt();
  absl::StatusOr<int64_t> ChecksumOfRows();
  absl::Status Explained(const absl::Status& status) const;
  template <typename Item>
  absl::Status ReadArray(int64_t run, std::string_view name, std::vector<Item>& items);
  template <typename Items>
  absl::Status AddArray(int64_t run, std::string_view name, const Items& items,
                        bool compresses = true);

  fs::path path_;
  Database database_;
  bool has_tables_ = true;
  bool has_new_rows_ = false;
};

}  // namespace proctor
