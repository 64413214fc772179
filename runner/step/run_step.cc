#include "runner/step/run_step.h"

#include <algorithm>

#include "absl/strings/str_join.h"
#include "absl/time/clock.h"
#include "re2/re2.h"
#include "runner/base/shell_words.h"
#include "runner/base/status.h"
#include "runner/device/grant.h"
#include "runner/device/jit_cache.h"
#include "runner/process/guard.h"
#include "runner/step/benchmark_step.h"
#include "runner/step/filter.h"
#include "runner/step/invocation.h"
#include "runner/step/only_some_cases.h"
#include "runner/step/possible_ids.h"
#include "runner/step/prepare.h"
#include "runner/step/resolve_framework.h"
#include "runner/step/run_cases.h"
#include "runner/step/run_command.h"
#include "runner/step/step_recorder.h"

namespace proctor {
namespace {

constexpr size_t kMostFailuresInTheLog = 50;

// Such a filter shows in no command line, and an audit would take its cases to be gone.
bool CallerFiltersCases(const Step& step) {
  const Framework& framework = *step.spec.framework;
  const std::string value = ValueOf(step.settings.caller, framework.filter_variable);
  return !value.empty() && RE2::PartialMatch(value, framework.filter_pattern);
}

void ResolveOverrides(Step& step) {
  Assignments& env = step.overrides.env;
  std::vector<std::string>& flags = step.overrides.flags;
  for (const Override& change : std::exchange(step.platform.overrides, {})) {
    env.insert(env.end(), change.env.begin(), change.env.end());
    flags.insert(flags.end(), change.flags.begin(), change.flags.end());
    if (step.spec.takes_tolerances && !change.atol.empty())
      flags.push_back("--atol=" + change.atol);
    if (step.spec.takes_tolerances && !change.rtol.empty())
      flags.push_back("--rtol=" + change.rtol);
    if (change.tolerance >= 0) step.platform.overrides.push_back(change);
    if (change.retries >= 0) step.spec.retries = change.retries;
    if (change.case_timeout >= 0) step.spec.case_timeout = change.case_timeout;
    if (!change.workers.empty() && step.spec.framework->lists_cases)
      step.spec.workers = change.workers;
    if (!change.devices.empty()) step.spec.devices = change.devices == "0" ? "" : change.devices;
  }
}

DeviceRequest DeviceRequestOf(const Step& step) {
  const StepSpec& spec = step.spec;
  const RunSettings& settings = step.settings;
  DeviceRequest request{
      .step = spec.label,
      .devices = spec.devices,
      .device_memory = spec.device_memory,
      .archs = spec.archs,
      .locks = spec.locks,
      .exclusive = spec.exclusive || IsBenchmarkOnDevices(spec),
      .workspace = settings.source_root.empty() ? settings.workspace : settings.source_root};
  for (const Skip& skip : step.platform.skips)
    std::ranges::copy(skip.archs, std::back_inserter(request.archs_of_skips));
  return request;
}

class StepRun {
 public:
  StepRun(Step& step, Suite& suite, StepRecorder* recorder)
      : step_(step), spec_(step.spec), suite_(suite), variables_(step), recorder_(recorder) {}

  // The lease is given up only when no process of the step is left.
  ~StepRun() { supervisor_.reset(); }

  absl::Status Run() {
    ASSIGN_OR_RETURN(supervisor_,
                     Supervisor::Create(step_.settings.log_copy, step_.settings.deadline));
    ASSIGN_OR_RETURN(expectations_, Expectations::Create(step_, ""));
    if (IsSkippedWhole()) return absl::OkStatus();
    ASSIGN_OR_RETURN(guard_, Guard::Start(step_.settings.interactive));
    RETURN_IF_ERROR(CreateScratch());
    RETURN_IF_ERROR(ApplyPlatform());
    RETURN_IF_ERROR(TakeDevices());
    if (IsGated(grant_.skip_reason)) return absl::OkStatus();
    if (!grant_.arch.empty()) {
      ASSIGN_OR_RETURN(expectations_, Expectations::Create(step_, grant_.arch));
      if (IsSkippedWhole()) return absl::OkStatus();
    }
    RETURN_IF_ERROR(WaitForHost());
    RETURN_IF_ERROR(ApplyStep());
    if (IsGated(ValueOf(variables_.environment(), "PROCTOR_SKIP"))) return absl::OkStatus();
    RETURN_IF_ERROR(Execute());
    expectations_->Conclude(suite_.cases, !grant_.device_ids.empty());
    return supervisor_->log_status();
  }

  void AddError(const absl::Status& status) {
    const std::string text = MessageOf(status);
    const bool never_ran = absl::IsDeadlineExceeded(status) || absl::IsCancelled(status);
    const Case result{.outcome = never_ran ? Outcome::kNotRun : Outcome::kError,
                      .detail = {"", text.substr(0, text.find('\n')), text}};
    const CaseName name{spec_.label, "", spec_.label, suite_.cases.empty() ? "start" : "exit"};
    const std::optional<SkipMatch> match = expectations_ ? expectations_->Match({}) : std::nullopt;
    const bool is_trial = Expectations::Skips(match) && !spec_.run_skipped.empty();
    suite_.cases.push_back(is_trial ? expectations_->Verdict(name, match, result)
                                    : StepCase(spec_, name.name, result.outcome, result.detail));
    suite_.step.partial = true;
  }

  void LogOutcome() {
    if (!supervisor_) return;
    size_t passed = 0, red = 0;
    for (const Case& result : suite_.cases) {
      passed += result.outcome == Outcome::kPassed;
      if (result.outcome == Outcome::kSoftFailure) supervisor_->Say(Cat("[SOFT] ", result.id));
      if (!IsRed(result.outcome) || ++red > kMostFailuresInTheLog) continue;
      supervisor_->Say(Cat(result.outcome == Outcome::kFailed ? "[FAIL] " : "[ERROR] ", result.id,
                           ": ", Split(result.detail.message, '\n').front()));
    }
    for (const std::string& warning : suite_.step.warnings)
      supervisor_->Say(Cat("[WARN] ", warning));
    supervisor_->Say(Cat("[DONE] ", spec_.label, ": ", passed, " passed, ", red, " failed, ",
                         suite_.cases.size() - passed - red, " skipped"));
  }

 private:
  // Records the skip, if there is a reason for one.
  bool IsGated(const std::string& reason) {
    if (reason.empty()) return false;
    supervisor_->Say(Cat("[SKIP] ", spec_.label, ": ", reason));
    if (step_.settings.shard_index == 0)
      suite_.cases.push_back(StepCase(spec_, spec_.label, Outcome::kSkipped, {kGate, reason}));
    suite_.step.partial = true;
    return true;
  }

  // Records the skips if so.
  bool IsSkippedWhole() {
    std::vector<std::string> paths = KnownPaths(spec_).value_or(std::vector<std::string>());
    if (MayNameTests(*spec_.framework, step_.settings.arguments)) paths.clear();
    if (spec_.run_skipped == "only") {
      suite_.step.had_no_skips =
          std::ranges::count(step_.platform.skips, Expect::kSkip, &Skip::expect) == 0;
      suite_.step.partial |= suite_.step.had_no_skips;
      return suite_.step.had_no_skips;
    }
    const std::vector<std::string> ids = paths.empty() ? std::vector{spec_.label} : paths;
    const auto match = [&](const std::string& id) {
      return expectations_->Match({paths.empty() ? "" : id});
    };
    if (!std::ranges::all_of(
            ids, [&](const std::string& id) { return expectations_->Excludes(match(id)); }))
      return false;
    for (const std::string& id : ids) {
      supervisor_->Say(expectations_->IgnoringLine(id));
      if (ShardOwns(step_.settings, id))
        suite_.cases.push_back(expectations_->SkippedWhole(id, *match(id)));
    }
    return true;
  }

  // Bazel clears its own temporary folder, and removing folders is half the cost of an empty step.
  absl::Status CreateScratch() {
    if (step_.settings.scratch_parent.empty()) {
      ASSIGN_OR_RETURN(TempFolder folder, TempFolder::Create());
      scratch_ = own_scratch_.emplace(std::move(folder)).path();
    } else {
      scratch_ = fs::absolute(step_.settings.scratch_parent /
                              Cat("proctor.", absl::ToUnixMicros(absl::Now())));
    }
    return CreateFolder(scratch_);
  }

  absl::Status ApplyPlatform() {
    Environment& environment = variables_.environment();
    // Those of a step that runs us in turn.
    for (const char* name : {"PROCTOR_RESTARTED", "PROCTOR_IN_STEP", "PROCTOR_SOURCE_ROOT",
                             "PROCTOR_WORKER", "PROCTOR_WORKER_VARIABLES", "PROCTOR_SKIP"})
      environment.erase(name);
    environment["PROCTOR_TMP"] = scratch_ / "tmp";
    environment["PROCTOR_CHECKOUT"] =
        step_.settings.source_root.empty() ? step_.settings.workspace : step_.settings.source_root;
    environment["PROCTOR_OUT"] = step_.settings.out;
    environment["PROCTOR_PLATFORM"] = step_.platform.name;
    RETURN_IF_ERROR(CreateFolder(scratch_ / "tmp"));
    RETURN_IF_ERROR(CreateFolder(step_.settings.out));
    AddCacheVariables(scratch_, environment);
    if (recorder_ != nullptr) recorder_->Start(scratch_, environment);
    RETURN_IF_ERROR(SourceScripts(step_.platform.source, variables_.InPlatform("source"),
                                  step_.settings.workspace, variables_, *supervisor_));
    return variables_.Assign(step_.platform.env, variables_.InPlatform("env"));
  }

  absl::Status TakeDevices() {
    ASSIGN_OR_RETURN(grant_,
                     AcquireDevices(DeviceRequestOf(step_), DeviceSettingsOf(step_.platform),
                                    variables_.environment(), step_.settings.last_deadline,
                                    supervisor_->signal_fd()));
    supervisor_->set_deadline(std::min(supervisor_->deadline() + absl::Seconds(grant_.wait_seconds),
                                       step_.settings.last_deadline));
    if (grant_.lease) RETURN_IF_ERROR(guard_->KeepOpen(grant_.lease->wake_pipe()));
    suite_.started = absl::Now();
    suite_.step.devices = grant_.device_ids;
    suite_.step.device_model = grant_.device_model;
    suite_.step.arch = grant_.arch;
    suite_.step.wait_seconds = grant_.wait_seconds;
    for (const auto& [name, value] : grant_.variables) variables_.environment()[name] = value;
    return absl::OkStatus();
  }

  absl::Status WaitForHost() {
    Environment& environment = variables_.environment();
    ASSIGN_OR_RETURN(host_,
                     EnterHost(step_, !grant_.device_ids.empty(), environment, *supervisor_));
    *suite_.started += host_.waited;
    suite_.step.wait_seconds += absl::ToDoubleSeconds(host_.waited);
    if (!host_.warning.empty()) suite_.step.warnings.push_back(host_.warning);
    if (!IsBenchmark(spec_)) return absl::OkStatus();
    return PrepareBenchmarkStep(step_, supervisor_->deadline(), scratch_, environment);
  }

  absl::Status ApplyStep() {
    const Environment leased = variables_.environment();
    RETURN_IF_ERROR(SourceScripts(spec_.source, variables_.InStep("source"),
                                  step_.settings.workspace, variables_, *supervisor_));
    // A script that skips the step has not exported what `env` may need.
    if (!ValueOf(variables_.environment(), "PROCTOR_SKIP").empty()) return absl::OkStatus();
    Assignments assigned = spec_.env;
    RETURN_IF_ERROR(variables_.Assign(spec_.env, variables_.InStep("env")));
    RETURN_IF_ERROR(variables_.Assign(step_.overrides.env, variables_.InPlatform("env")));
    assigned.insert(assigned.end(), step_.overrides.env.begin(), step_.overrides.env.end());
    for (const std::string& mask : grant_.masks) {
      if (ValueOf(leased, mask) != ValueOf(variables_.environment(), mask) ||
          std::ranges::count(spec_.unset_env, mask) > 0 ||
          std::ranges::count(assigned, mask, &Assignments::value_type::first) > 0) {
        return Error("the step leases `devices` and also sets ", mask,
                     ", so it could use another step's device; remove that from `env` or `source`");
      }
    }
    return absl::OkStatus();
  }

  absl::Status Execute() {
    ASSIGN_OR_RETURN(step_.spec.framework, ResolveFramework(step_, variables_));
    suite_.step.framework = spec_.framework->name;
    ASSIGN_OR_RETURN(Invocation invocation,
                     BuildInvocation(step_, scratch_, variables_, *supervisor_));
    suite_.step.hash_seed = ValueOf(invocation.environment, "PYTHONHASHSEED");
    invocation.is_skipped = [this](const CaseName& name) {
      return expectations_->Excludes(expectations_->Match(name));
    };
    if (recorder_ != nullptr) recorder_->Prepare(invocation.environment, variables_);
    RETURN_IF_ERROR(RunSetup(invocation));
    if (!spec_.setup.empty() || !spec_.source.empty() || !step_.platform.source.empty())
      supervisor_->KeepRunningProcesses();
    ASSIGN_OR_RETURN(WorkerSetup workers, WorkerSetup::Create(step_, grant_, invocation));
    HostShare host(invocation.environment);
    if (!grant_.device_ids.empty())
      host.SetDevice(grant_.first_device.key, grant_.first_device.free_memory);
    LogWhatRuns();
    if (spec_.framework->lists_cases) {
      return RunCases(step_, *expectations_, std::move(invocation), std::move(workers), host,
                      *supervisor_, suite_);
    }
    ASSIGN_OR_RETURN(std::vector<std::string> globs,
                     variables_.ExpandWords(spec_.junit, variables_.InStep("junit")));
    for (std::string& glob : globs) glob = fs::path(invocation.cwd) / glob;
    return RunCommand(step_, *expectations_, std::move(invocation), globs, *supervisor_, suite_);
  }

  absl::Status RunSetup(const Invocation& invocation) {
    for (const std::string& line : spec_.setup) {
      ASSIGN_OR_RETURN(const std::vector<std::string> words,
                       variables_.ExpandLine(line, variables_.InStep("setup")));
      supervisor_->Say(Cat("[SETUP] ", line));
      const absl::Status has_cwd = CheckCwd(invocation);
      // Until `cwd` is made, a relative path must reach no files of the user's.
      const Launch launch{words, invocation.environment,
                          has_cwd.ok() ? fs::path(invocation.cwd) : scratch_ / "tmp"};
      const absl::Status ran =
          RunPreparation(Cat("the setup command `", line, "`"), launch, *supervisor_);
      if (!ran.ok()) return has_cwd.ok() ? ran : Error(ran.message(), "\n", has_cwd.message());
    }
    return spec_.setup.empty() ? absl::OkStatus() : CheckCwd(invocation);
  }

  // As written, since an expanded word may hold a secret.
  void LogWhatRuns() {
    std::vector<std::string> paths =
        KnownPaths(spec_).value_or(spec_.srcs.empty() ? spec_.paths : spec_.srcs);
    if (paths.empty()) paths = {spec_.label};
    for (const std::string& path : paths) {
      if (!expectations_->Excludes(expectations_->Match({path})))
        supervisor_->Say(Cat("[RUN] Executing: ", path));
    }
  }

  Step& step_;
  const StepSpec& spec_;
  Suite& suite_;
  StepVariables variables_;
  StepRecorder* recorder_;
  std::optional<Guard> guard_;
  std::unique_ptr<Supervisor> supervisor_;
  std::unique_ptr<Expectations> expectations_;
  fs::path scratch_;
  std::optional<TempFolder> own_scratch_;
  Grant grant_;
  HostLock host_;
};

}  // namespace

Suite RunStep(Step& step, StepRecorder* recorder) {
  ResolveOverrides(step);
  AdaptToChosenCases(step);
  Suite suite{.name = step.spec.label, .started = absl::Now()};
  char host[256] = "";
  gethostname(host, sizeof host - 1);
  suite.hostname = host;
  suite.step = {.label = step.spec.label,
                .platform = step.platform.name,
                .category = step.spec.category,
                .framework = step.spec.framework->name,
                .shard_index = step.settings.shard_index,
                .shard_count = step.settings.shard_count,
                .partial = !step.settings.filter.empty() || CallerFiltersCases(step) ||
                           (!step.spec.build_file.empty() && !step.settings.arguments.empty())};
  StepRun run(step, suite, recorder);
  if (const absl::Status status = run.Run(); !status.ok()) run.AddError(status);
  AddMissingChosenCases(step, suite);
  run.LogOutcome();
  suite.seconds = absl::ToDoubleSeconds(absl::Now() - *suite.started);
  return suite;
}

bool HasRedCase(const Suite& suite) {
  return std::ranges::any_of(suite.cases, [](const Case& result) { return IsRed(result.outcome); });
}

}  // namespace proctor
