#include "runner/junit/xml_buffer.h"

#include <algorithm>
#include <array>

#include "runner/base/text.h"
#include "runner/junit/byte_scan.h"
#include "runner/junit/characters.h"
#include "runner/junit/times.h"

namespace proctor {
namespace {

constexpr size_t kLongestReference = 6;
constexpr size_t kCutNoteRoom = 40;

// Whether cutting escaped text before `at` splits neither a character nor a reference.
bool IsCutPoint(std::string_view escaped, size_t at) {
  if (at == 0 || at >= escaped.size()) return true;
  if ((escaped[at] & 0xC0) == 0x80) return false;
  const size_t reach = std::min(at, kLongestReference);
  const std::string_view before = escaped.substr(at - reach, reach);
  const size_t mark = before.find_last_of("&;");
  return mark == before.npos || before[mark] == ';';
}

struct Reference {
  char text[7];
  uint8_t size;
};

// By byte. A table spares a branch that no processor could predict.
constexpr auto kReferences = [] {
  std::array<Reference, 256> table{};
  table['<'] = {"&lt;", 4};
  table['>'] = {"&gt;", 4};
  table['&'] = {"&amp;", 5};
  table['"'] = {"&quot;", 6};
  table['\t'] = {"&#9;", 4};
  table['\n'] = {"&#10;", 5};
  table['\r'] = {"&#13;", 5};
  return table;
}();

// Writes the character that starts `text`, and returns how many bytes it took.
inline size_t EscapeCharacter(std::string_view text, bool drop_colours, char*& out) {
  if (const Reference& reference = kReferences[static_cast<uint8_t>(text[0])]; reference.size > 0) {
    std::memcpy(out, &reference, sizeof(reference));
    out += reference.size;
    return 1;
  }
  if (const size_t length = PrintableLength(text)) {
    for (size_t i = 0; i < length; ++i) *out++ = text[i];
    return length;
  }
  if (const size_t length = drop_colours ? ColourCodeLength(text) : 0) return length;
  out = std::ranges::copy(SpellByte(text[0]), out).out;
  return 1;
}

}  // namespace

void XmlBuffer::Grow(size_t count) {
  capacity_ = std::max({capacity_ * 2, size_ + count, size_t{4096}});
  auto larger = std::make_unique_for_overwrite<char[]>(capacity_);
  std::copy_n(bytes_.get(), size_, larger.get());
  bytes_ = std::move(larger);
}

void XmlBuffer::AppendSeconds(double seconds, bool fine) {
  char* start = Room(kMaxSecondsLength);
  size_ += FormatSeconds(seconds, fine, start) - start;
}

template <bool kInAttribute>
size_t XmlBuffer::AppendEscaped(std::string_view text, size_t limit, bool drop_colours) {
  // Bytes are signed, so those of UTF-8 are below a space too.
  const auto special = [](auto c) {
    const auto angle = (c | 2) == '>';
    if constexpr (kInAttribute) {
      const auto ampersand_or_quote = (c | 4) == '&';
      return angle | ampersand_or_quote | (c < ' ');
    } else {
      return angle | (c == '&') | ((c < ' ') & (c != '\n') & (c != '\t'));
    }
  };
  const size_t start = size_;
  const char* end = text.data() + text.size();
  for (const char* from = text.data(); from != end;) {
    char* out = Room((kLongestReference + 1) * kChunkSize);
    from = CopyChunk(from, end, out, special, [&](const char* at, char*& to) {
      return EscapeCharacter({at, end}, drop_colours, to);
    });
    size_ = out - bytes_.get();
  }
  if (size_ - start > limit) CutMiddle(start, limit);
  return size_ - start;
}

void XmlBuffer::CutMiddle(size_t start, size_t limit) {
  const std::string_view escaped = view().substr(start);
  size_ = start;
  if (limit < kCutNoteRoom) return;
  size_t head = (limit - kCutNoteRoom) / 2;
  size_t tail = escaped.size() - head;
  while (!IsCutPoint(escaped, head)) --head;
  while (!IsCutPoint(escaped, tail)) ++tail;
  const std::string ending = Cat(" [... ", tail - head, " bytes cut ...] ", escaped.substr(tail));
  size_ += head;
  AppendMarkup(ending);
}

size_t XmlBuffer::AppendName(std::string_view name, size_t limit) {
  return AppendEscaped<true>(name, limit, /*drop_colours=*/false);
}

size_t XmlBuffer::AppendMessage(std::string_view message, size_t limit) {
  return AppendEscaped<true>(message, limit, /*drop_colours=*/true);
}

size_t XmlBuffer::AppendText(std::string_view text, size_t limit) {
  return AppendEscaped<false>(text, limit, /*drop_colours=*/true);
}

}  // namespace proctor
