#include "runner/bazel_run/live_progress.h"

#include <poll.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <csignal>

#include "absl/time/clock.h"
#include "runner/base/text.h"
#include "runner/step/stopped_report.h"

namespace proctor {
namespace {

constexpr int kMillisecondsBetweenDrawings = 500;
constexpr int kKeptRows = 3;
constexpr char kSaveCursor[] =
    "\x1B"
    "7",
               kRestoreCursor[] =
                   "\x1B"
                   "8";

void WriteError(const std::string& text) { WriteAll(STDERR_FILENO, text).IgnoreError(); }

}  // namespace

LiveProgress::LiveProgress(const fs::path& workspace)
    : prefix_(PrefixOfProgress(workspace)), plain_line_due_(absl::Now() + kBetweenPlainLines) {
  const bool is_terminal =
      isatty(STDERR_FILENO) == 1 && ValueOf(CurrentEnvironment(), "TERM") != "dumb";
  absl::StatusOr<Pipe> pipe = Pipe::Create();
  if (!pipe.ok()) return;
  until_the_end_ = *std::move(pipe);
  // Signals are for the thread that waits for Bazel.
  sigset_t all, former;
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, &former);
  thread_ = std::thread([this, is_terminal] {
    pollfd end{until_the_end_.read_end.get(), POLLIN};
    while (poll(&end, 1, kMillisecondsBetweenDrawings) == 0) {
      const StepProgress progress = Gather();
      if (progress.total > 0) is_terminal ? Draw(progress) : Print(progress);
    }
  });
  pthread_sigmask(SIG_SETMASK, &former, nullptr);
}

LiveProgress::~LiveProgress() {
  until_the_end_.write_end = UniqueFd();
  if (thread_.joinable()) thread_.join();
  if (rows_ > 0) WriteError(Cat(kSaveCursor, "\x1B[r", kRestoreCursor, "\x1B[J"));
}

StepProgress LiveProgress::Gather() {
  StepProgress all;
  for (const std::string& file : Glob(prefix_ + "*[0-9a-f]")) {
    if (std::error_code error; fs::last_write_time(file, error) < began_ || error) continue;
    const StepProgress step = StepProgress::Parse(ReadFile(file).value_or(""));
    all.done += step.done;
    all.total += step.total;
    all.failed += step.failed;
    all.seconds_left = std::max(all.seconds_left, step.seconds_left);
    const bool is_longest = step.longest_seconds > all.longest_seconds;
    all.running.insert(is_longest ? all.running.begin() : all.running.end(), step.running.begin(),
                       step.running.end());
    all.longest_seconds = std::max(all.longest_seconds, step.longest_seconds);
    if (!step.last_failure.empty() && failures_.insert(step.last_failure).second)
      new_failures_.push_back(last_failure_ = step.last_failure);
  }
  return all;
}

void LiveProgress::Draw(const StepProgress& progress) {
  winsize size{};
  ioctl(STDERR_FILENO, TIOCGWINSZ, &size);
  if (size.ws_row < 4 * kKeptRows) return Print(progress);
  std::string text;
  // Makes room, and has Bazel's lines scroll above it.
  if (std::exchange(rows_, size.ws_row) != size.ws_row) {
    text =
        Cat("\x1B"
            "D\x1B"
            "D\x1B"
            "D\x1B[",
            kKeptRows, "A", kSaveCursor, "\x1B[1;", rows_ - kKeptRows, "r", kRestoreCursor);
  }
  text += kSaveCursor;
  int row = rows_ - kKeptRows;
  for (const std::string& line :
       {Cat("Cases of the steps that have started: ", progress.Counts()), progress.Running(),
        last_failure_.empty() ? "" : Cat("Last failure: ", last_failure_)}) {
    Append(text, "\x1B[", ++row, ";1H\x1B[K", FitToTerminal(line, STDERR_FILENO));
  }
  WriteError(text + kRestoreCursor);
}

void LiveProgress::Print(const StepProgress& progress) {
  for (const std::string& id : std::exchange(new_failures_, {}))
    WriteError(Cat("[FAIL] ", id, "\n"));
  if (absl::Now() < plain_line_due_) return;
  plain_line_due_ = absl::Now() + kBetweenPlainLines;
  WriteError(progress.Line() + "\n");
}

}  // namespace proctor
