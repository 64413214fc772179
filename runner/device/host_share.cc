#include "runner/device/host_share.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <tuple>

#include "absl/time/clock.h"
#include "runner/base/cores.h"
#include "runner/base/hash.h"
#include "runner/base/text.h"
#include "runner/device/lease_folder.h"

namespace proctor {
namespace {

// The number is the format's version. Releases that differ in it each keep a file.
constexpr char kShareTableName[] = "workers-1";
constexpr size_t kMostSharingSteps = 256;
constexpr absl::Duration kBetweenLooksForTheDead = absl::Milliseconds(100);

struct flock LockOnRow(size_t position) {
  return {.l_type = F_WRLCK, .l_start = static_cast<off_t>(position), .l_len = 1};
}

uint64_t NumberAfter(const std::string& text, std::string_view name, uint64_t otherwise) {
  const size_t at = text.find(name);
  return at == text.npos ? otherwise : std::strtoull(text.c_str() + at + name.size(), nullptr, 10);
}

}  // namespace

int FairCores(int cores, const Demand& own, std::span<const Demand> others) {
  std::vector<int> wants = {static_cast<int>(own.workers)};
  for (const Demand& other : others) {
    const int workers = static_cast<int>(std::min<uint32_t>(other.workers, 1 << 16));
    if (other.is_fixed) cores -= workers;
    if (!other.is_fixed) wants.push_back(workers);
  }
  // The modest are served first, and leave the rest to the others.
  std::ranges::sort(wants);
  int left = static_cast<int>(wants.size());
  for (const int want : wants) {
    if (want >= static_cast<int>(own.workers) || want * left > cores) break;
    cores -= want;
    --left;
  }
  return std::max(1, (cores + left / 2) / left);
}

HostShare::HostShare(const Environment& environment) {
  const absl::StatusOr<UniqueFd> folder = OpenLeaseFolder(environment);
  if (folder.ok()) table_ = OpenSharedFile(folder->get(), kShareTableName);
  for (; table_; ++position_) {
    auto lock = LockOnRow(position_);
    if (position_ == kMostSharingSteps) table_ = UniqueFd();
    if (fcntl(table_.get(), F_OFD_SETLK, &lock) == 0) break;
  }
  struct stat group {};
  stat("/sys/fs/cgroup", &group);
  own_ = {.owner = static_cast<uint64_t>(absl::GetCurrentTimeNanos()), .core_group = group.st_ino};
  WriteRow();
}

void HostShare::WriteRow() {
  std::ignore = pwrite(table_.get(), &own_, sizeof own_, position_ * sizeof own_);
}

std::vector<HostShare::Row> HostShare::OtherRows(absl::Time now) {
  Row rows[kMostSharingSteps];
  const size_t count =
      std::max<ssize_t>(0, pread(table_.get(), rows, sizeof rows, 0)) / sizeof(Row);
  const bool is_due = now - checked_ > kBetweenLooksForTheDead;
  if (is_due) checked_ = now;
  is_alive_.resize(count);
  owners_when_checked_.resize(count);
  std::vector<Row> others;
  for (size_t i = 0; i < count; ++i) {
    if (std::exchange(owners_when_checked_[i], rows[i].owner) != rows[i].owner || is_due) {
      auto lock = LockOnRow(i);
      is_alive_[i] = fcntl(table_.get(), F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
    }
    if (is_alive_[i]) others.push_back(rows[i]);
  }
  return others;
}

void HostShare::SetDevice(std::string_view key, uint64_t free_memory) {
  own_.device = StableHash(key);
  own_.device_memory = free_memory == 0 ? Allowance::kUnlimited : free_memory;
  for (const Row& row : OtherRows(absl::Now())) {
    if (row.device == own_.device)
      own_.device_memory = std::max(own_.device_memory, row.device_memory);
  }
  WriteRow();
}

void HostShare::AssumeFirstDevice(DeviceSettings settings, const Environment& environment) {
  // The other vendors' tools are slow, and tell nothing of memory.
  std::erase_if(settings.vendors, [](const Vendor& vendor) { return !vendor.cuda_driver; });
  if (settings.vendors.empty() || access("/dev/nvidiactl", F_OK) != 0) return;
  const absl::StatusOr<Pool> pool = DiscoverPool(settings, environment);
  if (pool.ok() && !pool->devices.empty())
    SetDevice(pool->devices.front().key, pool->devices.front().free_memory);
}

void HostShare::Publish(const Demand& demand) {
  if (std::exchange(own_.demand, demand) != demand) WriteRow();
}

Allowance HostShare::Allow(absl::Time now) {
  const Demand& demand = own_.demand;
  Allowance allowance;
  std::vector<Demand> on_these_cores;
  uint64_t taken = 0;
  for (const Row& row : OtherRows(now)) {
    const Demand& other = row.demand;
    if (row.core_group == own_.core_group) on_these_cores.push_back(other);
    if (own_.device == 0 || row.device != own_.device) continue;
    const bool has_waited_longer =
        other.awaited_memory > 0 &&
        (demand.awaited_memory == 0 || other.waits_since < demand.waits_since);
    taken += other.idle_memory + other.case_memory + (has_waited_longer ? other.awaited_memory : 0);
    allowance.shares_device = true;
    allowance.device_is_claimed |= other.awaited_memory == Allowance::kUnlimited;
    allowance.device_is_busy |= other.case_memory > 0 || has_waited_longer;
  }
  allowance.cores = FairCores(static_cast<int>(UsableCores()), demand, on_these_cores);
  if (own_.device != 0) allowance.device_capacity = own_.device_memory;
  allowance.device_memory = allowance.device_capacity - std::min(taken, allowance.device_capacity);
  return allowance;
}

uint64_t AvailableHostMemory() {
  const auto read = [](const char* path) { return ReadFile(path).value_or(""); };
  uint64_t available = NumberAfter(read("/proc/meminfo"), "MemAvailable:", 1 << 30) << 10;
  // Versions 2 and 1 of cgroups. The cache of files counts as used, and would give way.
  for (const auto& [limit, facts, used] :
       {std::tuple("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory.stat", "anon "),
        std::tuple("/sys/fs/cgroup/memory/memory.limit_in_bytes",
                   "/sys/fs/cgroup/memory/memory.stat", "total_rss ")}) {
    if (const uint64_t most = NumberAfter(read(limit), "", 0))
      available = std::min(available, most - std::min(most, NumberAfter(read(facts), used, 0)));
  }
  return available;
}

uint64_t OutOfMemoryKills() {
  return NumberAfter(ReadFile("/proc/vmstat").value_or(""), "oom_kill ", 0);
}

}  // namespace proctor
