#include "runner/importer/runs.h"

#include <algorithm>

#include "absl/strings/str_join.h"
#include "re2/re2.h"
#include "runner/base/text.h"

namespace proctor {
namespace {

constexpr size_t kMostPaths = 64;
// A script that takes this many commands to follow gets no further paths.
constexpr int64_t kMostStatementsForPaths = 20'000;
constexpr size_t kMostPlatforms = 64;
// An error of the framework, a timeout, SIGABRT, SIGKILL and SIGSEGV.
constexpr int kOtherStatusesOfFailure[] = {2, 124, 134, 137, 139};

// A second try may add options, and write another report.
Words WithoutRetryOptions(Words words) {
  std::erase_if(words, [](const std::string& word) {
    static const LazyRE2 kOption = {
        R"(--(lf|last-failed\S*|lfnf\S*|rerun-failed|junit-?xml=.*)|-[vsq]+)"};
    return RE2::FullMatch(word, *kOption);
  });
  return words;
}

class Runner {
 public:
  Runner(Script& script, Remarks& problems) : script_(script), problems_(problems) {}

  PlatformRuns RunOn(const std::string& platform) {
    PlatformRuns runs{Lower(platform)};
    std::vector<Scenario> pending = {{.platform = platform}};
    for (int64_t statements = 0; !pending.empty();) {
      Scenario scenario = std::move(pending.back());
      pending.pop_back();
      const int64_t before = script_.statements + script_.surveyed_commands;
      Trace& trace = runs.traces.emplace_back(Shell(script_, scenario).Run());
      statements += script_.statements + script_.surveyed_commands - before;
      for (const Fragment& condition : trace.fragments) {
        if (condition.question.empty() || scenario.answers.contains(condition.question)) continue;
        if (runs.traces.size() + pending.size() < kMostPaths &&
            statements < kMostStatementsForPaths) {
          pending.emplace_back(scenario).answers[condition.question] = false;
        } else {
          problems_.try_emplace(
              condition.place, condition.text,
              "the script has too many paths, so what follows if this is false has no steps");
        }
        scenario.answers[condition.question] = true;
      }
      for (size_t i = 0; i < trace.calls.size(); ++i) FollowAFailure(scenario, trace, i);
      problems_.insert(trace.problems.begin(), trace.problems.end());
    }
    return runs;
  }

 private:
  struct AfterFailure {
    bool soft = false;
    int retries = 0;
    bool may_differ = false;
  };

  std::string Shown(const TestCall& call) const {
    return script_.symbols.Show(absl::StrJoin(call.command.words, " "));
  }

  // Runs the script again with this test failing each time, to see what the script makes of that.
  void FollowAFailure(Scenario scenario, Trace& passing, size_t index) {
    TestCall& call = passing.calls[index];
    const auto [known, is_new] = after_failure_.try_emplace(Cat(call.site, Shown(call)));
    if (is_new || known->second.may_differ) {
      const Words words = WithoutRetryOptions(call.command.words);
      const auto is_the_same = [&](const TestCall& other) {
        const Words own = WithoutRetryOptions(other.command.words);
        const bool reruns = own.size() < other.command.words.size() && own.size() <= words.size() &&
                            std::equal(own.begin(), own.end(), words.begin()) &&
                            RE2::PartialMatch(other.text, "--(lf|last-failed|rerun-failed)");
        return (own == words || reruns) && other.command.env == call.command.env &&
               other.command.cwd == call.command.cwd;
      };
      scenario.fails = [&](size_t at, const TestCall& other) {
        return at >= index && is_the_same(other);
      };
      const Trace failing = Shell(script_, scenario).Run();
      const auto tries = [&](const Trace& trace) {
        return std::ranges::count_if(trace.calls, is_the_same);
      };
      const auto ignores_it = [](const Trace& trace) {
        return trace.ignored_a_failure && trace.exit_status == 0;
      };
      bool soft = ignores_it(failing);
      // As in `|| [ $? -eq 1 ]`.
      for (const int status : kOtherStatusesOfFailure) {
        scenario.status_of_failure = status;
        if (soft && failing.verdict_may_differ) soft = ignores_it(Shell(script_, scenario).Run());
      }
      known->second = {
          .soft = soft,
          .retries = static_cast<int>(std::max<ptrdiff_t>(0, tries(failing) - tries(passing))),
          .may_differ = failing.verdict_may_differ};
      for (const TestCall& other : failing.calls) {
        const auto is_it = [&](const TestCall& usual) {
          return usual.site == other.site && Shown(usual) == Shown(other);
        };
        if (is_the_same(other) || std::ranges::any_of(passing.calls, is_it)) continue;
        problems_.try_emplace(other.place, other.text,
                              "it runs only after a test has failed, and has no step");
      }
      ListRepairs(passing, failing);
      for (const auto& [place, remark] : failing.problems) {
        if (!passing.problems.contains(place) &&
            RE2::PartialMatch(remark.reason, "loop|was not read"))
          problems_.try_emplace(place, remark);
      }
    }
    call.soft = known->second.soft;
    call.retries = known->second.retries;
  }

  // As in `python probe.py || pip install six`.
  void ListRepairs(const Trace& passing, const Trace& failing) {
    for (const int index : failing.calls.empty() ? std::set<int>() : failing.calls.back().needs) {
      const Fragment& fragment = failing.fragments[index];
      const std::string text = script_.symbols.Show(fragment.text);
      const bool repairs =
          fragment.kind == Fragment::Kind::kRequirements ||
          (fragment.kind >= Fragment::Kind::kPreparation && !LooksLikeTidying(text));
      if (repairs && std::ranges::count(passing.fragments, fragment.text, &Fragment::text) == 0) {
        problems_.try_emplace(fragment.place, text,
                              "it runs only after a test has failed, and no step runs it");
      }
    }
  }

  Script& script_;
  Remarks& problems_;
  std::map<std::string, AfterFailure> after_failure_;
};

}  // namespace

std::vector<PlatformRuns> RunEveryWay(Script& script, const Words& known_platforms,
                                      Remarks& problems) {
  Runner runner(script, problems);
  std::vector<PlatformRuns> all = {runner.RunOn("")};
  if (script.reads_platform) all.insert(all.begin(), runner.RunOn(kOtherPlatform));
  std::set<std::string> done = {"none", "vendors"};
  for (size_t before = 0; before != all.size();) {
    before = all.size();
    Words names(script.platforms.begin(), script.platforms.end());
    if (script.may_mean_any_platform)
      names.insert(names.end(), known_platforms.begin(), known_platforms.end());
    for (const std::string& name : names) {
      if (!done.insert(Lower(name)).second) continue;
      if (all.size() > kMostPlatforms) {
        problems.try_emplace({script.path, 1}, "",
                             Cat("the script names over ", kMostPlatforms, " platforms"));
        break;
      }
      all.push_back(runner.RunOn(name));
    }
  }
  const Scenario plain;
  Shell shell(script, plain);
  shell.Run();
  shell.ListUnreached(*script.tree, problems);
  return all;
}

}  // namespace proctor
