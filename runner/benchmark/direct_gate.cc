#include "runner/benchmark/direct_gate.h"

#include <fcntl.h>

#include <algorithm>

#include "runner/base/shell_words.h"
#include "runner/base/status.h"
#include "runner/base/unique_fd.h"
#include "runner/benchmark/verdict_table.h"
#include "runner/junit/writer.h"
#include "runner/masking/mask_results.h"
#include "runner/platform/load.h"
#include "runner/platform/slice.h"
#include "runner/process/secret_mask.h"
#include "runner/spec/expand.h"
#include "runner/step/run_step.h"

namespace proctor {
namespace {

absl::StatusOr<std::vector<std::string>> WordsOfCommand(const std::string& line) {
  ASSIGN_OR_RETURN(std::vector<std::string> words, SplitWords(line));
  KnownSecrets().LearnFromWords(words);
  for (const std::string& word : words) {
    if (word.empty() || word.find_first_not_of("&|;<>") != word.npos) continue;
    if (Contains(line + " ", Cat(" ", word, " ")))
      return Error("no shell runs, so ", word, " would be a plain word; write sh -c \"...\"");
  }
  return words;
}

absl::StatusOr<StepSpec> SpecOf(DirectGate& call) {
  GateOptions& gate = call.gate;
  ASSIGN_OR_RETURN(gate.reference, WordsOfCommand(call.reference));
  ASSIGN_OR_RETURN(gate.candidate, WordsOfCommand(call.candidate));
  RETURN_IF_ERROR(CheckGateOptions(gate));
  if (call.name.empty()) return Error("--name is empty; give a name, or leave the option out");
  std::error_code ignored;
  StepSpec spec{.label = call.name, .framework = FrameworkNamed("benchmark")};
  spec.devices = call.devices;
  spec.command = {EscapeDollars(fs::read_symlink("/proc/self/exe", ignored).native()),
                  "benchmark-step",
                  "--tolerance=" + gate.tolerance,
                  Cat("--budget=", gate.budget_seconds),
                  Cat("--reference-words=", gate.reference.size()),
                  Cat("--candidate-words=", gate.candidate.size()),
                  "--"};
  std::ranges::copy(gate.reference, std::back_inserter(spec.command));
  std::ranges::copy(gate.candidate, std::back_inserter(spec.command));
  return spec;
}

}  // namespace

absl::StatusOr<ExitCode> RunGateDirectly(DirectGate call) {
  ASSIGN_OR_RETURN(StepSpec spec, SpecOf(call));
  ASSIGN_OR_RETURN(Platform platform, LoadPlatform(ChosenPlatformName(call.platform),
                                                   {.project = call.platform_files}));
  ASSIGN_OR_RETURN(platform, SliceFor(std::move(platform), {spec.label, PossibleIds::Kind::kAny}));
  ASSIGN_OR_RETURN(const TempFolder scratch, TempFolder::Create());
  Step step{std::move(spec),
            std::move(platform),
            {.caller = CurrentEnvironment(),
             .workspace = fs::current_path(),
             .scratch_parent = scratch.path(),
             .out = scratch.path() / "out"}};
  // So a step that runs this as its command gets a case for each benchmark.
  if (call.junit.empty()) call.junit = ValueOf(step.settings.caller, "XML_OUTPUT_FILE");
  step.settings.caller.erase("XML_OUTPUT_FILE");

  const UniqueFd json_output(fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0));
  if (call.json) dup2(STDERR_FILENO, STDOUT_FILENO);
  Suite suite = RunStep(step);
  MaskSecretsIn(suite);
  if (call.json) RETURN_IF_ERROR(WriteAll(json_output.get(), VerdictsAsJson(suite)));
  if (!call.junit.empty()) RETURN_IF_ERROR(WriteFile(call.junit, WriteJunit({&suite, 1})));
  const bool has_error = std::ranges::any_of(suite.cases, [](const Case& result) {
    return IsRed(result.outcome) && result.outcome != Outcome::kFailed;
  });
  if (has_error) return ExitCode::kCouldNotRun;
  return HasRedCase(suite) ? ExitCode::kFailed : ExitCode::kOk;
}

}  // namespace proctor
