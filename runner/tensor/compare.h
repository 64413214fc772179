#pragma once

// Compares tensors in host memory, on several threads. The shapes must be equal.

#include "runner/tensor/findings.h"
#include "runner/tensor/vector_loops.h"
#include "runner/tensor/view.h"

namespace proctor {

Comparison Compare(const TensorView& ref, const TensorView& out, const Tolerance& tolerance,
                   const VectorLoops& loops = SupportedVectorLoops().front());

// Whether a candidate that wrote only zeros would match `ref`.
bool ZerosWouldMatch(const TensorView& ref, const Tolerance& tolerance);

}  // namespace proctor
