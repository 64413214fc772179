#include "runner/init/test_files.h"

#include <fnmatch.h>

#include <algorithm>

#include "runner/base/text.h"
#include "runner/spec/python_source.h"

namespace proctor {
namespace {

bool MatchesAnyName(const std::vector<std::string>& patterns, const std::string& name) {
  return std::ranges::any_of(patterns, [&](const std::string& pattern) {
    return fnmatch(pattern.c_str(), name.c_str(), 0) == 0;
  });
}

bool IsSearched(const std::string& path, const std::string& folder,
                const PytestSettings& settings) {
  const auto holds_it = [&](const std::string& tests) { return IsWithin(path, tests); };
  if (folder.empty() && !settings.testpaths.empty() &&
      std::ranges::none_of(settings.testpaths, holds_it)) {
    return false;
  }
  return std::ranges::none_of(FoldersUpFrom(ParentOf(path)), [&](const std::string& above) {
    return above.size() > folder.size() &&
           (MatchesAnyName(settings.norecursedirs, above) ||
            MatchesAnyName(settings.norecursedirs, BaseName(above)));
  });
}

// Their fixtures, hooks and options hold for unittest's cases too.
bool IsUnderPytest(const Project& project, const std::string& path) {
  return std::ranges::any_of(FoldersUpFrom(ParentOf(path)), [&](const std::string& above) {
    return project.files.contains(JoinPath(above, "conftest.py")) ||
           !PytestSettingsFile(project, above).empty();
  });
}

std::string SlowImportOf(const PythonSource& source) {
  constexpr std::string_view kSlow[] = {"jax", "paddle", "tensorflow", "torch", "transformers"};
  for (const std::string& name : source.imports) {
    const std::string_view package = Split(name, '.').front();
    if (std::ranges::count(kSlow, package) > 0) return std::string(package);
  }
  return "";
}

}  // namespace

bool IsNamedLikeATest(const std::string& path, const PytestSettings& settings) {
  const std::string name = BaseName(path);
  return name.ends_with(".py") && name != "conftest.py" && name != "__init__.py" &&
         MatchesAnyName(settings.python_files, name);
}

TestFiles FindTestFiles(const Project& project, const std::string& folder,
                        const PytestSettings& settings) {
  TestFiles found;
  bool uses_pytest = false;
  std::vector<std::string> fit_for_both;
  for (const std::string& path : PathsBelow(project.files, folder)) {
    const bool pytest_finds_it = IsNamedLikeATest(path, settings);
    if (!pytest_finds_it && !MatchesAnyName({"test*.py"}, BaseName(path))) continue;
    if (!IsSearched(path, folder, settings)) continue;
    const absl::StatusOr<std::string> text = project.Read(path);
    const PythonSource source = ScanPython(text.value_or(""));
    if (found.slow_import.empty()) found.slow_import = SlowImportOf(source);
    if (!pytest_finds_it) {
      if (source.is_plain_unittest && source.defines_a_case && !IsUnderPytest(project, path)) {
        found.tests[path] = TestKind::kUnittest;
      }
    } else if (text.ok() && !source.may_hold_cases && !settings.renames_cases) {
      found.empty.insert(path);
    } else {
      const bool is_plain = source.is_plain_unittest && !IsUnderPytest(project, path);
      found.tests[path] = is_plain ? TestKind::kUnittest : TestKind::kPytest;
      uses_pytest |= !is_plain && source.defines_a_case;
      if (is_plain && !source.has_load_tests) fit_for_both.push_back(path);
    }
  }
  // Those who use pytest may add a plain function to any file, and unittest would pass over it.
  if (uses_pytest) {
    for (const std::string& path : fit_for_both) found.tests[path] = TestKind::kPytest;
  }
  return found;
}

}  // namespace proctor
