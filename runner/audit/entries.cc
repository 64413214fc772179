#include "runner/audit/entries.h"

#include <algorithm>

#include "re2/re2.h"
#include "runner/base/cores.h"
#include "runner/base/parallel.h"
#include "runner/base/sort_distinct.h"
#include "runner/platform/matcher.h"
#include "runner/platform/pattern.h"

namespace proctor {
namespace {

// Past this many ids with a pattern's prefix, the matcher's index is quicker than a scan of them.
constexpr size_t kLongestScan = 2048;
constexpr int kLongestRegexPrefix = 256;
constexpr size_t kFewestCasesForAThread = 50'000;

// Tries the `chosen` patterns on each case's id, or on its alias if it has one.
void MatchThroughIndex(std::span<const size_t> chosen, const Evidence& evidence, bool by_alias,
                       std::vector<MatchedPattern>& patterns) {
  if (chosen.empty()) return;
  const std::vector<Skip> entries = NumberedEntries(patterns, chosen);
  using Hits = std::vector<std::pair<int, uint32_t>>;
  const auto match = [&](size_t first, size_t end) {
    const SkipMatcher matcher(entries);
    Hits hits;
    for (size_t i = first; i < end; ++i) {
      const Observation& one = evidence.cases[i];
      if (by_alias && one.alias == 0) continue;
      const std::string_view id = by_alias ? std::string_view{evidence.texts[one.alias]} : one.id;
      for (const SkipMatch& hit : matcher.All(evidence.LabelOf(one), id)) {
        hits.emplace_back(hit.pattern->where.line, i);
      }
    }
    return hits;
  };
  const size_t size = evidence.cases.size();
  const size_t threads = std::clamp<size_t>(size / kFewestCasesForAThread, 1, UsableCores());
  std::vector<Hits> parts(threads);
  ForEachInParallel(threads, threads, [&](size_t i) {
    parts[i] = match(size * i / threads, size * (i + 1) / threads);
  });
  for (const Hits& part : parts) {
    for (const auto& [pattern, index] : part) patterns[pattern].cases.push_back(index);
  }
}

void MatchWholeSteps(std::span<const size_t> chosen, const Evidence& evidence,
                     std::vector<MatchedPattern>& patterns) {
  if (chosen.empty()) return;
  std::vector<std::vector<size_t>> of_step(evidence.steps.size());
  for (size_t step = 0; step < of_step.size(); ++step) {
    const std::string& label = evidence.steps[step].label;
    std::ranges::copy_if(chosen, std::back_inserter(of_step[step]), [&](size_t i) {
      return StepMatches(patterns[i].pattern->text, label) &&
             HoldsForStep(patterns[i].skip->steps, label);
    });
  }
  for (const Observation& one : evidence.cases) {
    for (const size_t i : of_step[one.step]) patterns[i].cases.push_back(evidence.IndexOf(one));
  }
}

// Returns false, and does nothing, if the pattern's prefix does not narrow the search enough.
bool MatchByPrefix(const Evidence& evidence, MatchedPattern& matched) {
  const std::string& text = matched.pattern->text;
  std::string prefix(FixedPrefix(text)), highest;
  std::optional<RE2> regex;
  if (KindOf(text) == PatternKind::kRegex) {
    regex.emplace(RegexFor(text), RE2::Quiet);
    if (!regex->PossibleMatchRange(&prefix, &highest, kLongestRegexPrefix)) return false;
    prefix.erase(std::ranges::mismatch(prefix, highest).in1, prefix.end());
  }
  const std::span<const Observation> candidates = evidence.StartingWith(prefix);
  if (prefix != text && candidates.size() > kLongestScan) return false;
  for (const Observation& one : candidates) {
    if ((regex ? RE2::FullMatch({one.id.data(), one.id.size()}, *regex)
               : IdMatches(text, one.id)) &&
        HoldsForStep(matched.skip->steps, evidence.LabelOf(one))) {
      matched.cases.push_back(evidence.IndexOf(one));
    }
  }
  return true;
}

void KeepToExactIds(const Evidence& evidence, MatchedPattern& matched) {
  if (matched.cases.size() == 1 && evidence.cases[matched.cases[0]].id == matched.pattern->text)
    return;
  ExactUses exact(matched.pattern->text, evidence);
  for (const uint32_t index : matched.cases) exact.Notice(evidence.cases[index]);
  if (exact.empty()) return;
  std::erase_if(matched.cases, [&](uint32_t index) { return exact.Spare(evidence.cases[index]); });
}

// Steps often divide a file between them with -k. Then the step that runs a case speaks for it.
void DropCasesThatAnotherStepRuns(const Evidence& evidence, CaseSet& cases) {
  CaseSet kept;
  for (auto first = cases.begin(), end = first; first != cases.end(); first = end) {
    bool is_run = false;
    for (; end != cases.end() && evidence.cases[*end].id == evidence.cases[*first].id; ++end) {
      is_run |= evidence.cases[*end].reported;
    }
    std::copy_if(first, end, std::back_inserter(kept), [&](uint32_t index) {
      return !is_run || evidence.cases[index].reported || !evidence.cases[index].deselected;
    });
  }
  cases = std::move(kept);
}

}  // namespace

ExactUses::ExactUses(std::string_view pattern, const Evidence& evidence)
    : pattern_(pattern), evidence_(evidence) {
  for (const Observation& one : evidence.StartingWith(pattern)) {
    if (one.id != pattern) break;
    Notice(one);
  }
}

void ExactUses::Notice(const Observation& one) {
  if ((one.id == pattern_ || evidence_.texts[one.alias] == pattern_) &&
      KindOf(pattern_) == PatternKind::kId) {
    steps_.insert(one.step);
  }
}

bool ExactUses::Spare(const Observation& one) const {
  return steps_.contains(one.step) && !ExactIdMatches(pattern_, one.id) &&
         !ExactIdMatches(pattern_, evidence_.texts[one.alias]);
}

std::vector<Skip> NumberedEntries(std::span<const MatchedPattern> patterns,
                                  std::span<const size_t> chosen) {
  std::vector<Skip> entries;
  entries.reserve(chosen.size());
  for (const size_t i : chosen) {
    entries.push_back({.steps = patterns[i].skip->steps,
                       .tests = {{patterns[i].pattern->text, {"", static_cast<int>(i)}}}});
  }
  return entries;
}

std::vector<MatchedPattern> MatchPatterns(std::span<const Skip> skips, const Evidence& evidence) {
  std::vector<MatchedPattern> patterns;
  std::vector<size_t> of_steps, of_ids, unanchored;
  for (const Skip& skip : skips) {
    for (const SkipPattern& pattern : skip.tests) {
      const size_t index = patterns.size();
      MatchedPattern& matched = patterns.emplace_back(MatchedPattern{&skip, &pattern});
      const PatternKind kind = KindOf(pattern.text);
      (kind == PatternKind::kStep ? of_steps : of_ids).push_back(index);
      if (kind != PatternKind::kStep && !MatchByPrefix(evidence, matched))
        unanchored.push_back(index);
    }
  }
  MatchWholeSteps(of_steps, evidence, patterns);
  MatchThroughIndex(unanchored, evidence, /*by_alias=*/false, patterns);
  if (std::ranges::any_of(evidence.cases, [](const Observation& one) { return one.alias != 0; })) {
    MatchThroughIndex(of_ids, evidence, /*by_alias=*/true, patterns);
    for (MatchedPattern& matched : patterns) SortDistinct(matched.cases);
  }
  for (const size_t i : of_ids) KeepToExactIds(evidence, patterns[i]);
  if (std::ranges::any_of(evidence.cases, [](const Observation& one) { return one.deselected; })) {
    for (MatchedPattern& matched : patterns) DropCasesThatAnotherStepRuns(evidence, matched.cases);
  }
  return patterns;
}

}  // namespace proctor
