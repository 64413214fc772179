#pragma once

// What is known only when a step runs, such as the caller's $TE_PATH, is a symbol. It stands in a
// string as one character of a private use area, its mark. So values are plain strings, which can
// be joined, split, compared and even parsed again by `eval`.

#include <compare>
#include <deque>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace proctor {

using Words = std::vector<std::string>;

inline constexpr char kCheckoutVariable[] = "PROCTOR_CHECKOUT";
inline constexpr char kPlatformVariable[] = "PROCTOR_PLATFORM";
inline constexpr size_t kMarkSize = 4;

struct Symbol {
  // A variable. With none, the symbol is `fallback`, split into words when the step runs.
  std::string name;
  // Its value if it is empty or unset.
  std::string fallback;
  // The fragment that computes it; below 0 for the caller's.
  int fragment = -1;
  bool must_be_set = false;

  // NOLINTNEXTLINE(modernize-use-nullptr): it takes the compiler's own `< 0` for a pointer.
  friend auto operator<=>(const Symbol&, const Symbol&) = default;
};

bool HasSymbol(std::string_view text);
bool StartsWithSymbol(std::string_view text);

class Symbols {
 public:
  std::string Mark(const Symbol& symbol);
  std::string Checkout() { return Mark({.name = kCheckoutVariable, .must_be_set = true}); }

  // The symbol, if the text is one and nothing else.
  const Symbol* Sole(std::string_view text) const;
  bool IsSplitLater(std::string_view text) const;
  // Those with a name, also within fallbacks.
  std::vector<Symbol> Within(std::string_view text) const;
  bool IsComputed(std::string_view text) const;

  using OfSymbol = std::function<std::string(const Symbol&)>;
  using OfLiteral = std::function<std::string(std::string_view)>;
  std::string Replace(std::string_view text, const OfSymbol& of_symbol,
                      const OfLiteral& of_literal = nullptr) const;
  // Without the marks that split a word.
  std::string Unsplit(std::string_view text) const;
  // As if the caller had set nothing. A symbol with no fallback stays.
  std::string WithDefaults(std::string_view text) const;
  // `path`, or the default of the symbol that starts it, from `folder`. Drops `.`, and `..` where
  // it can.
  std::string PathFrom(std::string_view folder, std::string_view path);
  // For people: `$NAME`.
  std::string Show(std::string_view text) const;

  const std::deque<Symbol>& all() const { return all_; }

 private:
  std::deque<Symbol> all_;
  std::map<Symbol, size_t> indexes_;
};

// As a word of Bash, in which marks stay and can be replaced by `${NAME}`.
std::string QuoteForShell(std::string_view text);
std::string EscapeInDoubleQuotes(std::string_view text);

}  // namespace proctor
