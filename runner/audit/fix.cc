#include "runner/audit/fix.h"

#include <algorithm>
#include <map>
#include <tuple>

#include "absl/container/flat_hash_map.h"
#include "runner/audit/rewrite.h"
#include "runner/base/file.h"
#include "runner/base/status.h"
#include "runner/junit/report_search.h"

namespace proctor {
namespace {

// A pattern as one entry of one platform has it.
struct PatternUse {
  const Skip* skip;
  const SkipPattern* pattern;
  // The entry's file, and its index there.
  std::pair<std::string, size_t> entry;
  const PatternSet* replacement;  // Null if it is to stay.
  bool is_asked_for;
};

// A file; then an entry and an item of it, or 0 and the line of a list.
using WrittenAt = std::tuple<std::string, size_t, size_t>;

// A base file has a use in each platform that extends it, and a list in each entry that names it.
std::map<WrittenAt, std::vector<PatternUse>> ListUses(std::span<const ReviewedPlatform> platforms,
                                                      const std::string& only) {
  std::map<WrittenAt, std::vector<PatternUse>> uses;
  std::map<std::string, std::string> real_paths;
  const auto real = [&](const std::string& path) {
    return real_paths.contains(path) ? real_paths[path] : (real_paths[path] = RealPath(path));
  };
  for (const auto& [platform, review] : platforms) {
    absl::flat_hash_map<const SkipPattern*, const PatternSet*> replacements;
    for (const PatternEdit& edit : review.edits) replacements[edit.pattern] = &edit.replacement;
    std::map<std::string, size_t> entries_in_file;
    for (const Skip& skip : platform->skips) {
      const std::pair entry(real(skip.where.file), entries_in_file[skip.where.file]++);
      for (const SkipPattern& pattern : skip.tests) {
        const WrittenAt place =
            pattern.where.file == skip.where.file
                ? WrittenAt(entry.first, entry.second, &pattern - skip.tests.data())
                : WrittenAt(real(pattern.where.file), 0, pattern.where.line);
        uses[place].push_back({&skip, &pattern, entry, replacements[&pattern],
                               only.empty() || only == platform->name});
      }
    }
  }
  return uses;
}

bool AllAgree(const std::vector<PatternUse>& uses) {
  const PatternUse& first = uses.front();
  return std::ranges::all_of(uses, [&](const PatternUse& use) {
    return use.replacement != nullptr && *use.replacement == *first.replacement &&
           (use.entry == first.entry || use.replacement->for_steps.empty());
  });
}

void AddFollowers(const Skip& skip, const PatternSet& replacement, std::vector<Skip>& followers) {
  for (const auto& [steps, patterns] : replacement.for_steps) {
    auto follower = std::ranges::find(followers, steps, &Skip::steps);
    if (follower == followers.end()) {
      follower = followers.insert(
          follower, {skip.reason, skip.issue, skip.until, skip.expect, steps, skip.archs});
    }
    for (const std::string& pattern : patterns) follower->tests.push_back({pattern});
  }
}

// Keeps a BOM, which the rewriters must not see.
template <typename Rewrite, typename Edits>
absl::StatusOr<std::string> Rewritten(const std::string& path, Rewrite rewrite,
                                      const Edits& edits) {
  ASSIGN_OR_RETURN(const std::string bytes, ReadFile(path));
  const size_t mark = bytes.starts_with("\xEF\xBB\xBF") ? 3 : 0;
  const absl::StatusOr<std::string> text = rewrite(bytes.substr(mark), edits);
  if (!text.ok()) return Error("cannot fix ", path, ": ", MessageOf(text.status()));
  return bytes.substr(0, mark) + *text;
}

absl::Status ReplaceKeepingMode(const std::string& path, const std::string& text) {
  std::error_code ignored;
  const fs::perms mode = fs::status(path, ignored).permissions();
  RETURN_IF_ERROR(WriteFile(path, text));
  fs::permissions(path, mode, ignored);
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<FixOutcome> FixSkips(std::span<const ReviewedPlatform> platforms,
                                    const std::string& only) {
  FixOutcome outcome;
  std::map<std::string, std::map<size_t, EntryRewrite>> platform_files;
  std::map<std::string, Replacements> lists;
  for (const auto& [place, uses] : ListUses(platforms, only)) {
    if (std::ranges::none_of(uses, [](auto& use) { return use.is_asked_for && use.replacement; }))
      continue;
    const auto& [skip, pattern, entry, replacement, is_asked_for] = uses.front();
    if (!AllAgree(uses)) {
      outcome.shared.push_back(pattern->where.str());
      continue;
    }
    const auto& [file, index, item] = place;
    (file == entry.first ? platform_files[file][index].tests : lists[file])[item] =
        replacement->patterns;
    if (!replacement->for_steps.empty()) {
      AddFollowers(*skip, *replacement, platform_files[entry.first][entry.second].followers);
    }
    ++(*replacement == PatternSet() ? outcome.removed : outcome.narrowed);
  }

  // Platform files first: they may gain what a list loses, so a crash in between drops no skip.
  std::vector<std::string> texts;
  for (const auto& [path, edits] : platform_files) {
    ASSIGN_OR_RETURN(texts.emplace_back(), Rewritten(path, RewritePlatformFile, edits));
    outcome.files.push_back(path);
  }
  for (const auto& [path, edits] : lists) {
    ASSIGN_OR_RETURN(texts.emplace_back(), Rewritten(path, RewriteSkipList, edits));
    outcome.files.push_back(path);
  }
  for (size_t i = 0; i < texts.size(); ++i)
    RETURN_IF_ERROR(ReplaceKeepingMode(outcome.files[i], texts[i]));
  return outcome;
}

}  // namespace proctor
