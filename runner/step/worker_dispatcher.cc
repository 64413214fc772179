#include "runner/step/worker_dispatcher.h"

#include <algorithm>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "runner/base/sort_distinct.h"

namespace proctor {
namespace {

// What an idle torch worker holds on an H100, with cuBLAS and a suite's kernels loaded.
constexpr uint64_t kMemoryOfAContext = uint64_t{1280} << 20;
// A case that needs no more does not stand back for one that waits.
constexpr uint64_t kLittleMemory = uint64_t{256} << 20;
constexpr double kLeastSecondsToStart = 0.1;
constexpr double kSecondsToOpenADevice = 0.4;
// A driver opens one context at a time. Workers that all ask at once all wait until the last has
// one.
constexpr absl::Duration kBetweenNewContexts = absl::Milliseconds(120);
// Before any worker has shown how long it takes.
constexpr double kGuessedSecondsToStart = 2;
// Contexts open one by one, so the first ones cannot wait until a large suite is collected.
constexpr double kGuessedSecondsOfAFileOnADevice = 1;
constexpr absl::Duration kBetweenLooks = absl::Milliseconds(25);

}  // namespace

CaseDealer::Job WorkerDispatcher::MakeJob(size_t entry) const {
  const CaseCosts::Cost* cost = costs_.Find(results_.name(entry).id);
  if (cost == nullptr) return {.entries = {entry}};
  return {.entries = {entry}, .seconds = cost->seconds, .memory = cost->memory()};
}

bool WorkerDispatcher::BeginRound() {
  std::vector<size_t> entries = std::exchange(crowded_out_, {});
  std::erase_if(entries, [&](size_t entry) { return !results_.IsOpen(entry); });
  SortDistinct(entries);
  is_alone_round_ = !entries.empty();
  const std::vector<size_t> open = results_.OpenEntries();
  expects_another_round_ = is_alone_round_ && open.size() > entries.size();
  if (!is_alone_round_) entries = open;
  std::vector<CaseDealer::Job> jobs;
  absl::flat_hash_map<std::string, size_t> job_of_group;
  absl::flat_hash_set<std::string_view> functions;
  std::string_view last_file, last_parent;
  size_t parents = 0;
  for (const size_t entry : entries) {
    const CaseName& name = results_.name(entry);
    CaseDealer::Job job = MakeJob(entry);
    const size_t end_of_file = name.id.find("::");
    const std::string_view file = std::string_view{name.id}.substr(
        0, end_of_file == name.id.npos ? name.id.find('.') : end_of_file);
    job.begins_a_file = std::exchange(last_file, file) != file;
    const std::string_view function = std::string_view{name.id}.substr(0, name.id.find('['));
    const std::string_view parent = function.substr(0, function.rfind("::"));
    // One with no parameters may check on those before it, and a shared fixture would be made anew.
    job.is_a_trial =
        function != name.id && functions.insert(function).second && !name.shares_parameters;
    job.parent = parents += std::exchange(last_parent, parent) != parent;
    const std::string group = is_alone_round_ ? " " : results_.GroupOf(entry);
    const size_t at =
        group.empty() ? jobs.size() : job_of_group.try_emplace(group, jobs.size()).first->second;
    if (at == jobs.size()) {
      jobs.push_back(std::move(job));
      continue;
    }
    jobs[at].entries.push_back(entry);
    if (jobs[at].seconds) *jobs[at].seconds += job.seconds.value_or(0);
  }
  dealer_.emplace(std::move(jobs));
  round_began_ = now_;
  had_company_ = CountLanes([](const Lane& lane) { return lane.is_live; }) > 1;
  // Each worker that was started has a case.
  for (int lane = 0; lane < std::ssize(lanes_); ++lane) {
    if (lanes_[lane].is_live) Deal(lane);
  }
  return !entries.empty();
}

int WorkerDispatcher::CountLanes(bool (*is)(const Lane&)) const {
  return static_cast<int>(std::ranges::count_if(lanes_, is));
}

bool WorkerDispatcher::HasWork() const {
  return !is_closed_ && dealer_ && (dealer_->jobs_left() > 0 || CountLanes([](const Lane& lane) {
                                                                  return !lane.queue.empty();
                                                                }) > 0);
}

bool WorkerDispatcher::IsCrowded() const {
  return !is_alone_round_ && (had_company_ || allowance_.shares_device);
}

bool WorkerDispatcher::Deal(int index) {
  Lane& lane = lanes_[index];
  while (!is_closed_ && dealer_) {
    while (!lane.queue.empty() && !results_.IsOpen(lane.queue.front())) lane.queue.pop_front();
    if (!lane.queue.empty()) return true;
    for (int other = 0; other < std::ssize(lanes_); ++other) {
      const absl::Time since = lanes_[other].running_since.value_or(now_);
      dealer_->NoteRunning(other, absl::ToDoubleSeconds(now_ - since));
    }
    const CaseDealer::Job* job = dealer_->Next(index, ExpectedWorkers(), FreeMemory(index));
    if (job != nullptr) {
      lane.queue.assign(job->entries.begin(), job->entries.end());
      continue;
    }
    // With a number of workers asked for, each is to have a case.
    const auto spare = std::ranges::find_if(lanes_, [&](const Lane& other) {
      return !other.queue.empty() && !other.has_run && lane.has_run &&
             (other.is_unfit || (settings_.is_auto && !other.has_asked && other.queue.size() == 1));
    });
    if (spare == lanes_.end()) break;
    lane.queue.swap(spare->queue);
  }
  return false;
}

double WorkerDispatcher::SecondsToStart() const {
  return std::max(seconds_to_start_.value_or(kGuessedSecondsToStart), kLeastSecondsToStart) +
         (uses_device_ ? kSecondsToOpenADevice : 0);
}

double WorkerDispatcher::SecondsLeft() const {
  if (!dealer_) {
    const bool guesses = remembered_seconds_ == 0 && uses_device_;
    return guesses ? files_ * kGuessedSecondsOfAFileOnADevice : remembered_seconds_;
  }
  // The first case may be slow for what it sets up, but then so it will be in each worker.
  double longest = 0, sum = 0;
  int running = 0;
  for (const Lane& lane : lanes_) {
    if (!lane.running_since) continue;
    const double seconds = absl::ToDoubleSeconds(now_ - *lane.running_since);
    longest = std::max(longest, seconds);
    sum += seconds;
    ++running;
  }
  // The first to end are the quickest, as skips are, so those that have not ended count too.
  return dealer_->SecondsLeft(dealer_->has_timed_a_case() ? dealer_->MeanWith(sum, running)
                                                          : longest);
}

int WorkerDispatcher::MostWorkers() const {
  if (is_alone_round_) return 1;
  if (!settings_.is_auto || !uses_device_) return settings_.most;
  // Most of the memory is for cases.
  const uint64_t memory = std::min(settings_.device_memory, allowance_.device_capacity);
  const uint64_t fitting = memory / 3 / kMemoryOfAContext * settings_.devices;
  return static_cast<int>(std::clamp<uint64_t>(fitting, 1, settings_.most));
}

int WorkerDispatcher::ExpectedWorkers() const {
  return settings_.is_auto ? std::min(WorthwhileWorkers(), allowance_.cores) : MostWorkers();
}

int WorkerDispatcher::WorthwhileWorkers() const {
  if (!settings_.is_auto) return MostWorkers();
  const int busy = CountLanes([](const Lane& lane) { return lane.is_live; });
  const double worthwhile = SecondsLeft() / SecondsToStart() + (dealer_ ? 1 : 0);
  return static_cast<int>(std::clamp<double>(std::max<double>(worthwhile, busy), 1, MostWorkers()));
}

std::optional<int> WorkerDispatcher::LaneToLaunch(bool has_warm_process) {
  const int live = CountLanes([](const Lane& lane) { return lane.is_live; });
  if (is_closed_ || (is_alone_round_ && allowance_.device_is_busy)) return std::nullopt;
  std::optional<int> free;
  for (int index = std::ssize(lanes_); index-- > 0;) {
    if (lanes_[index].is_live) continue;
    std::deque<size_t>& queue = lanes_[index].queue;
    // The first worker has shown that it can run them.
    if (lanes_[index].is_unfit && live == 0 && index > 0) {
      std::ranges::copy(std::exchange(queue, {}), std::back_inserter(lanes_.front().queue));
    }
    if (!queue.empty() && (!lanes_[index].is_unfit || live == 0) && Deal(index)) return index;
    free = index;
  }
  int wanted = WorthwhileWorkers();
  if (settings_.is_auto) wanted = std::min({wanted, allowance_.cores, allowance_.processes});
  if (!free || live >= std::max(wanted, 1)) return std::nullopt;
  if (settings_.is_auto && uses_device_ && live > 0 && *free >= lanes_joined_ &&
      now_ < last_joined_ + kBetweenNewContexts / settings_.devices)
    return std::nullopt;
  if (dealer_) return Deal(*free) ? free : std::nullopt;
  // While the first worker collects, the others may do the same, if they need not import again.
  const bool starts_early = has_warm_process && launches_ == live;
  return starts_early ? free : std::nullopt;
}

absl::Time WorkerDispatcher::NextLook() const {
  const bool may_change = settings_.is_auto || allowance_.shares_device;
  return may_change ? now_ + kBetweenLooks : absl::InfiniteFuture();
}

void WorkerDispatcher::OnLaunch(int lane) {
  lanes_[lane].is_live = true;
  lanes_[lane].is_unfit = false;
  ++launches_;
  if (lane >= lanes_joined_) std::tie(lanes_joined_, last_joined_) = std::pair(lane + 1, now_);
  had_company_ |= CountLanes([](const Lane& each) { return each.is_live; }) > 1;
}

void WorkerDispatcher::OnUnfit(int lane) {
  lanes_[lane].is_unfit = true;
  settings_.most = std::max(1, settings_.most / 2);
}

void WorkerDispatcher::OnLaunchEnded(int index) {
  Lane& lane = lanes_[index];
  lane = {.queue = std::move(lane.queue), .is_unfit = lane.is_unfit};
}

std::optional<size_t> WorkerDispatcher::Next(int lane) {
  lanes_[lane].has_asked = true;
  if ((lanes_[lane].has_run && results_.isolates_cases()) || !Deal(lane)) return std::nullopt;
  return lanes_[lane].queue.front();
}

uint64_t WorkerDispatcher::NeedOf(const Lane& lane) const {
  if (lane.queue.empty()) return lane.memory;
  const CaseCosts::Cost* cost = costs_.Find(results_.name(lane.queue.front()).id);
  return cost != nullptr ? cost->memory() : lane.last_peak;
}

uint64_t WorkerDispatcher::FreeMemory(int index) const {
  uint64_t taken = 0;
  for (int other = index % settings_.devices; other < std::ssize(lanes_);
       other += settings_.devices) {
    taken += (lanes_[other].is_live && uses_device_ ? kMemoryOfAContext : 0) +
             (other == index ? 0 : lanes_[other].memory);
  }
  const uint64_t memory = std::min(settings_.device_memory, allowance_.device_memory);
  return memory - std::min(memory, taken);
}

bool WorkerDispatcher::TryStart(int index) {
  Lane& lane = lanes_[index];
  if (!lane.waits_since) lane.waits_since = now_;
  const uint64_t need = NeedOf(lane);
  uint64_t awaited = 0;
  bool is_first_in_line = true;
  for (const Lane& other : lanes_) {
    if (&other == &lane || !other.waits_since || *other.waits_since >= *lane.waits_since) continue;
    awaited = std::max(awaited, NeedOf(other));
    is_first_in_line = false;
  }
  const int running = CountLanes([](const Lane& each) { return each.running_since.has_value(); });
  // A case that is too large for what the lease leaves has the device to itself.
  const bool has_all = running == 0 && is_first_in_line && !allowance_.device_is_busy;
  const bool fits = need + (need > kLittleMemory ? awaited : 0) <= FreeMemory(index) &&
                    !allowance_.device_is_claimed;
  const bool has_a_core = !settings_.is_auto || running < allowance_.cores;
  if (!(is_alone_round_ || has_all || (fits && has_a_core))) return false;
  results_.HandOut(lane.queue.front());
  lane.queue.pop_front();
  lane.memory = std::max(lane.memory, need);
  lane.running_since = now_;
  lane.waits_since.reset();
  lane.has_run = true;
  return true;
}

std::vector<size_t> WorkerDispatcher::NextBatch(int index) {
  if (!Deal(index)) return {};
  Lane& lane = lanes_[index];
  // Short enough for the workers to end together, and long enough to be worth a process.
  const double start = seconds_to_start_.value_or(0) + (uses_device_ ? kSecondsToOpenADevice : 0);
  const double enough = std::max(dealer_->SecondsLeft() / ExpectedWorkers() / 6, 4 * start);
  double seconds = 0;
  for (const size_t entry : lane.queue)
    seconds += dealer_->Estimate(index, MakeJob(entry)).value_or(enough);
  while (!results_.isolates_cases()) {
    const CaseDealer::Job* job = dealer_->NextNeighbour(index, enough - seconds);
    if (job == nullptr) break;
    seconds += *dealer_->Estimate(index, *job);
    lane.queue.insert(lane.queue.end(), job->entries.begin(), job->entries.end());
  }
  std::erase_if(lane.queue, [&](size_t entry) { return !results_.IsOpen(entry); });
  const size_t count = results_.isolates_cases() ? 1 : lane.queue.size();
  const std::vector<size_t> batch(lane.queue.begin(), lane.queue.begin() + count);
  lane.queue.erase(lane.queue.begin(), lane.queue.begin() + count);
  for (const size_t entry : batch) results_.HandOut(entry);
  return batch;
}

void WorkerDispatcher::OnBatchCase(int lane) { lanes_[lane].running_since = now_; }

void WorkerDispatcher::OnCrowdedOut(int lane, size_t entry) {
  crowded_out_.push_back(entry);
  expects_another_round_ = true;
  const std::string group = results_.GroupOf(entry);
  std::deque<size_t>& queue = lanes_[lane].queue;
  for (; !group.empty() && !queue.empty() && results_.GroupOf(queue.front()) == group;
       queue.pop_front())
    crowded_out_.push_back(queue.front());
}

void WorkerDispatcher::OnMemory(int lane, uint64_t peak, uint64_t held) {
  uses_device_ = true;
  lanes_[lane].reported = {peak, held};
}

CaseCosts::Cost& WorkerDispatcher::OnFinish(int index, size_t entry, double seconds) {
  Lane& lane = lanes_[index];
  const std::string& id = results_.name(entry).id;
  if (costs_.Find(id) == nullptr) dealer_->NoteTime(index, seconds);
  std::tie(lane.last_peak, lane.memory) = std::exchange(lane.reported, {});
  lane.running_since.reset();
  CaseCosts::Cost& cost = costs_.Update(id);
  cost.seconds = static_cast<float>(seconds);
  cost.memory_mib = static_cast<uint32_t>(lane.last_peak >> 20);
  return cost;
}

Demand WorkerDispatcher::demand() const {
  Demand demand{.workers = static_cast<uint32_t>(WorthwhileWorkers()),
                .is_fixed = !settings_.is_auto};
  for (size_t index = 0; index < lanes_.size(); index += settings_.devices) {
    const Lane& lane = lanes_[index];
    demand.idle_memory += lane.is_live && uses_device_ ? kMemoryOfAContext : 0;
    (lane.running_since ? demand.case_memory : demand.idle_memory) += lane.memory + 1;
    const int64_t since = absl::ToUnixMicros(lane.waits_since.value_or(now_));
    if (lane.waits_since && NeedOf(lane) > FreeMemory(static_cast<int>(index)) &&
        (demand.awaited_memory == 0 || since < demand.waits_since)) {
      demand.awaited_memory = NeedOf(lane);
      demand.waits_since = since;
    }
  }
  if (is_alone_round_) {
    demand.awaited_memory = Allowance::kUnlimited;
    demand.waits_since = absl::ToUnixMicros(round_began_);
    demand.case_memory += lanes_.front().is_live;
  }
  return demand;
}

}  // namespace proctor
