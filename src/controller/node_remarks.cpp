#include "controller/node_remarks.h"

#include <ranges>

#include "controller/node_views_common.h"
#include "records/node_health.h"
#include "view/folded.h"

namespace backstay::fleet {
namespace {

using Verb = Order::Verb;

constexpr std::size_t kMostNodes = 16;  // each takes two requests

Result<Json> fetch_node(ControllerClient& client, const std::string& name) {
  return fetch(client, "/api/v1/nodes/" + name, "backstay.node/1");
}

void remark_on_released(const Json& node, std::vector<std::string>& remarks) {
  const std::string& name = node["name"].text;
  for (const Json& fault : node["waived"].items)
    remarks.push_back(fmt::format("Waived on {}: {}", name, finding_text(fault)));
  if (!node["suspension"].text.empty()) {
    remarks.push_back(fmt::format("{} is not back in service yet; {}.", name, node["suspension"].text));
  } else if (node["state"].text == "down") {
    remarks.push_back(name + " is not back in service yet; the scheduler has it as down.");
  }
}

}  // namespace

OrderRemarks::OrderRemarks(ControllerClient& client, const GivenOrder& given)
    : verb_(given.order.verb), all_(given.nodes.size()) {
  const bool is_release = verb_ == Verb::kRelease;
  if (!is_release && verb_ != Verb::kEndMaintenance) return;
  for (const std::string& name : given.nodes | std::views::take(kMostNodes)) {
    const auto node = fetch_node(client, name);
    if (!node) return;
    const bool is_in_service = (*node)["cause"].text == "none";
    if (is_release && is_in_service && (*node)["risk"].text != name_of_risk(Risk::kLow)) {
      cleared_.push_back(name);
    } else if (is_release ? is_in_service : !node->has("maintenance_until")) {
      idle_.push_back(name);
    } else if (is_release) {
      released_.push_back(name);
    }
  }
}

std::vector<std::string> OrderRemarks::read(ControllerClient& client) const {
  std::vector<std::string> remarks;
  if (!idle_.empty()) {
    remarks.push_back(fmt::format(
        "Nothing changed for {}, which {}.", folded(idle_),
        verb_ == Verb::kRelease ? "backstay had not taken out" : "had no maintenance by `backstay node`"));
  }
  if (!cleared_.empty())
    remarks.push_back(
        fmt::format("Cleared the risk of {}, which backstay had not taken out.", folded(cleared_)));
  for (const std::string& name : released_) {
    const auto node = fetch_node(client, name);
    if (!node) break;
    remark_on_released(*node, remarks);
  }
  if (verb_ == Verb::kRelease && all_ > kMostNodes)
    remarks.push_back(fmt::format(
        "For what is waived on the nodes after the first {}, or keeps them out, see `backstay node show`.",
        kMostNodes));
  return remarks;
}

}  // namespace backstay::fleet
