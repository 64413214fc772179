#pragma once

// Reads one element of any dtype, exactly.

#include <bit>
#include <cmath>
#include <cstddef>
#include <cstring>

#include "runner/tensor/dtype.h"

namespace proctor {

struct Number {
  double real = 0;
  double imaginary = 0;
  // What rounding took from an integer too long for `real`.
  double rest = 0;
};

template <typename Value>
PROCTOR_EVERYWHERE Value ReadAs(const std::byte* address) {
#ifdef __CUDA_ARCH__
  return *reinterpret_cast<const Value*>(address);
#else
  Value value;  // Files do not align their tensors.
  std::memcpy(&value, address, sizeof value);
  return value;
#endif
}

PROCTOR_EVERYWHERE float FloatOfBits(uint32_t bits) {
#ifdef __CUDA_ARCH__
  return __uint_as_float(bits);
#else
  return std::bit_cast<float>(bits);
#endif
}

// Free of branches once optimised, so that loops over it are vectorised.
template <int kExponentBits, int kFractionBits, bool kHasInfinity>
PROCTOR_EVERYWHERE float DecodeSmallFloat(int32_t bits) {
  constexpr int kBias = (1 << (kExponentBits - 1)) - 1;
  constexpr int32_t kSign = 1 << (kExponentBits + kFractionBits);
  constexpr int32_t kFirstSpecial = kSign - (kHasInfinity ? 1 << kFractionBits : 1);
  constexpr float kSmallest = 1.0F / (1 << (kBias - 1 + kFractionBits));
  const int32_t magnitude = bits & (kSign - 1);
  const int32_t moved = magnitude << (23 - kFractionBits);
  const float normal =
      FloatOfBits(magnitude >= kFirstSpecial ? moved | 0x7F800000 : moved + ((127 - kBias) << 23));
  const float subnormal = static_cast<float>(magnitude) * kSmallest;
  const float value = magnitude < (1 << kFractionBits) ? subnormal : normal;
  return bits >= kSign ? -value : value;
}

// Element `index` of a dense array of a narrow dtype.
template <Dtype kDtype>
PROCTOR_EVERYWHERE float ReadNarrow(const std::byte* data, int64_t index = 0) {
  if constexpr (kDtype == Dtype::kFloat32) {
    return ReadAs<float>(data + 4 * index);
  } else if constexpr (kDtype == Dtype::kBfloat16) {
    return FloatOfBits(uint32_t{ReadAs<uint16_t>(data + 2 * index)} << 16);
  } else if constexpr (kDtype == Dtype::kFloat16) {
    return DecodeSmallFloat<5, 10, true>(ReadAs<uint16_t>(data + 2 * index));
  } else if constexpr (kDtype == Dtype::kFloat8E5M2) {
    return DecodeSmallFloat<5, 2, true>(ReadAs<uint8_t>(data + index));
  } else {
    static_assert(kDtype == Dtype::kFloat8E4M3);
    return DecodeSmallFloat<4, 3, false>(ReadAs<uint8_t>(data + index));
  }
}

template <typename Integer>
PROCTOR_EVERYWHERE Number SplitInteger(Integer value) {
  const auto low = static_cast<double>(value & 0x7FF);
  const auto high = static_cast<double>(value - (value & 0x7FF));
  const double real = high + low;
  return {real, 0, (high - real) + low};
}

PROCTOR_EVERYWHERE Number ReadNumber(Dtype dtype, const std::byte* address) {
  switch (dtype) {
    case Dtype::kBool:
      return {ReadAs<uint8_t>(address) != 0 ? 1.0 : 0.0};
    case Dtype::kInt8:
      return {static_cast<double>(ReadAs<int8_t>(address))};
    case Dtype::kUint8:
      return {static_cast<double>(ReadAs<uint8_t>(address))};
    case Dtype::kInt16:
      return {static_cast<double>(ReadAs<int16_t>(address))};
    case Dtype::kUint16:
      return {static_cast<double>(ReadAs<uint16_t>(address))};
    case Dtype::kInt32:
      return {static_cast<double>(ReadAs<int32_t>(address))};
    case Dtype::kUint32:
      return {static_cast<double>(ReadAs<uint32_t>(address))};
    case Dtype::kInt64:
      return SplitInteger(ReadAs<int64_t>(address));
    case Dtype::kUint64:
      return SplitInteger(ReadAs<uint64_t>(address));
    case Dtype::kFloat8E5M2:
      return {ReadNarrow<Dtype::kFloat8E5M2>(address)};
    case Dtype::kFloat8E4M3:
      return {ReadNarrow<Dtype::kFloat8E4M3>(address)};
    case Dtype::kBfloat16:
      return {ReadNarrow<Dtype::kBfloat16>(address)};
    case Dtype::kFloat16:
      return {ReadNarrow<Dtype::kFloat16>(address)};
    case Dtype::kFloat32:
      return {ReadAs<float>(address)};
    case Dtype::kFloat64:
      return {ReadAs<double>(address)};
    case Dtype::kComplex64:
      return {ReadAs<float>(address), ReadAs<float>(address + 4)};
    case Dtype::kComplex128:
      return {ReadAs<double>(address), ReadAs<double>(address + 8)};
  }
  return {};
}

}  // namespace proctor
