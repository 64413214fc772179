#pragma once

// The patterns that a person might write for a case.

#include <string>
#include <string_view>
#include <vector>

namespace proctor {

// Wider patterns that match `id`: its function, class, file and folders; one or two of its
// parameters; the first words of its name. With `across_files`, also a parameter in any file.
std::vector<std::string> Generalize(std::string_view id, bool across_files);

// Whether the text, as a pattern in a platform file or a list, reads back as itself.
bool IsWritablePattern(std::string_view text);

// For an id that is not, or whose own * and ? would match others.
std::string LiteralRegexFor(std::string_view id);

}  // namespace proctor
