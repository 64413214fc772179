#include "runner/bep/event_lines.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "runner/base/cores.h"
#include "runner/base/ordered_work.h"
#include "runner/base/text.h"

namespace proctor {
namespace {

using nlohmann::json;

constexpr size_t kBatchSize = 128;
constexpr size_t kMostThreads = 4;
// An estimate of the memory that a byte of JSON takes once parsed.
constexpr size_t kParsedBytesPerByte = 10;

// Discarded if it is no JSON, or nests past the limit.
json ParseEvent(std::string_view line) {
  int depth = 0;
  bool quoted = false;
  for (size_t i = 0; i < line.size(); ++i) {
    if (line[i] == '\\') {
      ++i;
    } else if (line[i] == '"') {
      quoted = !quoted;
    } else if (!quoted) {
      depth += (line[i] == '{' || line[i] == '[') - (line[i] == '}' || line[i] == ']');
      if (depth > kMaxEventDepth) return json(json::value_t::discarded);
    }
  }
  return json::parse(line, nullptr, /*allow_exceptions=*/false);
}

struct EventLine {
  size_t number;
  std::string_view text;
};

std::vector<EventLine> LinesThatMatter(std::string_view log) {
  std::vector<EventLine> lines;
  size_t number = 0;
  for (const std::string_view line : Split(log, '\n')) {
    ++number;
    // Most of a log is console output and lists of files.
    const bool is_noise = line.starts_with(R"({"id":{"namedSet")") ||
                          (line.starts_with(R"({"id":{"progress")") && !Contains(line, "ERROR: "));
    if (!is_noise && !Trim(line).empty()) lines.push_back({number, line});
  }
  return lines;
}

}  // namespace

size_t ForEachEvent(std::string_view log, const std::function<void(const json&)>& use) {
  using Events = std::vector<json>;
  const std::vector<EventLine> lines = LinesThatMatter(log);
  const auto parse = [&](size_t batch, const auto& make) {
    make([&](Events& events) {
      events.clear();
      size_t bytes = 0;
      for (size_t i = batch * kBatchSize; i < lines.size() && events.size() < kBatchSize; ++i) {
        events.push_back(ParseEvent(lines[i].text));
        bytes += lines[i].text.size();
      }
      return bytes * kParsedBytesPerByte;
    });
  };
  size_t first_bad_line = 0;
  const auto consume = [&](size_t batch, const Events& events) {
    for (size_t i = 0; i < events.size(); ++i) {
      if (events[i].contains("id")) {
        use(events[i]);
      } else if (first_bad_line == 0) {
        first_bad_line = lines[batch * kBatchSize + i].number;
      }
    }
  };
  OrderedWork<Events>((lines.size() + kBatchSize - 1) / kBatchSize, parse, consume)
      .Run(std::min(UsableCores(), kMostThreads));
  return first_bad_line;
}

}  // namespace proctor
