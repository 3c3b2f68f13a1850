#include <array>

#include "correlate/views.h"
#include "diagnose/views.h"
#include "diagnose/wording.h"
#include "formats/json_writer.h"

namespace backstay {
namespace {

// In the order of their enums.
constexpr std::array<std::string_view, 3> kConfidences{"low", "medium", "high"};
constexpr std::array<std::string_view, 5> kEvidenceKinds{"fault", "chapter", "clue", "silence", "victim"};

// Sources differ in precision, and within the first second their order means nothing.
std::string whole_seconds(std::optional<Time> time) {
  return time ? format_time(std::chrono::floor<std::chrono::seconds>(*time)) : "";
}

void write_rank(JsonWriter& json, std::optional<std::uint32_t> rank) {
  rank ? json.key("rank").integer(*rank) : json.key("rank").null();
}

void write_job(JsonWriter& json, const FailedJob& job) {
  json.begin_object().key("id").string_or_null(job.id).key("hosts").strings(job.hosts);
  json.key("victim_ranks").begin_array();
  for (const auto rank : job.victim_ranks) json.integer(rank);
  json.end_array().key("effect").string(job.effect).end_object();
}

void write_evidence(JsonWriter& json, const Evidence& evidence) {
  json.begin_object();
  json.key("host").string_or_null(evidence.host);
  write_rank(json, evidence.rank);
  json.key("file").string(evidence.file);
  json.key("line").integer(evidence.line);
  json.key("text").string(evidence.text);
  json.key("kind").string(kEvidenceKinds[static_cast<std::size_t>(evidence.kind)]);
  json.key("glyph").string_or_null(evidence.glyph);
  json.key("time").string_or_null(evidence.time ? format_time(*evidence.time) : "");
  json.key("count").integer(evidence.count);
  json.key("note").string_or_null(evidence.note);
  json.key("more").begin_array();
  for (const RecordLine& line : evidence.more) {
    json.begin_object().key("line").integer(line.number).key("text").string(line.message).end_object();
  }
  json.end_array().end_object();
}

void write_incident(JsonWriter& json, const Incident& incident) {
  json.begin_object();
  json.key("category").string(to_string(incident.category));
  incident.hardware ? json.key("hardware").boolean(*incident.hardware) : json.key("hardware").null();
  json.key("confidence").string(to_string(incident.confidence));
  json.key("start").string_or_null(whole_seconds(incident.start));
  json.key("end").string_or_null(whole_seconds(incident.end));
  json.key("summary").string(summary_of(incident));
  json.key("action").string(incident.action);
  json.key("undetermined").strings(incident.undetermined);
  json.key("glyph").string_or_null(incident.glyph);
  json.key("host").string_or_null(incident.host);
  write_rank(json, incident.rank);
  json.key("jobs").begin_array();
  for (const FailedJob& job : incident.jobs) write_job(json, job);
  json.end_array();
  json.key("component").string_or_null(incident.component);
  json.key("injected").boolean(incident.injected);
  json.key("affected").strings(incident.affected);
  json.key("survivors").strings(incident.survivors);
  json.key("silent").strings(incident.silent);
  json.key("witnesses").strings(incident.witnesses);
  write_json(json.key("common_causes"), incident.common_causes);
  json.key("signatures").begin_array();
  for (const Signature& signature : incident.signatures) {
    json.begin_object()
        .key("glyphs")
        .strings(signature.glyphs)
        .key("hosts")
        .strings(signature.hosts)
        .end_object();
  }
  json.end_array().key("evidence").begin_array();
  for (const Evidence& evidence : incident.evidence) write_evidence(json, evidence);
  json.end_array().end_object();
}

void write_adjustment(JsonWriter& json, const ClockAdjustment& adjustment) {
  json.begin_object()
      .key("host")
      .string_or_null(adjustment.host)
      .key("file")
      .string(adjustment.file)
      .key("added_s");
  adjustment.added
      ? json.number(static_cast<double>(std::chrono::round<std::chrono::seconds>(*adjustment.added).count()))
      : json.null();
  json.key("by").string(adjustment.by).end_object();
}

}  // namespace

std::string_view to_string(Confidence confidence) {
  return kConfidences[static_cast<std::size_t>(confidence)];
}

std::string to_json(const Diagnosis& diagnosis) {
  JsonWriter json;
  json.begin_object().key("schema").string("backstay.diagnosis/1");
  if (diagnosis.synthetic) json.key("synthetic").boolean(true);
  json.key("hosts").integer(diagnosis.hosts).key("events").integer(diagnosis.events);
  json.key("warnings").strings(diagnosis.warnings);
  json.key("incidents").begin_array();
  for (const Incident& incident : diagnosis.incidents) write_incident(json, incident);
  json.end_array().key("notices").begin_array();
  for (const Notice& notice : diagnosis.notices) {
    json.begin_object().key("glyph").string(notice.glyph).key("count").integer(notice.count);
    json.key("hosts").integer(notice.hosts).end_object();
  }
  json.end_array().key("clock_adjustments").begin_array();
  for (const ClockAdjustment& adjustment : diagnosis.clock_adjustments) write_adjustment(json, adjustment);
  return json.end_array().end_object().finish();
}

}  // namespace backstay
