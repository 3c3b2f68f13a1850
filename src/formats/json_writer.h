#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace backstay {

// Writes one JSON document. Any bytes are safe as a string: those that are not UTF-8 become U+FFFD, and every
// control character is escaped.
//
//   json.begin_object().key("hosts").integer(3).end_object();
class JsonWriter {
 public:
  enum class Layout { kIndented, kOneLine };

  explicit JsonWriter(Layout layout = Layout::kIndented) : layout_(layout) {}

  JsonWriter& begin_object() { return open('{'); }
  JsonWriter& end_object() { return close('}'); }
  JsonWriter& begin_array() { return open('['); }
  JsonWriter& end_array() { return close(']'); }
  JsonWriter& key(std::string_view name);

  JsonWriter& string(std::string_view text);
  JsonWriter& string_or_null(std::string_view text) { return text.empty() ? null() : string(text); }
  JsonWriter& strings(const std::vector<std::string>& texts);
  JsonWriter& integer(std::uint64_t value);
  JsonWriter& number(double value);  // null unless it is finite
  JsonWriter& boolean(bool value) { return literal(value ? "true" : "false"); }
  JsonWriter& null() { return literal("null"); }

  // The document, with a final newline. The writer can then start another.
  std::string finish();

 private:
  JsonWriter& open(char bracket);
  JsonWriter& close(char bracket);
  JsonWriter& literal(std::string_view text);
  void start_item();
  void new_line();

  Layout layout_;
  std::string out_;
  std::size_t depth_ = 0;
  bool first_item_ = true;
  bool after_key_ = false;
};

}  // namespace backstay
