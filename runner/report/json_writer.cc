#include "runner/report/json_writer.h"

#include "runner/junit/byte_scan.h"
#include "runner/junit/characters.h"
#include "runner/junit/times.h"

namespace proctor {

void JsonWriter::Separate() {
  if (text_.empty()) return;
  const char last = text_.back();
  if (last != '{' && last != '[' && last != ':') text_ += ',';
}

JsonWriter& JsonWriter::Key(std::string_view name) {
  Value(name);
  text_ += ':';
  return *this;
}

void JsonWriter::Value(std::string_view text) {
  Separate();
  text_ += '"';
  // Most texts are plain ASCII, and need no copy.
  const char* text_end = text.data() + text.size();
  const bool is_plain =
      FindByte(text.data(), text_end, [](auto c) { return (c < 0x20) | (c == 0x7F); }) == text_end;
  const std::string copy = is_plain ? std::string() : Printable(text);
  const std::string_view printable = is_plain ? text : copy;
  const char* end = printable.data() + printable.size();
  for (const char* from = printable.data(); from != end;) {
    const char* stop = FindByte(from, end, [](auto c) {
      return (c == '"') | (c == '\\') | (c == '<') | (c == '\n') | (c == '\t');
    });
    text_.append(from, stop);
    if (stop == end) break;
    text_ += '\\';
    if (*stop == '<') {
      text_ += "u003c";
    } else {
      text_ += *stop == '\n' ? 'n' : *stop == '\t' ? 't' : *stop;
    }
    from = stop + 1;
  }
  text_ += '"';
}

void JsonWriter::Number(std::optional<double> finite) {
  Separate();
  finite ? Append(text_, *finite) : Append(text_, "null");
}

void JsonWriter::Value(double seconds) {
  Separate();
  text_ += FormatSeconds(seconds);
}

}  // namespace proctor
