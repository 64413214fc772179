#include "runner/aggregate/split_names.h"

#include <map>
#include <set>

#include "absl/strings/ascii.h"
#include "runner/base/file.h"
#include "runner/base/text.h"
#include "runner/junit/characters.h"

namespace proctor {
namespace {

std::string AsFileName(std::string_view text) {
  std::string name;
  for (const char c : PrintableName(text)) {
    const bool safe = absl::ascii_isalnum(c) || (c & 0x80) != 0 || Contains("._-+", {&c, 1});
    if (safe || !name.ends_with('_')) name += safe ? c : '_';
  }
  name.erase(0, name.find_first_not_of("._"));
  return name.empty() ? "step" : Shortened(name, 200);
}

std::string LongName(const SplitPart& part) {
  return part.label.empty() ? fs::path(part.source_file).replace_extension().string() : part.label;
}

std::string ShortName(const SplitPart& part) {
  const std::string name = LongName(part);
  return name.substr(name.rfind(part.label.empty() ? '/' : ':') + 1);
}

// Lengthens each name that parts with different `longer` forms share.
template <typename Longer>
void Lengthen(std::vector<std::string>& names, Longer longer) {
  std::map<std::string, std::set<std::string>> forms;
  for (size_t i = 0; i < names.size(); ++i) forms[names[i]].insert(longer(i));
  for (size_t i = 0; i < names.size(); ++i) {
    if (forms[names[i]].size() > 1) names[i] = AsFileName(longer(i));
  }
}

}  // namespace

std::vector<std::string> SplitFileNames(const std::vector<SplitPart>& parts,
                                        const std::function<bool(const std::string&)>& is_free) {
  std::vector<std::string> names;
  for (const SplitPart& part : parts) names.push_back(AsFileName(ShortName(part)));
  Lengthen(names, [&](size_t i) { return LongName(parts[i]); });
  Lengthen(names, [&](size_t i) { return Cat(parts[i].platform, "_", names[i]); });
  std::set<std::string> taken;
  std::map<std::string, int> last_number;
  for (std::string& name : names) {
    const std::string stem = name;
    name += ".xml";
    while (!is_free(name) || !taken.insert(name).second) {
      name = Cat(stem, ".", ++last_number[stem] + 1, ".xml");
    }
  }
  return names;
}

}  // namespace proctor
