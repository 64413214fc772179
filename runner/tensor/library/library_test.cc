// Tests the shared library as its users see it. The device cases skip where there is no GPU.

#include <dlfcn.h>
#include <gmock/gmock.h>
#include <gtest/gtest-spi.h>

#include "cc/proctor/matchers.h"
#include "runner/tensor/describe.h"
#include "runner/tensor/plain_comparison.h"
#include "runner/tensor/random_pair.h"

namespace proctor {
namespace {

using ::testing::Not;

// Through the driver, so that this builds with no toolkit.
template <typename... Arguments>
bool CallDriver(const char* name, Arguments... arguments) {
  static void* const driver = dlopen("libcuda.so.1", RTLD_LAZY);
  return driver != nullptr &&
         reinterpret_cast<int (*)(Arguments...)>(dlsym(driver, name))(arguments...) == 0;
}

template <typename Element>
class DeviceCopy {
 public:
  explicit DeviceCopy(const std::vector<Element>& values) {
    const size_t size = values.size() * sizeof(Element);
    EXPECT_TRUE(CallDriver("cuMemAlloc_v2", &data_, size));
    EXPECT_TRUE(CallDriver("cuMemcpyHtoD_v2", data_, values.data(), size));
  }
  DeviceCopy(const DeviceCopy&) = delete;
  ~DeviceCopy() { CallDriver("cuMemFree_v2", data_); }

  const Element* data() const { return data_; }

 private:
  Element* data_ = nullptr;
};

class DeviceTest : public ::testing::Test {
 protected:
  void SetUp() override {
    void* context = nullptr;
    if (!CallDriver("cuInit", 0) || !CallDriver("cuDevicePrimaryCtxRetain", &context, 0)) {
      GTEST_SKIP() << "there is no CUDA device";
    }
    ASSERT_TRUE(CallDriver("cuCtxSetCurrent", context));
  }

  static ProctorTensor On(const DeviceCopy<std::byte>& copy, const OwnedTensor& tensor) {
    const TensorView& view = tensor.view;
    return {copy.data() + (view.data - tensor.storage.data()),
            FactsOf(view.dtype).name.data(),
            view.shape.data(),
            view.strides.data(),
            static_cast<int32_t>(view.shape.size()),
            kProctorFindDevice};
  }

  // Returns whether the pair matches.
  static bool ExpectThePlainAnswer(uint32_t seed, Dtype ref, Dtype out, int64_t elements) {
    const RandomPair pair({seed, ref, out, elements, true});
    const auto& [atol, rtol, equal_nan] = pair.tolerance;
    const ComparedTensors plain(pair.ref.view, pair.out.view, {atol, rtol, equal_nan},
                                ComparePlainly(pair.ref.view, pair.out.view, pair.tolerance));
    const bool matches = plain.comparison.mismatches() == 0;
    const DeviceCopy ref_copy(pair.ref.storage), out_copy(pair.out.storage);
    const ProctorTensor refs = On(ref_copy, pair.ref), outs = On(out_copy, pair.out);
    const ProctorOptions options{&atol, &rtol, nullptr, equal_nan};
    char message[8192];
    EXPECT_EQ(proctor_compare(&refs, &outs, &options, message, sizeof message), matches ? 0 : 1);
    EXPECT_EQ(message, matches ? "" : plain.Headline() + "\n" + plain.Details()) << "seed " << seed;
    return matches;
  }
};

TEST_F(DeviceTest, TheKernelAgreesWithThePlainVersionOnEveryPairOfDtypes) {
  uint32_t seed = 0;
  for (const DtypeFacts& ref : kDtypes) {
    for (const DtypeFacts& out : kDtypes) {
      for (int i = 0; i < 3; ++i) ExpectThePlainAnswer(++seed, ref.dtype, out.dtype, 5000);
    }
  }
}

TEST_F(DeviceTest, EachDenseKernelAgreesWithThePlainVersion) {
  using enum Dtype;
  const std::pair<Dtype, Dtype> pairs[] = {{kFloat32, kFloat32},
                                           {kBfloat16, kBfloat16},
                                           {kFloat16, kFloat16},
                                           {kFloat32, kBfloat16},
                                           {kFloat32, kFloat16}};
  for (const auto& [ref, out] : pairs) {
    int matches = 0;
    for (uint32_t seed = 0; seed < 300; ++seed) {
      matches += ExpectThePlainAnswer(seed, ref, out, 9000);
    }
    EXPECT_GT(matches, 20);
    EXPECT_LT(matches, 250);
  }
}

// Only here does a warp take several tiles, and carry its extremes from one to the next.
TEST_F(DeviceTest, TheKernelAgreesWithThePlainVersionOnLargeTensors) {
  for (uint32_t seed = 0; seed < 12; ++seed) {
    const Dtype dtype = seed % 2 == 0 ? Dtype::kFloat32 : Dtype::kBfloat16;
    ExpectThePlainAnswer(seed, dtype, dtype, 5'000'000);
  }
}

TEST_F(DeviceTest, TheMatcherTakesDeviceAndHostPointers) {
  std::vector<float> ref(4096, 1), out = ref;
  out.back() = 1.5;
  const DeviceCopy device_ref(ref), device_out(out);
  for (const float* refs : {std::as_const(ref).data(), device_ref.data()}) {
    for (const float* outs : {std::as_const(out).data(), device_out.data()}) {
      EXPECT_THAT(outs, IsCloseTo(refs, {64, 64}).Atol(0.5));
      EXPECT_NONFATAL_FAILURE(EXPECT_THAT(outs, IsCloseTo(refs, {64, 64})), "0.5 at [63, 63]");
    }
  }
}

TEST(MatcherTest, ExplainsAMismatch) {
  const std::vector<double> ref = {1, 2, 3, 4};
  std::vector<float> out = {1, 2, 3, 5};
  EXPECT_THAT(out.data(), IsCloseTo(ref.data(), {2, 2}).Atol(0).Rtol(0.25));
  EXPECT_NONFATAL_FAILURE(EXPECT_THAT(out.data(), IsCloseTo(ref.data(), {2, 2})),
                          "worst absolute error: 1 at [1, 1]: reference 4, candidate 5");
}

TEST(MatcherTest, NanMatchesOnlyWhenAskedTo) {
  const float values[] = {NAN};
  EXPECT_THAT(values, Not(IsCloseTo(values, {1})));
  EXPECT_THAT(values, IsCloseTo(values, {1}).EqualNan());
}

TEST(MatcherTest, BadArgumentsFailEvenUnderNot) {
  const int values[] = {1};
  EXPECT_NONFATAL_FAILURE(EXPECT_THAT(values, Not(IsCloseTo(values, {-1}))), "the shape [-1]");
}

#ifdef __x86_64__
TEST(MatcherTest, SeesSubnormalsInAProcessThatFlushesThem) {
  const float ref[] = {1e-40F}, out[] = {0};
  const unsigned saved = __builtin_ia32_stmxcsr();
  __builtin_ia32_ldmxcsr(saved | 0x8040);
  EXPECT_THAT(out, Not(IsCloseTo(ref, {1}).Atol(0)));
  __builtin_ia32_ldmxcsr(saved);
}
#endif

}  // namespace
}  // namespace proctor
