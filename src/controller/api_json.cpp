#include "controller/api_json.h"

#include "base/text.h"
#include "controller/standing.h"
#include "correlate/views.h"
#include "records/report_json.h"

namespace backstay::fleet {
namespace {

template <typename Enum, std::size_t Size>
std::string_view named(Enum value, const std::array<std::string_view, Size>& names) {
  return names.at(static_cast<std::size_t>(value));
}

void write_time(JsonWriter& json, std::string_view key, std::optional<Time> time) {
  json.key(key).string_or_null(time ? format_time(*time) : "");
}

void write_id(JsonWriter& json, std::string_view key, std::uint64_t id) {
  id == 0 ? json.key(key).null() : json.key(key).integer(id);
}

void write_findings(JsonWriter& json, std::string_view key, std::span<const Finding> findings) {
  json.key(key).begin_array();
  for (const Finding& finding : findings) health::write_finding(finding, json);
  json.end_array();
}

void write_node_members(const NodeCopy& copy, Time now, JsonWriter& json) {
  const Node& node = copy.node;
  json.key("name").string(node.name).key("state").string(state_of(node));
  json.key("phase").string(name_of(node.phase)).key("since").string(format_time(node.since));
  json.key("cause").string(named(node.cause, kCauseNames)).key("reason").string(node.reason);
  json.key("waiting_for").string(node.waiting_for()).key("suspension").string(node.suspension());
  json.key("hold").string(named(node.hold, kHoldNames));
  json.key("scheduler_hold").string_or_null(node.seen ? named(node.seen->hold, kHoldNames) : "");
  json.key("obstacle").string(node.obstacle).key("injected").boolean(node.injected);
  json.key("busy").boolean(node.is_busy());
  json.key("status").string_or_null(node.report ? name_of(node.report->status) : "");
  json.key("agent_lost").boolean(node.agent_lost);
  write_time(json, "last_heard", copy.last_heard);
  node.speed ? json.key("speed").number(*node.speed) : json.key("speed").null();
  json.key("speed_class").string_or_null(node.speed_class ? name_of_speed(*node.speed_class) : "");
  write_time(json, "last_fault", last_fault_of(node, now));
  json.key("risk").string(name_of_risk(risk_of(node, now)));
  json.key("labels").begin_object();
  for (const auto& [key, value] : node.labels()) json.key(key).string(value);
  json.end_object();
}

void write_node_details(const Node& node, JsonWriter& json) {
  json.key("hardware").string(node.report ? node.report->hardware : "");
  write_findings(json, "evidence", node.evidence);
  write_findings(json, "faults", node.report ? std::span(node.report->faults) : std::span<const Finding>());
  write_findings(json, "waived", node.waived);
  json.key("work").strings(node.work);
  json.key("request").string_or_null(node.request ? named(node.request->kind, Request::kKindNames) : "");
  json.key("repairs").begin_array();
  for (const Time repair : node.repairs) json.string(format_time(repair));
  json.end_array().key("repeats").integer(node.repeats);
  write_time(json, "probation_until", node.probation_until);
  write_time(json, "hold_until", node.hold_until);
  write_time(json, "maintenance_until",
             node.maintenance ? std::optional(node.maintenance->until) : std::nullopt);
  write_time(json, "tested", node.tested);
  write_time(json, "speed_at", node.speed_at);
  json.key("replacement").string_or_null(node.replacement ? node.replacement->name : "");
  json.key("bundle").string_or_null(node.bundle);
}

void write_record(const AuditRecord& record, JsonWriter& json) {
  const bool moved = record.kind == AuditRecord::Kind::kPhase;
  json.begin_object().key("id").integer(record.id).key("time").string(format_time(record.time));
  json.key("kind").string(named(record.kind, AuditRecord::kKindNames));
  json.key("node").string_or_null(record.node);
  json.key("from").string_or_null(moved ? name_of(record.from) : "");
  json.key("to").string_or_null(moved ? name_of(record.to) : "");
  json.key("by").string_or_null(record.by).key("text").string(record.text);
  write_findings(json, "evidence", record.evidence);
  json.key("advice").boolean(record.advice).key("injected").boolean(record.injected).key("took_s");
  record.took ? json.number(std::chrono::duration<double>(*record.took).count()) : json.null();
  write_id(json, "incident", record.incident);
  json.end_object();
}

void write_records(JsonWriter& json, std::string_view key, std::span<const AuditRecord> records) {
  json.key(key).begin_array();
  for (const AuditRecord& record : records) write_record(record, json);
  json.end_array();
}

void write_incident_members(const Incident& incident, JsonWriter& json) {
  json.key("id").integer(incident.id).key("kind").string(named(incident.kind, Incident::kKindNames));
  write_time(json, "opened", incident.opened);
  write_time(json, "closed", incident.closed);
  json.key("summary").string(incident.summary).key("action").string(incident.action);
  json.key("nodes").strings({incident.nodes.begin(), incident.nodes.end()});
  write_json(json.key("common_causes"), incident.common_causes);
}

void write_capacity(const Capacity& capacity, JsonWriter& json) {
  json.key("capacity").begin_object().key("nodes").integer(capacity.nodes);
  json.key("serving").integer(capacity.serving).key("lost").integer(capacity.lost);
  json.key("spares").integer(capacity.spares).key("short_by").integer(capacity.short_by);
  write_time(json, "short_since", capacity.short_since);
  json.end_object().key("breaker").begin_object();
  json.key("limit").integer(capacity.limit).key("stopped").boolean(capacity.stopped).end_object();
}

}  // namespace

JsonWriter begin_document(std::string_view schema, Time now) {
  JsonWriter json(JsonWriter::Layout::kOneLine);
  json.begin_object().key("schema").string(schema).key("time").string(format_time(now));
  return json;
}

void write_listed_node(const NodeCopy& copy, Time now, JsonWriter& json) {
  write_node_members(copy, now, json.begin_object());
  json.end_object();
}

std::string status_json(const Overview& overview, std::optional<Time> certificate_expires, Time now) {
  const Vitals& vitals = overview.vitals;
  JsonWriter json = begin_document("backstay.status/1", now);
  json.key("started").string(format_time(vitals.started)).key("enforcing").boolean(overview.enforcing);
  write_capacity(overview.capacity, json);
  json.key("states").begin_object();
  for (std::size_t i = 0; i < kNodeStates.size(); ++i)
    json.key(kNodeStates.at(i)).integer(overview.states.at(i));
  json.end_object().key("open_incidents").integer(overview.incidents.size());
  json.key("lost_agents").integer(overview.lost_agents).key("scheduler").string(vitals.scheduler);
  write_time(json, "certificate_expires", certificate_expires);
  write_time(json, "last_look", vitals.last_look);
  json.key("scheduler_error").string_or_null(vitals.scheduler_error);
  json.key("unknown_agents").strings(overview.unknown_agents);
  json.key("agentless_nodes").strings(overview.agentless_nodes);
  json.key("inventory_error").string_or_null(vitals.inventory_error);
  json.key("publish_error").string_or_null(vitals.publish_error);
  return json.key("store_error").string_or_null(vitals.store_error).end_object().finish();
}

std::string node_json(const NodeCopy& copy, std::span<const AuditRecord> history, bool enforcing, Time now) {
  JsonWriter json = begin_document("backstay.node/1", now);
  write_node_members(copy, now, json.key("enforcing").boolean(enforcing));
  write_node_details(copy.node, json);
  write_records(json, "history", history);
  return json.end_object().finish();
}

std::string audit_json(std::span<const AuditRecord> records, std::optional<std::uint64_t> next, Time now) {
  JsonWriter json = begin_document("backstay.audit/1", now);
  write_records(json, "records", records);
  write_id(json, "next", next.value_or(0));
  return json.end_object().finish();
}

std::string incidents_json(std::span<const Incident> incidents, Time now) {
  JsonWriter json = begin_document("backstay.incidents/1", now);
  json.key("incidents").begin_array();
  for (const Incident& incident : incidents) {
    write_incident_members(incident, json.begin_object());
    json.end_object();
  }
  return json.end_array().end_object().finish();
}

std::string incident_json(const Incident& incident, Time now) {
  JsonWriter json = begin_document("backstay.incident/1", now);
  write_incident_members(incident, json);
  return json.end_object().finish();
}

std::string probes_json(std::span<const StoredProbe> probes, Time now) {
  JsonWriter json = begin_document("backstay.probes/1", now);
  json.key("probes").begin_array();
  for (const StoredProbe& probe : probes) {
    write_probe_members(probe.result, json.begin_object());
    json.key("id").integer(probe.id).end_object();
  }
  return json.end_array().end_object().finish();
}

void write_parsed(const Json& value, JsonWriter& json) {
  switch (value.kind) {
    case Json::Kind::kNull:
      json.null();
      break;
    case Json::Kind::kBool:
      json.boolean(value.text == "true");
      break;
    case Json::Kind::kNumber:
      if (const auto whole = parse_u64(value.text)) {
        json.integer(*whole);
      } else {
        json.number(parse_double(value.text).value_or(0));
      }
      break;
    case Json::Kind::kString:
      json.string(value.text);
      break;
    case Json::Kind::kArray:
      json.begin_array();
      for (const Json& item : value.items) write_parsed(item, json);
      json.end_array();
      break;
    case Json::Kind::kObject:
      json.begin_object();
      for (const Json& item : value.items) write_parsed(item, json.key(item.key));
      json.end_object();
  }
}

}  // namespace backstay::fleet
