#include "runner/aggregate/partition_check.h"

#include <algorithm>
#include <map>

#include "absl/strings/str_join.h"
#include "runner/base/text.h"

namespace proctor {
namespace {

constexpr char kPartFaultSuite[] = "(partition)";
constexpr char kPartFaultType[] = "partition";

// The parts that were cut from one set of steps, by number.
using Division = std::map<int, std::vector<const PartRecord*>>;

Case PartFault(std::string name, std::string message) {
  return {.classname = kPartFaultSuite,
          .name = std::move(name),
          .outcome = Outcome::kError,
          .detail = {kPartFaultType, std::move(message)}};
}

// One platform's parts.
class PlatformPartsCheck {
 public:
  PlatformPartsCheck(const std::string& platform, const std::vector<PartRecord>& parts,
                     const std::set<std::pair<std::string, std::string>>& seen)
      : suite_{.name = kPartFaultSuite, .step = {.platform = platform, .partial = true}} {
    std::map<std::pair<std::string, int>, Division> divisions;
    for (const PartRecord& part : parts) {
      if (part.platform != platform) continue;
      if (part.count == 0) {
        Fault("record",
              "the record of a part is damaged, or from a later proctor; run the same version in "
              "every job");
        continue;
      }
      divisions[{part.plan, part.count}][part.number].push_back(&part);
      CheckSteps(part, seen);
    }
    for (const auto& [key, division] : divisions) CheckNumbers(division, key.second);
    // Whole runs of different targets may be merged.
    if (divisions.size() > 1 && (lacks_a_part_ || ShareAStep(divisions))) {
      Fault(
          "steps",
          "the parts were cut from different sets of steps; give every job the same commit, "
          "targets, filters, history and number of parts, and merge no results of an earlier run");
    }
  }

  Suite Finish() && { return std::move(suite_); }

 private:
  static std::string Title(int number, int count) { return Cat("part ", number, " of ", count); }

  static bool ShareAStep(const std::map<std::pair<std::string, int>, Division>& divisions) {
    std::set<std::string_view> steps;
    for (const auto& [key, division] : divisions) {
      for (const auto& [number, copies] : division) {
        for (const std::string& step : copies.front()->steps) {
          if (!steps.insert(step).second) return true;
        }
      }
    }
    return false;
  }

  void CheckNumbers(const Division& division, int count) {
    for (int number = 1; number <= count; ++number) {
      const std::string title = Title(number, count);
      if (const auto copies = division.find(number); copies == division.end()) {
        lacks_a_part_ = true;
        Fault(title, Cat(title, " is missing; see whether its job ran and kept its JUnit files"));
      } else if (copies->second.size() > 1) {
        Fault(title, Cat(title, " is there ", copies->second.size(),
                         " times; merge each job's results once"));
      }
    }
  }

  void CheckSteps(const PartRecord& part,
                  const std::set<std::pair<std::string, std::string>>& seen) {
    for (const std::string& step : part.steps) {
      if (seen.contains({part.platform, step})) continue;
      Fault(step,
            Cat(Title(part.number, part.count), " ran ", step,
                ", whose results are missing; keep each part's files in a folder of its own"));
    }
  }

  void Fault(std::string name, std::string message) {
    suite_.cases.push_back(PartFault(std::move(name), std::move(message)));
  }

  Suite suite_;
  bool lacks_a_part_ = false;
};

}  // namespace

bool PartitionCheck::Take(const Suite& suite) {
  if (!suite.step.label.empty()) {
    platforms_and_steps_.emplace(suite.step.platform, suite.step.label);
    return false;
  }
  if (std::optional<PartRecord> part = PartRecordOf(suite)) {
    records_.push_back(suite);
    parts_.push_back(*std::move(part));
    return true;
  }
  return suite.name == kPartFaultSuite && std::ranges::all_of(suite.cases, [](const Case& result) {
           return result.detail.type == kPartFaultType;
         });
}

Suite PartitionCheck::Record(PartRecord part) const {
  for (const auto& [platform, step] : platforms_and_steps_) {
    if (platform == part.platform) part.steps.push_back(step);
  }
  return PartRecordAsSuite(part);
}

std::vector<Suite> PartitionCheck::Faults() const {
  std::set<std::string> platforms;
  for (const PartRecord& part : parts_) platforms.insert(part.platform);
  std::vector<Suite> faults;
  for (const std::string& platform : platforms) {
    Suite suite = PlatformPartsCheck(platform, parts_, platforms_and_steps_).Finish();
    if (!suite.cases.empty()) faults.push_back(std::move(suite));
  }
  std::set<std::string> commits;
  for (const Suite& record : records_) commits.insert(record.run.commit);
  commits.erase("");
  if (commits.size() > 1) {
    faults.push_back(
        {.name = kPartFaultSuite,
         .step = {.platform = parts_.front().platform, .partial = true},
         .cases = {PartFault(
             "commits",
             Cat("the parts are of different commits: ", absl::StrJoin(commits, ", "),
                 "; give every job the same commit, and merge no results of an earlier run"))}});
  }
  return faults;
}

bool PartitionCheck::HasPartsOf(const std::string& platform) const {
  return std::ranges::count(parts_, platform, &PartRecord::platform) > 0;
}

std::vector<std::string> PartitionCheck::LeftOut() const {
  std::set<std::string> steps;
  for (const PartRecord& part : parts_) steps.insert(part.left_out.begin(), part.left_out.end());
  for (const auto& [platform, step] : platforms_and_steps_) steps.erase(step);
  return {steps.begin(), steps.end()};
}

}  // namespace proctor
