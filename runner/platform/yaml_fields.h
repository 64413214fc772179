#pragma once

#include <yaml-cpp/yaml.h>

#include <map>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "runner/platform/platform.h"

namespace proctor {

// Typed access to one YAML mapping, with errors that give the file, the line and the remedy. The
// first error is kept in `status`, and reading goes on harmlessly, so callers check once at the
// end.
class YamlFields {
 public:
  // Refuses keys outside `known`. Letter case in keys is ignored.
  YamlFields(const YAML::Node& node, const std::vector<std::string>& known, std::string file,
             absl::Status& status);

  size_t size() const { return values_.size(); }
  bool Has(const std::string& key) const { return values_.contains(key); }
  bool IsText(const std::string& key) const {
    return Has(key) && values_.at(key).second.IsScalar();
  }
  // Of the key; or of the mapping, if it lacks the key.
  Location Where(const std::string& key = "") const;
  void Fail(const Location& where, const std::string& message) const;

  // Empty if absent.
  std::string Text(const std::string& key) const;
  double Number(const std::string& key, double lowest, double absent) const;
  int Integer(const std::string& key, int lowest, int absent) const;
  // A single value counts as a list of one.
  std::vector<std::pair<std::string, Location>> PlacedTexts(const std::string& key) const;
  std::vector<std::string> Texts(const std::string& key) const;
  Assignments Variables(const std::string& key) const;
  std::vector<YamlFields> Entries(const std::string& key,
                                  const std::vector<std::string>& known) const;

 private:
  Location At(const YAML::Node& node) const { return {file_, node.Mark().line + 1}; }
  std::vector<YAML::Node> Items(const std::string& key) const;
  std::string TextOf(const YAML::Node& node, const std::string& key) const;

  std::string file_;
  Location where_;
  absl::Status& status_;
  std::map<std::string, std::pair<Location, YAML::Node>> values_;
};

}  // namespace proctor
