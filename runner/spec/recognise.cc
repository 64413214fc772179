#include "runner/spec/recognise.h"

#include <algorithm>

#include "re2/re2.h"
#include "runner/base/file.h"
#include "runner/base/status.h"
#include "runner/spec/command_words.h"
#include "runner/spec/expand.h"

namespace proctor {
namespace {

// A file after an unknown option may be that option's value.
bool IsSurelyATestFile(const std::string& word, const std::string& previous) {
  std::error_code ignored;
  return word.ends_with(".py") && !word.starts_with('/') && !Contains(word, "..") &&
         fs::is_regular_file(word, ignored) && RE2::FullMatch(previous, "[^-].*|-[qvsx]+|--.*=.*");
}

}  // namespace

absl::Status RecogniseCommand(std::vector<std::string> words, const std::string& framework,
                              StepSpec& spec) {
  if (words.empty())
    return Error("there is no command; put it after --, as in: proctor run -- pytest tests");
  const Wrappers wrappers = SplitAtProgram(words);
  const std::vector<std::string> inner(words.begin() + wrappers.program, words.end());
  auto [seen, length] = FrameworkStartedBy(inner);
  // Only a command takes these two.
  const bool is_meant_as_a_command = (wrappers.program > 0 || seen->name == "ctest") &&
                                     !(spec.junit.empty() && spec.skip_pattern.empty());
  spec.framework = is_meant_as_a_command ? FrameworkNamed("command") : seen;
  if (!framework.empty()) {
    ASSIGN_OR_RETURN(spec.framework, ParseFramework(framework));
    if (spec.framework->is_internal) {
      return Error("--framework ", framework, " is for the rules alone; write --framework command");
    }
  }
  if (spec.framework->lists_cases) {
    words = inner;
    spec.launcher.insert(spec.launcher.end(), wrappers.words.begin(), wrappers.words.end());
    spec.env.insert(spec.env.end(), wrappers.set.begin(), wrappers.set.end());
    spec.unset_env.insert(spec.unset_env.end(), wrappers.unset.begin(), wrappers.unset.end());
  }
  if (spec.framework != seen || !seen->lists_cases)
    length = spec.framework->lists_cases && !spec.framework->is_python() ? 1 : words.size();
  if (spec.framework->name == "unittest" && spec.framework != seen) {
    const auto script =
        std::ranges::find_if(words, [](const std::string& word) { return word.ends_with(".py"); });
    if (script == words.begin() || script == words.end()) {
      return Error(
          "a unittest step is run as `python -m unittest ...` or `python FILE.py ...`; write the "
          "command that way");
    }
    spec.script = *script;
    length = script - words.begin() + 2;
    words.insert(words.erase(script), {"-m", "unittest"});
  }
  std::string name = spec.framework->is_python() ? spec.framework->name
                                                 : fs::path(words.front()).filename().string();
  bool runs_a_script = false;
  for (size_t i = 0; i < words.size(); ++i) {
    const std::string previous = i > 0 ? words[i - 1] : "";
    runs_a_script |= RE2::FullMatch(previous, R"((.*/)?((ba|da|z)?sh|python[\d.]*))");
    // The script of `sh -c` or `python -c` has dollars of its own.
    const std::string word = runs_a_script && RE2::FullMatch(previous, "-[a-z]*c[a-z]*")
                                 ? EscapeDollars(words[i])
                                 : words[i];
    if (i >= length && spec.framework->is_python() && spec.cwd.empty() && spec.script.empty() &&
        IsSurelyATestFile(words[i], previous)) {
      if (spec.srcs.empty()) name = fs::path(word).stem();
      spec.srcs.push_back(fs::path(words[i]).lexically_normal());
    } else {
      (i < length ? spec.command : spec.flags).push_back(word);
    }
  }
  if (spec.label.empty()) spec.label = name;
  return absl::OkStatus();
}

}  // namespace proctor
