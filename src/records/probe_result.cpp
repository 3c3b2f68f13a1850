#include "records/probe_result.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "base/hosts.h"
#include "base/text.h"
#include "records/readings_json.h"

namespace backstay::fleet {
namespace {

constexpr std::size_t kMostTextBytes = 2000;
constexpr std::size_t kMostPayloads = 500;

std::string text_from(const Json& value) { return value.text.substr(0, kMostTextBytes); }

std::optional<double> figure_from(const Json& value) {
  const auto figure = value.kind == Json::Kind::kNumber ? parse_double(value.text) : std::nullopt;
  return figure && std::isfinite(*figure) && *figure >= 0 ? figure : std::nullopt;
}

void write_figure(std::optional<double> figure, JsonWriter& json) {
  figure ? json.number(*figure) : json.null();
}

Result<health::Status> status_from(const Json& object) {
  const std::string& name = object["status"].text;
  const auto* const status = std::ranges::find(health::kStatusNames, name);
  if (status == health::kStatusNames.end())
    return fail("expected a \"status\" of healthy, degraded, failed or unknown, found \"{:.40}\"", name);
  return static_cast<health::Status>(status - health::kStatusNames.begin());
}

Result<ProbedLink> link_from(const Json& object) {
  ProbedLink link{.name = text_from(object["name"]), .detail = text_from(object["detail"])};
  if (link.name.empty()) return fail("a link lacks its \"name\"");
  for (const Json& node : object["nodes"].items) link.nodes.push_back(text_from(node));
  return link;
}

Result<PayloadFigure> payload_from(const Json& object) {
  const auto bytes = parse_u64(object["bytes"].text);
  const auto seconds = figure_from(object["time_s"]);
  const auto bus = figure_from(object["bus_bytes_s"]);
  if (!object.has("collective") || !bytes || !seconds || !bus)
    return fail("a payload lacks its \"collective\", \"bytes\", \"time_s\" or \"bus_bytes_s\"");
  return PayloadFigure{text_from(object["collective"]), *bytes, *seconds, *bus};
}

// nccl-tests can sweep thousands of sizes. The first and the last stay, and others at even steps between.
void thin_out(std::vector<PayloadFigure>& payloads) {
  if (payloads.size() <= kMostPayloads) return;
  std::vector<PayloadFigure> kept;
  kept.reserve(kMostPayloads);
  for (std::size_t i = 0; i < kMostPayloads; ++i)
    kept.push_back(std::move(payloads[i * (payloads.size() - 1) / (kMostPayloads - 1)]));
  payloads = std::move(kept);
}

template <typename Item>
Result<void> read_list(const Json& object, std::string_view key, Result<Item> (*item_from)(const Json&),
                       std::vector<Item>& items) {
  if (object.has(key) && object[key].kind != Json::Kind::kArray) return fail("\"{}\" is not a list", key);
  for (const Json& value : object[key].items) {
    auto item = item_from(value);
    if (!item) return fail(item.error());
    items.push_back(std::move(*item));
  }
  return {};
}

}  // namespace

void write_canary(const std::optional<Canary>& canary, JsonWriter& json) {
  if (!canary) {
    json.null();
    return;
  }
  json.begin_object().key("kind").string(canary->kind).key("speed").number(canary->speed);
  json.key("loss").string_or_null(canary->loss).end_object();
}

void write_payloads(const std::vector<PayloadFigure>& payloads, JsonWriter& json) {
  json.begin_array();
  for (const PayloadFigure& payload : payloads) {
    json.begin_object().key("collective").string(payload.collective).key("bytes").integer(payload.bytes);
    json.key("time_s").number(payload.seconds).key("bus_bytes_s").number(payload.bus_bytes_s).end_object();
  }
  json.end_array();
}

void write_probed_node_members(const ProbedNode& node, JsonWriter& json) {
  json.key("name").string(node.name).key("status").string(name_of(node.status));
  json.key("glyph").string_or_null(node.glyph).key("detail").string(node.detail);
  write_figure(node.speed, json.key("speed"));
  write_figure(node.bus_bytes_s, json.key("bus_bytes_s"));
  json.key("hardware").string_or_null(node.hardware);
  write_canary(node.canary, json.key("canary"));
}

Result<ProbedNode> probed_node_from(const Json& object) {
  const std::string& name = object["name"].text;
  if (name.size() > 253 || !is_host_name(name))
    return fail("expected a node's \"name\", found \"{:.40}\"", name);
  const auto status = status_from(object);
  if (!status) return fail("{}: {}", name, status.error().message);
  ProbedNode node{.name = name,
                  .status = *status,
                  .glyph = text_from(object["glyph"]),
                  .detail = text_from(object["detail"]),
                  .speed = figure_from(object["speed"]),
                  .bus_bytes_s = figure_from(object["bus_bytes_s"]),
                  .hardware = text_from(object["hardware"])};
  const Json& canary = object["canary"];
  if (const auto speed = figure_from(canary["speed"]))
    node.canary = {text_from(canary["kind"]), *speed, text_from(canary["loss"])};
  return node;
}

void write_probe_members(const ProbeResult& result, JsonWriter& json) {
  json.key("schema").string(kProbeSchema).key("time").string(format_time(result.time));
  json.key("method").string(result.method).key("status").string(name_of(result.status));
  json.key("summary").string(result.summary).key("nodes").begin_array();
  for (const ProbedNode& node : result.nodes) {
    write_probed_node_members(node, json.begin_object());
    json.end_object();
  }
  json.end_array().key("links").begin_array();
  for (const ProbedLink& link : result.links) {
    json.begin_object().key("name").string(link.name).key("detail").string(link.detail);
    json.key("nodes").strings(link.nodes).end_object();
  }
  write_payloads(result.payloads, json.end_array().key("payloads"));
}

Result<ProbeResult> probe_from(const Json& object) {
  if (object["schema"].text != kProbeSchema)
    return fail("expected the \"schema\" {}, found \"{:.40}\"", kProbeSchema, object["schema"].text);
  const auto time = health::time_from(object["time"]);
  if (!time) return fail(time.error());
  const auto status = status_from(object);
  if (!status) return fail(status.error());
  ProbeResult result{.time = *time,
                     .method = text_from(object["method"]),
                     .status = *status,
                     .summary = text_from(object["summary"])};
  const auto read =
      read_list(object, "nodes", probed_node_from, result.nodes)
          .and_then([&] { return read_list(object, "links", link_from, result.links); })
          .and_then([&] { return read_list(object, "payloads", payload_from, result.payloads); });
  if (!read) return fail(read.error());
  thin_out(result.payloads);
  std::set<std::string_view> names;
  for (const ProbedNode& node : result.nodes) {
    if (!names.insert(node.name).second) return fail("{} has two verdicts", node.name);
  }
  return result;
}

std::string probe_json(const ProbeResult& result) {
  ProbeResult sent = result;
  thin_out(sent.payloads);
  JsonWriter json;
  write_probe_members(sent, json.begin_object());
  return json.end_object().finish();
}

Result<ProbeResult> parse_probe(std::string_view text) { return parse_json(text).and_then(probe_from); }

}  // namespace backstay::fleet
