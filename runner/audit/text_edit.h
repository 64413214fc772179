#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace proctor {

// Changes to a text, given by offsets into it as it was. All else stays byte for byte.
class TextEdit {
 public:
  explicit TextEdit(std::string_view text) : text_(text) {}

  size_t LineStart(size_t offset) const;
  // After its line break.
  size_t NextLine(size_t offset) const;
  // LF or CRLF, as the first line has it.
  std::string_view line_end() const;

  // Ranges must not overlap.
  void Replace(size_t start, size_t end, std::string replacement);

  // For an item that has its line to itself, but for a lead such as `  - ` and a comment. The first
  // of `items` takes its place, and the others get lines with the same lead. With none, the line
  // goes, and only its comment stays.
  void ReplaceLineItem(size_t start, size_t end, const std::vector<std::string>& items);

  std::string Apply() &&;

 private:
  struct Change {
    size_t start;
    size_t end;
    std::string replacement;
  };

  std::string_view text_;
  std::vector<Change> changes_;
};

}  // namespace proctor
