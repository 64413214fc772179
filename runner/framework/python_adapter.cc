// The adapter of pytest and unittest. The invocation already loads the Python side.

#include <sys/stat.h>

#include <csignal>
#include <map>

#include "absl/time/clock.h"
#include "runner/base/bounded_text.h"
#include "runner/base/status.h"
#include "runner/framework/adapter.h"
#include "runner/framework/channel.h"
#include "runner/framework/warm_process.h"
#include "runner/junit/writer.h"
#include "runner/masking/mask_results.h"
#include "runner/process/inspect.h"

namespace proctor {
namespace {

Case ResultIn(const Message& message) {
  const std::string outcome = message["outcome"];
  Case result{.seconds = message.Number("seconds"),
              .outcome = outcome == "passed"    ? Outcome::kPassed
                         : outcome == "skipped" ? Outcome::kSkipped
                         : outcome == "failed"  ? Outcome::kFailed
                                                : Outcome::kError,
              .detail = {message["type"], message["message"], message["text"]},
              .output = message["out"],
              .error_output = message["err"],
              .exception = message["exception"]};
  if (std::string count = message["skipped_subtests"]; !count.empty())
    result.properties.emplace_back(kSkippedSubtests, std::move(count));
  return result;
}

// Reads the head and the tail alone, without moving the offset that the worker shares.
std::string ReadCapture(const UniqueFd& file) {
  constexpr off_t kHalf = 16 << 10;
  struct stat facts;
  if (fstat(file.get(), &facts) != 0 || !S_ISREG(facts.st_mode)) return "";
  BoundedText text(2 * kHalf);
  char bytes[kHalf];
  const off_t tail = std::max(kHalf, facts.st_size - kHalf);
  for (const off_t offset : {off_t{0}, tail}) {
    if (offset > 0) text.Skip(tail - kHalf);
    text.Append(
        std::string_view(bytes, std::max<ssize_t>(0, pread(file.get(), bytes, kHalf, offset))));
  }
  return text.str();
}

// In a dump of stacks, they would bury the user's own frames.
std::string WithoutFrameworkFrames(const std::string& output) {
  std::string kept;
  for (const std::string_view line : Split(output, '\n')) {
    const bool is_noise = line.starts_with("Extension modules: ") ||
                          (line.starts_with("  File \"") &&
                           (Contains(line, "/_pytest/") || Contains(line, "/pluggy/")));
    if (!is_noise) Append(kept, line, "\n");
  }
  if (!kept.empty()) kept.pop_back();
  return kept;
}

class PythonAdapter : public Adapter {
 public:
  PythonAdapter(Invocation invocation, Supervisor& supervisor, ChannelListener listener)
      : invocation_(std::move(invocation)),
        supervisor_(supervisor),
        listener_(std::move(listener)) {
    invocation_.environment["PROCTOR_CHANNEL"] = listener_.name();
  }

  absl::Status Begin(Events& events) override {
    events_ = &events;
    ending_ = false;
    output_.Clear();
    peers_.clear();
    has_collected_ = false;
    const absl::Status started = Start();
    invocation_.environment["PROCTOR_RESTARTED"] = "1";
    return started;
  }

  std::vector<int> fds() const override {
    std::vector<int> fds = {listener_.fd()};
    for (const auto& [id, peer] : peers_) {
      if (!peer.closed) fds.push_back(peer.channel.fd());
    }
    return fds;
  }

  void Read() override {
    // Output that is read before the events cannot belong to a case whose start is still unread.
    const std::string output(supervisor_.ReadOutput());
    unfiled_output_ = output;
    ReadMessages();
    output_.Append(std::exchange(unfiled_output_, ""));
    if (warm_) {
      if (const std::string warning = warm_->TakeWarning(); !warning.empty())
        events_->OnWarning(warning);
    }
    if (is_forked_ && !has_collected_ && exit_status()) StartAfresh();
    // Being woken for each event would cost the worker more than sending it does.
    if (std::exchange(nobody_waits_, false) && output.size() <= 4096 && !has_peers_)
      absl::SleepFor(absl::Milliseconds(2));
  }

  std::optional<ExitStatus> exit_status() const override {
    return is_forked_ ? warm_->ExitOf(process_) : supervisor_.ExitOf(process_);
  }

  void DumpStacks(int worker) override {
    for (const auto& [id, peer] : peers_) {
      if ((worker < 0 || id == worker) && peer.IsWorker() && !peer.closed)
        kill(peer.channel.peer(), SIGRTMAX - 1);
    }
    // The dump has no end mark; it is over when the output pauses.
    const absl::Time give_up = absl::Now() + absl::Milliseconds(500);
    for (absl::Time until = give_up; absl::Now() < until;) {
      supervisor_.Wait({}, until);
      const std::string_view piece = supervisor_.ReadOutput();
      output_.Append(piece);
      if (Contains(piece, " line "))
        until = std::min(give_up, absl::Now() + absl::Milliseconds(20));
    }
  }

  void Answer(int worker, std::optional<size_t> value) override {
    peers_.at(worker).channel.Answer(value ? Cat(*value) : "");
  }

  void Kill(int worker) override {
    const auto peer = peers_.find(worker);
    if (peer != peers_.end() && !peer->second.closed) kill(peer->second.channel.peer(), SIGKILL);
  }

  void End() override {
    ending_ = true;
    if (warm_) warm_->Read();
    supervisor_.KillProcesses(warm_ ? warm_->pid() : 0);
    // What it had done when it broke would be done again by each worker.
    if (warm_ && !has_collected_) warm_->Discard();
    ReadMessages();
    DrainOutput();
    const std::string output = WithoutFrameworkFrames(output_.str());
    events_->OnLastOutput(-1, output);
    for (const auto& [id, peer] : peers_) {
      std::string captured;
      for (const UniqueFd& file : peer.channel.files()) captured += ReadCapture(file);
      events_->OnLastOutput(id, captured + output);
    }
  }

  absl::Status CompleteOwnReport(const std::vector<Case>& cases, bool one_whole_launch) override {
    if (one_whole_launch) return absl::OkStatus();
    invocation_.last_failures->Write(cases);
    for (const auto& [path, names] : own_reports_) {
      Suite suite{.name = names.suite, .cases = cases};
      for (Case& result : suite.cases) {
        if (!names.prefix.empty()) result.classname = Cat(names.prefix, ".", result.classname);
        suite.seconds += result.seconds;
      }
      MaskSecretsIn(suite);
      RETURN_IF_ERROR(WriteFile(path, WriteJunit({&suite, 1})));
    }
    return absl::OkStatus();
  }

 private:
  struct ReportNames {
    std::string suite;
    std::string prefix;
  };

  struct Peer {
    Channel channel;
    std::string role;
    // It waited for us when its case began, so the output since is the case's.
    bool in_step = false;
    bool done = false;
    bool closed = false;

    bool IsWorker() const { return role == "worker" || role == "sharing"; }
  };

  absl::Status Start() {
    Environment variables = invocation_.worker_variables;
    variables["PROCTOR_CHANNEL"] = listener_.name();
    variables["PROCTOR_RESTARTED"] = "1";
    const std::optional<pid_t> forked =
        warm_ ? warm_->Fork(variables, supervisor_.output_fd()) : std::nullopt;
    is_forked_ = forked.has_value();
    process_ = forked.value_or(0);
    if (forked) {
      supervisor_.Adopt(*forked);
      return absl::OkStatus();
    }
    Launch launch = invocation_.ToLaunch();
    // A step that needs one launch pays for no warm process.
    if (warm_ &&
        (invocation_.needs_many_launches || launch.environment.contains("PROCTOR_RESTARTED")))
      warm_->Request(launch.environment);
    ASSIGN_OR_RETURN(process_, supervisor_.Start(std::move(launch)));
    return absl::OkStatus();
  }

  // The fork may be why it ended.
  void StartAfresh() {
    warm_->Discard();
    peers_.clear();
    if (const absl::Status started = Start(); !started.ok()) events_->OnRefusal(MessageOf(started));
  }

  // Until now, each worker has printed what the first did.
  void EndQuiet() {
    if (supervisor_.is_quiet()) DrainOutput();
    supervisor_.set_quiet(false);
  }

  void DrainOutput() {
    output_.Append(std::exchange(unfiled_output_, ""));
    for (int i = 0; i < Supervisor::kPiecesInAFullPipe; ++i) {
      const std::string_view piece = supervisor_.ReadOutput();
      if (piece.empty()) return;
      output_.Append(piece);
    }
  }

  void ReadMessages() {
    while (std::optional<Channel> channel = listener_.Accept())
      peers_.emplace(next_id_++, Peer{*std::move(channel)});
    for (auto& [id, peer] : peers_) {
      if (peer.closed) continue;
      peer.closed = !peer.channel.Receive();
      while (const std::optional<Message> message = peer.channel.Next()) Handle(id, peer, *message);
      if (peer.closed && peer.IsWorker() && !peer.done && !ending_ &&
          (has_collected_ || !is_forked_)) {
        events_->OnLost(id, StatusOfDyingProcess(peer.channel.peer()));
      }
    }
  }

  void Handle(int id, Peer& peer, const Message& message) {
    const std::string_view kind = message.kind();
    const auto index = static_cast<size_t>(message.Number("index"));
    nobody_waits_ = kind == "start" || kind == "finish" || kind == "property" ||
                    (kind == "phase" && !peer.in_step);
    if (kind.starts_with("start")) {
      peer.in_step = message.Has("in_step");
      if (peer.in_step) DrainOutput();
      // Another worker's last words may be there.
      if (peer.in_step || peer.role != "sharing") output_.Clear();
      if (events_->OnStart(id, index) && kind == "start?") peer.channel.Answer("");
    } else if (kind == "next?" || kind == "turn?" || kind == "last?") {
      using enum Question;
      EndQuiet();
      events_->OnQuestion(id, kind == "next?" ? kNextCase : kind == "turn?" ? kTurn : kIsLast);
    } else if (kind == "failure") {
      events_->OnFailure(id);
    } else if (kind == "memory") {
      events_->OnDeviceMemory(static_cast<uint64_t>(message.Number("peak")),
                              static_cast<uint64_t>(message.Number("held")));
    } else if (kind == "phase") {
      events_->OnPhase(id, message["phase"] == "call" ? Phase::kCall : Phase::kTearDown);
    } else if (kind.starts_with("finish")) {
      Finish(id, peer, message);
    } else if (kind == "attempt") {
      events_->OnFailedAttempt(id, ResultIn(message));
    } else if (kind == "property") {
      events_->OnProperty(id, index, {message["name"], message["value"]});
    } else if (kind == "suite property") {
      events_->OnSuiteProperty({message["name"], message["value"]});
    } else if (kind == "own report") {
      own_reports_[message["path"]] = {message["suite"], message["prefix"]};
    } else if (kind == "last failures?") {
      peer.channel.Answer(invocation_.last_failures->AtStart(message["path"]));
    } else if (kind == "passed?") {
      peer.channel.AnswerIndexes(events_->PassedEarlier(id));
    } else if (kind == "refuse") {
      events_->OnRefusal(message["why"]);
    } else if (kind == "one worker") {
      // What it prints as it ends with no case would only mislead.
      supervisor_.set_quiet(true);
      has_collected_ = true;  // Its exit is no fault of the fork.
      events_->OnNeedsOneWorker(message["why"]);
      peer.channel.Answer("");
    } else if (kind == "file") {
      DrainOutput();
      if (peer.role != "sharing") output_.Clear();
      const CaseName file = NameIn(message);
      invocation_.last_failures->NoteFile(file);
      peer.channel.Answer(events_->OnFile(id, file) ? "yes" : "no");
    } else if (kind == "group") {
      const CaseName group = NameIn(message);
      invocation_.last_failures->NoteFile(group);
      events_->OnGroupResult(group, ResultIn(message));
    } else if (kind == "deselected" || kind == "ignored") {
      using enum AbsentCase::Why;
      events_->OnAbsent(
          {kind == "ignored" ? kIgnored : kDeselected, message["id"], message["alias"]});
    } else if (kind == "collected") {
      has_collected_ = true;
      message.Has("asks_for_each") ? events_->OnAsksForEachCase() : EndQuiet();
      const std::vector<CaseName> cases = message.Cases();
      invocation_.last_failures->NoteCases(cases);
      peer.channel.AnswerIndexes(events_->OnCollected(
          id, cases, peer.role == "sharing", static_cast<int>(message.Number("max_failures"))));
    } else if (kind == "done") {
      peer.done = true;
      events_->OnDone(id);
    } else if (kind == "hello") {
      peer.role = message["role"];
    }
  }

  static CaseName NameIn(const Message& message) {
    std::vector<CaseName> names = message.Cases();
    return names.empty() ? CaseName() : std::move(names.front());
  }

  void Finish(int id, Peer& peer, const Message& message) {
    Case result = ResultIn(message);
    if (peer.in_step) {
      DrainOutput();
      result.output += output_.str();
    }
    // Our own killing of its helpers, or of its parent, may be what failed it.
    if (ending_ && IsRed(result.outcome)) return;
    const bool go_on = events_->OnFinish(id, std::move(result), message["device_fault"]);
    if (message.kind() == "finish?") peer.channel.Answer(go_on ? "yes" : "no");
  }

  Invocation invocation_;
  Supervisor& supervisor_;
  ChannelListener listener_;
  Events* events_ = nullptr;
  std::map<int, Peer> peers_;
  std::map<std::string, ReportNames> own_reports_;  // By their paths.
  pid_t process_ = 0;
  int next_id_ = 0;
  BoundedText output_;
  std::string unfiled_output_;
  WarmProcess* warm_ = invocation_.warm_process.get();
  bool has_peers_ = !invocation_.worker_variables.empty();
  bool is_forked_ = false;
  bool has_collected_ = false;
  bool ending_ = false;
  bool nobody_waits_ = false;
};

absl::StatusOr<std::unique_ptr<Adapter>> MakePythonAdapter(Invocation invocation,
                                                           Supervisor& supervisor) {
  ASSIGN_OR_RETURN(ChannelListener listener, ChannelListener::Create());
  return std::make_unique<PythonAdapter>(std::move(invocation), supervisor, std::move(listener));
}

const RegisteredAdapter kPytestAdapter("pytest", MakePythonAdapter);
const RegisteredAdapter kUnittestAdapter("unittest", MakePythonAdapter);

}  // namespace
}  // namespace proctor
