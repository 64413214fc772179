// Simple commands: functions, `eval`, `source` and programs.

#include <algorithm>

#include "absl/strings/str_join.h"
#include "re2/re2.h"
#include "runner/base/path.h"
#include "runner/base/status.h"
#include "runner/importer/shell.h"
#include "runner/importer/step_command.h"

namespace proctor {
namespace {

constexpr size_t kMostTests = 2000;

// Such a file does the same in any folder, and cannot fail.
bool OnlyExports(std::string_view script) {
  static const LazyRE2 kLine = {R"(\s*(#.*|(export|unset) [^`(;&|]*)?)"};
  return std::ranges::all_of(Split(script, '\n'), [](std::string_view line) {
    return RE2::FullMatch({line.data(), line.size()}, *kLine);
  });
}

// Those of a `pip install` that decide which builds it takes.
std::set<std::string> ChoosingOptions(const Words& requirements) {
  std::set<std::string> options;
  for (const std::string& line : requirements) {
    if (RE2::FullMatch(line, "--(no-index|pre|upgrade)|(-i|--index-url) .*")) options.insert(line);
  }
  return options;
}

}  // namespace

void Shell::RunSimple(const SyntaxNode& statement) {
  const SyntaxNode& call = statement.One("Cmd");
  const std::span<const SyntaxNode> arguments = call.All("Args");
  // A step expands the globs in `paths` and `wheels` itself, so it also finds files that come
  // later.
  Words words = ExpandWords(arguments, false);
  const auto has_glob = [](const std::string& word) {
    return word.find_first_of("*?[") != word.npos;
  };
  if (std::ranges::any_of(words, has_glob) &&
      !RE2::FullMatch(words.front(), R"(\[|test|echo|printf|:|unset|eval)") &&
      (state_.functions.contains(words.front()) ||
       (PurposeOf(Defaulted(words)) >= Purpose::kFramework &&
        ToStepCommand({.words = words}, symbols_).rule != "pytest_test"))) {
    words = ExpandWords(arguments);
  }
  if (flow_ != Flow::kNext) return;

  Shadowed shadowed;
  for (const SyntaxNode& assignment : call.All("Assigns")) {
    const std::string& name = assignment.One("Name").value;
    if (!words.empty()) Shadow(name, shadowed);
    Assign(assignment);
    if (!words.empty()) state_.variables[name].is_exported = true;
  }
  if (flow_ == Flow::kNext && words.empty()) {
    // The status of `X=$(program)` is the program's.
    if (is_tested_ && !failure_matters_ && SurveyOf(call, true).runs_programs &&
        !SurveyOf(call, true).tests &&
        symbols_.IsComputed(ExpandText(call.One("Assigns").One("Value")))) {
      return RunQuery(statement, false);
    }
    status_ = 0;
    if (WritesAFile(statement)) LeaveToTheStep(statement, SurveyOf(statement));
  }
  if (flow_ == Flow::kNext && !words.empty()) {
    const Setting site(site_, Cat(site_, " ", reinterpret_cast<uintptr_t>(&statement)));
    const Setting prefixed(prefixed_, shadowed);
    Dispatch(statement, std::move(words));
  }
  Restore(shadowed);
}

void Shell::Dispatch(const SyntaxNode& statement, Words words) {
  if (const auto function = state_.functions.find(words.front());
      function != state_.functions.end()) {
    if (WritesAFile(statement)) {
      const Survey survey = SurveyOf(statement);
      if (survey.CanBeLeft()) return LeaveToTheStep(statement, survey);
    }
    return CallFunction(function->second, std::move(words));
  }
  const bool replaces_shell = words.front() == "exec" && words.size() > 1;
  if (replaces_shell || words.front() == "command" || words.front() == "builtin") {
    const auto program = std::find_if(words.begin() + 1, words.end(), [](const std::string& word) {
      return word != "--" && word != "-p";
    });
    if (program != words.end() && !program->starts_with('-')) {
      words.erase(words.begin(), program);
    } else if (replaces_shell) {
      return Refuse(statement, "these options of `exec` have no translation");
    }
  }
  if (words.front() == "eval") {
    return RunText(statement, absl::StrJoin(words.begin() + 1, words.end(), " "), "");
  }
  if (words.front() == "source" || words.front() == ".")
    return RunSource(statement, std::move(words));
  if (!RunBuiltin(statement, words)) RunProgram(statement, WithItsShell(words));
  if (replaces_shell && flow_ == Flow::kNext) flow_ = Flow::kExit;
}

void Shell::CallFunction(Function function, Words words) {
  words.erase(words.begin());
  const Setting arguments(state_.arguments, std::move(words));
  const Setting prefixed(prefixed_, {});
  state_.locals.emplace_back();
  places_.push_back({.file = function.file});
  RunStatement(function.declaration->One("Body"));
  // `$?` cannot be asked of a command whose variables are gone.
  unsettled_ = nullptr;
  places_.pop_back();
  Restore(state_.locals.back());
  state_.locals.pop_back();
  if (flow_ == Flow::kReturn) flow_ = Flow::kNext;
}

void Shell::RunText(const SyntaxNode& statement, const std::string& text, const std::string& file) {
  const absl::StatusOr<const SyntaxNode*> tree = script_.parser.Parse(text);
  if (!tree.ok()) return Refuse(statement, Cat("its text is no shell: ", MessageOf(tree.status())));
  const Setting prefixed(prefixed_, {});
  places_.push_back({.file = file});
  RunAll((*tree)->All("Stmts"));
  places_.pop_back();
}

void Shell::RunSource(const SyntaxNode& statement, Words words) {
  if (words.size() < 2) return Refuse(statement, "it names no file");
  words.erase(words.begin());
  const std::string given = symbols_.Unsplit(words.front());
  words.front() = symbols_.PathFrom(state_.cwd, given);
  const bool is_on_path = !Contains(given, "/") && !HasSymbol(given) && !LocalPath(words.front());
  const std::string path = OnThisPlatform(words.front(), std::nullopt);
  const std::optional<fs::path> local = LocalPath(path);
  // To read a pipe or a terminal would wait for ever.
  std::error_code error;
  const bool is_file = local && fs::is_regular_file(*local, error);
  const absl::StatusOr<std::string> read = is_file ? ReadScript(*local) : std::string();
  if (!read.ok() && IsWithin(local->native(), script_.root.native()))
    return Refuse(statement, Cat("it may have tests, and ", MessageOf(read.status())));
  const std::string text = read.value_or("");
  // A vendor's script differs from host to host, so each step sources it. The project's own may
  // have functions and tests, which only reading it can find.
  const bool is_the_projects =
      local && IsWithin(local->native(), script_.root.native()) && !path.ends_with("/bin/activate");
  const bool has_tests =
      RE2::PartialMatch(text, R"((?m)^[^#\n]*\b(pytest|unittest|ctest|torchrun)\b)");
  if (has_tests || (is_the_projects && !OnlyExports(text))) {
    std::optional<Setting<Words>> arguments;
    if (words.size() > 1)
      arguments.emplace(state_.arguments, Words(words.begin() + 1, words.end()));
    RunText(statement, text, is_the_projects ? local->lexically_relative(script_.root) : *local);
    if (flow_ == Flow::kReturn) flow_ = Flow::kNext;
    return;
  }
  const Setting prefixed(prefixed_, {});
  // It may read or change anything that the script has set.
  Survey survey{.runs_programs = true};
  for (const auto& [name, variable] : state_.variables) {
    if (variable.is_exported && (!local || Contains(text, name) ||
                                 RE2::PartialMatch(text, R"((?m)^\s*(source|\.|eval)\s)"))) {
      survey.writes.insert(name);
    }
    if (RE2::PartialMatch(text, Cat(R"(\$\{?)", name, R"(\b)"))) survey.reads.insert(name);
  }
  const bool is_alone = survey.writes.empty() && survey.reads.empty() && !Contains(text, "PWD") &&
                        !Contains(text, "pwd");
  if (is_on_path) words.front() = given;
  std::string line = "source";
  for (const std::string& word : words) Append(line, " ", QuoteForShell(word));
  survey.reads.insert(survey.writes.begin(), survey.writes.end());
  if (Fragment* fragment = AddFragment(Fragment::Kind::kSource, Cat(line, " || exit"), survey)) {
    if (is_alone && !is_on_path) fragment->command = {.words = words};
    fragment->stops_on_failure = false;
    state_.sourced.insert(trace_.fragments.size() - 1);
  }
  status_ = 0;
}

Words Shell::Defaulted(const Words& words) const {
  Words defaulted;
  for (const std::string& word : words) {
    const std::string text = symbols_.WithDefaults(word);
    if (!symbols_.IsSplitLater(word)) {
      defaulted.push_back(text);
    } else if (symbols_.Sole(text) == nullptr || (defaulted.empty() && words.size() == 1)) {
      for (const std::string_view part : Split(text, ' ')) {
        if (!part.empty()) defaulted.emplace_back(part);
      }
    }
  }
  return defaulted;
}

void Shell::RunProgram(const SyntaxNode& statement, const Words& words) {
  using enum Purpose;
  const Words defaulted = Defaulted(words);
  const Purpose purpose = PurposeOf(defaulted);
  if (output_ != nullptr && GivesUp()) return;
  if (purpose == kFramework || purpose == kTests) return RunTest(statement, words);
  if (defaulted.empty() || symbols_.Sole(defaulted.front()) != nullptr) {
    if (defaulted.size() > 1 && !symbols_.IsComputed(words.front()))
      return RunTest(statement, words);
    return Refuse(statement, "only a run can tell which command this is");
  }
  if (purpose == kNeedsAPerson) {
    return Refuse(statement,
                  "a step cannot do this for others; do it in the CI job, before `proctor test`");
  }
  if (purpose == kPrepares || purpose == kChangesHost) {
    return RunPreparation(
        statement, words,
        purpose == kPrepares ? Fragment::Kind::kPreparation : Fragment::Kind::kHostChange);
  }
  if (purpose == kUnknown && precedes_a_test_)
    return RunPreparation(statement, words, Fragment::Kind::kPreparation);
  // `if python -c ...` asks, where `python -c ... || FAIL=1` tests.
  if (purpose == kUnknown || (purpose == kAsks && (!is_tested_ || failure_matters_)))
    return RunTest(statement, words);
  if (WritesAFile(statement)) return RunPreparation(statement, words, Fragment::Kind::kPreparation);
  RunQuery(statement, purpose == kChecks);
}

void Shell::RunPreparation(const SyntaxNode& statement, const Words& words, Fragment::Kind kind) {
  if (in_background_)
    return Refuse(statement, "a step cannot wait for this; start it in the step's `setup`");
  const std::optional<PipInstall> install = ReadPipInstall(words, state_.cwd, symbols_);
  const bool has_built = std::ranges::any_of(lasting_, [&](int index) {
    return trace_.fragments[index].kind >= Fragment::Kind::kPreparation;
  });
  const auto is_there = [&](const std::string& line) {
    std::string path;
    return !RE2::FullMatch(line, "(?:-[re]|--requirement|--editable) (.*)", &path) ||
           LocalPath(path);
  };
  // A step installs before it prepares, so it cannot install what its preparation makes.
  if (install && (!has_built || (install->wheels.empty() &&
                                 std::ranges::all_of(install->requirements, is_there)))) {
    kind = Fragment::Kind::kRequirements;
  }
  if (words.size() > 2 && words[0] == "mkdir" && words[1] == "-p") kind = Fragment::Kind::kFolder;
  Survey survey = SurveyOf(statement);
  survey.runs_programs = true;
  survey.writes.clear();
  status_ = 0;
  unsettled_ = nullptr;
  Fragment* fragment = AddFragment(kind, statement.text, survey);
  if (fragment == nullptr) return;
  fragment->stops_on_failure |= is_tested_;
  if (kind == Fragment::Kind::kRequirements) {
    for (const int index : lasting_) {
      const Words& earlier = trace_.fragments[index].requirements;
      if (earlier.empty() || install->requirements.empty() ||
          ChoosingOptions(earlier) == ChoosingOptions(install->requirements))
        continue;
      trace_.notes.try_emplace(Here(), symbols_.Show(statement.text),
                               "a step has one list of `requirements`, so the options of each "
                               "`pip install` hold for the others too");
    }
    fragment->requirements = install->requirements;
    fragment->wheels = install->wheels;
  }
  const auto needs_a_shell = [&](const std::string& word) {
    return word.find_first_of("*?[") != word.npos || symbols_.IsComputed(word);
  };
  if (!statement.Has("Redirs") && std::ranges::none_of(words, needs_a_shell)) {
    fragment->command = Invocation(words);
  }
}

// A command that changes no file, and whose status only a run can tell.
void Shell::RunQuery(const SyntaxNode& statement, bool is_check) {
  if (output_ != nullptr && GivesUp()) return;
  Survey survey = SurveyOf(statement, true);
  if (survey.tests) return Refuse(statement, "a test runs inside it, and has no step");
  if (is_tested_) {
    std::string condition = statement.text;
    if (statement.Has("Negated")) condition = Trim(condition.substr(1));
    status_ = !Ask(condition, survey);
    return;
  }
  status_ = 0;
  survey.may_fail = is_check && state_.options.contains("errexit");
  if (survey.may_fail || !survey.writes.empty()) return LeaveToTheStep(statement, survey);
  unsettled_ = &statement;
}

Invoked Shell::Invocation(const Words& words) const {
  Invoked command{.words = words, .cwd = state_.cwd};
  for (const auto& [name, variable] : state_.variables) {
    if (variable.is_array) continue;
    if (!variable.items.empty() && variable.is_exported) {
      command.env.emplace_back(name, variable.items[0].second);
    } else if (variable.items.empty() && variable.order < 0) {
      command.unset.push_back(name);
    }
  }
  std::ranges::sort(command.env, {},
                    [&](const auto& entry) { return state_.variables.at(entry.first).order; });
  return command;
}

void Shell::RunTest(const SyntaxNode& statement, const Words& words) {
  if (trace_.calls.size() >= kMostTests) {
    Refuse(statement, Cat("the script runs over ", WithCommas(kMostTests),
                          " tests, so the rest was not read"));
    flow_ = Flow::kExit;
    return;
  }
  const Purpose purpose = PurposeOf(Defaulted(words));
  if (in_background_ && purpose == Purpose::kUnknown) {
    return Refuse(
        statement,
        "if it serves the tests, start it in their `setup`; if it is a test, give it a step");
  }
  TestCall call{.place = Here(),
                .text = symbols_.Show(statement.text),
                .site = site_,
                .command = Invocation(words),
                .needs = lasting_,
                .conditions = conditions_};
  for (const SyntaxNode& redirect : statement.All("Redirs")) {
    const SyntaxNode& word = redirect.One("Word");
    if (Contains(redirect.op, ">")) {
      if (!RE2::FullMatch(word.text, R"(\d|-|/dev/\w+)")) logs_.insert(word.text);
    } else if (redirect.Has("Hdoc") && words.size() <= 2 &&
               (words.size() == 1 || words[1] == "-") &&
               IsPython(symbols_.WithDefaults(words[0]))) {
      // Nothing in a here-document is expanded if its end is quoted.
      const bool is_literal = word.text.find_first_of("'\"\\") != word.text.npos;
      const SyntaxNode& body = redirect.One("Hdoc");
      Expanded program;
      if (!is_literal) ExpandParts(body, true, program);
      call.command.words = {words[0], "-c", is_literal ? body.One("Parts").value : program.text};
    } else if (word.text != "/dev/null") {
      return Refuse(statement, "a step has no input; put the command in a script of its own");
    }
  }
  call.needs.insert(state_.sourced.begin(), state_.sourced.end());
  for (const std::string& word : words) {
    if (RE2::FullMatch(word, R"([^-]\S*(\.py|\.sh|/)(::.*)?|\./.*)"))
      CountIfMissing(word.substr(0, word.find("::")));
  }
  if (const std::string note = ToStepCommand({.words = words}, symbols_).note; !note.empty())
    trace_.notes.try_emplace(call.place, call.text, note);
  const bool fails = scenario_.fails && scenario_.fails(trace_.calls.size(), call);
  status_ = fails ? scenario_.status_of_failure : 0;
  failures_ += fails;
  unsettled_ = nullptr;
  trace_.calls.push_back(std::move(call));
}

}  // namespace proctor
