// The adapter of an adopted py_test. Only running its main file shows what that does. If it starts
// unittest or pytest, runner/python/proctor/_adopted.py says so, and their adapter takes over.

#include "runner/framework/py_test_adapter.h"

#include <algorithm>

#include "absl/time/clock.h"
#include "runner/base/bounded_text.h"
#include "runner/base/status.h"
#include "runner/framework/adapter.h"
#include "runner/framework/unpack_python.h"
#include "runner/junit/reader.h"

namespace proctor {
namespace {

class PyTestAdapter : public Adapter {
 public:
  PyTestAdapter(std::unique_ptr<Adapter> python, const Environment& environment,
                Supervisor& supervisor)
      : python_(std::move(python)),
        supervisor_(supervisor),
        label_(ValueOf(environment, "TEST_TARGET")),
        claim_file_(ValueOf(environment, "PROCTOR_CLAIM_FILE")),
        report_(ValueOf(environment, "XML_OUTPUT_FILE")) {}

  absl::Status Begin(Events& events) override {
    events_ = &events;
    began_ = absl::Now();
    output_.Clear();
    has_reported_ = is_exit_accounted_for_ = false;
    unlink(report_.c_str());
    return python_->Begin(events);
  }

  std::vector<int> fds() const override { return python_->fds(); }

  void Read() override {
    if (IsClaimed()) return python_->Read();
    for (int i = 0; i < Supervisor::kPiecesInAFullPipe; ++i) {
      const std::string_view piece = supervisor_.ReadOutput();
      if (piece.empty()) break;
      output_.Append(piece);
    }
    const std::optional<ExitStatus> status = python_->exit_status();
    if (status && !supervisor_.interrupted() && !std::exchange(has_reported_, true))
      ReportWholeProgram(*status);
  }

  std::optional<ExitStatus> exit_status() const override {
    return is_exit_accounted_for_ ? ExitStatus() : python_->exit_status();
  }

  void DumpStacks(int worker) override { python_->DumpStacks(worker); }
  void Kill(int worker) override { python_->Kill(worker); }

  void End() override {
    python_->End();
    if (!IsClaimed()) events_->OnLastOutput(-1, output_.str());
  }

  absl::Status CompleteOwnReport(const std::vector<Case>& cases, bool one_whole_launch) override {
    return python_->CompleteOwnReport(cases, one_whole_launch);
  }

 private:
  bool IsClaimed() { return is_claimed_ = is_claimed_ || access(claim_file_.c_str(), F_OK) == 0; }

  // As a command: its cases are those of its own report, or else it is one case.
  void ReportWholeProgram(const ExitStatus& status) {
    std::vector<Case> results;
    if (access(report_.c_str(), F_OK) == 0) {
      for (Suite& suite : ReadJunitFile(report_))
        std::ranges::move(suite.cases, std::back_inserter(results));
    }
    for (Case& result : results) result.id = Cat(result.classname, ".", result.name);
    const bool has_reported_red =
        std::ranges::any_of(results, [](const Case& result) { return IsRed(result.outcome); });
    if (results.empty() || status.signal() != 0 || (!status.ok() && !has_reported_red)) {
      Case& whole = results.emplace_back(Case{label_, label_, label_.substr(label_.rfind(':') + 1),
                                              absl::ToDoubleSeconds(absl::Now() - began_)});
      (status.ok() ? whole.output : whole.detail.text) = output_.str();
      if (!status.ok()) {
        whole.outcome = status.signal() == 0 ? Outcome::kFailed : Outcome::kError;
        whole.detail.message = Cat("the program ", status.Describe());
      }
    }
    std::vector<CaseName> names;
    for (const Case& result : results)
      names.push_back({result.id, "", result.classname, result.name});
    events_->OnSuiteProperty(kRanWhole);
    const std::vector<size_t> plan = events_->OnCollected(0, names, false, 0);
    // If this run has no place for the failure, the exit code must still make it red.
    is_exit_accounted_for_ =
        std::ranges::any_of(plan, [&](size_t index) { return IsRed(results[index].outcome); });
    for (size_t index = 0; index < results.size(); ++index) {
      if (events_->OnStart(0, index)) events_->OnFinish(0, std::move(results[index]), "");
    }
    events_->OnDone(0);
  }

  std::unique_ptr<Adapter> python_;
  Supervisor& supervisor_;
  std::string label_;
  std::string claim_file_;
  std::string report_;
  Events* events_ = nullptr;
  absl::Time began_;
  BoundedText output_;
  bool is_claimed_ = false;
  bool has_reported_ = false;
  bool is_exit_accounted_for_ = false;
};

absl::StatusOr<std::unique_ptr<Adapter>> MakePyTestAdapter(Invocation invocation,
                                                           Supervisor& supervisor) {
  // This `sitecustomize` obeys the .pth files of the folder above its own.
  const fs::path folder = invocation.scratch / "python";
  RETURN_IF_ERROR(UnpackPythonPackage(folder));
  ASSIGN_OR_RETURN(const std::string hook, ReadFile(folder / "proctor/_wheel_site.py"));
  RETURN_IF_ERROR(WriteFile(folder / ".site/sitecustomize.py", hook));
  RETURN_IF_ERROR(
      WriteFile(folder / "proctor.pth", "import proctor._adopted; proctor._adopted.watch()\n"));
  Environment& environment = invocation.environment;
  PrependToList(environment, "PYTHONPATH", folder);
  PrependToList(environment, "PYTHONPATH", folder / ".site");
  environment["PROCTOR_ROOT"] = (fs::path(invocation.cwd) / "").parent_path();
  environment["PROCTOR_RUNNER_PID"] = Cat(getpid());
  environment["PROCTOR_CLAIM_FILE"] = invocation.scratch / "claimed";
  environment["XML_OUTPUT_FILE"] = invocation.scratch / "report.xml";
  environment.emplace("PYTHONUNBUFFERED", "1");
  // The main file may have done anything by the time that it starts its framework.
  invocation.warm_process.reset();
  ASSIGN_OR_RETURN(std::unique_ptr<Adapter> python,
                   AdapterMakers().at("unittest")(invocation, supervisor));
  return std::make_unique<PyTestAdapter>(std::move(python), environment, supervisor);
}

const RegisteredAdapter kPyTestAdapter("py_test", MakePyTestAdapter);

}  // namespace
}  // namespace proctor
