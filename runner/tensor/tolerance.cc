#include "runner/tensor/tolerance.h"

#include <utility>

namespace proctor {

std::optional<std::string> ToleranceRequest::Fault() const {
  for (const auto& [name, bound] : {std::pair("atol", atol), std::pair("rtol", rtol)}) {
    if (bound && !(std::isfinite(*bound) && *bound >= 0)) {
      return std::string(name) + " must be a finite number, 0 or more";
    }
  }
  return std::nullopt;
}

Tolerance ToleranceRequest::For(Dtype ref, Dtype out) const {
  if (IsInteger(ref)) return {};
  const DtypeFacts& defaults = FactsOf(CoarserDtype(ref, out));
  return {atol.value_or(defaults.atol), rtol.value_or(defaults.rtol), equal_nan};
}

Dtype CoarserDtype(Dtype ref, Dtype out) {
  if (IsInteger(out)) return ref;
  const auto part = [](Dtype dtype) {
    if (!IsComplex(dtype)) return dtype;
    return dtype == Dtype::kComplex64 ? Dtype::kFloat32 : Dtype::kFloat64;
  };
  return part(out) < part(ref) ? out : ref;
}

}  // namespace proctor
