#pragma once

// What a script does on one platform, with one answer to each question that only a run can settle.

#include <compare>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "runner/importer/symbols.h"

namespace proctor {

using Exports = std::vector<std::pair<std::string, std::string>>;

struct Place {
  std::string file;
  int line = 0;
  // The line of the script that led there through functions or `source`, if it is another.
  int caller = 0;

  // NOLINTNEXTLINE(modernize-use-nullptr): it takes the compiler's own `< 0` for a pointer.
  friend auto operator<=>(const Place&, const Place&) = default;
};

// What is said of lines, once for each.
struct Remark {
  Remark() = default;
  Remark(std::string text, std::string reason) : text(std::move(text)), reason(std::move(reason)) {}

  std::string text;
  std::string reason;
};
using Remarks = std::map<Place, Remark>;

// In place of a symbol's fragment, if no step could compute it either.
inline constexpr int kNoFragment = INT32_MAX;

// A program as the script starts it.
struct Invoked {
  Words words;
  Exports env;
  Words unset;
  std::string cwd;
};

// Shell that is left for a step to run.
struct Fragment {
  enum class Kind {
    kAssignment,    // Gives the shell a value, a folder or a function that another fragment needs.
    kComputation,   // Only sets variables.
    kCondition,     // Decides whether later tests run.
    kCheck,         // May end the script with a failure.
    kSource,        // Sources a file that is not read now.
    kRequirements,  // `pip install`.
    kFolder,        // `mkdir -p`.
    kPreparation,   // Changes files.
    kHostChange,    // Changes the interpreter or the host.
  };
  Kind kind = Kind::kComputation;
  Place place;
  std::string text;
  // Earlier fragments.
  std::set<int> needs;
  std::set<std::string> reads;
  std::set<std::string> writes;
  bool stops_on_failure = false;
  bool may_test = false;
  // Or looks at files.
  bool runs_programs = false;
  // If it is a plain command.
  std::optional<Invoked> command;

  // Of an assignment to a variable.
  std::string value;
  bool exports = false;
  // Of a condition.
  std::string question;
  bool answer = false;
  // Of `pip install`.
  Words requirements;
  Words wheels;
};

// A test that the script runs.
struct TestCall {
  Place place;
  std::string text;
  // Tells apart the commands, and the calls that led to them.
  std::string site;
  Invoked command;
  // The fragments that come first, and the conditions that led here.
  std::set<int> needs;
  std::vector<int> conditions;
  bool soft = false;
  int retries = 0;
};

struct Trace {
  std::vector<Fragment> fragments;
  std::vector<TestCall> calls;
  Remarks problems;
  Remarks notes;
  int exit_status = 0;
  Place exit_place;
  // Whether `|| true` or the like passed over a failed test.
  bool ignored_a_failure = false;
  // Whether the lines that took up a failed test may do otherwise on another platform or path.
  bool verdict_may_differ = false;
  // Relative paths of the script that are not in the checkout.
  int missing_paths = 0;
};

}  // namespace proctor
