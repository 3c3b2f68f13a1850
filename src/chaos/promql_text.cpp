#include "chaos/promql_text.h"

#include <algorithm>

#include "base/duration.h"
#include "base/text.h"
#include "formats/json_writer.h"

namespace backstay::chaos {
namespace {

// A label's pattern may hold any bracket.
std::string without_quoted_text(std::string_view query) {
  std::string rest;
  char quote = 0;
  for (std::size_t at = 0; at < query.size(); ++at) {
    const char c = query[at];
    if (quote == 0 && (c == '"' || c == '\'' || c == '`')) {
      quote = c;
    } else if (quote == 0) {
      rest += c;
    } else if (c == quote) {
      quote = 0;
    } else if (c == '\\' && quote != '`') {
      ++at;
    }
  }
  return rest;
}

}  // namespace

std::string double_quoted(std::string_view text) {
  return std::string(trim(JsonWriter().string(text).finish()));
}

Duration reach_of_query(std::string_view query) {
  const std::string text = without_quoted_text(query);
  query = text;
  Duration range{};
  Duration offset{};
  for (std::size_t at = 0; at < query.size(); ++at) {
    const bool is_offset = query.substr(at).starts_with("offset ");
    if (query[at] != '[' && !is_offset) continue;
    const auto rest = trim_left(query.substr(at + (is_offset ? 7 : 1), 32));
    Duration& longest = is_offset ? offset : range;
    longest =
        std::max(longest, parse_duration(rest.substr(0, rest.find_first_of(":]) ,"))).value_or(Duration()));
  }
  return range + offset;
}

bool is_plain_selector(std::string_view query) { return !contains(without_quoted_text(query), "("); }

}  // namespace backstay::chaos
