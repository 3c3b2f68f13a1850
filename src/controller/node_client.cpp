#include "controller/node_client.h"

#include <algorithm>
#include <map>
#include <set>

#include "net/url.h"
#include "view/folded.h"

namespace backstay::fleet {
namespace {

constexpr std::size_t kNodesAtOnce = 2000;

Result<Json> document_from(const Result<std::string>& body, std::string_view schema) {
  if (!body) return fail(body.error());
  auto document = parse_json(*body);
  if (document && (*document)["schema"].text == schema) return document;
  return fail("expected {} from the controller, found \"{:.60}\"; is that its address?", schema, *body);
}

std::string nodes_target(const NodeChoice& choice, const std::string& after) {
  std::string target = fmt::format("/api/v1/nodes?limit={}", kNodesAtOnce);
  if (!choice.states.empty()) target += "&state=" + percent_encoded(choice.states);
  if (!choice.labels.empty()) target += "&label=" + percent_encoded(choice.labels);
  return after.empty() ? target : target + "&after=" + percent_encoded(after);
}

using Spellings = std::map<std::string, std::vector<std::string>>;  // by their short name

// Whether any of those asked for fits the node. They are then no longer missing.
bool take_spellings(const std::string& node, const Spellings& asked, std::set<std::string>& missing) {
  const auto namesakes = asked.find(short_host_name(node));
  if (namesakes == asked.end()) return false;
  bool fits = false;
  for (const std::string& name : namesakes->second) {
    if (!same_host(name, node)) continue;
    fits = true;
    missing.erase(name);
  }
  return fits;
}

}  // namespace

Result<Json> fetch(ControllerClient& client, const std::string& target, std::string_view schema) {
  return document_from(client.get(target), schema);
}

Result<Json> fetch_nodes(ControllerClient& client, const NodeChoice& choice) {
  std::set<std::string> missing(choice.names.begin(), choice.names.end());
  Spellings asked;
  for (const std::string& name : missing) asked[short_host_name(name)].push_back(name);
  Json nodes{.kind = Json::Kind::kArray, .key = "nodes"};
  for (std::string after;;) {
    auto page = fetch(client, nodes_target(choice, after), "backstay.nodes/1");
    if (!page) return page;
    for (const Json& node : (*page)["nodes"].items) {
      if (choice.names.empty() || take_spellings(node["name"].text, asked, missing))
        nodes.items.push_back(node);
    }
    if ((*page)["next"].text > after) {
      after = (*page)["next"].text;
      continue;
    }
    // A filter may be why one is missing.
    if (!missing.empty() && choice.states.empty() && choice.labels.empty())
      return fail("the controller has no node {}", folded({missing.begin(), missing.end()}));
    Json all{.kind = Json::Kind::kObject, .items = {(*page)["schema"], (*page)["time"]}};
    all.items.push_back(std::move(nodes));
    return all;
  }
}

Result<Json> give_order(ControllerClient& client, const GivenOrder& given) {
  const Order& order = given.order;
  JsonWriter json(JsonWriter::Layout::kOneLine);
  json.begin_object().key("verb").string(Order::kVerbNames.at(static_cast<std::size_t>(order.verb)));
  json.key("nodes").strings(given.nodes).key("by").string(order.by).key("reason").string(order.reason);
  if (order.evict) json.key("evict").boolean(true);
  if (order.length > Duration())
    json.key("length").string(
        fmt::format("{}s", std::chrono::ceil<std::chrono::seconds>(order.length).count()));
  return document_from(client.post("/api/v1/orders", json.end_object().finish()), "backstay.ordered/1");
}

}  // namespace backstay::fleet
