// The files that a script names, as they are on this machine now.

#include <fstream>

#include "runner/base/path.h"
#include "runner/importer/shell.h"
#include "runner/process/environment.h"
#include "runner/spec/command_words.h"

namespace proctor {
namespace {

// What the symbol that starts a path may be here. A variable such as $TE_PATH often names where CI
// puts the checkout.
Words LocalFolders(const Symbol& symbol, const Script& script) {
  if (symbol.name == kCheckoutVariable) return {script.root};
  if (symbol.fragment >= 0) return {};
  Words folders;
  if (const std::string set = ValueOf(CurrentEnvironment(), symbol.name); !set.empty())
    folders = {script.root / set};
  const Symbol* inner = script.symbols.Sole(std::string_view{symbol.fallback}.substr(0, kMarkSize));
  if (inner != nullptr) {
    for (const std::string& folder : LocalFolders(*inner, script))
      folders.push_back(folder + symbol.fallback.substr(kMarkSize));
    return folders;
  }
  if (!symbol.fallback.empty()) folders.push_back(script.root / symbol.fallback);
  folders.push_back(script.root);
  return folders;
}

// The first folder's matches. The path's own start stays in each.
Words LocalMatches(const std::string& pattern, const Script& script, bool keeps_start) {
  const Symbol* symbol = script.symbols.Sole(std::string_view{pattern}.substr(0, kMarkSize));
  const std::string start = symbol == nullptr ? "" : pattern.substr(0, kMarkSize);
  for (const std::string& folder : symbol == nullptr ? Words{""} : LocalFolders(*symbol, script)) {
    std::string escaped;
    for (const char letter : folder)
      Append(escaped, Contains("\\*?[", {&letter, 1}) ? "\\" : "", std::string(1, letter));
    Words files = Glob(escaped + pattern.substr(start.size()));
    for (std::string& file : files) {
      if (keeps_start) file = start + file.substr(folder.size());
    }
    if (!files.empty()) return files;
  }
  return {};
}

}  // namespace

std::optional<fs::path> Shell::LocalPath(const std::string& path) {
  const Words files = LocalMatches(path, script_, false);
  return files.empty() ? std::nullopt : std::optional(fs::path(files.front()).lexically_normal());
}

// Nothing if none match: they may be there when the script runs.
std::optional<Words> Shell::MatchFiles(const std::string& pattern) {
  const bool is_relative = !pattern.starts_with('/') && !StartsWithSymbol(pattern);
  const std::string start = is_relative ? state_.cwd + "/" : "";
  // The program is meant to get such a pattern as it is.
  if (pattern.starts_with('-') || pattern.starts_with("*/") ||
      pattern.find_first_of("=,") != pattern.npos)
    return Words();
  const bool is_recursive = Contains(pattern, "**") && state_.options.contains("globstar");
  Words files = is_recursive ? Words() : LocalMatches(start + pattern, script_, true);
  if (files.empty()) {
    trace_.missing_paths += is_relative;
    return std::nullopt;
  }
  for (std::string& file : files) file.erase(0, start.size());
  trace_.notes.try_emplace(Here(), symbols_.Show(pattern),
                           Cat("it matches ", Count(files.size(), "file"),
                               " now; give a file that you add later a step too"));
  return files;
}

Words Shell::WithItsShell(Words words) {
  const size_t at = SplitAtProgram(words).program;
  if (at >= words.size() || !Contains(words[at], "/")) return words;
  const std::optional<fs::path> file =
      LocalPath(symbols_.PathFrom(state_.cwd, symbols_.Unsplit(words[at])));
  if (std::error_code error; !file || !fs::is_regular_file(*file, error)) return words;
  std::string start(4, '\0');
  if (std::ifstream(*file).read(start.data(), 4) && !start.starts_with("#!") && start != "\177ELF")
    words.insert(words.begin() + at, "bash");
  return words;
}

void Shell::CountIfMissing(const std::string& path) {
  if (path.starts_with('/') || HasSymbol(path)) return;
  trace_.missing_paths += !LocalPath(symbols_.PathFrom(state_.cwd, path));
}

}  // namespace proctor
