#include "catalog/sensor_events.h"

#include <algorithm>
#include <array>

#include "base/text.h"
#include "catalog/table.h"

namespace backstay {
namespace {

// The columns of sensor_kinds.tsv after the first.
constexpr std::array<std::string_view, 7> kStates{"warning",    "critical", "low_warning", "low_critical",
                                                  "redundancy", "asserted", "absent"};

}  // namespace

SensorEvents::SensorEvents(const Glyphs& glyphs) {
  for (const Row& row : built_in_table("sensor_states.tsv")) {
    states_.push_back(
        {.wording = Pattern(row[2]),
         .column = static_cast<std::size_t>(std::ranges::find(kStates, row[0]) - kStates.begin()),
         .cleared = row[1] == "clear"});
  }
  for (const Row& row : built_in_table("sensor_kinds.tsv")) {
    Kind& kind = kinds_.emplace_back(Kind{.name = Pattern(row[0])});
    for (std::size_t i = 1; i < row.size(); ++i) {
      kind.glyphs.push_back(row[i].empty() ? nullptr : built_in_glyph(glyphs, row[i]));
    }
  }
}

std::optional<Match> SensorEvents::match(std::string_view text) const {
  const std::string words = lower(text);
  const auto state =
      std::ranges::find_if(states_, [&](const State& s) { return s.wording.occurs_in(words); });
  if (state == states_.end()) return std::nullopt;
  const auto kind = std::ranges::find_if(kinds_, [&](const Kind& k) { return k.name.occurs_in(words); });
  if (kind == kinds_.end() || kind->glyphs.at(state->column) == nullptr) return std::nullopt;
  return Match{.glyph = kind->glyphs[state->column],
               .cleared = state->cleared || contains(words, "deassert"),
               .source = citation("sensors")};
}

}  // namespace backstay
