#pragma once

#include <sched.h>

#include <algorithm>
#include <atomic>
#include <mutex>

#include "runner/base/parallel.h"
#include "runner/tensor/block_reader.h"

namespace proctor {

// What a thread takes at a time: enough that two seldom fault in the same page table.
inline constexpr int64_t kChunkElements = int64_t{1} << 20;

inline int ThreadsFor(int64_t elements) {
  // More do not add memory bandwidth.
  constexpr int kMaxThreads = 16;
  if (elements <= kChunkElements) return 1;
  cpu_set_t allowed;
  const int cores =
      sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : kMaxThreads;
  return static_cast<int>(std::min<int64_t>({cores, kMaxThreads, elements / kChunkElements + 1}));
}

// One pass over tensors of one shape, on several threads. Each thread has a Part, and calls
// `visit(part, index, count, blocks...)` in rising order of `index`, until any call returns false.
// Returns the merge of the parts.
template <typename Part, typename Visit, typename... Others>
Part ScanBlocks(Visit visit, const TensorView& first, const Others&... others) {
  const int64_t elements = first.elements();
  std::atomic<int64_t> next = 0;
  std::atomic<bool> stopped = false;
  std::mutex mutex;
  Part total;
  const auto work = [&](auto&&... readers) {
    Part part;
    for (int64_t start; (start = next.fetch_add(kChunkElements)) < elements;) {
      const int64_t end = std::min(start + kChunkElements, elements);
      for (int64_t index = start; index < end && !stopped; index += kBlockElements) {
        const int count = static_cast<int>(std::min<int64_t>(kBlockElements, end - index));
        if (!visit(part, index, count, readers.Read(index, count)...)) stopped = true;
      }
    }
    const std::lock_guard lock(mutex);
    total.Merge(part);
  };
  RunOnThreads(ThreadsFor(elements), [&] { work(BlockReader(first), BlockReader(others)...); });
  return total;
}

}  // namespace proctor
