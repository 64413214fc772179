#pragma once

#include "runner/tensor/vector_loops.h"
#include "runner/tensor/view.h"

namespace proctor {

// Presents a tensor of any strides and byte order as dense blocks, in C order.
class BlockReader {
 public:
  explicit BlockReader(const TensorView& tensor)
      : layout_(tensor), byte_swapped_(tensor.byte_swapped) {}

  // Valid until the next call. `count` is at most kBlockElements.
  Block Read(int64_t index, int count);

  Number ReadOne(int64_t index) { return ReadNumber(layout_.dtype, Read(index, 1).data); }

 private:
  void Gather(int64_t index, int count);

  Layout layout_;
  bool byte_swapped_;
  alignas(64) std::byte buffer_[kBlockElements * SizeOf(Dtype::kComplex128)];
};

}  // namespace proctor
