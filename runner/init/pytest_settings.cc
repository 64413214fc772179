#include "runner/init/pytest_settings.h"

#include <fnmatch.h>

#include <algorithm>

#include "absl/strings/str_replace.h"
#include "re2/re2.h"
#include "runner/base/text.h"

namespace proctor {
namespace {

// Null where the file has no section for pytest.
std::optional<std::string> PytestSection(const std::string& text) {
  static const LazyRE2 kSection = {
      R"((?m)^[ \t]*\[(?:pytest|tool:pytest|tool\.pytest|tool\.pytest\.ini_options)\].*\n?((?:[^\[\n].*\n?|\n)*))"};
  std::string section;
  if (!RE2::PartialMatch(text, *kSection, &section)) return std::nullopt;
  return section;
}

// TOML has a list, or words in one string. INI has words, which go on over indented lines.
std::optional<std::vector<std::string>> WordsInSetting(const std::string& file,
                                                       const std::string& section,
                                                       const char* key) {
  constexpr char kTomlValue[] =
      R"re((?:(\[(?:"[^"]*"|'[^']*'|#.*|[^\]])*\])|(?:"""|'''|"|')([^"']*)))re";
  constexpr char kIniValue[] = R"(()(.*(?:\n[ \t#;].*|\n$)*))";
  std::string list, text;
  if (!RE2::PartialMatch(section,
                         Cat(R"((?m)^[ \t]*)", key, R"([\t\pZ]*[=:][\t\pZ]*)",
                             file.ends_with(".toml") ? kTomlValue : kIniValue),
                         &list, &text)) {
    return std::nullopt;
  }
  static const LazyRE2 kWord = {R"re([#;].*|"([^"]*)"|'([^']*)'|([^\s,"']+))re"};
  std::vector<std::string> words;
  if (!list.empty()) text = list.substr(1, list.size() - 2);
  re2::StringPiece rest = text;
  for (std::string first, second, bare;
       RE2::FindAndConsume(&rest, *kWord, &first, &second, &bare);) {
    if (std::string word = Cat(first, second, bare); !word.empty()) words.push_back(word);
  }
  return words;
}

// From the project's root.
std::vector<std::string> PathsInSetting(const std::string& file, const std::string& section,
                                        const char* key) {
  auto paths = WordsInSetting(file, section, key).value_or(std::vector<std::string>());
  for (std::string& path : paths) {
    path = ParentOf((fs::path(ParentOf(file)) / path / "x").lexically_normal().native());
  }
  return paths;
}

// pytest takes folders, files and globs in `testpaths`.
std::vector<std::string> ExpandTestPaths(const Project& project,
                                         const std::vector<std::string>& paths) {
  std::vector<std::string> found;
  for (const std::string& path : paths) {
    const std::string pattern = absl::StrReplaceAll(path, {{"**/", "*"}});
    const auto add_if_it_matches = [&](const std::string& candidate) {
      const int flags = Contains(path, "**") ? 0 : FNM_PATHNAME;
      if (fnmatch(pattern.c_str(), candidate.c_str(), flags) == 0) found.push_back(candidate);
    };
    std::ranges::for_each(project.folders, add_if_it_matches);
    std::ranges::for_each(project.files, add_if_it_matches);
  }
  return found;
}

}  // namespace

std::string PytestSettingsFile(const Project& project, const std::string& folder) {
  for (const std::string_view name : {"pytest.toml", ".pytest.toml", "pytest.ini", ".pytest.ini",
                                      "pyproject.toml", "tox.ini", "setup.cfg"}) {
    std::string path = JoinPath(folder, name);
    if (project.files.contains(path) &&
        (Contains(name, "pytest") || PytestSection(project.Text(path)))) {
      return path;
    }
  }
  return "";
}

PytestSettings ReadPytestSettings(const Project& project, const std::string& folder) {
  PytestSettings settings;
  for (const std::string& above : FoldersUpFrom(folder)) {
    const std::string file = PytestSettingsFile(project, above);
    if (file.empty()) continue;
    const std::string section = PytestSection(project.Text(file)).value_or("");
    settings.python_files =
        WordsInSetting(file, section, "python_files").value_or(settings.python_files);
    for (std::string& pattern : settings.python_files) pattern = BaseName(pattern);
    settings.norecursedirs =
        WordsInSetting(file, section, "norecursedirs").value_or(settings.norecursedirs);
    settings.testpaths = ExpandTestPaths(project, PathsInSetting(file, section, "testpaths"));
    settings.renames_cases = RE2::PartialMatch(section, R"((?m)^\s*python_(functions|classes))");
    settings.pythonpath = PathsInSetting(file, section, "pythonpath");
    std::erase_if(settings.pythonpath,
                  [&](const std::string& path) { return !project.folders.contains(path); });
    break;
  }
  return settings;
}

}  // namespace proctor
