#include "runner/step/inspector.h"

#include "runner/base/bounded_text.h"
#include "runner/base/text.h"
#include "runner/step/sanitizer.h"

namespace proctor {
namespace {

constexpr size_t kBudgetOfFailures = 8 << 20;
constexpr size_t kBudgetOfTheRest = 2 << 20;
constexpr size_t kLongestMessage = 4 << 10;
constexpr size_t kLongestText = 128 << 10;
constexpr size_t kLongestTextPastTheBudget = 512;

// In the words of CUDA, HIP, cuBLAS, torch for any vendor, CuPy, JAX, TensorFlow and Paddle.
bool RanOutOfMemory(const Case& result) {
  static const LazyRE2 kWords = {
      R"((?i)out.?of.?(device.)?memory|resource.?exhausted|_ALLOC_FAILED|ErrorMemoryAllocation)"};
  return RE2::PartialMatch(Cat(result.detail.message, "\n", result.exception), *kWords);
}

}  // namespace

std::string Inspector::LackOf(const Case& result) {
  // Unlike RanOutOfMemory, this can excuse a failure, so no name of the user's may match.
  static const LazyRE2 kMemory = {
      R"((?i:out of (\w+ )?memory|cannot allocate memory)|MemoryError\b|ErrorOutOfMemory|bad_alloc|)"
      R"(_OUT_OF_(\w+_)?MEMORY|RESOURCE_EXHAUSTED|ResourceExhausted|_ALLOC_FAILED|ErrorMemoryAllocation)"};
  static const LazyRE2 kPort = {R"((?i:address already in use)|EADDRINUSE)"};
  static const LazyRE2 kTimeout = {R"(^Failed: Timeout\b)"};
  static const LazyRE2 kSkipForMemory = {R"((?i)memory|\bV?RAM\b|\bOOM\b|\d ?Gi?B\b)"};
  static const LazyRE2 kSourceThatGtestQuotes = {R"((?m)^(  [^ A]|Value of:|Expected).*$)"};
  // A shared fixture's tear-down may have failed for what an earlier case did.
  constexpr std::string_view kAndThen = ", and then ";
  const size_t second = result.exception.find(kAndThen);
  if (result.outcome == Outcome::kPassed || Contains(result.exception, "AssertionError") ||
      result.detail.type == kSanitizerFinding ||
      (result.detail.type == kSharedTearDownFailed && second != std::string::npos))
    return "";
  std::string words = result.exception.substr(0, second);
  if (words.empty() || result.outcome == Outcome::kSkipped) {
    Append(words, "\n", result.detail.message);
    RE2::GlobalReplace(&words, *kSourceThatGtestQuotes, "");
  }
  if (result.outcome == Outcome::kSkipped && RE2::PartialMatch(words, *kSkipForMemory))
    return kSkippedForMemory;
  if (RE2::PartialMatch(words, *kMemory)) return "it ran out of memory";
  if (RE2::PartialMatch(words, *kPort)) return "a port was in use";
  return RE2::PartialMatch(words, *kTimeout) ? kOutlastedItsTimeout : "";
}

std::string Inspector::LackInLastWords(const std::string& output) {
  // pytest-timeout's `thread` method ends the process.
  if (Contains(output, "+++ Timeout +++")) return kOutlastedItsTimeout;
  constexpr int kLines = 3;
  const std::string_view own =
      proctor::Trim(std::string_view{output}.substr(0, output.find("Fatal Python error")));
  const std::vector<std::string_view> lines = Split(own, '\n');
  const std::string last(lines[std::max<int>(0, std::ssize(lines) - kLines)].data(),
                         own.data() + own.size());
  return LackOf({.outcome = Outcome::kError, .exception = last});
}

bool Inspector::HasFatalMessage(const Case& result) {
  if (!fatal_messages_) {
    std::string any = "[^\\s\\S]";
    for (const std::string& pattern : step_.platform.fatal_patterns)
      Append(any, "|(?:", pattern, ")");
    fatal_messages_ = std::make_unique<RE2>(any, RE2::Quiet);
  }
  const Detail& detail = result.detail;
  // A Python traceback quotes the test's source, which may merely mention such a message.
  return RE2::PartialMatch(
      Cat(detail.message, "\n", result.exception.empty() ? detail.text : result.exception, "\n",
          result.output, result.error_output),
      *fatal_messages_);
}

Inspector::Findings Inspector::Examine(Case& result, const std::string& device_fault) {
  const bool has_fault = !device_fault.empty();
  // The sanitizer prints only its first findings, so later cases need a new one.
  bool has_finding = false;
  if (!step_.spec.sanitizer.empty()) {
    if (std::optional<Detail> finding = FindSanitizerFinding(result.output + result.detail.text)) {
      finding->text = Cat(result.detail.text, finding->text);
      has_finding = true;
      result.outcome = Outcome::kFailed;
      result.detail = *std::move(finding);
    }
  }
  // It raised an error, though the framework may have expected that.
  const bool has_failed = IsRed(result.outcome) || !result.exception.empty();
  if (has_fault && !has_failed) {
    result.outcome = Outcome::kFailed;
    result.detail = {
        kDeviceFault, device_fault,
        Cat(device_fault,
            "\nThe case ended without waiting for the work that it had started on the device.")};
  }
  // A failure may pass for a skip until the framework corrects it.
  const bool may_have_failed = result.outcome != Outcome::kPassed;
  Findings findings{.ran_out_of_memory = has_failed && RanOutOfMemory(result),
                    .lack = has_fault ? "" : LackOf(result)};
  findings.spoils_process = has_fault || has_finding || findings.ran_out_of_memory ||
                            (may_have_failed && HasFatalMessage(result));
  Trim(result);
  return findings;
}

void Inspector::Trim(Case& result) {
  const bool is_red = IsRed(result.outcome);
  size_t& kept = is_red ? kept_of_failures_ : kept_of_the_rest_;
  const bool is_spent = kept > (is_red ? kBudgetOfFailures : kBudgetOfTheRest);
  const auto cut = [&](std::string& text, size_t limit) {
    if (text.size() > limit) KeepHeadAndTail(text, limit).swap(text);
    kept += text.size();
  };
  cut(result.detail.message, is_spent ? kLongestTextPastTheBudget : kLongestMessage);
  if (step_.spec.expect_error.empty()) std::string().swap(result.exception);
  for (std::string* text : {&result.detail.text, &result.output, &result.error_output}) {
    cut(*text, !is_spent ? kLongestText : is_red ? kLongestTextPastTheBudget : 0);
  }
}

std::string Inspector::HintFrom(const std::string& output) {
  if (Contains(output, "No module named pytest")) {
    return ": this Python has no pytest; install it, or name another Python in $PROCTOR_PYTHON or "
           "`interpreter`";
  }
  if (Contains(output, "Error importing plugin \"proctor.")) {
    return ": pytest cannot load the plugin that applies the platform's skips; add to $PYTHONPATH, "
           "and do not replace it";
  }
  std::string_view last_error;
  for (const std::string_view line : Split(output, '\n')) {
    if (Contains(Lower(line), "error") && !Contains(line, "Fatal Python"))
      last_error = proctor::Trim(line);
  }
  return last_error.empty() ? "" : Cat(": ", last_error.substr(0, 300));
}

}  // namespace proctor
