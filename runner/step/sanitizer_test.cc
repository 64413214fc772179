#include "runner/step/sanitizer.h"

#include <gtest/gtest.h>

namespace proctor {
namespace {

TEST(SanitizerTest, NamesTheKernelAndTheLineAndIgnoresBanners) {
  const std::string banners =
      "========= COMPUTE-SANITIZER\n========== 1 passed at noon ==========\n";
  EXPECT_FALSE(FindSanitizerFinding(banners));
  const std::string finding =
      "========= Invalid __global__ write of size 4 bytes\n=========     at Store(int *)+0x40 in "
      "k.cu:7\n";
  EXPECT_EQ(FindSanitizerFinding(banners + finding)->message,
            "Invalid __global__ write of size 4 bytes at Store(int *)+0x40 in k.cu:7");
  EXPECT_EQ(FindSanitizerFinding(finding + "=========     by thread (1,0,0)\n" +
                                 "=========         Device Frame: Inner()+0x8 in k.cu:8\n" +
                                 "=========         Device Frame: Kernel()+0x10 in k.cu:9\n" +
                                 "========= \n" + finding + "=========     Device Frame: Other()\n")
                ->message,
            "Invalid __global__ write of size 4 bytes at Store(int *)+0x40 in k.cu:7, called from "
            "Kernel()+0x10 in k.cu:9");
}

}  // namespace
}  // namespace proctor
