#include <simdjson.h>

#include "base/text.h"
#include "topology/node_objects.h"
#include "topology/source_text.h"

namespace backstay::topology {
namespace {

namespace ondemand = simdjson::ondemand;

// Where each document starts. `jq '.items[]'` prints several in turn.
std::vector<std::size_t> document_starts(std::string_view text) {
  std::vector<std::size_t> starts;
  std::size_t depth = 0;
  bool in_string = false;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    if (c == '\\') ++i;
    if (c == '"') in_string = !in_string;
    if (in_string) continue;
    if ((c == '{' || c == '[') && depth++ == 0) starts.push_back(i);
    if ((c == '}' || c == ']') && depth > 0) --depth;
  }
  return starts;
}

struct JsonWalk {
  std::string_view text;  // with simdjson's padding after it
  NodeCollector& nodes;
  ondemand::parser parser = ondemand::parser();
  std::size_t offset = 0;  // of the last value met

  // The collector bounds the depth.
  void visit(std::string_view key, ondemand::value value) {
    offset = value.raw_json_token().data() - text.data();
    if (!nodes.enter(key, offset)) return;
    const ondemand::json_type type = value.type();
    if (type == ondemand::json_type::object) {
      for (auto field : value.get_object()) {
        const std::string_view name = field.unescaped_key();
        if (!name.empty()) visit(name, field.value());
      }
    } else if (type == ondemand::json_type::array) {
      for (auto item : value.get_array()) visit("", item.value());
    } else if (type != ondemand::json_type::null) {
      nodes.scalar(type == ondemand::json_type::string ? value.get_string().value()
                                                       : trim_right(value.raw_json_token()));
    }
    nodes.leave();
  }

  // Returns where the next document starts, or `end`.
  std::size_t document(std::size_t start, std::size_t end) {
    offset = start;
    ondemand::document parsed =
        parser.iterate(text.data() + start, end - start, text.size() - start + simdjson::SIMDJSON_PADDING);
    visit("", parsed.get_value());
    const char* next = nullptr;
    return parsed.current_location().get(next) == simdjson::SUCCESS ? next - text.data() : end;
  }
};

}  // namespace

Result<void> collect_json(const std::string& source, const std::string& path, NodeCollector& nodes) {
  // simdjson reads a little past the end.
  const std::string_view text = source;
  const bool has_room = source.capacity() >= source.size() + simdjson::SIMDJSON_PADDING;
  const simdjson::padded_string copy(has_room ? "" : text);
  JsonWalk walk{.text = has_room ? text : std::string_view(copy), .nodes = nodes};
  try {
    const std::size_t rest = walk.document(0, text.size());
    auto starts = document_starts(text.substr(rest));
    if (rest < text.size() && (starts.empty() || starts.front() != 0))
      return fail("{}:{}: not valid JSON: more text follows the document", path, line_at(text, rest));
    starts.push_back(text.size() - rest);
    for (std::size_t i = 0; i + 1 < starts.size(); ++i) walk.document(rest + starts[i], rest + starts[i + 1]);
  } catch (const simdjson::simdjson_error& error) {
    // A document that was cut is refused before any of it is walked.
    const bool is_cut =
        error.error() == simdjson::INCOMPLETE_ARRAY_OR_OBJECT || error.error() == simdjson::UNCLOSED_STRING;
    return fail("{}:{}: not valid JSON: {}", path,
                line_at(text, is_cut ? trim_right(text).size() : walk.offset),
                is_cut ? "it ends too early, or a quote is missing" : error.what());
  }
  return {};
}

}  // namespace backstay::topology
