// The shell's compound commands.

#include <algorithm>

#include "re2/re2.h"
#include "runner/base/path.h"
#include "runner/importer/shell.h"

namespace proctor {
namespace {

constexpr int64_t kMostStatements = 1'000'000;
constexpr size_t kDeepestCall = 64;
constexpr int kMostRounds = 1000;

void MarkReached(const SyntaxNode& node, std::set<const SyntaxNode*>& reached) {
  reached.insert(&node);
  for (const SyntaxNode& child : node.children) MarkReached(child, reached);
}

bool IsPipeline(const SyntaxNode& command) {
  return command.type == "BinaryCmd" && (command.op == "|" || command.op == "|&");
}

void AddStages(const SyntaxNode& statement, std::vector<const SyntaxNode*>& stages) {
  const SyntaxNode& command = statement.One("Cmd");
  if (!IsPipeline(command)) return stages.push_back(&statement);
  AddStages(command.One("X"), stages);
  AddStages(command.One("Y"), stages);
}

}  // namespace

Shell::Shell(Script& script, const Scenario& scenario)
    : script_(script), symbols_(script.symbols), scenario_(scenario) {
  state_.arguments = script.arguments;
  state_.cwd = JoinPath(symbols_.Checkout(), script.start_folder);
  places_ = {{.file = script.path}};
}

Trace Shell::Run() {
  RunAll(script_.tree->All("Stmts"));
  if (flow_ != Flow::kExit && unsettled_ != nullptr &&
      (SurveyOf(*unsettled_).checks || RE2::PartialMatch(unsettled_->text, R"(^(\[|test\s))"))) {
    Refuse(*unsettled_, "the script's result is this check's, and no step makes it");
  }
  trace_.exit_status = flow_ == Flow::kExit || failures_ > 0 ? status_ : 0;
  trace_.exit_place = Here();
  return std::move(trace_);
}

Place Shell::Here() const {
  // The text of an `eval` has no file.
  Place place = *std::find_if(places_.rbegin(), places_.rend(),
                              [](const Place& outer) { return !outer.file.empty(); });
  if (place != places_.front()) place.caller = places_.front().line;
  return place;
}

void Shell::Refuse(const SyntaxNode& node, const std::string& reason) {
  trace_.problems.try_emplace(Here(), symbols_.Show(node.text), reason);
  MarkReached(node, script_.reached);
  status_ = 0;
}

void Shell::ListUnreached(const SyntaxNode& node, Remarks& problems) {
  if (node.One("Cmd").type == "CallExpr") {
    if (script_.reached.contains(&node) || !SurveyOf(node).tests) return;
    problems.try_emplace({script_.path, node.line}, node.text,
                         "the script does not get here while its commands succeed; if it would "
                         "with arguments, put them after --");
    return;
  }
  for (const SyntaxNode& child : node.children) ListUnreached(child, problems);
}

void Shell::RunAll(std::span<const SyntaxNode> statements) {
  if (statements.empty()) status_ = 0;
  for (const SyntaxNode& statement : statements) {
    if (flow_ == Flow::kNext) RunStatement(statement);
  }
}

void Shell::RunTested(std::span<const SyntaxNode> statements) {
  const Setting tested(is_tested_, true);
  RunAll(statements);
}

void Shell::RunStatement(const SyntaxNode& statement) {
  places_.back().line = statement.line;
  script_.reached.insert(&statement);
  if (++script_.statements > kMostStatements || places_.size() > kDeepestCall) {
    Refuse(statement, Cat("the script goes past ", WithCommas(kMostStatements), " commands or ",
                          kDeepestCall, " nested calls, so the rest was not read"));
    flow_ = Flow::kExit;
    return;
  }
  if (statement.Has("Background")) {
    const Setting background(in_background_, true);
    const int assignments = assignments_;
    InSubshell([&] { RunOrLeave(statement); });
    assignments_ = assignments;
    job_statuses_.push_back(Cat(std::exchange(status_, 0)));
    return;
  }
  const size_t calls = trace_.calls.size();
  const bool is_negated = statement.Has("Negated");
  {
    const Setting tested(is_tested_, is_tested_ || is_negated);
    RunOrLeave(statement);
  }
  if (flow_ != Flow::kNext) return;
  if (is_negated && !is_tested_ && trace_.calls.size() > calls) {
    trace_.calls.resize(calls);
    return Refuse(statement, "it is meant to fail; give it a step with `expect_error`");
  }
  if (is_negated) status_ = status_ == 0;
  const SyntaxNode& command = statement.One("Cmd");
  const bool can_stop = IsPipeline(command) || command.type == "CallExpr" ||
                        command.type == "Subshell" || command.type == "TestClause" ||
                        command.type == "ArithmCmd";
  if (status_ != 0 && can_stop && !is_tested_ && !is_negated &&
      state_.options.contains("errexit")) {
    flow_ = Flow::kExit;
  }
}

// Lines with no test in them need not be followed down each path. A step can run them as they are.
void Shell::RunOrLeave(const SyntaxNode& statement) {
  const SyntaxNode& command = statement.One("Cmd");
  if (command.type.empty() || command.type == "CallExpr") return RunSimple(statement);
  if (IsPipeline(command)) return RunPipeline(statement);
  if (command.type == "FuncDecl" || command.type == "DeclClause") return RunCompound(statement);
  if (RunDefaultIdiom(statement)) return;
  // `requirements` too installs only what is missing.
  if (command.op == "||" &&
      RE2::FullMatch(
          statement.text,
          R"((python[\d.]* -c .import [\w.]+.|.*pip[\d.]* show [^|&;]*)[\s\d>&]*(/dev/null)?[\s\d>&]*\|\|[^|&;]*pip[\d.]* install [^|&;]*)")) {
    script_.reached.insert(&command.One("X"));
    return RunStatement(command.One("Y"));
  }
  const Survey survey = SurveyOf(statement);
  if (!survey.CanBeLeft() || output_ != nullptr) return RunCompound(statement);
  // As in `git clone ... || git pull`, or `rm x || true`.
  const bool has_alternative =
      command.op == "||" && survey.kind > Fragment::Kind::kCheck &&
      (SurveyOf(command.One("Y")).kind > Fragment::Kind::kCheck ||
       (survey.kind != Fragment::Kind::kHostChange && !survey.may_fail && survey.writes.empty()));
  if (has_alternative || WritesAFile(statement)) return LeaveToTheStep(statement, survey);
  if (is_tested_) return RunCompound(statement);
  if (!Attempt([&] { RunCompound(statement); })) {
    MarkReached(statement, script_.reached);
    LeaveToTheStep(statement, survey);
  }
}

// `if [ -z "$X" ]; then X=1; fi` and its like say what `X=${X:-1}` says.
bool Shell::RunDefaultIdiom(const SyntaxNode& statement) {
  static const LazyRE2 kIdiom = {
      R"re((?:if\s+)?\[\[?\s+-([zn])\s+"?\$\{?(\w+)(?::?-)?\}?"?\s+\]\]?\s*(;?\s*then|&&|\|\|)\s*(?:export\s+)?(\w+)=[^\n;&|]*(?:[;\s]+fi)?)re"};
  std::string test, name, link, assigned;
  if (!RE2::FullMatch(statement.text, *kIdiom, &test, &name, &link, &assigned) ||
      name != assigned || (test == "n") != (link == "||")) {
    return false;
  }
  const SyntaxNode& outer = statement.One("Cmd");
  const SyntaxNode& inner = outer.One(outer.type == "IfClause" ? "Then" : "Y").One("Cmd");
  const Variable old = Lookup(name);
  const Symbol* symbol = old.items.empty() ? nullptr : symbols_.Sole(old.items[0].second);
  if (symbol == nullptr || symbol->name.empty() || !symbol->fallback.empty() ||
      inner.All("Assigns").size() + inner.All("Args").size() != 1) {
    return false;
  }
  const SyntaxNode& assignment = inner.One(inner.Has("Assigns") ? "Assigns" : "Args");
  const std::string fallback = ExpandText(assignment.One("Value"));
  if (Contains(fallback, "}") || assignment.Has("Array")) return false;
  SetVariable(name, symbols_.Mark({symbol->name, fallback, symbol->fragment}));
  state_.variables[name].is_exported |= inner.type == "DeclClause";
  status_ = 0;
  return true;
}

void Shell::RunCompound(const SyntaxNode& statement) {
  const SyntaxNode& command = statement.One("Cmd");
  const std::string& type = command.type;
  if (type == "Block") return RunAll(command.All("Stmts"));
  if (type == "Subshell") return InSubshell([&] { RunAll(command.All("Stmts")); });
  if (type == "TimeClause") return RunAll(command.All("Stmt"));
  if (type == "BinaryCmd") return RunList(command);
  if (type == "IfClause") return RunIf(command);
  if (type == "CaseClause") return RunCase(command);
  if (type == "ForClause" && !command.Has("Select")) return RunFor(statement);
  if (type == "WhileClause") return RunWhile(statement);
  if (type == "DeclClause") return Declare(command);
  if (type == "FuncDecl") {
    state_.functions[command.One("Name").value] = {&command, places_.back().file};
    status_ = 0;
    return;
  }
  std::optional<bool> holds;
  if (type == "TestClause") {
    // Both sides of `&&` are worked out here, where Bash may never expand the second.
    const Setting options(state_.options, state_.options);
    state_.options.erase("nounset");
    holds = Condition(command.One("X"));
  } else if (type == "ArithmCmd" || type == "LetClause") {
    for (const SyntaxNode& expression : command.children) {
      const std::optional<int64_t> value = Calculate(expression);
      if (!value) return RunQuery(statement, true);
      holds = *value != 0;
    }
  } else {
    return Refuse(statement, "this kind of command has no translation");
  }
  if (!holds) return RunQuery(statement, true);
  status_ = !*holds;
  unsettled_ = nullptr;
}

void Shell::RunList(const SyntaxNode& list) {
  const bool is_or = list.op == "||";
  const int failures = failures_;
  const Survey right = SurveyOf(list.One("Y"));
  {
    const Setting matters(failure_matters_, failure_matters_ || is_or);
    const Setting precedes(precedes_a_test_, is_or ? precedes_a_test_ : right.tests);
    RunTested(list.All("X"));
  }
  if (flow_ != Flow::kNext || (status_ == 0) == is_or) return;
  const int assignments = assignments_;
  const size_t fragments = trace_.fragments.size();
  const size_t calls = trace_.calls.size();
  const size_t problems = trace_.problems.size();
  RunStatement(list.One("Y"));
  if (!is_or || failures_ == failures) return;
  // A failure is ignored only if nothing could remember it, and no run could decide otherwise.
  const bool has_effect =
      assignments_ != assignments || right.has_outside_effect || trace_.calls.size() > calls ||
      trace_.problems.size() > problems ||
      std::ranges::any_of(std::span(trace_.fragments).subspan(fragments), [](const Fragment& one) {
        return one.kind >= Fragment::Kind::kCondition;
      });
  const bool is_ignored = status_ == 0 && flow_ == Flow::kNext && !has_effect;
  trace_.ignored_a_failure |= is_ignored;
  trace_.verdict_may_differ |= right.reads.contains("PLATFORM") ||
                               (is_ignored && (!right.reads.empty() || !right.functions.empty()));
}

void Shell::RunPipeline(const SyntaxNode& statement) {
  std::vector<const SyntaxNode*> stages;
  AddStages(statement, stages);
  const Survey whole = SurveyOf(statement, is_tested_ || output_ != nullptr);
  const Survey first = SurveyOf(*stages.front());
  if (!whole.tests) {
    MarkReached(statement, script_.reached);
    if (whole.kind > Fragment::Kind::kCheck) return LeaveToTheStep(statement, whole);
    return RunQuery(statement, whole.checks);
  }
  for (const SyntaxNode* stage : std::span(stages).subspan(1)) {
    const Survey filter = SurveyOf(*stage);
    if (filter.tests || !first.tests) {
      return Refuse(statement, "what runs here depends on the output of another program");
    }
    if (filter.checks)
      Refuse(*stage, "the step is judged by its exit code, not by this check of its output");
    if (stage->text.starts_with("tee ")) logs_.insert(stage->One("Cmd").All("Args").back().text);
  }
  InSubshell([&] { RunStatement(*stages.front()); });
  state_.variables["PIPESTATUS"] = {.items = {{"0", Cat(status_)}, {"1", "0"}}, .is_array = true};
  if (!state_.options.contains("pipefail")) status_ = 0;
}

void Shell::RunIf(const SyntaxNode& clause) {
  if (clause.Has("Cond")) {
    RunTested(clause.All("Cond"));
    if (flow_ != Flow::kNext) return;
  }
  if (!clause.Has("Cond") || status_ == 0) return RunAll(clause.All("Then"));
  if (clause.Has("Else")) return RunIf(clause.One("Else"));
  status_ = 0;
}

void Shell::RunCase(const SyntaxNode& clause) {
  const SyntaxNode& word = clause.One("Word");
  const std::string subject = ExpandText(word);
  bool falls_through = false;
  status_ = 0;
  for (const SyntaxNode& item : clause.All("Items")) {
    bool matches = falls_through;
    for (const SyntaxNode& pattern : item.All("Patterns")) {
      const std::optional<bool> known = Matches(subject, ExpandPattern(pattern));
      if (matches || flow_ != Flow::kNext) continue;
      Survey survey = SurveyOf(word, true);
      AddToSurvey(pattern, {.is_tested = true}, survey);
      matches = known ? *known : Ask(Cat("[[ ", word.text, " == ", pattern.text, " ]]"), survey);
    }
    if (!matches) continue;
    RunAll(item.All("Stmts"));
    falls_through = item.op == ";&";
    if (!falls_through && item.op != ";;&") return;
  }
}

// Whether the loop goes on.
bool Shell::RunLoopBody(const SyntaxNode& clause) {
  RunAll(clause.All("Do"));
  if (flow_ != Flow::kBreak && flow_ != Flow::kContinue) return flow_ == Flow::kNext;
  if (--loops_to_leave_ > 0) return false;
  return std::exchange(flow_, Flow::kNext) == Flow::kContinue;
}

void Shell::RunFor(const SyntaxNode& statement) {
  const SyntaxNode& clause = statement.One("Cmd");
  const SyntaxNode& loop = clause.One("Loop");
  const size_t calls = trace_.calls.size();
  const auto refuse = [&](const std::string& reason) {
    trace_.calls.resize(calls);
    places_.back().line = statement.line;
    if (!GivesUp()) Refuse(statement, reason);
  };
  if (loop.type == "CStyleLoop") {
    if (loop.Has("Init")) Calculate(loop.One("Init"));
    for (int round = 0;; ++round) {
      const std::optional<int64_t> goes_on = loop.Has("Cond") ? Calculate(loop.One("Cond")) : 1;
      if (!goes_on || round > kMostRounds) return refuse("only a run can tell when this loop ends");
      if (*goes_on == 0 || !RunLoopBody(clause)) return;
      if (loop.Has("Post")) Calculate(loop.One("Post"));
    }
  }
  const bool has_list = RE2::PartialMatch(clause.text, R"(^for\s+\w+\s+in\b)");
  Words items;
  for (const std::string& item : has_list ? ExpandWords(loop.All("Items")) : state_.arguments) {
    if (!symbols_.IsSplitLater(item)) {
      items.push_back(item);
      continue;
    }
    const Symbol* list = symbols_.Sole(symbols_.Unsplit(item));
    if (list == nullptr || list->fallback.empty() || symbols_.IsComputed(item)) {
      return refuse("only a run can tell what this loop goes over, so it has no steps");
    }
    refuse(Cat("the steps are for the default list, whatever $", list->name, " holds"));
    Expanded words;
    words.Add(list->fallback, kFromExpansion);
    AddFields(words, true, items);
  }
  status_ = 0;
  for (const std::string& item : items) {
    if (flow_ != Flow::kNext) return;
    SetVariable(loop.One("Name").value, item);
    if (!RunLoopBody(clause)) return;
  }
}

void Shell::RunWhile(const SyntaxNode& statement) {
  const SyntaxNode& clause = statement.One("Cmd");
  const size_t calls = trace_.calls.size();
  for (int round = 0; flow_ == Flow::kNext; ++round) {
    if (round > kMostRounds || !Attempt([&] { RunTested(clause.All("Cond")); })) {
      if (round > kMostRounds) trace_.calls.resize(calls);
      places_.back().line = statement.line;
      if (!GivesUp())
        Refuse(statement, "only a run can tell what this loop goes over, so it has no steps");
      return;
    }
    if (flow_ != Flow::kNext) return;
    if ((status_ == 0) == clause.Has("Until")) {
      status_ = 0;
      return;
    }
    if (!RunLoopBody(clause)) return;
  }
}

void Shell::InSubshell(const std::function<void()>& body) {
  const Setting state(state_, state_);
  body();
  if (flow_ != Flow::kGiveUp && script_.statements <= kMostStatements) flow_ = Flow::kNext;
}

bool Shell::Attempt(const std::function<void()>& body) {
  if (flow_ != Flow::kNext) return true;
  const auto before = std::tuple(state_, held_, lasting_, status_, places_, trace_.problems);
  const size_t fragments = trace_.fragments.size();
  const size_t calls = trace_.calls.size();
  {
    const Setting attempt(is_attempt_, true);
    body();
  }
  if (flow_ != Flow::kGiveUp) return true;
  std::tie(state_, held_, lasting_, status_, places_, trace_.problems) = before;
  trace_.fragments.resize(fragments);
  trace_.calls.resize(calls);
  flow_ = Flow::kNext;
  return false;
}

}  // namespace proctor
