#include <algorithm>

#include "base/hosts.h"
#include "controller/api_json.h"
#include "controller/api_query.h"
#include "controller/node_views.h"
#include "fuzz/parts.h"
#include "net/url.h"

namespace backstay {

// The same bytes as an order, as a query, and as whatever `backstay node` is answered.
void fuzz_api(std::string_view bytes) {
  if (const auto given = fleet::parse_order(bytes))
    require(std::ranges::all_of(given->nodes, is_host_name), "an order names only hosts");
  const auto query = parse_query(bytes);
  if (const auto nodes = fleet::node_query_from(query))
    require(nodes->most > 0, "a page has room for a node");
  if (const auto audit = fleet::audit_query_from(query)) require(audit->most <= 1000, "a page is bounded");
  const auto document = parse_json(bytes);
  if (!document) return;
  Page page({});
  fleet::write_status(*document, page);
  fleet::write_node_list(*document, false, page);
  fleet::write_node(*document, page);
  fleet::write_incidents(*document, page);
  fleet::write_ordered(*document, page);
  require((page.text() + fleet::nodes_csv(*document)).find('\x1b') == std::string::npos,
          "no escape reaches the terminal");
}

std::vector<std::string> api_seeds() {
  const fleet::Finding fault{.status = fleet::Status::kFailed, .detail = "\x1b[2J", .name = "gpu.lost"};
  const fleet::NodeCopy copy{
      {.name = "n1", .phase = fleet::Phase::kRepair, .reason = "\x1b", .evidence = {fault}}};
  const fleet::AuditRecord record{.kind = fleet::AuditRecord::Kind::kPhase, .text = "\x1b"};
  const fleet::Incident incident{.nodes = {"n1", "n2"}, .common_causes = {{.where = {{"bios", "2"}}}}};
  JsonWriter list = fleet::begin_document("backstay.nodes/1", {});
  fleet::write_listed_node(copy, {}, list.key("nodes").begin_array());
  return {R"({"verb":"maintenance","nodes":["n1","n2"],"reason":"a leak","length":"2h"})",
          "state=healthy,down&label=rack%3Dr7&limit=5&kind=phase&after=3&since=2026-03-03T10:00:00Z",
          list.end_array().end_object().finish(),
          fleet::node_json(copy, {&record, 1}, false, {}),
          fleet::incidents_json({&incident, 1}, {}),
          fleet::status_json({}, Time(), {})};
}

}  // namespace backstay
