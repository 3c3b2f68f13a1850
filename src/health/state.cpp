#include "health/state.h"

#include <algorithm>
#include <filesystem>
#include <set>

#include "base/text.h"
#include "health/judge.h"
#include "health/kernel_keys.h"
#include "os/durable_file.h"
#include "os/file_status.h"
#include "os/files.h"
#include "os/machine.h"
#include "records/readings_json.h"
#include "records/report_json.h"
#include "records/schemas.h"

namespace backstay::health {
namespace {

constexpr std::size_t kMostStateBytes = 32 << 20;

std::string cleared_path(const std::string& folder) { return folder + "/cleared"; }

std::set<std::string, std::less<>> kinds_read(const Readings& readings) {
  std::set<std::string, std::less<>> kinds{std::string(kStuckKind)};
  for (const Reading& reading : readings.now) kinds.insert(reading.kind);
  // A log that was read and gave no events has none left: a later line, such as a GPU's reset, ended them.
  if (kinds.contains(kernel::kLogKind)) {
    for (const kernel::Key kind : {kernel::kEventKind, kernel::kEarlierKind, kernel::kOutageKind})
      kinds.emplace(kind);
  }
  return kinds;
}

}  // namespace

void State::update(Readings readings, Duration rate_window) {
  const bool repaired = readings.since > next.taken && readings.since != last.since;
  if (readings.boot_id != last.boot_id || repaired) {
    next = {};
  } else if (readings.before.empty()) {
    readings.before = std::move(last.before);
  }
  last = std::move(readings);
  next.advance(last, rate_window);
}

void State::keep_unread(const Readings& remembered) {
  if (remembered.boot_id != last.boot_id) return;
  const auto kinds = kinds_read(last);
  for (const Reading& old : remembered.now) {
    if (kinds.contains(old.kind)) continue;
    last.now.push_back(old);
    if (old.time < last.since) continue;  // no rate spans a repair
    // Or frequent checks of one subject would leave rare checks of another no baseline.
    if (find_reading(next.readings, old.kind, old.id) == nullptr) next.readings.push_back(old);
  }
}

std::string default_state_folder() {
  if (auto named = environment_value("BACKSTAY_STATE"); !named.empty()) return named;
  if (own_user_id() == 0) return "/var/lib/backstay";
  const std::string base = environment_value("XDG_STATE_HOME");
  return (base.empty() ? home_of(own_user_id()) + "/.local/state" : base) + "/backstay";
}

std::string state_json(const State& state) {
  JsonWriter json(JsonWriter::Layout::kOneLine);
  json.begin_object().key("schema").string(kStateSchema);
  write_readings(state.last, json);
  json.key("next_taken").string(format_time(state.next.taken));
  write_reading_list(state.next.readings, json.key("next"));
  json.key("faults").begin_array();
  for (const Finding& fault : state.faults) {
    // Links go down in every shutdown, and that must not be held against the next boot.
    if (!fault.is_timed) write_finding(fault, json);
  }
  return json.end_array().end_object().finish();
}

Result<State> parse_state(std::string_view text) {
  const auto document = parse_json(text);
  if (!document) return fail(document.error());
  const Json& json = *document;
  if (json["schema"].text != kStateSchema)
    return fail("expected the format {}, found \"{:.40}\"", kStateSchema, json["schema"].text);
  auto last = readings_from(json);
  if (!last) return fail(last.error());
  const auto taken = time_from(json["next_taken"]);
  if (!taken) return fail(taken.error());
  auto next = reading_list_from(json["next"]);
  if (!next) return fail(next.error());
  State state{std::move(*last), {*taken, std::move(*next)}};
  for (const Json& item : json["faults"].items) {
    auto fault = finding_from(item);
    if (!fault) return fail(fault.error());
    state.faults.push_back(std::move(*fault));
  }
  return state;
}

State load_state(const std::string& path, const OnWarning& warn) {
  if (!path_exists(path)) return {};
  const auto text = read_file(path, kMostStateBytes);
  if (!text) {
    warn(text.error().message + "; starting with no history");
    return {};
  }
  auto state = parse_state(*text);
  if (state) return std::move(*state);
  std::error_code ignored;
  std::filesystem::rename(path, path + ".unusable", ignored);
  warn(fmt::format("{0}: {1}; starting with no history, and keeping it as {0}.unusable", path,
                   state.error().message));
  return {};
}

Result<void> mark_cleared(const std::string& folder, Time now) {
  return write_durably(cleared_path(folder), format_time(now) + '\n');
}

std::optional<Time> cleared_at(const std::string& folder) {
  const auto text = read_file(cleared_path(folder), 256);
  if (!text) return std::nullopt;
  const auto time = time_from({.text = std::string(trim(*text))});
  if (!time) return std::nullopt;
  const Time now = wall_clock();
  if (*time <= now) return *time;
  // The clock has been set back. Left as it is, the mark would hide every event until that time came again.
  return mark_cleared(folder, now) ? std::optional(now) : std::nullopt;
}

}  // namespace backstay::health
