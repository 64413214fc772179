#pragma once

#include <concepts>
#include <optional>
#include <string>
#include <string_view>

#include "runner/base/text.h"

namespace proctor {

// Writes JSON front to back, with no tree in memory. Any bytes become valid text, which is also
// safe inside an HTML <script> element.
class JsonWriter {
 public:
  // `fill` writes the members or the items.
  template <typename Fill>
  void Object(Fill fill) {
    Nest('{', fill, '}');
  }
  template <typename Fill>
  void Array(Fill fill) {
    Nest('[', fill, ']');
  }
  template <typename Items, typename WriteItem>
  void ArrayOf(const Items& items, WriteItem write) {
    Array([&] {
      for (const auto& item : items) write(item);
    });
  }
  // An array with an object for each item.
  template <typename Items, typename WriteMembers>
  void Objects(const Items& items, WriteMembers write) {
    ArrayOf(items, [&](const auto& item) { Object([&] { write(item); }); });
  }
  template <typename Items>
  void Values(const Items& items) {
    ArrayOf(items, [&](const auto& item) { Value(item); });
  }

  JsonWriter& Key(std::string_view name);
  void Value(std::string_view text);
  void Value(double seconds);
  void Number(std::optional<double> finite);  // To six digits, whatever its size; or null.
  template <std::integral Integer>
  void Value(Integer number) {
    Separate();
    if constexpr (std::same_as<Integer, bool>) {
      text_ += number ? "true" : "false";
    } else {
      Append(text_, number);
    }
  }
  template <typename Type>
  void Member(std::string_view name, const Type& value) {
    Key(name).Value(value);
  }

  const std::string& text() const { return text_; }

 private:
  template <typename Fill>
  void Nest(char open, Fill fill, char close) {
    Separate();
    text_ += open;
    fill();
    text_ += close;
  }
  void Separate();

  std::string text_;
};

}  // namespace proctor
