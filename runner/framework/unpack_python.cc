#include "runner/framework/unpack_python.h"

#include "runner/base/embedded_file.h"
#include "runner/base/status.h"

namespace proctor {

std::span<const EmbeddedFile> PythonPackage();

absl::Status UnpackPythonPackage(const fs::path& folder) {
  for (const EmbeddedFile& file : PythonPackage()) {
    RETURN_IF_ERROR(WriteFile(folder / file.name, file.contents));
  }
  return absl::OkStatus();
}

}  // namespace proctor
