#include "runner/tensor/file/npz.h"

#include <minizip/unzip.h>

#include <algorithm>
#include <unordered_set>

#include "runner/base/status.h"
#include "runner/tensor/file/npy.h"

namespace proctor {
namespace {

constexpr uint64_t kBestDeflateRatio = 1032;

struct ZipMember {
  std::shared_ptr<void> archive;
  Mapping file;
  unz64_file_pos position;
  unz_file_info64 facts;
};

absl::Status DamagedZip() { return Error("the zip archive is cut off or damaged; write it again"); }

absl::Status BadChecksum() {
  return Error("its checksum is wrong, so it is damaged; write it again");
}

absl::Status Inflate(unzFile archive, char* to, uint64_t size) {
  while (size > 0) {
    const int got = unzReadCurrentFile(archive, to, std::min<uint64_t>(size, 1 << 30));
    if (got <= 0) return DamagedZip();
    to += got;
    size -= got;
  }
  return absl::OkStatus();
}

absl::StatusOr<LoadedTensor> LoadMember(const ZipMember& member) {
  unzFile archive = member.archive.get();
  const unz_file_info64& facts = member.facts;
  if (facts.flag & 1) return Error("it is encrypted; save it with numpy.savez");
  if (facts.compression_method != 0 && facts.compression_method != Z_DEFLATED) {
    return Error("its compression is not deflate; save it with numpy.savez_compressed");
  }
  if (unzGoToFilePos64(archive, &member.position) != UNZ_OK ||
      unzOpenCurrentFile(archive) != UNZ_OK) {
    return DamagedZip();
  }
  const std::string_view bytes = member.file.bytes();
  const uint64_t start = unzGetCurrentFileZStreamPos64(archive), size = facts.uncompressed_size;
  if (start > bytes.size() || facts.compressed_size > bytes.size() - start) return DamagedZip();
  if (facts.compression_method == 0) {
    if (size != facts.compressed_size) return DamagedZip();
    ASSIGN_OR_RETURN(TensorView view, ParseNpy(bytes.substr(start, size)));
    if (crc32_z(0, reinterpret_cast<const Bytef*>(bytes.data() + start), size) != facts.crc) {
      return BadChecksum();
    }
    return LoadedTensor{std::move(view), member.file};
  }
  if (size / kBestDeflateRatio > facts.compressed_size) return DamagedZip();
  ASSIGN_OR_RETURN(const Mapping memory, MapZeros(size));
  // The header comes first, so that a wrong one is refused before the rest takes memory.
  const uint64_t head = std::min<uint64_t>(size, kNpyHeaderLimit);
  RETURN_IF_ERROR(Inflate(archive, memory.data.get(), head));
  ASSIGN_OR_RETURN(TensorView view, ParseNpy(memory.bytes()));
  RETURN_IF_ERROR(Inflate(archive, memory.data.get() + head, size - head));
  if (unzCloseCurrentFile(archive) != UNZ_OK) return BadChecksum();
  return LoadedTensor{std::move(view), memory};
}

// A count of members that is too low would hide the rest.
bool EndsTheDirectory(const ZipMember& last) {
  constexpr uint64_t kEntrySize = 46;
  const unz_file_info64& facts = last.facts;
  const std::string_view bytes = last.file.bytes();
  const uint64_t end = last.position.pos_in_zip_directory == 0
                           ? 0
                           : last.position.pos_in_zip_directory + kEntrySize + facts.size_filename +
                                 facts.size_file_extra + facts.size_file_comment;
  // What follows is the end record, in its short or its 64-bit form, and all of it.
  const std::string_view rest = bytes.substr(std::min<uint64_t>(end, bytes.size()));
  return (rest.starts_with("PK\5\6") && rest.size() >= 22) ||
         (rest.starts_with("PK\6\6") && rest.size() >= 98);
}

}  // namespace

absl::StatusOr<std::vector<StoredTensor>> ListNpz(const std::string& path, const Mapping& file) {
  ZipMember member{{unzOpen64(path.c_str()), unzClose}, file};
  unzFile archive = member.archive.get();
  unz_global_info64 directory;
  if (unzGetGlobalInfo64(archive, &directory) != UNZ_OK) return DamagedZip();
  std::vector<StoredTensor> tensors;
  std::unordered_set<std::string> names;
  std::vector<char> name_buffer(UINT16_MAX + 1);
  uint64_t members = 0;
  int status = directory.number_entry == 0 ? UNZ_END_OF_LIST_OF_FILE : unzGoToFirstFile(archive);
  for (; status == UNZ_OK; status = unzGoToNextFile(archive), ++members) {
    if (unzGetCurrentFileInfo64(archive, &member.facts, name_buffer.data(), name_buffer.size(),
                                nullptr, 0, nullptr, 0) != UNZ_OK ||
        unzGetFilePos64(archive, &member.position) != UNZ_OK) {
      return DamagedZip();
    }
    std::string name(name_buffer.data(), member.facts.size_filename);
    if (name.ends_with(".pkl")) {
      return Error(
          "it is a pickle, as torch.save writes, and pickles are never loaded; save it as "
          ".safetensors");
    }
    if (name.ends_with(".npy")) name.resize(name.size() - 4);
    if (!names.insert(name).second) return Error("it holds \"", name, "\" twice; write it again");
    tensors.push_back({name, [member] { return LoadMember(member); }});
  }
  if (members != directory.number_entry || !EndsTheDirectory(member)) return DamagedZip();
  return tensors;
}

}  // namespace proctor
