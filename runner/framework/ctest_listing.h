#pragma once

#include <algorithm>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "runner/framework/events.h"

namespace proctor {

// The tests that a call of `ctest` would run, with the fixtures that it would add.
class CtestListing {
 public:
  // Reads what -N prints. Only that has the numbers, and the tests of other configurations.
  static absl::StatusOr<CtestListing> FromText(std::string_view text);
  // Reads what --show-only=json-v1 prints.
  absl::Status AddProperties(std::string_view json);
  bool has_properties() const { return has_properties_; }

  const std::string& folder() const { return folder_; }
  const std::vector<CaseName>& names() const { return names_; }
  int number(size_t index) const { return tests_[index].number; }
  bool has_a_disabled_test() const { return std::ranges::any_of(tests_, &Test::is_disabled); }

  // These need the properties.
  bool has_a_serial_test() const { return has_a_serial_test_; }
  bool CleansUp(size_t index) const { return !tests_[index].cleans_up.empty(); }
  // The plan, with the tests that set up and clean up its fixtures unless they are skipped.
  std::vector<size_t> WithFixtures(std::vector<size_t> plan,
                                   const std::function<bool(const CaseName&)>& is_skipped) const;

 private:
  struct Test {
    int number = 0;
    bool is_disabled = false;
    std::vector<std::string> sets_up;
    std::vector<std::string> cleans_up;
    std::vector<std::string> requires_fixtures;
  };

  // Whether the test has this name, which mends one that only looked disabled.
  bool TakesName(size_t index, const std::string& name);

  std::string folder_;
  std::vector<CaseName> names_;
  std::vector<Test> tests_;
  bool has_properties_ = false;
  bool has_a_serial_test_ = false;
};

}  // namespace proctor
