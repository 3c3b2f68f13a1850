#include "formats/json.h"

#include <simdjson.h>

#include "base/text.h"
#include "base/unicode.h"

namespace backstay {
namespace {

namespace ondemand = simdjson::ondemand;

constexpr int kMaxDepth = 100;

void convert(ondemand::value value, const char* document, int depth, Json& json) {
  if (depth > kMaxDepth) throw simdjson::simdjson_error(simdjson::DEPTH_ERROR);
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

Result<Json> parse_json(std::string_view text) {
  thread_local ondemand::parser parser;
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
    return fail("not valid JSON: {}", error.what());
  }
}

}  // namespace backstay
