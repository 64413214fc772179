#include "runner/benchmark/verdict_table.h"

#include <algorithm>

#include "runner/base/text.h"
#include "runner/junit/characters.h"
#include "runner/report/benchmarks.h"
#include "runner/report/json_writer.h"
#include "runner/step/run_step.h"

namespace proctor {
namespace {

constexpr size_t kWidestColumn = 60;

}  // namespace

std::string VerdictTable(std::span<const Case> cases) {
  std::vector<std::vector<std::string>> rows = {
      {"BENCHMARK", "VERDICT", "REFERENCE", "CANDIDATE", "SLOWDOWN", "INTERVAL", "TOLERANCE"}};
  for (const Case& result : cases) {
    rows.push_back({PrintableName(result.name), Cat(VerdictOfBenchmark(result))});
    if (const std::optional<BenchmarkFigures> figures = BenchmarkFigures::Of(result)) {
      std::ranges::move(figures->Columns(), std::back_inserter(rows.back()));
    } else {
      rows.back().push_back(FirstLine(result.detail.message, 200));
    }
  }
  std::vector<size_t> widths(rows.front().size());
  for (const std::vector<std::string>& row : rows) {
    for (size_t i = 0; i + 1 < row.size(); ++i)
      widths[i] = std::max(widths[i], std::min(row[i].size(), kWidestColumn));
  }
  std::string table;
  for (std::vector<std::string>& row : rows) {
    for (size_t i = 0; i + 1 < row.size(); ++i) {
      row[i].resize(std::max(widths[i], row[i].size()) + 2, ' ');
      table += row[i];
    }
    Append(table, row.back(), "\n");
  }
  return table;
}

std::string VerdictsAsJson(const Suite& suite) {
  std::vector<const Case*> benchmarks, errors;
  for (const Case& result : suite.cases) {
    if (result.id != suite.step.label) {
      benchmarks.push_back(&result);
    } else if (IsRed(result.outcome)) {
      errors.push_back(&result);
    }
  }
  JsonWriter json;
  json.Object([&] {
    json.Member("ok", !HasRedCase(suite));
    json.Member("seconds", suite.seconds);
    json.Key("benchmarks").Objects(benchmarks, [&](const Case* result) {
      json.Member("name", result->name);
      json.Member("verdict", VerdictOfBenchmark(*result));
      if (!result->detail.message.empty()) json.Member("message", result->detail.message);
      if (const auto figures = BenchmarkFigures::Of(*result)) figures->WriteMembers(json);
    });
    json.Key("errors").ArrayOf(errors,
                               [&](const Case* error) { json.Value(error->detail.message); });
    json.Key("warnings").Values(suite.step.warnings);
  });
  return json.text() + "\n";
}

}  // namespace proctor
