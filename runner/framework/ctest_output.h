#pragma once

#include <deque>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "runner/base/bounded_text.h"
#include "runner/junit/model.h"

namespace proctor {

// The runner's own type for a case that took too long.
inline constexpr char kCtestTimedOut[] = "timeout";

// Follows what `ctest -V` prints. It puts a test's number before each line of that test's output,
// so no test can print something that passes for a start or a result.
class CtestOutput {
 public:
  class Listener {
   public:
    virtual ~Listener() = default;
    virtual void OnTestStart(int number) = 0;
    virtual void OnTestEnd(int number, Case result) = 0;
    // What ctest would print without -V, or with it if `is_verbose`.
    virtual void OnLine(std::string_view line, bool is_verbose) = 0;
  };

  // `names` is by number. With `may_echo`, ctest may print a failed test's output a second time,
  // with no numbers, after its result.
  CtestOutput(std::map<int, std::string> names, bool may_echo, Listener& listener)
      : names_(std::move(names)), may_echo_(may_echo), listener_(listener) {}

  void Read(std::string_view piece);

  // What a running test has printed.
  std::string OutputOf(int number) const;
  // What ctest printed while no test ran.
  std::string own_output() const { return own_output_.str(); }

 private:
  struct RunningTest {
    BoundedText output;
    std::deque<size_t> line_hashes;
    std::string remark;        // The last of ctest's own, which says why it could not run.
    bool has_spawned = false;  // Until then, the lines with its number are ctest's.
  };
  // A result names the expressions that failed, each on a line.
  struct Ending {
    int number;
    std::string status;
  };

  void ReadLine(std::string_view line);
  bool ReadEcho(std::string_view line);
  bool ReadTestOutput(std::string_view line);
  bool ReadStart(std::string_view line);
  bool ReadEnding(std::string_view line);
  void EndIfWhole();

  std::map<int, std::string> names_;
  bool may_echo_;
  Listener& listener_;
  std::deque<size_t> expected_echo_;
  std::string unfinished_line_;
  std::map<int, RunningTest> running_;
  int latest_ = 0;
  std::optional<Ending> ending_;
  BoundedText own_output_;
};

}  // namespace proctor
