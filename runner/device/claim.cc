#include "runner/device/claim.h"

#include "absl/strings/str_join.h"
#include "runner/base/text.h"
#include "runner/device/amounts.h"

namespace proctor {

double UnixSeconds(absl::Time time) { return absl::ToDoubleSeconds(time - absl::UnixEpoch()); }

std::string DescribeNeeds(const Claim& claim) {
  std::vector<std::string> parts;
  if (claim.least > 0) parts.push_back(Count(claim.least, "device"));
  if (claim.memory > 0) parts.push_back(Cat(FormatMemory(claim.memory), " of free memory"));
  for (const std::string& lock : claim.locks) parts.push_back(Cat("the lock ", lock));
  return absl::StrJoin(parts, " and ");
}

}  // namespace proctor
