#include "runner/tensor/vector_loops.h"

namespace proctor {
namespace {

// Everything here is inlined into the entry points at the end, and so takes their instruction set.

const std::byte* AsFloats(Block block, int count, float* __restrict buffer) {
  if (block.dtype == Dtype::kFloat32) return block.data;
  if (block.dtype == Dtype::kBfloat16) {
    for (int i = 0; i < count; ++i) buffer[i] = ReadNarrow<Dtype::kBfloat16>(block.data, i);
  } else if (block.dtype == Dtype::kFloat16) {
    for (int i = 0; i < count; ++i) buffer[i] = ReadNarrow<Dtype::kFloat16>(block.data, i);
  } else {
    const SmallFloatDecoder decode(FormatOf(block.dtype));
    for (int i = 0; i < count; ++i) buffer[i] = decode(ReadAs<uint8_t>(block.data + i));
  }
  return reinterpret_cast<const std::byte*>(buffer);
}

// A value that is not exactly a float64 becomes NaN, which leaves it undecided.
[[gnu::noinline]] void ConvertOneByOne(Block block, int count, double* buffer) {
  const int size = SizeOf(block.dtype);
  for (int i = 0; i < count; ++i) {
    const Number number = ReadNumber(block.dtype, block.data + i * size);
    buffer[i] = number.imaginary == 0 && number.rest == 0 ? number.real : NAN;
  }
}

const std::byte* AsDoubles(Block block, int count, double* __restrict buffer) {
  if (block.dtype == Dtype::kFloat64) return block.data;
  if (IsNarrow(block.dtype)) {
    float floats[kBlockElements];
    const std::byte* narrow = AsFloats(block, count, floats);
    for (int i = 0; i < count; ++i) buffer[i] = ReadNarrow<Dtype::kFloat32>(narrow, i);
  } else {
    ConvertOneByOne(block, count, buffer);
  }
  return reinterpret_cast<const std::byte*>(buffer);
}

bool ScreenFloats(const std::byte* ref, const std::byte* out, int count, FloatScreen screen) {
  int32_t all = -1;
  for (int i = 0; i < count; ++i) {
    all &= screen.Passes(ReadAs<float>(ref + 4 * i), ReadAs<float>(out + 4 * i)) ? -1 : 0;
  }
  return all != 0;
}

// Each word holds two elements, which a shift and a mask widen with no shuffle.
template <bool kFused>
bool ScreenBfloat16(const std::byte* ref, const std::byte* out, int count, FloatScreen screen) {
  const auto passes = [&](uint32_t ref_bits, uint32_t out_bits) {
    return screen.PassesShort<kFused>(FloatOfBits(ref_bits), FloatOfBits(out_bits)) ? -1 : 0;
  };
  int32_t all = -1;
  for (int i = 0; i < count / 2; ++i) {
    const auto refs = ReadAs<uint32_t>(ref + 4 * i);
    const auto outs = ReadAs<uint32_t>(out + 4 * i);
    all &= passes(refs << 16, outs << 16) & passes(refs & 0xFFFF0000, outs & 0xFFFF0000);
  }
  return all != 0 && count % 2 == 0;
}

// The sum of the parts is at least the modulus, and the larger part is at most the modulus.
template <typename Part>
bool ScreenComplex(const std::byte* ref, const std::byte* out, int count, Tolerance tolerance) {
  const auto part = [](const std::byte* data, int i) -> double {
    return ReadAs<Part>(data + i * sizeof(Part));
  };
  int64_t all = -1;
  for (int i = 0; i < 2 * count; i += 2) {
    const double error =
        fabs(part(out, i) - part(ref, i)) + fabs(part(out, i + 1) - part(ref, i + 1));
    const double scale = Larger(fabs(part(ref, i)), fabs(part(ref, i + 1)));
    const double allowed = (tolerance.atol + tolerance.rtol * scale) * (1 - 0x1p-40);
    all &= (error < allowed) | (error == 0) ? -1 : 0;
  }
  return all != 0;
}

bool ScreenDoubles(const std::byte* ref, const std::byte* out, int count, Tolerance tolerance) {
  int64_t all = -1;
  for (int i = 0; i < count; ++i) {
    const auto expected = ReadAs<double>(ref + 8 * i);
    const double error = fabs(ReadAs<double>(out + 8 * i) - expected);
    all &= (error <= DBL_MAX) & !Exceeds(error, fabs(expected), tolerance) ? -1 : 0;
  }
  return all != 0;
}

template <bool kFused>
bool SurelyMatch(Block ref, Block out, int count, const Tolerance& tolerance) {
  if (ref.dtype == out.dtype) {
    if (ref.dtype == Dtype::kBfloat16) {
      return ScreenBfloat16<kFused>(ref.data, out.data, count, FloatScreen(tolerance));
    }
    if (IsInteger(ref.dtype)) {
      return std::memcmp(ref.data, out.data, static_cast<size_t>(count) * SizeOf(ref.dtype)) == 0;
    }
    if (IsComplex(ref.dtype)) {
      return ref.dtype == Dtype::kComplex64
                 ? ScreenComplex<float>(ref.data, out.data, count, tolerance)
                 : ScreenComplex<double>(ref.data, out.data, count, tolerance);
    }
  }
  if (IsNarrow(ref.dtype) && IsNarrow(out.dtype)) {
    float refs[kBlockElements], outs[kBlockElements];
    return ScreenFloats(AsFloats(ref, count, refs), AsFloats(out, count, outs), count,
                        FloatScreen(tolerance));
  }
  double refs[kBlockElements], outs[kBlockElements];
  return ScreenDoubles(AsDoubles(ref, count, refs), AsDoubles(out, count, outs), count, tolerance);
}

void Sift(Block ref, Block out, int count, Tolerance tolerance, Extremes extremes,
          Sifted* __restrict sifted) {
  constexpr double kNearUnderflow = 1e-250;
  double ref_buffer[kBlockElements], out_buffer[kBlockElements];
  const std::byte* refs = AsDoubles(ref, count, ref_buffer);
  const std::byte* outs = AsDoubles(out, count, out_buffer);
  // Choosing among doubles keeps the loop in lanes of one width.
  double kinds[kBlockElements];
  for (int i = 0; i < count; ++i) {
    const auto expected = ReadAs<double>(refs + 8 * i);
    const auto actual = ReadAs<double>(outs + 8 * i);
    const double error = fabs(actual - expected);
    const double scale = fabs(expected);
    const double mismatch = extremes.BeatenBy(error, scale, tolerance) | (error < kNearUnderflow)
                                ? kSiftedUndecided
                                : kSiftedMismatch;
    const double finite = Exceeds(error, scale, tolerance) ? mismatch : double{kSiftedMatch};
    const double non_finite = expected == actual ? kSiftedMatch : kSiftedUndecided;
    kinds[i] = error <= DBL_MAX ? finite : non_finite;
  }
  for (int i = 0; i < count; ++i) sifted[i] = static_cast<Sifted>(static_cast<int32_t>(kinds[i]));
}

// The bits of magnitudes are in their order, with NaN last, and a maximum of integers is
// vectorised.
double LargestError(const std::byte* ref, const std::byte* out, int count) {
  int64_t largest = 0;
  for (int i = 0; i < count; ++i) {
    const auto expected = ReadAs<double>(ref + 8 * i), actual = ReadAs<double>(out + 8 * i);
    const double error = expected == actual ? 0 : fabs(actual - expected);
    largest = Larger(largest, std::bit_cast<int64_t>(error));
  }
  return std::bit_cast<double>(largest);
}

uint64_t MostSteps(const std::byte* ref, const std::byte* out, int count, Tolerance tolerance) {
  uint64_t most = 0;
  for (int i = 0; i < count; ++i) {
    const auto expected = ReadAs<double>(ref + 8 * i), actual = ReadAs<double>(out + 8 * i);
    const double error = fabs(actual - expected);
    const uint64_t steps = tolerance.ulps.StepsBetween(expected, actual);
    const uint64_t counted = Exceeds(error, fabs(expected), tolerance) ? ~uint64_t{0} : 0;
    const uint64_t unsure = error <= DBL_MAX ? 0 : UlpBound::kInfinitelyFar;
    most = Larger(most, (steps & counted) | unsure);
  }
  return most;
}

// `Name<Loop>` is the loop, built with these attributes.
#define PROCTOR_VECTOR_LOOPS(Name, fused, ...)                                            \
  template <auto kLoop, typename Result, typename... Arguments>                           \
  [[__VA_ARGS__]] Result Name(Arguments... arguments) {                                   \
    return kLoop(arguments...);                                                           \
  }                                                                                       \
  constexpr VectorLoops k##Name = {#Name,           Name<SurelyMatch<fused>>, Name<Sift>, \
                                   Name<AsDoubles>, Name<LargestError>,       Name<MostSteps>}

// SSE2 or NEON.
PROCTOR_VECTOR_LOOPS(Baseline, /*fused=*/false, gnu::flatten);
#ifdef __x86_64__
PROCTOR_VECTOR_LOOPS(Avx2, /*fused=*/true, gnu::flatten, gnu::target("avx2,fma"));
#endif

}  // namespace

Number Block::operator[](int i) const { return ReadNumber(dtype, data + i * SizeOf(dtype)); }

std::span<const VectorLoops> SupportedVectorLoops() {
#ifdef __x86_64__
  static constexpr VectorLoops kBoth[] = {kAvx2, kBaseline};
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) return kBoth;
#endif
  return {&kBaseline, 1};
}

}  // namespace proctor
