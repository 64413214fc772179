#include "runner/device/describe_pool.h"

#include <algorithm>

#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/time/clock.h"
#include "runner/base/cores.h"
#include "runner/base/text.h"
#include "runner/device/amounts.h"

namespace proctor {
namespace {

constexpr int kWaitersPerDevice = 4;

using Row = std::vector<std::string>;

std::string Aligned(const std::vector<Row>& rows) {
  std::vector<size_t> widths(rows.front().size());
  for (const Row& row : rows) {
    for (size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
  }
  std::string text;
  for (const Row& row : rows) {
    std::string line;
    for (size_t i = 0; i < row.size(); ++i) {
      Append(line, absl::StrFormat("%-*s", widths[i] + 2, row[i].empty() ? "-" : row[i]));
    }
    Append(text, Trim(line), "\n");
  }
  return text;
}

std::string Claimant(const Claim& claim) {
  const double now = UnixSeconds(absl::Now());
  return absl::StrFormat("%s (%s, %.0f s)", claim.step, claim.user, now - claim.since);
}

Row DeviceRow(const Device& device, const std::vector<Claim>& claims) {
  std::vector<std::string> holders;
  for (const Claim& claim : claims) {
    if (claim.granted && std::ranges::count(claim.devices, device.key, &Candidate::key) > 0) {
      holders.push_back(Claimant(claim));
    }
  }
  // Of a device that is only listed, nothing is known.
  const char* health = device.model.empty() ? "unknown" : "ok";
  return {device.id,
          device.model,
          device.arch,
          device.memory == 0 ? "" : FormatMemory(device.memory),
          device.memory == 0 ? "" : FormatMemory(device.free_memory),
          device.fault.empty() ? health : Cat("unhealthy: ", device.fault),
          absl::StrJoin(holders, ", ")};
}

}  // namespace

int StepsInFlight(const Pool& pool, int slots_per_device) {
  // Steps with no lease need the cores, and do not keep them busy all the time.
  return std::max(static_cast<int>(pool.devices.size()) * (slots_per_device + kWaitersPerDevice),
                  static_cast<int>(UsableCores() * 5 / 4));
}

std::string DescribePool(const Pool& pool, int slots_per_device, const std::vector<Claim>& claims) {
  std::string text;
  if (pool.devices.empty()) {
    text = Cat("No devices: ", pool.why_empty, ".\n");
  } else {
    std::vector<Row> rows = {{"ID", "MODEL", "ARCH", "MEMORY", "FREE", "HEALTH", "HELD BY"}};
    for (const Device& device : pool.devices) rows.push_back(DeviceRow(device, claims));
    text = Cat(pool.vendor.name, ": ", Count(pool.devices.size(), "device"), " with ",
               Count(slots_per_device, "slot"), " each", pool.driver.empty() ? "" : ", driver ",
               pool.driver, "\n\n", Aligned(rows));
  }
  std::string others;
  for (const Claim& claim : claims) {
    if (!claim.granted) {
      Append(others, Claimant(claim), " waits for ", DescribeNeeds(claim), "\n");
    } else if (!claim.locks.empty()) {
      Append(others, Claimant(claim), " holds the lock ", absl::StrJoin(claim.locks, " and "),
             "\n");
    }
  }
  if (!others.empty()) Append(text, "\n", others);
  if (pool.devices.empty()) return text;
  const int jobs = StepsInFlight(pool, slots_per_device);
  return Cat(text, "\n# For .bazelrc: these keep the pool busy under plain `bazel test`.\n",
             "test --jobs=", jobs, "\ntest --local_test_jobs=", jobs, "\n");
}

}  // namespace proctor
