#include "runner/bazel_run/use_history.h"

#include <unistd.h>

#include <algorithm>

#include "runner/base/shell_words.h"
#include "runner/base/text.h"
#include "runner/device/case_times_file.h"
#include "runner/history/past_times.h"
#include "runner/junit/report_search.h"
#include "runner/select/workspace.h"

namespace proctor {

std::string ChoiceOfSteps(const BazelRun& request) {
  std::vector<std::string> words = request.targets;
  bool is_value = false;
  for (const std::string& word : request.bazel_flags) {
    const std::string name = word.substr(0, word.find('='));
    const bool chooses =
        name == "--config" || (name.starts_with("--") && name.ends_with("_filters"));
    if (chooses || is_value) words.push_back(word);
    is_value = chooses && name == word;
  }
  // Patterns such as `:all` start from the working directory.
  const fs::path folder =
      fs::path(RealPath(".")).lexically_relative(FindWorkspaceRoot().value_or(RealPath(".")));
  return Cat("test ", folder.string(), " ", QuoteWords(words));
}

void AddTimesOfSteps(const AggregateOptions& options, int parts, std::vector<WeighedStep>& steps) {
  if (options.history.empty()) return;
  std::ranges::sort(steps, {}, &WeighedStep::label);
  StepDivision division{options.platform, options.run.commit, parts};
  for (const WeighedStep& step : steps) division.labels.push_back(step.label);
  const absl::StatusOr<std::vector<float>> seconds = AgreeOnStepSeconds(options.history, division);
  for (size_t i = 0; seconds.ok() && i < steps.size(); ++i) steps[i].seconds = (*seconds)[i];
}

CaseTimesForSteps::CaseTimesForSteps(const fs::path& history, const std::string& platform) {
  if (history.empty()) return;
  const absl::StatusOr<std::string> times = ReadCaseTimes(history, platform);
  const auto workspace = FindWorkspaceRoot();
  if (!times.ok() || !workspace.ok()) return;
  path_ = CaseTimesPathFor(RealPath(*workspace), CurrentEnvironment());
  if (!path_.empty()) WriteFile(path_, *times).IgnoreError();
}

CaseTimesForSteps::~CaseTimesForSteps() { unlink(path_.c_str()); }

}  // namespace proctor
