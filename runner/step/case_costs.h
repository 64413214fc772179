#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "absl/container/flat_hash_map.h"
#include "runner/base/file.h"

namespace proctor {

// What each case of a step took when it last ran. It decides only when and where a case runs, so it
// is outside every cache key, and a file that cannot be read counts as empty.
class CaseCosts {
 public:
  struct Cost {
    float seconds = 0;
    uint32_t memory_mib = 0;  // The peak on the device.
    // It skipped itself for lack of memory with no other case running.
    uint32_t skips_alone = false;
    uint32_t runs_unused = 0;

    uint64_t memory() const { return uint64_t{memory_mib} << 20; }
  };

  void Load(const fs::path& file);
  // For the cases of `label` that are not known yet, from lines of SECONDS, LABEL and ID.
  void AddTimes(const fs::path& file, std::string_view label);
  void Save(const fs::path& file) const;

  const Cost* Find(std::string_view id) const;
  Cost& Update(std::string_view id);
  // Of the cases of the last run.
  double TotalSeconds() const;
  bool UsesDevice() const;

 private:
  // By a hash of the id, which may hold a secret.
  absl::flat_hash_map<uint64_t, Cost> costs_;
};

}  // namespace proctor
