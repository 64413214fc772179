#include "runner/history/listing.h"

#include <algorithm>

#include "absl/strings/str_format.h"
#include "runner/base/text.h"
#include "runner/junit/characters.h"
#include "runner/junit/totals.h"
#include "runner/report/history_json.h"
#include "runner/report/wording.h"

namespace proctor {
namespace {

constexpr size_t kHistoryListLength = 20;
// One benchmark's figure is noisy, so drift is judged from the median of a few.
constexpr size_t kPointsForADrift = 5;

std::string_view NameOfState(CaseState state) {
  if (state.undecided()) return "undecided";
  if (state.gone()) return state.vanished() ? "vanished" : "resolved";
  return NameOf(state.outcome().value_or(Outcome::kNotRun));
}

std::string Shown(std::string_view name) { return PrintableName(Shortened(name, 2000)); }

double MedianRatio(std::span<const BenchmarkPoint> points) {
  std::vector<double> ratios;
  for (const BenchmarkPoint& point : points) ratios.push_back(point.figures.ratio);
  std::ranges::sort(ratios);
  return ratios[ratios.size() / 2];
}

// The ratio at first, and lately.
std::pair<double, double> DriftOf(std::span<const BenchmarkPoint> points) {
  const size_t count = std::clamp<size_t>(points.size() / 3, 1, kPointsForADrift);
  return {MedianRatio(points.first(count)), MedianRatio(points.last(count))};
}

std::string FiguresInWords(const PastFigures& figures) {
  std::string words = absl::StrFormat("ratio %.3f", figures.ratio);
  if (figures.low && figures.high)
    Append(words, absl::StrFormat(" (%.3f to %.3f)", *figures.low, *figures.high));
  if (figures.candidate)
    Append(words, absl::StrFormat(", %.4g ", *figures.candidate), Shown(figures.unit));
  return words;
}

class PlatformListing {
 public:
  PlatformListing(const HistoryAnswer& answer, const PlatformHistory& history, std::string& out)
      : answer_(answer), history_(history), out_(out) {}

  void Render() {
    const auto count = [&](auto test) { return std::ranges::count_if(history_.cases, test); };
    Append(out_, "On ", history_.platform.empty() ? "no platform" : Shown(history_.platform), ": ",
           Count(count([](const CaseHistory& one) { return !one.tally.last.gone(); }), "case"),
           "; ", Count(history_.runs.size(), "run"), " from ", history_.runs.front().day(), " to ",
           history_.runs.back().day(), "\n");
    if (!history_.cases.front().past.empty()) {
      for (const CaseHistory& one : history_.cases) Past(one);
      return;
    }
    const size_t before = out_.size();
    Lists();
    if (out_.size() == before) out_ += "No case is flaky, broken, slower or lost.\n";
  }

 private:
  std::string Title(const CaseHistory& one) const {
    const std::string& id = answer_.IdOf(one);
    const std::string& step = answer_.StepOf(one);
    return Cat(Shown(id), step.empty() || step == id ? "" : Cat("  (", Shown(step), ")"));
  }

  std::string RunInWords(uint32_t run) const {
    const PastRun& past = history_.runs[run];
    return past.commit.empty() ? past.day() : Cat(Shown(past.short_commit()), " of ", past.day());
  }

  std::string Broken(const CaseHistory& one) const {
    return Cat("since ", RunInWords(one.tally.streak_start), ", ", Count(one.tally.streak, "run"));
  }

  static std::string Slower(const CaseHistory& one) {
    return Cat("from ", Elapsed(one.slowdown->before), " to ", Elapsed(one.slowdown->now));
  }

  // `rank` is empty for a case that does not belong. The highest comes first.
  template <typename Rank, typename Describe>
  void List(std::string_view heading, Rank rank, Describe describe) {
    std::vector<std::pair<double, const CaseHistory*>> ranked;
    for (const CaseHistory& one : history_.cases) {
      if (const std::optional<double> value = rank(one)) ranked.emplace_back(-*value, &one);
    }
    if (ranked.empty()) return;
    std::ranges::sort(ranked);
    Append(out_, "\n", heading, " (", WithCommas(ranked.size()), ")\n");
    const size_t shown = std::min(ranked.size(), kHistoryListLength);
    for (const auto& [unused, one] : std::span(ranked).first(shown)) {
      Append(out_, "  - ", Title(*one), ": ", describe(*one), "\n");
    }
    if (shown < ranked.size())
      Append(out_, "  ... and ", WithCommas(ranked.size() - shown), " more\n");
  }

  void Lists() {
    using Rank = std::optional<double>;
    List(
        "Flakiest",
        [](const CaseHistory& one) {
          const CaseTally& tally = one.tally;
          return tally.flaky && tally.is_present() ? Rank(1.0 * tally.failures / tally.runs)
                                                   : Rank();
        },
        [](const CaseHistory& one) {
          return FailureRateInWords(one.tally.failures, one.tally.runs);
        });
    List(
        "Longest broken",
        [](const CaseHistory& one) {
          const CaseTally& tally = one.tally;
          const bool is_broken =
              one.is_failing() && tally.last.ran() && !tally.last.is(Outcome::kExpectedFailure);
          return is_broken && !tally.fails_by_chance() ? Rank(-1.0 * tally.streak_start) : Rank();
        },
        [&](const CaseHistory& one) { return "failing " + Broken(one); });
    List(
        "Got slower",
        [](const CaseHistory& one) {
          return one.slowdown ? Rank(one.slowdown->now - one.slowdown->before) : Rank();
        },
        Slower);
    List(
        "No longer run",
        [](const CaseHistory& one) {
          return one.tally.lost_in != kNoRun ? Rank(one.tally.lost_in) : Rank();
        },
        [&](const CaseHistory& one) {
          return Cat(one.tally.last.gone() ? "vanished" : "skipped", " since ",
                     RunInWords(one.tally.lost_in));
        });
    List(
        "Benchmarks",
        [](const CaseHistory& one) {
          if (one.benchmark.empty() || !one.tally.is_present()) return Rank();
          const auto [first, now] = DriftOf(one.benchmark);
          return Rank(now - first);
        },
        [](const CaseHistory& one) {
          const auto [first, now] = DriftOf(one.benchmark);
          return Cat(absl::StrFormat("ratio from %.3f to %.3f over ", first, now),
                     Count(one.benchmark.size(), "run"));
        });
  }

  // Neighbouring results that are alike share a line.
  void Past(const CaseHistory& one) {
    const CaseTally& tally = one.tally;
    Append(out_, "\nCase ", Title(one), "\n  It ", FailureRateInWords(tally.failures, tally.runs),
           tally.flaky ? ", and is flaky.\n" : ".\n");
    if (one.is_failing() && !tally.fails_by_chance())
      Append(out_, "  It has been failing ", Broken(one), ".\n");
    if (one.slowdown) Append(out_, "  It got slower, ", Slower(one), ".\n");
    out_ += "\n";
    for (auto first = one.past.begin(); first != one.past.end();) {
      const auto end = std::find_if(first, one.past.end(), [&](const PastResult& other) {
        return WordsOf(other) != WordsOf(*first) ||
               CauseKeyOf(other.message) != CauseKeyOf(first->message);
      });
      const PastResult& last = end[-1];
      Append(out_, "  - ", RunInWords(first->run));
      if (end - first > 1)
        Append(out_, " to ", RunInWords(last.run), ", ", Count(end - first, "run"));
      Append(out_, ": ", WordsOf(last), last.state.ran() ? Cat(" in ", Elapsed(last.seconds)) : "",
             last.message.empty() ? "" : Cat(": ", Shown(last.message)), "\n");
      first = end;
    }
    if (!one.benchmark.empty()) out_ += "\n";
    for (const auto& [run, figures] : one.benchmark) {
      Append(out_, "  - ", run.day(), " ", Shown(run.short_commit()), ": ", FiguresInWords(figures),
             "\n");
    }
  }

  static std::string WordsOf(const PastResult& result) {
    const CaseState state = result.state;
    const bool retried = state.is(Outcome::kPassed) && state.has(CaseState::kFailed);
    return Cat(NameOfState(state), retried ? " on a later try" : "");
  }

  const HistoryAnswer& answer_;
  const PlatformHistory& history_;
  std::string& out_;
};

void WriteCaseHistory(JsonWriter& json, const HistoryAnswer& answer, const PlatformHistory& history,
                      const CaseHistory& one) {
  const CaseTally& tally = one.tally;
  json.Member("id", answer.IdOf(one));
  json.Member("step", answer.StepOf(one));
  json.Member("platform", history.platform);
  json.Member("runs", tally.runs);
  json.Member("failures", tally.failures);
  json.Member("flaky", tally.flaky);
  WriteCommit(json.Key("failing_since"),
              one.is_failing() ? history.runs[tally.streak_start].commit : "");
  json.Member("outcome", NameOfState(tally.last));
  json.Key("seconds").Number(one.seconds);
  if (one.slowdown) json.Key("slower").Object([&] { WriteSlowdown(json, *one.slowdown); });
  if (!one.benchmark.empty()) WriteBenchmarkPoints(json.Key("benchmark"), one.benchmark);
  if (one.past.empty()) return;
  json.Key("past").Objects(one.past, [&](const PastResult& result) {
    WritePastRun(json, history.runs[result.run]);
    json.Member("outcome", NameOfState(result.state));
    json.Member("reused", result.state.has(CaseState::kReused));
    json.Key("seconds").Number(result.seconds);
    if (result.message.empty()) return;
    json.Member("message", result.message);
    json.Member("signature", CauseKeyOf(result.message));
  });
}

}  // namespace

std::string RenderHistoryText(const HistoryAnswer& answer) {
  std::string out;
  for (const PlatformHistory& history : answer.platforms) {
    if (history.cases.empty()) continue;
    if (!out.empty()) out += "\n";
    PlatformListing(answer, history, out).Render();
  }
  if (!out.empty()) return WithoutCiCommands(out);
  return answer.platforms.empty() ? "The history has no run.\n"
                                  : "No case of the history matches.\n";
}

std::string RenderHistoryJson(const HistoryAnswer& answer) {
  JsonWriter json;
  json.Object([&] {
    json.Key("cases").Array([&] {
      for (const PlatformHistory& history : answer.platforms) {
        for (const CaseHistory& one : history.cases) {
          json.Object([&] { WriteCaseHistory(json, answer, history, one); });
        }
      }
    });
  });
  return json.text() + "\n";
}

}  // namespace proctor
