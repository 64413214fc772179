#include "runner/bep/event_log.h"

#include <algorithm>
#include <charconv>
#include <map>
#include <nlohmann/json.hpp>
#include <tuple>

#include "runner/base/bounded_text.h"
#include "runner/base/status.h"
#include "runner/bep/event_lines.h"

namespace proctor {
namespace {

using nlohmann::json;

constexpr size_t kMaxEventLogSize = size_t{2} << 30;
constexpr size_t kMaxBuildOutput = 32 << 10;
constexpr std::string_view kPatternFailed = "Target pattern parsing failed";

// Null where there is no such member.
const json& Member(const json& object, const char* name) {
  static const json kNull;
  const auto found = object.find(name);
  return found == object.end() ? kNull : *found;
}

std::string TextMember(const json& object, const char* name) {
  const json& value = Member(object, name);
  return value.is_string() ? value.get<std::string>() : "";
}

// Numbers of 64 bits come as strings, and durations as "0.105s".
double NumberMember(const json& object, const char* name, double fallback = 0) {
  const json& value = Member(object, name);
  const std::string text = value.is_number() ? value.dump() : TextMember(object, name);
  double number = -1;
  std::from_chars(text.data(), text.data() + text.size(), number);
  return number >= 0 && number < 1e15 ? number : fallback;
}

fs::path LocalPath(const json& file) { return PathOfUri(TextMember(file, "uri")); }

StepStatus StatusNamed(std::string_view name) {
  if (name == "PASSED") return StepStatus::kPassed;
  if (name == "FLAKY") return StepStatus::kFlaky;
  if (name == "TIMEOUT") return StepStatus::kTimedOut;
  if (name == "FAILED_TO_BUILD") return StepStatus::kFailedToBuild;
  const bool stopped = name.empty() || name == "NO_STATUS" || name == "INCOMPLETE" ||
                       name == "TOOL_HALTED_BEFORE_TESTING";
  return stopped ? StepStatus::kNotRun : StepStatus::kFailed;
}

bool IsLastAttempt(const std::vector<LoggedAttempt>& attempts, size_t i) {
  return i + 1 == attempts.size() || attempts[i + 1].shard != attempts[i].shard ||
         attempts[i + 1].run != attempts[i].run;
}

class EventFolder {
 public:
  void Add(const json& event) {
    const json& ids = Member(event, "id");
    if (!ids.is_object() || ids.empty()) return;
    const std::string& kind = ids.begin().key();
    const json& id = ids.front();
    if (id.contains("aspect")) return;
    for (const json& child : Member(event, "children")) Announce(child, id);
    if (const json& aborted = Member(event, "aborted"); !aborted.is_null()) {
      Abort(kind, id, aborted);
    } else if (kind == "targetConfigured") {
      TargetOf(id).is_test = Member(event, "configured").contains("testSize");
    } else if (kind == "targetCompleted") {
      Complete(TargetOf(id), Member(event, "completed"));
    } else if (kind == "actionCompleted") {
      action_output_[TextMember(id, "label")] += OutputOfFailed(Member(event, "action"));
    } else if (kind == "testResult") {
      ReadResult(AttemptOf(id), Member(event, "testResult"));
    } else if (kind == "testSummary") {
      TargetOf(id).summary = StatusNamed(TextMember(Member(event, "testSummary"), "overallStatus"));
    } else if (kind == "progress") {
      KeepErrorLines(TextMember(Member(event, "progress"), "stderr"));
    } else if (kind == "workspace") {
      log_.execution_root = TextMember(Member(event, "workspaceInfo"), "localExecRoot");
    } else if (kind == "buildFinished") {
      exit_ = TextMember(Member(Member(event, "finished"), "exitCode"), "name");
    }
  }

  EventLog Finish(const std::string& file_name) && {
    const bool analysed_all =
        exit_ == "SUCCESS" || exit_ == "TESTS_FAILED" || exit_ == "NO_TESTS_FOUND";
    // A package that cannot be loaded has no event of its own, and a failed test must not hide it.
    const bool build_failed = exit_ == "BUILD_FAILURE" || exit_ == "PARSING_FAILURE";
    bool explained = false;
    for (auto& [label, target] : targets_) {
      const bool awaited = !target.built && target.is_test.value_or(!analysed_all);
      if (target.attempts.empty() && !target.failed_to_build && !awaited) continue;
      const LoggedStep& step = log_.steps.emplace_back(StepOf(label, target));
      explained |= build_failed ? step.status == StepStatus::kFailedToBuild
                                : IsFailure(step.status) || step.status == StepStatus::kNotRun;
    }
    // Nor must a step that failed to build, though Bazel then ends in the same way.
    explained = !log_.problems.empty() || (explained && !a_pattern_failed_);
    if (!exit_) {
      log_.problems.push_back(
          {file_name, Cat(file_name, ": the event log is cut off; Bazel did not finish")});
    } else if (!explained && exit_ != "SUCCESS" && exit_ != "NO_TESTS_FOUND") {
      log_.problems.push_back(
          {"bazel", Cat("Bazel ended with ", *exit_,
                        error_lines_.empty() ? "; see its output" : error_lines_)});
    }
    return std::move(log_);
  }

 private:
  struct Target {
    std::optional<bool> is_test;
    bool built = false;
    bool failed_to_build = false;
    bool incompatible = false;
    std::string why;
    std::vector<std::string> failed_actions;
    std::optional<StepStatus> summary;
    std::map<std::tuple<int, int, int>, LoggedAttempt> attempts;
  };

  void KeepErrorLines(std::string_view console) {
    for (const std::string_view line : Split(console, '\n')) {
      a_pattern_failed_ |= Contains(line, "WARNING: ") && Contains(line, kPatternFailed);
      if (Contains(line, "ERROR: ") && error_lines_.size() < kMaxBuildOutput)
        Append(error_lines_, "\n", line);
    }
  }

  Target& TargetOf(const json& id) { return targets_[TextMember(id, "label")]; }

  LoggedAttempt& AttemptOf(const json& id) {
    const auto number = [&](const char* name) {
      return static_cast<int>(std::min(NumberMember(id, name, 1), 1e9));
    };
    const LoggedAttempt fresh{number("shard"), number("run"), number("attempt")};
    return TargetOf(id)
        .attempts.try_emplace({fresh.shard, fresh.run, fresh.attempt}, fresh)
        .first->second;
  }

  void Announce(const json& child, const json& parent) {
    if (child.contains("targetConfigured")) TargetOf(child["targetConfigured"]);
    if (child.contains("testResult")) AttemptOf(child["testResult"]);
    if (child.contains("actionCompleted") && parent.contains("label")) {
      TargetOf(parent).failed_actions.push_back(TextMember(child["actionCompleted"], "label"));
    }
  }

  void Abort(const std::string& kind, const json& id, const json& aborted) {
    const std::string reason = TextMember(aborted, "reason");
    const std::string description = TextMember(aborted, "description");
    const bool failure = reason == "ANALYSIS_FAILURE" || reason == "LOADING_FAILURE";
    if (kind == "pattern" || kind == "patternSkipped") {
      std::string patterns;
      for (const json& word : Member(id, "pattern")) {
        if (word.is_string())
          Append(patterns, patterns.empty() ? "" : " ", word.get<std::string>());
      }
      if (failure) log_.problems.push_back({patterns, description.empty() ? reason : description});
    } else if (kind == "configuredLabel" || kind == "unconfiguredLabel") {
      if (!description.empty()) root_causes_[TextMember(id, "label")] = description;
    } else if (id.contains("label")) {
      Target& target = TargetOf(id);
      target.failed_to_build |= failure;
      target.incompatible |= reason == "SKIPPED";
      if (target.why.empty()) target.why = description;
    }
  }

  static void Complete(Target& target, const json& completed) {
    target.built = Member(completed, "success") == true;
    target.failed_to_build |= !target.built;
    if (!target.built) target.why = TextMember(Member(completed, "failureDetail"), "message");
  }

  static std::string OutputOfFailed(const json& action) {
    if (Member(action, "success") == true) return "";
    std::string output;
    for (const char* stream : {"stdout", "stderr"}) {
      output += ReadFile(LocalPath(Member(action, stream))).value_or("");
    }
    return KeepHeadAndTail(output, kMaxBuildOutput);
  }

  static void ReadResult(LoggedAttempt& attempt, const json& result) {
    attempt.status = StatusNamed(TextMember(result, "status"));
    attempt.status_details = TextMember(result, "statusDetails");
    attempt.cached = Member(result, "cachedLocally") == true ||
                     Member(Member(result, "executionInfo"), "cachedRemotely") == true;
    attempt.seconds = NumberMember(result, "testAttemptDuration",
                                   NumberMember(result, "testAttemptDurationMillis") / 1000);
    if (const double millis = NumberMember(result, "testAttemptStartMillisEpoch"); millis > 0) {
      attempt.started = absl::FromUnixMillis(static_cast<int64_t>(millis));
    }
    for (const json& file : Member(result, "testActionOutput")) {
      const std::string name = TextMember(file, "name");
      const fs::path path = LocalPath(file);
      constexpr std::string_view kOutputs = "test.outputs__";
      if (name == "test.xml") {
        attempt.report = path;
        attempt.report_is_remote = path.empty();
      } else if (name == "test.log") {
        attempt.log = path;
      } else if (name == "test.outputs" && !path.empty()) {
        attempt.outputs.push_back({"", path});
      } else if (name.starts_with(kOutputs) && !path.empty()) {
        attempt.outputs.push_back({name.substr(kOutputs.size()), path});
      }
    }
  }

  // For a log that was cut off before the step's summary.
  static StepStatus StatusOfAttempts(const std::vector<LoggedAttempt>& attempts) {
    StepStatus status = attempts.empty() ? StepStatus::kNotRun : StepStatus::kPassed;
    for (size_t i = 0; i < attempts.size(); ++i) {
      const StepStatus own = attempts[i].status;
      if (IsLastAttempt(attempts, i) && own != StepStatus::kPassed && !IsFailure(status)) {
        status = own;
      }
    }
    return status;
  }

  LoggedStep StepOf(const std::string& label, Target& target) {
    LoggedStep step{.label = label, .why = target.why};
    for (auto& [key, attempt] : target.attempts) {
      // A retry that never ended leaves the failure before it standing.
      if (attempt.attempt > 1 && attempt.status == StepStatus::kNotRun) continue;
      step.attempts.push_back(std::move(attempt));
    }
    step.status = target.summary.value_or(StepStatus::kNotRun);
    if (step.status == StepStatus::kNotRun) step.status = StatusOfAttempts(step.attempts);
    if (target.incompatible && step.attempts.empty()) step.status = StepStatus::kIncompatible;
    if (!target.failed_to_build && step.status != StepStatus::kFailedToBuild) return step;
    step.status = StepStatus::kFailedToBuild;
    step.attempts.clear();
    for (const std::string& action : target.failed_actions) {
      step.build_output += action_output_[action];
    }
    if (root_causes_.contains(label)) {
      step.why = root_causes_[label];
    } else if (step.why.empty()) {
      // The log does not always say which dependency was the cause.
      for (const auto& [cause, description] : root_causes_) {
        if (step.why.size() < kMaxBuildOutput) Append(step.why, cause, ": ", description, "\n");
      }
    }
    return step;
  }

  std::map<std::string, Target> targets_;
  std::map<std::string, std::string> action_output_;
  std::map<std::string, std::string> root_causes_;
  std::optional<std::string> exit_;
  std::string error_lines_;
  bool a_pattern_failed_ = false;
  EventLog log_;
};

}  // namespace

fs::path PathOfUri(std::string_view uri) {
  if (!uri.starts_with("file://")) return {};
  std::string path;
  for (size_t i = 7; i < uri.size(); ++i) {
    const char* digits = uri.data() + i + 1;
    unsigned char byte = uri[i];
    if (byte == '%' && i + 2 < uri.size() &&
        std::from_chars(digits, digits + 2, byte, 16).ptr == digits + 2) {
      i += 2;
    }
    path += static_cast<char>(byte);
  }
  return path;
}

double LoggedStep::seconds() const {
  double sum = 0;
  for (const LoggedAttempt& attempt : attempts) sum += attempt.seconds;
  return sum;
}

bool LoggedStep::cached() const {
  return !attempts.empty() && std::ranges::all_of(attempts, &LoggedAttempt::cached);
}

std::vector<fs::path> LoggedStep::reports() const {
  std::vector<fs::path> paths;
  for (size_t i = 0; i < attempts.size(); ++i) {
    if (IsLastAttempt(attempts, i) && !attempts[i].report.empty()) {
      paths.push_back(attempts[i].report);
    }
  }
  return paths;
}

EventLog ReadEventLog(const fs::path& path) {
  const absl::StatusOr<std::string> text = ReadTextFile(path, kMaxEventLogSize);
  if (!text.ok()) return {.problems = {{path.string(), MessageOf(text.status())}}};
  EventFolder folder;
  const size_t first_bad_line = ForEachEvent(*text, [&](const json& event) { folder.Add(event); });
  EventLog log = std::move(folder).Finish(path.string());
  if (first_bad_line != 0) {
    std::erase_if(log.problems, [&](const auto& other) { return other.subject == path.string(); });
    log.problems.push_back(
        {path.string(),
         Cat(path.string(), ":", first_bad_line, ": the line is cut off, or is no event of ",
             "--build_event_json_file (JSON of at most ", kMaxEventDepth, " levels)")});
  }
  return log;
}

EventLog MergeEventLogs(std::vector<EventLog> logs) {
  EventLog merged;
  std::map<std::string, LoggedStep> steps;
  for (EventLog& log : logs) {
    for (LoggedStep& step : log.steps) {
      if (step.status == StepStatus::kNotRun && steps.contains(step.label) &&
          steps[step.label].status != StepStatus::kNotRun) {
        continue;
      }
      const std::string label = step.label;
      steps[label] = std::move(step);
    }
    for (LoggedProblem& problem : log.problems) {
      if (std::ranges::count(merged.problems, problem.message, &LoggedProblem::message) == 0) {
        merged.problems.push_back(std::move(problem));
      }
    }
  }
  for (auto& [label, step] : steps) merged.steps.push_back(std::move(step));
  return merged;
}

}  // namespace proctor
