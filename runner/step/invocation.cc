#include "runner/step/invocation.h"

#include <algorithm>

#include "runner/base/status.h"
#include "runner/step/python_invocation.h"
#include "runner/step/requirements.h"
#include "runner/step/sanitizer.h"

namespace proctor {
namespace {

// torchrun expects a script, and is given a whole command.
void AdaptTorchrun(std::vector<std::string>& launcher, const std::vector<std::string>& command) {
  const auto has = [&](std::initializer_list<std::string_view> names) {
    return std::ranges::any_of(launcher, [&](const std::string& word) {
      return std::ranges::count(names, fs::path(word).filename().string()) > 0;
    });
  };
  if (has({"torchrun", "torch.distributed.run"}) && !has({"--no-python", "--no_python"}) &&
      !command.front().ends_with(".py") && launcher.back() != "-m") {
    launcher.push_back("--no-python");
  }
}

// The order of a set decides which value an id such as `config0` stands for. A restart, a retry,
// another shard and the repeat command must all mean the same case by it.
void PinHashSeed(const StepSpec& spec, Environment& environment, Supervisor& supervisor) {
  constexpr char kName[] = "PYTHONHASHSEED";
  if (std::ranges::count(spec.unset_env, kName) > 0) return;
  std::string& seed = environment[kName];
  if (seed.empty()) seed = "1";
  if (spec.framework->is_python()) supervisor.Say(Cat("[ENV] ", kName, "=", seed));
}

// A CMake build names its files by their absolute paths, so it is never in the runfiles.
absl::StatusOr<fs::path> FindBuildFolder(const Step& step, const StepVariables& variables) {
  ASSIGN_OR_RETURN(const std::string path,
                   variables.ExpandWord(step.spec.build_dir, variables.InStep("build_dir")));
  const RunSettings& settings = step.settings;
  const fs::path& root = settings.source_root.empty() ? settings.workspace : settings.source_root;
  const fs::path from_package = root / step.spec.package / path;
  std::error_code ignored;
  return !fs::exists(root / path, ignored) && fs::exists(from_package, ignored) ? from_package
                                                                                : root / path;
}

}  // namespace

absl::Status CheckCwd(const Invocation& invocation) {
  if (std::error_code ignored; fs::is_directory(invocation.cwd, ignored)) return absl::OkStatus();
  return Error("`cwd` is ", invocation.cwd,
               ", which is no folder; under Bazel a folder exists only if `data` has a file in it");
}

absl::StatusOr<Invocation> BuildInvocation(const Step& step, const fs::path& scratch,
                                           StepVariables& variables, Supervisor& supervisor) {
  const StepSpec& spec = step.spec;
  Invocation invocation{.scratch = scratch,
                        .case_timeout = step.settings.debugging ? 0 : spec.case_timeout,
                        .shard_index = step.settings.shard_index,
                        .shard_count = step.settings.shard_count,
                        .interactive = step.settings.interactive};
  ASSIGN_OR_RETURN(invocation.launcher,
                   variables.ExpandWords(spec.launcher, variables.InStep("launcher")));
  ASSIGN_OR_RETURN(invocation.command,
                   variables.ExpandWords(spec.command, variables.InStep("command")));
  ASSIGN_OR_RETURN(invocation.flags, variables.ExpandWords(spec.flags, variables.InStep("flags")));
  if (!spec.build_dir.empty()) {
    ASSIGN_OR_RETURN(const fs::path folder, FindBuildFolder(step, variables));
    invocation.flags.insert(invocation.flags.begin(), {"--test-dir", folder});
  }
  ASSIGN_OR_RETURN(const auto more,
                   variables.ExpandWords(step.overrides.flags, variables.InPlatform("flags")));
  invocation.flags.insert(invocation.flags.end(), more.begin(), more.end());
  invocation.flags.insert(invocation.flags.end(), step.settings.arguments.begin(),
                          step.settings.arguments.end());
  ASSIGN_OR_RETURN(invocation.cwd, variables.ExpandPath(spec.cwd, variables.InStep("cwd")));
  if (spec.setup.empty()) RETURN_IF_ERROR(CheckCwd(invocation));
  invocation.environment = variables.environment();
  invocation.environment["PWD"] = (fs::path(invocation.cwd) / "").parent_path();
  PinHashSeed(spec, invocation.environment, supervisor);
  for (const std::string& name : spec.unset_env) invocation.environment.erase(name);
  ASSIGN_OR_RETURN(const fs::path site_hook,
                   AddRequirements(step, variables, supervisor, invocation));
  // An adopted target starts its own Python.
  if (spec.framework->name != "py_test")
    RETURN_IF_ERROR(AddPython(step, variables, supervisor, invocation));
  if (!site_hook.empty()) PrependToList(invocation.environment, "PYTHONPATH", site_hook);
  if (invocation.command.empty()) return Error("the command is empty; name a program");
  AdaptTorchrun(invocation.launcher, invocation.command);
  if (!spec.sanitizer.empty()) RETURN_IF_ERROR(AddSanitizer(spec.sanitizer, invocation));
  return invocation;
}

}  // namespace proctor
