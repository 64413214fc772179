#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace proctor {

// Matches a path against thousands of globs at once. `*`, `?` and `[a-z]` stay within one name, and
// `**` stands for any number of folders. A glob that matches a folder matches all below it.
class GlobSet {
 public:
  // Returns the glob's number; they count from 0.
  int Add(std::string_view glob);

  // The numbers of the globs that match, in order.
  std::vector<int> Match(std::string_view path) const;

 private:
  struct WildEdge {
    // The longest stretch with no wildcard: most names are refused for lacking it.
    std::string needle;
    int node = 0;
  };
  // The globs form a trie of names.
  struct Node {
    std::map<std::string, int, std::less<>> plain;
    std::map<std::string, WildEdge, std::less<>> wild;
    int any_folders = 0;  // Where `**` leads; 0 is nowhere.
    bool loops = false;   // `**` led here.
    std::vector<int> globs;
  };

  int Child(int parent, std::string_view name);

  std::vector<Node> nodes_{1};
  int size_ = 0;
};

}  // namespace proctor
