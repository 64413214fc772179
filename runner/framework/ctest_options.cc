#include "runner/framework/ctest_options.h"

#include <algorithm>

#include "re2/re2.h"
#include "runner/base/text.h"
#include "runner/framework/ctest_output.h"

namespace proctor {
namespace {

void AppendWords(std::vector<std::string>& words, const std::vector<std::string>& more) {
  words.insert(words.end(), more.begin(), more.end());
}

}  // namespace

CtestOptions::CtestOptions(Invocation invocation) : invocation_(std::move(invocation)) {
  static const LazyRE2 kTakesAValue = {
      "-(I|F[ASC])|--(tests-information|fixture-exclude-(any|setup|cleanup)|(tests|exclude)-from-"
      "file|output-junit|repeat|repeat-until-fail)"};
  // A command step has its flags in its command.
  std::vector<std::string>& command = invocation_.command;
  auto program = std::ranges::find_if(
      command, [](const std::string& word) { return RE2::FullMatch(word, "(.*/)?ctest3?"); });
  const auto first_flag = program == command.end() ? program : program + 1;
  std::vector<std::string> words(first_flag, command.end());
  command.erase(first_flag, command.end());
  AppendWords(words, std::exchange(invocation_.flags, {}));
  // These would print a test's output with no mark on it, where it could pass for a result.
  for (const char* name : {"CTEST_OUTPUT_ON_FAILURE", "CTEST_PROGRESS_OUTPUT"})
    invocation_.environment.erase(name);

  for (size_t i = 0; i < words.size() && for_tests_.empty(); ++i) {
    const std::string name = words[i].substr(0, words[i].find('='));
    std::vector<std::string> option = {words[i]};
    std::string value = words[i].substr(std::min(name.size() + 1, words[i].size()));
    const bool takes_a_value = RE2::FullMatch(name, *kTakesAValue);
    if (takes_a_value && name == words[i] && i + 1 < words.size())
      option.push_back(value = words[++i]);
    has_a_preset_ |= name == "--preset";
    if (name == "--") {
      for_tests_.assign(words.begin() + i, words.end());
    } else if (RE2::FullMatch(name, "-VV?|--(extra-)?verbose")) {
      is_verbose_ = true;
    } else if ((words[i] == "-j" || words[i] == "--parallel") &&
               (i + 1 == words.size() || words[i + 1].starts_with('-'))) {
      bare_parallel_ = {words[i]};
    } else if (name == "--stop-on-failure") {
      stops_on_failure_ = true;
    } else if (name == "--output-junit") {
      junit_file_ = value;
    } else if (name == "--repeat" || name == "--repeat-until-fail") {
      ReadRepeat(name == "--repeat" ? value : "until-fail:" + value);
      AppendWords(kept_, option);
    } else if (takes_a_value || name == "--rerun-failed" || name == "--out-of-date") {
      AppendWords(choosing_, option);
    } else if (!RE2::FullMatch(name, "-Q|--(quiet|progress|output-on-failure|debug)")) {
      AppendWords(kept_, option);
    }
  }
}

void CtestOptions::ReadRepeat(const std::string& value) {
  RE2::FullMatch(value, R"(([\w-]+):(\d+))", &repeat_mode_, &most_tries_);
}

bool CtestOptions::Repeats(int tries, const Case& result) const {
  if (tries >= most_tries_) return false;
  if (repeat_mode_ == "until-fail") return result.outcome == Outcome::kPassed;
  if (repeat_mode_ == "after-timeout") return result.detail.type == kCtestTimedOut;
  return result.outcome == Outcome::kFailed || result.outcome == Outcome::kError;
}

Launch CtestOptions::With(std::vector<std::string> words) const {
  AppendWords(words, bare_parallel_);
  AppendWords(words, for_tests_);
  return invocation_.ToLaunch(words);
}

Launch CtestOptions::ToList(const std::string& format) const {
  // First, lest an option that lacks its value take it, and the tests run.
  std::vector<std::string> words = {format};
  AppendWords(words, kept_);
  AppendWords(words, choosing_);
  return With(std::move(words));
}

// The user's own -j or --timeout comes later, and so holds.
std::vector<std::string> CtestOptions::WordsToRun() const {
  std::vector<std::string> words = {"-V"};
  if (invocation_.workers > 1) AppendWords(words, {"-j", Cat(invocation_.workers)});
  if (invocation_.case_timeout > 0)
    AppendWords(words, {"--timeout", Cat(invocation_.case_timeout)});
  if (!junit_file_.empty()) AppendWords(words, {"--output-junit", junit_file_});
  AppendWords(words, kept_);
  return words;
}

Launch CtestOptions::ToRun() const {
  std::vector<std::string> words = WordsToRun();
  AppendWords(words, choosing_);
  return With(std::move(words));
}

// Only under -U are -I's numbers those that CTest prints, and then it also runs all that its other
// filters take; so a label makes those take nothing. -R would do too, but beside -E it changes the
// numbers. Since CTest 4, -U wants a value, which earlier releases pass over.
Launch CtestOptions::ToRunOnly(const fs::path& numbers) const {
  std::vector<std::string> words = WordsToRun();
  AppendWords(words, {"-U", "ON", "-L", "^no test has this label$", "-I", numbers, "-FA", ".*"});
  return With(std::move(words));
}

}  // namespace proctor
