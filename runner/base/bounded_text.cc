#include "runner/base/bounded_text.h"

#include <algorithm>

#include "runner/base/text.h"

namespace proctor {
namespace {

std::string_view Last(std::string_view text, size_t count) {
  return text.substr(text.size() - std::min(count, text.size()));
}

}  // namespace

void BoundedText::Append(std::string_view bytes) {
  total_ += bytes.size();
  const size_t for_head = std::min(bytes.size(), half_ - head_.size());
  head_ += bytes.substr(0, for_head);
  tail_ += Last(bytes.substr(for_head), half_);
  if (tail_.size() > 2 * half_) tail_.erase(0, tail_.size() - half_);
}

void BoundedText::Skip(uint64_t count) {
  total_ += count;
  if (count > 0) tail_.clear();
}

void BoundedText::Clear() {
  head_.clear();
  tail_.clear();
  total_ = 0;
}

std::string BoundedText::str() const {
  const std::string_view tail = Last(tail_, half_);
  const uint64_t cut = total_ - head_.size() - tail.size();
  return cut == 0 ? Cat(head_, tail) : Cat(head_, "\n[... ", cut, " bytes cut ...]\n", tail);
}

std::string KeepHeadAndTail(std::string_view text, size_t limit) {
  BoundedText bounded(limit);
  bounded.Append(text);
  return bounded.str();
}

}  // namespace proctor
