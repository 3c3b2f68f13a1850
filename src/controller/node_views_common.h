#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/text.h"
#include "formats/json.h"
#include "formats/json_lists.h"
#include "records/readings_json.h"
#include "view/page.h"

namespace backstay::fleet {

inline bool is_true(const Json& value) { return value.text == "true"; }
inline std::uint64_t count_in(const Json& value) { return parse_u64(value.text).value_or(0); }

// From one time to another, to the second.
inline std::string time_between(const Json& from, const Json& to) {
  const auto start = health::time_from(from);
  const auto end = health::time_from(to);
  if (!start || !end) return "an unknown time";
  return format_duration(std::chrono::floor<std::chrono::seconds>(std::max(*end - *start, Duration())));
}

inline Style style_of_state(std::string_view state) {
  if (state == "needs-human" || state == "faulty" || state == "quarantined") return Style::kAlarm;
  return state == "healthy" ? Style::kGood : Style::kCaution;
}

inline void field_if(Page& page, std::string_view label, std::string_view text, Style style = Style::kPlain) {
  if (!text.empty()) page.field(label, text, style);
}

std::string finding_text(const Json& finding);
// Why a node is as it is, and what it waits for.
void write_story(const Json& node, Page& page);

}  // namespace backstay::fleet
