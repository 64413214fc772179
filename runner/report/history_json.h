#pragma once

// The history's part of summary.json, of the page's data and of `proctor history --json`.

#include <span>

#include "runner/report/case_table.h"
#include "runner/report/history_notes.h"
#include "runner/report/json_writer.h"

namespace proctor {

// Values. An empty commit is null.
void WriteCommit(JsonWriter& json, std::string_view commit);
void WriteFailureLabel(JsonWriter& json, const FailureLabel& label);
void WriteBenchmarkPoints(JsonWriter& json, std::span<const BenchmarkPoint> points);

// Members of the object that is being written.
void WritePastRun(JsonWriter& json, const PastRun& run);
void WriteSlowdown(JsonWriter& json, const Slowdown& slowdown);
void WriteHistoryOverview(JsonWriter& json, const HistoryNotes& notes);
void WriteHistoryForPage(JsonWriter& json, const HistoryNotes& notes);
void WriteHistoryOfColumn(JsonWriter& json, const HistoryNotes& notes,
                          const CaseTable::Column& column);

}  // namespace proctor
