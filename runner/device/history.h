#pragma once

// How long each step held its last lease, so that the queue can start long steps first. It lives in
// the lease folder, outside every cache key. Its size is fixed, so it may forget a step.

#include <string_view>

namespace proctor {

// 0 if it is not known.
double RecallSeconds(int lease_folder, std::string_view step);
void RememberSeconds(int lease_folder, std::string_view step, double seconds);

}  // namespace proctor
