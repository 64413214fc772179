#include "runner/spec/step_spec.h"

#include <nlohmann/json.hpp>

#include "runner/base/file.h"
#include "runner/base/status.h"

namespace proctor {

absl::StatusOr<StepSpec> ReadStepSpec(const std::string& path) {
  ASSIGN_OR_RETURN(const std::string text, ReadFile(path));
  StepSpec spec;
  try {
    const nlohmann::json json = nlohmann::json::parse(text);
    ASSIGN_OR_RETURN(spec.framework, ParseFramework(json.at("framework").get<std::string>()));
#define READ_FIELD(field) \
  if (json.contains(#field)) json.at(#field).get_to(spec.field);
    NLOHMANN_JSON_PASTE(
        READ_FIELD, label, build_file, package, category, rootpaths, command, flags, args, launcher,
        cwd, sanitizer, takes_tolerances, env, unset_env, source, setup, host_inputs, devices,
        archs, device_memory, exclusive, locks, run_timeout, has_default_timeouts, min_passed,
        allow_empty, case_timeout, retries, isolate, soft, expect_error, expect_error_archs,
        run_skipped, srcs, paths, root, interpreter, imports, wheels, preload, junit, skip_pattern,
        is_one_of_many, pytest_when_needed, workers, spread_workers, requirements, build_dir)
#undef READ_FIELD
  } catch (const nlohmann::json::exception& error) {
    return Error(path, " is not a step's description; run `bazel clean`: ", error.what());
  }
  return spec;
}

}  // namespace proctor
