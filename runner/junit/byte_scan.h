#pragma once

// Finds and copies bytes sixteen at a time, with the compiler's vectors. A predicate takes a
// ByteBlock, and compares it.

#include <bit>
#include <cstdint>
#include <cstring>

namespace proctor {

inline constexpr ptrdiff_t kBlockSize = 16;
using ByteBlock = signed char __attribute__((vector_size(kBlockSize)));

// One bit for each lane of a comparison.
inline uint32_t TrueLanes(ByteBlock lanes) {
#ifdef __SSE2__
  using Chars = char __attribute__((vector_size(kBlockSize)));
  return __builtin_ia32_pmovmskb128(std::bit_cast<Chars>(lanes));
#else
  using Halves = uint64_t __attribute__((vector_size(kBlockSize)));
  const Halves bits =
      (std::bit_cast<Halves>(lanes) & 0x8040201008040201) * 0x0101010101010101 >> 56;
  return bits[0] | bits[1] << 8;
#endif
}

inline ByteBlock LoadBlock(const char* bytes) {
  ByteBlock block;
  std::memcpy(&block, bytes, kBlockSize);
  return block;
}

// For fewer bytes than a block has. The other lanes are 0.
inline ByteBlock LoadPartialBlock(const char* from, const char* end) {
  ByteBlock block{};
  if (from != end) std::memcpy(&block, from, end - from);
  return block;
}

// The first byte in [from, end) that is `wanted`, else `end`. All of [begin, end) may be read.
template <typename Predicate>
inline const char* FindByte(const char* begin, const char* from, const char* end,
                            Predicate wanted) {
  for (; end - from >= kBlockSize; from += kBlockSize) {
    if (const uint32_t found = TrueLanes(wanted(LoadBlock(from))))
      return from + std::countr_zero(found);
  }
  const ptrdiff_t left = end - from;
  const uint32_t found = end - begin >= kBlockSize
                             ? TrueLanes(wanted(LoadBlock(end - kBlockSize))) >> (kBlockSize - left)
                             : TrueLanes(wanted(LoadPartialBlock(from, end)));
  return from + std::countr_zero(found | 1U << left);
}

template <typename Predicate>
inline const char* FindByte(const char* from, const char* end, Predicate wanted) {
  return FindByte(from, from, end, wanted);
}

// As FindByte, and copies the bytes that it passes to `out`, which it moves on. It may write a
// block beyond them.
template <typename Predicate>
inline const char* CopyUntil(const char* begin, const char* from, const char* end, char*& out,
                             Predicate wanted) {
  for (;; from += kBlockSize, out += kBlockSize) {
    const ptrdiff_t left = end - from;
    ByteBlock block;
    uint32_t found;
    if (left >= kBlockSize) {
      block = LoadBlock(from);
      found = TrueLanes(wanted(block));
    } else if (end - begin >= kBlockSize) {
      const ByteBlock last[2] = {LoadBlock(end - kBlockSize)};
      block = LoadBlock(reinterpret_cast<const char*>(last) + kBlockSize - left);
      found = TrueLanes(wanted(last[0])) >> (kBlockSize - left) | 1U << left;
    } else {
      block = LoadPartialBlock(from, end);
      found = TrueLanes(wanted(block)) | 1U << left;
    }
    std::memcpy(out, &block, kBlockSize);
    if (found == 0) continue;
    out += std::countr_zero(found);
    return from + std::countr_zero(found);
  }
}

}  // namespace proctor
