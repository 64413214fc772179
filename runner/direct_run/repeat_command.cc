#include "runner/direct_run/repeat_command.h"

#include "absl/strings/str_replace.h"
#include "runner/base/secret_variables.h"
#include "runner/base/shell_words.h"
#include "runner/base/text.h"
#include "runner/process/environment.h"
#include "runner/report/wording.h"

namespace proctor {
namespace {

// `proctor run` expands the name, so the command still works. Other secrets are masked later.
std::vector<std::string> WithSecretsAsVariables(std::vector<std::string> words) {
  std::vector<std::pair<std::string, std::string>> references;
  for (const auto& [name, value] : CurrentEnvironment()) {
    if (!SecretIn(name, value).empty()) references.emplace_back(value, Cat("${", name, "}"));
  }
  for (std::string& word : words) absl::StrReplaceAll(references, &word);
  return words;
}

}  // namespace

void DescribeRepeatOfCall(const DirectRun& call, std::span<const std::string> arguments,
                          StepFacts& facts) {
  std::vector<std::string> words = {"proctor"};
  for (size_t i = 0; i < arguments.size() && arguments[i] != "--"; ++i) {
    const std::string& word = arguments[i];
    if (word == "--failed") continue;
    // In the same folder, one case would take the place of the whole step's results. And tries at a
    // fix do not belong in CI's history.
    if (const std::string name = word.substr(0, word.find('='));
        name == "--out" || name == "--history") {
      i += word == name;
      continue;
    }
    // The shell may have put a secret there, from a variable that it does not export.
    const bool is_assignment = words.back() == "--env" || word.starts_with("--env=");
    const size_t equals = word.find('=', word.starts_with("--env=") ? 6 : 0);
    words.push_back(is_assignment ? Cat(word.substr(0, equals), "=...") : word);
  }
  facts.repeat = Cat(call.platform.empty() ? PlatformAssignment(facts) : "",
                     QuoteWords(WithSecretsAsVariables(std::move(words))));
  if (call.spec.framework->can_skip_a_case) facts.repeat_filter = "--filter=";
  facts.repeat_tail = "-- " + QuoteWords(WithSecretsAsVariables(call.words));
}

}  // namespace proctor
