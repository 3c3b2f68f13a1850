#include "formats/json_writer.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/unicode.h"

namespace backstay {
namespace {

void append_character(std::string& out, std::string_view character) {
  const auto last = static_cast<unsigned char>(character.back());
  const bool control =
      character.size() == 1 ? last < 0x20 || last == 0x7F : character[0] == '\xC2' && last < 0xA0;
  if (character == "\n") {
    out += "\\n";
  } else if (control) {
    out += fmt::format("\\u{:04x}", last);
  } else {
    if (character == "\"" || character == "\\") out += '\\';
    out += character;
  }
}

}  // namespace

JsonWriter& JsonWriter::key(std::string_view name) {
  string(name);
  out_ += layout_ == Layout::kIndented ? ": " : ":";
  after_key_ = true;
  return *this;
}

JsonWriter& JsonWriter::string(std::string_view text) {
  literal("\"");
  while (!text.empty()) {
    const auto length = utf8_length(text);
    append_character(out_, length == 0 ? "\xEF\xBF\xBD" : text.substr(0, length));
    text.remove_prefix(std::max<std::size_t>(length, 1));
  }
  out_ += '"';
  return *this;
}

JsonWriter& JsonWriter::strings(const std::vector<std::string>& texts) {
  begin_array();
  for (const auto& text : texts) string(text);
  return end_array();
}

JsonWriter& JsonWriter::integer(std::uint64_t value) { return literal(std::to_string(value)); }

JsonWriter& JsonWriter::number(double value) {
  return std::isfinite(value) ? literal(fmt::format("{}", value)) : null();
}

std::string JsonWriter::finish() {
  out_ += '\n';
  first_item_ = true;
  return std::exchange(out_, {});
}

JsonWriter& JsonWriter::open(char bracket) {
  literal({&bracket, 1});
  ++depth_;
  first_item_ = true;
  return *this;
}

JsonWriter& JsonWriter::close(char bracket) {
  --depth_;
  if (!std::exchange(first_item_, false)) new_line();
  out_ += bracket;
  return *this;
}

JsonWriter& JsonWriter::literal(std::string_view text) {
  start_item();
  out_ += text;
  return *this;
}

void JsonWriter::start_item() {
  if (std::exchange(after_key_, false)) return;
  if (!std::exchange(first_item_, false)) out_ += ',';
  if (depth_ > 0) new_line();
}

void JsonWriter::new_line() {
  if (layout_ == Layout::kIndented) out_.append("\n").append(2 * depth_, ' ');
}

}  // namespace backstay
