#include "runner/framework/gtest_adapter.h"

#include <algorithm>
#include <charconv>

#include "absl/container/flat_hash_map.h"
#include "absl/time/clock.h"
#include "runner/base/bounded_text.h"
#include "runner/base/embedded_file.h"
#include "runner/base/status.h"
#include "runner/framework/gtest_output.h"
#include "runner/junit/reader.h"
#include "runner/process/descendants.h"
#include "runner/process/inspect.h"
#include "runner/process/memory_file.h"

namespace proctor {

std::span<const EmbeddedFile> CudaCheckLibrary();

namespace {

constexpr size_t kLongestLine = 64 << 10;

bool IsDisabled(const CaseName& name) {
  return name.id.starts_with("DISABLED_") || Contains(name.id, ".DISABLED_") ||
         Contains(name.id, "/DISABLED_");
}

double SecondsOf(const GtestMarker& verdict) {
  const std::string_view time = verdict.rest.substr(verdict.rest.rfind('(') + 1);
  int milliseconds = 0;
  std::from_chars(time.data(), time.data() + time.size(), milliseconds);
  return milliseconds / 1000.0;
}

class GtestAdapter : public Adapter {
 public:
  GtestAdapter(Invocation invocation, Supervisor& supervisor)
      : invocation_(std::move(invocation)), supervisor_(supervisor) {}

  absl::Status Begin(Events& events) override {
    events_ = &events;
    launch_ = {};
    if (!listed_) return StartListing();
    return StartCases();
  }

  void Pump(absl::Time until) override {
    supervisor_.Wait({}, until);
    Read(supervisor_.ReadOutput());
    if (!supervisor_.exit_status()) return;
    if (listed_) {
      ReadTheRest();
      if (!launch_.saw_marker) ReadSilentRun();
      return;
    }
    if (!supervisor_.exit_status()->ok()) return;
    listed_ = true;
    cases_ = ParseGtestList(listing_->Read().value_or(""));
    if (const absl::Status started = StartCases(); !started.ok()) {
      launch_.output.Append(MessageOf(started));
      launch_.own_status = ExitStatus(1 << 8);
    }
  }

  std::optional<ExitStatus> exit_status() const override {
    return launch_.own_status ? launch_.own_status : supervisor_.exit_status();
  }

  void DumpStacks(int) override {
    std::vector<pid_t> processes = ListDescendants();
    if (processes.size() > 4) processes.erase(processes.begin(), processes.end() - 4);
    launch_.stacks = NativeStacks(processes);
    supervisor_.Say(launch_.stacks);
  }

  void End() override {
    supervisor_.KillProcesses();
    ReadTheRest();
    launch_.output.Append(std::exchange(launch_.line, ""));
    if (!listed_) launch_.output.Append(listing_->Read().value_or(""));
    if (!launch_.suite_being_set_up.empty()) BlameSuiteSetUp();
  }

  std::string LastOutput(int) override { return launch_.output.str() + launch_.stacks; }

 private:
  // The nth start of a case in the merged output is taken to be the nth rank's.
  struct Progress {
    size_t index;
    int starts = 0;
    int ends = 0;
  };

  struct LaunchState {
    absl::flat_hash_map<std::string, Progress> planned;
    int ranks = 1;
    int ranks_done = 0;
    bool saw_marker = false;
    bool abandoned = false;
    std::string suite_being_set_up;
    int open_cases = 0;
    int tear_downs = 0;
    bool in_environment = false;
    BoundedText environment_output = BoundedText();
    std::pair<int, Progress*> last_started = {0, nullptr};
    std::string line;
    BoundedText output = BoundedText();
    std::string stacks;
    std::optional<ExitStatus> own_status;
  };

  fs::path ReportPath() const { return invocation_.scratch / "gtest.xml"; }

  absl::Status StartListing() {
    ASSIGN_OR_RETURN(listing_, MemoryFile::Create());
    Launch launch = invocation_.ToLaunch({"--gtest_list_tests"});
    launch.fds[STDOUT_FILENO] = listing_->fd();
    return supervisor_.Start(launch);
  }

  absl::Status StartCases() {
    const bool runs_disabled =
        ValueOf(invocation_.environment, "GTEST_ALSO_RUN_DISABLED_TESTS") == "1" ||
        std::ranges::any_of(invocation_.flags, [](const std::string& flag) {
          return flag.starts_with("--gtest_also_run_disabled_tests");
        });
    const int max_failures = std::ranges::count(invocation_.flags, "--gtest_fail_fast") > 0;
    std::string filter;
    for (const size_t index : events_->OnCollected(0, cases_, false, max_failures)) {
      if (IsDisabled(cases_[index]) && !runs_disabled) {
        events_->OnStart(0, index);
        events_->OnFinish(0, {Outcome::kSkipped, 0, {"", "disabled by its name"}});
      } else if (!prints_nothing_ || launch_.planned.empty()) {
        launch_.planned.emplace(cases_[index].id, Progress{index});
        Append(filter, filter.empty() ? "" : ":", cases_[index].id);
      }
    }
    if (filter.empty()) {
      launch_.own_status = ExitStatus();
      events_->OnDone(0, {});
      return absl::OkStatus();
    }
    std::vector<std::string> flags = {Cat("--gtest_output=xml:", ReportPath().string())};
    unlink(ReportPath().c_str());
    if (launch_.planned.size() < cases_.size()) {
      // One argument may not be longer than 128 KiB.
      const fs::path file = invocation_.scratch / "gtest.flags";
      RETURN_IF_ERROR(WriteFile(file, Cat("--gtest_filter=", filter, "\n")));
      flags.push_back(Cat("--gtest_flagfile=", file.string()));
    }
    if (prints_nothing_) StartCase(launch_.planned.begin()->second);
    return supervisor_.Start(invocation_.ToLaunch(flags));
  }

  void ReadTheRest() {
    for (int i = 0; i < Supervisor::kPiecesInAFullPipe; ++i) Read(supervisor_.ReadOutput());
  }

  void Read(std::string_view piece) {
    while (!piece.empty() && !launch_.abandoned) {
      const size_t end = piece.find('\n');
      const std::string_view part = piece.substr(0, end == piece.npos ? end : end + 1);
      piece.remove_prefix(part.size());
      launch_.line += part;
      if (end != piece.npos) {
        ReadLine(launch_.line);
        launch_.line.clear();
      } else if (launch_.line.size() > 2 * kLongestLine) {
        const size_t excess = launch_.line.size() - kLongestLine;
        launch_.output.Append(std::string_view{launch_.line}.substr(0, excess));
        launch_.line.erase(0, excess);
      }
    }
  }

  void ReadLine(std::string_view line) {
    const std::optional<GtestMarker> marker = FindGtestMarker(line);
    if (marker && Follow(*marker)) return;
    launch_.output.Append(line);
    // While any rank is in a case, the line may be that case's.
    if (launch_.in_environment && launch_.open_cases == 0) launch_.environment_output.Append(line);
  }

  // Returns false for what only looks like an event, such as the list of failures at the end.
  bool Follow(const GtestMarker& marker) {
    using enum GtestMarker::Kind;
    if (marker.kind == kBanner || marker.kind == kSection) FollowEnvironment(marker);
    if (marker.kind == kBanner) {
      launch_.saw_marker = true;
      if (Contains(marker.rest, " ran."))
        events_->OnDone(std::min(launch_.ranks_done++, launch_.ranks - 1), {});
      return true;
    }
    if (marker.kind == kSection) {
      const size_t from = marker.rest.find(" from ");
      if (from == marker.rest.npos || Contains(marker.rest, " total)")) return true;
      launch_.suite_being_set_up = GtestMarker{kSection, "", marker.rest.substr(from + 6)}.name();
      return true;
    }
    if (marker.kind == kDeviceFault) {
      const auto [rank, progress] = launch_.last_started;
      if (progress == nullptr || progress->ends == progress->starts) return false;
      const bool has_failed = Contains(launch_.output.str(), ": Failure\n");
      FinishCase(rank, has_failed ? Outcome::kFailed : Outcome::kPassed, marker, Trim(marker.rest));
      return true;
    }
    if (marker.kind == kFailed && Contains(marker.rest, ": SetUpTestSuite or TearDownTestSuite")) {
      const std::string suite(marker.rest.substr(0, marker.rest.find(':')));
      events_->OnGroupResult(
          {suite + ".*", "", suite, "SetUpTestSuite or TearDownTestSuite"},
          {Outcome::kError, 0, {"", "the suite's set-up or tear-down failed; see the log"}});
      return true;
    }
    const auto found = launch_.planned.find(AbslView(marker.name()));
    if (found == launch_.planned.end()) return false;
    Progress& progress = found->second;
    if (marker.kind == kRun) {
      launch_.saw_marker = true;
      StartCase(progress);
    } else if (progress.ends < progress.starts) {
      FinishCase(progress.ends++,
                 marker.kind == kOk       ? Outcome::kPassed
                 : marker.kind == kFailed ? Outcome::kFailed
                                          : Outcome::kSkipped,
                 marker, "");
    } else {
      return false;
    }
    return true;
  }

  // A global environment's failure has no marker, and an expected failure would explain its exit
  // code.
  void FollowEnvironment(const GtestMarker& marker) {
    const std::string output = std::exchange(launch_.environment_output, BoundedText()).str();
    if (Contains(output, ": Failure\n")) {
      constexpr char kName[] = "(environment)";
      events_->OnGroupResult({kName, "", kName, "SetUp or TearDown"},
                             {Outcome::kError, 0, DescribeGtestOutput(Outcome::kFailed, output)});
    }
    launch_.tear_downs += Contains(marker.rest, "Global test environment tear-down");
    const int ranks_done = launch_.ranks_done + Contains(marker.rest, " ran.");
    launch_.in_environment =
        launch_.tear_downs > ranks_done || Contains(marker.rest, "Global test environment");
  }

  void StartCase(Progress& progress) {
    const int rank = progress.starts++;
    ++launch_.open_cases;
    if (rank == launch_.ranks) events_->OnCollected(launch_.ranks++, cases_, false, 0);
    if (rank == 0 && launch_.ranks == 1) launch_.output.Clear();
    launch_.suite_being_set_up.clear();
    launch_.last_started = {rank, &progress};
    events_->OnStart(rank, progress.index);
    events_->OnPhase(rank, Phase::kCall);
  }

  void FinishCase(int rank, Outcome outcome, const GtestMarker& marker, std::string_view fault) {
    --launch_.open_cases;
    launch_.output.Append(marker.before);
    Try result{outcome, fault.empty() ? SecondsOf(marker) : 0};
    result.output = launch_.output.str();
    result.detail = DescribeGtestOutput(outcome, result.output);
    result.device_fault = fault;
    if (result.detail.text == result.output) result.output.clear();
    if (rank == launch_.ranks - 1) launch_.output.Clear();
    // The binary cannot be told to stop, so what it does from here on is not counted.
    launch_.abandoned = !events_->OnFinish(rank, std::move(result));
    if (launch_.abandoned) launch_.own_status = ExitStatus();
  }

  // A binary that replaced GoogleTest's printer has only its report. If it died before writing one,
  // each case gets a process of its own from now on.
  void ReadSilentRun() {
    if (std::error_code ignored; !fs::exists(ReportPath(), ignored)) {
      if (std::exchange(prints_nothing_, true)) return;
      events_->OnWarning(Cat(
          "the binary ", supervisor_.exit_status()->Describe(),
          " and does not print GoogleTest's usual lines, so each case was run again by itself"));
      events_->OnDone(0, {});
      launch_.own_status = ExitStatus();
      return;
    }
    for (const Suite& suite : ReadJunitFile(ReportPath())) {
      for (const Case& reported : suite.cases) {
        const auto found = launch_.planned.find(Cat(reported.classname, ".", reported.name));
        if (found == launch_.planned.end()) continue;
        if (found->second.starts == 0) StartCase(found->second);
        events_->OnFinish(0, {reported.outcome, reported.seconds, reported.detail});
      }
    }
    events_->OnDone(0, {});
  }

  void BlameSuiteSetUp() {
    for (const CaseName& name : cases_) {
      const auto found = launch_.planned.find(name.id);
      if (found != launch_.planned.end() && name.classname == launch_.suite_being_set_up) {
        if (found->second.starts == 0) events_->OnStart(0, found->second.index);
        return;
      }
    }
  }

  Invocation invocation_;
  Supervisor& supervisor_;
  Events* events_ = nullptr;
  std::optional<MemoryFile> listing_;
  bool listed_ = false;
  bool prints_nothing_ = false;
  std::vector<CaseName> cases_;
  LaunchState launch_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Adapter>> MakeGtestAdapter(Invocation invocation,
                                                          Supervisor& supervisor, bool check_cuda) {
  // These would hide or disguise the lines that are followed.
  std::erase_if(invocation.flags, [](const std::string& flag) {
    return flag.starts_with("--gtest_brief") || flag.starts_with("--gtest_color");
  });
  invocation.environment["GTEST_BRIEF"] = "0";
  invocation.environment["GTEST_COLOR"] = "no";
  if (check_cuda) {
    const EmbeddedFile& library = CudaCheckLibrary().front();
    RETURN_IF_ERROR(WriteFile(invocation.scratch / library.name, library.contents));
    // LD_PRELOAD cannot hold a path with a space.
    PrependToList(invocation.environment, "LD_LIBRARY_PATH", invocation.scratch);
    PrependToList(invocation.environment, "LD_PRELOAD", std::string(library.name));
    PrependToList(invocation.environment, "ASAN_OPTIONS", "verify_asan_link_order=0");
  }
  return std::make_unique<GtestAdapter>(std::move(invocation), supervisor);
}

}  // namespace proctor
