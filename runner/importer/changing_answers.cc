#include "runner/importer/changing_answers.h"

#include <algorithm>

#include "re2/re2.h"

namespace proctor {
namespace {

// The caller's variables, the hardware and plain text stay as they are.
bool CanBeChanged(const Trace& trace, int condition) {
  static const LazyRE2 kIsSteady = {
      R"((smi|\bnproc|\buname|\blspci|\brocminfo|\bdevice_count|\bget_device_\w+)\b|^\w+="?\$\((printf|echo) [^(]*$)"};
  // Each fragment needs only earlier ones.
  for (std::set<int> open = {condition}; !open.empty();) {
    const int index = open.extract(std::prev(open.end())).value();
    if (index == kNoFragment) continue;
    const Fragment& fragment = trace.fragments[index];
    if (fragment.kind == Fragment::Kind::kSource || RE2::PartialMatch(fragment.text, *kIsSteady))
      continue;
    if (fragment.runs_programs) return true;
    open.insert(fragment.needs.begin(), fragment.needs.end());
  }
  return false;
}

// The first test that runs where a file is missing may make it, unless it is the system's.
bool FindsAFileMissing(const Fragment& condition) {
  std::string negation;
  return RE2::PartialMatch(condition.text, R"(^(?:\[\[?|test) (! )?-[defs] "?[^"/])", &negation) &&
         condition.answer != negation.empty();
}

}  // namespace

void ChangingAnswers::AddStep(const Trace& trace, const TestCall& call,
                              const std::vector<Gate>& gates, const std::set<int>& used) {
  const int step = steps_++;
  for (const int index : call.conditions) {
    if (!CanBeChanged(trace, index)) continue;
    const Fragment& condition = trace.fragments[index];
    Question& question = questions_[condition.question];
    question.condition = &condition;
    const auto gate = std::ranges::find(gates, index, &Gate::fragment);
    const bool skips_by_it = gate != gates.end() && !gate->is_required;
    const bool prepares_after = std::any_of(used.upper_bound(index), used.end(), [&](int later) {
      return trace.fragments[later].kind >= Fragment::Kind::kFolder;
    });
    if (skips_by_it) question.asking_steps.insert(step);
    if (prepares_after) question.preparing_steps.insert(step);
    question.steps_for_a_missing_file += skips_by_it && FindsAFileMissing(condition);
  }
}

void ChangingAnswers::List(const Symbols& symbols, Remarks& problems) const {
  for (const auto& [text, question] : questions_) {
    const auto& [condition, asking, preparing, steps_for_a_missing_file] = question;
    const bool another_prepares =
        !asking.empty() && !preparing.empty() && (asking.size() > 1 || asking != preparing);
    if (!another_prepares && steps_for_a_missing_file < 2) continue;
    problems.try_emplace(condition->place, symbols.Show(condition->text),
                         "each step asks this for itself, and another may have changed the answer; "
                         "do that work in the CI job, before `proctor test`");
  }
}

}  // namespace proctor
