#include "runner/audit/blind_spots.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <set>

#include "runner/base/text.h"
#include "runner/platform/arch.h"
#include "runner/platform/pattern.h"
#include "runner/platform/slice.h"
#include "runner/spec/framework.h"

namespace proctor {
namespace {

PossibleIds PossibleIdsOf(const SurveyedStep& step) {
  const Framework::Ids ids = FrameworkNamed(step.framework)->ids;
  if (ids == Framework::Ids::kDotted || step.framework == "command") {
    return {step.label, PossibleIds::Kind::kGoogleTest};
  }
  if (ids == Framework::Ids::kBelowLabel)
    return {step.label, PossibleIds::Kind::kAny, {step.label + "::"}};
  return {step.label, step.files.empty() ? PossibleIds::Kind::kAny : PossibleIds::Kind::kPaths,
          step.files};
}

// The file or the GoogleTest suite that an id or a pattern begins with, and the mark after it.
std::string_view HeadOf(std::string_view text) {
  if (const size_t scope = text.find("::"); scope != text.npos) return text.substr(0, scope + 2);
  return text.ends_with(".py") ? text : text.substr(0, text.find('.') + 1);
}

bool HasCasesOf(const Evidence& evidence, std::string_view head) {
  return !head.empty() && !evidence.StartingWith(head).empty();
}

bool IsAmongArchs(const std::string& arch, std::span<const std::string> archs) {
  return ArchMatches(arch, archs).value_or(false);
}

std::vector<std::string> UnreportedTestFiles(const fs::path& root, const Evidence& evidence) {
  std::vector<std::string> files;
  std::error_code error;
  fs::recursive_directory_iterator walk(root, fs::directory_options::skip_permission_denied, error);
  for (; !error && walk != fs::end(walk); walk.increment(error)) {
    const std::string name = walk->path().filename();
    if (name.starts_with('.') || name == "site-packages" || name == "node_modules") {
      walk.disable_recursion_pending();
    } else if (name.ends_with("_test.py") || (name.starts_with("test") && name.ends_with(".py"))) {
      const std::string path = walk->path().lexically_relative(root);
      if (!HasCasesOf(evidence, path)) files.push_back(path);
    }
  }
  return files;
}

class BlindSpots {
 public:
  BlindSpots(std::span<const MatchedPattern> patterns, const Evidence& evidence)
      : patterns_(patterns), open_(patterns.size()), evidence_(evidence), why_(patterns.size()) {
    std::iota(open_.begin(), open_.end(), 0);
  }

  std::vector<std::string> Find(const ProjectShape& project) && {
    std::map<std::string_view, const SurveyedStep*> missing;
    for (const SurveyedStep& step : project.steps) missing[step.label] = &step;
    BlameUnseenArchs(project.reports_are_complete);
    for (const ObservedStep& step : evidence_.steps) {
      const auto node = missing.extract(step.label);
      const SurveyedStep known = node ? *node.mapped() : SurveyedStep{step.label, step.framework};
      if (!step.complete) BlamePartialStep(step, known);
      BlameArchsThatItLacks(step, known);
    }
    BlameGroups();
    if (evidence_.steps.empty()) Blame("there is no report", [](size_t) { return true; });
    if (project.reports_are_complete) return std::move(why_);
    for (const ObservedStep& step : evidence_.steps) {
      for (const std::string& path : step.ignored) {
        if (HasCasesOf(evidence_, path.ends_with(".py") ? path : path + "/")) continue;
        BlameStep({step.label, step.framework, {path}}, Cat(step.label, " ignores ", path));
      }
      if (!step.chooses_cases) continue;
      BlameStep({step.label, step.framework},
                Cat("the command of ", step.label, " leaves cases out"));
    }
    if (missing.size() == project.steps.size()) {
      BlameWithoutBazel(project.roots);
    } else {
      for (const auto& [label, step] : missing) BlameStep(*step, Cat(label, " is in no report"));
    }
    return std::move(why_);
  }

 private:
  template <typename Predicate>
  void Blame(const std::string& why, Predicate could_match_there) {
    std::erase_if(open_, [&](size_t i) {
      if (could_match_there(i)) why_[i] = why;
      return !why_[i].empty();
    });
  }

  // Whether the step runner would give the pattern to such a step.
  bool Touches(size_t i, const PossibleIds& ids) const {
    const std::string& text = patterns_[i].pattern->text;
    const PatternKind kind = KindOf(text);
    // Most patterns name a file, and so cannot touch another.
    const auto is_near = [fixed = FixedPrefix(text)](std::string_view path) {
      return fixed.starts_with(path) || path.starts_with(fixed);
    };
    return (ids.paths.empty() || kind == PatternKind::kRegex || kind == PatternKind::kStep ||
            std::ranges::any_of(ids.paths, is_near)) &&
           HoldsForStep(patterns_[i].skip->steps, ids.label) && CouldTouch(text, ids);
  }

  template <typename Predicate>
  void BlameStep(const SurveyedStep& step, const std::string& why, Predicate is_in_doubt) {
    const PossibleIds ids = PossibleIdsOf(step);
    Blame(why, [&](size_t i) { return is_in_doubt(i) && Touches(i, ids); });
  }

  void BlameStep(const SurveyedStep& step, const std::string& why) {
    BlameStep(step, why, [](size_t) { return true; });
  }

  void BlamePartialStep(const ObservedStep& step, const SurveyedStep& known) {
    if (step.label.empty()) Blame("a report is of no known step", [](size_t) { return true; });
    if (!step.had_no_skips) return BlameStep(known, Cat(step.label, " ran only in part"));
    // A skip that was in force then is known not to touch the step. One that is newer may.
    BlameStep(known, Cat("--only-skipped did not start ", step.label), [&](size_t i) {
      const auto& [skip, pattern, cases] = patterns_[i];
      return skip->expect != Expect::kSkip || cases.empty() ||
             std::ranges::any_of(cases, [&](uint32_t index) {
               return !evidence_.cases[index].listed && !evidence_.cases[index].deselected;
             });
    });
  }

  // Cases, and whether they pass, differ between architectures.
  void BlameUnseenArchs(bool reports_are_complete) {
    std::set<std::string> items;
    for (const size_t i : open_) {
      items.insert(patterns_[i].skip->archs.begin(), patterns_[i].skip->archs.end());
    }
    for (const std::string& item : items) {
      const auto is_it = [&](const std::string& arch) { return IsAmongArchs(arch, {&item, 1}); };
      const auto lists_it = [&](size_t i) {
        return std::ranges::count(patterns_[i].skip->archs, item) > 0;
      };
      if (std::ranges::none_of(evidence_.archs, is_it)) {
        Blame(Cat("no report is from architecture ", item), lists_it);
      } else if (!reports_are_complete && !NamesOneArch(item)) {
        Blame(Cat("the reports may lack an architecture that is ", item, "; see --complete"),
              lists_it);
      }
    }
  }

  void BlameArchsThatItLacks(const ObservedStep& step, const SurveyedStep& known) {
    if (step.complete_on.empty()) return;
    for (const std::string& arch : evidence_.archs) {
      if (step.tried_on.contains(arch)) continue;
      const bool is_complete = step.complete_on.contains(arch);
      std::map<const Skip*, bool> holds;
      BlameStep(known, Cat(step.label, " was not tried in full on architecture ", arch),
                [&](size_t i) {
                  const auto& [skip, pattern, cases] = patterns_[i];
                  const bool needs_a_trial = skip->expect == Expect::kSkip && !cases.empty();
                  if (skip->archs.empty() || (is_complete && !needs_a_trial)) return false;
                  if (!holds.contains(skip)) holds[skip] = IsAmongArchs(arch, skip->archs);
                  return holds[skip];
                });
    }
  }

  // A file or a step that was skipped whole, or broke as it loaded, hides its cases. That does not
  // matter to a pattern that matches the whole of it.
  void BlameGroups() {
    for (const Observation& one : evidence_.cases) {
      if (open_.empty()) return;
      if (!one.needs_skip() || !evidence_.IsGroup(one)) continue;
      const ObservedStep& step = evidence_.steps[one.step];
      SurveyedStep group{step.label, step.framework};
      if (one.id != step.label) {
        group.files.emplace_back(one.id);
      } else if (step.case_count > 1 || step.framework == "command") {
        continue;
      }
      BlameStep(group, Cat(one.id, " did not get as far as its cases"), [&](size_t i) {
        return !std::ranges::binary_search(patterns_[i].cases, evidence_.IndexOf(one));
      });
    }
  }

  // Nothing lists the steps, so the files on disk must show that there are no others.
  void BlameWithoutBazel(std::span<const fs::path> roots) {
    if (open_.empty()) return;
    const auto in_a_file = std::ranges::find_if(
        evidence_.cases, [](const Observation& one) { return Contains(one.id, ".py"); });
    std::error_code ignored;
    const auto exists = [&](const fs::path& root, std::string_view id) {
      return fs::exists(root / id.substr(0, id.find("::")), ignored);
    };
    const auto root = std::ranges::find_if(roots, [&](const fs::path& folder) {
      return in_a_file != evidence_.cases.end() && exists(folder, in_a_file->id);
    });
    Blame("it may be for a step that is in no report", [&](size_t i) {
      const MatchedPattern& matched = patterns_[i];
      const std::string& text = matched.pattern->text;
      if (KindOf(text) == PatternKind::kStep) return matched.cases.empty() || text.ends_with("...");
      if (std::ranges::any_of(matched.skip->steps, [&](const std::string& steps) {
            return std::ranges::none_of(evidence_.steps, [&](const ObservedStep& step) {
              return StepMatches(steps, step.label);
            });
          })) {
        return true;
      }
      const std::string_view head = HeadOf(text);
      if (KindOf(text) != PatternKind::kRegex && FixedPrefix(head) == head) {
        if (HasCasesOf(evidence_, head)) return false;
        const bool names_a_file = Contains(head, ".py");
        if (!names_a_file && matched.cases.empty()) return true;
        if (names_a_file && root != roots.end()) return exists(*root, head);
      }
      return root == roots.end();
    });
    if (root == roots.end() || open_.empty()) return;
    for (const std::string& file : UnreportedTestFiles(*root, evidence_)) {
      BlameStep({evidence_.LabelOf(*in_a_file), "pytest", {file}}, Cat(file, " is in no report"));
    }
  }

  std::span<const MatchedPattern> patterns_;
  // The patterns that nothing has been blamed for yet.
  std::vector<size_t> open_;
  const Evidence& evidence_;
  std::vector<std::string> why_;
};

}  // namespace

std::vector<std::string> FindBlindSpots(std::span<const MatchedPattern> patterns,
                                        const Evidence& evidence, const ProjectShape& project) {
  return BlindSpots(patterns, evidence).Find(project);
}

}  // namespace proctor
