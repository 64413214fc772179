// The adapter of GoogleTest: lists the binary's cases, runs the chosen ones, and follows them.

#include <algorithm>

#include "absl/time/clock.h"
#include "runner/base/embedded_file.h"
#include "runner/base/status.h"
#include "runner/framework/gtest_launch.h"
#include "runner/framework/gtest_own_report.h"
#include "runner/junit/reader.h"
#include "runner/process/inspect.h"
#include "runner/process/memory_file.h"

namespace proctor {

std::span<const EmbeddedFile> CudaCheckLibrary();

namespace {

// One argument may not be longer than 128 KiB.
constexpr size_t kLongestFilterArgument = 100 << 10;
// For the last events of a process that has ended.
constexpr absl::Duration kPatienceForTheStream = absl::Milliseconds(500);

// Takes a switch of GoogleTest's out of the flags and the environment. Returns whether it was on.
bool TakeSwitch(Invocation& invocation, const std::string& flag, const std::string& variable) {
  const auto set = invocation.environment.extract(variable);
  bool is_on = set && set.mapped() != "0";
  std::erase_if(invocation.flags, [&](const std::string& word) {
    if (word != flag && !word.starts_with(flag + "=")) return false;
    is_on = word.find_first_of("0fF", flag.size()) != flag.size() + 1;
    return true;
  });
  return is_on;
}

class GtestAdapter : public Adapter {
 public:
  GtestAdapter(Invocation invocation, Supervisor& supervisor, GtestStream stream)
      : invocation_(std::move(invocation)),
        supervisor_(supervisor),
        stream_(std::move(stream)),
        own_report_(GtestOwnReport::TakeFrom(invocation_)),
        // The binary would skip the rest after an expected failure too.
        fails_fast_(TakeSwitch(invocation_, "--gtest_fail_fast", "GTEST_FAIL_FAST")) {
    // These would hide or disguise the lines that divide the output among the cases.
    TakeSwitch(invocation_, "--gtest_brief", "GTEST_BRIEF");
    TakeSwitch(invocation_, "--gtest_color", "GTEST_COLOR");
  }

  absl::Status Begin(Events& events) override {
    events_ = &events;
    launch_.reset();
    has_stream_ = true;
    own_status_.reset();
    notes_.Clear();
    return cases_ ? StartCases() : StartListing();
  }

  std::vector<int> fds() const override { return stream_.fds(); }

  void Read() override {
    ReadStream();
    if (!supervisor_.ExitOf(process_)) return;
    absl::Status started;
    if (!cases_ && supervisor_.ExitOf(process_)->ok()) {
      ReadListing();
      started = StartCases();
    } else if (launch_) {
      ReadStream();
      // A build with Abseil's flags has Abseil's own option.
      if (uses_flag_file_ && !launch_->has_started() && !std::exchange(has_abseil_flags_, true))
        started = StartProcess();
      // GoogleTest closes its stream after one RUN_ALL_TESTS, and aborts at a second.
      if (Contains(launch_->LastOutput(-1), "Condition sockfd_ != -1 failed") &&
          std::exchange(has_stream_, false))
        started = StartProcess();
    }
    if (started.ok()) return;
    notes_.Append(MessageOf(started));
    own_status_ = ExitStatus(1 << 8);
  }

  std::optional<ExitStatus> exit_status() const override {
    if (launch_ && launch_->is_abandoned()) return ExitStatus();
    return own_status_ ? own_status_ : supervisor_.ExitOf(process_);
  }

  void DumpStacks(int) override {
    std::vector<pid_t> processes = supervisor_.ListProcesses();
    if (processes.size() > 4) processes.erase(processes.begin(), processes.end() - 4);
    const std::string stacks = NativeStacks(processes);
    notes_.Append(stacks);
    supervisor_.Say(stacks);
  }

  void End() override {
    supervisor_.KillProcesses();
    is_ending_ = true;
    ReadStream();
    const absl::Time give_up = absl::Now() + kPatienceForTheStream;
    while (stream_.has_connections() && absl::Now() < give_up) {
      supervisor_.Wait(stream_.fds(), give_up);
      ReadStream();
    }
    stream_.DropConnections();
    is_ending_ = false;
    // After a crash, any report is that of a forked child.
    const bool has_exited =
        supervisor_.ExitOf(process_) && supervisor_.ExitOf(process_)->signal() == 0;
    if (launch_) launch_->Conclude(has_exited ? ReadReport() : std::vector<Suite>());
    if (!cases_ && listing_) notes_.Append(listing_->Read().value_or(""));
    for (int worker = -1; worker < (launch_ ? launch_->rank_count() : 0); ++worker)
      events_->OnLastOutput(worker, Cat(launch_ ? launch_->LastOutput(worker) : "", notes_.str()));
  }

  absl::Status CompleteOwnReport(const std::vector<Case>& cases, bool one_whole_launch) override {
    if (!own_report_) return absl::OkStatus();
    const bool has_all = one_whole_launch && launch_ && launch_->rank_count() == 1;
    return own_report_->Write(cases, has_all ? ReadFile(ReportPath()).value_or("") : "");
  }

 private:
  fs::path ReportPath() const { return invocation_.scratch / "gtest.xml"; }
  std::string ReportFlag() const { return Cat("--gtest_output=xml:", ReportPath().string()); }

  // Empty if there is none, or ranks wrote over each other's.
  std::vector<Suite> ReadReport() const {
    std::vector<Suite> suites = ReadJunitFile(ReportPath());
    const bool is_bad = std::ranges::any_of(suites, [](const Suite& suite) {
      return !suite.cases.empty() && suite.cases.back().detail.type == kBadReportType;
    });
    return is_bad ? std::vector<Suite>() : suites;
  }

  absl::Status StartListing() {
    ASSIGN_OR_RETURN(listing_, MemoryFile::Create());
    Launch launch = invocation_.ToLaunch({"--gtest_list_tests", ReportFlag()});
    launch.fds[STDOUT_FILENO] = listing_->fd();
    return Start(std::move(launch));
  }

  void ReadListing() {
    const std::vector<Suite> report = ReadReport();
    cases_ = report.empty() ? GtestCases::FromText(listing_->Read().value_or(""))
                            : GtestCases::FromReport(report);
    // The list has the caller's shard alone, and must not be divided again.
    must_filter_ = invocation_.environment.erase("GTEST_TOTAL_SHARDS") > 0;
    invocation_.environment.erase("GTEST_SHARD_INDEX");
    notes_.Clear();
  }

  absl::Status StartCases() {
    const std::vector<size_t> plan = events_->OnCollected(0, cases_->names(), false, fails_fast_);
    if (plan.empty()) {
      events_->OnDone(0);
      // With no case, its main and its environments may still check something.
      if (cases_->names().empty() && !must_filter_) return Start(invocation_.ToLaunch({}));
      own_status_ = ExitStatus();
      return absl::OkStatus();
    }
    const bool runs_all = plan.size() == cases_->names().size() && !must_filter_;
    filter_ = runs_all ? "" : "--gtest_filter=" + cases_->FilterFor(plan);
    launch_.emplace(*cases_, plan, *events_);
    supervisor_.set_quiet(false);
    return StartProcess();
  }

  absl::Status StartProcess() {
    unlink(ReportPath().c_str());
    std::vector<std::string> flags = {ReportFlag()};
    if (has_stream_) flags.push_back("--gtest_stream_result_to=" + stream_.address());
    uses_flag_file_ = filter_.size() > kLongestFilterArgument;
    if (uses_flag_file_) {
      const fs::path file = invocation_.scratch / "gtest.flags";
      RETURN_IF_ERROR(WriteFile(file, filter_ + "\n"));
      flags.push_back(Cat(has_abseil_flags_ ? "--flagfile=" : "--gtest_flagfile=", file.string()));
    } else if (!filter_.empty()) {
      flags.push_back(filter_);
    }
    return Start(invocation_.ToLaunch(flags));
  }

  absl::Status Start(Launch launch) {
    process_ = 0;
    ASSIGN_OR_RETURN(process_, supervisor_.Start(std::move(launch)));
    return absl::OkStatus();
  }

  void ReadStream() {
    std::vector<std::pair<int, GtestEvent>> events;
    stream_.Receive([&](int connection, const GtestEvent& event) {
      if (!is_ending_ || event.kind != GtestEvent::Kind::kClosed)
        events.emplace_back(connection, event);
    });
    // After the events, so that it has all that was printed before them.
    for (int i = 0; i < Supervisor::kPiecesInAFullPipe; ++i) {
      const std::string_view piece = supervisor_.ReadOutput();
      if (piece.empty()) break;
      launch_ ? launch_->output().Read(piece) : notes_.Append(piece);
    }
    for (const auto& [connection, event] : events) {
      if (launch_) launch_->Follow(connection, event);
    }
  }

  Invocation invocation_;
  Supervisor& supervisor_;
  GtestStream stream_;
  std::optional<GtestOwnReport> own_report_;
  bool fails_fast_;
  pid_t process_ = 0;
  Events* events_ = nullptr;
  std::optional<MemoryFile> listing_;
  std::optional<GtestCases> cases_;
  std::optional<GtestLaunch> launch_;
  std::optional<ExitStatus> own_status_;
  BoundedText notes_;  // What the listing printed, and what we have to add.
  std::string filter_;
  bool must_filter_ = false;
  bool uses_flag_file_ = false;
  bool has_abseil_flags_ = false;
  bool has_stream_ = true;
  bool is_ending_ = false;
};

absl::StatusOr<std::unique_ptr<Adapter>> MakeGtestAdapter(Invocation invocation,
                                                          Supervisor& supervisor) {
  if (access("/dev/nvidiactl", F_OK) == 0 ||
      invocation.environment.contains("PROCTOR_DEVICE_COUNT")) {
    const EmbeddedFile& library = CudaCheckLibrary().front();
    RETURN_IF_ERROR(WriteFile(invocation.scratch / library.name, library.contents));
    // LD_PRELOAD cannot hold a path with a space.
    PrependToList(invocation.environment, "LD_LIBRARY_PATH", invocation.scratch);
    PrependToList(invocation.environment, "LD_PRELOAD", std::string(library.name));
    PrependToList(invocation.environment, "ASAN_OPTIONS", "verify_asan_link_order=0");
  }
  ASSIGN_OR_RETURN(GtestStream stream, GtestStream::Create());
  return std::make_unique<GtestAdapter>(std::move(invocation), supervisor, std::move(stream));
}

const RegisteredAdapter kGtestAdapter("gtest", MakeGtestAdapter);

}  // namespace
}  // namespace proctor
