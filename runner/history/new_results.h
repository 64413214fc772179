#pragma once

// What the history takes from a merge's suites, gathered as they pass.

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "runner/history/sample.h"
#include "runner/junit/model.h"
#include "runner/report/history_notes.h"

namespace proctor {

struct NewResult {
  uint32_t name_end = 0;  // In `NewSuite::names`.
  uint16_t time = 0;
  CaseState state;
  bool is_group = false;
};

struct NewSuite {
  // `index` is its place among the merge's suites. Its secrets must be masked already.
  static NewSuite From(const Suite& suite, uint32_t index, bool cached, std::string source_file);

  std::string_view NameAt(size_t position) const;

  uint32_t index = 0;
  std::string source_file;
  std::string platform;
  std::string label;
  RunFacts run;
  std::optional<absl::Time> started;
  bool cached = false;
  int shard_index = 0;
  int shard_count = 0;
  double seconds = 0;
  uint64_t scope = 0;  // As StepOfRun has it.
  bool has_carried_cases = false;
  // Stands for its start and results, and is the same for its copy in a merged report.
  uint64_t contents = 0;
  std::string names;
  std::vector<NewResult> results;
  // By position.
  std::map<uint32_t, std::string> messages;
  std::map<uint32_t, PastFigures> benchmarks;
};

}  // namespace proctor
