#include "runner/manifest/json_text.h"

#include <algorithm>
#include <nlohmann/json.hpp>

namespace proctor {
namespace {

using nlohmann::json;

bool StandsForItself(char letter) { return letter >= ' ' && letter <= '~' && letter != '\\'; }

json SurplusAsJson(std::span<const KernelComparison> kernels,
                   KernelSurplus KernelComparison::*side) {
  json result = {
      {"kernels", json::array()}, {"support", json::object()}, {"data_types", json::object()}};
  for (const KernelComparison& kernel : kernels) {
    const KernelSurplus& surplus = kernel.*side;
    if (surplus.whole_kernel) {
      result["kernels"].push_back(kernel.name);
      continue;
    }
    if (!surplus.variants.empty()) result["support"][kernel.name] = surplus.variants;
    if (!surplus.data_types.empty()) result["data_types"][kernel.name] = surplus.data_types;
  }
  return result;
}

}  // namespace

std::optional<std::string> DecodeJsonString(std::string_view literal) {
  if (literal.empty()) return std::nullopt;
  if (std::ranges::all_of(literal, StandsForItself)) {
    return std::string(literal.substr(1, literal.size() - 2));
  }
  const json value = json::parse(literal, nullptr, /*allow_exceptions=*/false);
  if (!value.is_string()) return std::nullopt;
  return value.get<std::string>();
}

std::string ComparisonAsJson(std::span<const KernelComparison> kernels, const ManifestGate& gate) {
  std::vector<std::string> refused;
  for (const KernelComparison& kernel : kernels) {
    if (gate.Refuses(kernel)) refused.push_back(kernel.name);
  }
  const json result = {{"place", gate.place},
                       {"passed", refused.empty()},
                       {"refused", refused},
                       {"added", SurplusAsJson(kernels, &KernelComparison::gained)},
                       {"removed", SurplusAsJson(kernels, &KernelComparison::lost)}};
  return result.dump(2, ' ', false, json::error_handler_t::replace) + "\n";
}

std::string CoverageAsJson(std::span<const KernelCoverage> kernels) {
  json result = {{"complete", json::array()},
                 {"missing_kernels", json::object()},
                 {"missing_data_types", json::object()}};
  for (const KernelCoverage& kernel : kernels) {
    if (kernel.lacking.empty()) {
      result["complete"].push_back(kernel.name);
    } else {
      result[kernel.ported.empty() ? "missing_kernels" : "missing_data_types"][kernel.name] =
          kernel.lacking;
    }
  }
  return result.dump(2) + "\n";
}

}  // namespace proctor
