// Leaves lines for a step to run, after the assignments that they need.

#include <algorithm>

#include "re2/re2.h"
#include "runner/base/text.h"
#include "runner/importer/shell.h"

namespace proctor {

bool Shell::GivesUp() {
  if (is_attempt_ && flow_ == Flow::kNext) flow_ = Flow::kGiveUp;
  return flow_ == Flow::kGiveUp;
}

// `text` gives the fragments' shell this variable, or this folder, function or list of arguments.
void Shell::Provide(const std::string& name, const Variable& variable, std::string text,
                    Fragment& user) {
  const bool is_variable = IsVariableName(name);
  const Variable from_caller{.items = {{"0", symbols_.Mark({.name = name})}}};
  Held& held = held_.try_emplace(name, Held{from_caller}).first->second;
  if (held.variable.items != variable.items || variable.is_exported != held.variable.is_exported) {
    if (held.variable.is_exported && !variable.is_exported) Append(text, "; export -n ", name);
    Fragment assignment{.kind = Fragment::Kind::kAssignment,
                        .place = Here(),
                        .text = std::move(text),
                        .exports = variable.is_exported};
    if (is_variable) assignment.writes = {name};
    if (is_variable && !variable.is_array && !variable.items.empty())
      assignment.value = variable.items[0].second;
    for (const Symbol& symbol : symbols_.Within(assignment.text)) {
      if (symbol.fragment >= 0) assignment.needs.insert(symbol.fragment);
    }
    assignment.needs.insert(state_.sourced.begin(), state_.sourced.end());
    held = {variable, static_cast<int>(trace_.fragments.size())};
    trace_.fragments.push_back(std::move(assignment));
  }
  if (held.fragment >= 0) {
    user.needs.insert(held.fragment);
  } else if (is_variable) {
    user.reads.insert(name);
  }
}

Fragment* Shell::AddFragment(Fragment::Kind kind, std::string text, const Survey& survey) {
  if (flow_ != Flow::kNext || (output_ != nullptr && GivesUp())) return nullptr;
  // In a step, these would name the file of fragments.
  static const LazyRE2 kOwnPath = {R"(\$0|\$BASH_SOURCE\b|\$\{(0|BASH_SOURCE(\[0\])?)\})"};
  if (survey.reads.contains("0") || survey.reads.contains("BASH_SOURCE")) {
    RE2::GlobalReplace(&text, *kOwnPath,
                       Lookup(survey.reads.contains("0") ? "0" : "BASH_SOURCE").items[0].second);
  }
  Fragment fragment{.kind = kind,
                    .place = Here(),
                    .text = std::move(text),
                    .needs = state_.sourced,
                    .writes = survey.writes,
                    .stops_on_failure = state_.options.contains("errexit"),
                    .may_test = survey.may_test,
                    .runs_programs = survey.runs_programs};
  for (const Symbol& symbol : symbols_.Within(fragment.text)) {
    if (symbol.fragment >= 0) fragment.needs.insert(symbol.fragment);
  }
  for (const std::string& log : logs_) {
    if (kind <= Fragment::Kind::kCheck && Contains(fragment.text, log))
      fragment.needs.insert(kNoFragment);
  }
  // The command's own text has its assignments.
  const std::map<std::string, Variable> variables = state_.variables;
  Restore(prefixed_);
  std::set<std::string> names = survey.reads;
  for (const auto& [name, held] : held_) {
    if (survey.runs_programs && held.variable.is_exported) names.insert(name);
  }
  for (const auto& [name, variable] : state_.variables) {
    if (survey.runs_programs && (variable.is_exported || variable.order < 0)) names.insert(name);
  }
  for (const std::string& name : names) {
    if (!IsVariableName(name) ||
        RE2::FullMatch(name,
                       "(OLD)?PWD|BASH_SOURCE|RANDOM|SECONDS|E?UID|HOSTNAME|OSTYPE|BASH_VERS.*"))
      continue;
    const Variable variable = Lookup(name);
    std::string value;
    for (const auto& [key, item] : variable.items) {
      if (variable.is_array)
        Append(value, value.empty() ? "" : " ",
               variable.has_keys ? Cat("[", QuoteForShell(key), "]=") : "");
      value += variable.is_array && symbols_.IsSplitLater(item) ? item : QuoteForShell(item);
    }
    Provide(name, variable,
            variable.is_array ? Cat(variable.has_keys ? "declare -A " : "", name, "=(", value, ")")
            : variable.items.empty() ? Cat("unset ", name)
                                     : Cat(variable.is_exported ? "export " : "", name, "=", value),
            fragment);
  }
  state_.variables = variables;
  const auto provide = [&](const std::string& name, const std::string& line) {
    Provide(name, {.items = {{"0", line}}}, line, fragment);
  };
  if (survey.runs_programs || survey.reads.contains("PWD"))
    provide(".", Cat("cd ", QuoteForShell(state_.cwd), " || exit"));
  if (survey.runs_programs && (held_.contains("|") || state_.options.contains("pipefail")) &&
      Contains(fragment.text, "|")) {
    provide("|", state_.options.contains("pipefail") ? "set -o pipefail" : "set +o pipefail");
  }
  for (const std::string& name : survey.functions)
    provide(name + "()", state_.functions.at(name).declaration->text);
  if (survey.reads.contains("@")) {
    std::string line = "set --";
    for (const std::string& argument : state_.arguments) Append(line, " ", QuoteForShell(argument));
    provide("@", line);
  }

  const int index = trace_.fragments.size();
  for (const std::string& name : survey.writes) {
    const std::string mark = symbols_.Mark({.name = name, .fragment = index});
    if (survey.arrays.contains(name)) {
      // No array can be exported.
      Append(fragment.text, "\n", name, "_WORDS=${", name, "[*]}");
      const std::string words = symbols_.Mark({.name = name + "_WORDS", .fragment = index});
      state_.variables[name] = {.items = {{"0", symbols_.Mark({.fallback = words})}},
                                .is_array = true};
    } else {
      SetVariable(name, mark);
    }
    state_.variables[name].is_exported |= survey.exports.contains(name);
    held_[name] = {state_.variables[name], index};
  }
  if (kind >= Fragment::Kind::kCheck && kind != Fragment::Kind::kSource) lasting_.insert(index);
  return &trace_.fragments.emplace_back(std::move(fragment));
}

void Shell::LeaveToTheStep(const SyntaxNode& statement, const Survey& survey) {
  status_ = 0;
  unsettled_ = nullptr;
  const bool may_fail = survey.may_fail || (survey.checks && state_.options.contains("errexit"));
  const Fragment::Kind kind =
      std::max(survey.kind, may_fail ? Fragment::Kind::kCheck : Fragment::Kind::kComputation);
  if (kind == Fragment::Kind::kComputation && survey.writes.empty() && !survey.may_test) return;
  if (Fragment* fragment = AddFragment(kind, statement.text, survey))
    fragment->stops_on_failure |= is_tested_;
}

// Returns the mark of a part of a word that only a run can expand.
std::string Shell::Compute(const SyntaxNode& part) {
  Survey survey = SurveyOf(part, true);
  if (survey.tests || survey.reads.contains("?")) {
    if (output_ != nullptr) GivesUp();
    if (survey.tests) Refuse(part, "a test runs inside it, and has no step");
    return symbols_.Mark({.name = "OUTPUT", .fragment = kNoFragment});
  }
  const std::string name = name_to_compute_.empty() ? Cat("VALUE_", places_.back().line, "_",
                                                          ++values_on_line_[places_.back().line])
                                                    : name_to_compute_;
  if (AddFragment(survey.kind, Cat(name, "=", part.text), survey) == nullptr) return "";
  const int index = trace_.fragments.size() - 1;
  trace_.fragments[index].writes.insert(name);
  const std::string mark = symbols_.Mark({.name = name, .fragment = index});
  held_[name] = {{.items = {{"0", mark}}}, index};
  return mark;
}

bool Shell::Ask(const std::string& condition, const Survey& survey) {
  if (GivesUp() || flow_ != Flow::kNext) return false;
  // The same question has the same answer, unless files have changed.
  std::string question =
      Cat(condition, "\n", survey.runs_programs ? Cat(state_.cwd, lasting_.size()) : "");
  for (const std::string& name : survey.reads) {
    if (name == "?") continue;
    for (const auto& [key, value] : Lookup(name).items) Append(question, "\n", value);
  }
  for (const int index : conditions_) {
    if (trace_.fragments[index].question == question) return trace_.fragments[index].answer;
  }
  Fragment* fragment = AddFragment(Fragment::Kind::kCondition, condition, survey);
  if (fragment == nullptr) return false;
  if (survey.reads.contains("?")) fragment->needs.insert(kNoFragment);
  const auto given = scenario_.answers.find(question);
  fragment->answer = given == scenario_.answers.end() || given->second;
  fragment->question = std::move(question);
  conditions_.push_back(trace_.fragments.size() - 1);
  return fragment->answer;
}

}  // namespace proctor
