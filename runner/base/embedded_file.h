#pragma once

#include <span>
#include <string_view>

namespace proctor {

// A file that runner/embed.bzl put inside the binary.
struct EmbeddedFile {
  std::string_view name;
  std::string_view contents;
};

}  // namespace proctor
