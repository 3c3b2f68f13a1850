#include "logs/marker_entry.h"

#include <fmt/format.h>

#include "logs/stamps.h"

namespace backstay {

bool read_marker_entry(const Json& document, std::uint64_t line, const StreamContext& context) {
  const std::string& schema = document["schema"].text;
  if (!schema.starts_with("backstay.injection/")) return false;
  const auto time_at = [&](std::string_view key) {
    Scanner s{document[key].text};
    return scan_iso_stamp(s);
  };
  const auto start = time_at("start");
  const auto end = time_at("end");
  if (schema != "backstay.injection/1" || !start || !end) {
    context.sink.warn(fmt::format(
        "line {}: this marker is damaged or of a newer version, so its injected fault counts as real", line));
    return true;
  }
  Reading reading{.glyph = kMarkerGlyph, .component = document["id"].text, .stamped = false};
  reading.values.add("seconds", std::chrono::ceil<std::chrono::seconds>(end->time - start->time).count());
  for (const Json& component : document["components"].items) reading.values.add("component", component.text);
  for (const Json& glyph : document["glyphs"].items) reading.values.add("glyph", glyph.text);
  const std::string message = fmt::format("chaos injected {:.80}", document["kind"].text);
  Record record{.line = {message, line},
                .message = message,
                .reading = &reading,
                .time = start->time,
                .clock = Clock::kExact,
                .channel = Channel::kTool};
  context.emit(record);
  return true;
}

}  // namespace backstay
