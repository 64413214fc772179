#include "runner/benchmark/statistics.h"

#include <algorithm>
#include <cmath>
#include <limits>

namespace proctor {
namespace {

// It multiplies its wealth by 1 + stake * tanh(number / scale), so an outlier costs at most the
// stake.
struct Bet {
  double stake;
  double scale;
};

// Bold ones decide quiet benchmarks in a few rounds, and timid ones outlast noise and outliers.
// The choice affects only how soon a verdict comes.
constexpr std::array<Bet, 6> kBets = {
    {{0.98, 0.002}, {0.98, 0.015}, {0.9, 0.03}, {0.6, 0.01}, {0.5, 0.08}, {0.2, 0.03}}};

// Far beyond any ratio, and any scale.
constexpr double kFarthestLog = 40;
constexpr int kBisections = 32;

}  // namespace

double MedianOf(std::vector<double> values) {
  std::ranges::sort(values);
  return (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
}

Evidence::Evidence(double risk) : risk_(risk) {
  static_assert(kBets.size() == kBetCount);
  wealth_.fill(1.0 / kBetCount);
}

void Evidence::Add(double number) {
  if (is_enough_) return;
  double total = 0;
  for (size_t i = 0; i < kBetCount; ++i) {
    total += wealth_[i] *= 1 + kBets[i].stake * std::tanh(number / kBets[i].scale);
  }
  is_enough_ = total * risk_ >= 1;
}

PairedRounds::PairedRounds(double tolerance, size_t benchmarks_in_step)
    : limit_(std::log1p(tolerance)),
      risk_of_failing_(kRiskOfAWrongVerdict / std::max<size_t>(benchmarks_in_step, 1)),
      above_limit_(risk_of_failing_),
      below_limit_(kRiskOfAWrongVerdict) {}

void PairedRounds::Add(double ratio) {
  logs_.push_back(std::log(ratio));
  above_limit_.Add(logs_.back() - limit_);
  below_limit_.Add(limit_ - logs_.back());
}

SpeedVerdict PairedRounds::verdict() const {
  if (above_limit_.is_enough()) return SpeedVerdict::kSlower;
  return below_limit_.is_enough() ? SpeedVerdict::kWithinTolerance : SpeedVerdict::kUndecided;
}

double PairedRounds::Bound(double direction, double risk) const {
  const auto is_ruled_out = [&](double bound) {
    Evidence evidence(risk);
    for (const double log : logs_) evidence.Add(direction * log - bound);
    return evidence.is_enough();
  };
  double out = -kFarthestLog, in = kFarthestLog;
  if (!is_ruled_out(out)) return -direction * std::numeric_limits<double>::infinity();
  for (int i = 0; i < kBisections; ++i) {
    const double middle = (out + in) / 2;
    (is_ruled_out(middle) ? out : in) = middle;
  }
  return direction * out;
}

RatioInterval PairedRounds::Interval() const {
  // The lower bound of a pass fails no step, so it need not allow for the other benchmarks.
  const bool has_passed = verdict() == SpeedVerdict::kWithinTolerance;
  double low = Bound(1, has_passed ? kRiskOfAWrongVerdict : risk_of_failing_);
  double high = Bound(-1, kRiskOfAWrongVerdict);
  const double median = MedianOf(logs_);
  // They cross if the ratio changed on the way. The bound that gave the verdict then stands.
  if (low > high && verdict() == SpeedVerdict::kSlower) high = std::max(low, median);
  if (low > high) low = std::min(high, median);
  return {std::exp(std::clamp(median, low, high)), std::exp(low), std::exp(high)};
}

}  // namespace proctor
