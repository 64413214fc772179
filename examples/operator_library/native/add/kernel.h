#pragma once

#include "../params.h"

inline float Add(float left, float right, AddParam param) { return left + param.alpha * right; }
