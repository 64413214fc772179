// The adapter of CTest. CTest itself orders, starts, times and judges the tests; this chooses them
// and follows it.

#include <fcntl.h>
#include <sys/file.h>

#include <algorithm>
#include <set>

#include "absl/time/clock.h"
#include "runner/base/status.h"
#include "runner/framework/ctest_listing.h"
#include "runner/framework/ctest_options.h"
#include "runner/framework/ctest_output.h"
#include "runner/junit/writer.h"
#include "runner/masking/mask_results.h"
#include "runner/process/memory_file.h"

namespace proctor {
namespace {

absl::StatusOr<std::string> AskCtest(Launch launch, Supervisor& supervisor) {
  ASSIGN_OR_RETURN(const MemoryFile answer, MemoryFile::Create());
  ASSIGN_OR_RETURN(const MemoryFile complaints, MemoryFile::Create());
  launch.fds = {{STDOUT_FILENO, answer.fd()}, {STDERR_FILENO, complaints.fd()}};
  ASSIGN_OR_RETURN(const pid_t process, supervisor.Start(std::move(launch)));
  while (!supervisor.ExitOf(process)) {
    if (const std::string reason = supervisor.StopReason(); !reason.empty())
      return absl::CancelledError(Cat("ctest was listing its tests when ", reason));
    supervisor.Wait({}, absl::InfiniteFuture());
    supervisor.ReadOutput();
  }
  if (supervisor.ExitOf(process)->ok()) return answer.Read();
  const std::string text = Cat(Trim(complaints.Read().value_or("")));
  return Error("ctest ", supervisor.ExitOf(process)->Describe(), " as it listed its tests: ", text,
               "\n", answer.Read().value_or(""));
}

class CtestAdapter : public Adapter, CtestOutput::Listener {
 public:
  CtestAdapter(Invocation invocation, Supervisor& supervisor)
      : options_(std::move(invocation)), supervisor_(supervisor) {}

  absl::Status List() {
    ASSIGN_OR_RETURN(const std::string text, AskCtest(options_.ToList("-N"), supervisor_));
    ASSIGN_OR_RETURN(listing_, CtestListing::FromText(text));
    for (size_t index = 0; index < listing_.names().size(); ++index)
      indexes_[listing_.number(index)] = index;
    // A name may itself end as that of a disabled test does. Without the properties, it is red.
    if (listing_.has_a_disabled_test()) ListProperties().IgnoreError();
    if (options_.invocation().shard_count <= 1) return absl::OkStatus();
    RETURN_IF_ERROR(ListProperties());
    return listing_.has_a_serial_test() ? AwaitOtherShards() : absl::OkStatus();
  }

  absl::Status Begin(Events& events) override {
    events_ = &events;
    launch_ = {};
    launch_.slots = {kFree};
    const std::vector<size_t> plan = Collect(0);
    if (plan.empty()) {
      launch_.is_stopping = true;
      events.OnDone(0);
      return absl::OkStatus();
    }
    launch_.planned = {plan.begin(), plan.end()};
    const bool is_first = !std::exchange(has_launched_, true);
    ASSIGN_OR_RETURN(Launch launch, is_first && plan.size() == listing_.names().size()
                                        ? options_.ToRun()
                                        : ToRunOnly(plan));
    std::map<int, std::string> names;
    for (const auto& [number, index] : indexes_) names[number] = listing_.names()[index].id;
    output_.emplace(std::move(names), options_.has_a_preset(),
                    static_cast<CtestOutput::Listener&>(*this));
    ASSIGN_OR_RETURN(Pipe pipe, Pipe::Create());
    launch.fds = {{STDOUT_FILENO, pipe.write_end.get()}, {STDERR_FILENO, pipe.write_end.get()}};
    ASSIGN_OR_RETURN(launch_.process, supervisor_.Start(std::move(launch)));
    fcntl(pipe.read_end.get(), F_SETFL, O_NONBLOCK);
    launch_.pipe = std::move(pipe.read_end);
    return absl::OkStatus();
  }

  std::vector<int> fds() const override {
    return launch_.pipe ? std::vector{launch_.pipe->get()} : std::vector<int>();
  }

  void Read() override {
    supervisor_.ReadOutput();
    char bytes[64 << 10];
    for (int i = 0; i < Supervisor::kPiecesInAFullPipe && launch_.pipe; ++i) {
      const ssize_t size = read(launch_.pipe->get(), bytes, sizeof bytes);
      if (size == 0) launch_.pipe.reset();
      if (size <= 0) break;
      output_->Read({bytes, static_cast<size_t>(size)});
    }
    if (!log_.empty()) log_.pop_back();
    if (!log_.empty()) supervisor_.Say(std::exchange(log_, ""));
  }

  std::optional<ExitStatus> exit_status() const override {
    // ctest cannot be told to start no more tests, so those that it starts now are not counted.
    if (launch_.is_stopping && launch_.workers.empty()) return ExitStatus();
    return supervisor_.ExitOf(launch_.process);
  }

  // The test runs on until the launch ends, as its process is known to ctest alone.
  void Kill(int worker) override {
    const int number = launch_.slots[worker];
    if (launch_.workers.erase(number) > 0) events_->OnLastOutput(worker, output_->OutputOf(number));
    launch_.is_stopping = true;
  }

  void End() override {
    const bool has_exited = supervisor_.ExitOf(launch_.process).has_value();
    // Our killing would be what failed a test.
    Read();
    launch_.pipe.reset();
    supervisor_.KillProcesses();
    if (!output_) return;
    events_->OnLastOutput(-1, output_->own_output());
    for (int worker = 0; worker < std::ssize(launch_.slots); ++worker) {
      const int number = launch_.slots[worker];
      if (launch_.workers.contains(number))
        events_->OnLastOutput(worker, output_->OutputOf(number));
      if (number == kFree && (has_exited || launch_.is_stopping)) events_->OnDone(worker);
    }
  }

  absl::Status CompleteOwnReport(const std::vector<Case>& cases, bool one_whole_launch) override {
    if (options_.junit_file().empty() || one_whole_launch) return absl::OkStatus();
    Suite suite{.name = "ctest", .cases = cases};
    for (const Case& result : cases) suite.seconds += result.seconds;
    MaskSecretsIn(suite);
    return WriteFile(fs::path(listing_.folder()) / options_.junit_file(), WriteJunit({&suite, 1}));
  }

 private:
  static constexpr int kFree = 0;

  // Each test that runs at one time has a worker, as the events want.
  struct LaunchState {
    pid_t process = 0;
    std::optional<UniqueFd> pipe;
    std::set<size_t> planned;
    std::vector<int> slots;      // By worker, the number of its test.
    std::map<int, int> workers;  // By the number of a running test.
    std::map<int, int> tries;
    bool is_stopping = false;
  };

  std::vector<size_t> Collect(int worker) {
    return events_->OnCollected(worker, listing_.names(), true, options_.stops_on_failure());
  }

  absl::Status ListProperties() {
    if (listing_.has_properties() || listing_.names().empty()) return absl::OkStatus();
    ASSIGN_OR_RETURN(const std::string json,
                     AskCtest(options_.ToList("--show-only=json-v1"), supervisor_));
    return listing_.AddProperties(json);
  }

  // The first shard has the RUN_SERIAL tests, and so runs while no other does.
  absl::Status AwaitOtherShards() {
    shard_lock_ = UniqueFd(open(listing_.folder().c_str(), O_RDONLY | O_CLOEXEC));
    const int kind = options_.invocation().shard_index == 0 ? LOCK_EX : LOCK_SH;
    while (flock(shard_lock_.get(), kind | LOCK_NB) != 0) {
      if (errno != EWOULDBLOCK) return SystemError("cannot lock ", listing_.folder());
      if (const std::string reason = supervisor_.StopReason(); !reason.empty())
        return absl::CancelledError(Cat("it was waiting for another shard when ", reason));
      supervisor_.Wait({}, absl::Now() + absl::Milliseconds(20));
    }
    return absl::OkStatus();
  }

  absl::StatusOr<Launch> ToRunOnly(const std::vector<size_t>& plan) {
    RETURN_IF_ERROR(ListProperties());
    std::string numbers = "0,0,0";  // An empty range.
    for (const size_t index : listing_.WithFixtures(plan, options_.invocation().is_skipped))
      Append(numbers, ",", listing_.number(index));
    const fs::path file = options_.invocation().scratch / "ctest.numbers";
    RETURN_IF_ERROR(WriteFile(file, numbers + "\n"));
    return options_.ToRunOnly(file);
  }

  void OnTestStart(int number) override {
    const size_t index = indexes_.at(number);
    // --repeat starts it again.
    if (const auto again = launch_.workers.find(number); again != launch_.workers.end()) {
      events_->OnStart(again->second, index);
      return events_->OnPhase(again->second, Phase::kCall);
    }
    if (launch_.is_stopping) return;
    if (!launch_.planned.contains(index)) {
      if (options_.invocation().is_skipped(listing_.names()[index]))
        events_->OnRefusal("ctest started a test that the platform skips; skip the whole step");
      return;
    }
    const int worker = std::ranges::find(launch_.slots, kFree) - launch_.slots.begin();
    if (worker == std::ssize(launch_.slots)) {
      launch_.slots.push_back(kFree);
      Collect(worker);
    }
    launch_.is_stopping = !events_->OnStart(worker, index);
    if (launch_.is_stopping) return;
    events_->OnPhase(worker, Phase::kCall);
    launch_.slots[worker] = number;
    launch_.workers[number] = worker;
  }

  void OnTestEnd(int number, Case result) override {
    const std::string& text = result.detail.text;
    if (!options_.is_verbose()) log_ += text;
    const size_t index = indexes_.at(number);
    const bool repeats = options_.Repeats(++launch_.tries[number], result);
    if (!launch_.workers.contains(number)) {
      if (!repeats && !launch_.planned.contains(index)) ReportFixture(index, std::move(result));
      return;
    }
    const int worker = launch_.workers[number];
    if (repeats) {
      if (IsRed(result.outcome)) events_->OnFailedAttempt(worker, std::move(result));
      return;
    }
    // Its own TIMEOUT let it take longer.
    if (const double limit = options_.invocation().case_timeout;
        limit > 0 && result.seconds > limit && result.outcome == Outcome::kPassed) {
      result.outcome = Outcome::kError;
      result.detail = {kCtestTimedOut, Cat("timed out after ", limit, " s")};
    }
    launch_.workers.erase(number);
    launch_.slots[worker] = kFree;
    launch_.is_stopping |= !events_->OnFinish(worker, std::move(result), "");
  }

  // It ran only for the sake of others. A set-up that fails shows in their results.
  void ReportFixture(size_t index, Case result) {
    if (!IsRed(result.outcome) || !listing_.CleansUp(index)) return;
    CaseName name = listing_.names()[index];
    name.name += " (as a fixture)";
    events_->OnGroupResult(name, std::move(result));
  }

  void OnLine(std::string_view line, bool is_verbose) override {
    if (!is_verbose || options_.is_verbose()) Append(log_, line, "\n");
  }

  CtestOptions options_;
  Supervisor& supervisor_;
  CtestListing listing_;
  std::map<int, size_t> indexes_;  // By number.
  UniqueFd shard_lock_;
  Events* events_ = nullptr;
  std::optional<CtestOutput> output_;
  LaunchState launch_;
  std::string log_;
  bool has_launched_ = false;
};

absl::StatusOr<std::unique_ptr<Adapter>> MakeCtestAdapter(Invocation invocation,
                                                          Supervisor& supervisor) {
  auto adapter = std::make_unique<CtestAdapter>(std::move(invocation), supervisor);
  RETURN_IF_ERROR(adapter->List());
  return adapter;
}

const RegisteredAdapter kCtestAdapter("ctest", MakeCtestAdapter);

}  // namespace
}  // namespace proctor
