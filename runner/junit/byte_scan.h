#pragma once

// Finds bytes sixteen at a time, with the compiler's vectors.

#include <bit>
#include <cstdint>
#include <cstring>
#include <string_view>

namespace proctor {

using ByteBlock = signed char __attribute__((vector_size(16)));

// The index of the first lane of a comparison that is true, else 16.
inline size_t FirstTrueLane(ByteBlock lanes) {
#ifdef __SSE2__
  using Chars = char __attribute__((vector_size(16)));
  return std::countr_zero(__builtin_ia32_pmovmskb128(std::bit_cast<Chars>(lanes)) | 0x10000U);
#else
  const auto half = std::bit_cast<uint64_t __attribute__((vector_size(16)))>(lanes);
  return (half[0] != 0 ? std::countr_zero(half[0]) : 64 + std::countr_zero(half[1])) / 8;
#endif
}

inline ByteBlock LoadBlock(const char* bytes) {
  ByteBlock block;
  std::memcpy(&block, bytes, sizeof(block));
  return block;
}

// The first byte in [from, end) that `wanted` accepts, else `end`. `wanted` takes a ByteBlock and
// a signed char alike.
template <typename Predicate>
inline const char* FindByte(const char* from, const char* end, Predicate wanted) {
  for (; end - from >= 16; from += 16) {
    const size_t lane = FirstTrueLane(wanted(LoadBlock(from)));
    if (lane < 16) return from + lane;
  }
  while (from != end && !wanted(static_cast<signed char>(*from))) ++from;
  return from;
}

}  // namespace proctor
