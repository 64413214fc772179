// `test`, `[` and `[[`. Each function gives nothing where only a run can tell.

#include <fnmatch.h>

#include <algorithm>

#include "re2/re2.h"
#include "runner/base/text.h"
#include "runner/importer/shell.h"

namespace proctor {
namespace {

std::optional<bool> Negated(std::optional<bool> truth) {
  return truth ? std::optional(!*truth) : std::nullopt;
}

// The side that settles it may be either.
std::optional<bool> Joined(std::optional<bool> left, bool is_or, std::optional<bool> right) {
  if (left == is_or || right == is_or) return is_or;
  return left && right ? left : std::nullopt;
}

// A symbol before a slash is a folder. Scripts match what follows it.
bool HasOnlyFolderSymbols(std::string_view text) {
  for (size_t i = 0; i < text.size(); ++i) {
    if (StartsWithSymbol(text.substr(i)) &&
        !text.substr(std::min(i + kMarkSize, text.size())).starts_with('/'))
      return false;
  }
  return true;
}

}  // namespace

std::string Shell::OnThisPlatform(const std::string& text,
                                  std::optional<std::string> compared_with) {
  bool has_platform = false;
  const std::string result = symbols_.Replace(text, [&](const Symbol& symbol) {
    if (symbol.name != kPlatformVariable) return symbols_.Mark(symbol);
    has_platform = true;
    return scenario_.platform.empty() ? symbol.fallback : scenario_.platform;
  });
  if (!has_platform) return result;
  script_.may_mean_any_platform |=
      !compared_with || compared_with->find_first_of("*?[.") != std::string::npos;
  if (!compared_with) return result;
  static const LazyRE2 kName = {R"(([A-Za-z][\w-]*))"};
  re2::StringPiece rest(*compared_with);
  for (std::string name; RE2::FindAndConsume(&rest, *kName, &name);) {
    // As in `[ "x$PLATFORM" = xmetax ]`.
    const std::string_view prefix = std::string_view{text}.substr(0, text.size() - kMarkSize);
    if (!HasSymbol(prefix) && name.starts_with(prefix)) name.erase(0, prefix.size());
    if (!name.empty()) script_.platforms.insert(name);
  }
  return result;
}

std::optional<bool> Shell::Matches(std::string text, std::string pattern, bool is_regex) {
  const std::string written = text;
  text = OnThisPlatform(symbols_.Unsplit(text), pattern);
  pattern = OnThisPlatform(pattern, written);
  script_.may_mean_any_platform |= is_regex && text != symbols_.Unsplit(written);
  if (pattern == "*" && !is_regex) return true;
  if (pattern.empty() && !is_regex) return TestOne("-z", text);
  if (!HasOnlyFolderSymbols(text) || !HasOnlyFolderSymbols(pattern)) {
    return text == pattern && !is_regex ? std::optional(true) : std::nullopt;
  }
  const auto match = [&](const std::string& subject,
                         const std::string& form) -> std::optional<bool> {
    if (!is_regex) {
      return fnmatch(form.c_str(), subject.c_str(),
                     FNM_EXTMATCH | (state_.options.contains("nocasematch") ? FNM_CASEFOLD : 0)) ==
             0;
    }
    const RE2 regex(form, RE2::Quiet);
    if (!regex.ok()) return std::nullopt;
    std::vector<re2::StringPiece> groups(regex.NumberOfCapturingGroups() + 1);
    const bool found =
        regex.Match(subject, 0, subject.size(), RE2::UNANCHORED, groups.data(), groups.size());
    Variable& matched = state_.variables["BASH_REMATCH"] = {.is_array = true};
    for (size_t i = 0; found && i < groups.size(); ++i)
      matched.items.emplace_back(Cat(i), std::string(groups[i]));
    return found;
  };
  const std::optional<bool> usually =
      match(symbols_.WithDefaults(text), symbols_.WithDefaults(pattern));
  return match(text, pattern) == usually ? usually : std::nullopt;
}

std::optional<bool> Shell::TestOne(const std::string& op, const std::string& operand) {
  const std::string text = OnThisPlatform(symbols_.Unsplit(operand), "");
  if (op == "-n") return Negated(TestOne("-z", text));
  if (op == "-z") {
    const std::string surely = symbols_.Replace(text, [&](const Symbol& symbol) {
      return symbol.must_be_set || (!symbol.name.empty() && TestOne("-z", symbol.fallback) == false)
                 ? "x"
                 : "";
    });
    return surely.empty() && !text.empty() ? std::nullopt : std::optional(text.empty());
  }
  if (op == "-t") return false;
  // A test that is here now. If it goes, its step is red.
  const bool is_source_file =
      RE2::PartialMatch(text, R"(\.(py|sh)$)") && (op == "-f" || op == "-e" || op == "-r");
  const std::string path = symbols_.PathFrom(state_.cwd, text);
  if (is_source_file && !path.starts_with('/') && LocalPath(path)) return true;
  return std::nullopt;
}

std::optional<bool> Shell::TestTwo(std::string left, const std::string& op, std::string right) {
  if (op == "=" || op == "==" || op == "!=") {
    RE2::GlobalReplace(&right, R"([\\*?\[(])", R"(\\\0)");
    const std::optional<bool> same = Matches(left, symbols_.Unsplit(right));
    return op == "!=" ? Negated(same) : same;
  }
  if (HasSymbol(left) || HasSymbol(right)) return std::nullopt;
  if (op == "<" || op == ">") return op == "<" ? left < right : left > right;
  const std::optional<int64_t> a = WholeNumber(left), b = WholeNumber(right);
  if (!a || !b) return std::nullopt;
  if (op == "-eq" || op == "-ne") return (*a == *b) == (op == "-eq");
  if (op == "-lt" || op == "-ge") return (*a < *b) == (op == "-lt");
  if (op == "-gt" || op == "-le") return (*a > *b) == (op == "-gt");
  return std::nullopt;
}

std::optional<bool> Shell::TestWords(std::span<const std::string> words) {
  if (words.empty()) return false;
  if (words.size() == 1) return TestOne("-n", words[0]);
  for (const char* join : {"-o", "-a"}) {
    const size_t at = std::find(words.begin() + 1, words.end() - 1, join) - words.begin();
    if (at + 1 < words.size() && std::ranges::count(words, "(") == 0) {
      return Joined(TestWords(words.first(at)), join[1] == 'o', TestWords(words.subspan(at + 1)));
    }
  }
  if (words[0] == "!" && !(words.size() == 3 && words[1].ends_with('=')))
    return Negated(TestWords(words.subspan(1)));
  if (words.size() == 2) return TestOne(words[0], words[1]);
  if (words.size() == 3) return TestTwo(words[0], words[1], words[2]);
  return std::nullopt;
}

std::optional<bool> Shell::Condition(const SyntaxNode& expression) {
  const SyntaxNode& x = expression.One("X");
  const SyntaxNode& y = expression.One("Y");
  const std::string& op = expression.op;
  if (expression.type == "Word") return TestOne("-n", ExpandText(expression));
  if (expression.type == "ParenTest") return Condition(x);
  if (op == "!" || op == "&&" || op == "||") {
    // The parser nests these to the right, with no regard to which binds more tightly.
    std::optional<bool> any = false, all = true;
    for (const SyntaxNode* rest = &expression;; rest = &rest->One("Y")) {
      bool is_negated = false;
      for (; rest->op == "!"; rest = &rest->One("X")) is_negated = !is_negated;
      const bool is_last = rest->op != "&&" && rest->op != "||";
      const std::optional<bool> truth = Condition(is_last ? *rest : rest->One("X"));
      all = Joined(all, false, is_negated ? Negated(truth) : truth);
      if (rest->op != "&&") any = Joined(any, true, std::exchange(all, true));
      if (is_last) return any;
    }
  }
  if (expression.type == "UnaryTest") return TestOne(op, ExpandText(x));
  if (op == "=~") return Matches(ExpandText(x), ExpandPattern(y, true), true);
  if (op == "!=") return Negated(Matches(ExpandText(x), ExpandPattern(y)));
  if (op == "==" || op == "=") return Matches(ExpandText(x), ExpandPattern(y));
  if (op == "<" || op == ">") return TestTwo(ExpandText(x), op, ExpandText(y));
  const std::optional<int64_t> a = Calculate(x), b = Calculate(y);
  return a && b ? TestTwo(Cat(*a), op, Cat(*b)) : std::nullopt;
}

}  // namespace proctor
