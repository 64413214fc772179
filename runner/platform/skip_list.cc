#include "runner/platform/skip_list.h"

#include "re2/re2.h"
#include "runner/base/file.h"
#include "runner/base/status.h"
#include "runner/platform/line_ends.h"
#include "runner/platform/pattern.h"
#include "runner/platform/regexp_line.h"
#include "runner/platform/remarks.h"

namespace proctor {
namespace {

// Text from a web page has no-break and zero-width spaces, and joined files have a BOM inside.
constexpr char kAnySpace[] = R"([\s\v\pZ\x{200B}\x{FEFF}])";

std::string_view WithoutAnySpace(std::string_view text) {
  static const RE2 kLeading(Cat(kAnySpace, "+")), kTrailing(Cat("(", kAnySpace, "+)$"));
  re2::StringPiece rest(text.data(), text.size()), trailing;
  RE2::Consume(&rest, kLeading);
  RE2::PartialMatch(rest, kTrailing, &trailing);
  return {rest.data(), rest.size() - trailing.size()};
}

// A # inside a case's parameters is part of its name.
std::string_view WithoutComment(std::string_view line) {
  static const RE2 kEndsInASpace(Cat("(?:^|", kAnySpace, ")$"));
  int open_brackets = 0;
  for (size_t i = 0; i < line.size(); ++i) {
    open_brackets += (line[i] == '[') - (line[i] == ']');
    if (line[i] == '#' && open_brackets <= 0 &&
        RE2::PartialMatch({line.data(), i}, kEndsInASpace)) {
      return line.substr(0, i);
    }
  }
  return line;
}

}  // namespace

std::string_view EntryOnLine(std::string_view line) {
  return WithoutAnySpace(WithoutComment(WithoutAnySpace(line)));
}

absl::StatusOr<SkipPattern> ParsePattern(std::string_view text, Location where, Expect expect) {
  text = WithoutAnySpace(text);
  if (Contains(text, "\x1B[")) {
    return Error(where.str(), ": the line has colour codes; list the cases with --color=no");
  }
  const RemarkedPattern line = SplitOffRemarks(text);
  std::string whole(line.status.empty() ? "" : text);
  text = line.pattern;
  if (text.starts_with("./")) text.remove_prefix(2);
  const absl::StatusOr<std::string> translated = TranslateRegexpLine(text);
  if (!translated.ok()) return Error(where.str(), ": ", translated.status().message());
  text = *translated;
  if (text.ends_with('/') && KindOf(text) == PatternKind::kId) text.remove_suffix(1);
  absl::Status checked = CheckPattern(text);
  checked.Update(CheckRemarks({text, line.status}, expect));
  if (!checked.ok()) return Error(where.str(), ": ", checked.message());
  return SkipPattern{std::string(text), std::move(where), std::move(whole)};
}

absl::StatusOr<std::vector<SkipPattern>> ReadSkipList(const std::string& path, Expect expect) {
  ASSIGN_OR_RETURN(const std::string text, ReadTextFile(path, 64 << 20));
  RETURN_IF_ERROR(CheckLineEnds(path, text));
  std::vector<SkipPattern> patterns;
  int number = 0;
  for (const std::string_view line : Split(text, '\n')) {
    const Location where{path, ++number};
    const std::string_view entry = EntryOnLine(line);
    if (entry.empty()) continue;
    ASSIGN_OR_RETURN(patterns.emplace_back(), ParsePattern(entry, where, expect));
  }
  return patterns;
}

}  // namespace proctor
