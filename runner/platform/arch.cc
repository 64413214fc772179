#include "runner/platform/arch.h"

#include "cc/proctor/require_arch.h"
#include "runner/base/status.h"

namespace proctor {

std::string UsualArchName(std::string_view written) { return detail::UsualArchName(Cat(written)); }

bool NamesOneArch(std::string_view entry) {
  const std::string name = UsualArchName(entry);
  return detail::Capability(name) != 0 ? !name.ends_with('f') : detail::IsArchName(name);
}

absl::StatusOr<std::string> ParseArch(std::string_view written) {
  const std::string name = UsualArchName(written);
  if (const int capability = detail::Capability(name)) return Cat(capability);
  if (name.empty() || detail::IsArchName(name)) return name;
  return Error("\"", written, "\" is not an architecture; write it as \"90\" or \"gfx942\"");
}

absl::StatusOr<bool> ArchMatches(std::string_view arch, std::span<const std::string> archs) {
  bool any = archs.empty();
  std::string error;
  for (const std::string& entry : archs) {
    any |= detail::MatchesArch(UsualArchName(arch), entry, error);
    if (!error.empty()) return Error(error);
  }
  return any;
}

}  // namespace proctor
