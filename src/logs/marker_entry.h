#pragma once

#include <cstdint>
#include <string_view>

#include "formats/json.h"
#include "logs/reader.h"

namespace backstay {

// A marker of an injected fault (docs/chaos-markers.md). The record's time is its start, and its component
// the run's id. It has the value `seconds`, and a `component` or a `glyph` for each that it names.
inline constexpr std::string_view kMarkerGlyph = "collect.injection";
// Where collect puts a host's markers.
inline constexpr std::string_view kMarkersFile = "injected.jsonl";

// False if the document is no marker.
bool read_marker_entry(const Json& document, std::uint64_t line, const StreamContext& context);

}  // namespace backstay
