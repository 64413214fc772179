#include "runner/importer/build_text.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/str_join.h"
#include "re2/re2.h"
#include "runner/base/path.h"
#include "runner/init/starlark_writer.h"

namespace proctor {
namespace {

constexpr size_t kWidestLine = 160;
// The letters that each step must save, for defaults of their own to be worth a name.
constexpr size_t kLeastShared = 30;
constexpr size_t kShortestSharedCommand = 6;

bool IsNoList(const std::string& attribute) {
  return RE2::FullMatch(attribute, "build_dir|cwd|paths_prefix|root|timeout|soft|retries");
}

// In these, the order of the items means nothing.
bool IsUnordered(const std::string& attribute) {
  return RE2::FullMatch(attribute, "data|env|inherit_env|locks|tags|unset_env");
}

StepAttributes SharedBy(std::span<ImportedStep* const> steps) {
  StepAttributes shared = steps.front()->attributes;
  for (const char* own : {"paths", "soft", "retries"}) shared.erase(own);
  for (auto& [name, items] : shared) {
    for (const ImportedStep* step : steps) {
      const auto found = step->attributes.find(name);
      const Words own = found == step->attributes.end() ? Words() : found->second;
      if (IsUnordered(name)) {
        // An entry that keeps the caller's value must stay before the one that replaces it.
        const bool has_order = std::ranges::any_of(
            own, [](const std::string& item) { return Contains(item, "_BEFORE="); });
        std::erase_if(items, [&](const std::string& item) {
          return has_order || std::ranges::count(own, item) == 0;
        });
        continue;
      }
      size_t size = std::ranges::mismatch(items, own).in1 - items.begin();
      // An option stays with its value.
      if (name == "flags" && size > 0 && size < own.size() && !own[size].starts_with('-') &&
          !own[size].starts_with("$("))
        --size;
      const bool is_too_short = name == "command" && size < kShortestSharedCommand;
      items.resize((name == "launcher" && items != own) || is_too_short ? 0 : size);
    }
  }
  std::erase_if(shared, [](const auto& attribute) { return attribute.second.empty(); });
  return shared;
}

size_t LettersOf(const StepAttributes& attributes) {
  size_t letters = 0;
  for (const auto& [name, items] : attributes)
    letters += name.size() + absl::StrJoin(items, "    ").size();
  return letters;
}

void RemoveShared(const StepAttributes& shared, StepAttributes& own) {
  for (const auto& [name, items] : shared) {
    Words& rest = own[name];
    for (const std::string& item : items) rest.erase(std::ranges::find(rest, item));
    if (rest.empty()) own.erase(name);
  }
}

// Takes the folder that holds all the steps' paths off them.
std::string TakePathsPrefix(std::span<ImportedStep* const> steps) {
  std::vector<std::string*> paths;
  for (ImportedStep* step : steps) {
    if (!step->attributes.contains("paths")) continue;
    for (std::string& path : step->attributes["paths"]) paths.push_back(&path);
  }
  if (paths.size() < 2) return "";
  std::string folder = paths.front()->substr(0, paths.front()->find("::"));
  const auto is_inside = [&](const std::string* path) { return path->starts_with(folder + "/"); };
  while (!folder.empty() && (!std::ranges::all_of(paths, is_inside) ||
                             std::ranges::count(folder, '{') != std::ranges::count(folder, '}'))) {
    folder = Cat(FolderOf(folder));
  }
  for (std::string* path : paths) path->erase(0, folder.empty() ? 0 : folder.size() + 1);
  return folder;
}

class BuildWriter {
 public:
  BuildWriter(std::vector<ImportedStep> steps, const std::string& old_text)
      : steps_(std::move(steps)), old_text_(old_text) {}

  std::string Write(Symbols& symbols) && {
    std::map<std::string, std::vector<ImportedStep*>> by_rule;
    for (ImportedStep& step : steps_) by_rule[step.rule].push_back(&step);
    std::set<std::string> loads;
    for (auto& [rule, steps] : by_rule) {
      loads.insert(rule);
      if (steps.size() < 2) continue;
      loads.insert("step_defaults");
      StepAttributes shared = SharedBy(steps);
      const std::string name = FreeName(absl::AsciiStrToUpper(rule.substr(0, rule.find('_'))));
      Share(steps, name, "", shared);
      if (std::string prefix = TakePathsPrefix(steps); !prefix.empty())
        defaults_.back().attributes["paths_prefix"] = {prefix};
      ShareInRuns(steps, name);
    }
    NameVariables(symbols);
    std::erase_if(
        loads, [&](const std::string& name) { return Contains(old_text_, StarlarkString(name)); });
    std::string text;
    if (!loads.empty())
      Append(text, "load(\"@rules_proctor//rules:defs.bzl\", \"", absl::StrJoin(loads, "\", \""),
             "\")\n\n");
    for (size_t i = 0; i < variables_.size(); ++i) {
      Append(text, variables_[i].second, " = ", Expression(variables_[i].first, i),
             i + 1 < variables_.size() ? "\n" : "\n\n");
    }
    for (const ImportedStep& defaults : defaults_) {
      Append(text, Call(Cat(defaults.name, " = step_defaults"), ArgumentsOf(defaults), true), "\n");
    }
    for (const ImportedStep& step : steps_) {
      Words arguments = ArgumentsOf(step);
      arguments.insert(arguments.begin(), Cat("name = ", StarlarkString(step.name)));
      text += Call(step.rule, arguments, false);
    }
    return text;
  }

 private:
  std::string FreeName(const std::string& wanted) {
    std::string name = wanted;
    for (int count = 2; RE2::PartialMatch(old_text_, Cat(R"((?m)^)", name, R"(\s*=)")) ||
                        !names_.insert(name).second;
         ++count) {
      name = Cat(wanted, "_", count);
    }
    return name;
  }

  void Share(std::span<ImportedStep* const> steps, const std::string& name,
             const std::string& parent, const StepAttributes& shared) {
    defaults_.push_back({.name = name, .attributes = shared});
    if (!parent.empty()) defaults_of_[name] = parent;
    for (ImportedStep* step : steps) {
      RemoveShared(shared, step->attributes);
      defaults_of_[":" + step->name] = name;
    }
  }

  // As after an `export` in the middle of the script.
  void ShareInRuns(std::span<ImportedStep* const> steps, const std::string& parent) {
    for (size_t start = 0; start < steps.size();) {
      size_t count = 1;
      while (start + count < steps.size() &&
             LettersOf(SharedBy(steps.subspan(start, count + 1))) >= kLeastShared)
        ++count;
      const std::span<ImportedStep* const> run = steps.subspan(start, count);
      const bool is_worth_it = count > 1 && LettersOf(SharedBy(run)) * (count - 1) >= kWidestLine;
      if (is_worth_it) {
        const std::string name = FreeName(parent.substr(0, parent.find('_')));
        Share(run, name, parent, SharedBy(run));
        ShareInRuns(run, name);
      }
      start += is_worth_it ? count : 1;
    }
  }

  // A caller's variable with its default gets a name, if it is written more than once.
  void NameVariables(Symbols& symbols) {
    std::string all;
    for (const std::vector<ImportedStep>* group : {&defaults_, &steps_}) {
      for (const ImportedStep& step : *group) {
        for (const auto& [name, items] : step.attributes)
          Append(all, absl::StrJoin(items, "\n"), "\n");
      }
    }
    for (const Symbol& symbol : std::vector(symbols.all().begin(), symbols.all().end())) {
      if (symbol.name.empty() || symbol.fallback.empty() || symbol.fragment >= 0) continue;
      const std::string text = StepWord(symbols.Mark(symbol), symbols);
      const size_t first = all.find(text);
      if (first == all.npos || all.find(text, first + 1) == all.npos ||
          std::ranges::count(variables_, text, &Exports::value_type::first) > 0)
        continue;
      variables_.emplace_back(text, FreeName(absl::AsciiStrToUpper(symbol.name)));
    }
    std::ranges::stable_sort(variables_, {},
                             [](const auto& variable) { return variable.first.size(); });
  }

  // With the first `count` of the variables.
  std::string Expression(const std::string& text, size_t count) const {
    while (count-- > 0) {
      const auto& [value, name] = variables_[count];
      const size_t at = text.find(value);
      if (at == text.npos) continue;
      const std::string after = text.substr(at + value.size());
      return Cat(at == 0 ? "" : Expression(text.substr(0, at), count) + " + ", name,
                 after.empty() ? "" : " + " + Expression(after, count + 1));
    }
    return StarlarkString(text);
  }

  Words ArgumentsOf(const ImportedStep& step) const {
    Words arguments;
    if (const auto defaults = defaults_of_.find(step.rule.empty() ? step.name : ":" + step.name);
        defaults != defaults_of_.end()) {
      arguments.push_back("defaults = " + defaults->second);
    }
    const size_t first = arguments.size();
    for (const auto& [name, values] : step.attributes) {
      Words items;
      for (const std::string& value : values) {
        const size_t equals = name == "env" ? value.find('=') : value.npos;
        items.push_back(name == "soft" || name == "retries" ? value
                        : equals == value.npos
                            ? Expression(value, variables_.size())
                            : Cat(StarlarkString(value.substr(0, equals)), ": ",
                                  Expression(value.substr(equals + 1), variables_.size())));
      }
      const std::string value = IsNoList(name)
                                    ? items.front()
                                    : Bracketed(items, name == "env" ? "{}" : "[]", name.size());
      arguments.insert(
          name == "paths" || name == "command" ? arguments.begin() + first : arguments.end(),
          Cat(name, " = ", value));
    }
    return arguments;
  }

  // Fills each line.
  static std::string Bracketed(const Words& items, std::string_view brackets, size_t margin) {
    const std::string flat = absl::StrJoin(items, ", ");
    if (margin + flat.size() + 10 <= kWidestLine)
      return Cat(brackets.substr(0, 1), flat, brackets.substr(1));
    std::string text(brackets.substr(0, 1));
    size_t width = kWidestLine;
    for (const std::string& item : items) {
      const bool fits = width + item.size() + 2 <= kWidestLine * 3 / 4;
      Append(text, fits ? " " : "\n        ", item, ",");
      width = (fits ? width + 1 : 8) + item.size() + 1;
    }
    return Cat(text, "\n    ", brackets.substr(1));
  }

  static std::string Call(const std::string& function, const Words& arguments, bool is_tall) {
    const std::string flat = Cat(function, "(", absl::StrJoin(arguments, ", "), ")\n");
    if (!is_tall && flat.size() <= kWidestLine) return flat;
    // The name and the defaults stay on the first line of a step.
    const size_t kept =
        is_tall ? 0 : 1 + (arguments.size() > 1 && arguments[1].starts_with("defaults"));
    std::string text = Cat(function, "(");
    for (size_t i = 0; i < arguments.size(); ++i)
      Append(text, i > 0 && i < kept ? " " : "\n    ", arguments[i], ",");
    return text + "\n)\n";
  }

  std::vector<ImportedStep> steps_;
  const std::string& old_text_;
  // These have no rule.
  std::vector<ImportedStep> defaults_;
  // By the name of defaults, or by a colon and the name of a step.
  std::map<std::string, std::string> defaults_of_;
  Exports variables_;
  std::set<std::string> names_;
};

}  // namespace

std::string StepsForBuildFile(std::vector<ImportedStep> steps, Symbols& symbols,
                              const std::string& old_text) {
  return BuildWriter(std::move(steps), old_text).Write(symbols);
}

}  // namespace proctor
