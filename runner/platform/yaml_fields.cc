#include "runner/platform/yaml_fields.h"

#include <algorithm>
#include <cmath>

#include "absl/strings/numbers.h"
#include "absl/strings/str_join.h"
#include "runner/base/status.h"

namespace proctor {

YamlFields::YamlFields(const YAML::Node& node, const std::vector<std::string>& known,
                       std::string file, absl::Status& status)
    : file_(std::move(file)), where_(At(node)), status_(status) {
  if (!node.IsMap()) {
    if (!node.IsNull())
      Fail(where_, Cat("expected `key: value` lines; the keys are ", absl::StrJoin(known, ", ")));
    return;
  }
  for (const auto& item : node) {
    const std::string& written = item.first.Scalar();
    const std::string key = Lower(written);
    if (std::ranges::count(known, key) == 0) {
      const std::string hint = DidYouMean(key, known);
      Fail(At(item.first),
           Cat("unknown key \"", written, "\"",
               hint.empty() ? Cat("; the keys are ", absl::StrJoin(known, ", ")) : hint));
    } else if (!values_.try_emplace(key, At(item.first), item.second).second) {
      Fail(At(item.first), Cat("\"", key, "\" is given twice; join the two"));
    }
  }
}

Location YamlFields::Where(const std::string& key) const {
  return Has(key) ? values_.at(key).first : where_;
}

void YamlFields::Fail(const Location& where, const std::string& message) const {
  status_.Update(Error(where.str(), ": ", message));
}

std::string YamlFields::TextOf(const YAML::Node& node, const std::string& key) const {
  if (node.IsScalar()) return node.Scalar();
  if (!node.IsNull()) Fail(At(node), Cat("\"", key, "\" takes text here; put the value in quotes"));
  return "";
}

std::string YamlFields::Text(const std::string& key) const {
  return Has(key) ? std::string(Trim(TextOf(values_.at(key).second, key))) : "";
}

double YamlFields::Number(const std::string& key, double lowest, double absent) const {
  double number = absent;
  if (Has(key) &&
      !(absl::SimpleAtod(Text(key), &number) && number >= lowest && std::isfinite(number))) {
    Fail(Where(key),
         Cat("\"", key, "\" is \"", Text(key), "\"; write a number of at least ", lowest));
  }
  return number;
}

int YamlFields::Integer(const std::string& key, int lowest, int absent) const {
  int number = absent;
  if (Has(key) && !(absl::SimpleAtoi(Text(key), &number) && number >= lowest)) {
    Fail(Where(key),
         Cat("\"", key, "\" is \"", Text(key), "\"; write a whole number of at least ", lowest));
  }
  return number;
}

std::vector<YAML::Node> YamlFields::Items(const std::string& key) const {
  if (!Has(key) || !status_.ok()) return {};
  const YAML::Node& node = values_.at(key).second;
  if (node.IsNull()) return {};
  if (!node.IsSequence()) return {node};
  return {node.begin(), node.end()};
}

std::vector<std::pair<std::string, Location>> YamlFields::PlacedTexts(
    const std::string& key) const {
  std::vector<std::pair<std::string, Location>> texts;
  for (const YAML::Node& item : Items(key)) texts.emplace_back(TextOf(item, key), At(item));
  return texts;
}

std::vector<std::string> YamlFields::Texts(const std::string& key) const {
  std::vector<std::string> texts;
  for (auto& [text, where] : PlacedTexts(key)) texts.push_back(std::move(text));
  return texts;
}

Assignments YamlFields::Variables(const std::string& key) const {
  Assignments variables;
  for (const YAML::Node& mapping : Items(key)) {
    if (!mapping.IsMap()) {
      Fail(At(mapping), Cat("\"", key, "\" takes `NAME: value` lines"));
      break;
    }
    for (const auto& item : mapping) {
      const std::string& name = item.first.Scalar();
      if (name.empty() || Contains(name, "=") || item.second.IsNull()) {
        Fail(At(item.first),
             Cat("\"", name, "\" has no value; write `NAME: value`, with \"\" for an empty one"));
      }
      variables.emplace_back(name, TextOf(item.second, name));
    }
  }
  return variables;
}

std::vector<YamlFields> YamlFields::Entries(const std::string& key,
                                            const std::vector<std::string>& known) const {
  std::vector<YamlFields> entries;
  for (const YAML::Node& item : Items(key)) entries.emplace_back(item, known, file_, status_);
  return entries;
}

}  // namespace proctor
