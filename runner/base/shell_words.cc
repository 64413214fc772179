#include "runner/base/shell_words.h"

#include <algorithm>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_replace.h"
#include "runner/base/status.h"

namespace proctor {

std::string QuoteWord(std::string_view word) {
  const bool plain = !word.empty() && std::ranges::all_of(word, [](const char& letter) {
    return absl::ascii_isalnum(letter) || Contains("_@%+=:,./-", {&letter, 1});
  });
  if (plain) return std::string(word);
  return Cat("'", absl::StrReplaceAll(AbslView(word), {{"'", "'\\''"}}), "'");
}

std::string QuoteWords(std::span<const std::string> words) {
  std::string line;
  for (const std::string& word : words) Append(line, line.empty() ? "" : " ", QuoteWord(word));
  return line;
}

absl::StatusOr<std::vector<std::string>> SplitWords(std::string_view line) {
  std::vector<std::string> words;
  bool in_word = false;
  char quote = 0;
  int open_references = 0;
  for (size_t i = 0; i < line.size(); ++i) {
    const char letter = line[i];
    const char next = i + 1 < line.size() ? line[i + 1] : '\0';
    if (absl::ascii_isspace(letter) && quote == 0 && open_references == 0) {
      in_word = false;
      continue;
    }
    if (!std::exchange(in_word, true)) words.emplace_back();
    std::string& word = words.back();
    if (letter == '$' && (next == '$' || next == '{' || next == '(')) {
      open_references += next != '$';
      word += {letter, line[++i]};
    } else if (open_references > 0) {
      open_references -= letter == '}' || letter == ')';
      word += letter;
    } else if (letter == quote) {
      quote = 0;
    } else if (quote == 0 && (letter == '"' || letter == '\'')) {
      quote = letter;
    } else if (letter == '\\' && next != '\0' &&
               (quote == 0 || (quote == '"' && (next == '"' || next == '\\')))) {
      word += line[++i];
    } else {
      word += letter;
    }
  }
  if (quote != 0) return Error("a quote is left open in: ", line, "; close it");
  return words;
}

}  // namespace proctor
