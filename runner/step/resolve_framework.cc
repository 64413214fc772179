#include "runner/step/resolve_framework.h"

#include <algorithm>

#include "runner/base/status.h"
#include "runner/junit/file_bytes.h"
#include "runner/platform/pattern.h"
#include "runner/spec/command_words.h"
#include "runner/spec/python_source.h"

namespace proctor {
namespace {

constexpr size_t kLargestProgram = size_t{64} << 30;

absl::StatusOr<const Framework*> UnittestOrPytest(const Step& step) {
  bool needs_pytest = false;
  for (const std::string& file : step.spec.srcs) {
    ASSIGN_OR_RETURN(const std::string text, ReadFile(step.settings.workspace / file));
    const PythonSource source = ScanPython(text);
    if (source.has_pytest_case && source.has_load_tests) {
      return Error(file, " has a case that only pytest finds, and a `load_tests` that only ",
                   "unittest calls; move one of them to another file");
    }
    needs_pytest |= source.has_pytest_case;
  }
  return FrameworkNamed(needs_pytest ? "pytest" : "unittest");
}

bool HasEntriesForNativeCases(const Platform& platform) {
  return std::ranges::any_of(platform.skips, [](const Skip& skip) {
    return std::ranges::any_of(skip.tests, [](const SkipPattern& pattern) {
      const PatternKind kind = KindOf(pattern.text);
      return kind == PatternKind::kRegex ||
             (kind == PatternKind::kId && !Contains(pattern.text, ".py::"));
    });
  });
}

}  // namespace

// Linked in, GoogleTest brings its help text. As a shared library it leaves the name of a function,
// or of its library with `main`. All are in pieces here, or our own binaries would have them.
bool IsGtestBinary(const std::string& path) {
  const absl::StatusOr<FileBytes> file = FileBytes::Open(path, kLargestProgram);
  const std::string_view bytes = file.ok() ? file->view() : "";
  const auto has = [&](const char* start, const char* end) {
    return Contains(bytes, Cat(start, end));
  };
  return bytes.starts_with("\177ELF") &&
         (has("_ZN7testing8", "UnitTest3RunEv") ||
          has("_ZN7testing8", "internal23MakeAndRegisterTestInfo") ||
          has("This program contains tests written using ", "Google Test") ||
          has("libgtest_", "Umain.so") || has("libgtest_", "main.so"));
}

absl::StatusOr<const Framework*> ResolveFramework(const Step& step, StepVariables& variables) {
  const StepSpec& spec = step.spec;
  if (spec.pytest_when_needed) return UnittestOrPytest(step);
  if (spec.framework->can_skip_a_case || !spec.junit.empty() || !spec.skip_pattern.empty() ||
      !HasEntriesForNativeCases(step.platform)) {
    return spec.framework;
  }
  ASSIGN_OR_RETURN(const auto words,
                   variables.ExpandWords(spec.command, variables.InStep("command")));
  ASSIGN_OR_RETURN(const fs::path cwd, variables.ExpandPath(spec.cwd, variables.InStep("cwd")));
  const size_t program = SplitAtProgram(words).program;
  if (program < words.size() &&
      FrameworkStartedBy(std::span(words).subspan(program)).first->name == "ctest")
    return FrameworkNamed("ctest");
  const std::optional<std::string> path =
      program < words.size() ? FindProgram(words[program], variables.environment(), cwd)
                             : std::nullopt;
  return path && IsGtestBinary(fs::path(cwd) / *path) ? FrameworkNamed("gtest") : spec.framework;
}

}  // namespace proctor
