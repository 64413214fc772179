#pragma once

// What reports say of each pair of step and case, over all the runs given.

#include <cstdint>
#include <map>
#include <memory>
#include <ostream>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"

namespace proctor {

struct Observation {
  std::string_view id;
  uint32_t step = 0;
  // Each says that it was so in some run.
  bool passed : 1 = false;
  bool failed : 1 = false;
  // Skipped by the platform, never reached, or a whole file that skipped itself.
  bool untried : 1 = false;
  // An entry held for it.
  bool listed : 1 = false;
  bool passed_while_listed : 1 = false;
  // It failed, and no entry excused that.
  bool red : 1 = false;
  // Some run has a result for it; else it is known only as an AbsentCase.
  bool reported : 1 = false;
  bool deselected : 1 = false;
  // Into Evidence::texts, where 0 is empty: why it was red, and the other id that skips match.
  uint32_t message = 0;
  uint32_t alias = 0;

  bool passes() const { return passed && !failed; }
  // Taking its skip away would, or might, turn a run red.
  bool needs_skip() const { return failed || (untried && !passed); }
};

struct ObservedStep {
  std::string label;  // Empty for a report that is damaged or another tool's.
  std::string framework;
  // Some run of it has all its shards, and left nothing out.
  bool complete = false;
  // In each run, a command given to `proctor run` chose among the cases, as `-k` does.
  bool chooses_cases = true;
  size_t case_count = 0;
  // In some --only-skipped run, no skip could touch it.
  bool had_no_skips = false;
  // The architectures on which it was complete, and those on which it also tried what is skipped.
  std::set<std::string> complete_on;
  std::set<std::string> tried_on;
  // The files and folders that its framework was told not to collect.
  std::set<std::string> ignored;
};

// Of one platform.
struct Evidence {
  std::vector<ObservedStep> steps;
  std::set<std::string> archs;
  // Sorted by id, then step.
  std::vector<Observation> cases;
  std::vector<std::string> texts = {""};
  // What the ids point into: a block for each suite, since a million small strings are slow.
  std::vector<std::unique_ptr<char[]>> id_blocks;

  std::span<const Observation> StartingWith(std::string_view prefix) const;
  uint32_t IndexOf(const Observation& one) const { return &one - cases.data(); }
  const std::string& LabelOf(const Observation& one) const { return steps[one.step].label; }
  // Whether it stands for a whole file or step, and not for one case.
  bool IsGroup(const Observation& one) const;
};

// Indexes into Evidence::cases, sorted.
using CaseSet = std::vector<uint32_t>;

// Reads JUnit files and folders of them, by platform. Suites that name none count as `unnamed`.
// `warnings` gets a line for each thing in a folder that is passed over.
absl::StatusOr<std::map<std::string, Evidence>> ReadEvidence(std::span<const std::string> paths,
                                                             const std::string& unnamed,
                                                             std::ostream& warnings);

}  // namespace proctor
