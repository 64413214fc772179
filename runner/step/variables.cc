#include "runner/step/variables.h"

#include <algorithm>

#include "absl/strings/str_split.h"
#include "runner/base/shell_words.h"
#include "runner/base/status.h"
#include "runner/process/secret_mask.h"
#include "runner/spec/expand.h"

namespace proctor {

StepVariables::StepVariables(const Step& step) : step_(step), environment_(step.settings.caller) {
  for (const auto& [label, path] : step.spec.rootpaths) {
    rootpaths_[label] = (step.settings.workspace / path).lexically_normal();
  }
}

// Specs hold no line numbers, which would spoil the cache, so the line is looked up now.
absl::Status StepVariables::Complain(const Origin& origin, const std::string& word,
                                     const std::string& problem) const {
  const fs::path& root =
      step_.settings.source_root.empty() ? step_.settings.workspace : step_.settings.source_root;
  const std::string text = ReadFile(root / origin.file).value_or("");
  const std::string& label = step_.spec.label;
  const size_t rule = text.find(Cat("\"", label.substr(label.rfind(':') + 1), "\""));
  size_t at = text.find(word, rule);
  if (at == text.npos) at = text.find(word);
  if (at == text.npos) at = rule;
  std::string place = origin.file;
  if (at != text.npos) Append(place, ":", 1 + std::count(text.begin(), text.begin() + at, '\n'));
  return Error(place, place.empty() ? "" : ": ", "in `", origin.attribute, "`, \"", word,
               "\": ", problem);
}

absl::StatusOr<std::string> StepVariables::ExpandWord(const std::string& word,
                                                      const Origin& origin) const {
  absl::StatusOr<std::string> expanded = Expand(word, {environment_, rootpaths_});
  if (expanded.ok()) return expanded;
  const std::string problem = MessageOf(expanded.status());
  if (!absl::IsNotFound(expanded.status())) return Complain(origin, word, problem);
  const bool needs_flag = origin.file == step_.platform.file && !step_.spec.build_file.empty();
  return Complain(origin, word,
                  Cat(problem, " is not set; ", needs_flag ? "pass --test_env=" : "export ",
                      problem, ", or write ${", problem, ":-default}"));
}

absl::StatusOr<std::vector<std::string>> StepVariables::ExpandWords(
    std::span<const std::string> words, const Origin& origin) const {
  std::vector<std::string> expanded;
  for (const std::string& word : words) {
    constexpr std::string_view kSplit = "$(words ";
    if (!word.starts_with(kSplit) || !word.ends_with(')')) {
      ASSIGN_OR_RETURN(expanded.emplace_back(), ExpandWord(word, origin));
      continue;
    }
    ASSIGN_OR_RETURN(
        const std::string text,
        ExpandWord(word.substr(kSplit.size(), word.size() - kSplit.size() - 1), origin));
    for (const auto part : absl::StrSplit(text, absl::ByAnyChar(" \t\n"), absl::SkipEmpty())) {
      expanded.emplace_back(part);
    }
  }
  return expanded;
}

absl::StatusOr<std::vector<std::string>> StepVariables::ExpandLine(const std::string& line,
                                                                   const Origin& origin) const {
  const absl::StatusOr<std::vector<std::string>> words = SplitWords(line);
  if (!words.ok()) return Complain(origin, line, MessageOf(words.status()));
  if (words->empty()) return Complain(origin, line, "the line is empty; remove it");
  for (const std::string shell_only : {"&&", "||", "|", ";", "&", ">", ">>", "<", "2>&1"}) {
    if (std::ranges::count(*words, shell_only) > 0 &&
        Contains(line + " ", Cat(" ", shell_only, " "))) {
      return Complain(origin, line,
                      Cat("no shell runs, so ", shell_only,
                          " would be a plain word; write sh -c '...', or quote it"));
    }
  }
  return ExpandWords(*words, origin);
}

absl::StatusOr<fs::path> StepVariables::ExpandPath(const std::string& word,
                                                   const Origin& origin) const {
  ASSIGN_OR_RETURN(const std::string path, ExpandWord(word, origin));
  const fs::path found = Locate(path);
  const fs::path in_checkout = step_.settings.source_root / path;
  std::error_code ignored;
  // Whoever set the variable knew nothing of Bazel's runfiles.
  const bool means_the_checkout = word.starts_with("${") && !step_.settings.source_root.empty() &&
                                  !fs::exists(found, ignored) && fs::exists(in_checkout, ignored);
  return means_the_checkout ? in_checkout.lexically_normal() : found;
}

fs::path StepVariables::Locate(const fs::path& path) const {
  const fs::path from_root = step_.settings.workspace / path;
  const fs::path from_package = step_.settings.workspace / step_.spec.package / path;
  std::error_code ignored;
  return (!fs::exists(from_root, ignored) && fs::exists(from_package, ignored) ? from_package
                                                                               : from_root)
      .lexically_normal();
}

absl::Status StepVariables::Assign(const Assignments& assignments, const Origin& origin) {
  for (const auto& [name, value] : assignments) {
    ASSIGN_OR_RETURN(std::string expanded, ExpandWord(value, origin));
    KnownSecrets().Learn(name, expanded);
    environment_[name] = std::move(expanded);
  }
  return absl::OkStatus();
}

}  // namespace proctor
