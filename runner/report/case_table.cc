#include "runner/report/case_table.h"

#include <algorithm>
#include <set>

#include "absl/hash/hash.h"
#include "runner/base/bounded_text.h"
#include "runner/base/text.h"
#include "runner/junit/characters.h"
#include "runner/report/wording.h"

namespace proctor {
namespace {

constexpr size_t kCaseTextLimit = 16 << 10;
// More than these would not fit in the page even when compressed.
constexpr size_t kAllFailureTextLimit = size_t{128} << 20;
constexpr size_t kAllOtherTextLimit = size_t{8} << 20;

template <typename... Parts>
uint64_t HashOfParts(const Parts&... parts) {
  return absl::Hash<std::tuple<const Parts&...>>()(std::tie(parts...));
}

std::string MessageOfCell(const Case& result) {
  if (result.flaky()) return HeadlineOf(result.earlier_attempts.front().detail);
  if (result.outcome == Outcome::kPassed) return "";
  return result.skip ? FirstLine(result.skip->reason, 240) : HeadlineOf(result.detail);
}

std::optional<ChangeKind> ChangeBetween(std::optional<Outcome> before, std::optional<Outcome> now) {
  if (!now) return before ? std::optional(kVanished) : std::nullopt;
  const bool was_red = before && IsRed(*before);
  if (IsRed(*now)) return was_red ? std::nullopt : std::optional(kNewlyFailing);
  if (*now == Outcome::kPassed) return was_red ? std::optional(kFixed) : std::nullopt;
  return before && !IsSkip(*before) ? std::optional(kNewlySkipped) : std::nullopt;
}

}  // namespace

std::string WrittenTitles::Next(const Case& result) {
  if (!result.id.empty()) return PrintableName(result.id);
  const std::string& classname = result.classname.empty() ? suite_.name : result.classname;
  std::string name = result.name.empty() ? "(unnamed)" : result.name;
  for (uint32_t count; (count = ++uses_[HashOfParts(classname, name)]) > 1;)
    Append(name, " #", count);
  return PrintableName(TitleOf("", classname, name));
}

uint32_t TextPool::Number(const std::string& text) {
  const auto [entry, is_new] = numbers_.try_emplace(text, texts_.size());
  if (is_new) texts_.push_back(text);
  return entry->second;
}

void CaseTable::Add(const Suite& suite) { AddTo(current_, suite); }

void CaseTable::AddBaseline(const Suite& suite) { AddTo(baseline_, suite); }

void CaseTable::AddTo(Run& run, const Suite& suite) {
  const uint32_t suite_index = run.suite_count++;
  if (suite.cases.empty()) return;
  Column& column = run.columns[suite.step.platform];
  WrittenTitles titles(suite);
  for (const Case& result : suite.cases) {
    const size_t row = RowFor(run, column, suite.step, titles.Next(result), !result.id.empty());
    if (row >= column.size()) column.resize(row + 1);
    Cell& cell = column[row];
    cell = {.outcome = result.outcome,
            .flaky = result.flaky(),
            .passes_alone = result.passes_alone,
            .seconds = static_cast<float>(result.seconds),
            .suite = suite_index,
            .position = static_cast<uint32_t>(&result - suite.cases.data())};
    if (result.outcome == Outcome::kPlatformSkip && StandsForMany(result, suite.step)) {
      run.whole_skips_by_step[rows_[row].step].push_back({suite.step.platform, result.id, row});
    }
    if (&run == &baseline_) continue;
    if (cell.flaky || result.outcome != Outcome::kPassed) {
      cell.message = messages_.Number(MessageOfCell(result));
    }
    cell.texts = KeepTexts(suite, result);
  }
}

size_t CaseTable::RowFor(Run& run, const Column& column, const StepFacts& step,
                         const std::string& title, bool has_id) {
  const uint64_t key = HashOfParts(step.label, title);
  auto entry = row_by_key_.try_emplace(key, rows_.size());
  // A title that comes again on one platform gets a row of its own.
  if (const size_t row = entry.first->second; row < column.size() && column[row].outcome) {
    entry = row_by_key_.try_emplace(HashOfParts(key, ++run.repeats[{step.platform, key}]),
                                    rows_.size());
  }
  if (entry.second) {
    const size_t last_colons = title.rfind("::", title.find('['));
    const size_t cut = last_colons == title.npos ? 0 : last_colons + 2;
    rows_.push_back({names_.Number(step.label), names_.Number(title.substr(0, cut)),
                     title.substr(cut), has_id});
  }
  return entry.first->second;
}

uint32_t CaseTable::KeepTexts(const Suite& suite, const Case& result) {
  const bool failure = IsRed(result.outcome) || result.outcome == Outcome::kSoftFailure;
  const bool notable = failure || result.flaky();
  size_t& bytes = notable ? failure_bytes_ : other_bytes_;
  if (bytes > (notable ? kAllFailureTextLimit : kAllOtherTextLimit)) return 0;
  Texts texts;
  const auto keep = [&](std::string_view heading, std::string_view text) {
    if (text.empty() || Trim(text).empty()) return;
    bytes += texts.emplace_back(heading, KeepHeadAndTail(text, kCaseTextLimit)).second.size();
  };
  const Detail& detail = result.detail;
  if (failure && !Contains(detail.text, detail.message) && detail.message != HeadlineOf(detail)) {
    keep("Message", detail.message);
  }
  keep("Carried over from", result.carried_from);
  keep("Details", detail.text);
  if (const std::optional<SkipRecord>& skip = result.skip) {
    keep("Skip entry", skip->pattern);
    keep("Issue", skip->issue);
    keep("Until", skip->until);
    keep("When run in spite of the skip", skip->trial ? NameOf(*skip->trial) : "");
  }
  std::string properties;
  for (const auto& [name, value] : result.properties) Append(properties, name, ": ", value, "\n");
  keep("Properties", properties);
  keep("Output", result.output);
  keep("Error output", result.error_output);
  // Bazel's own report for a test that writes none has the log there.
  if (failure && texts.empty()) keep("Output of the step", suite.output);
  for (size_t i = 0; i < result.earlier_attempts.size(); ++i) {
    const Attempt& attempt = result.earlier_attempts[i];
    keep(Cat("Attempt ", i + 1, ": ", NameOf(attempt.outcome),
             attempt.carried_from.empty() ? "" : ", in ", attempt.carried_from),
         Cat(attempt.detail.message, "\n", attempt.detail.text, "\n", attempt.output));
  }
  if (texts.empty()) return 0;
  texts_.push_back(std::move(texts));
  return texts_.size();
}

void CaseTable::FillImpliedSkips(Run& run) {
  for (size_t i = 0; i < rows_.size() && !run.whole_skips_by_step.empty(); ++i) {
    const Row& row = rows_[i];
    const auto skips = run.whole_skips_by_step.find(row.step);
    if (skips == run.whole_skips_by_step.end()) continue;
    for (const WholeSkip& skip : skips->second) {
      Column& column = run.columns[skip.platform];
      const std::string& prefix = names_[row.prefix];
      const bool in_file = prefix.starts_with(skip.id) && prefix[skip.id.size()] == ':';
      if (column[i].outcome || !(in_file || skip.id == names_[row.step])) continue;
      column[i] = column[skip.row];
      column[i].implied = true;
    }
  }
}

void CaseTable::Finish() {
  for (Run* run : {&current_, &baseline_}) {
    for (auto& [platform, column] : run->columns) column.resize(rows_.size());
    FillImpliedSkips(*run);
  }
  row_by_key_ = {};
}

const CaseTable::Column* CaseTable::BaselineOf(const std::string& platform) const {
  const std::map<std::string, Column>& old = baseline_.columns;
  if (current_.columns.size() == 1 && old.size() == 1) return &old.begin()->second;
  if (const auto same = old.find(platform); same != old.end()) return &same->second;
  for (const auto& [name, column] : old) {
    if (Lower(name) == Lower(platform)) return &column;
  }
  return nullptr;
}

Changes CaseTable::CompareWithBaseline(const std::vector<std::string>& left_out,
                                       std::vector<std::string>& warnings) {
  const std::set<std::string> unselected(left_out.begin(), left_out.end());
  if (current_.columns.empty()) {
    for (const auto& [platform, column] : baseline_.columns) {
      current_.columns[platform].resize(rows_.size());
    }
  }
  // The entry for a file that was skipped whole has not vanished once the file runs.
  std::set<size_t> stand_ins;
  for (const auto& [step, skips] : baseline_.whole_skips_by_step) {
    for (const WholeSkip& skip : skips) stand_ins.insert(skip.row);
  }
  std::set<const Column*> compared;
  Changes changes;
  for (auto& [platform, column] : current_.columns) {
    const Column* before = BaselineOf(platform);
    compared.insert(before);
    if (before == nullptr) {
      warnings.push_back(
          Cat("the baseline has no platform \"", platform, "\", so all its failures count as new"));
    }
    for (size_t i = 0; i < column.size(); ++i) {
      const Cell old = before == nullptr ? Cell() : (*before)[i];
      const std::optional<ChangeKind> change = ChangeBetween(old.outcome, column[i].outcome);
      if (!change) continue;
      const std::string& step = names_[rows_[i].step];
      if (change == kVanished &&
          (old.implied || stand_ins.contains(i) || unselected.contains(step))) {
        continue;
      }
      column[i].change = change;
      changes[*change].push_back({platform, step, TitleOfRow(rows_[i])});
    }
  }
  for (const auto& [platform, column] : baseline_.columns) {
    if (compared.contains(&column)) continue;
    warnings.push_back(Cat("the baseline's platform \"", platform,
                           "\" is not in this run, so its cases were not compared"));
  }
  return changes;
}

}  // namespace proctor
