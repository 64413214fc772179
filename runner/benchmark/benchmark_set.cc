#include "runner/benchmark/benchmark_set.h"

#include <algorithm>

#include "runner/base/text.h"
#include "runner/report/benchmarks.h"

namespace proctor {
namespace {

using Ending = std::pair<Outcome, Detail>;

bool IsIn(const Figure* figure, Figure::State state) {
  return figure != nullptr && figure->state == state;
}

std::string WhyItHasNoValue(const Figure* figure, std::string_view role) {
  return figure == nullptr ? Cat("it is missing from the ", role, "'s results")
                           : Cat("the ", role, " skipped it: ", figure->reason);
}

std::optional<Ending> WhyNotCompared(const Figure* reference, const Figure* candidate,
                                     size_t round) {
  using enum Figure::State;
  const auto error = [](const char* type, std::string message) {
    return Ending(Outcome::kError, {type, std::move(message)});
  };
  if (IsIn(candidate, kError))
    return error("benchmark-error", "the candidate reports an error: " + candidate->reason);
  if (IsIn(reference, kError))
    return error("benchmark-error", "the reference reports an error: " + reference->reason);
  const bool has_reference = IsIn(reference, kMeasured);
  if (has_reference && IsIn(candidate, kMeasured)) {
    if (reference->higher_is_better != candidate->higher_is_better)
      return error("benchmark-error", "the two commands disagree on whether higher is better");
    if (reference->unit == candidate->unit) return std::nullopt;
    return error("benchmark-error", Cat("the reference's unit is \"", reference->unit,
                                        "\" and the candidate's is \"", candidate->unit, "\""));
  }
  const std::string why = has_reference || (round == 1 && !IsIn(candidate, kMeasured))
                              ? WhyItHasNoValue(candidate, "candidate")
                              : WhyItHasNoValue(reference, "reference");
  if (round > 1) return error("missing", Cat(why, ", in round ", round));
  if (has_reference) return error("missing", why);
  return Ending(Outcome::kSkipped, {"not-compared", why});
}

}  // namespace

void BenchmarkSet::AddRound(std::span<const Figure> reference, std::span<const Figure> candidate) {
  ++rounds_;
  const size_t known = benchmarks_.size();
  std::vector<std::array<const Figure*, 2>> pairs(known);
  for (const int side : {0, 1}) {
    for (const Figure& figure : side == 0 ? reference : candidate) {
      const auto [place, is_new] = places_.try_emplace(figure.name, benchmarks_.size());
      if (is_new) {
        benchmarks_.push_back({figure.name});
        pairs.emplace_back();
      }
      pairs[place->second][side] = &figure;
    }
  }
  if (benchmarks_.size() > known) SetTolerances();
  for (size_t i = 0; i < pairs.size(); ++i) Take(benchmarks_[i], pairs[i][0], pairs[i][1]);
}

void BenchmarkSet::SetTolerances() {
  std::vector<std::string> ids;
  for (const Benchmark& benchmark : benchmarks_) ids.push_back(Cat(label_, "::", benchmark.name));
  const std::map<std::string, double> tolerances = tolerances_of_(ids);
  for (size_t i = 0; i < ids.size(); ++i) {
    if (tolerances.contains(ids[i])) benchmarks_[i].tolerance = tolerances.at(ids[i]);
  }
  compared_ = tolerances.size();
}

void BenchmarkSet::Take(Benchmark& benchmark, const Figure* reference, const Figure* candidate) {
  if (!benchmark.tolerance || benchmark.ending) return;
  benchmark.ending = WhyNotCompared(reference, candidate, rounds_);
  if (benchmark.ending) return;
  if (!benchmark.rounds) benchmark.rounds.emplace(*benchmark.tolerance, compared_);
  benchmark.unit = reference->unit;
  benchmark.reference_values.push_back(reference->value);
  benchmark.candidate_values.push_back(candidate->value);
  benchmark.rounds->Add(reference->higher_is_better ? reference->value / candidate->value
                                                    : candidate->value / reference->value);
}

size_t BenchmarkSet::CountOf(SpeedVerdict verdict) const {
  return std::ranges::count_if(benchmarks_, [&](const Benchmark& benchmark) {
    return benchmark.rounds && !benchmark.ending && benchmark.rounds->verdict() == verdict;
  });
}

bool BenchmarkSet::DecidedNothing() const {
  const auto is_error = [](const Benchmark& benchmark) {
    return benchmark.ending && IsRed(benchmark.ending->first);
  };
  return compared_ > 0 && std::ranges::none_of(benchmarks_, is_error) &&
         CountOf(SpeedVerdict::kSlower) + CountOf(SpeedVerdict::kWithinTolerance) == 0;
}

std::string BenchmarkSet::SlowerWithTooFewRounds() const {
  for (const Benchmark& benchmark : benchmarks_) {
    if (!benchmark.rounds || benchmark.ending) continue;
    const RatioInterval interval = benchmark.rounds->Interval();
    if (interval.low == 0 && interval.ratio > 1 + *benchmark.tolerance) return benchmark.name;
  }
  return "";
}

Case BenchmarkSet::CaseOf(const Benchmark& benchmark) const {
  Case result{.id = Cat(label_, "::", benchmark.name), .classname = label_, .name = benchmark.name};
  if (benchmark.ending) {
    std::tie(result.outcome, result.detail) = *benchmark.ending;
    return result;
  }
  if (!benchmark.rounds) {
    result.outcome = Outcome::kSkipped;
    result.detail = {"not-compared", "the step leaves it out"};
    return result;
  }
  const RatioInterval interval = benchmark.rounds->Interval();
  const BenchmarkFigures figures{.ratio = interval.ratio,
                                 .low = interval.low,
                                 .high = interval.high,
                                 .tolerance = *benchmark.tolerance,
                                 .rounds = benchmark.rounds->count(),
                                 .reference = MedianOf(benchmark.reference_values),
                                 .candidate = MedianOf(benchmark.candidate_values),
                                 .unit = benchmark.unit};
  result.properties = figures.ToProperties();
  const SpeedVerdict verdict = benchmark.rounds->verdict();
  if (verdict == SpeedVerdict::kWithinTolerance) {
    result.output = figures.InWords() + "\n";
  } else if (verdict == SpeedVerdict::kSlower) {
    result.outcome = Outcome::kFailed;
    result.detail = {"slower", "the candidate is slower: " + figures.InWords()};
  } else {
    result.outcome = Outcome::kSkipped;
    result.detail = {kUndecided, "undecided: " + figures.InWords()};
  }
  return result;
}

std::vector<Case> BenchmarkSet::Cases() const {
  std::vector<Case> cases;
  for (const Benchmark& benchmark : benchmarks_) cases.push_back(CaseOf(benchmark));
  return cases;
}

}  // namespace proctor
