#include "runner/step/adopted_target.h"

#include <algorithm>

#include "absl/strings/str_replace.h"
#include "absl/time/clock.h"
#include "re2/re2.h"
#include "runner/base/status.h"
#include "runner/framework/py_test_adapter.h"
#include "runner/platform/pattern.h"
#include "runner/platform/slice.h"
#include "runner/spec/expand.h"
#include "runner/step/bazel_contract.h"
#include "runner/step/expectations.h"
#include "runner/step/resolve_framework.h"
#include "runner/step/run_step.h"

namespace proctor {
namespace {

constexpr size_t kLargestStub = 4 << 20;

// A program that runs whole divides and filters its own cases, if it can.
constexpr const char* kForAWholeProgram[] = {
    "GTEST_SHARD_INDEX",    "GTEST_SHARD_STATUS_FILE",          "GTEST_TOTAL_SHARDS",
    "TESTBRIDGE_TEST_ONLY", "TESTBRIDGE_TEST_RUNNER_FAIL_FAST", "TEST_PREMATURE_EXIT_FILE",
    "TEST_SHARD_INDEX",     "TEST_SHARD_STATUS_FILE",           "TEST_TOTAL_SHARDS"};

// The script that Bazel or rules_python writes for a py_test, or any other of Python's.
bool StartsPython(const std::string& script) {
  return RE2::PartialMatch(script, RE2(R"(\A#![^\n]*python|\nSTAGE2_BOOTSTRAP=)", RE2::Latin1));
}

// From the workspace's root; empty if the stub does not tell.
std::string MainFileOf(std::string stub, const fs::path& workspace) {
  const fs::path runfiles = workspace.parent_path();
  std::string path;
  if (RE2::PartialMatch(stub, R"re((?m)^STAGE2_BOOTSTRAP ?= ?"(.+)")re", &path))
    stub = ReadFile(runfiles / path, kLargestStub).value_or("");
  const char* assignment = R"((?m)^\s*(?:main_rel_path|MAIN|MAIN_PATH) = ['"](.+\.py)['"])";
  if (!RE2::PartialMatch(stub, assignment, &path)) return "";
  return (runfiles / path).lexically_relative(workspace);
}

absl::Status CannotReach(const Platform& platform, const std::string& pattern,
                         const std::string& label) {
  return Error(platform.file, ": the entry \"", pattern, "\" cannot be enforced: ", label,
               " does not itself start pytest, unittest.main, absltest or GoogleTest, so it runs ",
               "whole. List the target itself under `tests`");
}

// The first entry that can only mean a case of this target.
std::string EntryAimedAt(const Platform& platform, const std::string& label) {
  for (const Skip& skip : platform.skips) {
    for (const SkipPattern& pattern : skip.tests) {
      if (KindOf(pattern.text) != PatternKind::kStep &&
          (std::ranges::count(skip.steps, label) > 0 || pattern.text.starts_with(label + "::")))
        return pattern.text;
    }
  }
  return "";
}

}  // namespace

absl::StatusOr<AdoptedTarget> AdoptedTarget::FromBazel(const std::string& adopt,
                                                       Environment environment,
                                                       std::vector<std::string> words) {
  AdoptedTarget test;
  Step& step = test.step_;
  ASSIGN_OR_RETURN(step.spec, ReadStepSpec(adopt + ".step.json"));
  ASSIGN_OR_RETURN(const std::string platform, ReadFile(adopt + ".platform.json"));
  ASSIGN_OR_RETURN(step.platform, PlatformFromJson(platform));
  // The caller's device masks, which Bazel gives to no such test.
  for (auto& [name, value] : std::exchange(step.spec.env, {}))
    environment.emplace(name, std::move(value));
  std::string& label = environment["TEST_TARGET"];
  RE2::Replace(&label, "^@+//", "//");
  step.spec.label = label;
  RE2::PartialMatch(label, "^//(.*):", &step.spec.package);
  step.spec.build_file = fs::path(step.spec.package) / "BUILD";
  const Environment from_bazel = environment;
  RETURN_IF_ERROR(ReadBazelSettings(std::move(environment), {}, step));
  test.Describe(std::move(words), from_bazel);
  return test;
}

void AdoptedTarget::Describe(std::vector<std::string> words, const Environment& from_bazel) {
  StepSpec& spec = step_.spec;
  RunSettings& settings = step_.settings;
  const std::string program = (settings.workspace / words.front()).lexically_normal();
  spec.command = {EscapeDollars(program)};
  words.erase(words.begin());
  has_arguments_ = !words.empty();
  if (IsGtestBinary(program)) {
    spec.framework = FrameworkNamed("gtest");
    spec.allow_empty = true;  // A test that only has to compile.
    settings.arguments = std::move(words);
    return;
  }
  for (const std::string& word : words) spec.command.push_back(EscapeDollars(word));
  if (const std::string stub = ReadFile(program, kLargestStub).value_or(""); StartsPython(stub)) {
    spec.framework = FrameworkNamed("py_test");
    // A main file of another package is a wrapper that many share, and no skip of it means them.
    const std::string main = MainFileOf(stub, settings.workspace);
    if (!main.empty() &&
        (spec.package.empty() ? !Contains(main, "/") : main.starts_with(spec.package + "/")))
      spec.srcs = {main};
    // absltest takes several names, with spaces between.
    if (RE2::FullMatch(settings.filter, R"([\w.*]+( [\w.*]+)+)") &&
        !Contains(settings.filter, " or "))
      settings.filter = absl::StrReplaceAll(settings.filter, {{" ", " or "}});
    return;
  }
  for (const char* name : kForAWholeProgram) {
    if (from_bazel.contains(name)) settings.caller[name] = from_bazel.at(name);
  }
  has_arguments_ |= !std::exchange(settings.filter, "").empty();
}

absl::Status AdoptedTarget::CheckSkipsNoCase(const Platform& platform) const {
  const std::string& label = step_.spec.label;
  if (const std::string pattern = EntryAimedAt(platform, label); !pattern.empty())
    return CannotReach(platform, pattern, label);
  // In a command, InnerSkips sees to Python's files.
  if (!step_.spec.framework->is_python()) return absl::OkStatus();
  for (const Skip& skip : step_.platform.skips) {
    for (const SkipPattern& pattern : skip.tests) {
      const std::string file = pattern.text.substr(0, pattern.text.find("::"));
      std::error_code ignored;
      if (file.ends_with(".py") && fs::exists(step_.settings.workspace / file, ignored))
        return CannotReach(platform, pattern.text, label);
    }
  }
  return absl::OkStatus();
}

Suite AdoptedTarget::Run() {
  const StepSpec& spec = step_.spec;
  const Platform platform = step_.platform;
  absl::Status status = spec.framework->lists_cases ? absl::OkStatus() : CheckSkipsNoCase(platform);
  Suite suite{.name = spec.label,
              .started = absl::Now(),
              .step = {.label = spec.label, .platform = platform.name, .partial = true}};
  if (status.ok()) {
    using enum PossibleIds::Kind;
    const bool is_gtest = spec.framework->ids == Framework::Ids::kDotted;
    step_.platform = *SliceFor(platform, {spec.label, is_gtest ? kGoogleTest : kAny});
    suite = RunStep(step_);
    // They may choose cases, and those of --test_arg cannot be told from the target's own.
    suite.step.partial |= has_arguments_;
    if (std::ranges::count(suite.properties, kRanWhole) > 0 && !HasRedCase(suite))
      status = CheckSkipsNoCase(platform);
  }
  if (!status.ok()) {
    WriteAll(STDOUT_FILENO, Cat("[ERROR] ", status.message(), "\n")).IgnoreError();
    suite.cases.push_back(
        StepCase(spec, "skips", Outcome::kError, {kCollectionFailed, MessageOf(status)}));
  }
  return suite;
}

}  // namespace proctor
