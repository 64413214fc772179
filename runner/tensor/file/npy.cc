#include "runner/tensor/file/npy.h"

#include <set>

#include "absl/strings/escaping.h"
#include "re2/re2.h"
#include "runner/base/status.h"
#include "runner/tensor/describe.h"

namespace proctor {
namespace {

struct NpyHeader {
  std::string descr;
  bool fortran_order = false;
  std::vector<int64_t> shape;
};

// Reads the one form of Python literal that a header holds, and evaluates nothing.
absl::StatusOr<NpyHeader> ParseNpyHeader(std::string_view text) {
  static const LazyRE2 kEntry = {
      R"(\s*['"](\w+)['"]\s*:\s*(?:(?:['"]([^'"]*)['"]|(True|False)|\(([^)]*)\))\s*(?:,|$)|\[))",
      RE2::Latin1};
  static const LazyRE2 kAxis = {R"(\s*(-?\d+)L?\s*(?:,|$))"};  // Python 2 wrote the L.
  const auto malformed = [](re2::StringPiece rest) {
    return Error("the header is malformed at \"", absl::CHexEscape(std::string(rest.substr(0, 24))),
                 "\"");
  };
  text = Trim(text);
  if (!text.starts_with('{') || !text.ends_with('}')) return malformed({text.data(), text.size()});
  const std::string_view entries = Trim(text.substr(1, text.size() - 2));
  NpyHeader header;
  std::set<std::string> lacking = {"descr", "fortran_order", "shape"};
  for (re2::StringPiece rest(entries.data(), entries.size()), descr, truth, axes; !rest.empty();) {
    std::string key;
    if (!RE2::Consume(&rest, *kEntry, &key, &descr, &truth, &axes)) return malformed(rest);
    if (lacking.erase(key) == 0) return Error("the header has an unknown or repeated key, ", key);
    if (key == "descr") {
      if (descr.empty()) return Error("it holds a structured array; save each field by itself");
      header.descr = std::string(descr);
    } else if (key == "fortran_order" && !truth.empty()) {
      header.fortran_order = truth == "True";
    } else if (key == "shape" && axes.data() != nullptr) {
      for (int64_t length; RE2::Consume(&axes, *kAxis, &length);) header.shape.push_back(length);
      if (!Trim({axes.data(), axes.size()}).empty()) return malformed(axes);
    } else {
      return malformed(key);
    }
  }
  if (!lacking.empty()) return Error("the header lacks ", *lacking.begin());
  if (header.shape.size() > kMaxRank) return Error("the shape has over ", kMaxRank, " axes");
  return header;
}

absl::StatusOr<Dtype> ParseNpyDtype(std::string_view descr) {
  const std::string_view name = descr.find_first_of("<>|=") == 0 ? descr.substr(1) : descr;
  if (const std::optional<Dtype> dtype = FindDtype(&DtypeFacts::npy_name, name)) return *dtype;
  if (name.starts_with('O')) {
    return Error("it holds pickled objects, which are never loaded; save an array of numbers");
  }
  if (name == "V1" || name == "V2" || name == "f1") {
    return Error(".npy does not record whether ", name,
                 " is bfloat16 or which smaller float; save it as .safetensors, or as float32");
  }
  return Error("the dtype \"", absl::CHexEscape(AbslView(descr.substr(0, 24))),
               "\" is not supported; save bools, integers, floats or complex numbers");
}

}  // namespace

absl::StatusOr<TensorView> ParseNpy(std::string_view bytes) {
  if (!bytes.starts_with(kNpyMagic)) return Error("it is not a .npy array");
  if (bytes.size() < 12) return Error("it is cut off in its header; write it again");
  const int version = static_cast<uint8_t>(bytes[6]);
  if (version < 1 || version > 3) return Error("version ", version, " of .npy is not known");
  const auto* data = reinterpret_cast<const std::byte*>(bytes.data());
  const size_t start = version == 1 ? 10 : 12;
  const size_t length = version == 1 ? ReadAs<uint16_t>(data + 8) : ReadAs<uint32_t>(data + 8);
  if (start + length > bytes.size()) {
    return Error("it is cut off: the header claims ", length, " bytes, and ", bytes.size() - start,
                 " follow; write it again");
  }
  if (start + length > kNpyHeaderLimit) return Error("the header is over the limit of 64 KiB");
  ASSIGN_OR_RETURN(const NpyHeader header, ParseNpyHeader(bytes.substr(start, length)));
  ASSIGN_OR_RETURN(const Dtype dtype, ParseNpyDtype(header.descr));
  const std::optional<int64_t> size = DenseSize(dtype, header.shape);
  if (!size) return Error("the header has an impossible shape, ", FormatShape(header.shape));
  const auto present = static_cast<int64_t>(bytes.size() - start - length);
  if (*size != present) {
    return Error(*size > present ? "it is cut off" : "it is longer than its header says", ": ",
                 FactsOf(dtype).name, " ", FormatShape(header.shape), " takes ", *size,
                 " bytes, and ", present, " follow the header; write it again");
  }
  TensorView view = DenseView(data + start + length, dtype, header.shape,
                              header.fortran_order ? Order::kFortran : Order::kC);
  view.byte_swapped = header.descr.starts_with('>');
  return view;
}

}  // namespace proctor
