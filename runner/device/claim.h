#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "absl/time/time.h"

namespace proctor {

// A device that would suit a claim, as its claimant last saw it.
struct Candidate {
  std::string key;
  uint64_t memory = 0;
  uint64_t free_memory = 0;
  // Set by the grant: what was in use then and that no claim had reserved.
  uint64_t unreserved_use = 0;
  bool operator==(const Candidate&) const = default;
};

// What one step waits for or holds. Any process can decide a claim from this alone.
struct Claim {
  int64_t ticket = 0;  // Rises in order of arrival.
  std::string step;
  std::string user;
  std::vector<Candidate> devices;  // Once granted, only those that it holds.
  int least = 0;
  int most = 0;
  int slots = 1;        // How many claims it tolerates on a device, itself included.
  uint64_t memory = 0;  // On each device.
  std::vector<std::string> locks;
  int port = 0;
  double expected_seconds = 0;  // How long it held its last lease; 0 if that is not known.
  double since = 0;             // Unix time of its arrival, and then of its grant.
  double hurry_from = 0;        // Unix time from which its timeout presses; 0 if it has none.
  int overtaken = 0;            // By later arrivals that wanted the same things.
  bool granted = false;
  std::string later_fields;  // What a later release has added, as a JSON object; or empty.
  bool operator==(const Claim&) const = default;
};

// As a claim holds its times.
double UnixSeconds(absl::Time time);

// "2 devices and the lock port".
std::string DescribeNeeds(const Claim& claim);

}  // namespace proctor
