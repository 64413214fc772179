#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "runner/step/expectations.h"
#include "runner/step/scheduler_commands.h"

namespace proctor {

// The results of a step's cases across its launches. Each case has an entry, which is closed once.
class CaseResults {
 public:
  // In place of an entry: the case is not this run's; the platform keeps it from running.
  static constexpr size_t kNoEntry = -1, kExcluded = -2;

  // What else a try's process has to say.
  struct Context {
    bool follows_other_cases = false;
    // It ran out of memory after another case had failed, which may have kept that memory.
    bool was_crowded_out = false;
  };

  CaseResults(const Step& step, Expectations& expectations, SchedulerCommands& commands)
      : step_(step), expectations_(expectations), commands_(commands) {}

  // Whether the framework may import the file. Records a platform's skip of it.
  bool AdmitFile(const CaseName& file);
  // With `never_again`, the file is not imported by later launches.
  void RecordGroup(const CaseName& group, Case result, bool never_again);
  // Keeps it if a skip could be about it.
  void RecordAbsence(AbsentCase absent);

  // Returns each case's entry. The first launch decides which cases the step has.
  absl::StatusOr<std::vector<size_t>> Enter(const std::vector<CaseName>& cases);
  void EndLaunch() { admits_cases_ = !has_collected_; }
  bool has_collected() const { return has_collected_; }

  // The open entries for the next launch. Cases that the platform skips come last, by themselves.
  std::vector<size_t> OpenEntries() const;
  // The same, or the first of them if each case has a process of its own.
  std::vector<size_t> NextBatch() const;
  bool isolates_cases() const { return step_.spec.isolate; }
  bool HasRetries(size_t entry) const { return entries_[entry].retries > 0; }
  // Empty if the case may run apart from all others.
  std::string GroupOf(size_t entry) const {
    return name(entry).has_dependencies && name(entry).group.empty() ? " " : name(entry).group;
  }
  bool IsOpen(size_t entry) const { return entries_[entry].open; }
  size_t entry_count() const { return entries_.size(); }
  size_t position(size_t entry) const { return entries_[entry].position; }
  // Between these, a launch has the entry or its result, and giving up on cases passes it over.
  void HandOut(size_t entry) { entries_[entry].is_handed_out = true; }
  void TakeBack(size_t entry) { entries_[entry].is_handed_out = false; }
  // Its try does not count. The case gets a property that says so.
  void RecordCrowdedOut(size_t entry, const std::string& why);
  bool IsSkippedByPlatform(size_t entry) const {
    return Expectations::Skips(entries_[entry].match);
  }
  const CaseName& name(size_t entry) const { return entries_[entry].name; }
  bool HasPassed(size_t entry) const { return entry < entries_.size() && entries_[entry].passed; }

  // Whether recording this would close the entry as red.
  bool WouldFail(size_t entry, const Case& result) const;
  // Closes the entry, unless it is to be tried again. Returns whether the try counts.
  bool Record(size_t entry, Case result, Context context);
  void Abandon(size_t entry, Outcome outcome, const std::string& why);
  // Closes the open entries, or only those of one class.
  void Abandon(Outcome outcome, const std::string& why,
               const std::optional<std::string>& classname = {});
  void AddStepError(const std::string& name, Detail detail);
  // An error that no entry of the platform excuses.
  void Refuse(const std::string& why);
  // A step with no case is red, as under the bare framework, unless something explains it.
  void AccountForNoCase();

  // With those that launches have seen and not yet recorded.
  int failures() const { return failures_ + unrecorded_failures_; }
  void NoteFailure(size_t entry) {
    ++unrecorded_failures_;
    last_failure_ = name(entry).id;
  }
  void ForgetFailures(int count) { unrecorded_failures_ -= count; }
  const std::string& last_failure() const { return last_failure_; }
  size_t closed_count() const { return closed_count_; }
  bool left_cases_out() const { return left_cases_out_; }
  std::vector<Case> TakeCases() { return std::move(cases_); }
  std::vector<AbsentCase> TakeAbsences() { return std::move(absent_); }

 private:
  struct Entry {
    CaseName name;
    std::optional<SkipMatch> match;
    int retries = 0;
    std::vector<Attempt> attempts;
    bool open = true;
    bool passed = false;
    bool is_handed_out = false;
    std::string crowded_out_by;
    bool failed_alone = false;  // In one of its tries, the process was not to blame.
    size_t position = 0;        // In `cases_`.
  };

  // The entries of one kind in order, of which those before `first_open` are closed.
  struct Queue {
    std::vector<size_t> entries;
    size_t first_open = 0;
  };

  absl::Status TellMatcher(const std::vector<CaseName>& cases);
  // Enters those that `found` has no entry for.
  void EnterNew(const std::vector<CaseName>& cases, const std::vector<size_t>& pairs,
                std::vector<size_t>& found);
  void PutInOrderAsked();
  void Close(Entry& entry, Case result);

  const Step& step_;
  Expectations& expectations_;
  SchedulerCommands& commands_;
  std::vector<Entry> entries_;
  std::array<Queue, 2> queues_;  // The second is of the cases that the platform skips.
  // What the first launch collected, and the entries of those.
  std::vector<CaseName> collected_;
  std::vector<size_t> collected_entries_;
  std::vector<std::string> deselected_ids_;
  absl::flat_hash_set<std::string> absent_ids_;
  std::vector<AbsentCase> absent_;
  absl::flat_hash_set<std::string> recorded_groups_;
  absl::flat_hash_set<std::string> barred_files_;
  std::vector<Case> cases_;
  bool has_collected_ = false;
  bool admits_cases_ = true;
  bool left_cases_out_ = false;
  bool explains_no_case_ = false;
  int awaiting_retry_ = 0;
  int failures_ = 0;
  int unrecorded_failures_ = 0;
  size_t closed_count_ = 0;
  std::string last_failure_;
};

}  // namespace proctor
