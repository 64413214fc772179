#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "absl/time/time.h"
#include "runner/base/unique_fd.h"
#include "runner/device/pool.h"
#include "runner/process/environment.h"

namespace proctor {

// What a step's workers use and would like to.
struct Demand {
  uint32_t workers = 1;         // Those that it has work for.
  uint32_t is_fixed = true;     // It takes them whatever others need.
  uint64_t idle_memory = 0;     // On its device: the contexts of its processes.
  uint64_t case_memory = 0;     // What its running cases need there; at least 1 for each.
  uint64_t awaited_memory = 0;  // What its longest waiting case needs.
  int64_t waits_since = 0;      // In microseconds of Unix time.
  bool operator==(const Demand&) const = default;
};

// What the host's other steps leave to one step.
struct Allowance {
  static constexpr uint64_t kUnlimited = uint64_t{1} << 50;

  int cores = 1 << 20;
  int processes = 1 << 20;  // That the host's memory has room for.
  uint64_t device_capacity = kUnlimited;
  uint64_t device_memory = kUnlimited;  // That, less what others use and older waiters need.
  bool shares_device = false;
  bool device_is_busy = false;     // Another step's case runs on it, or has waited longer.
  bool device_is_claimed = false;  // Another step needs it for itself.
};

// The cores of a step that wants `own.workers`, if all get an equal part of what the fixed leave.
int FairCores(int cores, const Demand& own, std::span<const Demand> others);

// A step's row in a table of the lease folder, through which the running steps of a host share its
// cores and their devices' memory. The rows are advice: a wrong one costs time, and no verdict. The
// kernel frees a row when its process dies. With no usable folder, the step takes itself to be
// alone.
class HostShare {
 public:
  explicit HostShare(const Environment& environment);

  // `key` is as a lease holds it. Steps that came before know better what was free for all.
  void SetDevice(std::string_view key, uint64_t free_memory);
  // For a step with no lease, whose cases may use a device all the same.
  void AssumeFirstDevice(DeviceSettings settings, const Environment& environment);
  void Publish(const Demand& demand);
  Allowance Allow(absl::Time now);

 private:
  struct Row {
    uint64_t owner = 0;       // Differs from that of the row's last owner.
    uint64_t core_group = 0;  // Steps in different containers have different cores.
    uint64_t device = 0;
    uint64_t device_memory = 0;
    Demand demand;
  };

  void WriteRow();
  std::vector<Row> OtherRows(absl::Time now);

  UniqueFd table_;
  size_t position_ = 0;
  Row own_;
  std::vector<bool> is_alive_;
  std::vector<uint64_t> owners_when_checked_;
  absl::Time checked_ = absl::InfinitePast();
};

// What the host, and the container, can still give without swapping.
uint64_t AvailableHostMemory();
// How many processes the kernel has killed for lack of memory.
uint64_t OutOfMemoryKills();

}  // namespace proctor
