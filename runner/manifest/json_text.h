#pragma once

// All that needs the JSON library, which is slow to compile.

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "runner/manifest/comparison.h"

namespace proctor {

// The text of a string literal, given with its quotes. Nothing if it is not valid JSON.
std::optional<std::string> DecodeJsonString(std::string_view literal);

// Lists removals too, whether or not the gate refuses them.
std::string ComparisonAsJson(std::span<const KernelComparison> kernels, const ManifestGate& gate);

std::string CoverageAsJson(std::span<const KernelCoverage> kernels);

}  // namespace proctor
