#include "runner/report/history_json.h"

namespace proctor {
namespace {

constexpr std::array<std::string_view, 3> kLabelNames = {"new", "failing-since", "flaky"};
constexpr std::array<std::string_view, 3> kLabelCountKeys = {"new", "failing_since", "flaky"};
constexpr std::array<std::string_view, kLossKinds> kLossKeys = {"vanished", "newly_skipped"};

void WriteNamedCase(JsonWriter& json, const NamedCase& one) {
  json.Member("name", one.title);
  json.Member("step", one.step);
  json.Member("platform", one.platform);
}

}  // namespace

void WriteCommit(JsonWriter& json, std::string_view commit) {
  commit.empty() ? json.Number(std::nullopt) : json.Value(commit);
}

void WriteFailureLabel(JsonWriter& json, const FailureLabel& label) {
  json.Object([&] {
    json.Member("label", kLabelNames[static_cast<size_t>(label.kind)]);
    json.Member("runs", label.runs);
    json.Member("failures", label.failures);
    if (label.kind != FailureLabel::Kind::kFailingSince) return;
    json.Key("since").Object([&] { WritePastRun(json, label.since); });
  });
}

void WriteBenchmarkPoints(JsonWriter& json, std::span<const BenchmarkPoint> points) {
  json.Objects(points, [&](const BenchmarkPoint& point) {
    WritePastRun(json, point.run);
    json.Key("ratio").Number(point.figures.ratio);
    json.Key("low").Number(point.figures.low);
    json.Key("high").Number(point.figures.high);
    json.Key("candidate").Number(point.figures.candidate);
    json.Member("unit", point.figures.unit);
  });
}

void WritePastRun(JsonWriter& json, const PastRun& run) {
  WriteCommit(json.Key("commit"), run.commit);
  json.Member("date", run.date);
}

void WriteSlowdown(JsonWriter& json, const Slowdown& slowdown) {
  json.Key("before").Number(slowdown.before);
  json.Key("now").Number(slowdown.now);
}

void WriteHistoryOverview(JsonWriter& json, const HistoryNotes& notes) {
  json.Key("history").Object([&] {
    const std::array<size_t, 3> counts = notes.CountLabels();
    for (size_t kind = 0; kind < counts.size(); ++kind)
      json.Member(kLabelCountKeys[kind], counts[kind]);
    for (size_t kind = 0; kind < kLossKinds; ++kind) {
      json.Key(kLossKeys[kind]).Objects(notes.losses[kind], [&](const NamedCase& one) {
        WriteNamedCase(json, one);
      });
    }
  });
}

void WriteHistoryForPage(JsonWriter& json, const HistoryNotes& notes) {
  json.Key("past_runs").Objects(notes.runs, [&](const PastRun& run) { WritePastRun(json, run); });
  json.Key("pasts").ArrayOf(notes.pasts, [&](const CasePast& past) {
    json.Array([&] {
      json.Value(past.letters);
      json.Values(past.runs);
    });
  });
  json.Key("pass_rates").Objects(notes.pass_rates, [&](const PassRates& rates) {
    json.Member("platform", rates.platform);
    json.Key("points").Objects(rates.points, [&](const PassRates::Point& point) {
      WritePastRun(json, point.run);
      json.Member("passed", point.passed);
      json.Member("failed", point.failed);
    });
  });
  json.Key("slower").Objects(notes.slower, [&](const auto& entry) {
    WriteNamedCase(json, entry.first);
    WriteSlowdown(json, entry.second);
  });
  json.Key("past_benchmarks").Objects(notes.benchmarks, [&](const auto& entry) {
    WriteNamedCase(json, entry.first);
    WriteBenchmarkPoints(json.Key("points"), entry.second);
  });
}

void WriteHistoryOfColumn(JsonWriter& json, const HistoryNotes& notes,
                          const CaseTable::Column& column) {
  json.Key("pasts").ArrayOf(column, [&](const CaseTable::Cell& cell) {
    const bool is_known = cell.outcome && cell.suite < notes.past_of.size() &&
                          cell.position < notes.past_of[cell.suite].size();
    json.Value(is_known ? int64_t{notes.past_of[cell.suite][cell.position]} : -1);
  });
  // By row, since few have one.
  json.Key("labels").Object([&] {
    for (size_t row = 0; row < column.size(); ++row) {
      const CaseTable::Cell& cell = column[row];
      if (cell.outcome.value_or(Outcome::kPassed) == Outcome::kPassed) continue;
      const FailureLabel* label = notes.LabelAt(cell.suite, cell.position);
      if (label == nullptr) continue;
      json.Key(Cat(row)).Array([&] {
        json.Value(static_cast<int>(label->kind));
        json.Value(label->InWords());
      });
    }
  });
}

}  // namespace proctor
