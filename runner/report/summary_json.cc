#include "runner/report/summary_json.h"

#include "runner/junit/times.h"
#include "runner/report/history_json.h"
#include "runner/report/wording.h"

namespace proctor {
namespace {

constexpr int kSchemaVersion = 1;
constexpr std::array<std::string_view, kChangeKinds> kChangeKeys = {"newly_failing", "fixed",
                                                                    "newly_skipped", "vanished"};

void WriteTotals(JsonWriter& json, const Totals& totals) {
  json.Key("totals").Object([&] {
    json.Member("tests", totals.tests);
    json.Member("passed", totals.passed());
    json.Member("failures", totals.failures());
    json.Member("errors", totals.errors());
    json.Member("skipped", totals.skipped());
    json.Member("flaky", totals.flaky);
    json.Member("passes_alone", totals.passing_alone);
    if (totals.carried > 0) json.Member("carried_over", totals.carried);
  });
}

void WriteSuite(JsonWriter& json, const SuiteSummary& suite) {
  const StepFacts& facts = suite.facts;
  const std::pair<std::string_view, std::string> texts[] = {
      {"label", facts.label},
      {"platform", facts.platform},
      {"category", facts.category},
      {"hostname", suite.hostname},
      {"device_model", facts.device_model},
      {"started", suite.started ? FormatTimestamp(*suite.started) : ""},
      {"run_id", suite.run.id},
      {"commit", suite.run.commit},
      {"repeat", RepeatCommand(facts, "")},
      {"log", suite.origin.log}};
  json.Member("name", suite.name);
  for (const auto& [key, text] : texts) {
    if (!text.empty()) json.Member(key, text);
  }
  json.Key("devices").Values(facts.devices);
  json.Member("seconds", suite.seconds);
  json.Member("wait_seconds", facts.wait_seconds);
  json.Member("cached", suite.origin.cached);
  WriteTotals(json, suite.totals);
}

void WriteDebt(JsonWriter& json, const SkipDebt& debt) {
  json.Member("cases", debt.cases);
  json.Member("files_and_steps", debt.wholes);
  json.Member("tried", debt.tried);
  json.Member("passing", debt.passing);
}

void WriteDebts(JsonWriter& json, const RunSummary& summary) {
  json.Key("skip_debt").Objects(summary.debts, [&](const auto& platform) {
    json.Member("platform", platform.first);
    WriteDebt(json, platform.second.all);
    json.Key("by_reason").Objects(platform.second.by_reason, [&](const auto& entry) {
      json.Member("reason", entry.first);
      json.Member("issue", entry.second.issue);
      WriteDebt(json, entry.second);
    });
    json.Key("by_until").Objects(platform.second.by_until, [&](const auto& entry) {
      json.Member("until", entry.first);
      json.Member("expired", summary.IsPast(entry.first));
      WriteDebt(json, entry.second);
    });
  });
}

void WriteCases(JsonWriter& json, const RunSummary& summary, const std::vector<ListedCase>& cases,
                bool are_failures = false) {
  json.Objects(cases, [&](const ListedCase& listed) {
    json.Member("name", listed.title);
    json.Member("suite", listed.suite);
    json.Member("outcome", NameOf(listed.outcome));
    json.Member("seconds", listed.seconds);
    json.Member("attempts", listed.attempts);
    if (listed.passes_alone) json.Member("passes_alone", true);
    if (!listed.headline.empty()) json.Member("message", listed.headline);
    const std::string repeat = RepeatCommand(summary.suites[listed.suite].facts, listed.id);
    if (!repeat.empty()) json.Member("repeat", repeat);
    const FailureLabel* label = are_failures ? summary.LabelOf(listed) : nullptr;
    if (label != nullptr) WriteFailureLabel(json.Key("history"), *label);
  });
}

}  // namespace

void WriteOverview(JsonWriter& json, const RunSummary& summary) {
  json.Member("schema_version", kSchemaVersion);
  json.Member("ok", summary.green());
  WriteTotals(json, summary.totals);
  json.Member("run_id", summary.run.id);
  if (!summary.run.commit.empty()) json.Member("commit", summary.run.commit);
  if (!summary.run.date.empty()) json.Member("date", summary.run.date);
  json.Key("outcomes").Object([&] {
    for (size_t i = 0; i < kOutcomeNames.size(); ++i) {
      json.Member(kOutcomeNames[i], summary.totals.by_outcome[i]);
    }
  });
  json.Member("run_seconds", summary.run_seconds);
  json.Member("wait_seconds", summary.wait_seconds);
  json.Key("platforms").Objects(summary.by_platform, [&](const auto& entry) {
    json.Member("platform", entry.first);
    WriteTotals(json, entry.second);
  });
  json.Key("categories").Objects(summary.by_platform_and_category, [&](const auto& entry) {
    json.Member("platform", entry.first.first);
    json.Member("category", entry.first.second);
    WriteTotals(json, entry.second);
  });
  json.Key("suites").Objects(summary.suites, [&](const auto& suite) { WriteSuite(json, suite); });
  WriteDebts(json, summary);
  if (!summary.benchmarks.empty()) WriteBenchmarks(json, summary.benchmarks);
  json.Key("all_skipped_steps").Values(summary.all_skipped_steps);
  json.Key("left_out").Values(summary.left_out);
  json.Key("warnings").Values(summary.warnings);
  if (summary.history) WriteHistoryOverview(json, *summary.history);
}

std::string RenderJson(const RunSummary& summary) {
  JsonWriter json;
  json.Object([&] {
    WriteOverview(json, summary);
    json.Key("causes").Objects(summary.causes, [&](const Cause& cause) {
      json.Member("message", cause.headline());
      json.Member("soft", cause.soft);
      json.Member("count", cause.count);
      WriteCases(json.Key("cases"), summary, cause.cases, /*are_failures=*/true);
    });
    json.Key("skips").Objects(summary.skips, [&](const SkipGroup& group) {
      json.Member("platform", group.platform);
      json.Member("outcome", NameOf(group.outcome));
      json.Member("reason", group.reason);
      json.Member("count", group.count);
    });
    std::vector<ListedCase> flaky = summary.flaky;
    flaky.insert(flaky.end(), summary.passing_alone.begin(), summary.passing_alone.end());
    WriteCases(json.Key("flaky"), summary, flaky);
    WriteCases(json.Key("slowest"), summary, summary.slowest);
    if (!summary.changes) return;
    json.Key("baseline").Object([&] {
      for (size_t kind = 0; kind < kChangeKinds; ++kind) {
        json.Key(kChangeKeys[kind]).Objects((*summary.changes)[kind], [&](const Change& change) {
          json.Member("name", change.title);
          json.Member("step", change.step);
          json.Member("platform", change.platform);
        });
      }
    });
  });
  return json.text() + "\n";
}

}  // namespace proctor
