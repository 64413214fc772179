#include "runner/spec/chosen_cases.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>

#include "runner/base/file.h"
#include "runner/base/status.h"

namespace proctor {

std::string ChosenCasesAsJson(const CasesByStep& steps) {
  nlohmann::json json;
  for (const auto& [label, chosen] : steps) {
    json[label]["ids"] = chosen.ids;
    if (chosen.carried_passes) json[label]["carried_passes"] = *chosen.carried_passes;
  }
  // Bazel's flags are not sure to keep other characters.
  return json.dump(-1, ' ', /*ensure_ascii=*/true, nlohmann::json::error_handler_t::replace);
}

absl::StatusOr<std::optional<ChosenCases>> ReadChosenCases(const std::string& variable,
                                                           const std::string& label) {
  const std::string text = variable.starts_with('/') ? ReadFile(variable).value_or("") : variable;
  if (text.empty()) return std::nullopt;
  try {
    const nlohmann::json json = nlohmann::json::parse(text);
    const auto own = json.find(json.contains(label) ? label : "");
    if (own == json.end()) return std::nullopt;
    ChosenCases chosen;
    own->at("ids").get_to(chosen.ids);
    if (own->contains("carried_passes")) chosen.carried_passes = own->at("carried_passes");
    return chosen;
  } catch (const nlohmann::json::exception&) {
    return Error(kChosenCasesVariable, " is for `proctor test` to set; unset it");
  }
}

absl::StatusOr<std::optional<ChosenCases>> CasesNamedBy(std::vector<std::string> ids,
                                                        const std::optional<std::string>& file) {
  if (ids.empty() && !file) return std::nullopt;
  if (file) {
    ASSIGN_OR_RETURN(std::string text, ReadTextFile(*file));
    std::ranges::replace(text, '\r', '\n');
    for (const std::string_view line : Split(text, '\n')) ids.emplace_back(Trim(line));
  }
  std::set<std::string> seen = {""};
  std::erase_if(ids, [&](const std::string& id) { return !seen.insert(id).second; });
  if (ids.empty()) return Error("--case and --cases-from name no case; give ids, one a line");
  return ChosenCases{std::move(ids)};
}

}  // namespace proctor
