#pragma once

inline void Transpose(const float* in, float* out, int size) {
  for (int row = 0; row < size; ++row) {
    for (int column = 0; column < size; ++column)
      out[column * size + row] = in[row * size + column];
  }
}
