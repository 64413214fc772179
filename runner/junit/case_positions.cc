#include "runner/junit/case_positions.h"

#include <algorithm>
#include <charconv>
#include <map>

#include "runner/base/text.h"
#include "runner/junit/times.h"

namespace proctor {
namespace {

constexpr std::string_view kProcessProperty = "process";
constexpr std::string_view kCarriedProperty = "carried_from";
// As in `0-99,140`. It belongs to the last of those two, and may repeat.
constexpr std::string_view kPositionsProperty = "cases";

// Well below the length at which the writer cuts a value.
constexpr size_t kLongestPositionList = 32 << 10;
// A few bytes of ranges must not be able to fill the memory.
constexpr size_t kMostPositionsForACase = 1000;

constexpr std::pair<std::string_view, double ProcessFacts::*> kProcessTimes[] = {
    {"started=", &ProcessFacts::started},     {"imported=", &ProcessFacts::imported},
    {"collected=", &ProcessFacts::collected}, {"ended=", &ProcessFacts::ended},
    {"busy=", &ProcessFacts::busy_seconds},
};
constexpr std::string_view kWorkerField = "worker=";

void AddPositions(std::span<const uint32_t> positions, Properties& properties) {
  for (size_t start = 0, end = 0; start < positions.size(); start = end) {
    if (start == 0 || properties.back().second.size() > kLongestPositionList)
      properties.emplace_back(kPositionsProperty, "");
    for (end = start + 1; end < positions.size() && positions[end] == positions[end - 1] + 1;)
      ++end;
    std::string& list = properties.back().second;
    Append(list, list.empty() ? "" : ",", positions[start]);
    if (end - start > 1) Append(list, "-", positions[end - 1]);
  }
}

std::vector<uint32_t> ParsePositions(std::string_view list, size_t case_count, size_t& room) {
  std::vector<uint32_t> positions;
  for (const std::string_view range : Split(list, ',')) {
    const char* end = range.data() + range.size();
    uint32_t first = 0;
    const auto [dash, error] = std::from_chars(range.data(), end, first);
    if (error != std::errc()) continue;
    uint32_t last = first;
    if (dash != end) std::from_chars(dash + 1, end, last);
    for (size_t at = first; at <= last && at < case_count && room > 0; ++at, --room)
      positions.push_back(at);
  }
  return positions;
}

ProcessFacts ParseProcess(std::string_view text) {
  ProcessFacts process;
  for (const std::string_view field : Split(text, ' ')) {
    if (field.starts_with(kWorkerField))
      std::from_chars(field.data() + kWorkerField.size(), field.data() + field.size(),
                      process.worker);
    for (const auto& [key, member] : kProcessTimes) {
      if (field.starts_with(key)) process.*member = ParseSeconds(field.substr(key.size()));
    }
  }
  return process;
}

}  // namespace

bool IsPositionProperty(std::string_view name) {
  return name == kProcessProperty || name == kCarriedProperty || name == kPositionsProperty;
}

void AddPositionProperties(const Suite& suite, Properties& properties) {
  for (const ProcessFacts& process : suite.step.processes) {
    std::string text = Cat(kWorkerField, process.worker);
    for (const auto& [key, member] : kProcessTimes)
      Append(text, " ", key, FormatSeconds(process.*member));
    properties.emplace_back(kProcessProperty, std::move(text));
    AddPositions(process.cases, properties);
  }
  // Only a run carries cases over, which spares a merge of other tools' files this pass.
  if (suite.step.label.empty() && suite.run.id.empty()) return;
  std::map<std::string_view, std::vector<uint32_t>> carried;
  for (uint32_t at = 0; at < suite.cases.size(); ++at) {
    if (!suite.cases[at].carried_from.empty()) carried[suite.cases[at].carried_from].push_back(at);
  }
  for (const auto& [run, positions] : carried) {
    properties.emplace_back(kCarriedProperty, run);
    AddPositions(positions, properties);
  }
}

void ApplyPositionProperties(const Properties& properties, Suite& suite) {
  std::vector<ProcessFacts>& processes = suite.step.processes;
  const std::string* run = nullptr;
  size_t room = suite.cases.size() * kMostPositionsForACase;
  for (const auto& [name, value] : properties) {
    if (name == kProcessProperty) {
      processes.push_back(ParseProcess(value));
      run = nullptr;
    } else if (name == kCarriedProperty) {
      run = &value;
    } else if (name == kPositionsProperty) {
      for (const uint32_t at : ParsePositions(value, suite.cases.size(), room)) {
        if (run != nullptr) {
          suite.cases[at].carried_from = *run;
        } else if (!processes.empty()) {
          processes.back().cases.push_back(at);
        }
      }
    }
  }
}

}  // namespace proctor
