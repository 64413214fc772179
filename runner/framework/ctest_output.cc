#include "runner/framework/ctest_output.h"

#include <charconv>

#include "re2/re2.h"
#include "runner/base/text.h"
#include "runner/framework/events.h"

namespace proctor {
namespace {

// The rest of a longer line is dropped.
constexpr size_t kLongestOutputLine = 1 << 20;
constexpr size_t kLeastOfAName = 10;
constexpr size_t kHashedOfALine = 1 << 10;

re2::StringPiece PieceOf(std::string_view text) { return {text.data(), text.size()}; }

size_t HashOf(std::string_view line) {
  return std::hash<std::string_view>()(line.substr(0, kHashedOfALine));
}

// Whatever it cannot place is red.
Case ResultFrom(std::string status, const std::string& remark) {
  RE2::Replace(&status, R"(\*\*\*)", " ");
  RE2::GlobalReplace(&status, R"(\s+)", " ");
  status = Trim(status);
  if (status == "Passed") return {};
  if (status == "Skipped")
    return {.outcome = Outcome::kSkipped, .detail = {"", "skipped by its exit code or output"}};
  if (status == "Not Run (Disabled)")
    return {.outcome = Outcome::kSkipped, .detail = {"", "disabled in CMake"}};
  if (status == "Not Run") {
    const bool lacks_a_fixture = remark.starts_with("Failed test dependencies");
    return {.outcome = Outcome::kNotRun,
            .detail = {lacks_a_fixture ? kDependencyUnmet : "", Cat("not run: ", remark)}};
  }
  if (status.starts_with("Failed")) return {.outcome = Outcome::kFailed, .detail = {"", status}};
  if (status.starts_with("Timeout"))
    return {.outcome = Outcome::kError, .detail = {kCtestTimedOut}};
  RE2::Replace(&status, " ?Exception: ?", "");
  return {.outcome = Outcome::kError, .detail = {"crash", Cat("the process crashed: ", status)}};
}

}  // namespace

void CtestOutput::Read(std::string_view piece) {
  for (size_t end; (end = piece.find('\n')) != piece.npos; piece.remove_prefix(end + 1)) {
    if (unfinished_line_.empty()) {
      ReadLine(piece.substr(0, end));
    } else {
      ReadLine(Cat(std::exchange(unfinished_line_, ""), piece.substr(0, end)));
    }
  }
  if (unfinished_line_.size() < kLongestOutputLine) unfinished_line_ += piece;
}

std::string CtestOutput::OutputOf(int number) const {
  const auto test = running_.find(number);
  return test == running_.end() ? "" : test->second.output.str();
}

void CtestOutput::ReadLine(std::string_view line) {
  static const LazyRE2 kOnlyIfVerbose = {
      R"(|test \d+|(Done c|C)onstructing a list.*|Checking test dependency graph.*|)"
      R"(Updating test list.*|Added .* fixture.*|UpdateCTestConfiguration .*|Parse Config file.*)"};
  if (ReadEcho(line)) return;
  if (!ending_ && ReadTestOutput(line)) return listener_.OnLine(line, true);
  const bool is_verbose = RE2::FullMatch(PieceOf(line), *kOnlyIfVerbose);
  listener_.OnLine(line, is_verbose);
  if (ending_) {
    Append(ending_->status, "\n", line);
    return EndIfWhole();
  }
  if (is_verbose || ReadStart(line) || ReadEnding(line)) return;
  const auto test = running_.find(latest_);
  if (test == running_.end()) return own_output_.Append(Cat(line, "\n"));
  // It may be a launcher's, such as a sanitizer's finding.
  if (test->second.has_spawned) test->second.output.Append(Cat(line, "\n"));
  std::string& remark = test->second.remark;
  remark = remark.starts_with("Process not started") ? Cat(remark, " ", Trim(line)) : Cat(line);
}

bool CtestOutput::ReadEcho(std::string_view line) {
  if (expected_echo_.empty()) return false;
  if (expected_echo_.front() != HashOf(line)) {
    expected_echo_.clear();
    return false;
  }
  expected_echo_.pop_front();
  return true;
}

bool CtestOutput::ReadTestOutput(std::string_view line) {
  int number = 0;
  const char* after = std::from_chars(line.data(), line.data() + line.size(), number).ptr;
  line.remove_prefix(after - line.data());
  const auto test = running_.find(number);
  if (test == running_.end() || !line.starts_with(": ")) return false;
  line.remove_prefix(2);
  if (test->second.has_spawned) {
    test->second.output.Append(line);
    test->second.output.Append("\n");
    if (may_echo_ && !line.starts_with("Test timeout changed to "))
      test->second.line_hashes.push_back(HashOf(line));
  }
  test->second.has_spawned |= line.starts_with("Test timeout ");
  return true;
}

bool CtestOutput::ReadStart(std::string_view line) {
  static const LazyRE2 kStart = {R"( +Start +(\d+): (.*))", RE2::Latin1};
  int number = 0;
  std::string name;
  if (!RE2::FullMatch(PieceOf(line), *kStart, &number, &name)) return false;
  if (!names_.contains(number) || names_[number] != name || running_.contains(number)) return false;
  running_[latest_ = number];
  listener_.OnTestStart(number);
  return true;
}

bool CtestOutput::ReadEnding(std::string_view line) {
  static const LazyRE2 kEnding = {R"([\d/ ]* (?:Test|MemCheck) +#(\d+): (.*))", RE2::Latin1};
  int number = 0;
  std::string rest;
  if (!RE2::FullMatch(PieceOf(line), *kEnding, &number, &rest) || !running_.contains(number))
    return false;
  // The name may be cut short, and is filled up with dots.
  const std::string name = names_[number] + " ";
  const size_t dots = std::ranges::mismatch(rest, name).in1 - rest.begin();
  if (dots < std::min(name.size(), kLeastOfAName)) return false;
  ending_ = {number, rest.substr(std::min(rest.find_first_not_of('.', dots), rest.size()))};
  EndIfWhole();
  return true;
}

void CtestOutput::EndIfWhole() {
  static const LazyRE2 kWhole = {R"((?s)(.*?)(\d+\.\d\d) sec)", RE2::Latin1};
  std::string status;
  double seconds = 0;
  if (!RE2::FullMatch(ending_->status, *kWhole, &status, &seconds)) return;
  const int number = std::exchange(ending_, std::nullopt)->number;
  RunningTest test = std::move(running_.extract(number).mapped());
  Case result = ResultFrom(std::move(status), test.remark);
  result.seconds = seconds;
  if (result.detail.type == kCtestTimedOut)
    result.detail.message = Cat("timed out after ", seconds, " s");
  (IsRed(result.outcome) ? result.detail.text : result.output) = test.output.str();
  if (IsRed(result.outcome)) expected_echo_ = std::move(test.line_hashes);
  listener_.OnTestEnd(number, std::move(result));
}

}  // namespace proctor
