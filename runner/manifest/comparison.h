#pragma once

#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "runner/manifest/manifest.h"

namespace proctor {

// One manifest as an accelerator sees it: only the configs whose place contains `place`.
struct ManifestView {
  const KernelManifest& manifest;
  std::string_view place;
};

// What one side has of a kernel and the other side lacks.
struct KernelSurplus {
  // The other side does not list the kernel at all.
  bool whole_kernel = false;
  // Combinations of layout, place and library that the other side has in no data type.
  std::set<std::string> variants;
  // Further data types of the variants that both sides have.
  std::set<std::string> data_types;

  bool empty() const { return variants.empty() && data_types.empty(); }
};

struct KernelComparison {
  std::string name;
  KernelSurplus gained;
  KernelSurplus lost;
};

// Every kernel that either side has on `place`, changed or not, sorted by name.
std::vector<KernelComparison> CompareManifests(const KernelManifest& baseline,
                                               const KernelManifest& target,
                                               std::string_view place);

struct ManifestGate {
  // In lower case.
  std::string place = "gpu";
  bool ignore_data_type_changes = false;
  bool fail_on_removal = false;

  bool Refuses(const KernelComparison& kernel) const;
};

// A kernel of the reference, and how much of it a port has. Layouts and libraries differ between
// vendors by nature, so only data types count.
struct KernelCoverage {
  std::string name;
  std::set<std::string> ported;
  std::set<std::string> lacking;
};

// Sorted by name.
std::vector<KernelCoverage> MeasureCoverage(ManifestView reference, ManifestView port);

}  // namespace proctor
