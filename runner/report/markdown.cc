#include "runner/report/markdown.h"

#include <algorithm>
#include <span>

#include "absl/strings/str_replace.h"
#include "runner/base/text.h"
#include "runner/junit/characters.h"
#include "runner/report/wording.h"

namespace proctor {
namespace {

// Failures stop at the first size and all else at the second, so that no input passes the limit.
constexpr size_t kFailuresEnd = kMarkdownLimit / 2;
constexpr size_t kListsEnd = kMarkdownLimit * 3 / 4;
constexpr size_t kMarkdownCauses = 100;
constexpr size_t kMarkdownCasesPerCause = 10;
constexpr size_t kMarkdownListLength = 50;

// A run of backticks that `text` does not hold.
std::string FenceFor(std::string_view text, size_t least) {
  size_t run = 0;
  for (const char c : text) {
    run = c == '`' ? run + 1 : 0;
    least = std::max(least, run + 1);
  }
  return std::string(least, '`');
}

std::string CodeSpan(std::string_view text) {
  if (Trim(text).empty()) return "(none)";
  // Renderers limit the length of a fence, so long runs of backticks are broken up.
  const std::string line =
      absl::StrReplaceAll(PrintableName(Shortened(text, 400)), {{"````````", "```` ````"}});
  const std::string fence = FenceFor(line, 1);
  const char* pad = fence.size() > 1 ? " " : "";
  return Cat(fence, pad, line, pad, fence);
}

std::string CodeCell(std::string_view text) {
  return absl::StrReplaceAll(CodeSpan(text), {{"|", "\\|"}});
}

std::string CodeBlock(std::string_view text, std::string_view language) {
  const std::string printable = absl::StrReplaceAll(Printable(text), {{"````````", "```` ````"}});
  const std::string fence = FenceFor(printable, 3);
  return Cat(fence, language, "\n", printable, "\n", fence, "\n\n");
}

std::string HiddenInWords(const SkipDebt& debt) {
  std::string words = debt.cases > 0 ? Count(debt.cases, "case") : "";
  if (debt.wholes > 0) {
    Append(words, words.empty() ? "" : " and ", WithCommas(debt.wholes),
           debt.wholes == 1 ? " whole file or step" : " whole files or steps");
  }
  return words;
}

std::string PassingInWords(const SkipDebt& debt) {
  if (debt.tried == 0) return "not tried";
  return Cat(WithCommas(debt.passing), " of ", WithCommas(debt.tried), " tried");
}

class MarkdownPage {
 public:
  explicit MarkdownPage(const RunSummary& summary) : summary_(summary) {}

  std::string Render() && {
    Append(out_, "## ", summary_.green() ? "Passed" : "Failed", ". ",
           TotalsInWords(summary_.totals), "\n\n", kMarkdownMark, "\n\n", summary_.StepsInWords(),
           ".\n\n", CodeSpan(summary_.RunInWords()), "\n\n");
    if (summary_.totals.tests == 0 && !summary_.green()) {
      out_ += "The reports hold no case, so nothing was tested.\n\n";
    }
    History();
    Failures();
    Baseline();
    Bullets("Warnings", summary_.warnings);
    Bullets("Steps whose cases all skipped themselves", summary_.all_skipped_steps);
    Benchmarks();
    TotalsTable();
    Flaky();
    Skips();
    Debts();
    Slowest();
    Bullets("Steps left out, since no change touches them", summary_.left_out);
    return std::move(out_);
  }

 private:
  template <typename Items, typename Describe>
  void Lines(std::string_view head, const Items& items, size_t count, Describe line) {
    if (items.empty()) return;
    out_ += head;
    size_t shown = 0;
    for (const auto& item : items) {
      if (shown == kMarkdownListLength || out_.size() > kListsEnd) break;
      Append(out_, line(item), "\n");
      ++shown;
    }
    if (count > shown) Append(out_, "\nAnd ", WithCommas(count - shown), " more.\n");
    out_ += "\n";
  }

  void Bullets(std::string_view title, const std::vector<std::string>& items) {
    Lines(Cat("### ", title, "\n\n"), items, items.size(),
          [](const std::string& item) { return "- " + CodeSpan(item); });
  }

  std::string CaseAndPlace(const ListedCase& listed) const {
    const std::string place = summary_.PlaceOf(summary_.suites[listed.suite]);
    return Cat(CodeSpan(listed.title),
               listed.title.starts_with(place) ? "" : " in " + CodeSpan(place));
  }

  void Failures() {
    if (summary_.causes.empty()) return;
    out_ += "### Failures\n\n";
    size_t shown = 0;
    for (const Cause& cause : summary_.causes) {
      if (shown == kMarkdownCauses || out_.size() > kFailuresEnd) break;
      Failure(cause);
      ++shown;
    }
    if (shown == summary_.causes.size()) return;
    Append(out_, "And ", Count(summary_.causes.size() - shown, "more cause"), ".\n\n");
  }

  void Failure(const Cause& cause) {
    Append(out_, "#### ", Count(cause.count, cause.soft ? "soft failure" : "case"), ": ",
           CodeSpan(cause.headline()), "\n\n");
    const size_t shown = std::min(cause.cases.size(), kMarkdownCasesPerCause);
    for (const ListedCase& listed : std::span(cause.cases).first(shown)) {
      Append(out_, "- ", CaseAndPlace(listed));
      if (const FailureLabel* label = summary_.LabelOf(listed)) {
        Append(out_, ", **", CodeSpan(label->InWords()), "**");
      }
      if (listed.headline != cause.headline()) Append(out_, ": ", CodeSpan(listed.headline));
      out_ += "\n";
    }
    if (cause.count > shown) Append(out_, "- and ", WithCommas(cause.count - shown), " more\n");
    out_ += "\n";
    const ListedCase& first = cause.cases.front();
    const std::string repeat = RepeatCommand(summary_.suites[first.suite].facts, first.id);
    if (!repeat.empty() && repeat.size() < 8000) out_ += CodeBlock(repeat, "sh");
    if (cause.text.empty() || cause.text == cause.headline()) return;
    Append(out_, "<details><summary>Details</summary>\n\n", CodeBlock(cause.text, "text"),
           "</details>\n\n");
  }

  void Flaky() {
    const Totals& totals = summary_.totals;
    Lines("### Flaky\n\n", summary_.flaky, totals.flaky - totals.passing_alone,
          [&](const ListedCase& listed) {
            return Cat("- ", CaseAndPlace(listed), " passed after ", CodeSpan(listed.headline));
          });
    Lines("### Failed after other cases\n\n", summary_.passing_alone, totals.passing_alone,
          [&](const ListedCase& listed) {
            return Cat("- ", CaseAndPlace(listed), " passes alone, but gave ",
                       CodeSpan(listed.headline));
          });
  }

  void History() {
    if (!summary_.history) return;
    if (!summary_.history->labels.empty()) Append(out_, summary_.history->LabelsInWords(), ".\n\n");
    for (const auto& [heading, cases] : summary_.history->Lists()) {
      Lines(Cat("### ", heading, "\n\n"), *cases, cases->size(),
            [&](const NamedCase& one) { return "- " + CodeSpan(summary_.TitleAndPlaceOf(one)); });
    }
  }

  void Baseline() {
    if (!summary_.changes) return;
    out_ += "### Against the baseline\n\n";
    for (size_t kind = 0; kind < kChangeKinds; ++kind) {
      const std::vector<Change>& changes = (*summary_.changes)[kind];
      Append(out_, "**", kChangeNames[kind], ": ", WithCommas(changes.size()), "**\n\n");
      Lines("", changes, changes.size(), [&](const Change& change) {
        const bool several = summary_.by_platform.size() > 1;
        return Cat("- ", CodeSpan(change.title), several ? " on " + CodeSpan(change.platform) : "");
      });
    }
  }

  void Benchmarks() {
    Lines(
        "### Benchmarks\n\n"
        "| Benchmark | Verdict | Reference | Candidate | Slowdown | Interval | Tolerance |\n"
        "| --- | --- | ---: | ---: | ---: | ---: | ---: |\n",
        summary_.benchmarks, summary_.benchmarks.size(), [&](const ListedBenchmark& listed) {
          const auto [before, after, slowdown, interval, tolerance] = listed.figures.Columns();
          return Cat("| ", CodeCell(summary_.TitleOn(listed)), " | ", listed.verdict, " | ",
                     CodeCell(before), " | ", CodeCell(after), " | ", slowdown, " | ", interval,
                     " | ", tolerance, " |");
        });
  }

  void TotalsTable() {
    const auto& groups = summary_.by_platform_and_category;
    if (groups.size() == 1 && groups.contains({"", ""})) return;
    Lines(
        "### Totals\n\n| Platform | Category | Cases | Passed | Failed | Errors | Skipped |\n"
        "| --- | --- | ---: | ---: | ---: | ---: | ---: |\n",
        groups, groups.size(), [](const auto& group) {
          const auto& [names, totals] = group;
          std::string row = Cat("| ", CodeCell(names.first), " | ", CodeCell(names.second), " |");
          for (const size_t count : {totals.tests, totals.passed(), totals.failures(),
                                     totals.errors(), totals.skipped()}) {
            Append(row, " ", WithCommas(count), " |");
          }
          return row;
        });
  }

  void Skips() {
    Lines("### Skips\n\n| Cases | Reason | Kind | Platform |\n| ---: | --- | --- | --- |\n",
          summary_.skips, summary_.skips.size(), [](const SkipGroup& group) {
            return Cat("| ", WithCommas(group.count), " | ", CodeCell(group.reason), " | ",
                       NameOf(group.outcome), " | ", CodeCell(group.platform), " |");
          });
  }

  void Debts() {
    for (const auto& [platform, debt] : summary_.debts) {
      if (out_.size() > kListsEnd) return;
      Append(out_, "### Skip debt of ", CodeSpan(platform), "\n\nIts skip list hides ",
             HiddenInWords(debt.all), ". ",
             debt.all.tried == 0 ? "Run with `--run-skipped` to see how many pass by now."
                                 : Cat("Passing by now: ", PassingInWords(debt.all), "."),
             "\n\n");
      std::vector<std::pair<std::string, SkipDebt>> reasons(debt.by_reason.begin(),
                                                            debt.by_reason.end());
      std::ranges::stable_sort(reasons, std::greater(), [](const auto& entry) {
        return std::pair(entry.second.wholes, entry.second.cases);
      });
      Lines("| Reason | Hidden | Passing by now | Issue |\n| --- | --- | --- | --- |\n", reasons,
            reasons.size(), [](const auto& entry) {
              return Cat("| ", CodeCell(entry.first), " | ", HiddenInWords(entry.second), " | ",
                         PassingInWords(entry.second), " | ", CodeCell(entry.second.issue), " |");
            });
      Lines("| Until | Hidden | Passing by now |\n| --- | --- | --- |\n", debt.by_until,
            debt.by_until.size(), [&](const auto& entry) {
              return Cat("| ", entry.first.empty() ? "no date" : CodeCell(entry.first),
                         summary_.IsPast(entry.first) ? " **expired**" : "", " | ",
                         HiddenInWords(entry.second), " | ", PassingInWords(entry.second), " |");
            });
    }
  }

  void Slowest() {
    const auto slowest =
        std::span(summary_.slowest).first(std::min<size_t>(summary_.slowest.size(), 10));
    Lines("### Slowest\n\n", slowest, slowest.size(), [&](const ListedCase& listed) {
      return Cat("- ", Elapsed(listed.seconds), ": ", CaseAndPlace(listed));
    });
  }

  const RunSummary& summary_;
  std::string out_;
};

}  // namespace

std::string RenderMarkdown(const RunSummary& summary) { return MarkdownPage(summary).Render(); }

}  // namespace proctor
