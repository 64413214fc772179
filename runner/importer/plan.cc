#include "runner/importer/plan.h"

#include <algorithm>
#include <list>

#include "absl/strings/str_join.h"
#include "re2/re2.h"
#include "runner/base/path.h"
#include "runner/importer/platform_steps.h"

namespace proctor {
namespace {

// A step, with the platforms that run it.
struct SharedStep {
  ImportedStep step;
  std::map<std::string, StepOverride> platforms;
};

Words ValuesOf(const ImportedStep& step, const std::string& attribute) {
  const auto found = step.attributes.find(attribute);
  return found == step.attributes.end() ? Words() : found->second;
}

std::string NameOfEntry(const std::string& entry) { return entry.substr(0, entry.find('=')); }

bool IsNamedPlatform(const std::string& platform) {
  return !platform.empty() && platform != kOtherPlatform;
}

// What a platform's file can add to `base` to make it `wanted`.
std::optional<StepOverride> OverrideFor(ImportedStep base, ImportedStep wanted) {
  StepOverride change;
  const Words env = ValuesOf(base, "env"), own_env = ValuesOf(wanted, "env");
  for (const std::string& entry : env) {
    if (std::ranges::count(own_env, NameOfEntry(entry), NameOfEntry) == 0) return std::nullopt;
  }
  for (const std::string& entry : own_env) {
    if (std::ranges::count(env, entry) > 0) continue;
    // It comes after the step's `env`, and would see that in place of the caller's.
    const auto is_read = [&](const std::string& other) {
      return Contains(entry, "${" + NameOfEntry(other) + ":");
    };
    if (std::ranges::any_of(env, is_read) || Contains(entry, "_BEFORE")) return std::nullopt;
    change.env.push_back(entry);
  }
  const Words flags = ValuesOf(base, "flags"), own = ValuesOf(wanted, "flags");
  if (own.size() < flags.size()) return std::nullopt;
  // The added options may stand between others, as long as each keeps its value.
  size_t start = std::ranges::mismatch(flags, own).in1 - flags.begin();
  const size_t added = own.size() - flags.size();
  if (added > 0 && start > 0 && !own[start].starts_with('-')) --start;
  if (!std::equal(flags.begin() + start, flags.end(), own.begin() + start + added) ||
      (added > 0 && (!own[start].starts_with('-') ||
                     (start < flags.size() &&
                      (!flags[start].starts_with('-') ||
                       std::count(flags.begin() + start, flags.end(), own[start]) > 0))))) {
    return std::nullopt;
  }
  change.flags.assign(own.begin() + start, own.begin() + start + added);
  for (ImportedStep* step : {&base, &wanted})
    step->attributes.erase("env"), step->attributes.erase("flags");
  return base == wanted ? std::optional(change) : std::nullopt;
}

// Takes away the scripts that each of the platform's steps sources, and no other's does.
Words TakeOwnSource(std::vector<ImportedStep>& steps, const std::list<SharedStep>& others) {
  const Words source = steps.empty() ? Words() : ValuesOf(steps.front(), "source");
  const auto is_plain = [](const std::string& line) {
    return !RE2::PartialMatch(line, R"(\$\{(?:[^P]|P[^R]))");
  };
  if (others.empty() || !std::ranges::all_of(source, is_plain) ||
      std::ranges::any_of(
          steps, [&](const ImportedStep& step) { return ValuesOf(step, "source") != source; }) ||
      std::ranges::any_of(others, [](const SharedStep& other) {
        return other.step.attributes.contains("source");
      })) {
    return {};
  }
  for (ImportedStep& step : steps) step.attributes.erase("source");
  return source;
}

void AddPlatformSteps(const std::string& platform, const std::vector<ImportedStep>& steps,
                      std::list<SharedStep>& shared) {
  std::vector<std::list<SharedStep>::iterator> homes(steps.size(), shared.end());
  for (const bool is_exact : {true, false}) {
    for (size_t i = 0; i < steps.size(); ++i) {
      for (auto other = shared.begin(); other != shared.end() && homes[i] == shared.end();
           ++other) {
        if (other->platforms.contains(platform) || other->step.name != steps[i].name) continue;
        const std::optional<StepOverride> change = other->step == steps[i] ? StepOverride()
                                                   : is_exact || !IsNamedPlatform(platform)
                                                       ? std::nullopt
                                                       : OverrideFor(other->step, steps[i]);
        if (!change) continue;
        other->platforms[platform] = *change;
        homes[i] = other;
      }
    }
  }
  for (size_t i = 0; i < steps.size(); ++i) {
    if (homes[i] != shared.end()) continue;
    const auto before = std::find_if(homes.begin() + i, homes.end(),
                                     [&](const auto& home) { return home != shared.end(); });
    shared.insert(before == homes.end() ? shared.end() : *before, {steps[i], {{platform, {}}}});
  }
}

// A platform with no file of its own has no list, so the step must skip itself there.
// Where the script matches names in part, as with `cuda*`, the step does too.
std::string PlatformGate(const SharedStep& shared, const std::vector<std::string>& platforms,
                         bool matches_in_part) {
  if (std::ranges::all_of(platforms, [&](const std::string& name) {
        return IsNamedPlatform(name) || shared.platforms.contains(name);
      }))
    return "";
  if (shared.platforms.contains(kOtherPlatform))
    return "[[ $PROCTOR_PLATFORM ]] || skip_step 'It runs only on a platform'\n";
  Words patterns, names;
  for (const auto& [name, change] : shared.platforms) {
    const std::string pattern = matches_in_part ? Cat("*", name, "*") : name;
    patterns.push_back(Cat("$PROCTOR_PLATFORM == ", name.empty() ? "''" : pattern));
    names.push_back(name.empty() ? "no platform" : name);
  }
  return Cat("[[ ", absl::StrJoin(patterns, " || "), " ]] || skip_step 'It runs only on ",
             absl::StrJoin(names, ", "), "'\n");
}

// Each test of the script sees the caller's variables that any of them is given.
std::set<std::string> VariablesOfTheCaller(const std::vector<PlatformRuns>& all,
                                           const Symbols& symbols) {
  std::set<std::string> names;
  for (const PlatformRuns& runs : all) {
    for (const Trace& trace : runs.traces) {
      for (const TestCall& call : trace.calls) {
        std::string text = absl::StrJoin(call.command.words, " ") + call.command.cwd;
        for (const auto& [name, value] : call.command.env) text += value;
        for (const Symbol& symbol : symbols.Within(text)) {
          if (symbol.fragment < 0) names.insert(symbol.name);
        }
      }
    }
  }
  std::erase_if(names, [](const std::string& name) {
    return RE2::FullMatch(name, "PROCTOR_.*|XML_LOG_DIR|PATH|PYTHONPATH|LD_LIBRARY_PATH");
  });
  return names;
}

bool NamesVariable(const ImportedStep& step, const std::string& name) {
  return std::ranges::any_of(step.attributes, [&](const auto& attribute) {
    return Contains(absl::StrJoin(attribute.second, " "), Cat("${", name, ":"));
  });
}

void AddOnce(Words& words, const std::string& word) {
  if (std::ranges::count(words, word) == 0) words.push_back(word);
}

}  // namespace

ImportPlan PlanImport(Script& script, const Words& known_platforms,
                      std::set<std::string> taken_names) {
  Findings findings;
  std::vector<PlatformRuns> all = RunEveryWay(script, known_platforms, findings.problems);
  const auto always_fails = [](const PlatformRuns& runs) {
    return std::ranges::all_of(runs.traces,
                               [](const Trace& trace) { return trace.exit_status != 0; });
  };
  const bool none_passes = std::ranges::all_of(all, always_fails);
  ImportPlan plan;
  std::list<SharedStep> shared;
  Words platforms;
  std::vector<ImportedStep> of_others;
  for (PlatformRuns& runs : all) {
    const bool is_named = std::ranges::count(script.platforms, runs.platform, Lower) > 0;
    if (always_fails(runs)) {
      // A script may refuse the platforms that it does not know.
      if (!none_passes && !is_named) continue;
      findings.problems.try_emplace(
          runs.traces.front().exit_place, "",
          Cat("the script fails here", none_passes ? "" : " on " + runs.platform,
              ", even if every test passes"));
    }
    std::vector<ImportedStep> steps = StepsOfAPlatform(runs.traces, script.symbols, findings);
    if (runs.platform == kOtherPlatform) of_others = steps;
    if (IsNamedPlatform(runs.platform)) {
      if (!is_named && !platforms.empty() && platforms.front() == kOtherPlatform &&
          steps == of_others)
        continue;
      plan.platforms[runs.platform].source = TakeOwnSource(steps, shared);
    }
    platforms.push_back(runs.platform);
    AddPlatformSteps(runs.platform, steps, shared);
  }

  std::set<std::string> inherited = VariablesOfTheCaller(all, script.symbols);
  std::erase_if(inherited, [&](const std::string& name) {
    return std::ranges::all_of(
        shared, [&](const SharedStep& one) { return NamesVariable(one.step, name); });
  });
  if (script.reads_platform) inherited.insert("PLATFORM");
  for (SharedStep& one : shared) {
    ImportedStep& step = one.step;
    const bool has_twin = std::ranges::count(shared, step.name, [](const SharedStep& other) {
                            return other.step.name;
                          }) > 1;
    const std::string& first = one.platforms.begin()->first;
    const std::string wanted = has_twin && one.platforms.size() == 1 && IsNamedPlatform(first)
                                   ? Cat(step.name, "_", first)
                                   : step.name;
    std::string name = wanted;
    for (int count = 2; !taken_names.insert(name).second; ++count) name = Cat(wanted, "_", count);
    ImportedStep& done = plan.steps.emplace_back(step);
    done.name = name;
    done.sourced_shell.insert(0, PlatformGate(one, platforms, script.may_mean_any_platform));
    for (auto& [platform, own] : plan.platforms) {
      const auto change = one.platforms.find(platform);
      if (change == one.platforms.end()) {
        own.skips.push_back(name);
      } else if (change->second != StepOverride()) {
        own.overrides[change->second].push_back(name);
        // A platform's file sees only the variables that the step gets.
        const std::string text =
            absl::StrJoin(change->second.env, " ") + absl::StrJoin(change->second.flags, " ");
        re2::StringPiece rest(text);
        for (std::string variable; RE2::FindAndConsume(&rest, R"(\$\{(\w+))", &variable);) {
          if (!variable.starts_with("PROCTOR_")) AddOnce(done.attributes["inherit_env"], variable);
        }
      }
    }
    for (const std::string& variable : inherited) AddOnce(done.attributes["inherit_env"], variable);
    if (findings.shares_files)
      AddOnce(done.attributes["locks"], fs::path(script.path).replace_extension());
    // The script had no sandbox, and no limit of five minutes.
    done.attributes["tags"] = {"no-sandbox"};
    done.attributes.try_emplace("timeout", Words{"eternal"});
  }
  plan.problems = std::move(findings.problems);
  for (const auto& [place, remark] : findings.wanted) {
    if (!findings.used.contains(place)) plan.problems.try_emplace(place, remark);
  }
  plan.notes = std::move(findings.notes);
  return plan;
}

}  // namespace proctor
