#pragma once

// Every case of a run, with a column for each platform: what the page and a baseline need.

#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "runner/junit/model.h"
#include "runner/report/run_summary.h"

namespace proctor {

// Gives each distinct text a number. The empty text is 0.
class TextPool {
 public:
  TextPool() { Number(""); }
  uint32_t Number(const std::string& text);
  const std::vector<std::string>& texts() const { return texts_; }
  const std::string& operator[](uint32_t number) const { return texts_[number]; }

 private:
  std::vector<std::string> texts_;
  absl::flat_hash_map<std::string, uint32_t> numbers_;
};

// The titles of a suite's cases as junit.xml has them, so that a run lines up with one that was
// read from there.
class WrittenTitles {
 public:
  explicit WrittenTitles(const Suite& suite) : suite_(suite), uses_(suite.cases.size()) {}
  // Call it for each case in turn.
  std::string Next(const Case& result);

 private:
  const Suite& suite_;
  absl::flat_hash_map<uint64_t, uint32_t> uses_;
};

class CaseTable {
 public:
  // The same case on every platform. Its title is `prefix` and `rest`, joined.
  struct Row {
    uint32_t step = 0;  // Both are in `names()`. The step is empty for other tools' cases.
    uint32_t prefix = 0;
    std::string rest;
    bool has_id = false;  // The title is its id.
  };

  struct Cell {
    std::optional<Outcome> outcome;  // None if the platform has no such case.
    bool flaky = false;
    bool passes_alone = false;
    bool implied = false;  // Not in the report: its whole file or step was skipped.
    std::optional<ChangeKind> change;
    float seconds = 0;
    uint32_t suite = 0;     // An index into RunSummary::suites.
    uint32_t position = 0;  // Among that suite's cases.
    uint32_t message = 0;   // In `messages()`: a headline, or a skip's reason.
    uint32_t texts = 0;     // One more than an index into `texts()`.
  };
  using Column = std::vector<Cell>;

  // What is shown when a case is opened: pairs of a heading and a text.
  using Texts = std::vector<std::pair<std::string, std::string>>;

  // Call it for the same suites, in the same order, as RunSummaryBuilder::Add.
  void Add(const Suite& suite);
  void AddBaseline(const Suite& suite);
  // Makes all columns as long as the rows, and fills the cells that a whole skip implies.
  void Finish();
  // Marks the cells that differ from the baseline. Steps in `left_out` have not vanished.
  // Warns of the platforms that only one side has.
  Changes CompareWithBaseline(const std::vector<std::string>& left_out,
                              std::vector<std::string>& warnings);

  std::string TitleOfRow(const Row& row) const { return names_[row.prefix] + row.rest; }
  const std::deque<Row>& rows() const { return rows_; }
  const std::map<std::string, Column>& columns() const { return current_.columns; }
  const TextPool& names() const { return names_; }
  const TextPool& messages() const { return messages_; }
  const std::vector<Texts>& texts() const { return texts_; }

 private:
  struct WholeSkip {
    std::string platform;
    std::string id;
    size_t row;
  };
  struct Run {
    std::map<std::string, Column> columns;
    absl::flat_hash_map<std::pair<std::string, uint64_t>, uint32_t> repeats;
    std::map<uint32_t, std::vector<WholeSkip>> whole_skips_by_step;
    uint32_t suite_count = 0;
  };

  void AddTo(Run& run, const Suite& suite);
  size_t RowFor(Run& run, const Column& column, const StepFacts& step, const std::string& title,
                bool has_id);
  uint32_t KeepTexts(const Suite& suite, const Case& result);
  void FillImpliedSkips(Run& run);
  // Null if the baseline has nothing to hold against the platform.
  const Column* BaselineOf(const std::string& platform) const;

  std::deque<Row> rows_;
  absl::flat_hash_map<uint64_t, uint32_t> row_by_key_;
  Run current_;
  Run baseline_;
  TextPool names_;
  TextPool messages_;
  std::vector<Texts> texts_;
  size_t failure_bytes_ = 0;
  size_t other_bytes_ = 0;
};

}  // namespace proctor
