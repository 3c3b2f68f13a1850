#include "chaos/traffic_survey.h"

#include <algorithm>

#include "base/text.h"
#include "chaos/traffic_parameters.h"
#include "chaos/traffic_shape.h"
#include "chaos/traffic_transport.h"
#include "chaos/traffic_users.h"
#include "formats/json.h"
#include "os/process.h"

namespace backstay::chaos::traffic {
namespace {

std::string lifelines_to_spare(const Fault& fault, const Transport& transport, Survey& survey) {
  auto spared = lifelines(SystemFiles());
  // An ancestor may itself be part of the job.
  std::erase_if(spared, [&](const Connection& one) {
    return std::ranges::count(transport.connections, one.inode, &Connection::inode) > 0;
  });
  if (!spared.empty()) {
    survey.notes.push_back(fmt::format("It spares {} of the login or step that it runs in.",
                                       counted(spared.size(), "connection")));
  }
  return spared_text(spared, fault.words("spare_ports"));
}

// From the very facts that the ops will be given.
Result<void> count_struck(const std::string& interface, Survey& survey) {
  const Selection selection =
      selection_in(std::vector{interface, survey.facts["peers"], survey.facts["spared"]});
  return users_of_interface(SystemFiles(), selection).map([&](const Users& users) {
    count_users(SystemFiles(), users, interface + (selection.peers.empty() ? "" : " with those peers"),
                survey);
  });
}

}  // namespace

Result<void> look_at_job(const Fault& fault, Survey& survey) {
  const auto interface = fault.text("interface");
  const auto transport = find_workload(fault).and_then(read_transport);
  if (!transport) return fail(transport.error());
  const auto peers = resolve_peers(fault.words("peers"));
  if (!peers) return fail(peers.error());
  if (!fault.flag("despite_rdma")) {
    if (auto reached = check_not_bypassed(*transport, interface); !reached) return reached;
  }
  if (auto used = check_used(*transport, interface, *peers); !used) return used;
  survey.targets = {"interface " + interface};
  // The link itself stays sound, so whatever is found wrong with it meanwhile is real.
  survey.glyphs = {"job."};
  survey.notes = describe(*transport);
  survey.facts.known["peers"] = join(*peers, " ");
  survey.facts.known["spared"] = lifelines_to_spare(fault, *transport, survey);
  return count_struck(interface, survey);
}

Result<void> look_for_shaping(const Fault& fault, Survey& survey) {
  if (auto looked = look_at_job(fault, survey); !looked) return looked;
  const auto present = has_clsact(fault.text("interface"));
  if (!present) return fail(present.error());
  survey.facts.known["clsact"] = *present ? "theirs" : "ours";
  return {};
}

Result<void> look_for_bandwidth(const Fault& fault, Survey& survey) {
  if (auto looked = look_for_shaping(fault, survey); !looked) return looked;
  const auto links = output_of({.arguments = {"ip", "-json", "link", "show", "dev", fault.text("interface")}})
                         .and_then([](const std::string& text) { return parse_json(text); });
  if (!links) return fail(links.error());
  const auto mtu = links->items.empty() ? std::nullopt : parse_u64(links->items[0]["mtu"].text);
  if (!mtu) return fail("ip gives no MTU for {}", fault.text("interface"));
  // 10 ms of traffic. tbf drops every packet that is larger than its burst.
  const auto burst_bytes = std::max(bits_a_second(fault.text("rate")).value_or(0) / 800, 2 * *mtu);
  survey.facts.known["burst"] = std::to_string(burst_bytes);
  return {};
}

}  // namespace backstay::chaos::traffic
