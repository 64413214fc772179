#pragma once

#include <optional>
#include <string>
#include <vector>

#include "runner/junit/model.h"
#include "runner/process/spawn.h"

namespace proctor {

// A case as its framework names it.
struct CaseName {
  std::string id;
  std::string alias;  // The framework's own id, where that differs.
  std::string classname;
  std::string name;
  std::string fingerprint;        // Of its parameters, and the same in each process.
  bool has_dependencies = false;  // It needs another case's result, or another needs its.
  std::string group;  // Cases of one group run in one of the step's `workers`, in order.
  bool shares_parameters = false;  // With its neighbours, for a fixture that outlives it.
};

// Types of a result's detail. The first two stand for cases that never ran.
inline constexpr char kCollectionFailed[] = "collection";
inline constexpr char kSetUpFailed[] = "set-up";
inline constexpr char kSharedTearDownFailed[] = "tear-down";
inline constexpr char kDependencyUnmet[] = "dependency";
inline constexpr char kEndedTheSession[] = "exit";

// A case's property: how many of its subtests skipped themselves, where others ran.
inline constexpr char kSkippedSubtests[] = "proctor_skipped_subtests";

using Property = Properties::value_type;

enum class Phase { kSetUp, kCall, kTearDown };

// What one of a step's `workers` may ask. It waits for Adapter::Answer.
enum class Question {
  kNextCase,  // The answer is its index, or none.
  kTurn,      // Whether that case may begin.
  kIsLast,    // Whether no other worker will run a case.
};

// What a framework's processes report during one launch. A worker is one of those processes; a
// launcher's ranks each run every case, and xdist's workers share them out. A result needs
// no names.
class Events {
 public:
  virtual ~Events() = default;

  // Returns whether to import the file. An empty id says that collection is over.
  virtual bool OnFile(int worker, const CaseName& file) = 0;
  // A file or other group was skipped or broken as a whole.
  virtual void OnGroupResult(const CaseName& group, Case result) = 0;
  // The framework's settings or hooks left out a case, or a file or folder of them.
  virtual void OnAbsent(AbsentCase absent) = 0;
  // Before OnCollected, which then returns nothing: the worker will ask for each case.
  virtual void OnAsksForEachCase() = 0;
  virtual void OnQuestion(int worker, Question question) = 0;
  // Before OnFinish: the case's peak on the device, and what its process still holds there.
  virtual void OnDeviceMemory(uint64_t peak, uint64_t held) = 0;
  // Returns the indexes of the cases to run, which the later events use.
  virtual std::vector<size_t> OnCollected(int worker, const std::vector<CaseName>& cases,
                                          bool shares_cases, int max_failures) = 0;
  // The worker's cases that passed in an earlier launch.
  virtual std::vector<size_t> PassedEarlier(int worker) const = 0;
  // Returns whether the case may begin. A worker that can wait is otherwise left waiting.
  virtual bool OnStart(int worker, size_t index) = 0;
  virtual void OnPhase(int worker, Phase phase) = 0;
  // The running case has failed, though it has not ended.
  virtual void OnFailure(int worker) = 0;
  // The framework itself tries the case again.
  virtual void OnFailedAttempt(int worker, Case result) = 0;
  // Returns whether to go on. `device_fault` is what broke the device, if anything has.
  virtual bool OnFinish(int worker, Case result, std::string device_fault) = 0;
  // The framework's last word on a case that has finished.
  virtual void OnCorrection(int worker, size_t index, Outcome outcome, Detail detail) = 0;
  virtual void OnProperty(int worker, size_t index, Property property) = 0;
  virtual void OnSuiteProperty(Property property) = 0;
  virtual void OnDone(int worker) = 0;
  // The worker's process ended before it was done.
  virtual void OnLost(int worker, std::optional<ExitStatus> status) = 0;
  // As the launch ends: what it printed since its case began, or between cases since the last one.
  // Worker -1 stands for the launch as a whole.
  virtual void OnLastOutput(int worker, std::string output) = 0;
  virtual void OnWarning(const std::string& warning) = 0;
  // The step cannot give a true result, and must end.
  virtual void OnRefusal(const std::string& why) = 0;
  // In a step with several `workers`, before any case: all must run in one process.
  virtual void OnNeedsOneWorker(const std::string& why) = 0;
};

}  // namespace proctor
