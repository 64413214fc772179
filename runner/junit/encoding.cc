#include "runner/junit/encoding.h"

#include <iconv.h>

#include "runner/base/status.h"
#include "runner/junit/characters.h"

namespace proctor {
namespace {

using std::literals::operator""sv;

// Empty for UTF-8.
std::string EncodingOf(std::string_view bytes) {
  if (bytes.starts_with("\xFF\xFE") || bytes.starts_with("<\0"sv)) return "UTF-16LE";
  if (bytes.starts_with("\xFE\xFF") || bytes.starts_with("\0<"sv)) return "UTF-16BE";
  if (!bytes.starts_with("<?xml")) return "";
  std::string_view declaration = bytes.substr(0, std::min<size_t>(bytes.find('>'), 200));
  const size_t quote = declaration.find_first_of("\"'", declaration.find("encoding"));
  if (quote == declaration.npos) return "";
  declaration.remove_prefix(quote + 1);
  const std::string name = Lower(declaration.substr(0, declaration.find_first_of("\"'")));
  // The declaration was legible as single bytes, so a claim of UTF-16 is false.
  return name.starts_with("utf") || name.ends_with("ascii") ? "" : name;
}

absl::Status ConvertToUtf8(std::string_view bytes, const std::string& encoding, std::string& out) {
  const iconv_t converter = iconv_open("UTF-8", encoding.c_str());
  if (reinterpret_cast<intptr_t>(converter) == -1) {
    return Error("the encoding \"", FirstLine(encoding, 40), "\" is unknown; save it as UTF-8");
  }
  char* in = const_cast<char*>(bytes.data());
  for (size_t in_left = bytes.size(); in_left > 0;) {
    char block[1 << 14];
    char* next = block;
    size_t room = sizeof(block);
    const bool stuck =
        iconv(converter, &in, &in_left, &next, &room) == static_cast<size_t>(-1) && errno != E2BIG;
    out.append(block, next);
    if (!stuck) continue;
    const size_t unit = std::min<size_t>(in_left, encoding.starts_with("UTF-16") ? 2 : 1);
    AppendUtf8(out, U'\uFFFD');
    in += unit;
    in_left -= unit;
  }
  iconv_close(converter);
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<std::string_view> XmlAsUtf8(std::string_view bytes, std::string& storage) {
  if (const std::string encoding = EncodingOf(bytes); !encoding.empty()) {
    RETURN_IF_ERROR(ConvertToUtf8(bytes, encoding, storage));
    bytes = storage;
  }
  if (bytes.starts_with("\xEF\xBB\xBF")) bytes.remove_prefix(3);
  return bytes;
}

}  // namespace proctor
