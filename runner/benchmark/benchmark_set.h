#pragma once

#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "runner/benchmark/result_file.h"
#include "runner/benchmark/statistics.h"
#include "runner/junit/model.h"

namespace proctor {

// Pairs the figures of each round by name, and makes a case of each benchmark. Pure.
class BenchmarkSet {
 public:
  // Takes all ids, and gives the tolerances of those that the step does not leave out.
  using TolerancesOf = std::function<std::map<std::string, double>(std::span<const std::string>)>;

  BenchmarkSet(std::string label, TolerancesOf tolerances_of)
      : label_(std::move(label)), tolerances_of_(std::move(tolerances_of)) {}

  // The first round says which benchmarks there are.
  void AddRound(std::span<const Figure> reference, std::span<const Figure> candidate);

  size_t rounds() const { return rounds_; }
  // Of those that the step does not leave out.
  size_t CountOf(SpeedVerdict verdict) const;
  // There are benchmarks that count, and none has a verdict or an error.
  bool DecidedNothing() const;
  // The name of one that looks slower, while no slowdown at all could be proved yet; else empty.
  // A failure among many takes more rounds than a pass, so the others may have passed by then.
  std::string SlowerWithTooFewRounds() const;

  std::vector<Case> Cases() const;

 private:
  struct Benchmark {
    std::string name;
    std::optional<double> tolerance;
    std::optional<PairedRounds> rounds;
    std::vector<double> reference_values;
    std::vector<double> candidate_values;
    std::string unit;
    // Set once it cannot be compared.
    std::optional<std::pair<Outcome, Detail>> ending;
  };

  void SetTolerances();
  void Take(Benchmark& benchmark, const Figure* reference, const Figure* candidate);
  Case CaseOf(const Benchmark& benchmark) const;

  std::string label_;
  TolerancesOf tolerances_of_;
  std::vector<Benchmark> benchmarks_;
  std::map<std::string, size_t> places_;
  size_t rounds_ = 0;
  size_t compared_ = 0;
};

}  // namespace proctor
