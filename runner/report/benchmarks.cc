#include "runner/report/benchmarks.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "absl/strings/numbers.h"
#include "absl/strings/str_format.h"
#include "runner/base/text.h"
#include "runner/junit/characters.h"
#include "runner/junit/totals.h"
#include "runner/report/wording.h"

namespace proctor {
namespace {

constexpr std::string_view kBenchmarkPrefix = "benchmark_";

constexpr std::pair<const char*, double BenchmarkFigures::*> kBenchmarkNumbers[] = {
    {"ratio", &BenchmarkFigures::ratio},         {"low", &BenchmarkFigures::low},
    {"high", &BenchmarkFigures::high},           {"tolerance", &BenchmarkFigures::tolerance},
    {"reference", &BenchmarkFigures::reference}, {"candidate", &BenchmarkFigures::candidate}};

bool IsKnownFigure(std::string_view name, double number) {
  return std::isfinite(number) && (number > 0 || name == "tolerance");
}

std::string SlowdownOf(double ratio) {
  const double percent = (ratio - 1) * 100;
  return absl::StrFormat("%+.*f%%", std::abs(percent) < 10 ? 2 : 1, percent);
}

std::string AmountInWords(double value, const std::string& unit) {
  if (unit != "s")
    return absl::StrFormat("%.5g%s%s", value, unit.empty() ? "" : " ", FirstLine(unit, 20));
  for (const char* prefix : {"", "m", "u"}) {
    if (value >= 1) return absl::StrFormat("%.4g %ss", value, prefix);
    value *= 1000;
  }
  return absl::StrFormat("%.4g ns", value);
}

}  // namespace

std::optional<BenchmarkFigures> BenchmarkFigures::Of(const Case& result) {
  BenchmarkFigures figures{.ratio = 0, .high = std::numeric_limits<double>::infinity()};
  for (const auto& [property, value] : result.properties) {
    if (!property.starts_with(kBenchmarkPrefix)) continue;
    const std::string name = property.substr(kBenchmarkPrefix.size());
    if (name == "unit") figures.unit = value;
    if (name == "rounds" && !absl::SimpleAtoi(value, &figures.rounds)) return std::nullopt;
    for (const auto& [known, field] : kBenchmarkNumbers) {
      if (double number = 0;
          name == known && absl::SimpleAtod(value, &number) && IsKnownFigure(name, number))
        figures.*field = number;
    }
  }
  if (figures.ratio == 0 || figures.rounds == 0) return std::nullopt;
  return figures;
}

Properties BenchmarkFigures::ToProperties() const {
  Properties properties;
  for (const auto& [name, field] : kBenchmarkNumbers) {
    if (IsKnownFigure(name, this->*field))
      properties.emplace_back(Cat(kBenchmarkPrefix, name), Cat(this->*field));
  }
  properties.emplace_back(Cat(kBenchmarkPrefix, "rounds"), Cat(rounds));
  if (!unit.empty()) properties.emplace_back(Cat(kBenchmarkPrefix, "unit"), unit);
  return properties;
}

void BenchmarkFigures::WriteMembers(JsonWriter& json) const {
  for (const auto& [name, field] : kBenchmarkNumbers) {
    if (IsKnownFigure(name, this->*field)) json.Key(name).Number(this->*field);
  }
  json.Member("rounds", rounds);
  json.Member("unit", unit);
}

std::array<std::string, 5> BenchmarkFigures::Columns() const {
  std::string interval = "too few rounds";
  if (std::isfinite(high)) {
    interval = Cat(low > 0 ? SlowdownOf(low) + " to " : "at most ", SlowdownOf(high));
  } else if (low > 0) {
    interval = "at least " + SlowdownOf(low);
  }
  return {AmountInWords(reference, unit), AmountInWords(candidate, unit), SlowdownOf(ratio),
          interval, Cat(tolerance * 100, "%")};
}

std::string BenchmarkFigures::InWords() const {
  const auto [before, after, slowdown, interval, allowed] = Columns();
  return Cat(slowdown, " (", interval, ") after ", Count(rounds, "round"),
             ", and the tolerance is ", allowed);
}

std::string_view VerdictOfBenchmark(const Case& result) {
  if (result.outcome == Outcome::kFailed && result.detail.type == "slower") return "slower";
  if (result.outcome == Outcome::kSkipped && result.detail.type == kUndecided) return kUndecided;
  return NameOf(result.outcome);
}

void ListIfBenchmark(const Case& result, std::vector<ListedBenchmark>& benchmarks) {
  if (std::optional<BenchmarkFigures> figures = BenchmarkFigures::Of(result)) {
    benchmarks.push_back({.title = TitleOf(result.id, result.classname, result.name),
                          .verdict = VerdictOfBenchmark(result),
                          .figures = *std::move(figures)});
  }
}

void SortBenchmarks(std::vector<ListedBenchmark>& benchmarks) {
  std::ranges::stable_sort(benchmarks, std::greater(), [](const ListedBenchmark& listed) {
    return std::tuple(listed.verdict == "slower", listed.verdict == kUndecided,
                      listed.figures.ratio);
  });
}

void WriteBenchmarks(JsonWriter& json, const std::vector<ListedBenchmark>& benchmarks) {
  json.Key("benchmarks").Objects(benchmarks, [&](const ListedBenchmark& listed) {
    json.Member("name", listed.title);
    json.Member("suite", listed.suite);
    json.Member("verdict", listed.verdict);
    listed.figures.WriteMembers(json);
  });
}

}  // namespace proctor
