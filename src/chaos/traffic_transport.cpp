#include "chaos/traffic_transport.h"

#include <algorithm>
#include <array>
#include <set>

#include "base/text.h"
#include "chaos/process_files.h"
#include "formats/json.h"
#include "os/process.h"

namespace backstay::chaos::traffic {
namespace {

constexpr std::array kTransportVariables{"NCCL_NET",           "NCCL_IB_DISABLE",    "NCCL_IB_HCA",
                                         "NCCL_SOCKET_IFNAME", "GLOO_SOCKET_IFNAME", "UCX_TLS"};
constexpr std::string_view kDeviceFolder = "/dev/infiniband/";

std::set<std::string> open_devices(const SystemFiles& files, const std::vector<int>& pids) {
  std::set<std::string> devices;
  for (const int pid : pids) {
    for (const auto& [number, file] : open_files_of(files, pid)) {
      if (!file.starts_with(kDeviceFolder) || !contains(file, "/uverbs")) continue;
      const auto name = file.substr(kDeviceFolder.size());
      devices.insert(files.text(fmt::format("/sys/class/infiniband_verbs/{}/ibdev", name)).value_or(name));
    }
  }
  return devices;
}

std::size_t count_queue_pairs(const Json& listed, const std::string& device, const std::vector<int>& pids) {
  return static_cast<std::size_t>(std::ranges::count_if(listed.items, [&](const Json& pair) {
    const auto owner = static_cast<int>(parse_u64(pair["pid"].text).value_or(0));
    return pair["ifname"].text == device && std::ranges::count(pids, owner) > 0;
  }));
}

// NCCL opens every adapter that it finds, so an open one proves nothing where the queue pairs can be counted.
bool carries_data(const RdmaUse& use, const Environment& variables) {
  if (use.queue_pairs) return *use.queue_pairs > 0;
  return std::ranges::none_of(variables, [](const auto& one) {
    return (one.first == "NCCL_IB_DISABLE" && one.second == "1") ||
           (one.first == "NCCL_NET" && equal_ignoring_case(one.second, "socket"));
  });
}

std::string describe_rdma(const RdmaUse& use) {
  if (use.queue_pairs == 0U) return fmt::format("The job has {} open, with no queue pair.", use.device);
  const auto how = use.interface.empty() ? "native RDMA" : "software RDMA over " + use.interface;
  if (!use.queue_pairs) {
    return fmt::format("The job has {} open, for {}; its queue pairs could not be counted.", use.device, how);
  }
  return fmt::format("The job uses {}: {} on {}.", how, counted(*use.queue_pairs, "queue pair"), use.device);
}

std::string describe_tcp(const std::string& interface, const std::vector<Connection>& connections) {
  std::set<std::string> distinct;
  for (const auto& one : connections) distinct.insert(one.peer);
  std::vector peers(distinct.begin(), distinct.end());
  if (peers.size() > 4) {
    peers.resize(3);
    peers.push_back(fmt::format("and {} more", distinct.size() - 3));
  }
  return fmt::format("The job uses TCP over {}: {} to {}.", interface.empty() ? "no known route" : interface,
                     counted(connections.size(), "connection"), join(peers, ", "));
}

std::vector<Connection> connections_over(const Transport& transport, const std::string& interface,
                                         const std::vector<std::string>& peers) {
  auto connections = transport.connections;
  std::erase_if(connections, [&](const Connection& one) {
    return one.interface != interface || (!peers.empty() && std::ranges::count(peers, one.peer) == 0);
  });
  return connections;
}

}  // namespace

std::string interface_under(const SystemFiles& files, const std::string& device) {
  const auto folder = "/sys/class/infiniband/" + device;
  if (auto parent = files.text(folder + "/parent")) return *parent;
  if (files.exists(folder + "/device")) return "";
  return files.text(folder + "/ports/1/gid_attrs/ndevs/0").value_or("");
}

std::vector<RdmaUse> rdma_use_of(const SystemFiles& files, const std::vector<int>& pids,
                                 const std::optional<std::string>& queue_pairs) {
  const auto listed = parse_json(queue_pairs.value_or(""));
  std::vector<RdmaUse> uses;
  for (const auto& device : open_devices(files, pids)) {
    uses.push_back({.device = device, .interface = interface_under(files, device)});
    if (listed) uses.back().queue_pairs = count_queue_pairs(*listed, device, pids);
  }
  return uses;
}

Result<Transport> read_transport(const std::vector<JobProcess>& job) {
  const SystemFiles files;
  Transport transport;
  std::vector<int> pids;
  for (const auto& process : job) {
    const auto network = files.link(fmt::format("/proc/{}/ns/net", process.pid));
    if (!network.empty() && network != files.link("/proc/self/ns/net")) {
      return fail("process {} is in another network namespace; the fault must be run in that one",
                  process.pid);
    }
    pids.push_back(process.pid);
    for (const auto* name : kTransportVariables) {
      const auto found = process.environment.find(name);
      if (found != process.environment.end()) transport.variables.insert(*found);
    }
  }
  const auto listed = output_of({.arguments = {"rdma", "-j", "resource", "show", "qp"}});
  transport.rdma = rdma_use_of(files, pids, listed ? std::optional(*listed) : std::nullopt);
  transport.connections = connections_of(files, pids);
  if (auto added = add_interfaces(transport.connections); !added) return fail(added.error());
  return transport;
}

std::vector<std::string> describe(const Transport& transport) {
  std::vector<std::string> notes;
  std::ranges::transform(transport.rdma, std::back_inserter(notes), describe_rdma);
  std::map<std::string, std::vector<Connection>> by_interface;
  for (const auto& one : transport.connections) by_interface[one.interface].push_back(one);
  for (const auto& [interface, connections] : by_interface)
    notes.push_back(describe_tcp(interface, connections));
  if (by_interface.empty()) notes.emplace_back("The job has no TCP connection.");
  std::vector<std::string> settings;
  for (const auto& [name, value] : transport.variables) settings.push_back(fmt::format("{}={}", name, value));
  if (!settings.empty()) notes.push_back(fmt::format("It was started with {}.", join(settings, " ")));
  return notes;
}

Result<void> check_not_bypassed(const Transport& transport, const std::string& interface) {
  for (const auto& use : transport.rdma) {
    if (!use.interface.empty() || !carries_data(use, transport.variables)) continue;
    return fail(
        "native RDMA on {} would bypass a fault on {}; use an rdma fault, or set despite_rdma to strike only "
        "the job's TCP. {}",
        use.device, interface, describe_rdma(use));
  }
  return {};
}

Result<void> check_used(const Transport& transport, const std::string& interface,
                        const std::vector<std::string>& peers) {
  const bool by_rdma = std::ranges::any_of(transport.rdma, [&](const RdmaUse& use) {
    return use.interface == interface && carries_data(use, transport.variables);
  });
  if (by_rdma || !connections_over(transport, interface, peers).empty()) return {};
  return fail("the job does not use {}{}. {}", interface,
              peers.empty() ? "" : " to reach " + join(peers, ", "), join(describe(transport), " "));
}

}  // namespace backstay::chaos::traffic
