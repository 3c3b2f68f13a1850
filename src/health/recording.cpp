#include "health/recording.h"

#include "base/text.h"
#include "base/unicode.h"
#include "formats/json_lists.h"
#include "health/config_file.h"
#include "os/files.h"
#include "records/readings_json.h"
#include "records/schemas.h"

namespace backstay::health {
namespace {

constexpr std::size_t kMostRecordingBytes = 64 << 20;

void copy_json(const Json& value, JsonWriter& json) {
  if (value.kind == Json::Kind::kObject) {
    json.begin_object();
    for (const Json& member : value.items) copy_json(member, json.key(member.key));
    json.end_object();
  } else if (value.kind == Json::Kind::kArray) {
    json.begin_array();
    for (const Json& item : value.items) copy_json(item, json);
    json.end_array();
  } else {
    json.string_or_null(value.text);
  }
}

Result<Recording> recording_from(const Json& document) {
  const std::string& schema = document["schema"].text;
  if (schema.starts_with(kRecordingFamily) && schema != kRecordingSchema)
    return fail("it is in the format {:.40}, which needs a newer backstay", schema);
  if (schema != kRecordingSchema) return fail("not a recording; 'backstay check --record FILE' makes one");
  auto readings = readings_from(document);
  if (!readings) return fail(readings.error());
  JsonWriter config_text;
  copy_json(document["config"], config_text);
  auto config = parse_config(config_text.finish(), "its configuration", nullptr);
  if (!config) return fail(config.error());
  return Recording{
      std::move(*readings), std::move(*config), {strings_in(document["only"]), strings_in(document["skip"])}};
}

}  // namespace

std::string recording_json(const Readings& readings, const Config& config, const Selection& selection,
                           const Report& report, JsonWriter::Layout layout) {
  JsonWriter json(layout);
  json.begin_object().key("schema").string(kRecordingSchema);
  json.key("status").string(name_of(report.status())).key("summary").string(report.headline());
  json.key("only").strings(selection.only).key("skip").strings(selection.skip);
  write_config(config, json.key("config"));
  write_readings(readings, json);
  return json.end_object().finish();
}

Result<Recording> parse_recording(std::string_view text) {
  if (text.starts_with(kByteOrderMark)) text.remove_prefix(kByteOrderMark.size());
  text = trim(text);
  const auto first_line = trim(text.substr(0, text.find('\n')));
  if (!text.starts_with('{')) return recording_from({});
  if (!first_line.ends_with('}')) return parse_json(text).and_then(recording_from);
  std::optional<Recording> newest;
  for (const auto line : split(text, '\n')) {
    if (trim(line).empty()) continue;
    auto recording = parse_json(line).and_then(recording_from);
    if (!recording) return recording;
    if (!newest || recording->readings.time >= newest->readings.time) newest = std::move(*recording);
  }
  return std::move(*newest);
}

Result<Recording> load_recording(const std::string& path) {
  const auto text = read_file(path, kMostRecordingBytes);
  if (!text) return fail(text.error());
  auto recording = parse_recording(*text);
  if (!recording) return fail("{}: {}", path, recording.error().message);
  return recording;
}

}  // namespace backstay::health
