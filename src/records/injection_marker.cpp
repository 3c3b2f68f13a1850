#include "records/injection_marker.h"

#include <algorithm>
#include <tuple>

#include "base/pci.h"
#include "base/text.h"
#include "os/durable_file.h"
#include "os/local_disk.h"
#include "os/machine.h"
#include "os/system_files.h"
#include "records/readings_json.h"

namespace backstay {
namespace {

using namespace std::chrono_literals;

constexpr std::string_view kMarkerSchema = "backstay.injection/1";
constexpr std::size_t kMostMarkerBytes = 64 << 10;
constexpr std::size_t kMostRead = 200;
constexpr Duration kKeptFor = std::chrono::days(30);
// Logs have whole seconds, and the kernel's clock drifts from the wall's.
constexpr Duration kClockError = 2s;
// A link takes this long to train again.
constexpr Duration kAftermath = 1min;

bool is_id(std::string_view id) {
  return !id.empty() && id.size() <= 64 &&
         std::ranges::all_of(id, [](char c) { return is_alnum(c) || c == '-' || c == '_'; });
}

bool is_port_of(std::string_view port, std::string_view device) {
  return !device.empty() && !port.starts_with('/') && port.substr(0, port.find('/')) == device;
}

bool is_same_component(std::string_view a, std::string_view b) {
  if (a == b || is_port_of(a, b) || is_port_of(b, a)) return true;
  const auto x = parse_pci_address(a);
  const auto y = parse_pci_address(b);
  return x && y && same_device(*x, *y);
}

Result<std::vector<std::string>> names_in(const Json& object, std::string_view key) {
  if (object[key].kind != Json::Kind::kArray) return fail("\"{}\" is not a list", key);
  std::vector<std::string> names;
  for (const Json& item : object[key].items) {
    if (item.text.empty()) return fail("\"{}\" holds something that is no name", key);
    names.push_back(item.text);
  }
  return names;
}

Result<InjectionMarker> marker_from(const Json& object) {
  if (object["schema"].text != kMarkerSchema)
    return fail("expected the \"schema\" {}, found \"{:.40}\"", kMarkerSchema, object["schema"].text);
  if (!is_id(object["id"].text)) return fail("expected a run's \"id\", found \"{:.40}\"", object["id"].text);
  const auto start = health::time_from(object["start"]);
  const auto end = health::time_from(object["end"]);
  if (!start || !end) return fail((start ? end : start).error());
  const auto components = names_in(object, "components");
  const auto glyphs = names_in(object, "glyphs");
  if (!components || !glyphs) return fail((components ? glyphs : components).error());
  return InjectionMarker{object["id"].text, object["kind"].text, *start, *end, *components, *glyphs};
}

std::vector<InjectionMarker> all_markers_in(const std::string& folder) {
  const SystemFiles files;
  std::vector<InjectionMarker> markers;
  for (const std::string& name : files.list(folder)) {
    if (!name.ends_with(".json")) continue;
    auto marker =
        files.bytes(fmt::format("{}/{}", folder, name), kMostMarkerBytes).and_then(parse_injection_marker);
    if (marker) markers.push_back(std::move(*marker));
  }
  return markers;
}

std::string marker_path(const std::string& folder, const InjectionMarker& marker) {
  return fmt::format("{}/{}.json", folder, marker.id);
}

}  // namespace

bool InjectionMarker::overlaps(Time from, Time until) const {
  return until >= start - kClockError && from <= end + kAftermath;
}

bool InjectionMarker::names(std::string_view component, std::string_view glyph) const {
  if (components.empty() && glyphs.empty()) return false;
  const auto is_component = [&](const std::string& name) { return is_same_component(name, component); };
  const auto is_glyph = [&](const std::string& name) { return glyph.starts_with(name); };
  return (components.empty() || std::ranges::any_of(components, is_component)) &&
         (glyphs.empty() || std::ranges::any_of(glyphs, is_glyph));
}

std::string chaos_state_folder() {
  if (auto named = environment_value("BACKSTAY_CHAOS_STATE"); !named.empty()) return named;
  if (own_user_id() == 0) return std::string(kRootsChaosFolder);
  const std::string home = environment_value("HOME");
  // Nodes often share a home, and one must not take another's faults for its own.
  return (home.empty() ? home_of(own_user_id()) : home) + "/.local/state/backstay/chaos/" + own_host_name();
}

Result<void> write_injection_marker(const InjectionMarker& marker) {
  const std::string text = injection_marker_json(marker);
  // A marker that no reader accepts would let its fault count as real.
  if (const auto read = parse_injection_marker(std::string_view(text).substr(0, kMostMarkerBytes)); !read)
    return fail("the fault cannot be marked as injected: {}", read.error().message);
  const std::string folder = chaos_state_folder().append(kMarkersFolder);
  LocalDisk disk;
  for (const InjectionMarker& old : all_markers_in(folder)) {
    if (old.end < marker.start - kKeptFor) std::ignore = disk.remove(marker_path(folder, old));
  }
  return write_durably(marker_path(folder, marker), text);
}

std::vector<InjectionMarker> read_injection_markers(const std::string& folder) {
  auto markers = all_markers_in(folder);
  std::ranges::stable_sort(markers, {}, &InjectionMarker::start);
  if (markers.size() > kMostRead) markers.erase(markers.begin(), markers.end() - kMostRead);
  return markers;
}

std::string injection_marker_json(const InjectionMarker& marker) {
  JsonWriter json(JsonWriter::Layout::kOneLine);
  json.begin_object().key("schema").string(kMarkerSchema).key("id").string(marker.id);
  json.key("kind").string(marker.kind);
  json.key("start").string(format_time(marker.start)).key("end").string(format_time(marker.end));
  json.key("components").strings(marker.components).key("glyphs").strings(marker.glyphs);
  return json.end_object().finish();
}

Result<InjectionMarker> parse_injection_marker(std::string_view text) {
  return parse_json(text).and_then(marker_from);
}

}  // namespace backstay
