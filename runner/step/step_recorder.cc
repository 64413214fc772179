#include "runner/step/step_recorder.h"

#include <algorithm>
#include <ctime>
#include <set>

#include "absl/strings/str_join.h"
#include "absl/time/clock.h"
#include "runner/base/status.h"
#include "runner/process/secret_mask.h"
#include "runner/record/named_inputs.h"
#include "runner/step/benchmark_step.h"
#include "runner/step/requirements.h"

namespace proctor {
namespace {

constexpr absl::Duration kLongestDigesting = absl::Seconds(30);

// Each names a cache that is keyed by what went into it; with its place under $HOME when unset.
constexpr std::pair<const char*, const char*> kCacheVariables[] = {
    {"CUDA_CACHE_PATH", ".nv"},
    {"CUPY_CACHE_DIR", ".cupy"},
    {"PROCTOR_CACHE", nullptr},
    {"PROCTOR_CASE_TIMES", nullptr},  // It decides nothing but the order.
    {"PROCTOR_LEASE_DIR", nullptr},
    {"PYTHONPYCACHEPREFIX", nullptr},
    {"PYTORCH_KERNEL_CACHE_PATH", ".cache/torch/kernels"},
    {"TORCHINDUCTOR_CACHE_DIR", nullptr},
    {"TORCH_EXTENSIONS_DIR", ".cache/torch_extensions"},
    {"TRITON_CACHE_DIR", ".triton/cache"},
};

// Bazel or its shell gives these values that say nothing of the step.
bool IsSetByBazel(std::string_view name) {
  constexpr std::string_view kNames[] = {
      "_",   "GTEST_TMP_DIR",   "JAVA_RUNFILES", "OLDPWD", "PATH", "PROCTOR_CACHE",
      "PWD", "PYTHON_RUNFILES", "SHLVL",         "TMPDIR", "TZ",   "USER"};
  return std::ranges::count(kNames, name) > 0 || name.starts_with("TEST_") ||
         name.starts_with("RUNFILES_");
}

void PrintLine(std::string_view start, std::string rest) {
  std::ranges::replace(rest, '\n', ' ');
  WriteAll(STDOUT_FILENO, Cat(start, KnownSecrets().Masked(std::move(rest)), "\n")).IgnoreError();
}

std::string FlawOf(const Suite& suite) {
  std::string flaw;
  for (const Case& result : suite.cases) {
    if (IsRed(result.outcome)) return kLastRunFailed;
    if (result.outcome == Outcome::kSoftFailure) flaw = "it had a soft failure";
    if (result.detail.type == "undecided") flaw = "it left a benchmark undecided";
    if (result.flaky() && flaw.empty()) flaw = "it needed a retry";
  }
  return flaw;
}

// Empty if they are equal.
std::string FirstDifference(const RunRecord::Fingerprints& a, const RunRecord::Fingerprints& b) {
  const auto [in_a, in_b] = std::ranges::mismatch(a, b);
  if (in_a == a.end()) return in_b == b.end() ? "" : in_b->first;
  return in_b == b.end() ? in_a->first : std::min(in_a->first, in_b->first);
}

}  // namespace

StepRecorder::StepRecorder(Step& step, const fs::path& report) : step_(step) {
  const auto named = step.settings.caller.extract("PROCTOR_STEP_HOST");
  // The result of `bazel run` is not stored.
  if (!named || step.settings.caller.contains("BUILD_WORKING_DIRECTORY")) return;
  key_ = StepKey::Parse(ReadFile(named.mapped()).value_or(""));
  std::error_code ignored;
  const std::string real_key = fs::canonical(named.mapped(), ignored);
  const std::string execution_root = real_key.substr(0, real_key.rfind("/bazel-out/"));
  const fs::path state = fs::path(execution_root) / key_.state;
  absl::StatusOr<HostState> host = HostState::Read(state);
  if (!host.ok()) {
    PrintLine(kWhyItRuns, "it runs apart from Bazel's host, which cannot check what it reads");
    return;
  }
  host_ = *std::move(host);
  digests_.emplace(host_->memo_folders);
  NoteSettings();
  NoteFolders(report, !IsWithinKnown(step.settings.workspace.native(), execution_root));
  PrintLine(kWhyItRuns, WhyItRuns(state));
}

void StepRecorder::NoteSettings() {
  const RunSettings& settings = step_.settings;
  run_ = {.workspace = host_->workspace,
          .shard = settings.shard_index,
          .shard_count = std::max(settings.shard_count, 1)};
  for (const auto& [name, value] : settings.caller) {
    if (IsSetByBazel(name) || name == "PROCTOR_CASE_TIMES" || value == settings.scratch_parent)
      continue;
    const std::string fingerprint = Fingerprint(name, value);
    if (host_->VariableNow(name) == fingerprint) run_.variables[name] = fingerprint;
    run_.settings[Cat("the variable ", name)] = fingerprint;
  }
  run_.settings["--test_arg"] = Fingerprint("", absl::StrJoin(settings.arguments, "\n"));
  run_.settings["--test_filter"] = Fingerprint("", settings.filter);
}

void StepRecorder::NoteFolders(const fs::path& report, bool is_sandboxed) {
  const RunSettings& settings = step_.settings;
  const std::string& runfiles = settings.workspace;
  folders_ = {.workspace = host_->workspace,
              .output_base = host_->output_base,
              .runfiles = {is_sandboxed ? runfiles.substr(0, runfiles.rfind("/execroot/"))
                                        : settings.workspace.parent_path().string()},
              .own = {settings.scratch_parent, settings.out, report.parent_path(),
                      host_->output_base + "/sandbox"},
              .temporary = {"/tmp"}};
  NoteEnvironment(settings.caller);
}

void StepRecorder::NoteEnvironment(const Environment& environment) {
  for (const auto& [name, usual] : kCacheVariables) {
    if (const std::string folder = ValueOf(environment, name); folder.starts_with('/')) {
      // One that holds the step's programs is more than a cache.
      if (!Contains(":" + ValueOf(environment, "PATH"), Cat(":", folder, "/")))
        folders_.own.push_back(folder);
    } else if (usual != nullptr && ValueOf(environment, "HOME") != step_.settings.scratch_parent) {
      folders_.own.push_back(Cat(ValueOf(environment, "HOME"), "/", usual));
    }
  }
  if (const std::string folder = ValueOf(environment, "TMPDIR"); folder.starts_with('/'))
    folders_.temporary.push_back(folder);
}

std::string StepRecorder::WhyItRuns(const fs::path& state) const {
  const absl::StatusOr<IssuedKey> issued =
      IssuedKey::Read(IssuedKey::Path(state, step_.spec.label));
  if (issued.ok() && issued->nonce == host_->nonce && !issued->reason.empty())
    return issued->reason;
  std::string difference;
  for (const RunRecord& earlier : RecordStore(host_->store).Runs(key_.identity, key_.token)) {
    difference = FirstDifference(earlier.settings, run_.settings);
    if (difference.empty()) break;
  }
  return difference.empty()
             ? "Bazel holds no result for it with these flags and secrets, or may not use one"
             : Cat(difference, " changed");
}

void StepRecorder::Start(const fs::path& scratch, Environment& environment) {
  if (!host_) return;
  timespec now;
  clock_gettime(CLOCK_REALTIME_COARSE, &now);
  started_ns_ = absl::ToUnixNanos(absl::TimeFromTimespec(now));
  folders_.own.push_back(scratch);
  NoteEnvironment(environment);
  watcher_ = Watcher::Start(scratch);
  if (watcher_.ok()) (*watcher_)->Preload(environment);
}

void StepRecorder::Prepare(Environment& environment, const StepVariables& variables) {
  Watcher* watcher = watcher_.value_or(nullptr);
  if (watcher == nullptr) return;
  watcher->Preload(environment);
  resolved_requirements_ = ValueOf(environment, kResolvedRequirements);
  watcher->RunUnwatched([&] {
    NoteEnvironment(environment);
    // Its reading would disturb the timings.
    if (!IsBenchmark(step_.spec)) early_digester_.emplace(watcher->log(), *digests_);
    for (const std::string& word : step_.spec.host_inputs) {
      const absl::StatusOr<std::string> path =
          variables.ExpandWord(word, variables.InStep("host_inputs"));
      if (!path.ok()) run_.flaw = MessageOf(path.status());
      if (!path.ok() || path->empty()) continue;
      // A relative one starts from the workspace's root or from the package.
      const fs::path root = host_->workspace;
      for (const fs::path& place : std::set{root / *path, root / step_.spec.package / *path})
        LogNamedInputs(place, watcher->log());
    }
  });
}

absl::StatusOr<std::vector<Input>> StepRecorder::Inputs() {
  RETURN_IF_ERROR(watcher_.status());
  Watcher* watcher = *watcher_;
  if (watcher == nullptr) return std::vector<Input>();
  if (const std::string& blind_spot = watcher->findings().blind_spot; !blind_spot.empty())
    return Error("what it reads cannot be seen: ", blind_spot);
  ASSIGN_OR_RETURN(std::vector<Input> inputs,
                   FindInputs(watcher->log(), folders_, started_ns_, *digests_));
  // It lies in the cache's folder, where nothing else counts.
  if (const std::string& path = resolved_requirements_; !path.empty()) {
    Input resolved{path};
    resolved.fact = FactOf(resolved, path, FileStamp::Of(path.c_str()), *digests_);
    inputs.insert(std::ranges::lower_bound(inputs, resolved), resolved);
  }
  return inputs;
}

void StepRecorder::Save(const Suite& suite) {
  run_.device_model = suite.step.device_model;
  if (std::string flaw = FlawOf(suite); !flaw.empty()) run_.flaw = std::move(flaw);
  if (step_.settings.only_cases && run_.flaw.empty()) run_.flaw = "it ran only some of its cases";
  const absl::Duration to_digest = run_.flaw.empty() ? kLongestDigesting : absl::ZeroDuration();
  digests_->set_deadline(std::min(absl::Now() + to_digest, step_.settings.last_deadline));
  early_digester_.reset();
  std::vector<Input> inputs;
  if (run_.flaw.empty()) {
    absl::StatusOr<std::vector<Input>> found = Inputs();
    run_.flaw = MessageOf(found.status());
    if (found.ok()) inputs = *std::move(found);
  }
  const auto shows_a_secret = [](const Input& input) {
    return KnownSecrets().IsIn(input.path) || KnownSecrets().IsIn(input.own_names);
  };
  if (const auto input = std::ranges::find_if(inputs, shows_a_secret); input != inputs.end()) {
    run_.flaw = Cat("it uses a path with a secret, at ", input->path);
    inputs.clear();
  }
  KnownSecrets().Apply(run_.flaw);
  digests_->Save();
  const absl::Status saved =
      RecordStore(host_->store).Save(key_.identity, key_.token, run_, inputs);
  const std::string why = saved.ok() ? run_.flaw : MessageOf(saved);
  if (!why.empty() && why != kLastRunFailed) PrintLine("[CACHE] It will run again because ", why);
}

void StepRecorder::Finish(const Suite& suite) {
  if (!host_) return;
  Watcher* watcher = watcher_.value_or(nullptr);
  if (watcher == nullptr) return Save(suite);
  watcher->RunUnwatched([&] {
    Save(suite);
    const std::string& program = watcher->findings().privileged_program;
    if (run_.flaw == kLastRunFailed && watcher->forbids_privileges() && !program.empty()) {
      PrintLine("[WARN] ", Cat(program, " cannot gain privileges in a step that is watched; ",
                               "if it must, give the step the tag `external`"));
    }
  });
}

}  // namespace proctor
