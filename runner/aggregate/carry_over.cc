#include "runner/aggregate/carry_over.h"

#include <algorithm>
#include <map>
#include <set>

#include "absl/strings/str_join.h"
#include "runner/aggregate/last_report.h"
#include "runner/aggregate/step_update.h"
#include "runner/base/text.h"
#include "runner/junit/reader.h"

namespace proctor {
namespace {

// As in `run 5f0c of commit 9ab3 with edits 77e1`.
constexpr std::string_view kBeforeCommit = " of ";

std::string CodeOfRun(const RunFacts& run) {
  if (run.commit.empty()) return "";
  return Cat("commit ", run.commit, run.edits.empty() ? "" : " with edits ", run.edits);
}

std::string CodeOfResult(const Case& result, const Suite& suite) {
  const std::string& origin = result.carried_from;
  if (origin.empty()) return CodeOfRun(suite.run);
  const size_t at = origin.find(kBeforeCommit);
  return at == origin.npos ? "" : origin.substr(at + kBeforeCommit.size());
}

// The results that would pass for this run's, by the code that they are of.
using CountByCode = std::map<std::string, size_t>;

void CountKeptResults(const Suite& suite, bool all_are_kept, CountByCode& counts) {
  for (const Case& result : suite.cases) {
    if (!IsRed(result.outcome) && (all_are_kept || !result.carried_from.empty()))
      ++counts[CodeOfResult(result, suite)];
  }
}

Suite ChangedCodeError(const CountByCode& counts, const RunFacts& now) {
  const auto in_words = [](const std::string& code) {
    return code.empty() ? "an unknown commit" : code;
  };
  size_t total = 0;
  std::string text = Cat("This run is of ", in_words(CodeOfRun(now)), ".");
  for (const auto& [code, count] : counts) {
    total += count;
    Append(text, "\nCarried over from ", in_words(code), ": ", Count(count, "result"), ".");
  }
  Suite suite =
      BadReportSuite(kRerunSuiteName,
                     Cat("not a full pass: ", Count(total, "result"),
                         " carried over from before the code changed; run again without --failed"));
  suite.cases.front().name = "(carried over)";
  suite.cases.front().detail.text = std::move(text);
  return suite;
}

void JudgeTheCode(const EarlierReport& earlier, const RunFacts& now, std::vector<Suite>& suites) {
  CountByCode counts;
  for (const Suite& suite : suites) CountKeptResults(suite, /*all_are_kept=*/false, counts);
  for (const Suite& suite : earlier.others) CountKeptResults(suite, /*all_are_kept=*/true, counts);
  counts.erase(CodeOfRun(now));
  if (counts.empty()) return;
  Suite error = ChangedCodeError(counts, now);
  if (!suites.empty()) error.step.platform = suites.front().step.platform;
  suites.push_back(std::move(error));
}

}  // namespace

bool MayBeOfOnePlatform(const std::string& one, const std::string& other) {
  return one.empty() || other.empty() || Lower(one) == Lower(other);
}

void MarkAsCarried(Suite& suite) {
  const std::string code = CodeOfRun(suite.run);
  const std::string origin = Cat(suite.run.id.empty() ? "an earlier run" : "run ", suite.run.id,
                                 code.empty() ? "" : kBeforeCommit, code);
  for (Case& result : suite.cases) {
    if (result.carried_from.empty()) result.carried_from = origin;
    for (Attempt& attempt : result.earlier_attempts) {
      if (attempt.carried_from.empty()) attempt.carried_from = result.carried_from;
    }
    // It was no error only because the failure before it was one, and that may now pass.
    if (result.outcome == Outcome::kCancelled) result.outcome = Outcome::kNotRun;
  }
}

std::vector<Suite> CarryOver(const EarlierReport& earlier, std::vector<Suite> later,
                             const RunFacts& now) {
  std::map<std::string, std::vector<Suite>> reruns;
  std::vector<Suite> of_no_step;
  for (Suite& suite : later)
    (suite.step.label.empty() ? of_no_step : reruns[suite.step.label]).push_back(std::move(suite));
  const auto ran_again = [&](const Suite& suite) {
    const auto rerun = reruns.find(suite.step.label);
    return rerun != reruns.end() && std::ranges::all_of(rerun->second, [&](const Suite& shard) {
             return MayBeOfOnePlatform(shard.step.platform, suite.step.platform);
           });
  };
  std::vector<Suite> suites;
  std::map<std::string, std::vector<Suite>> replaced;
  for (Suite suite : earlier.own) {
    MarkAsCarried(suite);
    (ran_again(suite) ? replaced[suite.step.label] : suites).push_back(std::move(suite));
  }
  for (auto& [label, shards] : reruns) {
    std::ranges::move(UpdateStep(std::move(replaced[label]), std::move(shards)),
                      std::back_inserter(suites));
  }
  std::ranges::stable_sort(suites, {}, [](const Suite& suite) {
    return std::pair(suite.step.label.empty(), std::string_view{suite.step.label});
  });
  std::ranges::move(of_no_step, std::back_inserter(suites));
  JudgeTheCode(earlier, now, suites);
  return suites;
}

}  // namespace proctor
