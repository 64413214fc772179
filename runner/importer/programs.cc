#include "runner/importer/programs.h"

#include <algorithm>

#include "absl/strings/str_join.h"
#include "re2/re2.h"
#include "runner/base/path.h"
#include "runner/spec/command_words.h"

namespace proctor {
namespace {

// A project's own program may have one of these names too.
constexpr char kUtilities[] =
    R"((ls|ll|tree|cat|head|tail|tee|date|printenv|hostname|uname|id|whoami|df|du|free|nproc|lscpu|lspci|ldd|which|type|hash|sleep|ps|top|pgrep|kill|pkill|killall|jobs|wc|sort|uniq|cut|tr|awk|sed|jq|bc|expr|find|stat|file|seq|paste|column|ts|tput|clear|sync|getconf|dirname|basename|realpath|readlink|dmesg|s?ccache|(\w+-)?logger)( .*)?|env( -\S+| \w+=\S*)*)";

// The first match decides. Each is for the command as one line, from the program's base name.
constexpr std::pair<const char*, Purpose> kPurposes[] = {
    {R"((docker|podman|ssh|kubectl|apt|apt-get|yum|dnf|apk|dpkg|brew|systemctl|service|mount|ulimit|umask|alias|module|(conda|mamba|micromamba) (de)?activate)( .*)?)",
     Purpose::kNeedsAPerson},
    {R"((python[\d.]*|pip[\d.]*|pytest|c?make|ctest|ninja|git|nvcc|hipcc|gcc|g\+\+|clang|conda|mpirun|bash) (--version|-V))",
     Purpose::kShows},
    {R"((uv )?(pip[\d.]*|conda) (list|show|freeze|config list|info|env list)( .*)?)",
     Purpose::kShows},
    {R"((uv )?pip[\d.]* check)", Purpose::kChecks},
    {R"((uv )?pip[\d.]* (\S+ )*(un)?install( .*)?|(conda|mamba|micromamba) (install|remove|create|update)( .*)?|uv sync( .*)?|setup\.py (.* )?(install|develop)( .*)?)",
     Purpose::kChangesHost},
    {R"((sed|perl) (.* )?(-[a-zA-Z]*i\S*|--in-place\S*)( .*)?|find .* -delete( .*)?)",
     Purpose::kPrepares},
    {R"((find .* -exec|xargs( -\S+)*( \d+| \{\})?) (rm|cp|mv|chmod|kill) .*)", Purpose::kPrepares},
    {R"((find .* -exec(dir)?|xargs|parallel) .*(pytest|python|bash|\bsh\b).*)", Purpose::kTests},
    {R"((find .* -exec(dir)?|xargs( -\S+)*( \d+| \{\})?) (echo|printf|cat|ls|e?grep|head|tail|wc|du|stat|file|basename|dirname|realpath|readlink)( .*)?|xargs( -\S+| \d+)*)",
     Purpose::kShows},
    {R"((find .* -exec(dir)?|xargs) .*)", Purpose::kTests},
    {R"(git (-C \S+ )?diff (.* )?--(exit-code|quiet)( .*)?|(e|f|z)?grep( .*)?|(diff|cmp|sha\d+sum (.* )?-c) .*)",
     Purpose::kChecks},
    {R"(git (-C \S+ )?(status|log|show|diff|rev-parse|describe|branch|ls-files|merge-base)( .*)?|coverage3? (report|xml|html|json))",
     Purpose::kShows},
    {R"(awk .*\bexit\b *[^0 ;}].*|jq (.* )?(-[a-z]*e[a-z]*|--exit-status)( .*)?|(ls|stat)( [^- ]\S*\w\.\w\S*)+)",
     Purpose::kChecks},
    {R"(s?ccache [^-].*)", Purpose::kPrepares},
    {R"(tests?[-_](\w*smi|logger)( .*)?)", Purpose::kTests},
    {R"((\w+[-_]smi|ixsmi|mthreads-gmi|cnmon|rocminfo|rocm_agent_enumerator)( .*)?)",
     Purpose::kShows},
    {kUtilities, Purpose::kShows},
    {R"((g?make|ninja|cmake --build) (.* )?(tests?|check|(run[-_]|test-|check-)\S+)( .*)?|setup\.py (py)?test( .*)?)",
     Purpose::kTests},
    {R"((cmake|g?make|ninja|nvcc|hipcc|gcc|g\+\+|clang(\+\+)?|git|mkdir|mktemp|rmdir|rm|cp|mv|ln|touch|chmod|chown|tar|g?unzip|zip|gzip|patch|rsync|wget|curl|pip[\d.]*|wheel|venv|virtualenv|build|setup\.py|huggingface-cli|hf|coverage3? (erase|combine))( .*)?)",
     Purpose::kPrepares},
    {R"((\S+ )*?(\S*/)?(pytest|py\.test|ctest|-m ?(pytest|unittest))( .*)?|unittest( .*)?|.* --gtest_.*)",
     Purpose::kFramework},
    {R"(\S*_tests?(\.\w+)?( .*)?)", Purpose::kTests},
    {R"((gen|generate|prepare|prep|download|fetch|make|build|compile|setup|install|create|init)([_-](?:[^a\s]|a[^n\s]|an[^d\s])\S*|\.\w+)?( .*)?)",
     Purpose::kPrepares},
    {R"(python[\d.]* (-\w+ )*(-c .*|-)|python[\d.]*|(has|have|is|can|detect|probe|supports?|get)[_-].*)",
     Purpose::kAsks},
    {R"((?i)(\S*(test|check|bench|lint|verify|valid)\S*|torch\.distributed\.\w+|torchrun|mpirun|mpiexec|srun|deepspeed)( .*)?)",
     Purpose::kTests},
};

// Without wrappers, and without the interpreter of a script or a module.
std::span<const std::string> FromProgram(std::span<const std::string> words) {
  words = words.subspan(std::min(SplitAtProgram(words).program, words.size() - 1));
  const std::string program = BaseName(words.front());
  if (!IsPython(program) && !RE2::FullMatch(program, "(ba|z)?sh")) return words;
  for (size_t i = 1; i < words.size() && words[i] != "-c"; ++i) {
    if (!words[i].starts_with('-')) return words.subspan(i);
  }
  return words;
}

}  // namespace

bool IsPython(const std::string& program) {
  static const LazyRE2 kPython = {R"(python[\d.]*t?)"};
  return RE2::FullMatch(BaseName(program), *kPython);
}

bool IsLauncher(const std::string& program) {
  return RE2::FullMatch(BaseName(program),
                        "torchrun|mpirun|mpiexec|srun|horovodrun|compute-sanitizer");
}

bool LooksLikeTidying(const std::string& text) {
  return RE2::PartialMatch(
      text, R"(^(rm|rmdir|cp|mv|chmod|chown|tar|zip|echo|printf|cat|touch|find|coverage)\b)");
}

Purpose PurposeOf(const Words& words) {
  static const auto* const kPatterns = [] {
    auto* patterns = new std::deque<RE2>;
    for (const auto& [pattern, purpose] : kPurposes) patterns->emplace_back(Cat("(?s)", pattern));
    return patterns;
  }();
  if (words.empty()) return Purpose::kShows;
  if (words.front() == "sudo") return Purpose::kNeedsAPerson;
  const std::span<const std::string> own = FromProgram(words);
  std::string line = BaseName(own.front());
  for (const std::string& word : own.subspan(1)) Append(line, " ", word);
  static const LazyRE2 kOfTheSystem = {"((/usr(/local)?)?/s?bin/)?[^/]*"};
  const bool may_be_a_utility = RE2::FullMatch(own.front(), *kOfTheSystem);
  for (size_t i = 0; i < kPatterns->size(); ++i) {
    if (kPurposes[i].first == +kUtilities && !may_be_a_utility) continue;
    if (RE2::FullMatch(line, (*kPatterns)[i])) return kPurposes[i].second;
  }
  return Purpose::kUnknown;
}

std::optional<PipInstall> ReadPipInstall(const Words& words, const std::string& cwd,
                                         Symbols& symbols) {
  const auto install = std::ranges::find(words, "install");
  std::string start;
  for (auto word = words.begin(); word != install; ++word) {
    Append(start, BaseName(symbols.WithDefaults(*word)), " ");
  }
  if (install == words.end() ||
      !RE2::FullMatch(start, R"((python[\d.]* -m |uv )?pip[\d.]* (-q+ |--no-cache-dir )*)")) {
    return std::nullopt;
  }
  PipInstall found;
  for (auto next = install + 1; next != words.end(); ++next) {
    const std::string word = symbols.Unsplit(*next);
    std::string option, value;
    if (RE2::FullMatch(word,
                       "(-[rcefi]|--(?:requirement|constraint|editable|find-links|(?:extra-)?index-"
                       "url|trusted-host))=?(.*)",
                       &option, &value)) {
      if (value.empty() && next + 1 != words.end()) value = symbols.Unsplit(*++next);
      const bool is_path = !Contains(value, "://") && !RE2::PartialMatch(option, "^-i|url|host");
      if (is_path)
        value = RE2::FullMatch(value, R"(\.\[.*)") ? cwd + value.substr(1)
                                                   : symbols.PathFrom(cwd, value);
      found.requirements.push_back(
          Cat(option, " ", Contains(value, " ") ? Cat("'", value, "'") : value));
    } else if (word == "--pre" || word == "--no-build-isolation" || word == "--no-index") {
      found.requirements.push_back(word);
    } else if (RE2::FullMatch(word, "-[qv]*U[qv]*|--upgrade")) {
      found.requirements.emplace_back("--upgrade");
    } else if (RE2::FullMatch(word,
                              "-[qv]+|--(quiet|verbose|user|system|no-cache(-dir)?|no-input|"
                              "break-system-packages|disable-pip-version-check|"
                              "no-warn-script-location|(root-user-action|progress-bar)=.*)")) {
      continue;
    } else if (RE2::FullMatch(word, R"(\.(\[.*)?)")) {
      found.requirements.push_back(cwd + word.substr(1));
    } else if (word.ends_with(".whl") && !Contains(word, "://") && !word.starts_with('-')) {
      found.wheels.push_back(symbols.PathFrom(cwd, word));
    } else if (RE2::FullMatch(
                   word,
                   R"([A-Za-z0-9][\w.-]*(\[[\w, .-]*\])?\s*([<>=!~;@(].*)?|(git\+)?https?://.*)") &&
               !symbols.IsComputed(word)) {
      if (word != "pip") found.requirements.push_back(word);
    } else if (RE2::FullMatch(symbols.WithDefaults(word), R"((\.{0,2}|\p{Co})/[^*?]*)") &&
               !symbols.IsComputed(word)) {
      found.requirements.push_back(symbols.PathFrom(cwd, word));
    } else {
      return std::nullopt;
    }
  }
  // A wheel is installed whatever the interpreter has, and pip itself is not the step's.
  if (found.requirements == Words{"--upgrade"}) found.requirements.clear();
  return found;
}

}  // namespace proctor
