#pragma once

// PROCTOR_REQUIRE_ARCH(80, ">=90") in a GoogleTest case or SetUp() skips it on a device of any
// other architecture. Needs C++11 and nothing to link; include GoogleTest yourself.

#include <regex.h>

#include <cstdlib>
#include <initializer_list>
#include <string>

#define PROCTOR_REQUIRE_ARCH(...)                                                    \
  do {                                                                               \
    const ::proctor::detail::ArchGate proctor_gate({__VA_ARGS__});                   \
    if (!proctor_gate.error.empty()) GTEST_FAIL() << proctor_gate.error;             \
    if (!proctor_gate.skip_reason.empty()) GTEST_SKIP() << proctor_gate.skip_reason; \
  } while (false)

namespace proctor {
namespace detail {

// 90, ">=80", "80-89" or "gfx942".
struct ArchEntry {
  ArchEntry(int capability) : text(std::to_string(capability)) {}
  ArchEntry(const char* written) : text(written) {}
  std::string text;
};

class ArchGate {
 public:
  explicit ArchGate(std::initializer_list<ArchEntry> entries) {
    const char* variable = std::getenv("PROCTOR_DEVICE_ARCH");
    const std::string arch = variable ? variable : "";
    bool fits = false;
    std::string wanted;
    for (const ArchEntry& entry : entries) {
      fits |= Matches(arch, entry.text);
      wanted += (wanted.empty() ? "" : " or ") + entry.text;
    }
    if (fits) return;
    skip_reason =
        "needs architecture " + wanted + ", and " +
        (arch.empty() ? "the step has no device that reports one" : "the device has " + arch);
  }

  std::string error;
  std::string skip_reason;

 private:
  // 0 for anything but a compute capability such as 90.
  static int Capability(const std::string& text) {
    const bool is_number = text.find_first_not_of("0123456789") == text.npos;
    return is_number && (text.size() == 2 || text.size() == 3) ? std::atoi(text.c_str()) : 0;
  }

  // Follows runner/platform/arch.cc.
  static bool IsName(const std::string& entry) {
    const auto matches = [&](const char* pattern) {
      regex_t compiled;
      regcomp(&compiled, pattern, REG_EXTENDED | REG_NOSUB);
      const bool found = regexec(&compiled, entry.c_str(), 0, nullptr, 0) == 0;
      regfree(&compiled);
      return found;
    };
    return matches("^gfx[0-9]{1,3}[0-9a-f]$") ||
           (matches("^[a-z0-9_-]*[0-9][a-z0-9_-]*$") &&
            !matches(
                "^((sm|ms|cc|compute|g[fx]).*|[0-9ol_-]+[af]?|[0-9]{2}[a-z]+|[abhv][1-8]00)$"));
  }

  bool Matches(const std::string& arch, const std::string& entry) {
    const int ours = Capability(arch);
    const std::string sign = entry.substr(0, entry.find_first_not_of("<>="));
    const int bound = Capability(entry.substr(sign.size()));
    if (bound != 0 && (sign.size() < 2 || sign.substr(1) == "=")) {
      if (ours == bound) return sign != "<" && sign != ">";
      return ours != 0 && sign[0] == (ours < bound ? '<' : '>');
    }
    const int low = Capability(entry.substr(0, entry.find('-')));
    const int high = Capability(entry.substr(entry.find('-') + 1));
    if (low != 0 && low <= high) return low <= ours && ours <= high;
    if (!IsName(entry)) {
      error =
          '"' + entry + "\" is not an architecture; write 90, \">=80\", \"80-89\" or \"gfx942\"";
    }
    return entry == arch;
  }
};

}  // namespace detail
}  // namespace proctor
