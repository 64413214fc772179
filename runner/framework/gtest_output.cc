#include "runner/framework/gtest_output.h"

#include "absl/container/flat_hash_set.h"
#include "runner/base/text.h"

namespace proctor {

std::vector<CaseName> ParseGtestList(std::string_view listing) {
  std::vector<CaseName> cases;
  absl::flat_hash_set<std::string> seen;
  std::string suite;
  for (const std::string_view line : Split(listing, '\n')) {
    const std::string_view word = Trim(line.substr(0, line.find("  # ")));
    if (word.empty() || Contains(word, " ")) continue;
    if (!line.starts_with(' ')) {
      suite = word.ends_with('.') ? word.substr(0, word.size() - 1) : "";
    } else if (std::string id = Cat(suite, ".", word); !suite.empty() && seen.insert(id).second) {
      cases.push_back({std::move(id), "", suite, std::string(word)});
    }
  }
  return cases;
}

std::optional<GtestMarker> FindGtestMarker(std::string_view line) {
  using enum GtestMarker::Kind;
  static constexpr std::pair<std::string_view, GtestMarker::Kind> kMarkers[] = {
      {"[ RUN      ] ", kRun},         {"[       OK ] ", kOk},     {"[  FAILED  ] ", kFailed},
      {"[  SKIPPED ] ", kSkipped},     {"[==========] ", kBanner}, {"[----------] ", kSection},
      {"[  DEVICE  ] ", kDeviceFault},
  };
  for (size_t at = line.find('['); at != line.npos; at = line.find('[', at + 1)) {
    for (const auto& [text, kind] : kMarkers) {
      if (line.substr(at).starts_with(text))
        return GtestMarker{kind, line.substr(0, at), line.substr(at + text.size())};
    }
  }
  return std::nullopt;
}

Detail DescribeGtestOutput(Outcome outcome, std::string_view output) {
  if (outcome == Outcome::kPassed) return {};
  const std::string_view heading = outcome == Outcome::kSkipped ? ": Skipped\n" : ": Failure\n";
  const size_t at = output.find(heading);
  if (at == output.npos) return {"", "", std::string(output)};
  std::string_view message = output.substr(at + heading.size());
  if (const size_t next = message.find(heading); next != message.npos) {
    message = message.substr(0, message.rfind('\n', next));
  }
  const size_t line_start = output.rfind('\n', at) + 1;
  return {"", std::string(Trim(message.substr(0, 1000))), std::string(output.substr(line_start))};
}

}  // namespace proctor
