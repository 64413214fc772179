#pragma once

#include <string>
#include <vector>

#include "runner/framework/adapter.h"

namespace proctor {

// The user's words for `ctest`, less those whose work the adapter takes over.
class CtestOptions {
 public:
  explicit CtestOptions(Invocation invocation);

  const Invocation& invocation() const { return invocation_; }

  // `format` is the option that asks for a list.
  Launch ToList(const std::string& format) const;
  // Runs all that it lists.
  Launch ToRun() const;
  // Runs the tests whose numbers are in the file, and adds no fixture.
  Launch ToRunOnly(const fs::path& numbers) const;

  bool is_verbose() const { return is_verbose_; }
  // A preset can ask for --output-on-failure, and no option takes that back.
  bool has_a_preset() const { return has_a_preset_; }
  bool stops_on_failure() const { return stops_on_failure_; }
  // As written, and so from the build's folder; empty for none.
  const std::string& junit_file() const { return junit_file_; }
  // Whether --repeat starts a test again after this try, which counts from 1.
  bool Repeats(int tries, const Case& result) const;

 private:
  Launch With(std::vector<std::string> words) const;
  std::vector<std::string> WordsToRun() const;
  void ReadRepeat(const std::string& value);

  Invocation invocation_;               // With no flags.
  std::vector<std::string> kept_;       // For every call.
  std::vector<std::string> choosing_;   // They would undo a choice by number.
  std::vector<std::string> for_tests_;  // From `--` on.
  // -j with no number goes last: before 3.29, CTest takes whatever follows for its value.
  std::vector<std::string> bare_parallel_;
  std::string junit_file_;
  std::string repeat_mode_;
  int most_tries_ = 1;
  bool is_verbose_ = false;
  bool has_a_preset_ = false;
  bool stops_on_failure_ = false;
};

}  // namespace proctor
