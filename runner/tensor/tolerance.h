#pragma once

#include <optional>
#include <string>

#include "runner/tensor/rule.h"

namespace proctor {

// What the user asked for.
struct ToleranceRequest {
  std::optional<double> atol;
  std::optional<double> rtol;
  bool equal_nan = false;

  // Why the request makes no sense, if it does not.
  std::optional<std::string> Fault() const;

  // An integer reference is exact. Otherwise a bound not given is the default of CoarserDtype.
  Tolerance For(Dtype ref, Dtype out) const;
};

// Of two floats, the one with fewer digits.
Dtype CoarserDtype(Dtype ref, Dtype out);

}  // namespace proctor
