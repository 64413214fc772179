#include "runner/benchmark/timed_command.h"

#include <fcntl.h>

#include <algorithm>
#include <chrono>
#include <fstream>
#include <utility>

#include "absl/time/clock.h"
#include "re2/re2.h"
#include "runner/base/bounded_text.h"
#include "runner/base/file.h"
#include "runner/base/shell_words.h"
#include "runner/base/status.h"
#include "runner/spec/command_words.h"

namespace proctor {
namespace {

constexpr absl::Duration kThrottlePoll = absl::Milliseconds(250);

// In a program that uses nvbench. The brackets keep our own binary from matching.
constexpr char kMarksOfNvbench[] = R"(libnvbenc[h]|N7nvbenc[h])";

bool IsLinkedWithNvbench(const Launch& launch) {
  const size_t at = SplitAtProgram(launch.words).program;
  std::ifstream program(FindProgram(launch.words[at], launch.environment).value_or(""));
  const RE2 marks(kMarksOfNvbench, RE2::Latin1);
  std::string block(1 << 20, '\0');
  while (program.read(block.data(), std::ssize(block)).gcount() > 0) {
    if (RE2::PartialMatch(block, marks)) return true;
  }
  return false;
}

// What each framework prints, in any of its formats.
constexpr char kPrintedByGoogleBenchmark[] =
    R"(Benchmark +Time +CPU +Iterations|Run on \(\d+ X |"mhz_per_cpu": )";
constexpr char kPrintedByPytestBenchmark[] = "Outliers: 1 Standard Deviation from Mean";
constexpr char kPrintedByPytest[] = R"(\d+ (passed|skipped)[\w ,\x1b\[]* in \d+\.\d\ds)";
constexpr char kPrintedByNvbench[] = R"((?m)^(# Benchmark Results|\* SM Version: ))";

bool TellsOfSeveralPrograms(const std::string& output) {
  static const LazyRE2 kOncePerProgram = {
      R"((?m)^Run on \(\d+ X |^    "mhz_per_cpu": |^# Benchmark Results|)"
      "Outliers: 1 Standard Deviation from Mean",
      RE2::Latin1};
  re2::StringPiece rest = output;
  int programs = 0;
  while (RE2::FindAndConsume(&rest, *kOncePerProgram)) ++programs;
  return programs > 1;
}

bool HasWordWith(const Launch& launch, std::string_view part) {
  return std::ranges::any_of(launch.words,
                             [&](const std::string& word) { return Contains(word, part); });
}

}  // namespace

TimedCommand::TimedCommand(std::string role, std::vector<std::string> words,
                           std::string result_path, Supervisor& supervisor,
                           ThrottleWatch& throttling)
    : role_(std::move(role)),
      launch_{std::move(words)},
      result_path_(std::move(result_path)),
      framework_path_(result_path_ + ".framework.json"),
      supervisor_(supervisor),
      throttling_(throttling) {
  launch_.environment.erase("PROCTOR_TOOL_REPORT");
  // Google Benchmark takes each flag from a variable too, which also reaches it through a script.
  launch_.environment["BENCHMARK_OUT"] = framework_path_;
  launch_.environment["BENCHMARK_OUT_FORMAT"] = "json";
}

std::string TimedCommand::WrittenFile() const {
  for (const std::string& path : {result_path_, framework_path_}) {
    if (access(path.c_str(), F_OK) == 0) return path;
  }
  return "";
}

absl::StatusOr<double> TimedCommand::RunOnce(absl::Duration limit) {
  unlink(result_path_.c_str());
  unlink(framework_path_.c_str());
  output_.clear();
  ASSIGN_OR_RETURN(const Pipe pipe, Pipe::Create());
  const int printed = pipe.read_end.get();
  fcntl(printed, F_SETFL, O_NONBLOCK);
  launch_.fds = {{STDOUT_FILENO, pipe.write_end.get()}, {STDERR_FILENO, pipe.write_end.get()}};
  BoundedText output;
  const auto read_piece = [&] {
    char piece[64 << 10];
    const ssize_t size = read(printed, piece, sizeof piece);
    if (size > 0) output.Append({piece, static_cast<size_t>(size)});
    return size > 0;
  };

  const absl::Time end = std::min(absl::Now() + limit, supervisor_.deadline());
  absl::Time next_poll = absl::Now() + kThrottlePoll;
  const auto began = std::chrono::steady_clock::now();
  const absl::StatusOr<pid_t> child = supervisor_.Start(launch_);
  if (!child.ok()) return Error("the ", role_, " did not start: ", child.status().message());
  while (!supervisor_.ExitOf(*child) && !supervisor_.interrupted() && absl::Now() < end) {
    if (absl::Now() >= next_poll) {
      throttling_.Look();
      next_poll = absl::Now() + kThrottlePoll;
    }
    supervisor_.Wait({&printed, 1}, std::min(end, next_poll));
    read_piece();
  }
  const std::chrono::duration<double> took = std::chrono::steady_clock::now() - began;
  throttling_.Look();
  // What it left running would slow the other command.
  supervisor_.KillProcesses();
  for (int i = 0; i < Supervisor::kPiecesInAFullPipe && read_piece(); ++i) {
  }
  output_ = output.str();

  const std::optional<ExitStatus> status = supervisor_.ExitOf(*child);
  if (supervisor_.interrupted() || (!status && !supervisor_.StopReason().empty()))
    return Error("the ", role_, " was stopped: ", supervisor_.StopReason());
  if (!status) {
    return Error("one run of the ", role_, " took the whole budget of ",
                 absl::FormatDuration(limit), "; mend the hang, or raise `budget`");
  }
  if (!status->ok()) return Error("the ", role_, " ", status->Describe());
  return took.count();
}

// A framework fills a fixed time however slow the code is, so its wall time must never count.
absl::Status TimedCommand::AskFrameworkForFigures(absl::Duration limit) {
  std::vector<std::string>& words = launch_.words;
  // The last of two flags counts.
  const auto outvote = [&](std::string_view own, std::initializer_list<std::string> flags) {
    if (std::ranges::any_of(words, [&](const std::string& word) { return word.starts_with(own); }))
      words.insert(words.end(), flags);
  };
  std::string flag;
  std::string_view other_remedy;
  if (RE2::PartialMatch(output_, kPrintedByGoogleBenchmark) ||
      HasWordWith(launch_, "--benchmark_out=")) {
    flag = "--benchmark_out=";
    outvote("--benchmark_", {flag + framework_path_, "--benchmark_out_format=json"});
  } else if (RE2::PartialMatch(output_, kPrintedByNvbench) || IsLinkedWithNvbench(launch_)) {
    flag = "--json ";
    words.insert(words.end(), {"--json", framework_path_});
  } else if (const bool has_table = Contains(output_, kPrintedByPytestBenchmark);
             has_table || Mentions(words, "pytest") ||
             RE2::PartialMatch(output_, kPrintedByPytest)) {
    const Launch unchanged = launch_;
    flag = "--benchmark-json=";
    // Many projects disable their benchmarks in pytest's configuration.
    Append(launch_.environment["PYTEST_ADDOPTS"], " --benchmark-enable ",
           QuoteWord(flag + framework_path_));
    outvote("--benchmark-json", {flag + framework_path_});
    // It prints no table if it is quiet or timed nothing, so ask whether pytest has the plugin.
    if (!has_table) {
      const absl::Status trial = RunOnce(limit).status();
      if (RE2::PartialMatch(output_, "unrecognized arguments:.* --benchmark-")) {
        launch_ = unchanged;
        return absl::OkStatus();
      }
      RETURN_IF_ERROR(trial);
    }
    other_remedy = ". To time all of pytest instead, give it -p no:benchmark";
  } else {
    return absl::OkStatus();
  }
  writes_figures_ = true;
  remedy_ = Cat("; see that it runs a benchmark, and have any script around it pass ", flag,
                "${PROCTOR_RESULT}", other_remedy);
  return absl::OkStatus();
}

absl::Status TimedCommand::WarmUp(absl::Duration limit) {
  RETURN_IF_ERROR(RunOnce(limit).status());
  const std::string path = WrittenFile();
  writes_figures_ = !path.empty() || HasWordWith(launch_, result_path_);
  if (path.empty()) return writes_figures_ ? absl::OkStatus() : AskFrameworkForFigures(limit);
  ASSIGN_OR_RETURN(errors_of_warm_up_, ReadFigures(path));
  std::erase_if(errors_of_warm_up_,
                [](const Figure& figure) { return figure.state != Figure::State::kError; });
  return absl::OkStatus();
}

absl::StatusOr<std::vector<Figure>> TimedCommand::Measure(absl::Duration limit) {
  ASSIGN_OR_RETURN(const double seconds, RunOnce(limit));
  const std::string path = WrittenFile();
  if (path.empty()) {
    if (writes_figures_) return Error("the ", role_, " wrote no result file", remedy_);
    return std::vector<Figure>{{kWallTime, seconds, "s"}};
  }
  writes_figures_ = true;
  ASSIGN_OR_RETURN(std::vector<Figure> figures, ReadFigures(path));
  for (const Figure& error : std::exchange(errors_of_warm_up_, {})) {
    const auto same = std::ranges::find(figures, error.name, &Figure::name);
    (same == figures.end() ? figures.emplace_back() : *same) = error;
  }
  return figures;
}

absl::StatusOr<std::vector<Figure>> TimedCommand::ReadFigures(const std::string& path) const {
  // Opening a pipe would never end.
  if (std::error_code ignored; !fs::is_regular_file(path, ignored))
    return Error("the ", role_, "'s result is no regular file");
  if (path == framework_path_ && TellsOfSeveralPrograms(output_)) {
    return Error("the ", role_, " runs several benchmark programs, and each replaces the results ",
                 "of the last; give each a step, or merge them into ${PROCTOR_RESULT}");
  }
  const absl::StatusOr<std::string> text = ReadTextFile(path);
  if (!text.ok())
    return Error("the ", role_, "'s result file cannot be read: ", text.status().message());
  absl::StatusOr<std::vector<Figure>> figures = ParseResultFile(*text);
  if (!figures.ok()) return Error("the ", role_, "'s result file ", figures.status().message());
  return figures;
}

}  // namespace proctor
