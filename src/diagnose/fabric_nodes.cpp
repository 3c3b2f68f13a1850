#include "diagnose/fabric_nodes.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/hosts.h"
#include "base/text.h"
#include "base/words.h"

namespace backstay {
namespace {

// What a node calls itself until someone names it: "MT4129 ConnectX7 Mellanox Technologies".
bool is_makers_name(std::string_view name) {
  return contains_any(name, {"Mellanox", "ConnectX", "Aggregation Node"}) || name.starts_with("localhost");
}

bool looks_like_switch(std::string_view name) {
  const std::string text = lower(name);
  return !contains_any(text, {" mlx", " hca", " hfi", " ibp", "connectx", "aggregation"}) &&
         (contains_any(text, {"mf0;", "quantum", "switch", "infiniscale", "leaf", "spine", "ibsw"}) ||
          text.starts_with("sw"));
}

}  // namespace

FabricNode FabricNodes::told_by(const Values& values, std::string_view prefix) {
  const auto text = [&](std::string_view name) { return values.text(std::string(prefix).append(name)); };
  // Old versions of OpenSM write a LID in hexadecimal.
  const auto lid =
      text("lid").starts_with("0x") ? parse_u64(text("lid").substr(2), 16) : parse_u64(text("lid"));
  return {.guid = parse_u64(text("guid"), 16).value_or(0),
          .lid = lid.value_or(0),
          .name = std::string(trim(text("node"))),
          .is_switch = text("kind") == "switch"};
}

std::optional<std::size_t> FabricNodes::find(const FabricNode& told) const {
  if (const auto found = by_guid_.find(told.guid); found != by_guid_.end()) return found->second;
  const auto may_be = [&](const FabricNode& node) {
    return (told.guid == 0 || node.guid == 0) &&
           (told.name.empty() || node.name.empty() || told.name == node.name);
  };
  for (auto [same, end] = by_lid_.equal_range(told.lid); same != end; ++same) {
    if (may_be(nodes_[same->second])) return same->second;
  }
  const auto named = by_name_.find(told.name);
  return named != by_name_.end() && may_be(nodes_[named->second]) ? std::optional(named->second)
                                                                  : std::nullopt;
}

std::optional<std::size_t> FabricNodes::add(const FabricNode& told) {
  if (told.guid == 0 && told.lid == 0 && told.name.empty()) return std::nullopt;
  const std::size_t index = find(told).value_or(nodes_.size());
  if (index == nodes_.size()) nodes_.emplace_back();
  FabricNode& node = nodes_[index];
  if (told.guid != 0) by_guid_.emplace(node.guid = told.guid, index);
  if (told.lid != 0 && told.lid != node.lid) by_lid_.emplace(node.lid = told.lid, index);
  if (!told.name.empty() && !is_makers_name(told.name)) by_name_.emplace(told.name, index);
  if (node.name.empty() || (!told.name.empty() && is_makers_name(node.name))) node.name = told.name;
  node.is_switch |= told.is_switch;
  return index;
}

void FabricNodes::read_descriptions() {
  for (FabricNode& node : nodes_) {
    node.is_switch |= node.host.empty() && looks_like_switch(node.name);
    if (node.is_switch || is_makers_name(node.name)) continue;
    const auto words = split(node.name, ' ');
    if (words.empty() || !is_host_name(words.front())) continue;
    node.host = words.front();
    if (node.device.empty() && words.size() > 1) node.device = words.back();
  }
}

std::string to_string(const FabricNode& node) {
  if (!node.host.empty()) return node.device.empty() ? node.host : node.host + " " + node.device;
  std::string number =
      node.guid != 0 ? fmt::format("GUID 0x{:016x}", node.guid) : fmt::format("LID {}", node.lid);
  if (node.name.empty()) return number;
  return is_makers_name(node.name) ? fmt::format("{} ({})", node.name, number) : node.name;
}

}  // namespace backstay
