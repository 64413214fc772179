#include "runner/step/step_progress.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>

#include "runner/base/text.h"
#include "runner/process/secret_mask.h"

namespace proctor {
namespace {

constexpr absl::Duration kBetweenUpdates = absl::Milliseconds(250);

std::string RoughTime(double seconds) {
  return seconds < 100 ? Cat(std::lround(std::ceil(seconds)), " s")
                       : Cat(std::lround(seconds / 60), " min");
}

std::string OnOneLine(std::string_view text) {
  std::string line = KnownSecrets().Masked(std::string(text));
  std::ranges::replace_if(
      line, [](unsigned char byte) { return byte < ' ' || byte > '~'; }, '?');
  return line;
}

}  // namespace

std::string StepProgress::Counts() const {
  if (total == 0) return "collecting";
  return Cat(done, " of ", total, " done", failed > 0 ? Cat(", ", failed, " failed") : "",
             seconds_left > 0 ? Cat(", about ", RoughTime(seconds_left), " left") : "");
}

std::string StepProgress::Running() const {
  if (running.empty()) return "";
  return Cat(running.size(), " running, for ", RoughTime(longest_seconds), ": ",
             OnOneLine(running.front()));
}

std::string StepProgress::Line() const {
  return Cat("[PROGRESS] ", Counts(), running.empty() ? "" : "; ", Running());
}

std::string StepProgress::Serialise() const {
  std::string text = Cat(done, "\n", total, "\n", failed, "\n", seconds_left, "\n", longest_seconds,
                         "\n", OnOneLine(last_failure));
  for (const std::string& id : running) Append(text, "\n", OnOneLine(id));
  return text;
}

StepProgress StepProgress::Parse(std::string_view text) {
  const std::vector<std::string_view> lines = Split(text, '\n');
  if (lines.size() < 6) return {};
  const auto number = [&](int line) { return std::atof(std::string(lines[line]).c_str()); };
  return {.done = static_cast<size_t>(number(0)),
          .total = static_cast<size_t>(number(1)),
          .failed = static_cast<size_t>(number(2)),
          .seconds_left = number(3),
          .running = {lines.begin() + 6, lines.end()},
          .longest_seconds = number(4),
          .last_failure = std::string(lines[5])};
}

std::string FitToTerminal(std::string_view text, int fd) {
  winsize size{};
  ioctl(fd, TIOCGWINSZ, &size);
  return OnOneLine(text).substr(0, size.ws_col > 1 ? size.ws_col - 1 : 79);
}

ProgressDisplay::ProgressDisplay(Supervisor& supervisor, bool uses_log, fs::path file,
                                 absl::Time now)
    : supervisor_(supervisor),
      uses_log_(uses_log),
      is_terminal_(isatty(STDOUT_FILENO) == 1 && ValueOf(CurrentEnvironment(), "TERM") != "dumb"),
      file_(std::move(file)),
      plain_line_due_(now + kBetweenPlainLines) {
  if (uses_log_ || !file_.empty()) due_ = now + kBetweenUpdates;
}

void ProgressDisplay::Show(const StepProgress& progress, absl::Time now) {
  if (due_ == absl::InfiniteFuture()) return;
  due_ = now + kBetweenUpdates;
  if (!file_.empty()) ReplaceFile(file_, progress.Serialise()).IgnoreError();
  const std::string line = progress.Line();
  if (uses_log_ && is_terminal_) {
    supervisor_.ShowStatus(FitToTerminal(line, STDOUT_FILENO));
  } else if (uses_log_ && now >= plain_line_due_) {
    supervisor_.Say(line);
    plain_line_due_ = now + kBetweenPlainLines;
  }
}

}  // namespace proctor
