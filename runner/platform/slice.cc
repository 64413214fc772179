#include "runner/platform/slice.h"

#include <algorithm>

#include "re2/re2.h"
#include "runner/base/status.h"
#include "runner/platform/collected_ids.h"
#include "runner/platform/pattern.h"

namespace proctor {
namespace {

// Whether a match of the pattern could begin with `path`, or be a folder above it.
bool RegexCouldTouch(std::string_view pattern, const std::string& path) {
  std::string lowest, highest;
  const RE2 regex(RegexFor(pattern), RE2::Quiet);
  if (!regex.PossibleMatchRange(&lowest, &highest, path.size() + 1)) return true;
  return highest >= path && lowest.substr(0, path.size()) <= path;
}

bool CouldTouchPath(std::string_view pattern, const std::string& path) {
  const PatternKind kind = KindOf(pattern);
  if (kind == PatternKind::kRegex) return RegexCouldTouch(pattern, path);
  if (IdMatches(pattern, path) || MayMisnameACaseAt(pattern, path)) return true;
  const bool is_file = path.ends_with(".py");
  if (is_file && kind == PatternKind::kFile) return false;
  const std::string beginning = path + (is_file || KindOf(path) == PatternKind::kStep ? "::" : "/");
  const std::string_view fixed = FixedPrefix(pattern);
  return fixed.starts_with(beginning) || (fixed != pattern && beginning.starts_with(fixed));
}

bool AimsAtCaseOf(const Skip& skip, const std::string& pattern, const std::string& label) {
  return KindOf(pattern) != PatternKind::kStep &&
         (pattern.starts_with(label + "::") || std::ranges::count(skip.steps, label) > 0);
}

}  // namespace

bool CouldTouch(const std::string& pattern, const PossibleIds& step) {
  const PatternKind kind = KindOf(pattern);
  if (kind == PatternKind::kStep) return StepMatches(pattern, step.label);
  const bool names_python = kind == PatternKind::kFile || Contains(pattern, ".py::");
  switch (step.kind) {
    case PossibleIds::Kind::kGoogleTest:
      return kind == PatternKind::kRegex || !names_python;
    case PossibleIds::Kind::kOwnProgram:
      if (kind == PatternKind::kRegex || !names_python) return true;
      [[fallthrough]];
    case PossibleIds::Kind::kNone:
    case PossibleIds::Kind::kPaths:
      return std::ranges::any_of(
          step.paths, [&](const std::string& path) { return CouldTouchPath(pattern, path); });
    case PossibleIds::Kind::kReported:
    case PossibleIds::Kind::kAny:
      break;
  }
  return true;
}

absl::Status CannotEnforce(const Platform& platform, const std::string& pattern,
                           const std::string& label) {
  return Error(platform.file, ": the entry \"", pattern, "\" cannot be enforced: ", label,
               " is a command, which runs whole. List the step itself under `tests`, or make it a "
               "pytest, unittest, GoogleTest or CTest step");
}

absl::StatusOr<Platform> SliceFor(Platform platform, const PossibleIds& step) {
  const auto is_elsewhere = [&](const auto& entry) {
    return !HoldsForStep(entry.steps, step.label);
  };
  std::erase_if(platform.overrides, is_elsewhere);
  std::erase_if(platform.skips, is_elsewhere);
  const bool is_command = step.kind == PossibleIds::Kind::kNone ||
                          step.kind == PossibleIds::Kind::kOwnProgram ||
                          step.kind == PossibleIds::Kind::kReported;
  for (Override& change : platform.overrides) change.steps.clear();
  for (Skip& skip : platform.skips) {
    for (const SkipPattern& pattern : skip.tests) {
      if (is_command && AimsAtCaseOf(skip, pattern.text, step.label)) {
        return CannotEnforce(platform, pattern.text, step.label);
      }
    }
    skip.steps.clear();
    std::erase_if(skip.tests,
                  [&](const SkipPattern& pattern) { return !CouldTouch(pattern.text, step); });
  }
  std::erase_if(platform.skips, [](const Skip& skip) { return skip.tests.empty(); });
  return platform;
}

}  // namespace proctor
