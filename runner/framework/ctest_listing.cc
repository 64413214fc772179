#include "runner/framework/ctest_listing.h"

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>
#include <set>

#include "re2/re2.h"
#include "runner/base/status.h"

namespace proctor {

absl::StatusOr<CtestListing> CtestListing::FromText(std::string_view text) {
  static const LazyRE2 kTest = {R"(  Test +#(\d+): (.*?)( \(Disabled\))?)", RE2::Latin1};
  CtestListing listing;
  size_t total = 0;
  for (const std::string_view line : Split(text, '\n')) {
    const re2::StringPiece piece(line.data(), line.size());
    Test test;
    if (std::string name, disabled; RE2::FullMatch(piece, *kTest, &test.number, &name, &disabled)) {
      test.is_disabled = !disabled.empty();
      listing.names_.push_back({name, "", name, name});
      listing.tests_.push_back(std::move(test));
    } else if (line.starts_with("Test project ")) {
      listing.folder_ = line.substr(std::string_view("Test project ").size());
    } else if (line.starts_with("Total Tests: ")) {
      total = std::atoi(Cat(line.substr(line.rfind(' '))).c_str());
    }
  }
  if (!listing.folder_.empty() && total == listing.names_.size()) return listing;
  return Error(
      "`ctest -N` printed no list of tests; take out the flags that do something else, or ",
      "run it as a command\n", text);
}

bool CtestListing::TakesName(size_t index, const std::string& name) {
  if (tests_[index].is_disabled && name == names_[index].id + " (Disabled)") {
    tests_[index].is_disabled = false;
    names_[index] = {name, "", name, name};
  }
  return names_[index].id == name;
}

absl::Status CtestListing::AddProperties(std::string_view json) {
  std::set<std::string> depended_on;
  try {
    // A launcher may print around it.
    json = json.substr(0, json.rfind('}') + 1);
    json.remove_prefix(std::min(json.find('{'), json.size()));
    const nlohmann::json described = nlohmann::json::parse(json);
    size_t index = 0;
    for (const nlohmann::json& entry : described.at("tests")) {
      while (index < names_.size() && !TakesName(index, entry.at("name"))) ++index;
      if (index == names_.size()) return Error("ctest lists other tests each time that it starts");
      Test& test = tests_[index];
      for (const nlohmann::json& property : entry.value("properties", nlohmann::json::array())) {
        const std::string name = property.at("name");
        const nlohmann::json& value = property.at("value");
        if (name == "FIXTURES_SETUP") value.get_to(test.sets_up);
        if (name == "FIXTURES_CLEANUP") value.get_to(test.cleans_up);
        if (name == "FIXTURES_REQUIRED") value.get_to(test.requires_fixtures);
        if (name == "DEPENDS") depended_on.merge(value.get<std::set<std::string>>());
        has_a_serial_test_ |= name == "RUN_SERIAL";
        // One ctest has to run all of these, as only it can keep them apart and in order.
        names_[index].has_dependencies |= name.starts_with("FIXTURES_") || name == "DEPENDS" ||
                                          name == "RESOURCE_LOCK" || name == "RESOURCE_GROUPS" ||
                                          name == "RUN_SERIAL";
      }
      ++index;
    }
  } catch (const nlohmann::json::exception& error) {
    return Error("cannot read what `ctest --show-only=json-v1` printed: ", error.what());
  }
  for (CaseName& name : names_) name.has_dependencies |= depended_on.contains(name.id);
  has_properties_ = true;
  return absl::OkStatus();
}

std::vector<size_t> CtestListing::WithFixtures(
    std::vector<size_t> plan, const std::function<bool(const CaseName&)>& is_skipped) const {
  std::map<std::string, std::vector<size_t>> serving;
  for (size_t index = 0; index < tests_.size(); ++index) {
    for (const auto* fixtures : {&tests_[index].sets_up, &tests_[index].cleans_up}) {
      for (const std::string& fixture : *fixtures) serving[fixture].push_back(index);
    }
  }
  std::set<size_t> taken(plan.begin(), plan.end());
  for (size_t next = 0; next < plan.size(); ++next) {
    const Test& test = tests_[plan[next]];
    if (test.is_disabled) continue;
    for (const std::string& fixture : test.requires_fixtures) {
      for (const size_t index : std::exchange(serving[fixture], {})) {
        if (!is_skipped(names_[index]) && taken.insert(index).second) plan.push_back(index);
      }
    }
  }
  return plan;
}

}  // namespace proctor
