#pragma once

// How long each step took last time, so that long steps can start first. It is a file in `folder`,
// outside every cache key. Its size is fixed, so it may forget a step.

#include <string_view>

namespace proctor {

// 0 if it is not known.
double RecallSeconds(int folder, std::string_view step);
void RememberSeconds(int folder, std::string_view step, double seconds);

}  // namespace proctor
