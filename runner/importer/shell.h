#pragma once

// Follows a script as Bash would, and starts no program. What it knows, it works out. What it
// cannot know becomes a symbol, and the lines that give it become fragments for a step to run.
// Where the tests depend on such a thing, it takes the answer that it is given, and is run again
// with the other.
//
// Its parts: statements.cc, commands.cc, builtins.cc, expansion.cc, parameters.cc, conditions.cc,
// arithmetic.cc, survey.cc, fragments.cc and local_files.cc.

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "runner/base/file.h"
#include "runner/importer/programs.h"
#include "runner/importer/syntax.h"
#include "runner/importer/trace.h"

namespace proctor {

// What all runs of one script share.
struct Script {
  ShellParser parser;
  fs::path root;
  std::string path;  // From the root, as is `start_folder`.
  const SyntaxNode* tree = nullptr;
  Words arguments;
  std::string start_folder;
  Symbols symbols;

  // What the runs have found.
  std::set<std::string> platforms;
  bool reads_platform = false;
  // It does more with the platform than compare it with names.
  bool may_mean_any_platform = false;
  std::set<const SyntaxNode*> reached;
  int64_t statements = 0;
  int64_t surveyed_commands = 0;
};

struct Scenario {
  std::string platform;
  // A question that is not here is answered yes.
  std::map<std::string, bool> answers;
  // Which tests fail, given how many came before.
  std::function<bool(size_t, const TestCall&)> fails;
  int status_of_failure = 1;
};

// Where each byte of an expanded word came from. The last two stand for no text.
inline constexpr char kWritten = 'w';
inline constexpr char kQuoted = 'q';
inline constexpr char kFromExpansion = 'x';
inline constexpr char kEmptyQuotes = 'e';
inline constexpr char kBetweenItems = 'b';

// A word before it is split, with one of those for each byte.
struct Expanded {
  std::string text;
  std::string kinds;
  void Add(std::string_view more, char kind);
};

class Shell {
 public:
  Shell(Script& script, const Scenario& scenario);
  Trace Run();
  // After Run(): the commands that may test something, and that no run so far has reached.
  void ListUnreached(const SyntaxNode& node, Remarks& problems);

 private:
  struct Variable {
    // By index or key. A plain variable has the index 0, and an unset one has nothing.
    Exports items;
    bool is_array = false;
    bool has_keys = false;
    bool is_exported = false;
    int order = 0;

    friend bool operator==(const Variable&, const Variable&) = default;
  };
  struct Function {
    const SyntaxNode* declaration;
    std::string file;
  };
  using Shadowed = std::map<std::string, std::optional<Variable>>;
  // What a subshell cannot change.
  struct State {
    std::map<std::string, Variable> variables;
    std::vector<Shadowed> locals;
    std::map<std::string, Function> functions;
    Words arguments;
    std::string cwd;
    std::string old_cwd;
    Words pushed_folders;
    std::set<std::string> options;
    std::set<int> sourced;
  };
  // What the fragments so far leave in one of their shell's variables.
  struct Held {
    Variable variable;
    int fragment = -1;
  };
  // kGiveUp unwinds an attempt that met something unknown.
  enum class Flow { kNext, kBreak, kContinue, kReturn, kExit, kGiveUp };

  // What some lines may do, on any path through them.
  struct Survey {
    bool tests = false;
    bool runs_programs = false;
    bool checks = false;
    // Its output comes from a program that may be a test.
    bool may_test = false;
    bool may_fail = false;
    // It writes to a file, even a log, or sends a signal: either may fail the job later.
    bool has_outside_effect = false;
    // It leaves early, or changes what only this class can follow, such as an array or the folder.
    bool must_be_followed = false;
    Fragment::Kind kind = Fragment::Kind::kComputation;
    std::set<std::string> reads;
    std::set<std::string> writes;
    std::set<std::string> exports;
    std::set<std::string> arrays;
    std::set<std::string> functions;
    int pushed_folders = 0;

    bool CanBeLeft() const { return !tests && !must_be_followed && pushed_folders == 0; }
  };
  struct SurveyContext {
    bool is_tested = false;
    bool makes_a_file = false;
    bool in_function = false;
    bool in_subshell = false;
    bool gives_output = false;
    bool in_loop = false;
    bool in_arithmetic = false;
    bool is_prefix = false;
  };

  // statements.cc
  void RunAll(std::span<const SyntaxNode> statements);
  void RunStatement(const SyntaxNode& statement);
  void RunOrLeave(const SyntaxNode& statement);
  void RunCompound(const SyntaxNode& statement);
  void RunTested(std::span<const SyntaxNode> statements);
  void RunList(const SyntaxNode& list);
  void RunPipeline(const SyntaxNode& statement);
  void RunIf(const SyntaxNode& clause);
  void RunCase(const SyntaxNode& clause);
  void RunFor(const SyntaxNode& statement);
  void RunWhile(const SyntaxNode& statement);
  bool RunLoopBody(const SyntaxNode& clause);
  bool RunDefaultIdiom(const SyntaxNode& statement);
  void InSubshell(const std::function<void()>& body);
  // Undoes the body and returns false, if it met a question.
  bool Attempt(const std::function<void()>& body);
  void Refuse(const SyntaxNode& node, const std::string& reason);
  Place Here() const;

  // commands.cc
  void RunSimple(const SyntaxNode& statement);
  void Dispatch(const SyntaxNode& statement, Words words);
  void CallFunction(Function function, Words words);
  void RunText(const SyntaxNode& statement, const std::string& text, const std::string& file);
  void RunSource(const SyntaxNode& statement, Words words);
  void RunProgram(const SyntaxNode& statement, const Words& words);
  void RunPreparation(const SyntaxNode& statement, const Words& words, Fragment::Kind kind);
  void RunQuery(const SyntaxNode& statement, bool is_check);
  void RunTest(const SyntaxNode& statement, const Words& words);
  Invoked Invocation(const Words& words) const;
  Words Defaulted(const Words& words) const;

  // builtins.cc
  bool RunBuiltin(const SyntaxNode& statement, const Words& words);
  bool RunPrinter(const Words& words);
  void RunSet(const Words& words);
  void RunRead(const SyntaxNode& statement, const Words& words);
  void ChangeFolder(const Words& words);
  void Leave(const SyntaxNode& statement, const Words& words);
  void Declare(const SyntaxNode& clause);
  void Assign(const SyntaxNode& assignment);
  void SetVariable(const std::string& name, std::string value, const std::string& key = "0");
  void Shadow(const std::string& name, Shadowed& shadowed);
  void Restore(const Shadowed& shadowed);

  // expansion.cc
  Words ExpandWords(std::span<const SyntaxNode> words, bool expands_globs = true);
  std::string ExpandText(const SyntaxNode& word);
  std::string ExpandPattern(const SyntaxNode& word, bool is_regex = false);
  void ExpandParts(const SyntaxNode& word, bool quoted, Expanded& out);
  void AddFields(const Expanded& word, bool expands_globs, Words& fields);
  std::optional<std::string> Substitute(const SyntaxNode& substitution);

  // parameters.cc
  bool ExpandParameter(const SyntaxNode& parameter, bool quoted, Expanded& out);
  bool ExpandDefault(const SyntaxNode& parameter, const Words& values, bool quoted, Expanded& out);
  std::optional<std::string> Edit(const SyntaxNode& parameter, std::string value);
  std::optional<std::string> KeyOf(const SyntaxNode& index, const Variable& variable);
  Variable Lookup(const std::string& name);

  // conditions.cc
  std::optional<bool> Condition(const SyntaxNode& expression);
  std::optional<bool> TestWords(std::span<const std::string> words);
  std::optional<bool> TestOne(const std::string& op, const std::string& operand);
  std::optional<bool> TestTwo(std::string left, const std::string& op, std::string right);
  std::optional<bool> Matches(std::string text, std::string pattern, bool is_regex = false);
  std::string OnThisPlatform(const std::string& text, std::optional<std::string> compared_with);

  // arithmetic.cc
  std::optional<int64_t> Calculate(const SyntaxNode& expression);

  // survey.cc
  Survey SurveyOf(const SyntaxNode& node, bool is_tested = false);
  void AddToSurvey(const SyntaxNode& node, SurveyContext context, Survey& survey);
  void SurveyCommand(const SyntaxNode& call, SurveyContext context, Survey& survey);
  std::string Sketch(const SyntaxNode& word, const Survey& survey);
  static bool WritesAFile(const SyntaxNode& statement);

  // fragments.cc
  // Nothing if the run has given up.
  Fragment* AddFragment(Fragment::Kind kind, std::string text, const Survey& survey);
  void Provide(const std::string& name, const Variable& variable, std::string text, Fragment& user);
  void LeaveToTheStep(const SyntaxNode& statement, const Survey& survey);
  std::string Compute(const SyntaxNode& part);
  bool Ask(const std::string& condition, const Survey& survey);
  bool GivesUp();

  // local_files.cc
  // Where the path leads on this machine, if anything is there.
  std::optional<fs::path> LocalPath(const std::string& path);
  std::optional<Words> MatchFiles(const std::string& pattern);
  // Bash itself runs a script that has no `#!` line, and a step would not.
  Words WithItsShell(Words words);
  void CountIfMissing(const std::string& path);

  Script& script_;
  Symbols& symbols_;
  const Scenario& scenario_;
  Trace trace_;
  State state_;
  std::map<std::string, Held> held_;
  // The fragments that every later test comes after, and the conditions so far.
  std::set<int> lasting_;
  std::vector<int> conditions_;

  Flow flow_ = Flow::kNext;
  int loops_to_leave_ = 0;
  int status_ = 0;
  // The command whose status `status_` only guesses.
  const SyntaxNode* unsettled_ = nullptr;
  std::vector<Place> places_;
  int assignments_ = 0;
  int failures_ = 0;
  std::map<int, int> values_on_line_;
  Words job_statuses_;
  std::set<std::string> logs_;

  // What surrounds the command that runs now.
  bool is_tested_ = false;
  bool is_attempt_ = false;
  bool in_background_ = false;
  bool failure_matters_ = false;
  bool precedes_a_test_ = false;
  std::string* output_ = nullptr;
  std::string name_to_compute_;
  std::string site_;
  // What the assignments before the command have replaced.
  Shadowed prefixed_;
};

// Gives a variable another value until the end of the scope.
template <typename Value>
class Setting {
 public:
  Setting(Value& variable, std::type_identity_t<Value> value)
      : variable_(variable), old_(std::exchange(variable, std::move(value))) {}
  Setting(const Setting&) = delete;
  ~Setting() { variable_ = std::move(old_); }

 private:
  Value& variable_;
  Value old_;
};

std::optional<int64_t> WholeNumber(std::string_view text);
bool IsVariableName(std::string_view text);

}  // namespace proctor
