#pragma once

#include <span>
#include <string>

#include "runner/manifest/comparison.h"

namespace proctor {

// Additions are worded as Paddle's gate words them, byte for byte, since its callers parse them.
// Removals follow if the gate looks at them. Empty if nothing changed.
std::string ComparisonAsText(std::span<const KernelComparison> kernels, const ManifestGate& gate);

// One line on what changed in a kernel.
std::string DescribeKernelChange(const KernelComparison& kernel, const ManifestGate& gate);

// A Markdown table of the kernels that lack something, and the totals.
std::string CoverageAsText(std::span<const KernelCoverage> kernels);

// Empty if either manifest has a config on `place`; else says so, and lists their places.
std::string DescribeUnusedPlace(const KernelManifest& baseline, const KernelManifest& target,
                                std::string_view place);

}  // namespace proctor
