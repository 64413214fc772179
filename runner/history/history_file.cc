#include "runner/history/history_file.h"

#include <zlib.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <fstream>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/numbers.h"
#include "runner/base/hash.h"
#include "runner/base/status.h"

namespace proctor {
namespace {

static_assert(std::endian::native == std::endian::little,
              "arrays are stored as they lie in memory");
static_assert(sizeof(CaseState) == 1 && sizeof(CaseRange) == 8 && sizeof(StepOfRun) == 16);

constexpr uint32_t kApplicationId = 0x50524354;  // "PRCT"
constexpr int64_t kLargestArray = 1 << 30;
constexpr int64_t kDivisionsKept = 1000;

// docs/history.md describes the arrays.
constexpr char kTables[] = R"(
CREATE TABLE steps(number INTEGER PRIMARY KEY, label TEXT NOT NULL);
CREATE TABLE cases(number INTEGER PRIMARY KEY, step INTEGER NOT NULL, is_group INTEGER NOT NULL,
                   name TEXT NOT NULL);
CREATE TABLE runs(id INTEGER PRIMARY KEY, platform TEXT NOT NULL COLLATE NOCASE,
                  commit_id TEXT NOT NULL, time INTEGER NOT NULL, scope INTEGER NOT NULL,
                  passed INTEGER NOT NULL, failed INTEGER NOT NULL, edits TEXT NOT NULL);
CREATE TABLE arrays(run INTEGER NOT NULL, name TEXT NOT NULL, size INTEGER NOT NULL,
                    checksum INTEGER NOT NULL, bytes BLOB NOT NULL, PRIMARY KEY(run, name));
CREATE TABLE benchmarks(run INTEGER NOT NULL, case_number INTEGER NOT NULL, ratio REAL NOT NULL,
                        low REAL, high REAL, candidate REAL, unit TEXT NOT NULL);
CREATE TABLE divisions(id INTEGER PRIMARY KEY, key INTEGER NOT NULL UNIQUE, uses INTEGER NOT NULL,
                       weights BLOB NOT NULL);
CREATE TABLE checksum(value INTEGER NOT NULL);
INSERT INTO checksum VALUES(0);
)";

// What the table `checksum` covers. Each letter is a column: an integer, a real or a text.
constexpr std::pair<const char*, std::string_view> kCheckedRows[] = {
    {"SELECT * FROM steps ORDER BY number", "it"},
    {"SELECT * FROM cases ORDER BY number", "iiit"},
    {"SELECT * FROM runs ORDER BY id", "ittiiiit"},
    {"SELECT run, name, checksum FROM arrays ORDER BY rowid", "iti"},
    {"SELECT * FROM benchmarks ORDER BY rowid", "iirrrrt"}};

template <typename Items>
std::string_view BytesOf(const Items& items) {
  return {reinterpret_cast<const char*>(items.data()), items.size() * sizeof(items[0])};
}

int64_t ChecksumOf(std::string_view packed, int64_t size) {
  return static_cast<int64_t>(StableHash(packed, size));
}

absl::Status CheckFormat(const fs::path& path, int64_t application, int64_t format) {
  if (application != kApplicationId || format < 1) {
    return Error(path.string(), " is no history of proctor's, and was left as it is; name another ",
                 "file, or a new one");
  }
  if (format <= kHistoryFormat) return absl::OkStatus();
  return Error("the history ", path.string(), " has format ", format, ", which is newer than this ",
               "proctor's (", kHistoryFormat, "), and was left as it is; upgrade proctor");
}

// Without SQLite, which would replay the journal of another program's database.
absl::Status CheckHeader(const fs::path& path) {
  std::error_code error;
  if (!fs::is_regular_file(path, error)) return Error("the history ", path.string(), " is no file");
  std::ifstream file(path, std::ios::binary);
  if (!file) return SystemError("cannot read the history ", path.string());
  unsigned char header[72] = {};
  file.read(reinterpret_cast<char*>(header), sizeof(header));
  if (file.gcount() == 0) return absl::OkStatus();
  const auto number_at = [&](int offset) {
    int64_t number = 0;
    for (int i = 0; i < 4; ++i) number = number << 8 | header[offset + i];
    return number;
  };
  const bool is_sqlite = std::memcmp(header, "SQLite format 3", 16) == 0;
  return CheckFormat(path, is_sqlite ? number_at(68) : 0, number_at(60));
}

bool FitsNames(const StoredRun& run, const CaseNames& names) {
  size_t count = 0;
  size_t end = 0;
  for (const CaseRange range : run.ranges) {
    if (range.first < end) return false;
    end = size_t{range.first} + range.count;
    count += range.count;
  }
  return end <= names.cases.size() && count == run.states.size() &&
         std::ranges::all_of(run.steps, [&](auto& one) { return one.step < names.steps.size(); });
}

absl::Status ExplainedFor(const fs::path& path, const absl::Status& status) {
  if (absl::IsDataLoss(status)) {
    return Error("the history ", path.string(), " is damaged (", status.message(),
                 "), and was left as it is; restore a copy, or delete it to start afresh");
  }
  if (!absl::IsUnavailable(status)) return status;
  return Error("cannot use the history ", path.string(), ": ", status.message(),
               "; it holds what it did before");
}

}  // namespace

bool IsAHistory(const fs::path& path) {
  std::error_code ignored;
  return CheckHeader(path).ok() && !fs::is_empty(path, ignored);
}

absl::StatusOr<HistoryFile> HistoryFile::OpenToRead(const fs::path& path) {
  return Open(path, false);
}

absl::StatusOr<HistoryFile> HistoryFile::OpenToWrite(const fs::path& path) {
  return Open(path, true);
}

absl::StatusOr<HistoryFile> HistoryFile::Open(const fs::path& path, bool to_write) {
  if (std::error_code ignored; fs::exists(path, ignored)) {
    RETURN_IF_ERROR(CheckHeader(path));
  } else if (!to_write) {
    return Error("the history ", path.string(), " does not exist; a run with --history creates it");
  } else if (path.has_parent_path()) {
    RETURN_IF_ERROR(CreateFolder(path.parent_path()));
  }
  absl::StatusOr<Database> database = Database::Open(path, to_write);
  if (!database.ok()) return ExplainedFor(path, database.status());
  HistoryFile file(path, *std::move(database));
  RETURN_IF_ERROR(file.Explained(file.Begin(to_write)));
  return file;
}

absl::Status HistoryFile::Explained(const absl::Status& status) const {
  return ExplainedFor(path_, status);
}

absl::Status HistoryFile::Begin(bool to_write) {
  // With no spill, the file changes only during the commit, and its header first.
  RETURN_IF_ERROR(database_.RunScript(
      Cat("PRAGMA cache_spill = OFF; BEGIN ", to_write ? "IMMEDIATE" : "DEFERRED")));
  ASSIGN_OR_RETURN(const int64_t tables, database_.Integer("SELECT count(*) FROM sqlite_master"));
  ASSIGN_OR_RETURN(const int64_t application, database_.Integer("PRAGMA application_id"));
  ASSIGN_OR_RETURN(const int64_t format, database_.Integer("PRAGMA user_version"));
  if (tables > 0 || application != 0) {
    RETURN_IF_ERROR(CheckFormat(path_, application, format));
    return CheckAllOfIt();
  }
  has_tables_ = to_write;
  if (!to_write) return absl::OkStatus();
  return database_.RunScript(Cat("PRAGMA application_id = ", kApplicationId,
                                 "; PRAGMA user_version = ", kHistoryFormat, ";", kTables));
}

// SQLite checks how its pages hang together, and not what they hold.
absl::Status HistoryFile::CheckAllOfIt() {
  bool is_whole = true;
  RETURN_IF_ERROR(database_.ForEachRow(
      "PRAGMA quick_check(1)", {}, [&](const SqlRow& row) { is_whole &= row.Bytes(0) == "ok"; }));
  if (!is_whole) return absl::DataLossError("its pages do not fit together");
  RETURN_IF_ERROR(
      database_.ForEachRow("SELECT size, checksum, bytes FROM arrays", {}, [&](const SqlRow& row) {
        is_whole &= ChecksumOf(row.Bytes(2), row.Integer(0)) == row.Integer(1);
      }));
  ASSIGN_OR_RETURN(const int64_t stored, database_.Integer("SELECT value FROM checksum"));
  ASSIGN_OR_RETURN(const int64_t found, ChecksumOfRows());
  return is_whole && stored == found ? absl::OkStatus()
                                     : absl::DataLossError("a checksum is wrong");
}

absl::StatusOr<int64_t> HistoryFile::ChecksumOfRows() {
  uint64_t checksum = 0;
  const auto add_number = [&](auto number) {
    checksum = StableHash({reinterpret_cast<const char*>(&number), sizeof(number)}, checksum);
  };
  for (const auto& table : kCheckedRows) {
    RETURN_IF_ERROR(database_.ForEachRow(table.first, {}, [&](const SqlRow& row) {
      for (int column = 0; column < std::ssize(table.second); ++column) {
        const char type = table.second[column];
        if (type == 'i') add_number(row.Integer(column));
        if (type == 'r') add_number(row.Real(column).value_or(0));
        if (type == 't') checksum = StableHash(row.Bytes(column), checksum);
      }
    }));
  }
  return static_cast<int64_t>(checksum);
}

absl::Status HistoryFile::Commit() {
  const auto commit = [&]() -> absl::Status {
    if (has_new_rows_) {
      ASSIGN_OR_RETURN(const int64_t checksum, ChecksumOfRows());
      RETURN_IF_ERROR(database_.Run("UPDATE checksum SET value = ?", {checksum}));
    }
    return database_.Run("COMMIT");
  };
  return Explained(commit());
}

template <typename Item>
absl::Status HistoryFile::ReadArray(int64_t run, std::string_view name, std::vector<Item>& items) {
  bool is_read = false;
  const absl::Status status = database_.ForEachRow(
      "SELECT size, bytes FROM arrays WHERE run = ? AND name = ?", {run, name},
      [&](const SqlRow& row) {
        uLongf size = row.Integer(0);
        if (size > kLargestArray || size % sizeof(Item) != 0) return;
        items.resize(size / sizeof(Item));
        const std::string_view packed = row.Bytes(1);
        is_read = size == 0 || (uncompress(reinterpret_cast<Bytef*>(items.data()), &size,
                                           reinterpret_cast<const Bytef*>(packed.data()),
                                           packed.size()) == Z_OK &&
                                size == BytesOf(items).size());
      });
  if (!status.ok() || is_read) return Explained(status);
  return Explained(absl::DataLossError(Cat("run ", run, " lacks its ", name)));
}

template <typename Items>
absl::Status HistoryFile::AddArray(int64_t run, std::string_view name, const Items& items,
                                   bool compresses) {
  const std::string_view bytes = BytesOf(items);
  const auto size = static_cast<int64_t>(bytes.size());
  uLongf packed_size = compressBound(size);
  std::string packed(packed_size, '\0');
  if (size > kLargestArray ||
      compress2(reinterpret_cast<Bytef*>(packed.data()), &packed_size,
                reinterpret_cast<const Bytef*>(bytes.data()), size,
                compresses ? Z_DEFAULT_COMPRESSION : Z_NO_COMPRESSION) != Z_OK) {
    return Error("the run's ", name, " are too large for the history ", path_.string());
  }
  packed.resize(packed_size);
  return Explained(database_.Run("INSERT INTO arrays VALUES(?, ?, ?, ?, ?)",
                                 {run, name, size, ChecksumOf(packed, size), SqlBlob{packed}}));
}

absl::StatusOr<std::vector<std::string>> HistoryFile::ReadPlatforms() {
  std::vector<std::string> platforms;
  if (!has_tables_) return platforms;
  RETURN_IF_ERROR(Explained(
      database_.ForEachRow("SELECT platform, max(id) FROM runs GROUP BY platform ORDER BY 2", {},
                           [&](const SqlRow& row) { platforms.emplace_back(row.Bytes(0)); })));
  return platforms;
}

absl::StatusOr<CaseNames> HistoryFile::ReadNames() {
  CaseNames names;
  if (!has_tables_) return names;
  bool fits = true;
  RETURN_IF_ERROR(Explained(
      database_.ForEachRow("SELECT * FROM steps ORDER BY number", {}, [&](const SqlRow& row) {
        fits &= row.Integer(0) == std::ssize(names.steps);
        names.steps.emplace_back(row.Bytes(1));
      })));
  RETURN_IF_ERROR(Explained(
      database_.ForEachRow("SELECT * FROM cases ORDER BY number", {}, [&](const SqlRow& row) {
        const auto step = static_cast<uint32_t>(row.Integer(1));
        fits &= row.Integer(0) == std::ssize(names.cases) && step < names.steps.size();
        names.cases.push_back({step, row.Integer(2) != 0, std::string(row.Bytes(3))});
      })));
  if (!fits) return Explained(absl::DataLossError("a case or a step is missing"));
  return names;
}

absl::StatusOr<std::vector<StoredRun>> HistoryFile::ReadRuns(const std::string& platform,
                                                             const CaseNames& names) {
  std::vector<StoredRun> runs;
  if (!has_tables_) return runs;
  RETURN_IF_ERROR(Explained(database_.ForEachRow(
      "SELECT * FROM runs WHERE platform = ? ORDER BY time, id", {platform},
      [&](const SqlRow& row) {
        runs.push_back({row.Integer(0), std::string(row.Bytes(1)), std::string(row.Bytes(2)),
                        row.Integer(3), static_cast<uint64_t>(row.Integer(4)),
                        std::string(row.Bytes(7))});
      })));
  for (StoredRun& run : runs) {
    RETURN_IF_ERROR(ReadArray(run.id, "ranges", run.ranges));
    RETURN_IF_ERROR(ReadArray(run.id, "states", run.states));
    RETURN_IF_ERROR(ReadArray(run.id, "steps", run.steps));
    if (FitsNames(run, names)) continue;
    return Explained(absl::DataLossError(Cat("the cases of run ", run.id, " are missing")));
  }
  return runs;
}

absl::StatusOr<std::vector<uint16_t>> HistoryFile::ReadTimes(const StoredRun& run) {
  std::vector<uint16_t> times;
  RETURN_IF_ERROR(ReadArray(run.id, "times", times));
  if (times.size() == run.states.size()) return times;
  return Explained(absl::DataLossError(Cat("run ", run.id, " lacks its times")));
}

absl::StatusOr<std::vector<uint64_t>> HistoryFile::ReadDigests(const StoredRun& run) {
  std::vector<uint64_t> digests;
  RETURN_IF_ERROR(ReadArray(run.id, "digests", digests));
  return digests;
}

absl::StatusOr<std::map<uint32_t, std::string>> HistoryFile::ReadMessages(const StoredRun& run) {
  std::vector<char> text;
  RETURN_IF_ERROR(ReadArray(run.id, "messages", text));
  std::map<uint32_t, std::string> messages;
  for (const std::string_view line : Split(BytesOf(text), '\n')) {
    const size_t space = line.find(' ');
    if (uint32_t number = 0; absl::SimpleAtoi(AbslView(line.substr(0, space)), &number)) {
      messages.emplace_hint(messages.end(), number, line.substr(space + 1));
    }
  }
  return messages;
}

absl::StatusOr<std::map<uint32_t, std::vector<BenchmarkPoint>>> HistoryFile::ReadBenchmarks(
    std::span<const StoredRun> runs) {
  std::map<uint32_t, std::vector<BenchmarkPoint>> points;
  if (runs.empty()) return points;
  absl::flat_hash_map<int64_t, const StoredRun*> by_id;
  for (const StoredRun& run : runs) by_id[run.id] = &run;
  RETURN_IF_ERROR(Explained(database_.ForEachRow(
      "SELECT benchmarks.* FROM benchmarks JOIN runs ON id = run WHERE platform = ? ORDER BY time, "
      "id",
      {runs.front().platform}, [&](const SqlRow& row) {
        const auto run = by_id.find(row.Integer(0));
        if (run == by_id.end() || !run->second->Find(row.Integer(1))) return;
        points[row.Integer(1)].push_back({run->second->AsPastRun(),
                                          {row.Real(2).value_or(0), row.Real(3), row.Real(4),
                                           row.Real(5), std::string(row.Bytes(6))}});
      })));
  return points;
}

absl::StatusOr<std::vector<PassRates>> HistoryFile::ReadPassRates() {
  std::vector<PassRates> rates;
  RETURN_IF_ERROR(Explained(database_.ForEachRow(
      "SELECT platform, commit_id, max(time), sum(passed), sum(failed), max(id) FROM runs "
      "WHERE passed + failed > 0 "
      "GROUP BY platform, commit_id, iif(commit_id = '', id, time / 86400) ORDER BY platform, 3, 6",
      {}, [&](const SqlRow& row) {
        if (rates.empty() || Lower(rates.back().platform) != Lower(row.Bytes(0))) {
          rates.push_back({std::string(row.Bytes(0))});
        }
        const StoredRun run{.commit = std::string(row.Bytes(1)), .time = row.Integer(2)};
        rates.back().points.push_back({run.AsPastRun(), row.Integer(3), row.Integer(4)});
      })));
  return rates;
}

absl::Status HistoryFile::AddNames(const CaseNames& names) {
  has_new_rows_ = true;
  const auto add = [&]() -> absl::Status {
    ASSIGN_OR_RETURN(int64_t step, database_.Integer("SELECT count(*) FROM steps"));
    for (; step < std::ssize(names.steps); ++step) {
      RETURN_IF_ERROR(database_.Run("INSERT INTO steps VALUES(?, ?)", {step, names.steps[step]}));
    }
    ASSIGN_OR_RETURN(int64_t number, database_.Integer("SELECT count(*) FROM cases"));
    for (; number < std::ssize(names.cases); ++number) {
      const StoredCase& one = names.cases[number];
      RETURN_IF_ERROR(database_.Run("INSERT INTO cases VALUES(?, ?, ?, ?)",
                                    {number, int64_t{one.step}, int64_t{one.is_group}, one.name}));
    }
    return absl::OkStatus();
  };
  return Explained(add());
}

absl::Status HistoryFile::AddRun(StoredRun& run, const RunDetails& details) {
  has_new_rows_ = true;
  int64_t passed = 0;
  int64_t failed = 0;
  for (const CaseState state : run.states) {
    passed += state.is(Outcome::kPassed);
    failed += IsRed(state.outcome().value_or(Outcome::kSkipped));
  }
  const auto add = [&]() -> absl::Status {
    ASSIGN_OR_RETURN(run.id, database_.Integer("SELECT coalesce(max(id), 0) + 1 FROM runs"));
    RETURN_IF_ERROR(database_.Run("INSERT INTO runs VALUES(?, ?, ?, ?, ?, ?, ?, ?)",
                                  {run.id, run.platform, run.commit, run.time,
                                   static_cast<int64_t>(run.scope), passed, failed, run.edits}));
    for (const auto& [number, figures] : details.benchmarks) {
      RETURN_IF_ERROR(database_.Run("INSERT INTO benchmarks VALUES(?, ?, ?, ?, ?, ?, ?)",
                                    {run.id, int64_t{number}, std::optional(figures.ratio),
                                     figures.low, figures.high, figures.candidate, figures.unit}));
    }
    return absl::OkStatus();
  };
  RETURN_IF_ERROR(Explained(add()));
  std::string messages;
  for (const auto& [number, message] : details.messages)
    Append(messages, number, " ", message, "\n");
  RETURN_IF_ERROR(AddArray(run.id, "ranges", run.ranges));
  RETURN_IF_ERROR(AddArray(run.id, "states", run.states));
  RETURN_IF_ERROR(AddArray(run.id, "steps", run.steps));
  // These would hardly shrink, and be ten times as slow to read.
  RETURN_IF_ERROR(AddArray(run.id, "times", details.times, /*compresses=*/false));
  RETURN_IF_ERROR(AddArray(run.id, "digests", details.digests, /*compresses=*/false));
  return AddArray(run.id, "messages", messages);
}

absl::StatusOr<std::vector<float>> HistoryFile::AgreeOn(uint64_t key, std::vector<float> weights,
                                                        int uses) {
  const auto row_key = static_cast<int64_t>(key);
  const auto agree = [&]() -> absl::Status {
    RETURN_IF_ERROR(database_.Run("INSERT OR IGNORE INTO divisions VALUES(NULL, ?, 0, ?)",
                                  {row_key, SqlBlob{BytesOf(weights)}}));
    RETURN_IF_ERROR(database_.ForEachRow(
        "SELECT weights FROM divisions WHERE key = ?", {row_key}, [&](const SqlRow& row) {
          const std::string_view stored = row.Bytes(0);
          if (stored.size() != BytesOf(weights).size()) return;
          std::ranges::copy(stored, reinterpret_cast<char*>(weights.data()));
        }));
    RETURN_IF_ERROR(database_.Run("UPDATE divisions SET uses = uses + 1 WHERE key = ?", {row_key}));
    return database_.Run(
        "DELETE FROM divisions WHERE (key = ? AND uses = ?) OR id <= (SELECT max(id) FROM "
        "divisions) - ?",
        {row_key, int64_t{uses}, kDivisionsKept});
  };
  RETURN_IF_ERROR(Explained(agree()));
  return weights;
}

}  // namespace proctor
