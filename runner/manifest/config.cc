#include "runner/manifest/config.h"

#include <map>

#include "absl/strings/ascii.h"
#include "runner/base/status.h"

namespace proctor {
namespace {

constexpr std::string_view kBetweenFields = "{};, \t\r\n";

bool IsFieldName(std::string_view name) {
  for (const char letter : name) {
    if (!absl::ascii_isalnum(letter) && letter != '_' && letter != ':') return false;
  }
  return !name.empty();
}

size_t FindClosingBracket(std::string_view text, size_t open) {
  int depth = 0;
  for (size_t i = open; i < text.size(); ++i) {
    depth += (text[i] == '[') - (text[i] == ']');
    if (depth == 0) return i;
  }
  return text.npos;
}

}  // namespace

absl::StatusOr<KernelConfig> ParseKernelConfig(std::string_view text) {
  std::map<std::string, std::string_view> fields;
  for (size_t start = 0; (start = text.find_first_not_of(kBetweenFields, start)) != text.npos;) {
    const size_t open = text.find('[', start);
    const size_t close = FindClosingBracket(text, open);
    const std::string_view name = Trim(text.substr(start, open - start));
    if (close == text.npos || !IsFieldName(name)) return Error("is not made of name[value] fields");
    if (!fields.emplace(Lower(name), Trim(text.substr(open + 1, close - open - 1))).second) {
      return Error("has two fields named ", name);
    }
    start = close + 1;
  }
  KernelConfig config{.data_type = "N/A", .place = Lower(fields["place"])};
  if (config.place.empty()) return Error("has no place[...] field");
  fields["place"] = config.place;
  for (const auto& [name, value] : fields) {
    if (name == "data_type") {
      config.data_type = value;
    } else {
      Append(config.variant, config.variant.empty() ? "" : "; ", name, "[", value, "]");
    }
  }
  return config;
}

}  // namespace proctor
