#include "runner/report/history_notes.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/str_format.h"
#include "runner/base/text.h"
#include "runner/junit/characters.h"

namespace proctor {

std::string PastRun::short_commit() const {
  constexpr size_t kDigits = 12;
  const bool is_a_hash = commit.size() >= 40 && std::ranges::all_of(commit, absl::ascii_isxdigit);
  return is_a_hash ? commit.substr(0, kDigits) : FirstLine(commit, 100);
}

std::string FailureRateInWords(uint32_t failures, uint32_t runs) {
  const std::string words = Cat("failed ", WithCommas(failures), " of ", Count(runs, "run"));
  if (failures == 0) return words;
  const double percent = 100.0 * failures / runs;
  return Cat(words, absl::StrFormat(" (%.*f%%)", percent < 1 ? 1 : 0, percent));
}

std::string FailureLabel::InWords() const {
  if (kind == Kind::kNew) return "new";
  if (kind == Kind::kFlaky) return "known flaky: " + FailureRateInWords(failures, runs);
  return Cat("failing since ", since.commit.empty() ? since.day() : since.short_commit(), " (",
             Count(streak, "run"), was_flaky ? "; flaky before)" : ")");
}

char PastLetter(Outcome outcome, bool passed_on_a_later_try, bool reused) {
  const char letter =
      passed_on_a_later_try ? 'j' : static_cast<char>('a' + static_cast<int>(outcome));
  return reused ? absl::ascii_toupper(letter) : letter;
}

const FailureLabel* HistoryNotes::LabelAt(uint32_t suite, uint32_t position) const {
  const auto found = labels.find({suite, position});
  return found == labels.end() ? nullptr : &found->second;
}

std::vector<std::pair<std::string_view, const std::vector<NamedCase>*>> HistoryNotes::Lists()
    const {
  std::vector<std::pair<std::string_view, const std::vector<NamedCase>*>> lists = {
      {"Used to run, and vanished", &losses[kCaseVanished]},
      {"Used to run, and now skipped", &losses[kCaseBecameASkip]}};
  if (new_failures.size() < labels.size())
    lists.emplace(lists.begin(), "New failures", &new_failures);
  return lists;
}

std::array<size_t, 3> HistoryNotes::CountLabels() const {
  std::array<size_t, 3> counts{};
  for (const auto& [place, label] : labels) ++counts[static_cast<size_t>(label.kind)];
  return counts;
}

std::string HistoryNotes::LabelsInWords() const {
  const auto [fresh, standing, flaky] = CountLabels();
  std::string words;
  const auto add = [&](size_t count, const std::string& phrase) {
    if (count > 0) Append(words, words.empty() ? "By the history: " : ", ", phrase);
  };
  add(fresh, Count(fresh, "new failure"));
  add(standing, Cat(WithCommas(standing), " failing already"));
  add(flaky, Cat(WithCommas(flaky), " known flaky"));
  return words;
}

}  // namespace proctor
