#include "runner/benchmark/result_file.h"

#include <cmath>
#include <map>
#include <nlohmann/json.hpp>
#include <set>

#include "absl/strings/numbers.h"
#include "re2/re2.h"
#include "runner/base/path.h"
#include "runner/base/status.h"
#include "runner/benchmark/statistics.h"
#include "runner/junit/characters.h"

namespace proctor {
namespace {

using Json = nlohmann::json;
using Figures = std::vector<Figure>;

constexpr int kDeepestResult = 100;
constexpr char kPlainExample[] =
    R"(write [{"name": "gemm", "value": 1.5, "higher_is_better": false}])";

// Google Benchmark and Python write NaN and Infinity, which JSON lacks. They become null.
absl::StatusOr<Json> ParseWithNan(std::string_view text) {
  std::string strict;
  strict.reserve(text.size());
  bool in_string = false;
  int depth = 0;
  for (size_t i = 0; i < text.size(); ++i) {
    const char letter = text[i];
    const std::string_view unsigned_rest = text.substr(i + (letter == '-'));
    if (!in_string && (unsigned_rest.starts_with("NaN") || unsigned_rest.starts_with("Infinity"))) {
      strict += "null";
      i += (letter == '-') + (unsigned_rest.front() == 'N' ? 2 : 7);
      continue;
    }
    strict += letter;
    if (in_string && letter == '\\' && i + 1 < text.size()) strict += text[++i];
    if (letter == '"') in_string = !in_string;
    if (!in_string) depth += (letter == '[' || letter == '{') - (letter == ']' || letter == '}');
    if (depth > kDeepestResult) return Error("nests over ", kDeepestResult, " deep");
  }
  return Json::parse(strict);
}

Figure NotMeasured(std::string name, Figure::State state, std::string reason) {
  return {.name = std::move(name), .state = state, .reason = std::move(reason)};
}

double NumberOrNan(const Json& number) { return number.is_null() ? NAN : number.get<double>(); }

absl::StatusOr<double> SecondsOfRun(const Json& run) {
  static const std::map<std::string, double> kUnits = {
      {"ns", 1e-9}, {"us", 1e-6}, {"ms", 1e-3}, {"s", 1}};
  const auto unit = kUnits.find(run.at("time_unit").get<std::string>());
  if (unit == kUnits.end()) return Error("has the unknown time_unit ", run.at("time_unit").dump());
  return NumberOrNan(run.at("real_time")) * unit->second;
}

// The repetitions within a process make one figure.
absl::StatusOr<Figures> ReadGoogleBenchmark(const Json& runs) {
  Figures figures;
  std::vector<std::vector<double>> times;
  std::map<std::tuple<std::string, int, int>, size_t> places;
  std::map<std::string, int> namesakes;
  for (const Json& run : runs) {
    const bool is_aggregate = run.value("run_type", "") == "aggregate";
    if (is_aggregate && run.value("aggregate_name", "") != "median") continue;
    const std::string name = run.at(run.contains("run_name") ? "run_name" : "name");
    const auto [place, is_new] = places.try_emplace(
        {name, run.value("family_index", 0), run.value("per_family_instance_index", 0)},
        figures.size());
    if (is_new) {
      const int nth = ++namesakes[name];
      figures.push_back({.name = nth == 1 ? name : Cat(name, " #", nth), .unit = "s"});
      times.emplace_back();
    }
    Figure& figure = figures[place->second];
    if (run.value("error_occurred", false)) {
      figure = NotMeasured(figure.name, Figure::State::kError, run.value("error_message", ""));
    } else if (run.value("skipped", false)) {
      if (figure.state == Figure::State::kError) continue;
      figure = NotMeasured(figure.name, Figure::State::kSkipped, run.value("skip_message", ""));
    } else if (!is_aggregate || is_new) {
      ASSIGN_OR_RETURN(const double seconds, SecondsOfRun(run));
      times[place->second].push_back(std::isnan(seconds) ? 0 : seconds);
    }
  }
  for (size_t i = 0; i < figures.size(); ++i) {
    if (!times[i].empty()) figures[i].value = MedianOf(times[i]);
  }
  return figures;
}

// The two commands may run two copies of a file, so a name has no more of its path than it needs.
Figures ReadPytestBenchmark(const Json& benchmarks) {
  std::vector<std::array<std::string, 3>> names;
  std::map<std::string, int> uses;
  for (const Json& benchmark : benchmarks) {
    const std::string full = benchmark.at("fullname");
    const size_t file_end = full.find("::");
    const std::string test = file_end == full.npos ? full : full.substr(file_end + 2);
    names.push_back({test, Cat(BaseName(full.substr(0, file_end)), "::", test), full});
    for (const std::string& name : std::set(names.back().begin(), names.back().end())) ++uses[name];
  }
  Figures figures;
  for (const Json& benchmark : benchmarks) {
    const auto& [test, with_file, full] = names[figures.size()];
    const std::string& longer = uses[with_file] == 1 ? with_file : full;
    figures.push_back({.name = uses[test] == 1 ? test : longer,
                       .value = NumberOrNan(benchmark.at("stats").at("median")),
                       .unit = "s",
                       .name_with_file = with_file});
  }
  return figures;
}

// Means, since older releases have no medians and the two programs must give the same statistic.
Figure ReadNvbenchState(std::string name, const Json& state) {
  if (state.value("is_skipped", false)) {
    const std::string reason = state.value("skip_reason", "");
    // That is how it reports an exception, and it still exits with 0.
    const bool is_error = reason.starts_with("Unexpected error");
    return NotMeasured(name, is_error ? Figure::State::kError : Figure::State::kSkipped, reason);
  }
  for (const char* tag :
       {"nv/cold/time/gpu/mean", "nv/batch/time/gpu/mean", "nv/cpu_only/time/cpu/mean"}) {
    for (const Json& summary : state.at("summaries")) {
      if (summary.at("tag") != tag) continue;
      for (const Json& datum : summary.at("data")) {
        if (double seconds = 0; datum.at("name") == "value" &&
                                absl::SimpleAtod(datum.at("value").get<std::string>(), &seconds)) {
          return {.name = name, .value = seconds, .unit = "s"};
        }
      }
    }
  }
  return NotMeasured(name, Figure::State::kError, "it has no time; does it call state.exec?");
}

Figures ReadNvbench(const Json& benchmarks) {
  Figures figures;
  std::map<std::string, int> namesakes;
  for (const Json& benchmark : benchmarks) {
    for (const Json& state : benchmark.at("states")) {
      std::string axes = state.at("name");
      RE2::Replace(&axes, "^Device=0( |$)", "");
      std::string name =
          Cat(benchmark.at("name").get<std::string>(), axes.empty() ? "" : "/", axes);
      if (const int nth = ++namesakes[name]; nth > 1) Append(name, " #", nth);
      figures.push_back(ReadNvbenchState(name, state));
    }
  }
  return figures;
}

absl::StatusOr<Figure> ReadPlainFigure(const Json& entry) {
  if (!entry.is_object() || !entry.contains("name") || !entry.at("name").is_string())
    return Error("has an entry with no \"name\"; ", kPlainExample);
  const std::string name = entry.at("name");
  for (const auto& member : entry.items()) {
    // To pass over a misspelt one would turn a slowdown into a gain.
    if (member.key() != "higher_is_better" &&
        RE2::PartialMatch(member.key(), "(?i)better|^higher|direction")) {
      return Error("has the key \"", member.key(), "\" for ", name, "; write \"higher_is_better\"");
    }
  }
  const Json error = entry.value("error", Json());
  if (error.is_string() ? !error.get<std::string>().empty() : !error.is_null() && error != false) {
    return NotMeasured(name, Figure::State::kError,
                       error.is_string() ? error.get<std::string>() : error.dump());
  }
  if (!entry.contains("value") || !(entry.at("value").is_number() || entry.at("value").is_null()))
    return Error("has no number as the \"value\" of ", name, "; ", kPlainExample);
  if (!entry.value("higher_is_better", Json(false)).is_boolean())
    return Error("has neither true nor false as the \"higher_is_better\" of ", name);
  const Json unit = entry.value("unit", Json());
  return Figure{name, NumberOrNan(entry.at("value")), unit.is_null() ? "" : unit.get<std::string>(),
                entry.value("higher_is_better", false)};
}

absl::StatusOr<Figures> ReadAnyFormat(const Json& root) {
  if (!root.is_array() && !root.contains("benchmarks") && !root.contains("name"))
    return Error("is in no known format; ", kPlainExample);
  if (root.is_object() && !root.contains("benchmarks")) return ReadAnyFormat(Json::array({root}));
  const Json& list = root.is_array() ? root : root.at("benchmarks");
  if (list.empty()) return Figures();
  if (!list.is_array()) return Error("has no list as its \"benchmarks\"; ", kPlainExample);
  const Json& first = list.front();
  // A counter of Google Benchmark's may have any name.
  if (first.contains("run_type") || first.contains("real_time")) return ReadGoogleBenchmark(list);
  if (first.contains("fullname") && first.contains("stats")) return ReadPytestBenchmark(list);
  if (first.contains("states")) return ReadNvbench(list);
  Figures figures;
  for (const Json& entry : list) {
    ASSIGN_OR_RETURN(figures.emplace_back(), ReadPlainFigure(entry));
  }
  return figures;
}

absl::StatusOr<Figures> ReadFigures(std::string_view text) {
  try {
    ASSIGN_OR_RETURN(const Json root, ParseWithNan(text));
    return ReadAnyFormat(root);
  } catch (const Json::exception& error) {
    const std::string_view what = error.what();
    return Error("is malformed: ", Shortened(what.substr(what.find("] ") + 2), 300));
  }
}

}  // namespace

absl::StatusOr<std::vector<Figure>> ParseResultFile(std::string_view text) {
  if (Trim(text).empty())
    return Error("is empty; see that the command's filter leaves a benchmark");
  ASSIGN_OR_RETURN(Figures figures, ReadFigures(text));
  if (figures.empty()) return Error("holds no benchmark");
  if (figures.size() > kMostBenchmarks)
    return Error("holds over ", WithCommas(kMostBenchmarks), " benchmarks; make several steps");
  std::set<std::string> names;
  for (Figure& figure : figures) {
    if (Trim(figure.name).empty()) return Error("has a benchmark with an empty name");
    if (!names.insert(figure.name).second)
      return Error("has ", figure.name, " twice; write one figure for each name, such as a median");
    if (figure.state == Figure::State::kMeasured &&
        !(std::isnormal(figure.value) && figure.value > 0)) {
      figure = NotMeasured(
          figure.name, Figure::State::kError,
          Cat("its value is ", std::isnan(figure.value) ? "no finite number" : Cat(figure.value),
              ", and a ratio needs a positive one"));
    }
  }
  return figures;
}

void TakeLongerNames(std::vector<Figure>& figures, const std::vector<Figure>& others) {
  std::set<std::string_view> names;
  for (const Figure& other : others) names.insert(other.name);
  for (Figure& figure : figures) {
    if (figure.name.size() < figure.name_with_file.size() && names.contains(figure.name_with_file))
      figure.name = figure.name_with_file;
  }
}

}  // namespace proctor
