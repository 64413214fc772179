#include "runner/device/arch.h"

#include <re2/re2.h>

#include <optional>

#include "runner/base/status.h"

namespace proctor {
namespace {

std::optional<int> Capability(const std::string& name) {
  static const LazyRE2 kCapability = {R"((?:sm_?)?(\d{1,2})\.?(\d)[af]?)"};
  int major = 0;
  int minor = 0;
  if (!RE2::FullMatch(name, *kCapability, &major, &minor)) return std::nullopt;
  return major * 10 + minor;
}

absl::StatusOr<bool> MatchesEntry(const std::string& arch, const std::string& written) {
  static const LazyRE2 kBound = {R"((<=?|>=?|==?)?\s*([\w.]+))"};
  static const LazyRE2 kRange = {R"(([\w.]+)\s*-\s*([\w.]+))"};
  static const LazyRE2 kName = {R"(\w*[a-z][\w-]*)"};
  const std::string entry = Lower(Trim(written));
  const std::optional<int> ours = Capability(arch);
  std::string first;
  std::string second;
  if (RE2::FullMatch(entry, *kBound, &first, &second) && Capability(second)) {
    const int bound = *Capability(second);
    if (!ours) return false;
    if (*ours == bound) return first != "<" && first != ">";
    return first.starts_with(*ours < bound ? '<' : '>');
  }
  if (RE2::FullMatch(entry, *kRange, &first, &second) && Capability(first) &&
      Capability(first) <= Capability(second)) {
    return Capability(first) <= ours && ours <= Capability(second);
  }
  if (RE2::FullMatch(entry, *kName)) return entry == arch;
  return Error("\"", written, "\" is not an architecture; write one to an entry, as \"90\", ",
               "\">=80\", \"80-89\" or \"gfx942\"");
}

}  // namespace

absl::StatusOr<bool> ArchMatches(std::string_view arch, std::span<const std::string> archs) {
  bool any = archs.empty();
  for (const std::string& entry : archs) {
    ASSIGN_OR_RETURN(const bool matches, MatchesEntry(Lower(Trim(arch)), entry));
    any |= matches;
  }
  return any;
}

}  // namespace proctor
