#pragma once

#include <cstdint>
#include <string>

#include "absl/time/time.h"
#include "runner/base/file.h"

namespace proctor {

// A run does not wait longer for Git, which a hook or a network disk can hold up for good.
inline constexpr absl::Duration kLongestWaitForGit = absl::Seconds(10);

// Any of them may be a report, to a command that reads other tools' reports.
enum class XmlFiles : uint8_t { kCount, kIgnore };

// A digest of how the Git working tree at `root` differs from its commit. Empty if it does not.
// Tests leave files behind, so of those that Git does not track only source files count, and none
// below `reports`. Python's caches and a history never count, even if they were committed.
// If Git fails or is too slow, the digest equals no other.
std::string DigestOfUncommittedEdits(const fs::path& root, const fs::path& reports,
                                     XmlFiles xml = XmlFiles::kCount);

}  // namespace proctor
