#include "runner/framework/last_failures.h"

#include <nlohmann/json.hpp>

#include "runner/base/text.h"

namespace proctor {

const std::string& LastFailures::AtStart(const fs::path& file) {
  if (file_.empty()) at_start_ = ReadFile(file_ = file).value_or("");
  return at_start_;
}

void LastFailures::NoteFile(const CaseName& file) {
  pytest_ids_[file.id] = file.alias.empty() ? file.id : file.alias;
}

void LastFailures::NoteCases(std::span<const CaseName> cases) {
  for (const CaseName& name : cases) {
    if (!name.alias.empty()) pytest_ids_.try_emplace(name.id, name.alias);
  }
}

void LastFailures::Write(std::span<const Case> cases) const {
  std::error_code ignored;
  if (file_.empty() || !fs::is_directory(file_.parent_path(), ignored)) return;
  nlohmann::json before = nlohmann::json::parse(at_start_, nullptr, /*allow_exceptions=*/false);
  if (!before.is_object()) before = nlohmann::json::object();
  nlohmann::json failures = before;
  std::vector<std::string> listed;
  for (const Case& result : cases) {
    const auto known = pytest_ids_.find(result.id);
    if (known == pytest_ids_.end() && !Contains(result.id, "::")) continue;
    const std::string& id = known == pytest_ids_.end() ? result.id : known->second;
    // A file or a class that once failed to load stands for all its cases.
    bool was_listed = false;
    for (size_t end = 0; end != id.npos;) {
      end = id.find("::", end + 1);
      was_listed |= before.contains(id.substr(0, end));
      failures.erase(id.substr(0, end));
    }
    using enum Outcome;
    const Outcome outcome = result.outcome;
    const bool ran = outcome != kNotRun && outcome != kCancelled && outcome != kPlatformSkip;
    if (ran ? outcome != kPassed && outcome != kSkipped : was_listed) listed.push_back(id);
  }
  for (const std::string& id : listed) failures[id] = true;
  // pytest too goes on without a cache that it cannot write.
  ReplaceFile(file_, failures.dump(2, ' ', false, nlohmann::json::error_handler_t::replace))
      .IgnoreError();
}

}  // namespace proctor
