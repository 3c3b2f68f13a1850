#include "formats/json.h"

#include <simdjson.h>

#include "base/text.h"
#include "base/unicode.h"

namespace backstay {
namespace {

namespace ondemand = simdjson::ondemand;

constexpr std::string_view kPastLimit = "JSON past a limit: ";
// The parser keeps several times the size of its largest document.
constexpr std::size_t kMaxReusedBytes = 1 << 20;

// A value takes a hundred bytes in memory and as few as two in the text, so they are counted first.
Result<void> check_limits(std::string_view text, std::size_t& values) {
  std::size_t depth = 0;
  bool in_string = false;
  ++values;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    if (c == '"') in_string = !in_string;
    if (c == '\\') ++i;
    if (in_string) continue;
    const bool opens = c == '{' || c == '[';
    if (opens || c == ',') ++values;
    if (opens && ++depth > kMaxJsonDepth)
      return fail("{}nested more than {} deep", kPastLimit, kMaxJsonDepth);
    if ((c == '}' || c == ']') && depth > 0) --depth;
  }
  if (values > kMaxJsonValues) return fail("{}more than {} values", kPastLimit, with_commas(kMaxJsonValues));
  return {};
}

void convert(ondemand::value value, const char* document, std::size_t depth, Json& json) {
  if (depth > kMaxJsonDepth) throw simdjson::simdjson_error(simdjson::DEPTH_ERROR);
  const std::string_view token = value.raw_json_token();
  json.offset = token.data() - document;
  switch (value.type()) {
    case ondemand::json_type::object:
      json.kind = Json::Kind::kObject;
      for (auto field : value.get_object()) {
        Json& member = json.items.emplace_back();
        member.key = field.unescaped_key().value();
        convert(field.value(), document, depth + 1, member);
      }
      break;
    case ondemand::json_type::array:
      json.kind = Json::Kind::kArray;
      for (auto item : value.get_array())
        convert(item.value(), document, depth + 1, json.items.emplace_back());
      break;
    case ondemand::json_type::string:
      json.kind = Json::Kind::kString;
      json.text = value.get_string().value();
      break;
    case ondemand::json_type::number:
      json.kind = Json::Kind::kNumber;
      json.text = trim_right(token);
      if (!parse_double(json.text)) throw simdjson::simdjson_error(simdjson::NUMBER_ERROR);
      break;
    case ondemand::json_type::boolean:
      json.kind = Json::Kind::kBool;
      json.text = value.get_bool().value() ? "true" : "false";
      break;
    default:
      if (trim_right(token) != "null") throw simdjson::simdjson_error(simdjson::N_ATOM_ERROR);
  }
}

}  // namespace

const Json& Json::operator[](std::string_view name) const {
  static const Json missing;
  for (const Json& item : items) {
    if (item.key == name) return item;
  }
  return missing;
}

bool is_json_past_limit(const Error& error) { return contains(error.message, kPastLimit); }

Result<Json> parse_json(std::string_view text) {
  std::size_t values = 0;
  return parse_json_counting(text, values);
}

Result<Json> parse_json_counting(std::string_view text, std::size_t& values) {
  if (const auto within = check_limits(text, values); !within) return fail(within.error());
  thread_local ondemand::parser reused;
  ondemand::parser own;
  ondemand::parser& parser = text.size() <= kMaxReusedBytes ? reused : own;
  const auto padded = simdjson::validate_utf8(text) ? simdjson::padded_string(text)
                                                    : simdjson::padded_string(repair_utf8(text));
  try {
    ondemand::document document = parser.iterate(padded);
    Json json;
    convert(document.get_value(), padded.data(), 0, json);
    if (document.current_location().error() != simdjson::OUT_OF_BOUNDS) {
      return fail("not valid JSON: more text follows the document");
    }
    return json;
  } catch (const simdjson::simdjson_error& error) {
    if (error.error() == simdjson::MEMALLOC) return fail("{}too large for the memory at hand", kPastLimit);
    // The library's own words for these two are meant for its programmers.
    if (error.error() == simdjson::EMPTY) return fail("not valid JSON: it is empty");
    if (error.error() == simdjson::SCALAR_DOCUMENT_AS_VALUE)
      return fail("not valid JSON: expected an object or an array");
    return fail("not valid JSON: {}", error.what());
  }
}

}  // namespace backstay
