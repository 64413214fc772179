#include "runner/manifest/manifest.h"

#include <gtest/gtest.h>

#include "runner/base/status.h"
#include "runner/manifest/comparison.h"
#include "runner/manifest/plain_text.h"

namespace proctor {
namespace {

std::string Config(std::string_view type, std::string_view place = "gpu:0",
                   std::string_view layout = "ANY") {
  return Cat("\"{data_type[", type, "]; data_layout[", layout, "]; place[Place(", place, ")]}\"");
}

KernelManifest Parsed(std::string_view json) { return ParseKernelManifest(json, "m.json").value(); }

KernelManifest Gemm(std::string_view configs) { return Parsed(Cat("{\"gemm\": [", configs, "]}")); }

std::string ErrorOf(std::string_view json) {
  return MessageOf(ParseKernelManifest(json, "m.json").status());
}

TEST(KernelManifest, TwoSpellingsOfAConfigAreOne) {
  const KernelManifest manifest = Gemm(R"json("{data_type[a[3]]; place[Place(gpu:0)]}",
                  "{ Place[Place(\u0047PU:0)] , data_type[a[3]] }")json");
  ASSERT_EQ(manifest.configs.size(), 1);
  EXPECT_EQ(manifest.configs[0].data_type, "a[3]");
  EXPECT_EQ(manifest.kernels.at("gemm").size(), 1);
}

TEST(KernelManifest, NamesMayHaveEscapes) {
  const KernelManifest manifest = Parsed(R"({"a\"b\\": [], "\u00e9": []})");
  EXPECT_TRUE(manifest.kernels.contains("a\"b\\"));
  EXPECT_TRUE(manifest.kernels.contains("é"));
}

TEST(KernelManifest, AnErrorNamesTheFileLineAndKernel) {
  for (const std::string_view value :
       {"\"{place[gpu]}\"", "null", "[3]", "[[]]", "[\"gpu\"]", "[\"{data_type[float]}\"]",
        "[\"{place[gpu}\"]", "[\"{place[a]; place[b]}\"]", "[\"{place[gpu]}\",]",
        "[\"{place[\xff]}\"]", "[], \"gemm\": []", "[] \"next\": []"}) {
    const std::string error = ErrorOf(Cat("{\"ok\": [],\n\"gemm\": ", value, "}"));
    EXPECT_TRUE(error.starts_with("m.json:2: kernel \"gemm\": ")) << value << ": " << error;
  }
}

TEST(KernelManifest, EveryTruncationIsAnError) {
  const std::string json = Cat("{\"gemm\": [", Config("float"), ", ", Config("int"), "]}");
  for (size_t size = 0; size < json.size(); ++size) EXPECT_NE(ErrorOf(json.substr(0, size)), "");
  EXPECT_EQ(ErrorOf(json), "");
  EXPECT_NE(ErrorOf(json + json), "");
}

TEST(ManifestGate, ANewDataTypeDoesNotExcuseANewLayout) {
  const ManifestGate gate{.ignore_data_type_changes = true};
  const std::string typed = Cat(Config("float"), ",", Config("half"));
  const KernelManifest baseline = Gemm(Config("float"));
  EXPECT_FALSE(gate.Refuses(CompareManifests(baseline, Gemm(typed), "gpu").at(0)));
  const KernelManifest strided = Gemm(Cat(typed, ",", Config("float", "gpu:0", "STRIDED")));
  EXPECT_TRUE(gate.Refuses(CompareManifests(baseline, strided, "gpu").at(0)));
}

TEST(ManifestGate, RemovalsCountOnlyOnRequest) {
  const auto kernels = CompareManifests(
      Parsed(Cat("{\"a\": [", Config("int"), "], \"b\": [", Config("int"), "], \"c\": [",
                 Config("int"), ",", Config("half"), "]}")),
      Parsed(Cat("{\"b\": [", Config("int", "cpu"), "], \"c\": [", Config("int"), "]}")), "gpu");
  const ManifestGate strict{.fail_on_removal = true};
  for (const KernelComparison& kernel : kernels) {
    EXPECT_FALSE(ManifestGate().Refuses(kernel));
    EXPECT_TRUE(strict.Refuses(kernel));
  }
  EXPECT_EQ(ComparisonAsText(kernels, {}), "");
  EXPECT_EQ(ComparisonAsText(kernels, strict),
            "\nGPU Kernels Removed:\n  - a\n\nKernels with Lost GPU Support:\n  - b\n"
            "\nGPU Kernels with Lost Data Type:\n  - c: Lost data types - half\n");
}

TEST(KernelCoverage, ComparesDataTypesAcrossPlacesAndLayouts) {
  const KernelManifest reference = Gemm(Cat(Config("float"), ",", Config("half")));
  const KernelManifest port =
      Gemm(Cat(Config("float", "xpu:0", "NCHW"), ",", Config("half", "cpu")));
  EXPECT_EQ(CoverageAsText(MeasureCoverage({reference, "gpu"}, {port, "xpu"})),
            "| Kernel | Data types | Lacks |\n| --- | --- | --- |\n| `gemm` | 1 of 2 | `half` |\n\n"
            "1 kernel: 0 complete, 1 partial, 0 missing. "
            "1 of 2 pairs of kernel and data type are there.\n");
}

}  // namespace
}  // namespace proctor
