#pragma once

#include <cstring>
#include <memory>
#include <string_view>

namespace proctor {

// XML under construction. Escaping makes any bytes valid.
class XmlBuffer {
 public:
  std::string_view view() const { return {bytes_.get(), size_}; }
  size_t size() const { return size_; }
  void Truncate(size_t size) { size_ = size; }

  void AppendMarkup(std::string_view markup) {
    if (markup.empty()) return;
    std::memcpy(Room(markup.size()), markup.data(), markup.size());
    size_ += markup.size();
  }
  // Writes again what is already there.
  void AppendCopy(size_t start, size_t size) {
    char* room = Room(size);
    std::memcpy(room, bytes_.get() + start, size);
    size_ += size;
  }
  void AppendSeconds(double seconds, bool fine);

  // Each writes at most `limit` bytes, keeping the head and the tail, and returns how many.
  // For a value in double quotes.
  size_t AppendName(std::string_view name, size_t limit);
  // These two also drop colour codes.
  size_t AppendMessage(std::string_view message, size_t limit);
  size_t AppendText(std::string_view text, size_t limit);

 private:
  char* Room(size_t count) {
    if (capacity_ - size_ < count) Grow(count);
    return bytes_.get() + size_;
  }
  [[gnu::cold]] void Grow(size_t count);
  template <bool kInAttribute>
  size_t AppendEscaped(std::string_view text, size_t limit, bool drop_colours);
  [[gnu::cold]] void CutMiddle(size_t start, size_t limit);

  std::unique_ptr<char[]> bytes_;
  size_t size_ = 0;
  size_t capacity_ = 0;
};

}  // namespace proctor
