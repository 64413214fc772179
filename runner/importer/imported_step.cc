#include "runner/importer/imported_step.h"

#include <algorithm>

#include "absl/strings/str_join.h"
#include "re2/re2.h"
#include "runner/base/shell_words.h"
#include "runner/base/text.h"
#include "runner/spec/expand.h"

namespace proctor {
namespace {

// Other names for the values that variables had before they were set again.
using Aliases = std::map<std::pair<std::string, int>, std::string>;

std::string Reference(const Symbol& symbol, const Aliases& aliases, const std::string& fallback,
                      const char* if_unset) {
  const auto alias = aliases.find({symbol.name, symbol.fragment});
  return Cat("${", alias == aliases.end() ? symbol.name : alias->second,
             !fallback.empty()    ? ":-"
             : symbol.must_be_set ? ""
                                  : if_unset,
             fallback, "}");
}

std::string ForTheRunner(const std::string& text, const Symbols& symbols, const Aliases& aliases,
                         bool is_word = true) {
  return symbols.Replace(
      text,
      [&](const Symbol& symbol) {
        const std::string inner = ForTheRunner(symbol.fallback, symbols, aliases, false);
        if (!symbol.name.empty()) return Reference(symbol, aliases, inner, ":-");
        return is_word && text.size() == kMarkSize ? Cat("$(words ", inner, ")") : inner;
      },
      EscapeDollars);
}

std::string ForBash(const std::string& text, const Symbols& symbols, const Aliases& aliases) {
  return symbols.Replace(text, [&](const Symbol& symbol) {
    const std::string inner = ForBash(EscapeInDoubleQuotes(symbol.fallback), symbols, aliases);
    return symbol.name.empty() ? inner : Reference(symbol, aliases, inner, "");
  });
}

std::string ProjectOf(const std::string& requirement) {
  std::string name;
  if (!RE2::FullMatch(requirement, R"(([A-Za-z0-9][\w.-]*)(?:[\[<>=!~;@( ].*)?)", &name))
    return requirement;
  RE2::GlobalReplace(&name, "[-_.]+", "_");
  return Lower(name);
}

class StepBuilder {
 public:
  StepBuilder(const Trace& trace, const TestCall& call, const std::vector<Gate>& gates,
              Symbols& symbols)
      : trace_(trace),
        call_(call),
        gates_(gates),
        symbols_(symbols),
        command_(ToStepCommand(call.command, symbols)) {}

  std::optional<ImportedStep> Build(std::set<int>& used) && {
    // A variable that the step is given as it is needs no entry.
    std::erase_if(command_.env, [&](const auto& entry) {
      const Symbol* symbol = symbols_.Sole(entry.second);
      const bool is_callers = symbol != nullptr && symbol->name == entry.first &&
                              symbol->fallback.empty() && symbol->fragment < 0;
      if (is_callers) inherited_.insert(entry.first);
      if (is_callers) exported_.insert(entry.first);
      return is_callers;
    });
    std::set<int> first;
    for (const Gate& gate : gates_) first.insert(gate.fragment);
    for (const int index : call_.needs) {
      if (At(index).kind == Fragment::Kind::kSource) first.insert(index);
      if (At(index).kind == Fragment::Kind::kRequirements) AddRequirements(At(index));
    }
    for (const Symbol& symbol : SymbolsOfTheStep()) {
      if (symbol.fragment >= 0) first.insert(symbol.fragment);
    }
    if (WithWhatTheyNeed(trace_, first).contains(kNoFragment)) return std::nullopt;

    // What the step's words and gates need is sourced. Later preparation is its `setup`.
    std::set<int> later;
    const int last_of_first = first.empty() ? -1 : *first.rbegin();
    for (const int index : call_.needs) {
      if (At(index).kind != Fragment::Kind::kRequirements && !IsForReportsAlone(At(index)))
        (index <= last_of_first ? first : later).insert(index);
    }
    if (!AddPlainSetup(later) && !AddSetupShell(later, last_of_first))
      first.insert(later.begin(), later.end());
    AddPipWhereItIsUsed(first);
    first = WithWhatTheyNeed(trace_, first);
    if (!AddPlainSources(first)) step_.sourced_shell = SourcedShell(first);
    used.insert(first.begin(), first.end());
    used.insert(later.begin(), later.end());
    return Finish();
  }

 private:
  const Fragment& At(int index) const { return trace_.fragments[index]; }

  std::vector<Symbol> SymbolsOfTheStep() const {
    std::string all;
    for (const auto& [name, values] : command_.attributes) all += absl::StrJoin(values, " ");
    for (const auto& [name, value] : command_.env) all += value;
    return symbols_.Within(all);
  }

  void AddRequirements(const Fragment& install) {
    if (command_.rule == "gtest_test") return;
    Words& all = command_.attributes["requirements"];
    for (const std::string& line : install.requirements) {
      const auto same = std::ranges::find(all, ProjectOf(line), ProjectOf);
      if (same == all.end()) {
        all.push_back(line);
      } else if (RE2::PartialMatch(line, "[<>=~@[]")) {
        *same = line;
      }
    }
    std::ranges::copy(install.wheels, std::back_inserter(command_.attributes["wheels"]));
  }

  // The step writes its report elsewhere.
  bool IsForReportsAlone(const Fragment& fragment) const {
    if (fragment.kind != Fragment::Kind::kFolder || !fragment.command) return false;
    return std::ranges::all_of(
        std::span(fragment.command->words).subspan(2), [&](const std::string& word) {
          const std::string folder = symbols_.Unsplit(word);
          const auto names_it = [&](const std::string& text) { return Contains(text, folder); };
          const auto has_a_report_there = [&](const TestCall& call) {
            return std::ranges::any_of(call.command.words, [&](const std::string& own) {
              return names_it(own) && own.ends_with(".xml");
            });
          };
          return (Contains(symbols_.Show(folder), "$XML_LOG_DIR") ||
                  std::ranges::any_of(trace_.calls, has_a_report_there)) &&
                 std::ranges::none_of(command_.env, names_it, &Exports::value_type::second) &&
                 std::ranges::none_of(command_.attributes, [&](const auto& attribute) {
                   return std::ranges::any_of(attribute.second, names_it);
                 });
        });
  }

  // `requirements` come after `source`.
  void AddPipWhereItIsUsed(std::set<int>& first) const {
    for (const int index : call_.needs) {
      for (const std::string& line : At(index).requirements) {
        const bool is_any =
            line.starts_with("-r") || line.starts_with("-e") || Contains(line, "://");
        const auto uses_it = [&](int later) {
          const std::string text = Lower(At(later).text);
          return is_any ? RE2::PartialMatch(text, R"(\b(python|pip))")
                        : Contains(text, ProjectOf(line));
        };
        if (std::any_of(first.upper_bound(index), first.end(), uses_it)) first.insert(index);
      }
    }
  }

  bool AddPlainSetup(const std::set<int>& later) {
    std::vector<Words> lines;
    for (const int index : later) {
      const std::optional<Invoked>& command = At(index).command;
      const auto is_given = [&](const auto& entry) {
        return std::ranges::count(call_.command.env, entry) > 0;
      };
      if (!command || command->cwd != call_.command.cwd ||
          !std::ranges::all_of(command->env, is_given))
        return false;
      Words& line = lines.emplace_back();
      for (const auto& entry : command_.env) {
        if (At(index).kind != Fragment::Kind::kFolder &&
            std::ranges::count(call_.command.env, entry) > 0 &&
            std::ranges::count(command->env, entry) == 0) {
          line.insert(line.end(), {"-u", entry.first});
        }
      }
      // It would otherwise see what is meant for the test alone.
      if (!line.empty()) line.insert(line.begin(), "env");
      line.insert(line.end(), command->words.begin(), command->words.end());
    }
    setup_ = std::move(lines);
    for (const Words& line : setup_)
      command_.attributes["setup"].push_back(absl::StrJoin(line, " "));
    return true;
  }

  // It runs with the step's variables, so those must not hide the ones that it reads.
  bool AddSetupShell(const std::set<int>& later, int last_of_first) {
    std::set<int> all = WithWhatTheyNeed(trace_, later);
    const auto is_hidden = [&](const std::string& name) {
      return std::ranges::count(command_.unset, name) > 0 ||
             std::ranges::any_of(command_.env, [&](const auto& entry) {
               return entry.first == name && !IsItself(entry.first, entry.second, -1);
             });
    };
    std::erase_if(all, [&](int index) {
      const Fragment& fragment = At(index);
      return fragment.kind == Fragment::Kind::kSource ||
             (fragment.exports && !fragment.writes.empty() &&
              std::ranges::count(command_.env,
                                 std::pair(*fragment.writes.begin(), fragment.value)) > 0 &&
              std::ranges::count(all, fragment.writes,
                                 [&](int other) { return At(other).writes; }) == 1);
    });
    for (const int index : all) {
      const Fragment& fragment = At(index);
      if ((index <= last_of_first && fragment.kind != Fragment::Kind::kAssignment) ||
          std::ranges::any_of(fragment.reads, is_hidden) ||
          std::ranges::any_of(symbols_.Within(fragment.text), [&](const Symbol& symbol) {
            return symbol.fragment < 0 ? is_hidden(symbol.name) : !all.contains(symbol.fragment);
          })) {
        return false;
      }
    }
    Aliases aliases;
    std::map<std::string, int> held;
    step_.setup_shell = UnsetLine(later) + Bash(all, {}, aliases, held);
    return true;
  }

  // Removes the variables that the script sets only afterwards. It is the same for all the steps.
  std::string UnsetLine(const std::set<int>& later) const {
    std::set<std::string> names;
    for (const TestCall& call : trace_.calls) {
      if (later.empty() || !call.needs.contains(*later.begin())) continue;
      for (const auto& [name, value] : call.command.env) {
        if (!HasSymbol(value) && !name.ends_with("PATH")) names.insert(name);
      }
    }
    for (const int index : WithWhatTheyNeed(trace_, later)) {
      for (const std::string& name : At(index).writes) names.erase(name);
    }
    return names.empty() ? "" : Cat("unset ", absl::StrJoin(names, " "), "\n");
  }

  bool AddPlainSources(const std::set<int>& first) {
    std::vector<Words> lines;
    for (const int index : first) {
      if (At(index).kind == Fragment::Kind::kAssignment) continue;
      if (At(index).kind != Fragment::Kind::kSource || !At(index).command) return false;
      lines.push_back(At(index).command->words);
    }
    for (const Words& line : lines) step_.attributes["source"].push_back(Line(line));
    return true;
  }

  // Whether giving the variable this value changes nothing that a symbol could show.
  bool IsItself(const std::string& name, const std::string& value, int held) const {
    const Symbol* symbol = symbols_.Sole(value);
    return symbol != nullptr && symbol->name == name && symbol->fragment == held;
  }

  // `held` gets, for each variable that it sets, the fragment whose symbol the variable then is.
  std::string Bash(const std::set<int>& fragments, const std::vector<Symbol>& used_after,
                   Aliases& aliases, std::map<std::string, int>& held) {
    std::string shell;
    bool stops = false;
    for (auto next = fragments.begin(); next != fragments.end();) {
      const int index = *next++;
      const Fragment& fragment = At(index);
      const bool is_assignment = fragment.kind == Fragment::Kind::kAssignment;
      inherited_.insert(fragment.reads.begin(), fragment.reads.end());
      for (const Symbol& symbol : symbols_.Within(fragment.text)) {
        if (symbol.fragment < 0) inherited_.insert(symbol.name);
      }
      for (const std::string& name : fragment.writes) {
        const int before = held.try_emplace(name, -1).first->second;
        if (is_assignment && IsItself(name, fragment.value, before)) continue;
        const auto is_it = [&](const Symbol& symbol) {
          return symbol.name == name && symbol.fragment == before;
        };
        if (std::ranges::any_of(used_after, is_it) ||
            std::any_of(next, fragments.end(), [&](int later) {
              return std::ranges::any_of(symbols_.Within(At(later).text), is_it);
            })) {
          const std::string alias = Cat(name, "_BEFORE_", aliases.size() + 1);
          Append(shell, alias, "=${", name, "}\n");
          aliases[{name, before}] = alias;
        }
        held[name] = is_assignment ? kNoFragment : index;
      }
      const bool is_gate = fragment.kind == Fragment::Kind::kCondition;
      if (!is_assignment && (fragment.stops_on_failure && !is_gate) != stops &&
          !(is_gate && stops)) {
        shell += (stops = !stops) ? "set -e\n" : "set +e\n";
      }
      const std::string text = ForBash(fragment.text, symbols_, aliases);
      shell += is_gate ? GateLine(index, text) : text + "\n";
    }
    return shell;
  }

  std::string GateLine(int index, const std::string& condition) const {
    const Fragment& fragment = At(index);
    const auto gate = std::ranges::find(gates_, index, &Gate::fragment);
    // It is here only for the variables that it sets.
    if (gate == gates_.end()) return Cat("if ", condition, "\nthen :; fi\n");
    const bool is_one_line = !Contains(condition, "\n");
    const std::string reason =
        Cat(is_one_line ? condition : "the condition", " is ", fragment.answer ? "false" : "true",
            " (", fragment.place.file, ":", fragment.place.line, ")");
    const std::string action =
        Cat(gate->is_required ? "fail_step " : "skip_step ", QuoteWord(reason));
    return Cat(is_one_line ? condition : Cat("{\n", condition, "\n}"),
               fragment.answer ? " || " : " && ", action, "\n");
  }

  std::string SourcedShell(const std::set<int>& first) {
    // An entry of `env` that only repeats the shell's last export is not needed.
    std::map<std::string, int> last;
    for (const int index : first) {
      for (const std::string& name : At(index).writes) last[name] = index;
      if (At(index).exports) leaked_.insert(*At(index).writes.begin());
    }
    std::set<std::string> exports;
    std::erase_if(command_.env, [&](const auto& entry) {
      const auto writer = last.find(entry.first);
      if (writer == last.end()) return false;
      const Fragment& fragment = At(writer->second);
      const bool is_computed = IsItself(entry.first, entry.second, writer->second) &&
                               symbols_.Sole(entry.second)->fallback.empty();
      if (is_computed) exports.insert(entry.first);
      const bool is_there = is_computed || (fragment.exports && fragment.value == entry.second);
      if (is_there) exported_.insert(entry.first);
      return is_there;
    });
    const std::vector<Symbol> used_after = SymbolsOfTheStep();
    std::string shell = Bash(first, used_after, aliases_, held_);
    for (const Symbol& symbol : used_after) {
      const auto alias = aliases_.find({symbol.name, symbol.fragment});
      if (symbol.fragment < 0 && alias == aliases_.end()) continue;
      const std::string& name = alias == aliases_.end() ? symbol.name : alias->second;
      exports.insert(name);
      leaked_.insert(name);
    }
    return exports.empty() ? shell : Cat(shell, "export ", absl::StrJoin(exports, " "), "\n");
  }

  std::string Line(const Words& words) const {
    std::string line;
    for (const std::string& word : words) {
      const std::string text = ForTheRunner(word, symbols_, aliases_);
      Append(line, line.empty() ? "" : " ",
             RE2::FullMatch(text, R"([\w${}:=/.,+@%-]+)") ? text : QuoteWord(text));
    }
    return line;
  }

  ImportedStep Finish() {
    step_.rule = command_.rule;
    step_.name = command_.name;
    // The runner sets `env` from the top, and expands the words last. They may need the caller's
    // value.
    Words& env = step_.attributes["env"];
    for (size_t i = 0; i < command_.env.size(); ++i) {
      const auto& [name, value] = command_.env[i];
      const int held = held_.contains(name) ? held_.at(name) : -1;
      std::string later;
      for (const auto& [attribute, values] : command_.attributes)
        later += absl::StrJoin(values, " ");
      for (const auto& entry : std::span(command_.env).subspan(i + 1)) later += entry.second;
      const std::string text = ForTheRunner(value, symbols_, aliases_, false);
      if (!IsItself(name, value, held) &&
          std::ranges::any_of(symbols_.Within(later), [&, &name = name](const Symbol& symbol) {
            return symbol.name == name && symbol.fragment == held;
          })) {
        const std::string& alias = aliases_[{name, held}] = name + "_BEFORE";
        env.push_back(Cat(alias, "=${", name, ":-}"));
        leaked_.insert(alias);
      }
      env.push_back(Cat(name, "=", text));
      exported_.insert(name);
    }
    for (const auto& [name, values] : command_.attributes) {
      for (const std::string& value : values) {
        if (name != "setup")
          step_.attributes[name].push_back(
              ForTheRunner(value, symbols_, aliases_, name != "requirements"));
      }
    }
    for (const Words& line : setup_) step_.attributes["setup"].push_back(Line(line));
    leaked_.insert(command_.unset.begin(), command_.unset.end());
    for (const std::string& name : leaked_) {
      if (!exported_.contains(name)) step_.attributes["unset_env"].push_back(name);
    }
    // Those that the step's own words name come anyway.
    for (const Symbol& symbol : SymbolsOfTheStep()) {
      if (!aliases_.contains({symbol.name, -1})) inherited_.erase(symbol.name);
    }
    for (const std::string& name : inherited_) {
      if (!RE2::FullMatch(name, "PROCTOR_.*|PATH|PYTHONPATH|LD_LIBRARY_PATH"))
        step_.attributes["inherit_env"].push_back(name);
    }
    if (call_.soft) step_.attributes["soft"] = {"True"};
    if (call_.retries > 0) step_.attributes["retries"] = {Cat(call_.retries)};
    std::erase_if(step_.attributes, [](const auto& attribute) { return attribute.second.empty(); });
    return std::move(step_);
  }

  const Trace& trace_;
  const TestCall& call_;
  const std::vector<Gate>& gates_;
  Symbols& symbols_;
  StepCommand command_;
  ImportedStep step_;
  std::vector<Words> setup_;
  Aliases aliases_;
  std::map<std::string, int> held_;
  std::set<std::string> inherited_;
  // What the script gives the test, and what reaches the step only as a means to that.
  std::set<std::string> exported_;
  std::set<std::string> leaked_;
};

}  // namespace

std::set<int> WithWhatTheyNeed(const Trace& trace, std::set<int> fragments) {
  // Each needs only earlier ones.
  for (auto next = fragments.rbegin(); next != fragments.rend();) {
    const int index = *next;
    if (index != kNoFragment)
      fragments.insert(trace.fragments[index].needs.begin(), trace.fragments[index].needs.end());
    next = std::make_reverse_iterator(fragments.find(index));
  }
  return fragments;
}

std::optional<ImportedStep> ImportStep(const Trace& trace, const TestCall& call,
                                       const std::vector<Gate>& gates, Symbols& symbols,
                                       std::set<int>& used) {
  return StepBuilder(trace, call, gates, symbols).Build(used);
}

std::string StepWord(const std::string& text, const Symbols& symbols) {
  return ForTheRunner(text, symbols, {});
}

}  // namespace proctor
