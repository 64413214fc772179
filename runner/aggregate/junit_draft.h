#pragma once

#include <string>

#include "runner/base/file.h"
#include "runner/base/unique_fd.h"
#include "runner/junit/suite_xml.h"

namespace proctor {

// A JUnit file that grows by a suite at a time.
class JunitDraft {
 public:
  explicit JunitDraft(fs::path path);

  absl::Status Append(const SuiteXml& written, double seconds);
  // Gives up the file descriptor until the next Append.
  absl::Status Rest();
  // Writes the totals and the end.
  absl::Status Finish();

  const fs::path& path() const { return path_; }
  // As it will be when finished.
  size_t size() const { return size_; }
  const TextSizes& text_sizes() const { return text_sizes_; }

 private:
  absl::Status Write(std::string_view bytes);
  absl::Status Failure() const;
  void ReserveSpace();

  fs::path path_;
  UniqueFd fd_;
  std::string pending_;
  size_t size_;
  size_t reserved_ = 0;
  Totals totals_;
  double seconds_ = 0;
  TextSizes text_sizes_;
};

}  // namespace proctor
