#pragma once

#include <cfenv>

namespace proctor {

// Subnormal numbers must count, even in a process where some library has them flushed to zero.
// Threads started meanwhile inherit the setting.
class DefaultArithmetic {
 public:
  DefaultArithmetic() {
    std::fegetenv(&saved_);
    std::fesetenv(FE_DFL_ENV);
  }
  DefaultArithmetic(const DefaultArithmetic&) = delete;
  ~DefaultArithmetic() { std::fesetenv(&saved_); }

 private:
  std::fenv_t saved_;
};

}  // namespace proctor
