#pragma once

#include <memory>
#include <string>
#include <vector>

#include "runner/process/environment.h"

namespace proctor {

class DriverLibrary;

// Asks NVML whether it holds down the clocks of a step's leased devices. It changes no setting, and
// does nothing for other vendors.
class ThrottleWatch {
 public:
  explicit ThrottleWatch(const Environment& step);
  ~ThrottleWatch();

  void Look();
  // Empty if no look found any throttling.
  std::string Warning() const;

 private:
  std::unique_ptr<DriverLibrary> nvml_;
  std::vector<void*> devices_;
  unsigned long long reasons_ = 0;
  size_t looks_ = 0;
  size_t throttled_looks_ = 0;
};

}  // namespace proctor
