#include "runner/importer/platform_steps.h"

#include <algorithm>

#include "re2/re2.h"
#include "runner/base/text.h"
#include "runner/importer/changing_answers.h"
#include "runner/importer/programs.h"

namespace proctor {
namespace {

using Answers = std::vector<std::pair<std::string, bool>>;

// A test as one trace reaches it.
struct Sighting {
  const Trace* trace;
  const TestCall* call;
  Answers answers;
};

Answers AnswersOf(const Trace& trace) {
  Answers answers;
  for (const Fragment& fragment : trace.fragments) {
    if (!fragment.question.empty()) answers.emplace_back(fragment.question, fragment.answer);
  }
  return answers;
}

// Drops each question that both answers lead through to the same test.
void Simplify(std::vector<Sighting>& sightings) {
  for (bool changed = true; changed;) {
    changed = false;
    for (size_t i = 0; i < sightings.size(); ++i) {
      for (size_t j = sightings.size() - 1; j > i; --j) {
        Answers& one = sightings[i].answers;
        const Answers& other = sightings[j].answers;
        if (one.size() != other.size()) continue;
        const auto [here, there] = std::ranges::mismatch(one, other);
        if (here != one.end()) {
          if (here->first != there->first || !std::equal(here + 1, one.end(), there + 1)) continue;
          one.erase(here);
        }
        sightings.erase(sightings.begin() + j);
        changed = true;
      }
    }
  }
}

// Why a step must not run the fragment; empty if it may.
std::string WhyNoStepRuns(const Trace& trace, int index) {
  const Fragment& fragment = trace.fragments[index];
  if (WithWhatTheyNeed(trace, {index}).contains(kNoFragment))
    return "it depends on the output of a test or on a list that only a run can tell";
  const auto needs_it = [&](const TestCall& call) { return call.needs.contains(index); };
  if (fragment.kind == Fragment::Kind::kHostChange && trace.calls.size() > 1) {
    return "it changes the interpreter under all the steps; do it in the CI job, before `proctor "
           "test`";
  }
  if (std::ranges::count_if(trace.calls, needs_it) > 1 &&
      RE2::FullMatch(fragment.text, R"((?s)(git (clone|apply)|mv|patch|mkdir [^-]|ln -s )\s?.*)")) {
    return "each step would do it again, and it works only once; do it in the CI job, before "
           "`proctor test`";
  }
  return "";
}

void ReviewFragments(Trace& trace, const Symbols& symbols, Findings& findings) {
  for (int index = 0; index < std::ssize(trace.fragments); ++index) {
    const Fragment& fragment = trace.fragments[index];
    using enum Fragment::Kind;
    const std::string text = symbols.Show(fragment.text);
    if (fragment.may_test)
      findings.wanted.try_emplace(fragment.place, text, "it may be a test, and no step runs it");
    if (fragment.kind < kCheck || fragment.kind == kRequirements) continue;
    if (const std::string reason = WhyNoStepRuns(trace, index); !reason.empty()) {
      findings.problems.try_emplace(fragment.place, text, reason);
      for (TestCall& call : trace.calls) call.needs.erase(index);
      continue;
    }
    const bool is_followed = !trace.calls.empty() && trace.calls.back().needs.contains(index);
    findings.shares_files |= fragment.kind >= kPreparation && is_followed && trace.calls.size() > 1;
    // Nothing that is tested depends on tidying up.
    const bool tidies =
        fragment.kind == kFolder ||
        (fragment.kind == kPreparation && !Contains(text, "exit") && LooksLikeTidying(text));
    if (!tidies)
      findings.wanted.try_emplace(fragment.place, text, "no test follows it, so no step runs it");
  }
}

// pytest with no file but those that a program names.
bool HasUnknownTests(const TestCall& call, const ImportedStep& step, const Symbols& symbols) {
  if (step.rule != "pytest_test" && step.rule != "unittest_test") return false;
  if (step.attributes.contains("paths")) return false;
  const Words& words = call.command.words;
  for (size_t i = 1; i < words.size(); ++i) {
    const bool is_value =
        RE2::FullMatch(words[i - 1], "-[kmnp]|--[\\w-]+") && words[i - 1] != "--verbose";
    if (symbols.Sole(words[i]) != nullptr && symbols.IsComputed(words[i]) && !is_value) return true;
  }
  return false;
}

}  // namespace

std::vector<ImportedStep> StepsOfAPlatform(std::vector<Trace>& traces, Symbols& symbols,
                                           Findings& findings) {
  std::vector<std::vector<Sighting>> tests;
  std::map<std::pair<ImportedStep, int>, size_t> indexes;
  for (Trace& trace : traces) {
    ReviewFragments(trace, symbols, findings);
    findings.notes.insert(trace.notes.begin(), trace.notes.end());
    const Answers answers = AnswersOf(trace);
    std::map<ImportedStep, int> repeats;
    for (const TestCall& call : trace.calls) {
      std::set<int> used;
      const std::optional<ImportedStep> step = ImportStep(trace, call, {}, symbols, used);
      if (!step || HasUnknownTests(call, *step, symbols)) {
        findings.problems.try_emplace(call.place, call.text,
                                      "only a run can tell what it tests, so it has no step");
        continue;
      }
      const auto [found, is_new] = indexes.try_emplace({*step, ++repeats[*step]}, tests.size());
      if (is_new) tests.emplace_back();
      tests[found->second].push_back(
          {&trace, &call, {answers.begin(), answers.begin() + call.conditions.size()}});
    }
  }

  // Whether the script fails on each path that gives the last of these the other answer.
  const auto fails_otherwise = [&](Answers start) {
    start.back().second = !start.back().second;
    return std::ranges::all_of(traces, [&](const Trace& trace) {
      return trace.exit_status != 0 ||
             std::ranges::mismatch(start, AnswersOf(trace)).in1 != start.end();
    });
  };
  for (const Trace& trace : traces) {
    if (trace.exit_status == 0) continue;
    const auto last = std::find_if(trace.fragments.rbegin(), trace.fragments.rend(),
                                   [](const Fragment& one) { return !one.question.empty(); });
    if (last != trace.fragments.rend())
      findings.wanted.try_emplace(last->place, symbols.Show(last->text),
                                  "the script may fail because of this, and no step would");
  }

  std::vector<std::pair<Place, ImportedStep>> steps;
  ChangingAnswers changing_answers;
  for (std::vector<Sighting>& sightings : tests) {
    Simplify(sightings);
    for (const auto& [trace, call, answers] : sightings) {
      std::vector<Gate> gates;
      Answers start;
      for (const int index : call->conditions) {
        start.emplace_back(trace->fragments[index].question, trace->fragments[index].answer);
        if (std::ranges::count(answers, start.back()) > 0)
          gates.push_back({index, fails_otherwise(start)});
      }
      std::set<int> used;
      std::optional<ImportedStep> step = ImportStep(*trace, *call, gates, symbols, used);
      if (!step) {
        findings.problems.try_emplace(
            call->place, call->text,
            "whether it runs depends on what no step can tell, so it has no step");
        continue;
      }
      for (const int index : used) {
        const auto gate = std::ranges::find(gates, index, &Gate::fragment);
        const Fragment& fragment = trace->fragments[index];
        if (fragment.kind >= Fragment::Kind::kCheck || fragment.may_test ||
            (gate != gates.end() && gate->is_required))
          findings.used.insert(fragment.place);
      }
      changing_answers.AddStep(*trace, *call, gates, used);
      steps.emplace_back(call->place, *std::move(step));
    }
  }
  changing_answers.List(symbols, findings.problems);
  // In the script's order.
  std::ranges::stable_sort(steps, {}, [](const auto& step) {
    return step.first.caller > 0 ? step.first.caller : step.first.line;
  });
  std::vector<ImportedStep> ordered;
  for (auto& [place, step] : steps) ordered.push_back(std::move(step));
  return ordered;
}

}  // namespace proctor
