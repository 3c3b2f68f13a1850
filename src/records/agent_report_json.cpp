#include "records/agent_report_json.h"

#include <algorithm>
#include <limits>

#include "base/text.h"
#include "records/readings_json.h"
#include "records/report_json.h"

namespace backstay::fleet {
namespace {

using namespace std::chrono_literals;

constexpr std::string_view kReportsSchema = "backstay.reports/1";
constexpr std::string_view kReplySchema = "backstay.reply/1";

constexpr std::size_t kMostIdBytes = 512;
// A store may keep it as a signed number.
constexpr std::uint64_t kHighestSequence = std::numeric_limits<std::int64_t>::max();
constexpr std::chrono::duration<double> kFastestPace = 100ms;
constexpr std::chrono::duration<double> kSlowestPace = 1h;

// Between two characters.
void cut(std::string& text, std::size_t most_bytes) {
  if (text.size() <= most_bytes) return;
  while (most_bytes > 0 && (static_cast<unsigned char>(text[most_bytes]) & 0xC0U) == 0x80) --most_bytes;
  text.resize(most_bytes);
}

void cut_faults(std::vector<Finding>& faults) {
  if (faults.size() > kMostFaults) faults.resize(kMostFaults);
  for (Finding& fault : faults) {
    for (auto* text :
         {&fault.name, &fault.component, &fault.reading, &fault.limit, &fault.glyph, &fault.gpu_uuid})
      cut(*text, kMostNameBytes);
    for (auto* text : {&fault.detail, &fault.action}) cut(*text, kMostTextBytes);
  }
}

template <typename Enum, std::size_t N>
std::optional<Enum> named(const std::array<std::string_view, N>& names, std::string_view name) {
  const auto found = std::ranges::find(names, name);
  return found == names.end() ? std::nullopt : std::optional(static_cast<Enum>(found - names.begin()));
}

// A key that is absent, or null, is of every kind.
Result<void> vet_kinds(const Json& object, Json::Kind kind, std::string_view kind_name,
                       std::initializer_list<std::string_view> keys) {
  for (const std::string_view key : keys) {
    if (object.has(key) && object[key].kind != kind) return fail("\"{}\": expected {}", key, kind_name);
  }
  return {};
}

Result<void> vet_kinds(const Json& report) {
  using enum Json::Kind;
  if (report.kind != kObject) return fail("expected an object");
  return vet_kinds(report, kString, "a string", {"stream", "boot_id", "hardware"})
      .and_then([&] { return vet_kinds(report, kBool, "true or false", {"busy", "gpu_released"}); })
      .and_then([&] { return vet_kinds(report, kObject, "an object", {"labels", "answer", "complaint"}); });
}

// Cutting an id would make another of it.
Result<std::string> id_from(const Json& object) {
  const Json& id = object["id"];
  if (id.kind != Json::Kind::kString || id.text.empty() || id.text.size() > kMostIdBytes)
    return fail("\"id\": expected a string of 1 to {} bytes", kMostIdBytes);
  return id.text;
}

void write_faults(const std::vector<Finding>& faults, JsonWriter& json) {
  json.key("faults").begin_array();
  for (const Finding& fault : faults) health::write_finding(fault, json);
  json.end_array();
}

Result<std::vector<Finding>> faults_from(const Json& object) {
  if (auto sound = vet_kinds(object, Json::Kind::kArray, "a list", {"faults"}); !sound)
    return fail(sound.error());
  std::vector<Finding> faults;
  for (const Json& item : object["faults"].items) {
    if (faults.size() == kMostFaults) break;
    auto fault = health::finding_from(item);
    if (!fault) return fail(fault.error());
    faults.push_back(std::move(*fault));
  }
  return faults;
}

void write_answer(const Answer& answer, JsonWriter& json) {
  json.begin_object().key("id").string(answer.id);
  json.key("outcome").string(Answer::kOutcomeNames.at(static_cast<std::size_t>(answer.outcome)));
  json.key("detail").string(answer.detail);
  write_faults(answer.faults, json);
  json.end_object();
}

Result<Answer> answer_from(const Json& object) {
  auto id = id_from(object);
  if (!id) return fail(id.error());
  const auto outcome = named<Answer::Outcome>(Answer::kOutcomeNames, object["outcome"].text);
  if (!outcome)
    return fail("\"outcome\": expected passed, failed, busy or unknown, found \"{:.40}\"",
                object["outcome"].text);
  auto faults = faults_from(object);
  if (!faults) return fail(faults.error());
  return Answer{std::move(*id), *outcome, object["detail"].text, std::move(*faults)};
}

Labels labels_from(const Json& object) {
  Labels labels;
  for (const Json& label : object.items) {
    if (!label.text.empty()) labels.emplace(label.key, label.text);
  }
  return labels;
}

Result<Json> document_of(std::string_view text, std::string_view schema) {
  auto document = parse_json(text);
  if (document && (*document)["schema"].text != schema)
    return fail("expected the format {}, found \"{:.40}\"", schema, (*document)["schema"].text);
  return document;
}

}  // namespace

void cut_to_size(AgentReport& report) {
  for (auto* text : {&report.stream, &report.boot_id, &report.hardware}) cut(*text, kMostNameBytes);
  cut_faults(report.faults);
  std::erase_if(report.labels,
                [](const auto& label) { return label.first.empty() || label.first.size() > kMostNameBytes; });
  if (report.labels.size() > kMostLabels)
    report.labels.erase(std::next(report.labels.begin(), kMostLabels), report.labels.end());
  for (auto& [key, value] : report.labels) cut(value, kMostNameBytes);
  if (report.answer) {
    cut(report.answer->detail, kMostTextBytes);
    cut_faults(report.answer->faults);
  }
  if (report.complaint) {
    cut(report.complaint->job, kMostNameBytes);
    cut(report.complaint->text, kMostTextBytes);
  }
}

void write_report(const AgentReport& report, JsonWriter& json) {
  json.begin_object().key("stream").string(report.stream).key("sequence").integer(report.sequence);
  json.key("time").string(format_time(report.time)).key("boot_id").string(report.boot_id);
  json.key("status").string(health::name_of(report.status));
  write_faults(report.faults, json);
  json.key("hardware").string(report.hardware).key("labels").begin_object();
  for (const auto& [key, value] : report.labels) json.key(key).string(value);
  json.end_object().key("busy").boolean(report.busy).key("gpu_released").boolean(report.gpu_released);
  if (report.drill_end) json.key("drill_end").string(format_time(*report.drill_end));
  if (report.answer) write_answer(*report.answer, json.key("answer"));
  if (report.complaint) {
    json.key("complaint").begin_object().key("job").string(report.complaint->job);
    json.key("text").string(report.complaint->text).end_object();
  }
  json.end_object();
}

Result<AgentReport> report_from(const Json& object) {
  if (auto sound = vet_kinds(object); !sound) return fail(sound.error());
  const auto sequence = parse_u64(object["sequence"].text);
  if (!sequence || *sequence > kHighestSequence)
    return fail("\"sequence\": expected a count, found \"{:.40}\"", object["sequence"].text);
  const auto time = health::time_from(object["time"]);
  if (!time) return fail("\"time\": {}", time.error().message);
  const auto status = named<Status>(health::kStatusNames, object["status"].text);
  if (!status)
    return fail("\"status\": expected healthy, unknown, degraded or failed, found \"{:.40}\"",
                object["status"].text);
  auto faults = faults_from(object);
  if (!faults) return fail(faults.error());
  AgentReport report{.stream = object["stream"].text,
                     .sequence = *sequence,
                     .time = *time,
                     .boot_id = object["boot_id"].text,
                     .status = *status,
                     .faults = std::move(*faults),
                     .hardware = object["hardware"].text,
                     .labels = labels_from(object["labels"]),
                     .busy = object["busy"].text == "true",
                     .gpu_released = object["gpu_released"].text == "true"};
  if (object.has("drill_end")) {
    const auto end = health::time_from(object["drill_end"]);
    if (!end) return fail("\"drill_end\": {}", end.error().message);
    report.drill_end = *end;
  }
  if (object.has("answer")) {
    auto answer = answer_from(object["answer"]);
    if (!answer) return fail("\"answer\": {}", answer.error().message);
    report.answer = std::move(*answer);
  }
  if (object.has("complaint"))
    report.complaint = Complaint{object["complaint"]["job"].text, object["complaint"]["text"].text};
  cut_to_size(report);
  return report;
}

std::string reports_json(std::span<const AgentReport> reports) {
  JsonWriter json(JsonWriter::Layout::kOneLine);
  json.begin_object().key("schema").string(kReportsSchema).key("reports").begin_array();
  for (const AgentReport& report : reports) write_report(report, json);
  return json.end_array().end_object().finish();
}

Result<std::vector<AgentReport>> parse_reports(std::string_view text) {
  const auto document = document_of(text, kReportsSchema);
  if (!document) return fail(document.error());
  const Json& list = (*document)["reports"];
  if (list.kind != Json::Kind::kArray || list.items.empty() || list.items.size() > kMostReportsAtOnce)
    return fail("\"reports\": expected a list of 1 to {}", kMostReportsAtOnce);
  std::vector<AgentReport> reports;
  for (const Json& item : list.items) {
    auto report = report_from(item);
    if (report && report->stream.empty()) report = fail("it lacks its \"stream\"");
    if (!report) return fail("report {}: {}", reports.size() + 1, report.error().message);
    reports.push_back(std::move(*report));
  }
  return reports;
}

std::string reply_json(const Reply& reply) {
  JsonWriter json(JsonWriter::Layout::kOneLine);
  json.begin_object().key("schema").string(kReplySchema);
  json.key("report_every_s").number(std::chrono::duration<double>(reply.report_every).count());
  if (reply.request) {
    json.key("request").begin_object().key("id").string(reply.request->id);
    json.key("kind")
        .string(Request::kKindNames.at(static_cast<std::size_t>(reply.request->kind)))
        .end_object();
  } else {
    json.key("request").null();
  }
  return json.end_object().finish();
}

Result<Reply> parse_reply(std::string_view text) {
  const auto document = document_of(text, kReplySchema);
  if (!document) return fail(document.error());
  const auto seconds = parse_double((*document)["report_every_s"].text);
  if (!seconds || !(*seconds > 0)) return fail("\"report_every_s\": expected a number above 0");
  Reply reply{.report_every = std::chrono::round<Duration>(
                  std::clamp(std::chrono::duration<double>(*seconds), kFastestPace, kSlowestPace))};
  const Json& request = (*document)["request"];
  if (const auto kind = named<Request::Kind>(Request::kKindNames, request["kind"].text)) {
    auto id = id_from(request);
    if (!id) return fail("\"request\": {}", id.error().message);
    reply.request = Request{std::move(*id), *kind};
  }
  return reply;
}

}  // namespace backstay::fleet
