// From words as they are written to the words that a command gets.

#include <algorithm>

#include "absl/strings/escaping.h"
#include "re2/re2.h"
#include "runner/base/text.h"
#include "runner/importer/shell.h"

namespace proctor {
namespace {

constexpr size_t kMostWords = 20'000;
constexpr size_t kMostAlternatives = 10'000;

// The items of `{a,b}` or `{1..3}`, given what is inside; none if it is neither.
std::vector<Expanded> Alternatives(const Expanded& inside, const std::vector<size_t>& commas) {
  std::vector<Expanded> items;
  int first = 0, last = 0;
  if (commas.empty()) {
    if (inside.kinds.find(kFromExpansion) != std::string::npos ||
        !RE2::FullMatch(inside.text, R"((\d{1,4})\.\.(\d{1,4}))", &first, &last))
      return items;
    for (int i = 0; i <= std::abs(last - first); ++i) {
      std::string number = Cat(first + (last < first ? -i : i));
      const size_t width = inside.text.starts_with('0') ? inside.text.find('.') : 0;
      number.insert(0, width - std::min(width, number.size()), '0');
      items.push_back({number, std::string(number.size(), kWritten)});
    }
    return items;
  }
  for (size_t i = 0, start = 0; i <= commas.size(); ++i) {
    const size_t end = i < commas.size() ? commas[i] : inside.text.size();
    items.push_back(
        {inside.text.substr(start, end - start), inside.kinds.substr(start, end - start)});
    start = end + 1;
  }
  return items;
}

void ExpandBraces(const Expanded& word, std::vector<Expanded>& words) {
  const auto is = [&](size_t i, char letter) {
    return word.text[i] == letter && word.kinds[i] == kWritten;
  };
  for (size_t open = 0; open < word.text.size(); ++open) {
    if (!is(open, '{')) continue;
    std::vector<size_t> commas;
    size_t close = open + 1;
    for (int depth = 0; close < word.text.size() && (depth > 0 || !is(close, '}')); ++close) {
      depth += is(close, '{') - is(close, '}');
      if (depth == 0 && is(close, ',')) commas.push_back(close - open - 1);
    }
    if (close == word.text.size()) break;
    const std::vector<Expanded> items =
        Alternatives({word.text.substr(open + 1, close - open - 1),
                      word.kinds.substr(open + 1, close - open - 1)},
                     commas);
    for (const Expanded& item : items) {
      if (words.size() > kMostAlternatives) return;
      ExpandBraces({Cat(word.text.substr(0, open), item.text, word.text.substr(close + 1)),
                    Cat(word.kinds.substr(0, open), item.kinds, word.kinds.substr(close + 1))},
                   words);
    }
    if (!items.empty()) return;
  }
  words.push_back(word);
}

}  // namespace

void Expanded::Add(std::string_view more, char kind) {
  text += more;
  kinds.append(more.size(), kind);
}

void Shell::ExpandParts(const SyntaxNode& word, bool quoted, Expanded& out) {
  for (const SyntaxNode& part : word.All("Parts")) {
    const char kind = quoted ? kQuoted : kFromExpansion;
    std::optional<std::string> value;
    if (part.type == "Lit") {
      std::string_view text = part.value;
      if (!quoted && out.text.empty() && (text == "~" || text.starts_with("~/"))) {
        out.Add(Lookup("HOME").items.empty() ? "" : Lookup("HOME").items[0].second, kQuoted);
        text.remove_prefix(1);
      }
      for (size_t i = 0; i < text.size(); ++i) {
        const bool escapes = text[i] == '\\' && i + 1 < text.size() &&
                             (!quoted || Contains("$`\"\\\n", text.substr(i + 1, 1)));
        i += escapes;
        if (!escapes || text[i] != '\n')
          out.Add(text.substr(i, 1), quoted || escapes ? kQuoted : kWritten);
      }
      continue;
    }
    if (part.type == "SglQuoted") {
      std::string text = part.value;
      if (part.Has("Dollar") && !absl::CUnescape(part.value, &text)) text = Compute(part);
      out.Add(" ", kEmptyQuotes);
      out.Add(text, kQuoted);
      continue;
    }
    if (part.type == "DblQuoted") {
      // `"$@"` with no items is no word.
      if (part.All("Parts").size() != 1 ||
          !RE2::FullMatch(part.text, R"re("\$(@|\{@.*|\{!?\w+\[@\].*)")re"))
        out.Add(" ", kEmptyQuotes);
      ExpandParts(part, true, out);
      continue;
    }
    if (part.type == "ExtGlob") {
      out.Add(part.text, kWritten);
      continue;
    }
    if (part.type == "ParamExp" && ExpandParameter(part, quoted, out)) continue;
    if (part.type == "CmdSubst") value = Substitute(part);
    if (part.type == "ArithmExp") {
      if (const std::optional<int64_t> number = Calculate(part.One("X"))) value = Cat(*number);
    }
    if (part.type == "ProcSubst") {
      if (!GivesUp() && SurveyOf(part, true).tests)
        Refuse(part, "a test runs inside it, and has no step");
      value = symbols_.Mark({.name = "PIPE", .fragment = kNoFragment});
    }
    out.Add(value ? *value : Compute(part), kind);
  }
}

std::optional<std::string> Shell::Substitute(const SyntaxNode& substitution) {
  if (SurveyOf(substitution, true).tests) return std::nullopt;
  std::string text;
  const Setting output(output_, &text);
  const Setting tested(is_tested_, false);
  const Setting status(status_, status_);
  const Setting unsettled(unsettled_, unsettled_);
  const Setting hint(name_to_compute_, "");
  const Setting places(places_, places_);
  const Setting assignments(assignments_, assignments_);
  const bool reads_a_file = substitution.One("Stmts").One("Cmd").type.empty();
  if (reads_a_file || !Attempt([&] { InSubshell([&] { RunAll(substitution.All("Stmts")); }); }))
    return std::nullopt;
  text.erase(text.find_last_not_of('\n') + 1);
  return text;
}

std::string Shell::ExpandText(const SyntaxNode& word) {
  Expanded expanded;
  ExpandParts(word, false, expanded);
  std::string text;
  for (size_t i = 0; i < expanded.text.size(); ++i) {
    if (expanded.kinds[i] != kEmptyQuotes) text += expanded.text[i];
  }
  return text;
}

std::string Shell::ExpandPattern(const SyntaxNode& word, bool is_regex) {
  Expanded expanded;
  ExpandParts(word, false, expanded);
  std::string pattern;
  for (size_t i = 0; i < expanded.text.size(); ++i) {
    const std::string_view letter = std::string_view{expanded.text}.substr(i, 1);
    if (expanded.kinds[i] == kQuoted && Contains(is_regex ? "\\*?[]().+^$|{}" : "\\*?[(", letter))
      pattern += '\\';
    if (expanded.kinds[i] != kEmptyQuotes) pattern += letter;
  }
  return pattern;
}

void Shell::AddFields(const Expanded& word, bool expands_globs, Words& fields) {
  const auto ifs = state_.variables.find("IFS");
  const std::string separators = ifs == state_.variables.end() || ifs->second.items.empty()
                                     ? " \t\n"
                                     : ifs->second.items[0].second;
  std::string text, pattern;
  bool is_quoted = false, is_glob = false;
  const auto finish = [&] {
    const Symbol* symbol = is_quoted ? nullptr : symbols_.Sole(text);
    if (symbol != nullptr && !symbol->name.empty() && !symbol->name.starts_with("PROCTOR_")) {
      // A default that is one word and no option, such as a folder, shows that the variable is one
      // word.
      const std::string usual = symbols_.WithDefaults(symbol->fallback);
      if (usual.empty() || usual.starts_with('-') || usual.find_first_of(" \t\n") != usual.npos)
        text = symbols_.Mark({.fallback = text});
    }
    std::optional<Words> files = Words();
    if (is_glob && expands_globs && !state_.options.contains("noglob")) {
      files = MatchFiles(pattern);
      if (!files)
        text =
            symbols_.Mark({.fallback = symbols_.Mark({.name = "GLOB", .fragment = kNoFragment})});
    }
    if (files && !files->empty()) {
      fields.insert(fields.end(), files->begin(), files->end());
    } else if (is_quoted || !text.empty()) {
      fields.push_back(text);
    }
    text.clear();
    pattern.clear();
    is_quoted = is_glob = false;
  };
  for (size_t i = 0; i < word.text.size(); ++i) {
    const std::string_view letter = std::string_view{word.text}.substr(i, 1);
    const char kind = word.kinds[i];
    if (kind == kBetweenItems || (kind == kFromExpansion && Contains(separators, letter))) {
      finish();
      continue;
    }
    is_quoted |= kind == kQuoted || kind == kEmptyQuotes;
    if (kind == kEmptyQuotes) continue;
    is_glob |=
        kind != kQuoted &&
        (letter == "*" || letter == "?" ||
         (letter == "]" && Contains(text, "[") && !Contains(text, "::") && Contains(text, "/")));
    Append(pattern, kind == kQuoted && Contains("\\*?[", letter) ? "\\" : "", letter);
    text += letter;
  }
  finish();
}

Words Shell::ExpandWords(std::span<const SyntaxNode> words, bool expands_globs) {
  Words fields;
  for (const SyntaxNode& word : words) {
    Expanded expanded;
    ExpandParts(word, false, expanded);
    std::vector<Expanded> alternatives;
    ExpandBraces(expanded, alternatives);
    if (alternatives.size() > kMostAlternatives) Refuse(word, "its braces give over 10,000 words");
    for (const Expanded& one : alternatives) AddFields(one, expands_globs, fields);
    if (fields.size() > kMostWords) {
      Refuse(word, "the command has over 20,000 words, so the rest was not read");
      flow_ = Flow::kExit;
      return {};
    }
  }
  return fields;
}

}  // namespace proctor
