#pragma once

#include "runner/tensor/view.h"

namespace proctor {

// The slow and plainly right comparison that tests hold the fast ones to. It shares none of their
// code: it has its own decoding, rule and statistics.
Comparison ComparePlainly(const TensorView& ref, const TensorView& out, const Tolerance& tolerance);

// The value of the bits of a float of 8 or 16 bits, from the definition of its format.
double DecodePlainly(Dtype dtype, uint32_t bits);

}  // namespace proctor
