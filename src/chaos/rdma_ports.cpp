#include "chaos/rdma_ports.h"

#include <algorithm>

#include "base/text.h"
#include "chaos/process_files.h"
#include "health/ib_devices.h"
#include "health/ib_keys.h"

namespace backstay::chaos::rdma {
namespace {

std::string folder_of_port(std::string_view port) {
  return "/sys/class/infiniband/" + replace_all(port, "/", "/ports/");
}

Result<std::uint64_t> sum_of_counters(const SystemFiles& files, const std::string& folder, const char* sent,
                                      const char* received) {
  return files.count(folder + sent).and_then([&](std::uint64_t first) {
    return files.count(folder + received).map([&](std::uint64_t second) { return first + second; });
  });
}

// The standard counters tell data in words of four bytes. Soft-RoCE has none of them, and its own count no
// bytes, so there those of its interface stand in.
Result<Traffic> traffic_of_port(const SystemFiles& files, const Port& port) {
  const std::string folder = folder_of_port(port.name);
  const bool is_standard = files.exists(folder + "/counters/port_xmit_data");
  const auto packets =
      is_standard
          ? sum_of_counters(files, folder, "/counters/port_xmit_packets", "/counters/port_rcv_packets")
          : sum_of_counters(files, folder, "/hw_counters/sent_pkts", "/hw_counters/rcvd_pkts");
  const auto data =
      is_standard ? sum_of_counters(files, folder, "/counters/port_xmit_data", "/counters/port_rcv_data")
                  : sum_of_counters(files, "/sys/class/net/" + port.netdev, "/statistics/tx_bytes",
                                    "/statistics/rx_bytes");
  if (!packets || !data) return fail(packets ? data.error() : packets.error());
  return Traffic{.packets = *packets, .bytes = *data * (is_standard ? 4 : 1)};
}

std::set<std::string> devices_open_in(const SystemFiles& files, int pid) {
  std::set<std::string> devices;
  for (const std::string& number : descriptors_of(files, pid, kVerbsDevices)) {
    const std::string path = files.link(fmt::format("/proc/{}/fd/{}", pid, number));
    const std::string name = path.substr(path.rfind('/') + 1);
    if (const auto device = files.text("/sys/class/infiniband_verbs/" + name + "/ibdev"))
      devices.insert(*device);
  }
  return devices;
}

}  // namespace

std::vector<Port> list_ports(const SystemFiles& files) {
  namespace ib = health::ib;
  std::vector<Port> ports;
  for (const ib::PortFiles& found : ib::find_ports(files, ib::device_folders(files))) {
    const health::Reading& port = found.identity;
    if (port.has(ib::kInternal)) continue;
    ports.push_back({.name = port.id,
                     .device = std::string(port.text(ib::kDevice)),
                     .number = std::string(port.text(ib::kNumber)),
                     .pci = std::string(port.text(ib::kPci)),
                     .netdev = std::string(port.text(ib::kNetdev)),
                     .is_infiniband = port.text(ib::kLinkLayer) == ib::kInfiniBand});
  }
  return ports;
}

bool is_active(const SystemFiles& files, std::string_view port) {
  return files.text(folder_of_port(port) + "/state").value_or("").starts_with("4:");
}

std::vector<std::string> components_of(const std::vector<Port>& ports) {
  std::set<std::string> names;
  for (const Port& port : ports) names.insert({port.name, port.device, port.pci, port.netdev});
  names.erase("");
  return {names.begin(), names.end()};
}

std::string lacking_ports() { return list_ports(SystemFiles()).empty() ? "needs an RDMA device" : ""; }

Result<TrafficByPort> read_traffic(const SystemFiles& files, const std::vector<Port>& ports) {
  TrafficByPort all;
  for (const Port& port : ports) {
    const auto traffic = traffic_of_port(files, port);
    if (!traffic) return fail("cannot read the traffic of {}: {}", port.name, traffic.error().message);
    all[port.name] = *traffic;
  }
  return all;
}

Result<TrafficByPort> traffic_between(const TrafficByPort& before, const TrafficByPort& after) {
  TrafficByPort moved;
  for (const auto& [name, first] : before) {
    const auto last = after.find(name);
    if (last == after.end() || last->second.packets < first.packets || last->second.bytes < first.bytes)
      return fail("the counters of {} were reset", name);
    moved[name] = {.packets = last->second.packets - first.packets,
                   .bytes = last->second.bytes - first.bytes};
  }
  return moved;
}

std::vector<std::string> descriptors_of(const SystemFiles& files, int pid, std::string_view start) {
  std::vector<std::string> numbers;
  for (OpenFile& file : open_files_of(files, pid)) {
    if (file.link.starts_with(start)) numbers.push_back(std::move(file.number));
  }
  return numbers;
}

Result<VerbsUsers> find_verbs_users(const SystemFiles& files, const std::vector<JobProcess>& job) {
  VerbsUsers users{.ports = list_ports(files)};
  std::set<std::string> devices;
  for (const JobProcess& process : job) {
    std::set<std::string> own = devices_open_in(files, process.pid);
    if (!own.empty()) users.processes.push_back(process);
    devices.merge(own);
  }
  if (devices.empty())
    return fail("no process of the job has an RDMA device open, so it does not use RDMA on this node");
  std::erase_if(users.ports, [&](const Port& port) { return !devices.contains(port.device); });
  return users;
}

Result<VerbsUsers> find_verbs_users(const Fault& fault) {
  return find_workload(fault).and_then(
      [](const std::vector<JobProcess>& job) { return find_verbs_users(SystemFiles(), job); });
}

}  // namespace backstay::chaos::rdma
