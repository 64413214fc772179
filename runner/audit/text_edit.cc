#include "runner/audit/text_edit.h"

#include <algorithm>

#include "runner/base/text.h"

namespace proctor {

size_t TextEdit::LineStart(size_t offset) const { return text_.substr(0, offset).rfind('\n') + 1; }

size_t TextEdit::NextLine(size_t offset) const {
  const size_t line_break = text_.find('\n', offset);
  return line_break == text_.npos ? text_.size() : line_break + 1;
}

std::string_view TextEdit::line_end() const {
  return text_.substr(0, NextLine(0)).ends_with("\r\n") ? "\r\n" : "\n";
}

void TextEdit::Replace(size_t start, size_t end, std::string replacement) {
  changes_.push_back({start, end, std::move(replacement)});
}

void TextEdit::ReplaceLineItem(size_t start, size_t end, const std::vector<std::string>& items) {
  const size_t line = LineStart(start);
  const size_t next = NextLine(end);
  const std::string_view lead = text_.substr(line, start - line);
  const std::string_view tail = text_.substr(end, next - end);
  std::string lines;
  for (const std::string& item : items) {
    if (!lines.empty() && !lines.ends_with('\n')) lines += line_end();
    Append(lines, lead, item, lines.empty() ? tail : line_end());
  }
  if (items.empty() && Contains(tail, "#")) {
    lines = Cat(lead.substr(0, lead.find_first_not_of(" \t")), tail.substr(tail.find('#')));
  }
  Replace(line, next, std::move(lines));
}

std::string TextEdit::Apply() && {
  std::ranges::stable_sort(changes_, {},
                           [](const Change& one) { return std::pair(one.start, one.end); });
  std::string result;
  size_t copied = 0;
  for (const auto& [start, end, replacement] : changes_) {
    if (start > copied) result += text_.substr(copied, start - copied);
    result += replacement;
    copied = std::max(copied, end);
  }
  return result.append(text_.substr(copied));
}

}  // namespace proctor
