#include "controller/api_routes.h"

#include <algorithm>

#include "base/hosts.h"
#include "base/text.h"
#include "controller/api_json.h"
#include "controller/api_query.h"
#include "controller/dashboard.h"
#include "os/file_status.h"
#include "os/files.h"
#include "os/machine.h"
#include "records/agent_report_json.h"

namespace backstay::fleet {
namespace {

using Needs = Route::Needs;
using Respond = HttpServer::Respond;

constexpr std::size_t kHistoryShown = 30;
constexpr std::size_t kLargestBundleBytes = std::size_t{32} << 20;

ServedResponse bad_request(const Error& error) { return error_response(400, error.message); }
ServedResponse unreadable(const Error& error) { return error_response(503, error.message); }
ServedResponse no_such_node(const Backend& backend, const ApiCall& call) {
  std::string text;
  backend.engine.read(
      [&](const Fleet& fleet, const Vitals&) { text = no_such_node_text(fleet, call.subject); });
  return error_response(404, text);
}

ServedResponse refused(const Refusal& refusal) {
  if (refusal.kind == Refusal::Kind::kUnavailable) return error_response(503, refusal.message);
  return error_response(refusal.kind == Refusal::Kind::kNoSuchNode ? 404 : 409, refusal.message);
}

std::function<void(Outcome<void>)> answering(Respond respond, std::string body) {
  return [respond = std::move(respond), body = std::move(body)](const Outcome<void>& outcome) {
    respond(outcome ? json_response(body) : refused(outcome.error()));
  };
}

std::string empty_document(std::string_view schema) {
  return begin_document(schema, wall_clock()).end_object().finish();
}

void get_health(Backend& /*backend*/, const ApiCall& /*call*/, const Respond& respond) {
  respond(json_response(empty_document("backstay.alive/1")));
}

ServedResponse get_metrics(Backend& backend, const ApiCall& /*call*/) {
  return {.content_type = "text/plain; version=0.0.4; charset=utf-8",
          .body = backend.metrics.page(backend.certificate_expires())};
}

ServedResponse get_status(Backend& backend, const ApiCall& /*call*/) {
  return json_response(status_json(overview_of(backend.engine), backend.certificate_expires(), wall_clock()));
}

ServedResponse get_nodes(Backend& backend, const ApiCall& call) {
  const auto query = node_query_from(call.request.query);
  if (!query) return bad_request(query.error());
  const Time now = wall_clock();
  JsonWriter json = begin_document("backstay.nodes/1", now);
  json.key("nodes").begin_array();
  std::size_t wanted = 0;
  std::string last;
  each_node(backend.engine, query->after, [&](const NodeCopy& copy) {
    if (!query->wants(copy.node)) return true;
    if (++wanted > query->most) return false;
    write_listed_node(copy, now, json);
    last = copy.node.name;
    return true;
  });
  json.end_array().key("next").string_or_null(wanted > query->most ? last : "");
  return json_response(json.end_object().finish());
}

ServedResponse get_node(Backend& backend, const ApiCall& call) {
  const auto copy = copy_of_node(backend.engine, call.subject);
  if (!copy) return no_such_node(backend, call);
  const auto history = backend.store.audit({.node = copy->node.name, .most = kHistoryShown});
  if (!history) return unreadable(history.error());
  return json_response(node_json(*copy, *history, backend.enforcing, wall_clock()));
}

ServedResponse get_bundle(Backend& backend, const ApiCall& call) {
  const auto copy = copy_of_node(backend.engine, call.subject);
  if (!copy) return no_such_node(backend, call);
  const std::string& path = copy->node.bundle;
  if (path.empty())
    return error_response(404, call.subject + " has no bundle; one is made when a node needs a human");
  if (!path_exists(path)) return error_response(404, path + " is no longer there");
  auto bytes = read_file(path, kLargestBundleBytes);
  if (!bytes) return error_response(409, bytes.error().message + "; copy it from the controller's host");
  const std::string name = path.substr(path.rfind('/') + 1);
  return {.content_type = "application/octet-stream",
          .body = std::move(*bytes),
          .headers = {{"Content-Disposition",
                       fmt::format("attachment; filename=\"{}\"", is_host_name(name) ? name : "bundle")}}};
}

ServedResponse get_audit(Backend& backend, const ApiCall& call) {
  auto query = audit_query_from(call.request.query);
  if (!query) return bad_request(query.error());
  const std::size_t most = query->most++;  // one more tells whether there is another page
  auto records = backend.store.audit(*query);
  if (!records) return unreadable(records.error());
  const bool more = records->size() > most;
  if (more) records->pop_back();
  return json_response(
      audit_json(*records, more ? std::optional(records->back().id) : std::nullopt, wall_clock()));
}

ServedResponse get_incidents(Backend& backend, const ApiCall& call) {
  const auto only_open = flag_from(call.request.query, "open");
  if (!only_open) return bad_request(only_open.error());
  const auto most = limit_from(call.request.query, 100, 1000);
  if (!most) return bad_request(most.error());
  // However old, an open one is always listed.
  std::vector<Incident> incidents = overview_of(backend.engine).incidents;
  if (!*only_open) {
    const auto recent = backend.store.incidents(*most);
    if (!recent) return unreadable(recent.error());
    incidents.insert(incidents.end(), recent->begin(), recent->end());
  }
  std::ranges::stable_sort(incidents, std::greater(), &Incident::id);
  incidents.erase(std::ranges::unique(incidents, {}, &Incident::id).begin(), incidents.end());
  return json_response(incidents_json(incidents, wall_clock()));
}

ServedResponse get_incident(Backend& backend, const ApiCall& call) {
  const auto found = backend.store.incident(parse_u64(call.subject).value_or(0));
  if (!found) return unreadable(found.error());
  if (const std::optional<Incident>& incident = *found)
    return json_response(incident_json(*incident, wall_clock()));
  return error_response(404, "there is no incident " + call.subject);
}

ServedResponse get_probes(Backend& backend, const ApiCall& call) {
  const auto most = limit_from(call.request.query, 20, 100);
  if (!most) return bad_request(most.error());
  const auto probes = backend.store.probes(*most);
  return probes ? json_response(probes_json(*probes, wall_clock())) : unreadable(probes.error());
}

ServedResponse get_dashboard(Backend& backend, const ApiCall& call) {
  auto page = dashboard_page(call.request, backend.engine, backend.store);
  return page ? std::move(*page) : error_response(404, "there is no such page");
}

void post_reports(Backend& backend, const ApiCall& call, const Respond& respond) {
  auto reports = parse_reports(call.request.body);
  if (!reports) return respond(bad_request(reports.error()));
  if (!backend.roll.admit(call.subject, wall_clock()))
    return respond(error_response(
        409, fmt::format("the fleet is at its limit of {}; `backstay node forget` those that are gone",
                         counted(backend.roll.most(), "node"))));
  backend.engine.report(call.subject, std::move(*reports), [respond](const Outcome<Reply>& reply) {
    respond(reply ? json_response(reply_json(*reply)) : refused(reply.error()));
  });
}

void post_order(Backend& backend, const ApiCall& call, const Respond& respond) {
  auto given = parse_order(call.request.body);
  if (!given) return respond(bad_request(given.error()));
  if (!call.caller.empty()) given->order.by = call.caller;
  // No name would stand for the controller itself.
  if (given->order.by.empty()) given->order.by = "local";
  auto done = answering(respond, order_json(*given, backend.enforcing, wall_clock()));
  backend.engine.order(std::move(given->nodes), std::move(given->order), std::move(done));
}

void post_probe(Backend& backend, const ApiCall& call, const Respond& respond) {
  auto probe = parse_probe(call.request.body);
  if (!probe) return respond(bad_request(probe.error()));
  backend.engine.add_probe(std::move(*probe), call.caller.empty() ? "local" : call.caller,
                           answering(respond, empty_document("backstay.stored/1")));
}

constexpr Route kRoutes[] = {
    {"GET", "/healthz", Needs::kNothing, "", nullptr, get_health},
    {"GET", "/metrics", Needs::kReader, "", get_metrics},
    {"GET", "/api/v1/status", Needs::kReader, "", get_status},
    {"GET", "/api/v1/nodes", Needs::kReader, "state phase label after limit", get_nodes},
    {"GET", "/api/v1/nodes/NAME", Needs::kReader, "", get_node},
    {"GET", "/api/v1/nodes/NAME/bundle", Needs::kReader, "", get_bundle},
    {"GET", "/api/v1/audit", Needs::kReader, "node kind since after before limit", get_audit},
    {"GET", "/api/v1/incidents", Needs::kReader, "open limit", get_incidents},
    {"GET", "/api/v1/incidents/ID", Needs::kReader, "", get_incident},
    {"GET", "/api/v1/probes", Needs::kReader, "limit", get_probes},
    {"POST", "/api/v1/probes", Needs::kOperator, "", nullptr, post_probe},
    {"POST", "/api/v1/orders", Needs::kOperator, "", nullptr, post_order},
    {"POST", "/api/v1/nodes/NAME/reports", Needs::kOwnAgent, "", nullptr, post_reports},
};
constexpr Route kDashboard{"GET", "/", Needs::kReader, "", get_dashboard};

}  // namespace

std::span<const Route> api_routes() { return kRoutes; }
const Route& dashboard_route() { return kDashboard; }

ServedResponse json_response(std::string body) {
  return {.content_type = "application/json", .body = std::move(body)};
}

ServedResponse error_response(unsigned status, std::string_view message, Duration retry_after) {
  JsonWriter json(JsonWriter::Layout::kOneLine);
  json.begin_object().key("schema").string("backstay.error/1").key("error").string(message);
  ServedResponse response = json_response(json.end_object().finish());
  response.status = status;
  if (status == 429 || status == 503)
    response.headers["Retry-After"] =
        std::to_string(std::chrono::ceil<std::chrono::seconds>(retry_after).count());
  return response;
}

}  // namespace backstay::fleet
