#pragma once

#include <algorithm>

// Works in strips, so that it fills each cache line of `out` in one go.
inline void Transpose(const float* in, float* out, int size) {
  constexpr int kStrip = 8;
  for (int first = 0; first < size; first += kStrip) {
    const int last = std::min(first + kStrip, size);
    for (int column = 0; column < size; ++column) {
      for (int row = first; row < last; ++row) out[column * size + row] = in[row * size + column];
    }
  }
}
