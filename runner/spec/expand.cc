#include "runner/spec/expand.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/str_replace.h"
#include "runner/base/status.h"

namespace proctor {
namespace {

constexpr int kDeepestDefault = 32;

class Expander {
 public:
  Expander(std::string_view text, const Expansions& expansions)
      : rest_(text), expansions_(expansions) {}

  // Reads to the end, or at `depth` above 0 to the closing brace. An unused default is only parsed.
  absl::StatusOr<std::string> Text(int depth, bool used) {
    if (depth > kDeepestDefault)
      return Error("defaults nest over ", kDeepestDefault, " deep; use a variable between");
    std::string text;
    while (!rest_.empty()) {
      if (depth > 0 && Take("}")) return text;
      if (Take("$$")) {
        text += '$';
      } else if (Take("${")) {
        ASSIGN_OR_RETURN(const std::string value, Variable(depth, used));
        text += value;
      } else if (Take("$(rootpath ") || Take("$(location ")) {
        ASSIGN_OR_RETURN(const std::string path, Rootpath());
        text += path;
      } else {
        text += rest_.front();
        rest_.remove_prefix(1);
      }
    }
    if (depth > 0) return Error("a ${ is not closed; add }");
    return text;
  }

 private:
  bool Take(std::string_view start) {
    if (!rest_.starts_with(start)) return false;
    rest_.remove_prefix(start.size());
    return true;
  }

  absl::StatusOr<std::string> Variable(int depth, bool used) {
    const std::string name(rest_.begin(), std::ranges::find_if(rest_, [](char letter) {
                             return !absl::ascii_isalnum(letter) && letter != '_';
                           }));
    rest_.remove_prefix(name.size());
    const auto found = expansions_.variables.find(name);
    const bool is_set = found != expansions_.variables.end();
    if (!name.empty() && Take("}")) {
      if (!is_set && used) return absl::NotFoundError(name);
      return is_set ? found->second : "";
    }
    if (name.empty() || !Take(":-")) {
      return Error("write ${NAME} or ${NAME:-default}; no shell runs, and $$ is a plain dollar");
    }
    const bool has_value = is_set && !found->second.empty();
    ASSIGN_OR_RETURN(const std::string fallback, Text(depth + 1, used && !has_value));
    return has_value ? found->second : fallback;
  }

  absl::StatusOr<std::string> Rootpath() {
    const size_t end = rest_.find(')');
    const auto found = expansions_.rootpaths.find(std::string(Trim(rest_.substr(0, end))));
    if (end == rest_.npos || found == expansions_.rootpaths.end()) {
      return Error("$(rootpath LABEL) works only in a BUILD file, for a label in `data`");
    }
    rest_.remove_prefix(end + 1);
    return found->second;
  }

  std::string_view rest_;
  const Expansions& expansions_;
};

}  // namespace

absl::StatusOr<std::string> Expand(std::string_view text, const Expansions& expansions) {
  return Expander(text, expansions).Text(0, true);
}

std::string EscapeDollars(std::string_view literal) {
  return absl::StrReplaceAll(AbslView(literal), {{"$", "$$"}});
}

}  // namespace proctor
