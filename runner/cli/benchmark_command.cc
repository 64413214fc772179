#include "runner/base/status.h"
#include "runner/benchmark/direct_gate.h"
#include "runner/cli/command.h"

namespace proctor {
namespace {

class BenchmarkCommand : public Command {
 public:
  Usage Describe() override {
    return {.name = "benchmark",
            .summary = "Run two commands in turns, and fail if the candidate is slower",
            .example = "proctor benchmark --reference old/bench --candidate new/bench --devices 1",
            .options = {
                {"--reference", &call_.reference, "The accepted command, in one argument", true},
                {"--candidate", &call_.candidate, "The command under test, in one argument", true},
                {"--tolerance", &call_.gate.tolerance, "The slowdown allowed (default 2%)"},
                {"--budget", &call_.gate.budget_seconds, "Seconds for all rounds (default 120)"},
                {"--devices", &call_.devices,
                 "How many devices to be alone on; with none, the host's other steps wait"},
                {"--platform", &call_.platform, "The platform (default: $PLATFORM)"},
                {"--platforms", &call_.platform_files, "The folder of your platform files"},
                {"--name", &call_.name, "What the ids of its cases start with (default benchmark)"},
                {"--junit", &call_.junit, "A JUnit file to write (default: $XML_OUTPUT_FILE)"},
                {"--json", &call_.json, "Print the verdicts as JSON, and the log to stderr"},
            }};
  }

  absl::StatusOr<ExitCode> Run() override { return RunGateDirectly(std::move(call_)); }

 private:
  DirectGate call_;
};

// What a benchmark step runs. After `--` come the reference's words, the candidate's, and then the
// step's flags, which both get.
class BenchmarkStepCommand : public Command {
 public:
  Usage Describe() override {
    return {.name = "benchmark-step",
            .options = {{"--tolerance", &options_.tolerance},
                        {"--budget", &options_.budget_seconds},
                        {"--reference-words", &reference_words_},
                        {"--candidate-words", &candidate_words_}},
            .trailing_words = &words_};
  }

  absl::StatusOr<ExitCode> Run() override {
    if (reference_words_ < 1 || candidate_words_ < 1 ||
        std::ssize(words_) - reference_words_ < candidate_words_) {
      return Error("this command is for steps; use `proctor benchmark`");
    }
    const auto candidate = words_.begin() + reference_words_;
    options_.reference = {words_.begin(), candidate};
    options_.reference.insert(options_.reference.end(), candidate + candidate_words_, words_.end());
    options_.candidate = {candidate, words_.end()};
    return RunGate(options_);
  }

 private:
  GateOptions options_;
  int reference_words_ = 0;
  int candidate_words_ = 0;
  std::vector<std::string> words_;
};

const Registered<BenchmarkCommand> kBenchmarkCommand;
const Registered<BenchmarkStepCommand> kBenchmarkStepCommand;

}  // namespace
}  // namespace proctor
