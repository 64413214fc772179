#pragma once

#include "../params.h"

inline float Multiply(float left, float right, MultiplyParam param) {
  return left * right * param.scale;
}
