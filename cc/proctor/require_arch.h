#pragma once

// PROCTOR_REQUIRE_ARCH(80, ">=90") in a GoogleTest case or SetUp() skips it on a device of any
// other architecture. Needs C++11 and nothing to link; include GoogleTest yourself.

#include <regex.h>

#include <cstdlib>
#include <initializer_list>
#include <string>
#include <vector>

#define PROCTOR_REQUIRE_ARCH(...)                                                    \
  do {                                                                               \
    const ::proctor::detail::ArchGate proctor_gate({__VA_ARGS__});                   \
    if (!proctor_gate.error.empty()) GTEST_FAIL() << proctor_gate.error;             \
    if (!proctor_gate.skip_reason.empty()) GTEST_SKIP() << proctor_gate.skip_reason; \
  } while (false)

namespace proctor {
namespace detail {

// The rules for the names of architectures. The runner follows them too, from this file.

class PosixPattern {
 public:
  explicit PosixPattern(const char* pattern) { regcomp(&compiled_, pattern, REG_EXTENDED); }

  // The whole match and its first three groups; empty if there is no match.
  std::vector<std::string> Groups(const std::string& text) const {
    regmatch_t spans[4];
    std::vector<std::string> groups;
    if (regexec(&compiled_, text.c_str(), 4, spans, 0) != 0) return groups;
    for (const regmatch_t& span : spans)
      groups.push_back(span.rm_so < 0 ? "" : text.substr(span.rm_so, span.rm_eo - span.rm_so));
    return groups;
  }

 private:
  regex_t compiled_;  // Each pattern is static, and lasts as long as the program.
};

// In lower case, and for AMD as its compiler has it: "gfx90a" for "gfx90a:xnack-", and for the
// "gfx9010" that some releases of rocm-smi print.
inline std::string UsualArchName(std::string name) {
  name.erase(name.find_last_not_of(" \t\r\n") + 1).erase(0, name.find_first_not_of(" \t\r\n"));
  for (char& letter : name) letter = letter >= 'A' && letter <= 'Z' ? letter - 'A' + 'a' : letter;
  if (name.compare(0, 3, "gfx") != 0) return name;
  static const PosixPattern kFeatures("^(gfx[a-z0-9_]+)(:[a-z0-9_]+[-+])+$");
  static const PosixPattern kDecimalStepping("^(gfx([6-9]|1[0-9])0)(0[0-9]|1[0-5])$");
  const auto featured = kFeatures.Groups(name);
  if (!featured.empty()) name = featured[1];
  const auto decimal = kDecimalStepping.Groups(name);
  return decimal.empty() ? name : decimal[1] + "0123456789abcdef"[std::stoi(decimal[3])];
}

// 0 for anything but a compute capability such as 90.
inline int Capability(const std::string& name) {
  static const PosixPattern kCapability("^ *(sm_?)?([0-9]{1,2})\\.?([0-9])[af]? *$");
  const auto parts = kCapability.Groups(name);
  return parts.empty() ? 0 : std::stoi(parts[2] + parts[3]);
}

// Vendors name their architectures freely, so only what cannot be one is refused: a word with no
// digit, a misspelt compute capability or gfx name, and an NVIDIA model.
inline bool IsArchName(const std::string& name) {
  static const PosixPattern kGfx("^gfx[0-9]{1,3}[0-9a-f]$"), kName("^[a-z_-]*[0-9][a-z0-9_-]*$");
  static const PosixPattern kMistake(
      "^((sm|ms|cc|compute|g[fx]).*|[0-9ol_-]+[af]?|[0-9]{2}[a-z]+|[abhv][1-8]00)$");
  return !kGfx.Groups(name).empty() ||
         (!kName.Groups(name).empty() && kMistake.Groups(name).empty());
}

// PTX's table of families has 10.1, which became 11.0, with the latter.
inline bool IsInFamilyFrom(int first, int ours) {
  if (first == 101) first = 110;
  if (ours == 101) ours = 110;
  return ours / 10 == first / 10 && ours >= first;
}

// `arch` is a usual name. Sets `error` if the entry is malformed.
inline bool MatchesArch(const std::string& arch, const std::string& written, std::string& error) {
  const std::string entry = UsualArchName(written);
  const int ours = Capability(arch);
  const std::string sign = entry.substr(0, entry.find_first_not_of("<>="));
  const int bound = Capability(entry.substr(sign.size()));
  if (bound != 0 && (sign.size() < 2 || sign.substr(1) == "=")) {
    if (entry.back() == 'f' && (sign.empty() || sign[0] == '=')) return IsInFamilyFrom(bound, ours);
    if (ours == bound) return sign != "<" && sign != ">";
    return ours != 0 && sign[0] == (ours < bound ? '<' : '>');
  }
  const int low = Capability(entry.substr(0, entry.find('-')));
  const int high = Capability(entry.substr(entry.find('-') + 1));
  if (low != 0 && low <= high) return low <= ours && ours <= high;
  if (IsArchName(entry)) return entry == arch;
  error =
      '"' + written +
      R"(" is not an architecture; write one to an entry, as "90", ">=80", "80-89" or "gfx942")";
  return false;
}

// 90, ">=80", "80-89", "100f" or "gfx942".
struct ArchEntry {
  ArchEntry(int capability) : text(std::to_string(capability)) {}
  ArchEntry(const char* written) : text(written) {}
  std::string text;
};

class ArchGate {
 public:
  explicit ArchGate(std::initializer_list<ArchEntry> entries) {
    const char* variable = std::getenv("PROCTOR_DEVICE_ARCH");
    const std::string arch = UsualArchName(variable ? variable : "");
    bool fits = false;
    std::string wanted;
    for (const ArchEntry& entry : entries) {
      fits |= MatchesArch(arch, entry.text, error);
      wanted += (wanted.empty() ? "" : " or ") + entry.text;
    }
    if (fits) return;
    skip_reason =
        "needs architecture " + wanted + ", and " +
        (arch.empty() ? "the step has no device that reports one" : "the device has " + arch);
  }

  std::string error;
  std::string skip_reason;
};

}  // namespace detail
}  // namespace proctor
