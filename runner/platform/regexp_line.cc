#include "runner/platform/regexp_line.h"

#include <utility>

#include "re2/re2.h"
#include "runner/base/status.h"

namespace proctor {
namespace {

// The parameters lie inside the id, where ^ and $ cannot match. So each alternative loses its
// anchors, and one that has no $ may be followed by anything.
absl::StatusOr<std::string> WholeParametersRegex(std::string_view regex) {
  std::string whole;
  int depth = 0;
  size_t class_start = regex.npos;
  bool is_anchored = false;
  for (size_t i = 0; i < regex.size(); ++i) {
    const char letter = regex[i];
    if (letter == '\\') {
      whole += regex.substr(i++, 2);
    } else if (class_start != regex.npos) {
      if (letter == ']' && i > class_start) class_start = regex.npos;
      whole += letter;
    } else if (letter == '^' || letter == '$') {
      const bool is_at_edge = letter == '^' ? whole.empty() || whole.ends_with('|')
                                            : i + 1 == regex.size() || regex[i + 1] == '|';
      if (depth > 0 || !is_at_edge) return Error("move each ^ and $ out of its parentheses");
      is_anchored = letter == '$';
    } else {
      if (letter == '[') class_start = i + (regex.substr(i).starts_with("[^") ? 2 : 1);
      depth += (letter == '(') - (letter == ')');
      if (letter == '|' && depth == 0 && !std::exchange(is_anchored, false)) whole += ".*";
      whole += letter;
    }
  }
  return is_anchored ? whole : whole + ".*";
}

}  // namespace

absl::StatusOr<std::string> TranslateRegexpLine(std::string_view text) {
  static const LazyRE2 kLine = {R"re((.+)\[r"(.*)"\]@regexp)re"};
  static const LazyRE2 kSpecial = {R"([\\^$.|?*+()\[\]{}])"};
  if (!text.ends_with("@regexp")) return std::string(text);
  std::string name, regex;
  if (!RE2::FullMatch(std::string(text), *kLine, &name, &regex)) {
    return Error("bad pattern \"", text, "\"; write it as file.py::test[r\"REGEX\"]@regexp");
  }
  const absl::StatusOr<std::string> parameters = WholeParametersRegex(regex);
  if (!parameters.ok()) return Error("bad pattern \"", text, "\": ", parameters.status().message());
  RE2::GlobalReplace(&name, *kSpecial, R"(\\\0)");
  return Cat("re:", Contains(name, "::") ? "" : ".*::", name, "\\[(", *parameters, ")\\]");
}

}  // namespace proctor
