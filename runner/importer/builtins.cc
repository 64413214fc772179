// The shell's own commands, and the few programs whose output follows from their words.

#include <algorithm>

#include "absl/strings/escaping.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "re2/re2.h"
#include "runner/base/path.h"
#include "runner/importer/shell.h"

namespace proctor {
namespace {

constexpr int64_t kLongestSequence = 10'000;
constexpr size_t kLongestValue = size_t{1} << 20;

// Knows %s, %d and %%.
std::optional<std::string> Printf(std::span<const std::string> words) {
  std::string format;
  if (words.empty() || !absl::CUnescape(words.front(), &format)) return std::nullopt;
  std::string text;
  size_t next = 1;
  for (size_t before = 0; next < words.size() ? next > before : before == 0;) {
    before = next;
    for (size_t i = 0; i < format.size(); ++i) {
      if (format[i] != '%' || format[++i] == '%') {
        text += format[i];
      } else if (format[i] == 's' || format[i] == 'd') {
        if (next < words.size()) text += words[next++];
      } else {
        return std::nullopt;
      }
    }
  }
  return text;
}

std::optional<std::string> Sequence(std::span<const std::string> words) {
  std::vector<int64_t> numbers;
  for (const std::string& word : words) {
    if (!WholeNumber(word) || std::abs(*WholeNumber(word)) > INT32_MAX) return std::nullopt;
    numbers.push_back(*WholeNumber(word));
  }
  if (numbers.size() == 1) numbers.insert(numbers.begin(), 1);
  if (numbers.size() == 2) numbers.insert(numbers.begin() + 1, 1);
  if (numbers.size() != 3 || numbers[1] <= 0 || numbers[2] - numbers[0] > kLongestSequence)
    return std::nullopt;
  std::string text;
  for (int64_t number = numbers[0]; number <= numbers[2]; number += numbers[1])
    Append(text, number, "\n");
  return text;
}

}  // namespace

bool Shell::RunBuiltin(const SyntaxNode& statement, const Words& words) {
  const std::string& name = words.front();
  const std::span<const std::string> rest = std::span(words).subspan(1);
  if (name == "exit" || name == "return" || name == "break" || name == "continue") {
    Leave(statement, words);
    return true;
  }
  if (name == "[" || name == "test") {
    const std::optional<bool> holds =
        TestWords(rest.first(rest.size() - (name == "[" && !rest.empty())));
    unsettled_ = nullptr;
    if (holds)
      status_ = !*holds;
    else
      RunQuery(statement, true);
    return true;
  }
  static const LazyRE2 kBuiltin = {
      ":|true|false|echo|printf|pwd|cd|pushd|popd|set|shopt|unset|shift|wait|trap|exec|read|"
      "mapfile|readarray|getopts|command|disown"};
  const Setting output(
      output_,
      statement.Has("Redirs") && RE2::PartialMatch(statement.text, "[^2]>") ? nullptr : output_);
  if (output_ != nullptr && RunPrinter(words)) {
    status_ = 0;
    return true;
  }
  if (!RE2::FullMatch(name, *kBuiltin)) return false;
  status_ = name == "false";
  unsettled_ = nullptr;
  if (name == "echo" || name == "printf" || name == "pwd" || name == ":") {
    if (name == "printf" && rest.size() > 2 && rest[0] == "-v") {
      const std::optional<std::string> text = Printf(rest.subspan(2));
      if (text)
        SetVariable(rest[1], *text);
      else
        Refuse(statement, "this format has no translation");
    } else if (WritesAFile(statement)) {
      RunPreparation(statement, words, Fragment::Kind::kPreparation);
    } else if (output_ != nullptr && name != ":") {
      GivesUp();
    }
  } else if (name == "cd" || name == "pushd" || name == "popd") {
    ChangeFolder(words);
  } else if (name == "set" || name == "shopt") {
    RunSet(words);
  } else if (name == "unset") {
    for (const std::string& word : rest) {
      std::string array, key;
      if (rest[0] == "-f") {
        state_.functions.erase(word);
      } else if (IsVariableName(word)) {
        state_.variables[word] = {.order = -1};
      } else if (RE2::FullMatch(word, R"((\w+)\[(.*)\])", &array, &key)) {
        std::erase_if(state_.variables[array].items,
                      [&](const auto& item) { return item.first == key; });
      } else if (word != "-v") {
        Refuse(statement, "only a run can tell which variables it removes");
      }
    }
  } else if (name == "shift") {
    const size_t count = rest.empty() ? 1 : WholeNumber(rest[0]).value_or(1);
    status_ = count > state_.arguments.size();
    if (status_ == 0)
      state_.arguments.erase(state_.arguments.begin(), state_.arguments.begin() + count);
  } else if (name == "wait") {
    // `$!` counts the jobs.
    const size_t job = rest.empty() ? 0 : WholeNumber(rest.back()).value_or(0);
    if (job > 0 && job <= job_statuses_.size()) status_ = job_statuses_[job - 1] != "0";
    failures_ += status_;
  } else if (name == "trap" && !rest.empty()) {
    // A function that only a trap calls is listed as not reached.
    const bool may_decide = !IsVariableName(rest[0]) && rest[0] != "-" &&
                            std::ranges::any_of(rest, [](const std::string& word) {
                              return word == "0" || Lower(word) == "exit";
                            });
    const SyntaxNode* code = may_decide ? script_.parser.Parse(rest[0]).value_or(nullptr) : nullptr;
    const Survey survey = code == nullptr ? Survey() : SurveyOf(*code);
    if (survey.tests || survey.checks ||
        RE2::PartialMatch(rest[0], R"(\b(pytest|unittest|ctest)\b)"))
      Refuse(statement, "a test or a check in a trap has no step");
  } else if (name == "read" || name == "mapfile" || name == "readarray") {
    RunRead(statement, words);
  } else if (name == "getopts") {
    status_ = 1;
    if (!state_.arguments.empty() && state_.arguments[0].starts_with('-'))
      Refuse(statement, "`getopts` has no translation");
  } else if (name == "command") {
    RunQuery(statement, false);
  }
  return true;
}

// Within `$(...)`.
bool Shell::RunPrinter(const Words& words) {
  const std::string& name = words.front();
  Words rest;
  for (const std::string& word : std::span(words).subspan(1)) {
    const bool is_option = word == "--" || (name == "readlink" && RE2::FullMatch(word, "-[fem]")) ||
                           (name == "pwd" && word == "-P");
    if (!is_option) rest.push_back(symbols_.Unsplit(word));
  }
  const bool has_option = !rest.empty() && rest[0].starts_with('-');
  std::optional<std::string> text;
  if (name == "echo" && (!has_option || rest[0] == "-n")) {
    text = Cat(absl::StrJoin(rest.begin() + has_option, rest.end(), " "), has_option ? "" : "\n");
  } else if (name == "printf") {
    text = Printf(rest);
  } else if (name == "seq") {
    text = Sequence(rest);
  } else if (name == "pwd") {
    text = state_.cwd + "\n";
  } else if (words == Words{"git", "rev-parse", "--show-toplevel"} &&
             state_.cwd.starts_with(symbols_.Checkout())) {
    text = symbols_.Checkout() + "\n";
  } else if (has_option || rest.empty()) {
    return false;
  } else if (name == "realpath" || (name == "readlink" && words.size() == 3)) {
    if (rest.size() == 1) text = symbols_.PathFrom(state_.cwd, rest[0]) + "\n";
  } else if (name == "dirname" || name == "basename") {
    const std::string path = rest[0].substr(0, rest[0].find_last_not_of('/') + 1);
    std::string base = BaseName(path);
    if (HasSymbol(base) || path.empty()) return false;
    if (rest.size() > 1 && base.ends_with(rest[1]) && base != rest[1])
      base.resize(base.size() - rest[1].size());
    const std::string_view folder = FolderOf(path);
    text = Cat(name == "basename"      ? base
               : !folder.empty()       ? folder
               : path.starts_with('/') ? "/"
                                       : ".",
               "\n");
  }
  if (text) *output_ += *text;
  return text.has_value();
}

void Shell::RunSet(const Words& words) {
  static const auto* const kLetters = new std::map<char, std::string>{
      {'a', "allexport"}, {'e', "errexit"}, {'f', "noglob"}, {'u', "nounset"}};
  const auto turn = [&](const std::string& option, bool on) {
    if (on)
      state_.options.insert(option);
    else
      state_.options.erase(option);
  };
  if (words.front() == "shopt") {
    for (size_t i = 2; i < words.size(); ++i) turn(words[i], words[1] == "-s");
    return;
  }
  for (size_t i = 1; i < words.size(); ++i) {
    const std::string& word = words[i];
    if (word == "--" || !RE2::FullMatch(word, "[-+][a-zA-Z]+")) {
      state_.arguments.assign(words.begin() + i + (word == "--"), words.end());
      return;
    }
    for (const char letter : word.substr(1)) {
      if (kLetters->contains(letter)) turn(kLetters->at(letter), word[0] == '-');
      if (letter == 'o' && i + 1 < words.size()) turn(words[++i], word[0] == '-');
    }
  }
}

void Shell::RunRead(const SyntaxNode& statement, const Words& words) {
  const SyntaxNode& input = statement.One("Redirs");
  const bool is_array =
      words.front() != "read" || std::ranges::any_of(words, [](const std::string& word) {
        return RE2::FullMatch(word, "-r?ar?");
      });
  const std::string text = input.op == "<<<" ? ExpandText(input.One("Word")) : "";
  const bool is_known = words.front() == "read" && input.op == "<<<" && !HasSymbol(text);
  if (!is_array) {
    if (GivesUp()) return;
    if (!statement.Has("Redirs")) return Refuse(statement, "a step has no input to read");
    return RunQuery(statement, false);
  }
  Words items;
  if (is_known) {
    Expanded line;
    line.Add(text.substr(0, text.find('\n')), kFromExpansion);
    AddFields(line, false, items);
  } else {
    items = {symbols_.Mark(
        {.fallback = symbols_.Mark({.name = words.back(), .fragment = kNoFragment})})};
  }
  state_.variables[words.back()] = {.is_array = true};
  for (size_t i = 0; i < items.size(); ++i) SetVariable(words.back(), items[i], Cat(i));
}

void Shell::ChangeFolder(const Words& words) {
  std::string target =
      words.size() > 1 ? symbols_.Unsplit(words.back()) : symbols_.Mark({.name = "HOME"});
  if (target == "-") target = state_.old_cwd;
  if (words.front() == "pushd") state_.pushed_folders.push_back(state_.cwd);
  if (words.front() == "popd") {
    if (state_.pushed_folders.empty()) return void(status_ = 1);
    target = state_.pushed_folders.back();
    state_.pushed_folders.pop_back();
  }
  CountIfMissing(target);
  state_.old_cwd = std::exchange(state_.cwd, symbols_.PathFrom(state_.cwd, target));
}

void Shell::Leave(const SyntaxNode& statement, const Words& words) {
  const std::string& name = words.front();
  const std::optional<int64_t> number = words.size() > 1 ? WholeNumber(words[1]) : std::nullopt;
  if (name == "break" || name == "continue") {
    loops_to_leave_ = number.value_or(1);
    status_ = 0;
    flow_ = name == "break" ? Flow::kBreak : Flow::kContinue;
    return;
  }
  if (number) status_ = *number & 0xff;
  if (words.size() > 1 && !number) {
    // `exit $FAIL`, where only a failure sets it, takes nothing from the caller.
    if (symbols_.IsComputed(words[1]))
      Refuse(statement, "this status comes from lines that are no step, so no step is red for it");
    status_ = 0;
  }
  flow_ = name == "exit" ? Flow::kExit : Flow::kReturn;
}

void Shell::Declare(const SyntaxNode& clause) {
  const std::string& variant = clause.One("Variant").value;
  std::string letters = variant == "export" ? "x" : "";
  for (const SyntaxNode& assignment : clause.All("Args")) {
    std::vector<std::pair<std::string, std::optional<std::string>>> named;
    if (assignment.Has("Name")) {
      named.emplace_back(assignment.One("Name").value, std::nullopt);
    } else {
      for (const std::string& word : ExpandWords(assignment.All("Value"))) {
        const std::string name = word.substr(0, word.find('='));
        if (word.starts_with('-')) {
          letters += word;
        } else if (!IsVariableName(name)) {
          return Refuse(
              clause,
              "only a run can tell which variables it sets; put it in a script for `source`");
        } else {
          named.emplace_back(
              name, name == word ? std::nullopt : std::optional(word.substr(name.size() + 1)));
        }
      }
    }
    const auto has = [&](const char* any) { return letters.find_first_of(any) != letters.npos; };
    if (has("fFp")) continue;
    if (has("lu") || (has("n") && variant != "export"))
      return Refuse(clause, "this kind of variable has no translation");
    for (const auto& [name, value] : named) {
      const bool is_assigned = assignment.Has("Name") && !assignment.Has("Naked");
      if (!state_.locals.empty() && variant != "export" && variant != "readonly" && !has("g") &&
          !state_.locals.back().contains(name)) {
        Shadow(name, state_.locals.back());
        if (!is_assigned) state_.variables[name] = {};
      }
      if (has("aA") && !state_.variables[name].is_array)
        state_.variables[name] = {.is_array = true, .has_keys = has("A")};
      if (is_assigned) Assign(assignment);
      if (value) SetVariable(name, *value);
      if (has("x")) {
        if (!state_.variables.contains(name)) state_.variables[name] = Lookup(name);
        state_.variables[name].is_exported = !has("n");
      }
    }
  }
  status_ = 0;
  unsettled_ = nullptr;
}

void Shell::Assign(const SyntaxNode& assignment) {
  const std::string& name = assignment.One("Name").value;
  const Variable old = Lookup(name);
  if (!assignment.Has("Array")) {
    const SyntaxNode& word = assignment.One("Value");
    const std::optional<std::string> key =
        assignment.Has("Index") ? KeyOf(assignment.One("Index"), old) : "0";
    if (!key) return Refuse(assignment, "only a run can tell which item it sets");
    const bool is_whole = word.All("Parts").size() == 1 &&
                          word.One("Parts").All("Parts").size() <= 1 && !assignment.Has("Append") &&
                          !assignment.Has("Index");
    const Setting hint(name_to_compute_, is_whole ? name : "");
    std::string value = ExpandText(word);
    for (const auto& [own, text] : old.items) {
      if (own == *key && assignment.Has("Append")) value.insert(0, text);
    }
    if (value.size() > kLongestValue) {
      Refuse(assignment, "the value is over 1 MiB, so the rest was not read");
      flow_ = Flow::kExit;
      return;
    }
    SetVariable(name, std::move(value), *key);
    state_.variables[name].is_array |= assignment.Has("Index");
    return;
  }
  Variable array{.is_array = true, .has_keys = old.has_keys};
  if (assignment.Has("Append") && state_.variables.contains(name)) array.items = old.items;
  for (const SyntaxNode& element : assignment.One("Array").All("Elems")) {
    if (element.Has("Index")) {
      const std::optional<std::string> key = KeyOf(element.One("Index"), array);
      if (!key) return Refuse(assignment, "only a run can tell which item it sets");
      array.items.emplace_back(*key, ExpandText(element.One("Value")));
      continue;
    }
    for (std::string& item : ExpandWords(element.All("Value"))) {
      const int64_t last =
          array.items.empty() ? -1 : WholeNumber(array.items.back().first).value_or(0);
      array.items.emplace_back(Cat(last + 1), std::move(item));
    }
  }
  if (array.items.size() > kLongestSequence)
    return Refuse(assignment, "the array has over 10,000 items");
  ++assignments_;
  state_.variables[name] = std::move(array);
}

void Shell::SetVariable(const std::string& name, std::string value, const std::string& key) {
  // The caller has exported these, or the script would not add to them.
  const bool is_the_callers =
      !state_.variables.contains(name) &&
      (name == "PATH" || name == "HOME" ||
       (name.ends_with("PATH") && name != value && value.size() > kMarkSize &&
        Contains(value, symbols_.Mark({.name = name}))));
  Variable& variable = state_.variables[name];
  variable.is_exported |= is_the_callers || state_.options.contains("allexport");
  ++assignments_;
  if (variable.order <= 0) variable.order = assignments_;
  const auto found = std::ranges::find(variable.items, key, &Exports::value_type::first);
  if (found == variable.items.end()) {
    variable.items.emplace_back(key, std::move(value));
  } else {
    found->second = std::move(value);
  }
}

void Shell::Shadow(const std::string& name, Shadowed& shadowed) {
  const auto found = state_.variables.find(name);
  shadowed.try_emplace(
      name, found == state_.variables.end() ? std::nullopt : std::optional(found->second));
}

void Shell::Restore(const Shadowed& shadowed) {
  for (const auto& [name, variable] : shadowed) {
    if (variable)
      state_.variables[name] = *variable;
    else
      state_.variables.erase(name);
  }
}

}  // namespace proctor
