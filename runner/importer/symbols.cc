#include "runner/importer/symbols.h"

#include <algorithm>

#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "runner/base/shell_words.h"
#include "runner/base/text.h"

namespace proctor {
namespace {

// In UTF-8 this byte starts only the last private use area, U+100000 to U+10FFFF.
constexpr char kMarkStart = '\xf4';

size_t IndexOfMark(std::string_view mark) {
  return (mark[1] & 0x3f) << 12 | (mark[2] & 0x3f) << 6 | (mark[3] & 0x3f);
}

std::string MarkOfIndex(size_t index) {
  const auto byte = [&](int shift) { return static_cast<char>(0x80 | (index >> shift & 0x3f)); };
  return {kMarkStart, byte(12), byte(6), byte(0)};
}

}  // namespace

bool HasSymbol(std::string_view text) { return text.find(kMarkStart) != text.npos; }
bool StartsWithSymbol(std::string_view text) { return text.starts_with(kMarkStart); }

std::string Symbols::Mark(const Symbol& symbol) {
  const auto [found, is_new] = indexes_.emplace(symbol, all_.size());
  if (is_new) all_.push_back(symbol);
  return MarkOfIndex(found->second);
}

const Symbol* Symbols::Sole(std::string_view text) const {
  const bool is_mark = text.size() == kMarkSize && StartsWithSymbol(text);
  return is_mark && IndexOfMark(text) < all_.size() ? &all_[IndexOfMark(text)] : nullptr;
}

bool Symbols::IsSplitLater(std::string_view text) const {
  return Sole(text) != nullptr && Sole(text)->name.empty();
}

std::string Symbols::Replace(std::string_view text, const OfSymbol& of_symbol,
                             const OfLiteral& of_literal) const {
  std::string result;
  while (!text.empty()) {
    if (const Symbol* symbol = Sole(text.substr(0, kMarkSize))) {
      result += of_symbol(*symbol);
      text.remove_prefix(kMarkSize);
    } else {
      const std::string_view literal = text.substr(0, text.find(kMarkStart, 1));
      result += of_literal ? of_literal(literal) : std::string(literal);
      text.remove_prefix(literal.size());
    }
  }
  return result;
}

std::vector<Symbol> Symbols::Within(std::string_view text) const {
  std::vector<Symbol> found;
  Replace(text, [&](const Symbol& symbol) {
    if (!symbol.name.empty()) found.push_back(symbol);
    std::ranges::copy(Within(symbol.fallback), std::back_inserter(found));
    return "";
  });
  return found;
}

bool Symbols::IsComputed(std::string_view text) const {
  return std::ranges::any_of(Within(text),
                             [](const Symbol& symbol) { return symbol.fragment >= 0; });
}

std::string Symbols::Unsplit(std::string_view text) const {
  return IsSplitLater(text) ? Unsplit(Sole(text)->fallback) : std::string(text);
}

std::string Symbols::WithDefaults(std::string_view text) const {
  return Replace(text, [&](const Symbol& symbol) -> std::string {
    return symbol.fallback.empty() ? MarkOfIndex(indexes_.at(symbol))
                                   : WithDefaults(symbol.fallback);
  });
}

std::string Symbols::Show(std::string_view text) const {
  return Replace(text, [&](const Symbol& symbol) {
    return symbol.name.empty() ? Show(symbol.fallback) : "$" + symbol.name;
  });
}

std::string EscapeInDoubleQuotes(std::string_view text) {
  return absl::StrReplaceAll(AbslView(text),
                             {{"\\", "\\\\"}, {"\"", "\\\""}, {"$", "\\$"}, {"`", "\\`"}});
}

std::string QuoteForShell(std::string_view text) {
  return HasSymbol(text) ? Cat("\"", EscapeInDoubleQuotes(text), "\"") : QuoteWord(text);
}

std::string Symbols::PathFrom(std::string_view folder, std::string_view path) {
  std::string whole =
      path.starts_with('/') || StartsWithSymbol(path) ? Cat(path) : Cat(folder, "/", path);
  if (const Symbol* start = Sole(path.substr(0, kMarkSize)); start && !start->fallback.empty()) {
    Symbol anchored = *start;
    anchored.fallback = PathFrom(folder, start->fallback);
    if (start->name == kPlatformVariable) {
      whole = Cat(folder, "/", path);
    } else if (!start->fallback.starts_with('/')) {
      whole.replace(0, kMarkSize, Mark(anchored));
    }
  }
  Words names;
  for (const std::string_view name : Split(whole, '/')) {
    if (name == ".." && names.size() > 1 && names.back() != ".." && !HasSymbol(names.back())) {
      names.pop_back();
    } else if (names.empty() || (!name.empty() && name != ".")) {
      names.emplace_back(name);
    }
  }
  return names == Words{""} ? "/" : absl::StrJoin(names, "/");
}

}  // namespace proctor
