// `${NAME...}`.

#include <fnmatch.h>

#include <algorithm>

#include "absl/strings/ascii.h"
#include "re2/re2.h"
#include "runner/base/path.h"
#include "runner/importer/shell.h"

namespace proctor {
namespace {

// Matching each part of a value costs the square of its length.
constexpr size_t kLongestEditedValue = 1000;

bool GlobMatches(const std::string& pattern, const std::string& text) {
  return fnmatch(pattern.c_str(), text.c_str(), FNM_EXTMATCH) == 0;
}

// `#`, `##`, `%` or `%%`.
std::string WithoutAffix(const std::string& value, const std::string& op,
                         const std::string& pattern) {
  for (size_t i = 0; i <= value.size(); ++i) {
    const size_t length = op.size() == 2 ? value.size() - i : i;
    const size_t rest = value.size() - length;
    if (op[0] == '#' && GlobMatches(pattern, value.substr(0, length))) return value.substr(length);
    if (op[0] == '%' && GlobMatches(pattern, value.substr(rest))) return value.substr(0, rest);
  }
  return value;
}

std::string WithReplacement(const std::string& value, const std::string& pattern,
                            const std::string& with, bool all) {
  std::string result;
  for (size_t start = 0; start < value.size();) {
    size_t length = value.size() - start;
    while (length > 0 && !GlobMatches(pattern, value.substr(start, length))) --length;
    result += length > 0 ? with : value.substr(start, 1);
    start += std::max<size_t>(length, 1);
    if (length > 0 && !all) return result + value.substr(start);
  }
  return result;
}

template <typename Items>
Items Slice(const Items& items, int64_t offset, int64_t length) {
  const int64_t size = items.size();
  const int64_t start = std::clamp<int64_t>(offset < 0 ? size + offset : offset, 0, size);
  const int64_t end =
      std::clamp(length < 0 ? size + length : start + std::min(length, size), start, size);
  return Items(items.begin() + start, items.begin() + end);
}

}  // namespace

bool IsVariableName(std::string_view text) {
  static const LazyRE2 kName = {R"([A-Za-z_]\w*)"};
  return RE2::FullMatch(Cat(text), *kName);
}

Shell::Variable Shell::Lookup(const std::string& name) {
  const auto plain = [](std::string value) { return Variable{.items = {{"0", std::move(value)}}}; };
  if (name == "PWD") return plain(state_.cwd);
  if (name == "OLDPWD") return plain(state_.old_cwd);
  if (const auto found = state_.variables.find(name); found != state_.variables.end())
    return found->second;
  if (name == "@" || name == "*") {
    Variable all{.is_array = true};
    for (const std::string& argument : state_.arguments)
      all.items.emplace_back(Cat(all.items.size()), argument);
    return all;
  }
  if (name == "0") return plain(JoinPath(symbols_.Checkout(), script_.path));
  if (name == "BASH_SOURCE") return plain(symbols_.PathFrom(symbols_.Checkout(), Here().file));
  if (const std::optional<int64_t> number = WholeNumber(name)) {
    const size_t index = *number - 1;
    return index < state_.arguments.size() ? plain(state_.arguments[index]) : Variable();
  }
  if (name == "#") return plain(Cat(state_.arguments.size()));
  if (name == "!") return plain(Cat(job_statuses_.size()));
  if (name == "?") {
    if (const SyntaxNode* command = std::exchange(unsettled_, nullptr)) {
      status_ = !Ask(command->text, SurveyOf(*command, true));
    }
    return plain(Cat(status_));
  }
  if (name == "PLATFORM") {
    script_.reads_platform = true;
    return plain(symbols_.Mark({.name = kPlatformVariable, .must_be_set = true}));
  }
  return plain(symbols_.Mark({.name = name}));
}

std::optional<std::string> Shell::KeyOf(const SyntaxNode& index, const Variable& variable) {
  if (variable.has_keys) {
    std::string keys;
    for (const auto& [key, value] : variable.items) Append(keys, key, " ");
    // The parser takes `a-b` for a sum.
    const std::string key =
        OnThisPlatform(index.type == "Word" ? ExpandText(index) : index.text, keys);
    return HasSymbol(key) || (index.type != "Word" && Contains(key, "$")) ? std::nullopt
                                                                          : std::optional(key);
  }
  const std::optional<int64_t> number = Calculate(index);
  if (!number) return std::nullopt;
  return Cat(*number < 0 ? *number + std::ssize(variable.items) : *number);
}

// False if only a run can tell.
bool Shell::ExpandParameter(const SyntaxNode& parameter, bool quoted, Expanded& out) {
  std::string name = parameter.One("Param").value;
  if (parameter.Has("Names") ||
      RE2::FullMatch(name, "[$-]|RANDOM|SECONDS|E?UID|HOSTNAME|OSTYPE|BASH_VERS.*"))
    return false;
  std::string index = name == "@" || name == "*" ? name : parameter.One("Index").text;
  const bool wants_keys = parameter.Has("Excl") && (index == "@" || index == "*");
  if (parameter.Has("Excl") && !wants_keys) {
    const Variable pointer = Lookup(name);
    name = pointer.items.empty() ? "" : OnThisPlatform(pointer.items[0].second, std::nullopt);
    if (name.ends_with("[@]")) index = "@", name.resize(name.size() - 3);
    if (!IsVariableName(name)) return false;
  }
  const bool is_list = index == "@" || index == "*";
  // No array comes from the caller.
  const Variable variable =
      is_list && name != index && !state_.variables.contains(name) ? Variable() : Lookup(name);
  const std::optional<std::string> key =
      is_list || index.empty() ? "0" : KeyOf(parameter.One("Index"), variable);
  if (!key) return false;
  Words values;
  for (const auto& [own, value] : variable.items) {
    if (is_list || own == *key) values.push_back(wants_keys ? own : value);
  }
  if (values.empty() && WholeNumber(name) && state_.options.contains("nounset") &&
      state_.locals.empty() && flow_ == Flow::kNext && !RE2::FullMatch(parameter.op, ":?[-=+?]")) {
    Refuse(parameter, "the script stops without this argument; put its arguments after --");
    flow_ = Flow::kExit;
    return true;
  }
  const bool has_unknown_length = variable.is_array && name != index &&
                                  std::ranges::any_of(variable.items, [&](const auto& item) {
                                    return symbols_.IsSplitLater(item.second);
                                  });
  if (has_unknown_length &&
      (index != "@" || wants_keys || parameter.Has("Length") || parameter.Has("Slice")))
    return false;
  if (parameter.Has("Length")) {
    if (!is_list && !values.empty() && HasSymbol(values[0])) return false;
    values = {Cat(is_list ? values.size() : values.empty() ? 0 : values[0].size())};
  } else if (parameter.Has("Slice")) {
    const SyntaxNode& slice = parameter.One("Slice");
    const std::optional<int64_t> offset = slice.Has("Offset") ? Calculate(slice.One("Offset")) : 0;
    const std::optional<int64_t> length =
        slice.Has("Length") ? Calculate(slice.One("Length")) : INT32_MAX;
    if (!offset || !length || (!is_list && !values.empty() && HasSymbol(values[0]))) return false;
    if (is_list) values = Slice(values, *offset - (name == index && *offset > 0), *length);
    if (!is_list && !values.empty()) values = {Slice(values[0], *offset, *length)};
  } else if (RE2::FullMatch(parameter.op, ":?[-=+?]")) {
    const bool is_empty = values.empty() || (parameter.op[0] == ':' && values == Words{""});
    if (is_empty || parameter.op.ends_with('+') || !is_list)
      return ExpandDefault(parameter, values, quoted, out);
  } else if (parameter.Has("Exp") || parameter.Has("Repl")) {
    for (std::string& value : values) {
      const std::optional<std::string> edited = Edit(parameter, value);
      if (!edited) return false;
      value = *edited;
    }
  }
  const Variable ifs = state_.variables.contains("IFS") ? Lookup("IFS") : Variable();
  for (size_t i = 0; i < values.size(); ++i) {
    const bool is_joined = quoted && index == "*";
    if (i > 0)
      out.Add(is_joined && !ifs.items.empty() ? ifs.items[0].second.substr(0, 1) : " ",
              is_joined ? kQuoted : kBetweenItems);
    if (quoted) out.Add(" ", kEmptyQuotes);
    out.Add(values[i], quoted ? kQuoted : kFromExpansion);
  }
  return true;
}

// `:-`, `:=`, `:+` and `:?`, with or without the colon.
bool Shell::ExpandDefault(const SyntaxNode& parameter, const Words& values, bool quoted,
                          Expanded& out) {
  const SyntaxNode& word = parameter.One("Exp").One("Word");
  const char action = parameter.op.back();
  const bool has_colon = parameter.op[0] == ':';
  const char kind = quoted ? kQuoted : kFromExpansion;
  const Setting hint(name_to_compute_, "");
  std::string value = values.empty() ? "" : values[0];
  const std::optional<bool> is_empty = values.empty() ? true
                                       : has_colon || symbols_.Sole(value) != nullptr
                                           ? TestOne("-z", value)
                                           : false;
  const Symbol* symbol = symbols_.Sole(symbols_.Unsplit(value));
  if (action != '+' && symbol != nullptr && symbol->fallback.empty()) {
    const std::string fallback = action == '?' ? "" : ExpandText(word);
    // A step's `${NAME:-default}` can say neither.
    if (Contains(fallback, "}") ||
        (!has_colon && !fallback.empty() && symbol->name != kPlatformVariable))
      return false;
    value = symbols_.Mark({symbol->name, fallback, symbol->fragment,
                           action == '?' || (symbol->must_be_set && fallback.empty())});
    if (action == '?' && is_empty == true) flow_ = Flow::kExit, status_ = 1;
  } else if (!is_empty) {
    return false;
  } else if (*is_empty && action == '?') {
    if (flow_ == Flow::kNext) flow_ = Flow::kExit;
    status_ = 1;
  } else if (*is_empty && action == '=') {
    value = ExpandText(word);
  } else if (*is_empty != (action == '+')) {
    const size_t start = out.kinds.size();
    ExpandParts(word, quoted, out);
    std::replace(out.kinds.begin() + start, out.kinds.end(), kWritten, kFromExpansion);
    return true;
  } else if (action == '+') {
    value.clear();
  }
  if (action == '=' ||
      (action == '?' && symbol != nullptr && symbol->name == parameter.One("Param").value))
    SetVariable(parameter.One("Param").value, value);
  out.Add(value, kind);
  return true;
}

std::optional<std::string> Shell::Edit(const SyntaxNode& parameter, std::string value) {
  const std::string& op = parameter.op;
  const Symbol* symbol = symbols_.Sole(value);
  // The runner has a platform's name in lower case.
  if (op == ",," && symbol != nullptr && symbol->name == kPlatformVariable &&
      symbol->fallback == Lower(symbol->fallback))
    return value;
  value = OnThisPlatform(value, std::nullopt);
  if (value.size() > kLongestEditedValue) return std::nullopt;
  if (op.starts_with('#') || op.starts_with('%')) {
    const std::string pattern = ExpandPattern(parameter.One("Exp").One("Word"));
    const std::string edited = WithoutAffix(value, op, pattern);
    // Not if the pattern could have matched within a symbol.
    const std::string usual =
        WithoutAffix(symbols_.WithDefaults(value), op, symbols_.WithDefaults(pattern));
    const bool is_sure =
        !HasSymbol(value) || (edited != value && symbols_.WithDefaults(edited) == usual &&
                              !HasSymbol(BaseName(value)) && IsValidUtf8(edited));
    return is_sure && (!HasSymbol(pattern) || edited != value) ? std::optional(edited)
                                                               : std::nullopt;
  }
  if (HasSymbol(value) || parameter.One("Exp").Has("Word")) return std::nullopt;
  if (parameter.Has("Repl")) {
    const SyntaxNode& replacement = parameter.One("Repl");
    const std::string pattern = ExpandPattern(replacement.One("Orig"));
    const std::string with = ExpandText(replacement.One("With"));
    if (HasSymbol(pattern) || Contains(with, "&")) return std::nullopt;
    if (pattern == "#" || pattern == "%") return pattern == "#" ? with + value : value + with;
    if (pattern.starts_with('#') || pattern.starts_with('%')) return std::nullopt;
    return WithReplacement(value, pattern, with, replacement.Has("All"));
  }
  if (op == "@") return std::nullopt;
  for (size_t i = 0; i < value.size() && (i == 0 || op.size() == 2); ++i) {
    value[i] = op[0] == '^' ? absl::ascii_toupper(value[i]) : absl::ascii_tolower(value[i]);
  }
  return value;
}

}  // namespace proctor
