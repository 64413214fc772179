#include "runner/select/covers.h"

#include "runner/base/text.h"
#include "runner/select/workspace.h"

namespace proctor {

CoversIndex::CoversIndex(const StepGraph& graph) {
  for (size_t step = 0; step < graph.steps().size(); ++step) {
    for (const std::string_view text : graph.steps()[step].Attribute("covers")) {
      const size_t hash = text.find('#');
      const std::string_view glob = Trim(text.substr(0, hash));
      globs_.Add(glob.starts_with("//") && Contains(glob, ":") ? PathOfLabel(glob) : glob);
      const std::string_view type = hash == text.npos ? "" : text.substr(hash + 1);
      entries_.push_back({step, text, Trim(type.substr(type.rfind(':') + 1))});
    }
  }
}

}  // namespace proctor
