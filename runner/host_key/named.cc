#include "runner/host_key/named.h"

#include <algorithm>

#include "runner/base/shell_words.h"
#include "runner/base/status.h"
#include "runner/host_key/installed.h"

namespace proctor {
namespace {

using Words = std::vector<std::string>;

// What pytest reads in the folders above a test.
constexpr const char* kPytestFiles[] = {"conftest.py", "pytest.ini",     ".pytest.ini",
                                        "pytest.toml", "pyproject.toml", "setup.cfg",
                                        "tox.ini"};

// The word itself if no file matches it.
absl::StatusOr<Words> Matching(const std::string& word, const std::string& attribute,
                               const StepVariables& variables) {
  ASSIGN_OR_RETURN(std::string path, variables.ExpandPath(word, variables.InStep(attribute)));
  path = path.substr(0, path.find("::"));
  std::error_code ignored;
  const Words found = fs::exists(path, ignored) ? Words() : Glob(path);
  return found.empty() ? Words{path} : found;
}

// A test or script may read or import anything beside it, and the package that it is part of.
absl::Status AddTestFile(const fs::path& path, KeyLines& key) {
  std::error_code ignored;
  if (!fs::exists(path, ignored)) return key.AddTree(path, Scope::kSources);
  fs::path folder =
      fs::is_directory(path, ignored) ? (path / "").parent_path() : path.parent_path();
  RETURN_IF_ERROR(key.AddTree(folder, Scope::kSources));
  for (bool in_package = true; folder != folder.parent_path();) {
    in_package = in_package && fs::exists(folder / "__init__.py", ignored);
    folder = folder.parent_path();
    // pytest puts the folder of a conftest.py on sys.path.
    if (in_package || fs::exists(folder / "conftest.py", ignored)) {
      RETURN_IF_ERROR(key.AddTree(folder, Scope::kImportable));
    }
    for (const char* name : kPytestFiles) {
      if (fs::exists(folder / name, ignored))
        RETURN_IF_ERROR(key.AddTree(folder / name, Scope::kSources));
    }
  }
  return absl::OkStatus();
}

// The program, and the scripts among its arguments. Other files may be its outputs.
absl::Status AddCommand(const Words& words, const fs::path& cwd, StepVariables& variables,
                        KeyLines& key) {
  for (const std::string& written : words) {
    const bool is_program = &written == &words.front();
    const std::string word = variables.ExpandWord(written, {}).value_or(kHiddenValue);
    const bool is_python = word.ends_with(".py") || written.ends_with(".py");
    if (word.starts_with('-') || !(is_program || is_python || written.ends_with(".sh"))) continue;
    // The folders of PATH are in the key already.
    if (is_program && !Contains(word, "/") && !Contains(word, kHiddenValue)) continue;
    const fs::path file = cwd / word;
    RETURN_IF_ERROR(key.AddTree(file, Scope::kSources));
    if (is_python) RETURN_IF_ERROR(key.AddTree(file.parent_path(), Scope::kImportable));
    if (is_program && file.filename().string().starts_with("python") && !is_python) {
      RETURN_IF_ERROR(AddInterpreter(file, variables.environment(), key));
    }
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status AddNamedFiles(const StepSpec& spec, StepVariables& variables, KeyLines& key) {
  const auto add_each = [&](const Words& words, const std::string& attribute,
                            auto add) -> absl::Status {
    for (const std::string& word : words) {
      if (word.empty()) continue;
      ASSIGN_OR_RETURN(const Words paths, Matching(word, attribute, variables));
      for (const std::string& path : paths) RETURN_IF_ERROR(add(path));
    }
    return absl::OkStatus();
  };
  const auto as = [&](Scope scope) {
    return [&key, scope](const fs::path& path) { return key.AddTree(path, scope); };
  };
  RETURN_IF_ERROR(
      add_each(spec.paths, "paths", [&](const fs::path& path) { return AddTestFile(path, key); }));
  RETURN_IF_ERROR(add_each(spec.host_inputs, "host_inputs", as(Scope::kEverything)));
  RETURN_IF_ERROR(add_each(spec.wheels, "wheels", as(Scope::kSources)));
  RETURN_IF_ERROR(add_each(spec.imports, "imports", as(Scope::kImportable)));
  RETURN_IF_ERROR(add_each({spec.root}, "root", as(Scope::kImportable)));
  RETURN_IF_ERROR(add_each({spec.cwd}, "cwd", as(Scope::kImportable)));

  ASSIGN_OR_RETURN(const fs::path cwd, variables.ExpandPath(spec.cwd, variables.InStep("cwd")));
  RETURN_IF_ERROR(AddCommand(spec.command, cwd, variables, key));
  RETURN_IF_ERROR(AddCommand(spec.launcher, cwd, variables, key));
  for (const std::string& line : spec.setup) {
    ASSIGN_OR_RETURN(const Words words, SplitWords(line));
    RETURN_IF_ERROR(AddCommand(words, cwd, variables, key));
  }
  return absl::OkStatus();
}

}  // namespace proctor
