#include "runner/manifest/comparison.h"

#include <algorithm>

#include "runner/base/text.h"

namespace proctor {
namespace {

using ConfigList = std::vector<const KernelConfig*>;

// Sorted.
ConfigList ConfigsOf(ManifestView view, std::string_view kernel) {
  const auto found = view.manifest.kernels.find(kernel);
  if (found == view.manifest.kernels.end()) return {};
  ConfigList configs;
  configs.reserve(found->second.size());
  for (const uint32_t index : found->second) {
    const KernelConfig& config = view.manifest.configs[index];
    if (Contains(config.place, view.place)) configs.push_back(&config);
  }
  return configs;
}

bool SameConfigs(const ConfigList& left, const ConfigList& right) {
  return std::ranges::equal(left, right, [](auto* one, auto* other) { return *one == *other; });
}

KernelSurplus Surplus(const ConfigList& side, const ConfigList& other, bool other_lists_it) {
  KernelSurplus surplus{.whole_kernel = !other_lists_it};
  const auto whole = [](const KernelConfig* config) -> auto& { return *config; };
  for (const KernelConfig* config : side) {
    if (std::ranges::binary_search(other, *config, {}, whole)) continue;
    if (std::ranges::binary_search(other, config->variant, {}, &KernelConfig::variant)) {
      surplus.data_types.insert(config->data_type);
    } else {
      surplus.variants.insert(config->variant);
    }
  }
  return surplus;
}

std::set<std::string> DataTypesOf(ManifestView view, std::string_view kernel) {
  std::set<std::string> data_types;
  for (const KernelConfig* config : ConfigsOf(view, kernel)) {
    data_types.insert(config->data_type);
  }
  return data_types;
}

}  // namespace

std::vector<KernelComparison> CompareManifests(const KernelManifest& baseline,
                                               const KernelManifest& target,
                                               std::string_view place) {
  std::set<std::string_view> names;
  for (const KernelManifest* manifest : {&baseline, &target}) {
    for (const auto& [name, configs] : manifest->kernels) names.insert(names.end(), name);
  }
  std::vector<KernelComparison> kernels;
  for (const std::string_view name : names) {
    const ConfigList before = ConfigsOf({baseline, place}, name);
    const ConfigList after = ConfigsOf({target, place}, name);
    if (before.empty() && after.empty()) continue;
    KernelComparison& kernel = kernels.emplace_back(KernelComparison{std::string(name)});
    if (SameConfigs(before, after)) continue;
    kernel.gained = Surplus(after, before, baseline.kernels.contains(name));
    kernel.lost = Surplus(before, after, target.kernels.contains(name));
  }
  return kernels;
}

bool ManifestGate::Refuses(const KernelComparison& kernel) const {
  const auto counts = [&](const KernelSurplus& surplus) {
    return ignore_data_type_changes ? !surplus.variants.empty() : !surplus.empty();
  };
  return counts(kernel.gained) || (fail_on_removal && counts(kernel.lost));
}

std::vector<KernelCoverage> MeasureCoverage(ManifestView reference, ManifestView port) {
  std::vector<KernelCoverage> kernels;
  for (const auto& [name, configs] : reference.manifest.kernels) {
    const std::set<std::string> ported = DataTypesOf(port, name);
    KernelCoverage kernel{name};
    for (const std::string& data_type : DataTypesOf(reference, name)) {
      (ported.contains(data_type) ? kernel.ported : kernel.lacking).insert(data_type);
    }
    if (!kernel.ported.empty() || !kernel.lacking.empty()) kernels.push_back(std::move(kernel));
  }
  return kernels;
}

}  // namespace proctor
