#include <iostream>

#include "runner/base/status.h"
#include "runner/cli/command.h"
#include "runner/numerics/check.h"
#include "runner/numerics/step_report.h"

namespace proctor {
namespace {

class NumericsCommand : public Command {
 public:
  Usage Describe() override {
    return {
        .name = "numerics",
        .summary = "Run two Python files and compare their results",
        .example = "proctor numerics --ref_file softmax_torch.py --gen_file softmax_triton.py",
        .options =
            {
                {"--ref_file", &options_.ref_file, "The reference; also -tf", true},
                {"--gen_file", &options_.gen_file, "The candidate; also -pf", true},
                {"--var_name", &options_.variable, "The variable to compare (default result_gold)"},
                {"--atol", &options_.tolerance.atol, "Absolute tolerance (default 1e-3)"},
                {"--rtol", &options_.tolerance.rtol, "Relative tolerance (default 1e-1)"},
                {"--dtype-tolerances", &by_dtype_, "Default to torch's tolerances for each dtype"},
                {"--equal-nan", &options_.tolerance.equal_nan, "Let NaN match NaN"},
                {"--seeds", &options_.seeds, "Trials to run, with seeds from 42 up (default 1)"},
                {"--timeout", &options_.timeout_seconds, "Seconds for each file (default 600)"},
                {"--python", &options_.python, "The interpreter ($PROCTOR_PYTHON, else python3)"},
                {"--serial", &options_.serial, "Run the two files one after the other"},
                {"--verbose", &options_.verbose,
                 "Also write both results as text, to GEN_FILE.out and GEN_FILE.out_ref"},
                {"--exit-zero", &exit_zero_, "Exit with 0 whatever the verdict"},
                {"--label", &label_, "In a step, what the ids of its cases start with"},
            },
        .aliases = {{"-tf", "--ref_file"}, {"-pf", "--gen_file"}}};
  }

  absl::StatusOr<ExitCode> Run() override {
    ToleranceRequest& tolerance = options_.tolerance;
    if (!by_dtype_) {
      tolerance.atol = tolerance.atol.value_or(kCheckerAtol);
      tolerance.rtol = tolerance.rtol.value_or(kCheckerRtol);
    }
    ASSIGN_OR_RETURN(const CheckResult result, CheckModules(options_));
    std::cerr << result.Explanation(options_.verbose);
    std::cout << result.Line() << '\n';
    RETURN_IF_ERROR(result.verdicts.empty() && result.error
                        ? ReportErrorToStep(label_, options_.variable, *result.error, result.output)
                        : ReportVerdictsToStep(label_, result.verdicts));
    return exit_zero_ ? ExitCode::kOk : result.exit_code;
  }

 private:
  CheckOptions options_;
  bool by_dtype_ = false;
  bool exit_zero_ = false;
  std::string label_ = "numerics";
};

const Registered<NumericsCommand> kNumericsCommand;

}  // namespace
}  // namespace proctor
