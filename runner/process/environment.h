#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>

namespace proctor {

// May hold secrets: never print one.
using Environment = std::map<std::string, std::string, std::less<>>;

Environment CurrentEnvironment();

// Reads what `env -0` prints.
Environment ParseEnvironment(std::string_view block);

// Empty if the variable is unset.
std::string ValueOf(const Environment& environment, std::string_view name);

// Puts `entry` first in a colon-separated list such as PATH.
void PrependToList(Environment& environment, const std::string& name, const std::string& entry);

// The executable file that a shell in `cwd` would run for `program`.
std::optional<std::string> FindProgram(const std::string& program, const Environment& environment,
                                       const std::string& cwd = "");

}  // namespace proctor
