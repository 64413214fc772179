#include "runner/importer/step_command.h"

#include <algorithm>

#include "re2/re2.h"
#include "runner/base/file.h"
#include "runner/base/path.h"
#include "runner/importer/programs.h"
#include "runner/spec/command_words.h"

namespace proctor {
namespace {

class CommandReader {
 public:
  CommandReader(const Invoked& command, Symbols& symbols)
      : symbols_(symbols),
        cwd_(command.cwd),
        words_(command.words),
        step_{.env = command.env, .unset = command.unset} {}

  StepCommand Read() && {
    TakeWrappers();
    step_.attributes["cwd"] = {cwd_};
    if (!ReadPython() && !ReadCtest() && !ReadGoogleTest()) ReadAnyCommand();
    step_.name = symbols_.Replace(step_.name, [](const Symbol&) { return ""; });
    RE2::GlobalReplace(&step_.name, R"([^\w.+-]+)", "_");
    RE2::GlobalReplace(&step_.name, R"(^[_.+-]+|[_.+-]+$)", "");
    step_.name = step_.name.empty() ? "step" : step_.name.substr(0, 100);
    std::erase_if(step_.attributes, [](const auto& attribute) { return attribute.second.empty(); });
    return std::move(step_);
  }

 private:
  std::string Usual(size_t index) const {
    return index < words_.size() ? symbols_.WithDefaults(words_[index]) : "";
  }

  std::string Stem(const std::string& path) const {
    const std::string usual = symbols_.WithDefaults(path);
    return fs::path(usual.substr(0, usual.find_last_not_of('/') + 1)).stem();
  }

  void SetEnv(const std::string& name, const std::string& value) {
    std::erase_if(step_.env, [&](const auto& entry) { return entry.first == name; });
    std::erase(step_.unset, name);
    step_.env.emplace_back(name, value);
  }

  void TakeWrappers() {
    // That would unset the variables of this process.
    if (words_.front() == "env" && std::ranges::count(words_, "-i") > 0) return;
    const Wrappers wrappers = SplitAtProgram(words_);
    if (wrappers.program >= words_.size()) return;
    for (const auto& [name, value] : wrappers.set) SetEnv(name, value);
    for (const std::string& name : wrappers.unset) {
      std::erase_if(step_.env, [&](const auto& entry) { return entry.first == name; });
      step_.unset.push_back(name);
    }
    words_.erase(words_.begin(), words_.begin() + wrappers.program);
    launcher_ = wrappers.words;
    TakeTimeout();
  }

  // Bazel's timeout leaves the step time to report.
  void TakeTimeout() {
    constexpr std::pair<int, const char*> kTimeouts[] = {
        {60, "short"}, {300, "moderate"}, {900, "long"}, {3600, "eternal"}};
    double amount = 0;
    std::string unit;
    if (launcher_.size() < 2 || launcher_.front() != "timeout" ||
        !RE2::FullMatch(launcher_.back(), R"(([\d.]+)([smh]?))", &amount, &unit) ||
        std::ranges::count(launcher_, "nice") > 0)
      return;
    const double seconds = amount * (unit == "h" ? 3600 : unit == "m" ? 60 : 1);
    const auto& [limit, name] =
        *std::find_if(std::begin(kTimeouts), std::end(kTimeouts) - 1,
                      [&](const auto& timeout) { return seconds > 0 && seconds <= timeout.first; });
    step_.attributes["timeout"] = {name};
    if (seconds != limit) {
      step_.note = Cat("its limit becomes Bazel's `", name, "`, which is ", limit,
                       " s unless --test_timeout changes it");
    }
    if (seconds > 0 && seconds < limit) shorter_timeout_ = launcher_;
    launcher_.clear();
  }

  // Removes the option with its value, and returns that.
  std::optional<std::string> TakeOption(const char* pattern) {
    std::optional<std::string> taken;
    for (size_t i = 0; i < words_.size();) {
      std::string value;
      const bool is_joined = RE2::FullMatch(words_[i], Cat("(?:", pattern, ")=(.*)"), &value);
      if (!is_joined && (i + 1 == words_.size() || !RE2::FullMatch(words_[i], pattern))) {
        ++i;
        continue;
      }
      taken = is_joined ? value : symbols_.Unsplit(words_[i + 1]);
      words_.erase(words_.begin() + i, words_.begin() + i + (is_joined ? 1 : 2));
    }
    return taken;
  }

  void SetLauncher() {
    // They all listen on one port.
    if (std::ranges::any_of(launcher_, [](const std::string& word) {
          return RE2::PartialMatch(word, R"(torchrun$|^torch\.distributed\.)");
        })) {
      step_.attributes["locks"] = {"torchrun"};
    }
    step_.attributes["launcher"] = launcher_;
  }

  // Whether the words before `end` only start what follows.
  bool StartsRanks(size_t end) const {
    return end == 0 || IsLauncher(Usual(0)) ||
           (IsPython(Usual(0)) && Usual(2) == "torch.distributed.run") ||
           (end == 1 && symbols_.IsSplitLater(words_[0]) && !Contains(Usual(0), "python"));
  }

  bool ReadPython() {
    for (size_t i = 0; i < words_.size(); ++i) {
      const bool is_module =
          Usual(i) == "-m" && (Usual(i + 1) == "pytest" || Usual(i + 1) == "unittest");
      if (!is_module && words_[i] != "pytest" && words_[i] != "py.test") continue;
      size_t start = i;
      if (is_module && start > 0 && Usual(start - 1) == "-u") --start;
      const bool has_python = is_module && start > 0 && IsPython(Usual(start - 1)) &&
                              !symbols_.IsSplitLater(words_[start - 1]);
      start -= has_python;
      if (!StartsRanks(start) ||
          (is_module && !has_python && (start == 0 || symbols_.IsSplitLater(words_[0]))))
        return false;
      if (has_python && words_[start] != "python" && words_[start] != "python3")
        SetEnv("PROCTOR_PYTHON", words_[start]);
      const bool is_pytest = !is_module || Usual(i + 1) == "pytest";
      launcher_.insert(launcher_.end(), words_.begin(), words_.begin() + start);
      SetLauncher();
      words_.erase(words_.begin(), words_.begin() + i + 1 + is_module);
      if (is_pytest)
        ReadPytest();
      else
        ReadUnittest();
      return true;
    }
    return false;
  }

  void ReadPytest() {
    step_.rule = "pytest_test";
    const std::optional<std::string> report = TakeOption("--junit-?xml");
    static const LazyRE2 kTakesNoValue = {
        "[^-].*|-[vqsxl]+|-[rnkmpoW].+|--[^=]+=.*|--(verbose|quiet|exitfirst|showlocals|forked|"
        "strict.*|no-.*|disable-.*|cache-clear|full-trace|"
        "lf|ff|last-failed|failed-first|runxfail|continue-on-collection-errors|doctest-modules|cov-"
        "append|cov-branch)"};
    Words& paths = step_.attributes["paths"];
    Words& flags = step_.attributes["flags"];
    const bool names_modules = std::ranges::count(words_, "--pyargs") > 0;
    bool may_name_tests = names_modules;
    for (size_t i = 0; i < words_.size(); ++i) {
      const std::string& word = words_[i];
      const bool is_operand =
          !Usual(i).starts_with('-') && (i == 0 || RE2::FullMatch(Usual(i - 1), *kTakesNoValue));
      const bool is_known = !symbols_.IsSplitLater(word) &&
                            (symbols_.Sole(word) == nullptr || word == symbols_.Checkout());
      if (is_operand && is_known && !names_modules && !word.starts_with('@')) {
        paths.push_back(symbols_.PathFrom(cwd_, word));
      } else {
        may_name_tests |= !word.starts_with('-') && Contains(Usual(i), "/");
        flags.push_back(word);
      }
      if (step_.name.empty() && !Usual(i).starts_with('-') &&
          (is_operand ||
           (Contains(word, ".py") && !RE2::FullMatch(Usual(i - 1), "--(deselect|ignore.*)")))) {
        const size_t colons = word.find("::");
        step_.name =
            Cat(Stem(word.substr(0, colons)), colons == word.npos ? "" : word.substr(colons));
      }
    }
    // Bazel's links lead back into the checkout.
    if (std::ranges::count(paths, symbols_.Checkout()) > 0 ||
        (paths.empty() && !may_name_tests && (cwd_ == symbols_.Checkout() || flags.empty()))) {
      flags.push_back("--ignore-glob=bazel-*");
    }
    if (step_.name.empty()) step_.name = "pytest";
    if (report && !symbols_.Sole(Stem(*report))) step_.name = Stem(*report);
    SetRoot();
  }

  void ReadUnittest() {
    step_.rule = "unittest_test";
    step_.attributes["flags"] = words_.empty() ? Words{"discover"} : words_;
    step_.name = "unittest";
    for (const std::string& word : words_) {
      if (step_.name == "unittest" && !word.starts_with('-') && word != "discover")
        step_.name = word.ends_with(".py") ? Stem(word) : BaseName(word);
    }
    SetRoot();
  }

  // Ids start from the variable that all the paths start from.
  void SetRoot() {
    const Words& paths = step_.attributes["paths"];
    const std::string& first = paths.empty() ? cwd_ : paths.front();
    const std::string root = first.substr(0, kMarkSize);
    if (StartsWithSymbol(first) && IsWithin(first, root) &&
        std::ranges::all_of(paths, [&](const std::string& path) { return IsWithin(path, root); })) {
      step_.attributes["root"] = {root};
    } else if (paths.empty()) {
      step_.attributes["root"] = {cwd_};
    }
  }

  bool ReadCtest() {
    if (words_.front() != "ctest") return false;
    step_.rule = "ctest_test";
    words_.erase(words_.begin());
    const std::optional<std::string> report = TakeOption("--output-junit");
    if (const std::optional<std::string> folder = TakeOption("--test-dir"))
      step_.attributes["build_dir"] = {symbols_.PathFrom(cwd_, *folder)};
    step_.name = report ? Stem(*report) : "ctest";
    step_.attributes["flags"] = words_;
    SetLauncher();
    return true;
  }

  bool ReadGoogleTest() {
    if (words_.size() < 2 || !words_[1].starts_with('-') || IsLauncher(Usual(0)) ||
        IsPython(Usual(0)) || Usual(0).ends_with("sh") || Usual(0).ends_with(".py") ||
        std::ranges::none_of(
            words_, [](const std::string& word) { return word.starts_with("--gtest_"); })) {
      return false;
    }
    step_.rule = "gtest_test";
    const std::string report = TakeOption("--gtest_output").value_or("");
    step_.name =
        Stem(report.ends_with(".xml") ? report.substr(report.find(':') + 1) : words_.front());
    step_.attributes["command"] = {words_.front()};
    step_.attributes["flags"].assign(words_.begin() + 1, words_.end());
    SetLauncher();
    return true;
  }

  void ReadAnyCommand() {
    step_.rule = "command_test";
    // A command has no cases to report, so it can keep the exact limit.
    if (!shorter_timeout_.empty()) launcher_ = shorter_timeout_, step_.note.clear();
    const auto names_what_runs = [&](const std::string& word) {
      return RE2::FullMatch(symbols_.WithDefaults(word), R"([^-\s]\S*\.(py|sh))");
    };
    if (const auto script = std::ranges::find_if(words_, names_what_runs); script != words_.end()) {
      step_.name = Stem(*script);
    } else {
      step_.name = Usual(1) == "-m" ? Usual(2) : BaseName(Usual(0));
    }
    if (PurposeOf(words_) == Purpose::kFramework || std::ranges::count(words_, "pytest") > 0 ||
        Contains(Usual(0), "pytest")) {
      if (const std::optional<std::string> report = TakeOption("--junit-?xml")) {
        step_.name = Stem(*report);
        words_.push_back("--junitxml=" +
                         symbols_.Mark({.name = "XML_OUTPUT_FILE", .must_be_set = true}));
      }
    }
    launcher_.insert(launcher_.end(), words_.begin(), words_.end());
    SetLauncher();
    step_.attributes["command"] = std::exchange(step_.attributes["launcher"], {});
  }

  Symbols& symbols_;
  const std::string& cwd_;
  Words words_;
  Words launcher_;
  Words shorter_timeout_;
  StepCommand step_;
};

}  // namespace

StepCommand ToStepCommand(const Invoked& command, Symbols& symbols) {
  return CommandReader(command, symbols).Read();
}

}  // namespace proctor
