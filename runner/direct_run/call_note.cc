#include "runner/direct_run/call_note.h"

#include <sys/stat.h>

#include <nlohmann/json.hpp>

#include "absl/strings/str_join.h"
#include "re2/re2.h"
#include "runner/base/hash.h"
#include "runner/base/secret_variables.h"
#include "runner/base/status.h"
#include "runner/device/jit_cache.h"
#include "runner/process/environment.h"

namespace proctor {
namespace {

constexpr std::chrono::days kLifeOfANote(30);

struct CallNote {
  std::string cwd;
  std::vector<std::string> names;
  std::string digest;  // Of all their values together.
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(CallNote, cwd, names, digest)

fs::path NoteFolder() {
  const fs::path cache = ChooseCacheFolder({});
  return cache.empty() ? cache : cache / "calls-1";
}

// A rerun takes these from the report, not from its caller.
bool IsInTheReport(const std::string& name) { return name == "PLATFORM" || name == "XML_LOG_DIR"; }

Environment VariablesOfCall(std::span<const std::string> assignments) {
  Environment variables = CurrentEnvironment();
  for (const std::string& assignment : assignments) {
    const size_t equals = assignment.find('=');
    const std::string name = assignment.substr(0, equals), value = assignment.substr(equals + 1);
    if (value != Cat("${", name, "}")) variables[name] = value;
  }
  return variables;
}

// Enough to tell a change, and too little to test guesses against.
std::string ShortDigest(std::span<const std::string> names, const Environment& variables) {
  std::string values;
  for (const std::string& name : names) Append(values, ValueOf(variables, name), "\n");
  return HexHash(values).substr(0, 3);
}

void RemoveOldNotes(const fs::path& folder) {
  std::error_code error, ignored;
  const auto oldest = fs::file_time_type::clock::now() - kLifeOfANote;
  for (fs::directory_iterator walk(folder, error), end; !error && walk != end;
       walk.increment(error)) {
    if (walk->last_write_time(ignored) < oldest) fs::remove(*walk, ignored);
  }
}

CallNote ReadCallNote(const std::string& run_id) {
  if (NoteFolder().empty()) return {};
  try {
    return nlohmann::json::parse(ReadFile(NoteFolder() / HexHash(run_id)).value_or(""));
  } catch (const nlohmann::json::exception&) {
    return {};
  }
}

absl::Status FillAssignments(std::vector<std::string>& options) {
  const Environment now = CurrentEnvironment();
  constexpr std::string_view kOption = "--env=", kLeftOut = "=...";
  for (size_t i = 0; i < options.size(); ++i) {
    std::string& word = options[i];
    const size_t start = word.starts_with(kOption) ? kOption.size() : 0;
    if (!word.ends_with(kLeftOut) || (start == 0 && (i == 0 || options[i - 1] != "--env")))
      continue;
    const std::string name = word.substr(start, word.size() - start - kLeftOut.size());
    if (!now.contains(name)) {
      return Error("the step had --env ", name, "=..., whose value no report holds; export ", name);
    }
    word = Cat(word.substr(0, start), name, "=${", name, "}");
  }
  return absl::OkStatus();
}

}  // namespace

bool IsIncidentalVariable(const std::string& name) {
  static const LazyRE2 kIncidental = {
      "_|SHLVL|(OLD)?PWD|COLUMNS|LINES|WINDOWID|STY|(SSH|TMUX|TERM|XDG_SESSION|VSCODE)(_.*)?|"
      "GITHUB_(ACTION|ENV|OUTPUT|PATH|STATE|STEP_SUMMARY)"};
  return RE2::FullMatch(name, *kIncidental);
}

void SaveCallNote(const std::string& run_id, std::span<const std::string> assignments) {
  const fs::path folder = NoteFolder();
  if (folder.empty()) return;
  std::error_code ignored;
  CallNote note{fs::current_path(ignored)};
  const Environment variables = VariablesOfCall(assignments);
  for (const auto& [name, value] : variables) {
    // A token is new in each job, and changes no result.
    if (!IsIncidentalVariable(name) && !NameLooksSecret(name) && !IsInTheReport(name))
      note.names.push_back(name);
  }
  note.digest = ShortDigest(note.names, variables);
  mkdir(folder.c_str(), 0700);
  // Often enough to bound the folder, and seldom enough to cost nothing.
  if (run_id.ends_with('0')) RemoveOldNotes(folder);
  WriteFile(folder / HexHash(run_id),
            nlohmann::json(note).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace))
      .IgnoreError();
}

std::vector<std::string> UnsetVariablesOf(const std::string& run_id,
                                          std::span<const std::string> assignments) {
  const Environment now = VariablesOfCall(assignments);
  std::vector<std::string> names = ReadCallNote(run_id).names;
  std::erase_if(names, [&](const std::string& name) { return now.contains(name); });
  return names;
}

std::string DescribeChangedVariables(const std::string& run_id,
                                     std::span<const std::string> assignments) {
  const std::vector<std::string> unset = UnsetVariablesOf(run_id, assignments);
  if (!unset.empty()) return absl::StrJoin(unset, ", ");
  const CallNote note = ReadCallNote(run_id);
  const bool are_the_same =
      note.names.empty() || ShortDigest(note.names, VariablesOfCall(assignments)) == note.digest;
  return are_the_same ? "" : "one or more variables";
}

absl::StatusOr<RestoredCall> RestoreCall(const Suite& suite) {
  RestoredCall call;
  ASSIGN_OR_RETURN(call.command, RecordedCommandOf(suite.step));
  RETURN_IF_ERROR(FillAssignments(call.command.options));
  const CallNote note = ReadCallNote(suite.run.id);
  if (std::error_code ignored; fs::is_directory(note.cwd, ignored)) call.cwd = note.cwd;
  return call;
}

}  // namespace proctor
