#include "runner/step/case_dealer.h"

#include <algorithm>
#include <span>
#include <tuple>
#include <utility>

namespace proctor {
namespace {

// A job goes first in its range once each worker has time left for only this many like it.
constexpr double kUrgentWithin = 5;
// Only then may any worker take it. Much of its time may be set-up that its neighbours share.
constexpr double kCriticalWithin = 2;
constexpr double kLeastSecondsToGoFirst = 0.05;
// A neighbour that is nearly as long will do as well.
constexpr double kNearlyAsLong = 0.8;
constexpr size_t kMostPassedOver = 64;
constexpr double kSlowAfterUsualCases = 3;
// In files of the usual size.
constexpr double kWeightOfAFileNotBegun = 10;
constexpr double kWeightOfThePast = 0.9;
// So that cases which take no time still spread.
constexpr double kLeastSecondsOfAJob = 1e-4;

}  // namespace

CaseDealer::CaseDealer(std::vector<Job> jobs)
    : jobs_(std::move(jobs)), is_taken_(jobs_.size()), jobs_left_(jobs_.size()) {
  for (size_t job = 0; job < jobs_.size(); ++job) {
    if (jobs_[job].seconds) longest_first_.push_back(job);
    if (!jobs_[job].seconds && jobs_[job].is_a_trial) untried_functions_.insert(job);
    known_seconds_left_ += jobs_[job].seconds.value_or(0);
    unknown_cases_left_ += jobs_[job].seconds ? 0 : jobs_[job].entries.size();
  }
  const auto files = std::ranges::count(jobs_, true, &Job::begins_a_file);
  if (files > 1) {
    cases_for_a_file_ =
        kWeightOfAFileNotBegun * static_cast<double>(jobs_.size()) / static_cast<double>(files);
  }
  std::ranges::stable_sort(longest_first_, std::greater(),
                           [&](size_t job) { return *jobs_[job].seconds; });
}

const CaseDealer::Job* CaseDealer::Take(size_t job) {
  is_taken_[job] = true;
  untried_functions_.erase(job);
  --jobs_left_;
  known_seconds_left_ -= jobs_[job].seconds.value_or(0);
  unknown_cases_left_ -= jobs_[job].seconds ? 0 : jobs_[job].entries.size();
  return &jobs_[job];
}

std::optional<size_t> CaseDealer::Front(int worker) {
  Range& range = ranges_[worker];
  while (range.begin < range.end && is_taken_[range.begin]) ++range.begin;
  return range.begin < range.end ? std::optional(range.begin) : std::nullopt;
}

std::optional<double> CaseDealer::Estimate(int worker, const Job& job) const {
  if (job.seconds) return job.seconds;
  const auto own = paces_.find(worker);
  const Pace& pace = own == paces_.end() ? pace_of_all_ : own->second;
  if (pace.cases == 0) return std::nullopt;
  return static_cast<double>(job.entries.size()) * pace.seconds / pace.cases;
}

void CaseDealer::Steal(int thief) {
  const double usual =
      has_timed_a_case() ? std::max(pace_of_all_.seconds / pace_of_all_.cases, kLeastSecondsOfAJob)
                         : 1;
  const auto weight = [&](int worker, size_t job) {
    if (is_taken_[job]) return 0.0;
    if (jobs_[job].seconds) return std::max(*jobs_[job].seconds, kLeastSecondsOfAJob);
    const double cases = static_cast<double>(jobs_[job].entries.size());
    const double running = running_[worker].is_relieved ? 0 : running_[worker].seconds;
    const double own =
        std::max(Estimate(worker, jobs_[job]).value_or(cases * usual), cases * running / 2);
    return std::max(own, kLeastSecondsOfAJob) +
           (jobs_[job].begins_a_file ? cases_for_a_file_ * usual : 0);
  };
  int victim = thief;
  double most = 0;
  for (const auto& [worker, range] : ranges_) {
    double seconds = 0;
    for (size_t job = range.begin; job < range.end; ++job) seconds += weight(worker, job);
    if (seconds > most) std::tie(victim, most) = std::pair(worker, seconds);
  }
  Range& range = ranges_[victim];
  size_t middle = range.end;
  std::optional<size_t> file;  // One that begins near the middle.
  double taken = 0;
  for (size_t job = range.end; job-- > range.begin && taken < most * 2 / 3;) {
    const double before = std::exchange(taken, taken + weight(victim, job));
    if (before == 0 || before + taken <= most) middle = job;
    const bool is_near = taken >= most / 3 && taken <= most * 2 / 3;
    if (jobs_[job].begins_a_file && is_near && (!file || taken <= most / 2)) file = job;
  }
  middle = file.value_or(middle);
  ranges_[thief] = {middle, std::exchange(range.end, middle)};
}

std::optional<size_t> CaseDealer::LongestIfUrgent(int worker, int workers, uint64_t free_memory) {
  while (first_untaken_ < longest_first_.size() && is_taken_[longest_first_[first_untaken_]])
    ++first_untaken_;
  const Range& range = ranges_[worker];
  const double time_left = SecondsLeft() / workers;
  for (const size_t job : std::span(longest_first_).subspan(first_untaken_)) {
    const double seconds = *jobs_[job].seconds;
    if (seconds < std::max(time_left / kUrgentWithin, kLeastSecondsToGoFirst)) break;
    const bool may_take =
        (range.begin <= job && job < range.end) || seconds >= time_left / kCriticalWithin;
    if (may_take && !is_taken_[job] && jobs_[job].memory <= free_memory) return job;
  }
  return std::nullopt;
}

void CaseDealer::RelieveASlowWorker(int worker, int workers) {
  if (!has_timed_a_case()) return;
  const double slow = std::max({SecondsLeft() / workers / kUrgentWithin, kLeastSecondsToGoFirst,
                                kSlowAfterUsualCases * pace_of_all_.seconds / pace_of_all_.cases});
  for (auto& [other, running] : running_) {
    if (running.seconds < slow || running.is_relieved) continue;
    const std::optional<size_t> front = Front(other);
    if (!front || jobs_[*front].seconds) continue;
    running.is_relieved = true;
    return std::swap(ranges_[worker], ranges_[other]);
  }
}

std::optional<size_t> CaseDealer::NextTrial(int worker, size_t front) {
  if (const auto slow = trials_.extract(worker)) {
    const size_t next = slow.mapped() + 1;
    if (next < jobs_.size() && !is_taken_[next] && !jobs_[next].seconds &&
        jobs_[next].parent == jobs_[next - 1].parent && jobs_[next].parent == jobs_[front].parent)
      return trials_[worker] = next;
  }
  const auto untried = untried_functions_.lower_bound(front);
  if (untried == untried_functions_.end() || *untried >= ranges_[worker].end ||
      jobs_[*untried].parent != jobs_[front].parent)
    return std::nullopt;
  return trials_[worker] = *untried;
}

const CaseDealer::Job* CaseDealer::Next(int worker, int workers, uint64_t free_memory) {
  if (jobs_left_ == 0) return nullptr;
  if (ranges_.empty()) ranges_[worker] = {0, jobs_.size()};
  running_[worker] = {};
  RelieveASlowWorker(worker, workers);
  if (!Front(worker)) Steal(worker);
  const size_t front = *Front(worker);
  size_t choice = front;
  const size_t end = std::min(ranges_[worker].end, front + kMostPassedOver);
  while (choice < end && (is_taken_[choice] || jobs_[choice].memory > free_memory)) ++choice;
  const std::optional<size_t> longest =
      workers > 1 ? LongestIfUrgent(worker, workers, free_memory) : std::nullopt;
  if (const auto trial = workers > 1 && !longest ? NextTrial(worker, front) : std::nullopt)
    return Take(*trial);
  if (choice == end) return Take(longest.value_or(front));
  const bool prefers_longest =
      longest && jobs_[choice].seconds.value_or(0) < kNearlyAsLong * *jobs_[*longest].seconds;
  return Take(prefers_longest ? *longest : choice);
}

const CaseDealer::Job* CaseDealer::NextNeighbour(int worker, double seconds) {
  const std::optional<size_t> front = Front(worker);
  const std::optional<double> estimate = front ? Estimate(worker, jobs_[*front]) : std::nullopt;
  return estimate && *estimate <= seconds ? Take(*front) : nullptr;
}

void CaseDealer::NoteTime(int worker, double seconds) {
  if (seconds * pace_of_all_.cases <= kSlowAfterUsualCases * pace_of_all_.seconds)
    trials_.erase(worker);
  Pace& pace = paces_[worker];
  pace = {pace.seconds * kWeightOfThePast + seconds, pace.cases * kWeightOfThePast + 1};
  pace_of_all_ = {pace_of_all_.seconds + seconds, pace_of_all_.cases + 1};
}

double CaseDealer::SecondsLeft(double least_seconds) const {
  const double usual = pace_of_all_.seconds / std::max(pace_of_all_.cases, 1.0);
  return std::max(known_seconds_left_, 0.0) +
         static_cast<double>(unknown_cases_left_) * std::max(usual, least_seconds);
}

}  // namespace proctor
