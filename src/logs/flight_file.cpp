#include "logs/flight_file.h"

#include "base/text.h"
#include "base/words.h"
#include "formats/pickle.h"
#include "logs/flight_records.h"

namespace backstay {
namespace {

// Dumps that were joined by cat, as against one that was cut short.
bool has_several_dumps(std::string_view text) {
  return text.find("\"pg_config\"") != text.rfind("\"pg_config\"");
}

}  // namespace

bool read_flight_file(std::string_view bytes, const Origin& origin, LogSink& sink) {
  Result<FlightDump> dump = fail("an empty dump");
  if (is_pickle(bytes)) {
    dump = read_flight_pickle(bytes);
  } else if (has_several_dumps(bytes)) {
    return false;
  } else if (!bytes.empty()) {
    const auto json = parse_json(bytes);
    auto found = json ? read_flight_json(*json) : std::nullopt;
    // Lines of a log may follow the document.
    if (!found && (json || contains(trim(bytes), "}\n"))) return false;
    dump = found ? Result<FlightDump>(*std::move(found))
                 : fail("a flight recorder's dump that is {}", json.error().message);
  }
  const StreamContext context{.sink = sink, .modified = origin.modified};
  sink.begin(origin);
  if (dump) {
    emit_flight_dump(*dump, origin.path, 1, context);
  } else {
    sink.warn("skipped: " + dump.error().message);
    if (starts_flight_dump(bytes) || is_named_as_dump(origin)) emit_unreadable_dump(origin.path, context);
  }
  sink.end();
  return true;
}

bool is_named_as_dump(const Origin& origin) { return contains(last_name(origin.path), "trace_rank_"); }

}  // namespace backstay
