#include "runner/benchmark/statistics.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <iostream>
#include <random>

namespace proctor {
namespace {

constexpr int kBenchmarksInAStep = 20;

struct Host {
  const char* name;
  double noise;         // Between processes.
  double drift = 0;     // The step of a random walk, for each process.
  double outliers = 0;  // The share of processes that are 10 to 70% slower.
  double second_runs_slower = 0;
  double slow_mode = 0;  // Half of all processes are this much slower.
};

// The noise of a 7 µs kernel on an H100.
constexpr Host kHosts[] = {{"measured noise", 0.016},
                           {"with drift", 0.016, 0.005},
                           {"with outliers", 0.016, 0, 0.05},
                           {"with drift, outliers and an order effect", 0.016, 0.005, 0.05, 0.01}};

// `./dev bench speed_gate` asks for more.
int SimulatedSteps() {
  const char* steps = std::getenv("SIMULATED_STEPS");
  return steps != nullptr ? std::atoi(steps) : 200;
}

// As the gate does, it looks after each round and stops once all are decided.
std::vector<PairedRounds> SimulateStep(const Host& host, const std::vector<double>& ratios,
                                       size_t most_rounds, std::mt19937_64& random) {
  std::normal_distribution<double> normal;
  std::uniform_real_distribution<double> uniform;
  std::vector<PairedRounds> benchmarks(ratios.size(), PairedRounds(0.02, ratios.size()));
  double level = 0;
  while (benchmarks[0].count() < most_rounds &&
         std::ranges::count(benchmarks, SpeedVerdict::kUndecided, &PairedRounds::verdict) > 0) {
    std::vector<double> measured = ratios;
    const bool candidate_is_first = random() % 2 == 0;
    for (const bool is_first : {true, false}) {
      level += host.drift * normal(random);
      const double outlier = uniform(random) < host.outliers ? 0.1 + 0.6 * uniform(random) : 0;
      const double shared = level + std::log1p(outlier) + (is_first ? 0 : host.second_runs_slower);
      for (double& ratio : measured) {
        const double own = host.noise * normal(random) + (random() % 2) * host.slow_mode;
        ratio *= std::exp((is_first == candidate_is_first ? 1 : -1) * (shared + own));
      }
    }
    for (size_t i = 0; i < ratios.size(); ++i) benchmarks[i].Add(measured[i]);
  }
  return benchmarks;
}

bool Fails(const std::vector<PairedRounds>& step) {
  return std::ranges::count(step, SpeedVerdict::kSlower, &PairedRounds::verdict) > 0;
}

TEST(SimulatedSteps, PassEqualProgramsAndCatchFivePercentInOneOfTwenty) {
  const int steps = SimulatedSteps();
  for (const Host& host : kHosts) {
    std::mt19937_64 random(1);
    std::vector<double> ratios(kBenchmarksInAStep, 1), rounds;
    int false_alarms = 0, caught = 0, undecided = 0;
    for (int i = 0; i < steps; ++i) {
      ratios[0] = 1;
      const std::vector<PairedRounds> equal = SimulateStep(host, ratios, 100, random);
      false_alarms += Fails(equal);
      undecided += std::ranges::count(equal, SpeedVerdict::kUndecided, &PairedRounds::verdict);
      rounds.push_back(equal[0].count());
      ratios[0] = 1.05;
      caught += SimulateStep(host, ratios, 100, random)[0].verdict() == SpeedVerdict::kSlower;
    }
    std::cout << "simulated, " << host.name << ": of " << steps << " steps, " << false_alarms
              << " equal ones failed and " << caught << " slower ones were caught; median "
              << MedianOf(rounds) << " rounds; " << undecided << " equal benchmarks undecided\n";
    EXPECT_LE(false_alarms, steps * 0.01) << host.name;
    EXPECT_GE(caught, steps * 0.95) << host.name;
    EXPECT_LE(undecided, steps * kBenchmarksInAStep * 0.05) << host.name;
  }
}

// The hardest case for the stated risks: every benchmark lies on the tolerance itself.
TEST(SimulatedSteps, KeepTheirRisksWhateverTheNoise) {
  for (const Host& host : {kHosts[3], Host{"loud", 0.2}, Host{"two modes", 0.0001, 0, 0, 0, 0.05},
                           Host{"order alone", 0.0001, 0, 0, 0.1}}) {
    std::mt19937_64 random(2);
    constexpr int kSteps = 400;
    int failed = 0, passed = 0;
    for (int i = 0; i < kSteps; ++i) {
      const std::vector<PairedRounds> step = SimulateStep(host, std::vector(5, 1.02), 60, random);
      failed += Fails(step);
      passed += step[0].verdict() == SpeedVerdict::kWithinTolerance;
    }
    // 4 are allowed for; a count of 10 would come by chance under once in 100.
    EXPECT_LT(failed, 10) << host.name;
    EXPECT_LT(passed, 10) << host.name;
  }
}

TEST(PairedRounds, HaveAnIntervalThatHoldsTheRatioAndAgreesWithTheVerdict) {
  std::mt19937_64 random(3);
  int missed = 0;
  for (int i = 0; i < 200; ++i) {
    const double ratio = 0.95 + i * 0.0006;
    const PairedRounds rounds = SimulateStep(kHosts[3], {ratio}, 40, random)[0];
    const RatioInterval interval = rounds.Interval();
    missed += ratio < interval.low || ratio > interval.high;
    EXPECT_TRUE(interval.low <= interval.ratio && interval.ratio <= interval.high);
    EXPECT_EQ(interval.low > 1.02, rounds.verdict() == SpeedVerdict::kSlower);
    EXPECT_EQ(interval.high < 1.02, rounds.verdict() == SpeedVerdict::kWithinTolerance);
  }
  EXPECT_LE(missed, 4);
}

size_t RoundsToDecide(double ratio, size_t benchmarks) {
  PairedRounds rounds(0.02, benchmarks);
  while (rounds.verdict() == SpeedVerdict::kUndecided) rounds.Add(ratio);
  EXPECT_TRUE(rounds.Interval().low > 0 && std::isfinite(rounds.Interval().high));
  return rounds.count();
}

TEST(PairedRounds, NeedMoreToFailOneOfMany) {
  EXPECT_EQ(RoundsToDecide(1, 1), 9);
  EXPECT_EQ(RoundsToDecide(1, 20), 9);
  EXPECT_EQ(RoundsToDecide(2, 1), 8);
  EXPECT_EQ(RoundsToDecide(2, 20), 13);
}

TEST(PairedRounds, HaveNoBoundAfterAFew) {
  PairedRounds rounds(0.02, 1);
  for (int i = 0; i < 5; ++i) rounds.Add(3);
  EXPECT_EQ(rounds.verdict(), SpeedVerdict::kUndecided);
  EXPECT_DOUBLE_EQ(rounds.Interval().ratio, 3);
  EXPECT_EQ(rounds.Interval().low, 0);
  EXPECT_EQ(rounds.Interval().high, INFINITY);
}

}  // namespace
}  // namespace proctor
