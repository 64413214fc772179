#include "runner/report/html.h"

#include <zlib.h>

#include <algorithm>
#include <cmath>
#include <span>

#include "absl/strings/escaping.h"
#include "absl/strings/str_replace.h"
#include "runner/base/embedded_file.h"
#include "runner/base/parallel.h"
#include "runner/report/history_json.h"
#include "runner/report/summary_json.h"
#include "runner/report/wording.h"

namespace proctor {

std::span<const EmbeddedFile> ReportPageFiles();

namespace {

// Smaller data stays plain, so that the file can be searched.
constexpr size_t kCompressFrom = 200 << 10;
constexpr size_t kTextChunkSize = 512 << 10;
constexpr size_t kPageTextBudget = 5'000'000;

std::string DataElement(std::string_view id, const std::string& json) {
  if (json.size() >= kCompressFrom) {
    uLongf size = compressBound(json.size());
    std::string packed(size, '\0');
    if (compress2(reinterpret_cast<Bytef*>(packed.data()), &size,
                  reinterpret_cast<const Bytef*>(json.data()), json.size(), 3) == Z_OK) {
      return Cat("<script type=\"application/zlib\" id=\"", id, "\">",
                 absl::Base64Escape({packed.data(), size}), "</script>\n");
    }
  }
  return Cat("<script type=\"application/json\" id=\"", id, "\">", json, "</script>\n");
}

// For each message, the number of the first that has the same cause.
std::vector<uint32_t> CausesOfMessages(const CaseTable& table) {
  absl::flat_hash_map<std::string, uint32_t> first_by_key;
  std::vector<uint32_t> causes;
  for (const std::string& message : table.messages().texts()) {
    causes.push_back(first_by_key.try_emplace(CauseKeyOf(message), causes.size()).first->second);
  }
  return causes;
}

// The numbers of the table's texts: the first failure of each cause, then the second, and so on,
// and then the other cases. The page takes as many as it has room for.
std::vector<uint32_t> TextsByWorth(const CaseTable& table, const std::vector<uint32_t>& causes) {
  std::vector<std::pair<uint32_t, uint32_t>> ranked;
  std::vector<uint32_t> seen(causes.size());
  for (const auto& [platform, column] : table.columns()) {
    for (const CaseTable::Cell& cell : column) {
      if (cell.texts == 0 || cell.implied) continue;
      const bool notable =
          IsRed(*cell.outcome) || cell.outcome == Outcome::kSoftFailure || cell.flaky;
      ranked.emplace_back(notable ? seen[causes[cell.message]]++ : UINT32_MAX, cell.texts);
    }
  }
  std::ranges::sort(ranked);
  std::vector<uint32_t> numbers;
  for (const auto& [rank, number] : ranked) numbers.push_back(number);
  return numbers;
}

// Texts come in chunks, which the page unpacks when a case is opened.
std::string TextElements(const CaseTable& table, std::span<const uint32_t> numbers) {
  std::string elements;
  JsonWriter directory;
  directory.Array([&] {
    for (size_t chunk = 0; !numbers.empty() && elements.size() < kPageTextBudget; ++chunk) {
      JsonWriter json;
      size_t taken = 0;
      json.Array([&] {
        while (taken < numbers.size() && json.text().size() < kTextChunkSize) {
          json.ArrayOf(table.texts()[numbers[taken++] - 1], [&](const auto& text) {
            json.Values(std::array{text.first, text.second});
          });
        }
      });
      elements += DataElement(Cat("texts-", chunk), json.text());
      directory.Values(numbers.first(taken));
      numbers = numbers.subspan(taken);
    }
  });
  return elements + DataElement("text-directory", directory.text());
}

// One letter: `-` for no case, `a` to `i` for the outcomes, `j` for flaky, `k` for implied,
// `l` for one that passes alone.
char StateOf(const CaseTable::Cell& cell) {
  if (!cell.outcome) return '-';
  if (cell.flaky) return cell.passes_alone ? 'l' : 'j';
  return cell.implied ? 'k' : static_cast<char>('a' + static_cast<int>(*cell.outcome));
}

void WriteColumn(JsonWriter& json, const CaseTable::Column& column) {
  using Cell = CaseTable::Cell;
  std::string states;
  std::string changes;
  for (const Cell& cell : column) {
    states += StateOf(cell);
    changes += cell.change ? static_cast<char>('0' + *cell.change) : '-';
  }
  json.Member("states", states);
  json.Member("changes", changes);
  json.Key("millis").ArrayOf(column,
                             [&](const Cell& c) { json.Value(std::llround(c.seconds * 1e3)); });
  json.Key("suites").ArrayOf(column, [&](const Cell& cell) { json.Value(cell.suite); });
  json.Key("messages").ArrayOf(column, [&](const Cell& cell) { json.Value(cell.message); });
  json.Key("texts").ArrayOf(column, [&](const Cell& cell) { json.Value(cell.texts); });
}

std::string ResultsElement(const RunSummary& summary, const CaseTable& table,
                           const std::vector<uint32_t>& causes) {
  using Row = CaseTable::Row;
  JsonWriter json;
  json.Object([&] {
    WriteOverview(json, summary);
    json.Member("steps_in_words", summary.StepsInWords());
    json.Member("run_in_words", summary.RunInWords());
    json.Member("has_baseline", summary.changes.has_value());
    if (summary.history) WriteHistoryForPage(json, *summary.history);
    json.Key("repeats").ArrayOf(summary.suites, [&](const SuiteSummary& suite) {
      json.Values(
          std::array{suite.facts.repeat, suite.facts.repeat_filter, suite.facts.repeat_tail});
    });
    json.Key("processes").ArrayOf(summary.suites, [&](const SuiteSummary& suite) {
      json.ArrayOf(suite.facts.processes, [&](const ProcessFacts& process) {
        json.Values(std::array<double, 7>{static_cast<double>(process.worker), process.started,
                                          process.imported, process.collected, process.ended,
                                          process.busy_seconds,
                                          static_cast<double>(process.cases.size())});
      });
    });
    json.Key("names").Values(table.names().texts());
    json.Key("messages").Values(table.messages().texts());
    json.Key("causes").Values(causes);
    json.Key("row_steps").ArrayOf(table.rows(), [&](const Row& row) { json.Value(row.step); });
    json.Key("row_prefixes").ArrayOf(table.rows(), [&](const Row& row) { json.Value(row.prefix); });
    json.Key("row_rests").ArrayOf(table.rows(), [&](const Row& row) { json.Value(row.rest); });
    json.Key("row_has_id").ArrayOf(table.rows(), [&](const Row& row) { json.Value(+row.has_id); });
    json.Key("columns").Objects(table.columns(), [&](const auto& entry) {
      json.Member("platform", entry.first);
      WriteColumn(json, entry.second);
      if (summary.history) WriteHistoryOfColumn(json, *summary.history, entry.second);
    });
  });
  return DataElement("results", json.text());
}

}  // namespace

std::string RenderHtml(const RunSummary& summary, const CaseTable& table) {
  const std::vector<uint32_t> causes = CausesOfMessages(table);
  std::string data[2];
  ForEachInParallel(2, 2, [&](size_t i) {
    data[i] = i == 0 ? ResultsElement(summary, table, causes)
                     : TextElements(table, TextsByWorth(table, causes));
  });
  std::vector<std::pair<std::string, std::string>> blanks = {
      {"{{verdict}}",
       Cat(summary.green() ? "Passed" : "Failed", ". ", TotalsInWords(summary.totals))},
      {"{{data}}", data[0] + data[1]}};
  std::string_view page;
  for (const EmbeddedFile& file : ReportPageFiles()) {
    if (file.name == "report.html") page = file.contents;
    blanks.emplace_back(Cat("/* ", file.name, " */"), file.contents);
  }
  // One pass, so that nothing in the data is taken for a blank.
  return absl::StrReplaceAll(AbslView(page), blanks);
}

}  // namespace proctor
