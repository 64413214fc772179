#include "runner/importer/changing_answers.h"

#include <algorithm>

#include "re2/re2.h"

namespace proctor {
namespace {

enum class ChangedBy { kNothing, kPreparation, kAnyTest };

// Of one line that runs programs or looks at files.
ChangedBy WhatChanges(const std::string& text) {
  static const LazyRE2 kOfTheSystem = {
      R"((\[\[?|test) (! )?-\w "?/(opt|usr|etc|dev|proc|sys)/[^\s$]*( \]\]?)?)"};
  static const LazyRE2 kOfFiles = {R"((\[|test|&&|\|\||!) -[defrswxL] )"};
  static const LazyRE2 kOfHardwareOrText = {
      R"((^|\$\()(\w+[-_]smi|ixsmi|nproc|uname|lspci|rocminfo|printf|echo)\b[^(<]*$)"};
  static const LazyRE2 kOfWhatIsInstalled = {
      R"((^|\$\(| )(command -v|which|type|hash|pip3? (show|list)|python[\d.]* -c .(import|from)) )"};
  if (RE2::FullMatch(text, *kOfTheSystem)) return ChangedBy::kPreparation;
  if (RE2::PartialMatch(text, *kOfFiles)) return ChangedBy::kAnyTest;
  if (RE2::PartialMatch(text, *kOfHardwareOrText)) return ChangedBy::kNothing;
  return RE2::PartialMatch(text, *kOfWhatIsInstalled) ? ChangedBy::kPreparation
                                                      : ChangedBy::kAnyTest;
}

ChangedBy WhatChanges(const Trace& trace, int condition) {
  ChangedBy most = ChangedBy::kNothing;
  // Each fragment needs only earlier ones.
  for (std::set<int> open = {condition}; !open.empty();) {
    const int index = open.extract(std::prev(open.end())).value();
    if (index == kNoFragment || trace.fragments[index].kind == Fragment::Kind::kSource) continue;
    const Fragment& fragment = trace.fragments[index];
    if (fragment.runs_programs) {
      most = std::max(most, WhatChanges(fragment.text));
    } else {
      open.insert(fragment.needs.begin(), fragment.needs.end());
    }
  }
  return most;
}

}  // namespace

void ChangingAnswers::AddStep(const Trace& trace, const TestCall& call,
                              const std::vector<Gate>& gates, const std::set<int>& used) {
  const int step = steps_++;
  runs_several_tests_ |= trace.calls.size() > 1;
  for (const int index : call.conditions) {
    const ChangedBy changed_by = WhatChanges(trace, index);
    if (changed_by == ChangedBy::kNothing) continue;
    Question& question = questions_[trace.fragments[index].question];
    question.condition = &trace.fragments[index];
    question.any_test_may_change_it = changed_by == ChangedBy::kAnyTest;
    const auto gate = std::ranges::find(gates, index, &Gate::fragment);
    if (gate != gates.end() && !gate->is_required) question.asking_steps.insert(step);
    const auto prepares = [&](int later) {
      return trace.fragments[later].kind >= Fragment::Kind::kFolder;
    };
    if (std::any_of(used.upper_bound(index), used.end(), prepares))
      question.preparing_steps.insert(step);
  }
}

void ChangingAnswers::List(const Symbols& symbols, Remarks& problems) const {
  for (const auto& [text, question] : questions_) {
    const auto& [condition, any_test_may_change_it, asking, preparing] = question;
    const bool another_may_change_it =
        (any_test_may_change_it && runs_several_tests_) ||
        (!preparing.empty() && (asking.size() > 1 || asking != preparing));
    if (asking.empty() || !another_may_change_it) continue;
    problems.try_emplace(condition->place, symbols.Show(condition->text),
                         "each step asks this for itself, and would skip itself wrongly if another "
                         "changed the answer; if one can, do that work in the CI job");
  }
}

}  // namespace proctor
