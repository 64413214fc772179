#pragma once

#include <cstddef>

// Adds halves, as a parallel reduction does, so that the error grows with log(count).
inline float PairwiseSum(const float* values, std::size_t count) {
  if (count <= 1) return count == 0 ? 0.0F : values[0];
  return PairwiseSum(values, count / 2) + PairwiseSum(values + count / 2, count - count / 2);
}
