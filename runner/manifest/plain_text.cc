#include "runner/manifest/plain_text.h"

#include "absl/strings/ascii.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "runner/base/text.h"

namespace proctor {
namespace {

void AppendSection(std::string& text, std::string_view heading, std::string_view items) {
  if (!items.empty()) Append(text, heading, ":\n", items);
}

std::string AsList(const std::set<std::string>& words) { return absl::StrJoin(words, ", "); }

std::string InCodeCell(std::string_view text) {
  return Cat("`", absl::StrReplaceAll(AbslView(text), {{"|", "\\|"}, {"`", "'"}, {"\n", " "}}),
             "`");
}

}  // namespace

std::string ComparisonAsText(std::span<const KernelComparison> kernels, const ManifestGate& gate) {
  std::string added, new_support, new_types, removed, lost_support, lost_types;
  for (const auto& [name, gained, lost] : kernels) {
    if (!gained.empty()) Append(gained.whole_kernel ? added : new_support, "  - ", name, "\n");
    if (!gained.data_types.empty()) {
      Append(new_types, "  - ", name, ": New data types - ", AsList(gained.data_types), "\n");
    }
    if (!lost.variants.empty()) {
      Append(lost.whole_kernel ? removed : lost_support, "  - ", name, "\n");
    }
    if (!lost.data_types.empty()) {
      Append(lost_types, "  - ", name, ": Lost data types - ", AsList(lost.data_types), "\n");
    }
  }
  const std::string place = absl::AsciiStrToUpper(gate.place);
  std::string text;
  AppendSection(text, Cat("New ", place, " Kernels Added"), added);
  AppendSection(text, Cat("\nKernels with New ", place, " Support"), new_support);
  AppendSection(text, Cat("\n", place, " Kernels with new Data Type"), new_types);
  if (gate.fail_on_removal) {
    AppendSection(text, Cat("\n", place, " Kernels Removed"), removed);
    AppendSection(text, Cat("\nKernels with Lost ", place, " Support"), lost_support);
    AppendSection(text, Cat("\n", place, " Kernels with Lost Data Type"), lost_types);
  }
  return text;
}

std::string DescribeKernelChange(const KernelComparison& kernel, const ManifestGate& gate) {
  const std::string place = absl::AsciiStrToUpper(gate.place);
  std::vector<std::string> parts;
  const auto describe = [&](const KernelSurplus& surplus, std::string_view verb) {
    if (surplus.whole_kernel) {
      parts.push_back(Cat(verb, " ", place, " kernel"));
      return;
    }
    for (const std::string& variant : surplus.variants) {
      parts.push_back(Cat(verb, " ", place, " support: {", variant, "}"));
    }
    if (!surplus.data_types.empty()) {
      parts.push_back(Cat(verb, " data types: ", AsList(surplus.data_types)));
    }
  };
  describe(kernel.gained, "New");
  describe(kernel.lost, "Lost");
  return absl::StrJoin(parts, ". ");
}

std::string CoverageAsText(std::span<const KernelCoverage> kernels) {
  std::string rows;
  size_t missing = 0, partial = 0, ported_types = 0, all_types = 0;
  for (const auto& [name, ported, lacking] : kernels) {
    ported_types += ported.size();
    all_types += ported.size() + lacking.size();
    if (lacking.empty()) continue;
    ++(ported.empty() ? missing : partial);
    Append(rows, "| ", InCodeCell(name), " | ", ported.size(), " of ",
           ported.size() + lacking.size(), " | ", InCodeCell(AsList(lacking)), " |\n");
  }
  if (!rows.empty())
    rows = Cat("| Kernel | Data types | Lacks |\n| --- | --- | --- |\n", rows, "\n");
  return Cat(rows, Count(kernels.size(), "kernel"), ": ", kernels.size() - missing - partial,
             " complete, ", partial, " partial, ", missing, " missing. ", ported_types, " of ",
             all_types, " pairs of kernel and data type are there.\n");
}

std::string DescribeUnusedPlace(const KernelManifest& baseline, const KernelManifest& target,
                                std::string_view place) {
  std::set<std::string> places;
  for (const KernelManifest* manifest : {&baseline, &target}) {
    for (const KernelConfig& config : manifest->configs) {
      if (Contains(config.place, place)) return "";
      places.insert(config.place);
    }
  }
  return Cat("no config's place contains \"", place,
             "\"; the places are: ", places.empty() ? "none" : AsList(places));
}

}  // namespace proctor
