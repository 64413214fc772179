#pragma once

#include <string_view>

#include "runner/base/unique_fd.h"

namespace proctor {

// How long each step took last time, so that long steps can start first. It is a file in `folder`,
// outside every cache key. Its size is fixed, so it may forget a step.
class History {
 public:
  explicit History(int folder);

  // 0 if it is not known.
  double RecallSeconds(std::string_view step) const;
  void RememberSeconds(std::string_view step, double seconds) const;

 private:
  UniqueFd file_;
};

}  // namespace proctor
