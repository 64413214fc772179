#pragma once

#include <functional>
#include <set>
#include <string>
#include <string_view>

namespace proctor {

using TypeNames = std::set<std::string, std::less<>>;

// Which of the `named` structs (or classes, unions and enums) an edit of a C++ header can have
// changed: those that it touches, and those that mention one of them, however indirectly. All of
// them if it touches anything else. One that either version does not define is always among them.
TypeNames TypesAffectedByEdit(std::string_view before, std::string_view after,
                              const TypeNames& named);

// The structs, classes, unions and enums that a header defines.
TypeNames TypesDefinedIn(std::string_view header);

}  // namespace proctor
