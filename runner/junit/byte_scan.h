#pragma once

// Finds and copies bytes sixteen at a time, with the compiler's vectors. A predicate takes a
// ByteBlock, and compares it.

#include <algorithm>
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

inline constexpr ptrdiff_t kChunkSize = 4 * kBlockSize;

// Copies up to a chunk from the start of [from, end) to `out`, which it moves on, and returns where
// it stopped. At each byte that is `special` it calls `translate(at, out)`, which writes what it
// likes and returns how many bytes it has taken. A chunk beyond the output may be written over.
//
// All special bytes of the chunk are found at once. A search from each to the next would have to
// wait for the one before it, and mispredict its own end.
template <typename Predicate, typename Translate>
[[gnu::always_inline]] inline const char* CopyChunk(const char* from, const char* end, char*& out,
                                                    Predicate special, Translate translate) {
  const ptrdiff_t left = end - from;
  // What is left for the next call fills a block.
  const ptrdiff_t size = left <= kChunkSize ? left : std::min(kChunkSize, left - kBlockSize);
  char padded[2 * kChunkSize];
  uint64_t found = 0;
  const auto copy = [&](ByteBlock block, ptrdiff_t at) {
    std::memcpy(out + at, &block, kBlockSize);
    std::memcpy(padded + at, &block, kBlockSize);
    found |= uint64_t{TrueLanes(special(block))} << at;
  };
  if (size < kBlockSize) {
    copy(LoadPartialBlock(from, end), 0);
    found &= (uint64_t{1} << size) - 1;
  } else {
#pragma GCC unroll 4
    for (ptrdiff_t start = 0; start < kChunkSize; start += kBlockSize) {
      const ptrdiff_t at = std::min(start, size - kBlockSize);
      copy(LoadBlock(from + at), at);
    }
  }
  ptrdiff_t done = 0;
  while (found != 0) {
    const int at = std::countr_zero(found);
    out += at - done;
    done = at + translate(from + at, out);
    if (done >= size) return from + done;
    found &= ~uint64_t{0} << done;
    std::memcpy(out, padded + done, kChunkSize);
  }
  out += size - done;
  return from + size;
}

}  // namespace proctor
