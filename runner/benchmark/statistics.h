#pragma once

// Decides from rounds of paired runs whether a candidate is slower than a tolerance. Pure.
//
// A coin chooses the order within each round. So if the candidate is the reference times a ratio,
// the logarithm of a round's ratio is as likely to lie a given distance above that of the true one
// as below it, whatever the noise, the drift and the outliers. A bet on "above" is then fair, and
// by Ville's inequality the chance that fair bets ever multiply their stake by 1/p is at most p.
// That is why the verdict may be looked at after every round.

#include <array>
#include <cstddef>
#include <vector>

namespace proctor {

// The most that a step risks a false failure, and that one benchmark risks a false pass.
inline constexpr double kRiskOfAWrongVerdict = 0.01;

double MedianOf(std::vector<double> values);

// The evidence that numbers lie above 0.
class Evidence {
 public:
  explicit Evidence(double risk);

  void Add(double number);
  // It stays true.
  bool is_enough() const { return is_enough_; }

 private:
  static constexpr size_t kBetCount = 6;

  double risk_;
  std::array<double, kBetCount> wealth_;
  bool is_enough_ = false;
};

enum class SpeedVerdict { kUndecided, kWithinTolerance, kSlower };

struct RatioInterval {
  double ratio = 1;
  double low = 0;  // 0 and infinity while there are too few rounds for a bound.
  double high = 0;
};

class PairedRounds {
 public:
  // `tolerance` is 0.02 for 2%. The step's benchmarks share its risk of a false failure.
  PairedRounds(double tolerance, size_t benchmarks_in_step);

  // Above 1 if the candidate was slower in this round.
  void Add(double ratio);

  size_t count() const { return logs_.size(); }
  SpeedVerdict verdict() const;
  // The ratios that the rounds have not ruled out. It needs a round.
  RatioInterval Interval() const;

 private:
  // The lowest logarithm that is not ruled out; with a `direction` of -1, the highest.
  double Bound(double direction, double risk) const;

  double limit_;
  double risk_of_failing_;
  std::vector<double> logs_;
  Evidence above_limit_;
  Evidence below_limit_;
};

}  // namespace proctor
