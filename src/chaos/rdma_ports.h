#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "chaos/processes.h"
#include "os/system_files.h"

// This node's RDMA ports, and who uses them.
namespace backstay::chaos::rdma {

struct Port {
  std::string name;  // "mlx5_0/1"
  std::string device;
  std::string number;
  std::string pci;     // empty for Soft-RoCE
  std::string netdev;  // empty if it has none
  bool is_infiniband = false;
};

// Without those that manage NVLink switches.
std::vector<Port> list_ports(const SystemFiles& files);
bool is_active(const SystemFiles& files, std::string_view port);
// The names by which findings know those ports.
std::vector<std::string> components_of(const std::vector<Port>& ports);
// For `obstacle`.
std::string lacking_ports();

// Sent and received together.
struct Traffic {
  std::uint64_t packets = 0;
  std::uint64_t bytes = 0;
};
using TrafficByPort = std::map<std::string, Traffic>;

[[nodiscard]] Result<TrafficByPort> read_traffic(const SystemFiles& files, const std::vector<Port>& ports);
// An error if a counter was reset in between.
[[nodiscard]] Result<TrafficByPort> traffic_between(const TrafficByPort& before, const TrafficByPort& after);

// The numbers of the process's descriptors whose link starts so.
std::vector<std::string> descriptors_of(const SystemFiles& files, int pid, std::string_view start);
inline constexpr std::string_view kVerbsDevices = "/dev/infiniband/uverbs";

struct VerbsUsers {
  std::vector<JobProcess> processes;  // those with a device open
  std::vector<Port> ports;            // of those devices
};

// An error if there is none.
[[nodiscard]] Result<VerbsUsers> find_verbs_users(const SystemFiles& files,
                                                  const std::vector<JobProcess>& job);
[[nodiscard]] Result<VerbsUsers> find_verbs_users(const Fault& fault);

}  // namespace backstay::chaos::rdma
