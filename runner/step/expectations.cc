#include "runner/step/expectations.h"

#include <algorithm>

#include "re2/re2.h"
#include "runner/base/status.h"
#include "runner/platform/arch.h"
#include "runner/step/only_some_cases.h"
#include "runner/step/sanitizer.h"

namespace proctor {
namespace {

constexpr int kRetriesOfAFlakyCase = 2;
// A case may be on the list because it hangs.
constexpr double kTimeoutOfASkippedCase = 60;
// A framework that times its cases gets the first chance, since it can then go on.
constexpr double kSecondsToEndACase = 2;
constexpr char kExpectedErrorType[] = "expected-error";

std::string ErrorRegex(const std::string& expected) {
  return expected.starts_with("re:") ? expected.substr(3) : RE2::QuoteMeta(expected);
}

SkipRecord RecordOf(const SkipMatch& match) {
  return {match.pattern->text, match.skip->reason, match.skip->issue, match.skip->until};
}

std::string WholeText(const Detail& detail) {
  return Contains(detail.text, detail.message) ? detail.text
                                               : Cat(detail.message, "\n", detail.text);
}

bool IsExcused(const Case& result) {
  return result.skip.has_value() || result.outcome == Outcome::kCancelled ||
         (result.outcome == Outcome::kSkipped &&
          result.detail.message.starts_with("needs architecture "));
}

// An expected failure has run.
bool SkippedItself(const Case& result) {
  const std::string& type = result.detail.type;
  return result.outcome == Outcome::kSkipped && !IsExcused(result) && type != kGate &&
         (type != "pytest.xfail" || result.detail.message.starts_with("[NOTRUN]")) &&
         type != "unittest.expectedFailure";
}

// Whether it is, or stands for, a case that did not get its turn.
bool NeverRan(const Case& result) {
  const std::string& type = result.detail.type;
  return result.outcome == Outcome::kNotRun || type == kInterrupted || type == kCollectionFailed ||
         type == kSetUpFailed || type == kTestedTooLittle;
}

}  // namespace

Case StepCase(const StepSpec& spec, const std::string& name, Outcome outcome, Detail detail) {
  return {spec.label, spec.label, name, 0, outcome, std::move(detail)};
}

absl::StatusOr<std::unique_ptr<Expectations>> Expectations::Create(const Step& step,
                                                                   const std::string& arch) {
  std::vector<Skip> skips;
  for (const Skip& skip : step.platform.skips) {
    const absl::StatusOr<bool> holds = ArchMatches(arch, skip.archs);
    if (!holds.ok()) return Error(step.platform.file, ": in `archs`: ", holds.status().message());
    if (*holds) skips.push_back(skip);
  }
  const std::string& expected = step.spec.expect_error;
  ASSIGN_OR_RETURN(const bool is_on_arch, ArchMatches(arch, step.spec.expect_error_archs));
  if (expected.starts_with("re:")) {
    const RE2 regex(ErrorRegex(expected), RE2::Quiet);
    if (!regex.ok())
      return Error("`expect_error` is a bad pattern: ", regex.error(), "; use RE2's syntax");
  }
  return std::unique_ptr<Expectations>(
      new Expectations(step, std::move(skips), !expected.empty() && is_on_arch));
}

std::optional<SkipMatch> Expectations::Match(const CaseName& name) const {
  const std::optional<SkipMatch> match = matcher_.Strongest(step_.spec.label, name.id);
  return match || name.alias.empty() ? match : matcher_.Strongest(step_.spec.label, name.alias);
}

int Expectations::Retries(const std::optional<SkipMatch>& match) const {
  const int retries = step_.spec.retries;
  return match && match->skip->expect == Expect::kFlaky ? std::max(retries, kRetriesOfAFlakyCase)
                                                        : retries;
}

double Expectations::CaseTimeout(bool is_skipped) const {
  const double timeout = step_.spec.case_timeout;
  if (step_.settings.debugging) return 0;
  if (timeout > 0 && step_.spec.framework->runs_each_case_alone)
    return timeout + kSecondsToEndACase;
  return timeout == 0 && is_skipped ? kTimeoutOfASkippedCase : timeout;
}

Case Expectations::Skipped(const CaseName& name, const SkipMatch& match) const {
  return {.id = name.id,
          .classname = name.classname,
          .name = name.name,
          .outcome = Outcome::kPlatformSkip,
          .detail = {"", Cat("Platform ", step_.platform.title, ": ", match.skip->reason)},
          .skip = RecordOf(match)};
}

Case Expectations::SkippedWhole(const std::string& id, const SkipMatch& match) const {
  return Skipped({id, "", step_.spec.label, id}, match);
}

std::string Expectations::IgnoringLine(const std::string& id) const {
  return Cat("[SKIP] Platform ", step_.platform.title, ": Ignoring ", id);
}

bool Expectations::IsTheExpectedError(const Case& result) const {
  if (!expects_error_ || !IsRed(result.outcome) || result.outcome == Outcome::kNotRun) return false;
  const std::string& type = result.detail.type;
  if (type == kInterrupted || type == kTimedOut || type == kSanitizerFinding) return false;
  const std::string regex = ErrorRegex(step_.spec.expect_error);
  if (!result.exception.empty())
    return RE2::FullMatch(result.exception, RE2(Cat("(?s)", regex), RE2::Quiet));
  // With no exception to go by, it must stand as whole lines of the output.
  return RE2::PartialMatch(Cat(result.detail.text, "\n", result.output),
                           RE2(Cat("(?m)^(?:", regex, ")\r?$"), RE2::Quiet));
}

bool Expectations::IsRedVerdict(const std::optional<SkipMatch>& match, const Case& result) const {
  return IsRed(result.outcome) && !IsTheExpectedError(result) &&
         (!match || match->skip->expect == Expect::kFlaky);
}

Case Expectations::Verdict(const CaseName& name, const std::optional<SkipMatch>& match,
                           Case result) const {
  if (IsTheExpectedError(result)) {
    result.output += WholeText(result.detail);
    result.outcome = Outcome::kPassed;
    result.detail = {kExpectedErrorType};
  } else if (expects_error_ && IsRed(result.outcome) && result.outcome != Outcome::kNotRun &&
             result.detail.type != kSanitizerFinding) {
    result.detail.message =
        Cat("expected the error \"", step_.spec.expect_error,
            "\", but got: ", result.exception.empty() ? result.detail.message : result.exception);
  }
  Case verdict = std::move(result);
  verdict.id = name.id;
  verdict.classname = name.classname;
  verdict.name = name.name;
  if (!match || match->skip->expect == Expect::kFlaky) return verdict;
  const Case skipped = Skipped(name, *match);
  if (Skips(match)) {
    verdict.skip = skipped.skip;
    verdict.skip->trial = std::exchange(verdict.outcome, Outcome::kPlatformSkip);
    verdict.detail = {"", skipped.detail.message, WholeText(verdict.detail)};
  } else if (verdict.outcome == Outcome::kPassed) {
    verdict.outcome = Outcome::kFailed;
    verdict.detail = {"unexpected-pass", Cat("it passed, but ", step_.platform.file,
                                             " expects it to fail (", match->skip->reason,
                                             "); remove or narrow \"", match->pattern->text, "\"")};
  } else if ((verdict.outcome == Outcome::kFailed || verdict.outcome == Outcome::kError) &&
             verdict.detail.type != kInterrupted) {
    verdict.skip = skipped.skip;
    verdict.outcome = Outcome::kExpectedFailure;
    verdict.detail = {"", skipped.detail.message, WholeText(verdict.detail)};
  }
  return verdict;
}

void Expectations::Conclude(std::vector<Case>& cases, bool has_leased_devices) const {
  const StepSpec& spec = step_.spec;
  const auto count = [&](auto predicate) { return std::ranges::count_if(cases, predicate); };
  const auto add = [&](const std::string& name, const char* type, const std::string& message) {
    cases.push_back(StepCase(spec, name, Outcome::kFailed, {type, message}));
  };
  const RunSettings& settings = step_.settings;
  const bool is_whole = settings.filter.empty() && settings.shard_count <= 1 &&
                        spec.run_skipped != "only" &&
                        (!settings.only_cases || settings.carried_passes);
  const bool is_red = count([](const Case& result) { return IsRed(result.outcome); }) > 0;
  const auto passed = PassesOfBothRuns(settings, cases);
  const auto excused = count(IsExcused);
  const bool hides_a_file =
      count([](const Case& result) { return result.skip && result.id == result.name; }) > 0;
  bool saw_the_error = false;
  for (Case& result : cases) {
    if (result.detail.type != kExpectedErrorType) continue;
    saw_the_error = true;
    result.detail = {};
  }
  const bool has_no_case = spec.allow_empty && cases.size() == 1 && cases[0].id == spec.label;
  if (has_no_case && cases[0].name == "collection") return;
  if (is_whole && !is_red && expects_error_ && !saw_the_error && (passed > 0 || excused == 0)) {
    add("expect_error", "", Cat("expected the error \"", spec.expect_error, "\", but none came"));
  } else if (is_whole && !is_red && passed + excused < spec.min_passed && !hides_a_file) {
    add("min_passed", kTestedTooLittle,
        Cat(Count(passed, "case"), " passed, and `min_passed` is ", spec.min_passed,
            "; see why the others were skipped or not collected"));
  } else if (has_leased_devices && !spec.allow_empty && passed == 0 && !cases.empty() &&
             std::ranges::all_of(cases, SkippedItself)) {
    add("devices", kTestedTooLittle,
        Cat("the step leased a device, and all its cases",
            step_.settings.shard_count > 1 ? " in this shard" : "", " skipped themselves (",
            cases.front().detail.message,
            "); see that they find the device, or use `archs`, a platform's skip or "
            "`allow_empty`"));
  }
  if (!spec.soft) return;
  for (Case& result : cases) {
    if (!IsRed(result.outcome) || NeverRan(result)) continue;
    result.outcome = Outcome::kSoftFailure;
    result.detail.type.clear();
  }
}

}  // namespace proctor
