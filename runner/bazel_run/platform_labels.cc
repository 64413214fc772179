#include "runner/bazel_run/platform_labels.h"

#include <algorithm>
#include <set>

#include "absl/strings/str_join.h"
#include "runner/base/status.h"
#include "runner/platform/matcher.h"
#include "runner/platform/pattern.h"
#include "runner/select/query.h"

namespace proctor {
namespace {

bool IsStep(const QueriedTarget& test) { return test.kind.starts_with("proctor_"); }

// Those of this repository: Bazel has its own spellings for the names of others.
std::set<std::string> LabelsIn(const Platform& platform) {
  std::set<std::string> labels;
  for (const Override& change : platform.overrides)
    labels.insert(change.steps.begin(), change.steps.end());
  for (const Skip& skip : platform.skips) {
    labels.insert(skip.steps.begin(), skip.steps.end());
    for (const SkipPattern& pattern : skip.tests) {
      if (KindOf(pattern.text) == PatternKind::kStep) labels.insert(pattern.text);
    }
  }
  std::erase_if(labels, [](const std::string& label) {
    return label.find_first_not_of('@') != label.find("//");
  });
  return labels;
}

// A pattern of Bazel's for the packages in which a platform's label can match.
std::string PackagesOf(std::string_view label) {
  label.remove_prefix(label.find("//"));
  const std::string_view package = label.substr(0, label.find(':'));
  const std::string_view fixed = FixedPrefix(package);
  if (fixed == package) return Cat(package, ":all");
  return Cat(fixed.substr(0, fixed.rfind('/') + 1), "...:all");
}

absl::Status CheckEachNamesAStep(const std::set<std::string>& labels,
                                 std::span<const QueriedTarget> tests) {
  std::set<std::string_view> steps;
  for (const QueriedTarget& test : tests) {
    if (IsStep(test)) steps.insert(test.label);
  }
  for (const std::string& label : labels) {
    const auto is_named = [&](std::string_view other) { return StepMatches(label, other); };
    if (steps.contains(label) || std::ranges::any_of(steps, is_named)) continue;
    const auto other = std::ranges::find_if(tests, is_named, &QueriedTarget::label);
    if (other != tests.end()) {
      return Error("\"", label, "\" names a ", other->kind, ", which is not a step and obeys no ",
                   "platform; run it through `gtest_test` or `command_test` and name that, or ",
                   "pass --run_under=@rules_proctor//rules:adopt");
    }
    const std::string hint =
        DidYouMean(label, std::vector<std::string>(steps.begin(), steps.end()));
    return Error("\"", label, "\" names no step", hint.empty() ? "; correct or remove it" : hint);
  }
  return absl::OkStatus();
}

absl::Status CheckSkipsOnlySteps(const Platform& platform, std::span<const QueriedTarget> tests,
                                 std::span<const std::string> targets,
                                 const QuerySettings& settings) {
  const SkipMatcher matcher(platform.skips);
  const auto is_unenforced = [&](const QueriedTarget& test) {
    return !IsStep(test) && matcher.Strongest(test.label, "");
  };
  if (std::ranges::none_of(tests, is_unenforced)) return absl::OkStatus();
  ASSIGN_OR_RETURN(const std::string expression, TestsExpression(targets));
  ASSIGN_OR_RETURN(const std::vector<QueriedTarget> to_run, Query(expression, settings));
  const auto test = std::ranges::find_if(to_run, is_unenforced);
  if (test == to_run.end()) return absl::OkStatus();
  return Error("\"", matcher.Strongest(test->label, "")->pattern->text, "\" takes in the ",
               test->kind, " ", test->label,
               ", which is not a step and would run; make it a step, ",
               "narrow the entry, or leave it out of the targets");
}

}  // namespace

absl::Status CheckPlatformLabels(const Platform& platform, std::span<const std::string> targets,
                                 std::span<const std::string> bazel_flags, bool adopts_tests) {
  const std::set<std::string> labels = LabelsIn(platform);
  if (labels.empty()) return absl::OkStatus();
  std::set<std::string> packages;
  for (const std::string& label : labels) packages.insert(Cat("\"", PackagesOf(label), "\""));
  const QuerySettings settings{bazel_flags, "size"};
  absl::StatusOr<std::vector<QueriedTarget>> tests =
      Query(Cat(R"(kind("_test rule", set()", absl::StrJoin(packages, " "), "))"), settings);
  if (!tests.ok()) {
    return Error(platform.file, ": its labels must name steps, and ", tests.status().message());
  }
  for (QueriedTarget& test : *tests) {
    if (adopts_tests) test.kind = "proctor_adopted_test";
  }
  absl::Status status = CheckEachNamesAStep(labels, *tests);
  if (status.ok()) status = CheckSkipsOnlySteps(platform, *tests, targets, settings);
  return status.ok() ? status : Error(platform.file, ": ", status.message());
}

}  // namespace proctor
