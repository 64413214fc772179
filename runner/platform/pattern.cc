#include "runner/platform/pattern.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/str_split.h"
#include "re2/re2.h"
#include "runner/base/status.h"

namespace proctor {
namespace {

constexpr std::string_view kRegexPrefix = "re:";
constexpr size_t kLongestPattern = 16 << 10;

bool IsAtBoundary(std::string_view rest) {
  return rest.empty() || rest[0] == '/' || rest[0] == '[' || rest.starts_with("::");
}

bool ContinuesLetter(char byte) { return (byte & 0xC0) == 0x80; }

// Whether the pattern matches a beginning of `text` whose remainder `accepts` agrees to.
bool MatchBeginning(std::string_view pattern, std::string_view text,
                    bool (*accepts)(std::string_view)) {
  size_t p = 0, t = 0, after_star = pattern.npos, star_end = 0;
  while (true) {
    if (p == pattern.size() && accepts(text.substr(t))) return true;
    if (p < pattern.size() && pattern[p] == '*') {
      after_star = ++p;
      star_end = t;
    } else if (p < pattern.size() && t < text.size() &&
               (pattern[p] == '?' || pattern[p] == text[t])) {
      ++t;
      while (pattern[p] == '?' && t < text.size() && ContinuesLetter(text[t])) ++t;
      ++p;
    } else if (after_star != pattern.npos && star_end < text.size()) {
      p = after_star;
      t = ++star_end;
    } else {
      return false;
    }
  }
}

std::string_view WithoutMainRepository(std::string_view label) {
  const size_t slashes = label.find_first_not_of('@');
  return slashes != label.npos && label.substr(slashes).starts_with("//") ? label.substr(slashes)
                                                                          : label;
}

// The runs of plain letters before the first construct that needs a real parser.
std::vector<std::string> RequiredPiecesOfRegex(std::string_view regex) {
  if (Contains(regex, "|") || Contains(regex, "(?") || Contains(regex, "\\Q")) return {};
  std::vector<std::string> pieces(1);
  for (size_t i = 0; i < regex.size(); ++i) {
    const char letter = regex[i];
    const char next = i + 1 < regex.size() ? regex[i + 1] : '\0';
    if (letter == '\\' && absl::ascii_ispunct(next)) {
      pieces.back() += regex[++i];
    } else if (letter == '\\' && Contains("dDsSwWb", {&next, 1})) {
      pieces.emplace_back();
      ++i;
    } else if (Contains("*?{", {&letter, 1})) {
      if (!pieces.back().empty()) pieces.back().pop_back();
      if (letter == '{') break;
      pieces.emplace_back();
    } else if (Contains("\\([", {&letter, 1})) {
      break;
    } else if (Contains(".+^$", {&letter, 1}) || !absl::ascii_isascii(letter)) {
      pieces.emplace_back();
    } else {
      pieces.back() += letter;
    }
  }
  return pieces;
}

}  // namespace

PatternKind KindOf(std::string_view pattern) {
  if (pattern.starts_with(kRegexPrefix)) return PatternKind::kRegex;
  if (Contains(pattern, "::") || Contains(pattern, "[")) return PatternKind::kId;
  if (pattern.starts_with("//") || pattern.starts_with('@')) return PatternKind::kStep;
  return pattern.ends_with(".py") ? PatternKind::kFile : PatternKind::kId;
}

absl::Status CheckPattern(std::string_view pattern) {
  if (pattern.empty() || pattern == kRegexPrefix) {
    return Error("the pattern is empty; name a file, a case or a step");
  }
  if (pattern.size() > kLongestPattern) return Error("the pattern is over 16 KiB; split it");
  if (KindOf(pattern) == PatternKind::kRegex) {
    const RE2 regex(std::string(pattern.substr(kRegexPrefix.size())), RE2::Quiet);
    if (regex.ok()) return absl::OkStatus();
    return Error("bad pattern \"", pattern, "\": ", regex.error(),
                 "; use RE2's syntax, or drop `re:` to match with * and ?");
  }
  if (pattern.starts_with(':') && !pattern.starts_with("::")) {
    return Error("bad pattern \"", pattern, "\"; write a step's whole label, such as //qa",
                 pattern);
  }
  if (pattern.starts_with('/') && !pattern.starts_with("//")) {
    return Error("bad pattern \"", pattern,
                 "\"; write the path from the workspace's root, or from the step's `root`");
  }
  if (Contains(pattern, "[") && !Contains(pattern, "]") && !Contains(pattern, "*")) {
    return Error("bad pattern \"", pattern, "\": the bracket is not closed; end it with ] or *");
  }
  return absl::OkStatus();
}

bool WildcardMatches(std::string_view pattern, std::string_view text) {
  return MatchBeginning(pattern, text, [](std::string_view rest) { return rest.empty(); });
}

bool IdMatches(std::string_view pattern, std::string_view id) {
  if (KindOf(pattern) == PatternKind::kFile) id = id.substr(0, id.find("::"));
  return MatchBeginning(pattern, id, IsAtBoundary);
}

bool ExactIdMatches(std::string_view pattern, std::string_view id) {
  return id.starts_with(pattern) && (id == pattern || id.substr(pattern.size()).starts_with("::"));
}

std::string RegexFor(std::string_view pattern) {
  return Cat("(?:", pattern.substr(kRegexPrefix.size()), R"()(?:(?:/|::|\[)(?s:.*))?)");
}

bool StepMatches(std::string_view pattern, std::string_view label) {
  pattern = WithoutMainRepository(pattern);
  label = WithoutMainRepository(label);
  const size_t colon = pattern.find(':');
  std::string_view package = pattern.substr(0, colon);
  if (package.ends_with("/...")) {
    package.remove_suffix(3);
    std::string folder(label.substr(0, label.find(':')));
    return (folder += '/').starts_with(package);
  }
  if (colon == pattern.npos) {
    return IdMatches(Cat(package, ":", package.substr(package.rfind('/') + 1)), label);
  }
  return IdMatches(pattern.substr(colon) == ":all" ? Cat(package, ":*") : pattern, label);
}

bool HoldsForStep(std::span<const std::string> patterns, std::string_view label) {
  return patterns.empty() || std::ranges::any_of(patterns, [&](const std::string& pattern) {
           return StepMatches(pattern, label);
         });
}

std::vector<std::string> RequiredPieces(std::string_view pattern) {
  if (KindOf(pattern) == PatternKind::kRegex) {
    return RequiredPiecesOfRegex(pattern.substr(kRegexPrefix.size()));
  }
  return absl::StrSplit(AbslView(pattern), absl::ByAnyChar("*?"));
}

}  // namespace proctor
