#include "runner/aggregate/recorded_command.h"

#include <algorithm>

#include "runner/base/status.h"

namespace proctor {
namespace {

// Undoes QuoteWords. SplitWords would give `$(` a meaning inside quotes.
std::vector<std::string> UnquoteWords(std::string_view line) {
  std::vector<std::string> words(line.empty() ? 0 : 1);
  bool is_quoted = false;
  for (size_t i = 0; i < line.size(); ++i) {
    if (line[i] == '\'') {
      is_quoted = !is_quoted;
    } else if (line[i] == ' ' && !is_quoted) {
      words.emplace_back();
    } else {
      i += line[i] == '\\' && !is_quoted && i + 1 < line.size();
      words.back() += line[i];
    }
  }
  return words;
}

}  // namespace

absl::StatusOr<RecordedCommand> RecordedCommandOf(const StepFacts& step) {
  std::vector<std::string> words = UnquoteWords(step.repeat);
  if (!words.empty() && words.front().starts_with("PLATFORM=")) words.erase(words.begin());
  const std::string start = words.size() < 2 ? "" : Cat(words[0], " ", words[1]);
  const auto label = std::ranges::find(words, step.label);
  if (start == "proctor run" && step.repeat_tail.starts_with("-- ")) {
    return RecordedCommand{
        false, {words.begin() + 2, words.end()}, UnquoteWords(step.repeat_tail.substr(3))};
  }
  if ((start != "proctor test" && start != "bazel test") || label == words.end() ||
      label < words.begin() + 2) {
    return Error("the report does not say how ", step.label.empty() ? "the case" : step.label,
                 " was run; run it with `proctor test` or `proctor run` first");
  }
  RecordedCommand command{true, {words.begin() + 2, label}, {label + 1, words.end()}};
  std::erase(command.words, "--");
  return command;
}

void EraseOptions(std::vector<std::string>& options,
                  std::initializer_list<std::string_view> names) {
  std::vector<std::string> kept;
  for (size_t i = 0; i < options.size(); ++i) {
    const std::string& word = options[i];
    const std::string name = word.substr(0, word.find('='));
    if (std::ranges::count(names, name + "=") > 0) {
      i += name == word;
    } else if (std::ranges::count(names, name) == 0) {
      kept.push_back(word);
    }
  }
  options = std::move(kept);
}

}  // namespace proctor
