#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <vector>

namespace proctor {

// Chooses what each worker runs next. A worker goes through a range of neighbours, which share
// fixtures and compiled kernels, and then takes the back half of the range that would end last.
// A job that is long for the time that is left goes first.
class CaseDealer {
 public:
  // A case, or a group of them that must stay together.
  struct Job {
    std::vector<size_t> entries;
    bool begins_a_file = false;
    bool is_a_trial = false;        // The first of a function's parameters, which may go early.
    size_t parent = 0;              // The same for neighbours in one class, or else in one file.
    std::optional<double> seconds;  // As last time.
    uint64_t memory = 0;            // On the device.
  };

  explicit CaseDealer(std::vector<Job> jobs);

  // Prefers a job that needs at most `free_memory`. Null if none is left.
  const Job* Next(int worker, int workers, uint64_t free_memory);
  // The next of the worker's own range, if it is expected to take at most `seconds`.
  const Job* NextNeighbour(int worker, double seconds);
  // Of each case that `worker` ran, and whose time was not known.
  void NoteTime(int worker, double seconds);

  // How long the worker's case has run by now.
  void NoteRunning(int worker, double seconds) { running_[worker].seconds = seconds; }

  bool has_timed_a_case() const { return pace_of_all_.cases > 0; }
  // The mean time of those cases, were there so many more that took `seconds` together.
  double MeanWith(double seconds, int cases) const {
    return (pace_of_all_.seconds + seconds) / (pace_of_all_.cases + cases);
  }
  size_t jobs_left() const { return jobs_left_; }
  // `least_seconds` is what a case is taken to need, if its time is not known.
  double SecondsLeft(double least_seconds = 0) const;
  // Of a job that `worker` might run; none if nothing can be said yet.
  std::optional<double> Estimate(int worker, const Job& job) const;

 private:
  struct Range {
    size_t begin = 0;
    size_t end = 0;
  };
  struct Pace {
    double seconds = 0;
    double cases = 0;
  };

  struct Running {
    double seconds = 0;
    bool is_relieved = false;
  };

  // Where times are not known, the cases after a slow one are the likeliest to be slow too. The
  // worker takes over their range, and leaves its own.
  void RelieveASlowWorker(int worker, int workers);
  // A function that nobody has tried may be slow, and that is best known early. So the worker takes
  // the first case of each that is near, and goes on with those that prove slow.
  std::optional<size_t> NextTrial(int worker, size_t front);
  const Job* Take(size_t job);
  // Null if the range has no job left.
  std::optional<size_t> Front(int worker);
  void Steal(int thief);
  std::optional<size_t> LongestIfUrgent(int worker, int workers, uint64_t free_memory);

  std::vector<Job> jobs_;
  std::vector<bool> is_taken_;
  std::vector<size_t> longest_first_;  // Those whose time is known.
  size_t first_untaken_ = 0;           // In `longest_first_`.
  std::map<int, Range> ranges_;
  std::map<int, Pace> paces_;  // Recent cases count more.
  std::map<int, Running> running_;
  std::set<size_t> untried_functions_;
  std::map<int, size_t> trials_;  // What each worker runs as one, or has found slow.
  Pace pace_of_all_;
  // A file that nobody has begun may hold anything, and has its own kernels to compile. It counts
  // for this many more cases, so that each is begun early.
  double cases_for_a_file_ = 0;
  size_t jobs_left_;
  size_t unknown_cases_left_ = 0;
  double known_seconds_left_ = 0;
};

}  // namespace proctor
