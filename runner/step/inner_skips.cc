#include "runner/step/inner_skips.h"

#include <algorithm>
#include <set>

#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "re2/re2.h"
#include "runner/base/status.h"
#include "runner/platform/pattern.h"
#include "runner/platform/slice.h"
#include "runner/spec/command_words.h"

namespace proctor {
namespace {

constexpr size_t kLargestScript = 1 << 20;

// Each simple command among the words, and in the shell scripts that they name.
std::vector<std::string> CommandsIn(const Invocation& invocation) {
  std::string text, scripts;
  for (const std::string& word : invocation.ToLaunch().words) {
    Append(text, word, " ");
    for (const std::string_view part : Split(word, ' ')) {
      const fs::path path = fs::path(invocation.cwd) / part;
      std::error_code ignored;
      if (!fs::is_regular_file(path, ignored)) continue;
      const std::string script = ReadFile(path, kLargestScript).value_or("");
      if (part.ends_with(".sh") || RE2::PartialMatch(script, R"(^#!.*sh\b)"))
        Append(scripts, "\n", script);
    }
  }
  text += scripts;
  RE2::GlobalReplace(&text, R"((?m)\\\n|^\s*#.*)", " ");
  return absl::StrSplit(text, absl::ByAnyChar("\n;&|"));
}

// Whether the command runs the Python file in a way that our plugin cannot reach.
bool RunsOutOfReach(const std::string& command, std::string_view file, const fs::path& cwd) {
  static const LazyRE2 kDropsThePlugin = {
      R"(\benv (-i|-|--ignore-environment) |PYTEST_PLUGINS=[^$]*$)"};
  const std::vector<std::string> words =
      absl::StrSplit(command, absl::ByAnyChar(" \t'\""), absl::SkipEmpty());
  const Framework* framework = PythonFrameworkIn(words);
  const bool is_pytest = framework == FrameworkNamed("pytest");
  if (is_pytest ? !RE2::PartialMatch(command, *kDropsThePlugin) : !Mentions(words, "python"))
    return false;
  bool names_other_tests = false;
  for (const std::string& word : words) {
    std::string path = fs::path(word.substr(0, word.find("::"))).lexically_normal();
    if (!path.ends_with(".py") && !Contains(path, "/")) std::ranges::replace(path, '.', '/');
    const bool is_a_module = !path.ends_with(".py") && framework == nullptr;
    if (is_a_module) path += ".py";
    const std::string whole = Cat("/", file), tail = Cat("/", path);
    const std::string stem = Cat(file.substr(0, file.rfind(".py")), "/");
    if (whole.ends_with(tail) || tail.ends_with(whole) || Cat(path, "/").starts_with(stem) ||
        whole.starts_with(fs::path(tail + "/").lexically_normal().native())) {
      if (path != "/") return true;
    }
    std::error_code ignored;
    names_other_tests |= !word.starts_with('/') && path != "/" &&
                         (fs::is_directory(cwd / path, ignored) ||
                          fs::exists(cwd / (path + ".py"), ignored) || path.ends_with(".py"));
  }
  return framework != nullptr && !names_other_tests;
}

}  // namespace

absl::StatusOr<std::unique_ptr<InnerSkips>> InnerSkips::Create(const Step& step,
                                                               Expectations& expectations,
                                                               Supervisor& supervisor,
                                                               Invocation& invocation) {
  std::unique_ptr<InnerSkips> skips(new InnerSkips(step, expectations, supervisor));
  // That of a step that runs us in turn.
  invocation.environment.erase("PROCTOR_SKIP_CHANNEL");
  if (step.spec.framework->can_skip_a_case) return skips;
  std::set<std::string_view> files;
  std::vector<std::string> commands;
  bool may_hold = false;
  for (const Skip& skip : step.platform.skips) {
    for (const SkipPattern& pattern : skip.tests) {
      if (KindOf(pattern.text) == PatternKind::kStep ||
          !expectations.Excludes(SkipMatch{&skip, &pattern}))
        continue;
      if (!std::exchange(may_hold, true)) commands = CommandsIn(invocation);
      const std::string_view file =
          std::string_view{pattern.text}.substr(0, pattern.text.find("::"));
      std::error_code ignored;
      // Its `archs` may keep it from holding here.
      if (files.contains(file) || !expectations.Excludes(expectations.Match({pattern.text})))
        continue;
      files.insert(file);
      if (fs::exists(step.settings.workspace / file, ignored) &&
          std::ranges::any_of(commands, [&](const std::string& command) {
            return RunsOutOfReach(command, file, invocation.cwd);
          })) {
        return CannotEnforce(step.platform, pattern.text, step.spec.label);
      }
    }
  }
  // There the plugin also looks for a conftest.py that the step lacks.
  const bool is_pytest_under_bazel =
      !step.settings.source_root.empty() &&
      PythonFrameworkIn(invocation.command) == FrameworkNamed("pytest") &&
      !Contains(absl::StrJoin(invocation.command, " "), "PYTHONPATH=");
  if (!may_hold && !is_pytest_under_bazel) return skips;
  invocation.environment["PROCTOR_RUNFILES"] = step.settings.workspace;
  invocation.environment["PROCTOR_SOURCE_ROOT"] = step.settings.source_root;
  ASSIGN_OR_RETURN(skips->service_,
                   SkipService::Create(invocation, step.settings.workspace,
                                       [self = skips.get()](const auto& names, bool are_cases) {
                                         return self->Choose(names, are_cases);
                                       }));
  return skips;
}

std::vector<size_t> InnerSkips::Choose(const std::vector<CaseName>& names, bool are_cases) {
  if (are_cases) {
    std::vector<std::string_view> ids;
    for (const CaseName& name : names) ids.insert(ids.end(), {name.id, name.alias});
    std::erase(ids, "");
    status_.Update(expectations_.SetCollected(ids));
  }
  std::vector<size_t> chosen;
  for (size_t i = 0; i < names.size() && status_.ok(); ++i) {
    const std::optional<SkipMatch> match = expectations_.Match(names[i]);
    if (!expectations_.Excludes(match)) {
      chosen.push_back(i);
    } else if (skipped_ids_.insert(names[i].id).second) {
      skipped_.push_back(are_cases ? expectations_.Skipped(names[i], *match)
                                   : expectations_.SkippedWhole(names[i].id, *match));
      if (!are_cases) supervisor_.Say(expectations_.IgnoringLine(names[i].id));
    }
  }
  return chosen;
}

std::vector<Case> InnerSkips::TakeSkipped() {
  skipped_ids_.clear();
  return std::exchange(skipped_, {});
}

}  // namespace proctor
