#include "probe/wiring.h"

#include <algorithm>

#include "base/hosts.h"
#include "base/text.h"
#include "correlate/inventory.h"

namespace backstay::fleet {
namespace {

const Attribute* column_of(const Inventory& inventory, std::initializer_list<std::string_view> names) {
  for (const auto name : names) {
    for (const Attribute& column : inventory.attributes) {
      if (equal_ignoring_case(trim(column.name), name)) return &column;
    }
  }
  return nullptr;
}

}  // namespace

std::map<std::string, std::string> leaves_of(const topology::Topology& topology) {
  std::map<std::string, std::string> leaves;
  for (const topology::Node& node : topology.nodes) {
    const topology::Domain* leaf = &topology.domains[node.leaf];
    // Uplinks belong to the switch above an NVLink domain.
    while (leaf->kind == topology::DomainKind::kNvlink && leaf->parent &&
           topology.domains[*leaf->parent].kind != topology::DomainKind::kFlat)
      leaf = &topology.domains[*leaf->parent];
    leaves[node.name] = leaf->name.substr(0, 100);
  }
  return leaves;
}

Result<Wiring> read_wiring_inventory(const std::string& path, const std::vector<std::string>& nodes) {
  auto inventory = read_inventory({path}, nodes);
  if (!inventory) return fail(inventory.error());
  const Attribute* leaves = column_of(*inventory, {"leaf", "switch", "rack"});
  const Attribute* addresses = column_of(*inventory, {"address"});
  if (leaves == nullptr && addresses == nullptr)
    return fail("{}: expected a column named leaf, switch, rack or address", path);
  std::map<std::string, std::string> spellings;
  for (const auto& node : nodes) spellings[short_host_name(node)] = node;
  Wiring wiring{.warnings = std::move(inventory->warnings)};
  for (std::size_t row = 0; row < inventory->hosts.size(); ++row) {
    const std::string& host = inventory->hosts[row];
    const std::string& node = spellings.try_emplace(short_host_name(host), host).first->second;
    if (leaves != nullptr && !trim(leaves->values[row]).empty())
      wiring.leaves[node] = trim(leaves->values[row]);
    if (addresses != nullptr && !trim(addresses->values[row]).empty())
      wiring.addresses[node] = trim(addresses->values[row]);
  }
  return wiring;
}

}  // namespace backstay::fleet
