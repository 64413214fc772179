#include "runner/framework/gtest_launch.h"

#include <algorithm>

#include "runner/base/text.h"

namespace proctor {
namespace {

constexpr size_t kMostRemarks = 100;
constexpr size_t kLongestRemark = 1000;

CaseName EnvironmentName() { return {"(environment)", "", "(environment)", "SetUp or TearDown"}; }

// As GoogleTest's printer words them.
Detail DescribeRemarks(std::span<const GtestEvent> remarks, Outcome outcome) {
  Detail detail;
  for (const GtestEvent& remark : remarks) {
    if (detail.message.empty()) detail.message = Trim(remark.message.substr(0, kLongestRemark));
    Append(detail.text, remark.name, outcome == Outcome::kSkipped ? ": Skipped\n" : ": Failure\n",
           remark.message, "\n");
  }
  return detail;
}

}  // namespace

void GtestLaunch::Follow(int connection, const GtestEvent& event) {
  using enum GtestEvent::Kind;
  Rank& rank = ranks_[connection];
  // The printer has its say on a case after the stream has, and before the next event.
  if (rank.running && rank.running->end && !is_abandoned_) FinishCase(rank);
  if (is_abandoned_) return;
  if (event.kind == kRemark) {
    std::vector<GtestEvent>& remarks = rank.running ? rank.running->remarks : rank.remarks;
    if (remarks.size() < kMostRemarks && !event.message.starts_with("Succeeded"))
      remarks.push_back(event);
    if (rank.running && !remarks.empty()) events_.OnFailure(rank.worker);
  } else if (event.kind == kProgramStart && rank.worker < 0) {
    rank.worker = rank_count_++;
    if (rank.worker > 0) events_.OnCollected(rank.worker, cases_.names(), false, 0);
  }
  // A death test's child connects too, and says nothing.
  if (rank.worker < 0) return;
  if (event.kind == kIterationStart) {
    ++iterations_;
  } else if (event.kind == kSuiteStart) {
    ReportEnvironment(rank, rank.ran_a_suite ? "" : kSetUpFailed);
    rank.suite = event.name;
    rank.suite_has_cases = rank.suite_has_failure = false;
    rank.ran_a_suite = true;
  } else if (event.kind == kCaseStart && rank.suite) {
    StartCase(rank, event.name);
  } else if (event.kind == kDeviceFault && rank.running) {
    rank.running->device_fault = event.message;
  } else if (event.kind == kCaseEnd && rank.running) {
    rank.running->end = event;
    events_.OnPhase(rank.worker, Phase::kTearDown);
  } else if (event.kind == kCaseEnd) {
    // A case forked, and its child ran on and ended it first.
    has_heard_a_child_ = true;
  } else if (event.kind == kSuiteEnd && rank.suite) {
    EndSuite(rank, event.passed);
  } else if (event.kind == kProgramEnd) {
    EndProgram(rank, event.passed);
  } else if (event.kind == kClosed && !rank.is_done && rank_count_ > 1) {
    events_.OnLost(rank.worker, std::nullopt);
  }
}

void GtestLaunch::StartCase(Rank& rank, const std::string& name) {
  if (!std::exchange(rank.suite_has_cases, true))
    rank.suite_remark_came_first = !rank.remarks.empty();
  rank.running = {name, cases_.Find(Cat(*rank.suite, ".", name))};
  if (!rank.running->index) return;
  has_run_[*rank.running->index] = true;
  events_.OnStart(rank.worker, *rank.running->index);
  events_.OnPhase(rank.worker, Phase::kCall);
}

void GtestLaunch::FinishCase(Rank& rank) {
  RunningCase finished = *std::exchange(rank.running, std::nullopt);
  const bool passed = finished.end->passed;
  Detail as_failure = DescribeRemarks(finished.remarks, Outcome::kFailed);
  if (!finished.index) {
    const std::string suite = rank.suite.value_or("");
    if (passed) as_failure = {};
    events_.OnGroupResult(
        {Cat(suite, ".", finished.name), "", suite, finished.name},
        {.outcome = passed ? Outcome::kPassed : Outcome::kFailed, .detail = std::move(as_failure)});
    return;
  }
  GtestOutput::OfCase printed = output_.Take(*finished.index, rank_count_);
  Case result{.seconds = finished.end->seconds};
  // An exception has no file, and a skip has one.
  const bool is_failure =
      printed.hint == Outcome::kFailed ||
      std::ranges::count(finished.remarks, "unknown file", &GtestEvent::name) > 0;
  if (!passed && is_failure) {
    rank.suite_has_failure = true;
    if (!finished.remarks.empty())
      failed_at_[*finished.index].insert(finished.remarks.front().name);
    result.outcome = Outcome::kFailed;
    result.detail = std::move(as_failure);
  } else if (!passed) {
    rank.guesses.push_back({rank.worker, *finished.index, std::move(as_failure),
                            printed.hint.has_value(),
                            finished.remarks.empty() ? "" : finished.remarks.front().name});
    result.outcome = Outcome::kSkipped;
    result.detail = DescribeRemarks(finished.remarks, Outcome::kSkipped);
  }
  if (Trim(printed.text) != Trim(result.detail.text)) result.output = std::move(printed.text);
  is_abandoned_ =
      !events_.OnFinish(rank.worker, std::move(result), std::move(finished.device_fault));
}

void GtestLaunch::EndSuite(Rank& rank, bool passed) {
  const std::string suite = *std::exchange(rank.suite, std::nullopt);
  const std::vector<GtestEvent> remarks = std::exchange(rank.remarks, {});
  std::vector<Guess> guesses = std::exchange(rank.guesses, {});
  if (passed) return;
  if (!remarks.empty()) {
    Detail detail = DescribeRemarks(remarks, Outcome::kFailed);
    if (rank.suite_remark_came_first) detail.type = kSetUpFailed;
    fixture_errors_.push_back({{suite + ".*", "", suite, "SetUpTestSuite or TearDownTestSuite"},
                               {.outcome = Outcome::kError, .detail = std::move(detail)}});
    reported_a_group_ = true;
  }
  // If nothing else can have failed the suite, a hint was false or another rank's.
  const bool is_explained = rank.suite_has_failure || !remarks.empty() ||
                            std::ranges::count(guesses, false, &Guess::has_hint) > 0;
  for (Guess& guess : guesses) {
    if (!guess.has_hint || !is_explained) doubts_.push_back(std::move(guess));
  }
}

void GtestLaunch::EndProgram(Rank& rank, bool passed) {
  if (!passed) ReportEnvironment(rank, rank.ran_a_suite ? "" : kSetUpFailed);
  for (const size_t index : plan_) {
    const bool is_disabled = cases_.IsDisabled(index);
    // An environment that skips, or in an old GoogleTest fails, starts no case.
    const bool is_held_back = !rank.ran_a_suite && (!rank.remarks.empty() || reported_a_group_);
    if (has_run_[index] || !(is_disabled || is_held_back)) continue;
    events_.OnStart(rank.worker, index);
    events_.OnFinish(rank.worker,
                     {.outcome = Outcome::kSkipped,
                      .detail = is_disabled ? Detail{"", "disabled by its name"}
                                            : DescribeRemarks(rank.remarks, Outcome::kSkipped)},
                     "");
  }
  rank.is_done = true;
  ended_well_ = passed;
  events_.OnDone(rank.worker);
}

void GtestLaunch::ReportEnvironment(Rank& rank, const char* type) {
  if (rank.remarks.empty()) return;
  Detail detail = DescribeRemarks(std::exchange(rank.remarks, {}), Outcome::kFailed);
  detail.type = type;
  fixture_errors_.push_back(
      {EnvironmentName(), {.outcome = Outcome::kError, .detail = std::move(detail)}});
  reported_a_group_ = true;
}

void GtestLaunch::FinishFromReport(Rank& rank, std::span<const Suite> report) {
  rank.running.reset();
  rank.suite.reset();
  for (const Suite& suite : report) {
    for (const Case& reported : suite.cases) {
      const std::optional<size_t> index = cases_.Find(Cat(reported.classname, ".", reported.name));
      if (!index) continue;
      has_run_[*index] = true;
      events_.OnStart(rank.worker, *index);
      events_.OnFinish(
          rank.worker,
          {.seconds = reported.seconds, .outcome = reported.outcome, .detail = reported.detail},
          "");
    }
  }
  events_.OnDone(rank.worker);
}

void GtestLaunch::Conclude(std::span<const Suite> report) {
  for (auto& [connection, rank] : ranks_) {
    if (rank.running && rank.running->end && !is_abandoned_) FinishCase(rank);
    for (Guess& guess : rank.guesses) {
      if (!guess.has_hint) doubts_.push_back(std::move(guess));
    }
    // A case has closed the stream's descriptor, and the binary ran to its end.
    if (rank.worker == 0 && rank_count_ == 1 && !rank.is_done && !is_abandoned_ && !report.empty())
      FinishFromReport(rank, report);
    if (!rank.suite || rank.suite_has_cases || is_abandoned_) continue;
    // It ended in the suite's set-up, which counts for the first case.
    const std::string& suite = *rank.suite;
    const auto first = std::ranges::find_if(plan_, [&](size_t index) {
      return cases_.names()[index].classname == suite && !cases_.IsDisabled(index);
    });
    if (first != plan_.end()) events_.OnStart(rank.worker, *first);
  }
  // The last to end is the parent, and a failure that it does not know of was its child's.
  if (has_heard_a_child_ && rank_count_ == 1 && ended_well_) fixture_errors_.clear();
  for (auto& [name, error] : fixture_errors_) events_.OnGroupResult(name, std::move(error));
  const Verdicts verdicts = has_started() && !is_abandoned_ ? ReadReport(report) : Verdicts();
  // Another rank or iteration has shown that the line where it stopped is a skip.
  const auto skips_at = [&](size_t index, const std::string& place) {
    const auto verdict = verdicts.find(index);
    return verdict != verdicts.end() && verdict->second->outcome == Outcome::kSkipped &&
           verdict->second->detail.text.starts_with(place + "\n");
  };
  // A case may print what looks like a failure, and then skip.
  for (const auto& [index, places] : failed_at_) {
    if (has_heard_a_child_ || rank_count_ > 1 || places.size() > 1 ||
        !skips_at(index, *places.begin()))
      continue;
    events_.OnCorrection(0, index, Outcome::kSkipped, verdicts.at(index)->detail);
  }
  for (Guess& doubt : doubts_) {
    if (skips_at(doubt.index, doubt.first_place)) continue;
    events_.OnCorrection(doubt.worker, doubt.index, Outcome::kFailed, std::move(doubt.as_failure));
  }
  // Else the report is that of one rank, or of the last iteration.
  if (iterations_ != 1 && !(has_heard_a_child_ && rank_count_ == 1)) return;
  for (const auto& [index, reported] : verdicts)
    events_.OnCorrection(0, index, reported->outcome, reported->detail);
}

GtestLaunch::Verdicts GtestLaunch::ReadReport(std::span<const Suite> report) {
  Verdicts verdicts;
  for (const Suite& suite : report) {
    for (const Property& property : suite.properties) events_.OnSuiteProperty(property);
    for (const Case& reported : suite.cases) {
      const std::optional<size_t> index = cases_.Find(Cat(reported.classname, ".", reported.name));
      if (index && has_run_[*index]) {
        for (const Property& property : reported.properties)
          events_.OnProperty(0, *index, property);
        // Two cases may have one name.
        if (!verdicts.contains(*index) || IsRed(reported.outcome)) verdicts[*index] = &reported;
      } else if (!index && IsRed(reported.outcome) && !std::exchange(reported_a_group_, true)) {
        events_.OnGroupResult(EnvironmentName(),
                              {.outcome = Outcome::kError, .detail = reported.detail});
      }
    }
  }
  return verdicts;
}

std::string GtestLaunch::LastOutput(int worker) const {
  for (const auto& [connection, rank] : ranks_) {
    if (rank.worker == worker && rank.running) return output_.Latest(rank.running->index);
  }
  return output_.Latest(std::nullopt);
}

}  // namespace proctor
