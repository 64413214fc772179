#include "runner/record/rows.h"

#include <algorithm>

#include "absl/strings/str_replace.h"
#include "runner/base/text.h"

namespace proctor {

void AppendRow(std::string& text, std::initializer_list<std::string_view> fields) {
  for (const std::string_view field : fields) {
    Append(text,
           absl::StrReplaceAll(AbslView(field), {{"\\", "\\\\"}, {"\t", "\\t"}, {"\n", "\\n"}}),
           "\t");
  }
  text.back() = '\n';
}

std::vector<Row> ParseRows(std::string_view text, size_t width) {
  std::vector<Row> rows;
  for (const std::string_view line : Split(text, '\n')) {
    if (line.empty()) continue;
    Row& row = rows.emplace_back();
    row.reserve(width);
    for (const std::string_view field : Split(line, '\t')) {
      row.emplace_back(field);
      if (Contains(field, "\\"))
        absl::StrReplaceAll({{"\\\\", "\\"}, {"\\t", "\t"}, {"\\n", "\n"}}, &row.back());
    }
    row.resize(std::max(row.size(), width));
  }
  return rows;
}

}  // namespace proctor
