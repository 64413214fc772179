#include "runner/step/possible_ids.h"

#include <algorithm>

#include "re2/re2.h"
#include "runner/base/file.h"
#include "runner/spec/command_words.h"

namespace proctor {
namespace {

// Under Bazel, an entry that it is given makes it run again when that is edited.
PossibleIds PossibleIdsOfACommand(const StepSpec& spec) {
  std::vector<std::string> words = spec.command;
  for (const auto* more : {&spec.flags, &spec.args})
    words.insert(words.end(), more->begin(), more->end());
  for (const auto& [label, path] : spec.rootpaths) words.push_back(path);
  const bool may_run_any =
      !spec.junit.empty() || spec.build_file.empty() || PythonFrameworkIn(words) != nullptr ||
      std::ranges::any_of(words, [](const std::string& word) { return word.ends_with(".sh"); });
  if (may_run_any) return {spec.label, PossibleIds::Kind::kReported};
  const size_t program = SplitAtProgram(words).program;
  const bool is_own =
      program < words.size() &&
      (words[program].find_first_of("/$") != std::string::npos || words[program] == "ctest");
  return {spec.label, is_own ? PossibleIds::Kind::kOwnProgram : PossibleIds::Kind::kNone,
          PythonFilesIn(words)};
}

}  // namespace

bool MayNameTests(const Framework& framework, const std::vector<std::string>& flags) {
  for (size_t i = 0; i < flags.size(); ++i) {
    if (flags[i] == "--pyargs" || !flags[i].starts_with('-')) return true;
    i += RE2::FullMatch(flags[i], framework.options_with_a_value);
  }
  return false;
}

std::optional<std::vector<std::string>> KnownPaths(const StepSpec& spec) {
  if (!spec.framework->is_python() || !spec.script.empty() ||
      MayNameTests(*spec.framework, spec.flags) || MayNameTests(*spec.framework, spec.args))
    return std::nullopt;
  if (!spec.srcs.empty() && !spec.root.empty()) return std::nullopt;
  std::vector<std::string> paths = spec.srcs;
  const std::string root = spec.root.ends_with('/') ? spec.root : spec.root + "/";
  for (const std::string& path : spec.paths) {
    if (spec.root.empty() || !path.starts_with(root)) return std::nullopt;
    std::string below = fs::path(path.substr(root.size())).lexically_normal();
    if (below.ends_with('/')) below.pop_back();
    if (below.empty() || below.starts_with('.') || below.find_first_of("$*?[:") != below.npos)
      return std::nullopt;
    paths.push_back(below);
  }
  if (paths.empty()) return std::nullopt;
  return paths;
}

PossibleIds PossibleIdsOf(const StepSpec& spec) {
  using enum PossibleIds::Kind;
  if (spec.framework->ids == Framework::Ids::kReported) return PossibleIdsOfACommand(spec);
  if (spec.framework->ids == Framework::Ids::kDotted) return {spec.label, kGoogleTest};
  if (spec.framework->ids == Framework::Ids::kBelowLabel) return {spec.label, kPaths, {spec.label}};
  const std::optional<std::vector<std::string>> paths = KnownPaths(spec);
  return paths ? PossibleIds{spec.label, kPaths, *paths} : PossibleIds{spec.label, kAny};
}

}  // namespace proctor
