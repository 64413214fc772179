#include "runner/report/terminal.h"

#include <algorithm>
#include <set>
#include <span>

#include "absl/strings/ascii.h"
#include "runner/base/text.h"
#include "runner/junit/characters.h"
#include "runner/report/wording.h"

namespace proctor {
namespace {

constexpr size_t kTerminalCauses = 50;
constexpr size_t kTerminalListLength = 20;
constexpr size_t kTerminalTextLines = 12;
constexpr size_t kCausesWithExcerpt = 10;

constexpr std::string_view kRedInk = "1;31";
constexpr std::string_view kGreenInk = "1;32";
constexpr std::string_view kYellowInk = "33";
constexpr std::string_view kBoldInk = "1";

// Every line starts with words of ours, since GitHub obeys a line that starts with "::".
class TerminalPage {
 public:
  TerminalPage(const RunSummary& summary, const TerminalStyle& style)
      : summary_(summary), style_(style) {}

  std::string Render() && {
    if (style_.echo_platform_skips) EchoSkips();
    Skips();
    Undecided();
    Failures();
    Flaky();
    Baseline();
    History();
    List("Steps whose cases all skipped themselves", summary_.all_skipped_steps);
    List("Steps left out, since no change touches them", summary_.left_out);
    List("Warnings", summary_.warnings);
    Verdict();
    Append(out_, "Reports are in ", Name(style_.folder), "\n");
    return WithoutCiCommands(out_);
  }

 private:
  static std::string Name(std::string_view name) { return PrintableName(Shortened(name, 2000)); }

  std::string Ink(std::string_view ink, std::string_view text) const {
    return style_.colour ? Cat("\x1B[", ink, "m", text, "\x1B[0m") : std::string(text);
  }

  void Heading(std::string_view title) { Append(out_, "\n", Ink(kBoldInk, title), "\n"); }

  void More(size_t shown, size_t all, std::string_view noun) {
    if (all > shown) Append(out_, "  ... and ", Count(all - shown, Cat("more ", noun)), "\n");
  }

  template <typename Item, typename Describe>
  void List(std::string_view title, const std::vector<Item>& items, size_t count, Describe line) {
    if (items.empty()) return;
    Heading(Cat(title, " (", WithCommas(count), ")"));
    const size_t shown = std::min(items.size(), kTerminalListLength);
    for (const Item& item : std::span(items).first(shown)) Append(out_, "  - ", line(item), "\n");
    if (count > shown) Append(out_, "  ... and ", WithCommas(count - shown), " more\n");
  }

  void List(std::string_view title, const std::vector<std::string>& items) {
    List(title, items, items.size(), Name);
  }

  std::string CaseAndPlace(const ListedCase& listed) const {
    const std::string place = summary_.PlaceOf(summary_.suites[listed.suite]);
    return Cat(Name(listed.title),
               listed.title.starts_with(place) ? "" : Cat("  (", Name(place), ")"));
  }

  void EchoSkips() {
    std::set<std::pair<std::string, std::string>> echoed;
    for (const ListedCase& skip : summary_.whole_skips) {
      if (!echoed.emplace(summary_.PlaceOf(summary_.suites[skip.suite]), skip.id).second) continue;
      const std::string platform = skip.headline.substr(0, skip.headline.find(": "));
      Append(out_, "[SKIP] ", Name(platform), ": Ignoring ", Name(skip.id), "\n");
    }
  }

  void Skips() {
    if (summary_.skips.empty()) return;
    Heading("Skipped");
    const size_t shown = std::min(summary_.skips.size(), kTerminalListLength);
    const size_t width = WithCommas(summary_.skips.front().count).size() + 2;
    for (const SkipGroup& group : std::span(summary_.skips).first(shown)) {
      const std::string count = WithCommas(group.count);
      std::string kind =
          group.outcome == Outcome::kSkipped ? "" : std::string(NameOf(group.outcome));
      if (!group.platform.empty() && (!kind.empty() || summary_.by_platform.size() > 1)) {
        Append(kind, kind.empty() ? "" : " ", "on ", Name(group.platform));
      }
      Append(out_, std::string(width - count.size(), ' '), count, "  ", group.reason,
             kind.empty() ? "" : Cat("  (", kind, ")"), "\n");
    }
    More(shown, summary_.skips.size(), "reason");
  }

  void Failures() {
    const bool all =
        summary_.totals.red() + summary_.totals[Outcome::kSoftFailure] <= kTerminalFailures;
    const size_t shown = std::min(summary_.causes.size(), all ? SIZE_MAX : kTerminalCauses);
    for (size_t i = 0; i < shown; ++i) {
      const Cause& cause = summary_.causes[i];
      Heading(
          Cat(Count(cause.count, cause.soft ? "soft failure" : "failure"), ": ", cause.headline()));
      if (i < kCausesWithExcerpt) Excerpt(cause);
      const size_t listed =
          std::min(cause.cases.size(),
                   all ? SIZE_MAX : std::min(kTerminalListLength, kTerminalFailures / shown));
      for (const ListedCase& failure : std::span(cause.cases).first(listed))
        Failure(failure, cause);
      More(listed, cause.count, "case");
    }
    if (summary_.causes.size() > shown) out_ += "\n";
    More(shown, summary_.causes.size(), "cause");
  }

  // The end of a traceback is where the failure is.
  void Excerpt(const Cause& cause) {
    const std::string text = Printable(cause.text);
    if (text.empty() || text == cause.headline()) return;
    const std::vector<std::string_view> lines = Split(text, '\n');
    if (lines.size() > kTerminalTextLines) out_ += "  | ...\n";
    for (const auto line : std::span(lines).last(std::min(lines.size(), kTerminalTextLines))) {
      Append(out_, "  | ", Shortened(line, 300), "\n");
    }
  }

  void Failure(const ListedCase& failure, const Cause& cause) {
    const SuiteSummary& suite = summary_.suites[failure.suite];
    const std::string word = absl::AsciiStrToUpper(AbslView(NameOf(failure.outcome)));
    Append(out_, "  ", Ink(cause.soft ? kYellowInk : kRedInk, word), " ", CaseAndPlace(failure),
           "\n");
    if (failure.headline != cause.headline()) Append(out_, "    message: ", failure.headline, "\n");
    if (const FailureLabel* label = summary_.LabelOf(failure)) {
      Append(out_, "    history: ", label->InWords(), "\n");
    }
    const std::string repeat = RepeatCommand(suite.facts, failure.id);
    if (!repeat.empty()) Append(out_, "    repeat: ", PrintableName(repeat), "\n");
    if (!suite.origin.log.empty())
      Append(out_, "    log: ", Name(Cat(style_.folder, "/", suite.origin.log)), "\n");
  }

  void Undecided() {
    std::vector<std::string> lines;
    for (const ListedBenchmark& listed : summary_.benchmarks) {
      if (listed.verdict == kUndecided)
        lines.push_back(Cat(summary_.TitleOn(listed), ": ", listed.figures.InWords()));
    }
    List("Undecided benchmarks", lines);
  }

  void Flaky() {
    const Totals& totals = summary_.totals;
    List("Flaky", summary_.flaky, totals.flaky - totals.passing_alone,
         [&](const ListedCase& listed) {
           return Cat(CaseAndPlace(listed), " passed after: ", listed.headline);
         });
    List("Failed after other cases", summary_.passing_alone, totals.passing_alone,
         [&](const ListedCase& listed) {
           return Cat(CaseAndPlace(listed), " passes alone, but gave: ", listed.headline);
         });
  }

  void Baseline() {
    if (!summary_.changes) return;
    for (size_t kind = 0; kind < kChangeKinds; ++kind) {
      const std::vector<Change>& changes = (*summary_.changes)[kind];
      List(kChangeNames[kind], changes, changes.size(), [&](const Change& change) {
        const bool several = summary_.by_platform.size() > 1;
        return Name(several ? Cat(change.title, " on ", change.platform) : change.title);
      });
    }
    if (std::ranges::all_of(*summary_.changes, &std::vector<Change>::empty)) {
      Heading("No outcome differs from the baseline");
    }
  }

  void History() {
    if (!summary_.history) return;
    for (const auto& [heading, cases] : summary_.history->Lists()) {
      List(heading, *cases, cases->size(),
           [&](const NamedCase& one) { return Name(summary_.TitleAndPlaceOf(one)); });
    }
  }

  void Verdict() {
    out_ += "\n";
    if (summary_.history && !summary_.history->labels.empty()) {
      Append(out_, summary_.history->LabelsInWords(), "\n");
    }
    for (const auto& [platform, totals] : summary_.by_platform) {
      if (summary_.by_platform.size() == 1) break;
      Append(out_, "On ", platform.empty() ? "no platform" : Name(platform), ", ",
             TotalsInWords(totals), "\n");
    }
    Append(out_, summary_.green() ? Ink(kGreenInk, "PASSED") : Ink(kRedInk, "FAILED"), "  ");
    if (summary_.totals.tests > 0) {
      Append(out_, TotalsInWords(summary_.totals), "; ", summary_.StepsInWords(), "\n");
    } else if (summary_.is_a_part) {
      out_ += "0 cases in this part\n";
    } else {
      out_ += summary_.green() ? "0 cases: no change touches any step\n"
                               : "0 cases: the reports hold no case, so nothing was tested\n";
    }
  }

  const RunSummary& summary_;
  const TerminalStyle& style_;
  std::string out_;
};

}  // namespace

std::string RenderTerminal(const RunSummary& summary, const TerminalStyle& style) {
  return TerminalPage(summary, style).Render();
}

}  // namespace proctor
