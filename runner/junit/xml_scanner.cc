#include "runner/junit/xml_scanner.h"

#include <algorithm>
#include <charconv>
#include <utility>

#include "runner/base/text.h"
#include "runner/junit/byte_scan.h"
#include "runner/junit/characters.h"

namespace proctor {
namespace {

constexpr std::string_view kCutOff = "the file is cut off";

bool IsXmlSpace(char c) { return c == ' ' || c == '\n' || c == '\t' || c == '\r'; }

// Decodes the reference that starts `raw` and returns its length. An unknown one stays as text.
size_t DecodeReference(std::string_view raw, std::string& out) {
  const auto named = [&](std::string_view reference, char meaning) {
    if (!raw.starts_with(reference)) return false;
    out += meaning;
    return true;
  };
  if (named("&lt;", '<') || named("&gt;", '>')) return 4;
  if (named("&amp;", '&')) return 5;
  if (named("&quot;", '"') || named("&apos;", '\'')) return 6;
  if (raw.starts_with("&#")) {
    const bool hex = raw.starts_with("&#x") || raw.starts_with("&#X");
    const char* end = raw.data() + std::min<size_t>(raw.size(), 16);
    uint32_t code = 0;
    const auto [stop, error] = std::from_chars(raw.data() + 2 + hex, end, code, hex ? 16 : 10);
    if (error == std::errc() && stop != end && *stop == ';' && code <= 0x10FFFF) {
      AppendUtf8(out, code);
      return stop + 1 - raw.data();
    }
  }
  out += '&';
  return 1;
}

enum class Context { kAttribute, kText, kCdata };

template <Context kContext>
void AppendDecoded(std::string_view raw, std::string& out) {
  const char* end = raw.data() + raw.size();
  for (const char* from = raw.data();;) {
    const char* stop = FindByte(from, end, [](auto c) {
      if constexpr (kContext == Context::kAttribute) {
        return (c == '&') | (c == '\r') | (c == '\n') | (c == '\t');
      } else if constexpr (kContext == Context::kText) {
        return (c == '&') | (c == '\r');
      } else {
        return c == '\r';
      }
    });
    out.append(from, stop - from);
    if (stop == end) return;
    if (*stop == '&') {
      from = stop + DecodeReference({stop, end}, out);
    } else {
      out += kContext == Context::kAttribute ? ' ' : '\n';
      from = stop + (std::string_view(stop, end).starts_with("\r\n") ? 2 : 1);
    }
  }
}

}  // namespace

void XmlAttribute::DecodeInto(std::string& value) const {
  if (plain) {
    value.assign(raw);
    return;
  }
  value.clear();
  if (value.capacity() < raw.size()) value.reserve(raw.size());
  AppendDecoded<Context::kAttribute>(raw, value);
}

std::string XmlAttribute::value() const {
  std::string decoded;
  DecodeInto(decoded);
  return decoded;
}

std::string XmlScanner::Attribute(std::string_view name) const {
  const auto found = std::ranges::find(attributes_, name, &XmlAttribute::name);
  return found == attributes_.end() ? "" : found->value();
}

bool XmlScanner::EnterChild(std::string* text) {
  if (std::exchange(self_closed_, false)) return false;
  while (!stopped_) {
    if (next_ != end_ && *next_ != '<') ReadCharacterData(text);
    if (next_ == end_ && open_.empty()) return false;
    if (end_ - next_ < 2) return Stop(kCutOff);
    switch (next_[1]) {
      case '/':
        ReadEndTag();
        return false;
      case '?':
        ReadUntil("?>");
        break;
      case '!':
        ReadDeclaration(text);
        break;
      default:
        return ReadStartTag();
    }
  }
  return false;
}

void XmlScanner::Leave(std::string* text) {
  while (EnterChild(text)) Leave(text);
}

void XmlScanner::ReadCharacterData(std::string* text) {
  if (open_.empty()) SkipSpace();
  const std::string_view raw(next_, FindByte(next_, end_, [](auto c) { return c == '<'; }));
  if (open_.empty() && !raw.empty()) Note("there is text outside the root element");
  if (text != nullptr) AppendDecoded<Context::kText>(raw, *text);
  next_ += raw.size();
}

bool XmlScanner::ReadStartTag() {
  ++next_;
  name_ = ReadName();
  attributes_.clear();
  if (name_.empty()) return Stop("a \"<\" starts no tag");
  if (open_.size() == kMaxXmlDepth) {
    return Stop(Cat("elements nest deeper than the limit of ", kMaxXmlDepth));
  }
  while (true) {
    SkipSpace();
    if (rest().starts_with('>')) {
      ++next_;
      open_.push_back(name_);
      return true;
    }
    if (rest().starts_with("/>")) {
      next_ += 2;
      self_closed_ = true;
      return true;
    }
    if (!ReadAttribute()) return false;
  }
}

bool XmlScanner::ReadAttribute() {
  if (attributes_.size() == kMaxXmlAttributes) {
    return Stop(Cat("an element has more attributes than the limit of ", kMaxXmlAttributes));
  }
  const std::string_view name = ReadName();
  SkipSpace();
  if (end_ - next_ < 2) return Stop(kCutOff);
  if (name.empty() || *next_++ != '=') return Stop("a tag is malformed");
  SkipSpace();
  if (next_ == end_) return Stop(kCutOff);
  const auto quote = static_cast<signed char>(*next_++);
  if (quote != '"' && quote != '\'') return Stop("an attribute's value has no quotes");
  const char* stop = FindByte(next_, end_, [quote](auto c) {
    return (c == quote) | (c == '&') | (c == '<') | ((c & ~15) == 0);
  });
  const bool plain = stop != end_ && *stop == quote;
  while (stop != end_ && *stop != quote) {
    if (*stop == '<') Note("an attribute's value holds a raw \"<\"");
    stop = FindByte(stop + 1, end_, [quote](auto c) { return (c == quote) | (c == '<'); });
  }
  if (stop == end_) return Stop(kCutOff);
  attributes_.push_back({name, {next_, stop}, plain});
  next_ = stop + 1;
  return true;
}

void XmlScanner::ReadEndTag() {
  next_ += 2;
  const std::string_view name = ReadName();
  SkipSpace();
  if (next_ == end_) {
    Stop(kCutOff);
  } else if (*next_ != '>' || open_.empty() || open_.back() != name) {
    Stop(Cat("</", FirstLine(name, 40), "> does not close ",
             open_.empty() ? "anything" : Cat("<", FirstLine(open_.back(), 40), ">")));
  } else {
    ++next_;
    open_.pop_back();
  }
}

void XmlScanner::ReadDeclaration(std::string* text) {
  if (rest().starts_with("<![CDATA[")) {
    next_ += 9;
    const std::string_view raw = ReadUntil("]]>");
    if (text != nullptr) AppendDecoded<Context::kCdata>(raw, *text);
  } else if (rest().starts_with("<!--")) {
    next_ += 4;
    ReadUntil("-->");
  } else if (open_.empty()) {
    SkipDoctype();
  } else {
    Stop(rest().size() < 9 ? kCutOff : "a tag is malformed");
  }
}

void XmlScanner::SkipDoctype() {
  for (int depth = 0; next_ != end_ && !stopped_;) {
    // An entity could stand for a failed case, so ignoring it in silence would not do.
    if (rest().starts_with("<!ENTITY")) Note("the file declares entities, which are not expanded");
    if (rest().starts_with("<!--")) {
      ReadUntil("-->");
      continue;
    }
    const char c = *next_++;
    if (c == '"' || c == '\'') ReadUntil({&c, 1});
    if (c == '[' || c == ']') depth = c == '[';
    if (c == '>' && depth == 0) return;
  }
  Stop(kCutOff);
}

std::string_view XmlScanner::ReadName() {
  const char* start = next_;
  next_ = FindByte(next_, end_, [](auto c) {
    return ((c >= 0) & (c <= '\'')) | (c == '/') | ((c >= '<') & (c <= '>'));
  });
  return {start, next_};
}

std::string_view XmlScanner::ReadUntil(std::string_view terminator) {
  const std::string_view passed = rest().substr(0, rest().find(terminator));
  next_ += passed.size();
  if (next_ == end_) {
    Stop(kCutOff);
  } else {
    next_ += terminator.size();
  }
  return passed;
}

void XmlScanner::SkipSpace() {
  while (next_ != end_ && IsXmlSpace(*next_)) ++next_;
}

void XmlScanner::Note(std::string_view what) {
  if (problem_) return;
  problem_ = {static_cast<size_t>(std::count(begin_, next_, '\n')) + 1, std::string(what)};
}

bool XmlScanner::Stop(std::string_view what) {
  if (!std::exchange(stopped_, true)) problem_.reset();
  Note(what);
  return false;
}

}  // namespace proctor
