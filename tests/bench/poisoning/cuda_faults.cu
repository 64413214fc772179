#include <gtest/gtest.h>

#include <cstdlib>
#include <vector>

__global__ void Fill(int* values, int value, size_t offset) {
  values[offset + blockIdx.x * blockDim.x + threadIdx.x] = value;
}

class FillTest : public testing::TestWithParam<int> {};

// $BAD_CASE writes far outside its buffer, and never waits for the kernel.
TEST_P(FillTest, WritesEachElement) {
  constexpr int kCount = 1 << 20;
  int* values = nullptr;
  ASSERT_EQ(cudaMalloc(&values, kCount * sizeof(int)), cudaSuccess);
  const bool is_bad = GetParam() == std::atoi(std::getenv("BAD_CASE"));
  Fill<<<kCount / 256, 256>>>(values, GetParam(), is_bad ? size_t{1} << 34 : 0);
  if (is_bad) return;
  std::vector<int> copy(kCount);
  ASSERT_EQ(cudaMemcpy(copy.data(), values, kCount * sizeof(int), cudaMemcpyDeviceToHost),
            cudaSuccess);
  EXPECT_EQ(copy, std::vector<int>(kCount, GetParam()));
  cudaFree(values);
}

INSTANTIATE_TEST_SUITE_P(Values, FillTest, testing::Range(0, 200));
