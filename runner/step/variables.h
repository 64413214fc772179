#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "runner/step/step.h"

namespace proctor {

// Where a word was written, for errors.
struct Origin {
  std::string file;
  std::string attribute;
};

// A step's environment as its layers are applied, and the expansion of words in it.
class StepVariables {
 public:
  explicit StepVariables(const Step& step);

  Environment& environment() { return environment_; }

  Origin InStep(const std::string& attribute) const { return {step_.spec.build_file, attribute}; }
  Origin InPlatform(const std::string& key) const { return {step_.platform.file, key}; }

  absl::StatusOr<std::string> ExpandWord(const std::string& word, const Origin& origin) const;
  absl::StatusOr<std::vector<std::string>> ExpandWords(std::span<const std::string> words,
                                                       const Origin& origin) const;
  // Splits first, so that a value with spaces stays one word.
  absl::StatusOr<std::vector<std::string>> ExpandLine(const std::string& line,
                                                      const Origin& origin) const;
  // A relative path is taken from the workspace's root or, if only that exists, from the package.
  absl::StatusOr<fs::path> ExpandPath(const std::string& word, const Origin& origin) const;
  fs::path Locate(const fs::path& path) const;

  absl::Status Assign(const Assignments& assignments, const Origin& origin);

 private:
  absl::Status Complain(const Origin& origin, const std::string& word,
                        const std::string& problem) const;

  const Step& step_;
  Environment environment_;
  std::map<std::string, std::string> rootpaths_;
};

}  // namespace proctor
