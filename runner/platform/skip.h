#pragma once

#include <string>
#include <vector>

namespace proctor {

// Strongest first.
enum class Expect { kSkip, kFail, kFlaky };

// Known only where the files were read: a step's slice has none, so that moving a line re-runs
// nothing.
struct Location {
  std::string file;
  int line = 0;

  std::string str() const { return file + ":" + std::to_string(line); }
};

// One item of `tests`, or one line of a `tests_from` file.
struct SkipPattern {
  std::string text;
  Location where;
  // The whole line, if a status was taken from it. A CTest test may be named `open: error`.
  std::string line;
};

// One entry of a platform's `skips`.
struct Skip {
  std::string reason;
  std::string issue;
  std::string until;  // YYYY-MM-DD
  Expect expect = Expect::kSkip;
  std::vector<std::string> steps;
  std::vector<std::string> archs;
  std::vector<SkipPattern> tests;
  Location where;
};

}  // namespace proctor
