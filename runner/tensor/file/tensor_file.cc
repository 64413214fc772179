#include "runner/tensor/file/tensor_file.h"

#include <fcntl.h>

#include "runner/base/status.h"
#include "runner/base/unique_fd.h"
#include "runner/tensor/file/npy.h"
#include "runner/tensor/file/npz.h"
#include "runner/tensor/file/safetensors.h"

namespace proctor {
namespace {

absl::StatusOr<TensorFile> OpenByContents(const std::string& path) {
  // Opening a named pipe would otherwise wait for a writer.
  const UniqueFd fd(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  if (!fd) return SystemError("cannot read it");
  ASSIGN_OR_RETURN(const Mapping memory, MapFile(fd.get()));
  const std::string_view bytes = memory.bytes();
  TensorFile file;
  const auto add = [&](std::string name, TensorView view) {
    file.tensors.push_back(
        {std::move(name), [loaded = LoadedTensor{std::move(view), memory}] { return loaded; }});
  };
  if (bytes.starts_with(kNpyMagic)) {
    ASSIGN_OR_RETURN(TensorView view, ParseNpy(bytes));
    add("", std::move(view));
    file.has_names = false;
  } else if (bytes.starts_with("PK\3\4") || bytes.starts_with("PK\5\6")) {
    ASSIGN_OR_RETURN(file.tensors, ListNpz(path, memory));
  } else if (bytes.size() > 8 && bytes[8] == '{') {
    ASSIGN_OR_RETURN(Safetensors contents, ParseSafetensors(bytes));
    for (auto& [name, view] : contents.tensors) add(std::move(name), std::move(view));
  } else if (bytes.size() <= 8) {
    return Error("it is empty or cut off, with ", Count(bytes.size(), "byte"), "; write it again");
  } else if (bytes.starts_with('\x80') && bytes.ends_with('.')) {
    return Error("it is a pickle, and pickles are never loaded; save it as .npy or .safetensors");
  } else if (bytes.starts_with("version https://git-lfs")) {
    return Error("it is a Git LFS pointer; run git lfs pull");
  } else {
    return Error("its header is not that of a .npy, .npz or .safetensors file");
  }
  return file;
}

}  // namespace

absl::StatusOr<TensorFile> OpenTensorFile(const std::string& path) {
  absl::StatusOr<TensorFile> file = OpenByContents(path);
  if (!file.ok()) return Error(path, ": ", MessageOf(file.status()));
  for (StoredTensor& tensor : file->tensors) {
    tensor.load = [load = std::move(tensor.load), place = Cat(path, ": ", tensor.name)] {
      absl::StatusOr<LoadedTensor> loaded = load();
      return loaded.ok() ? std::move(loaded) : Error(place, ": ", MessageOf(loaded.status()));
    };
  }
  return file;
}

}  // namespace proctor
