#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace proctor {

// Keeps the head and the tail of a stream of any length, in about `limit` bytes.
class BoundedText {
 public:
  explicit BoundedText(size_t limit = 64 << 10) : half_(limit / 2) {}

  void Append(std::string_view bytes);
  // Notes bytes that the caller did not read. Call it once the head is full.
  void Skip(uint64_t count);
  void Clear();

  // With a line that says how much was cut, if anything was.
  std::string str() const;

 private:
  size_t half_;
  std::string head_;
  std::string tail_;
  uint64_t total_ = 0;
};

std::string KeepHeadAndTail(std::string_view text, size_t limit);

}  // namespace proctor
