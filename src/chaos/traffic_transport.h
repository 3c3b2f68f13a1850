#pragma once

#include <optional>
#include <string>
#include <vector>

#include "chaos/processes.h"
#include "chaos/traffic_sockets.h"

// What a job really sends its data by, and whether a fault on an IP interface would reach that.
namespace backstay::chaos::traffic {

struct RdmaUse {
  std::string device;  // "mlx5_0"
  // For Soft-RoCE and Soft-iWARP, whose packets pass through the kernel. Empty for an adapter.
  std::string interface;
  std::optional<std::size_t> queue_pairs;  // none if they could not be counted
};

struct Transport {
  std::vector<Connection> connections;
  std::vector<RdmaUse> rdma;  // the devices that it has open
  Environment variables;      // those that choose a transport
};

// As RdmaUse::interface.
std::string interface_under(const SystemFiles& files, const std::string& device);
// `queue_pairs` is what `rdma -j resource show qp` prints, if it could be run.
std::vector<RdmaUse> rdma_use_of(const SystemFiles& files, const std::vector<int>& pids,
                                 const std::optional<std::string>& queue_pairs);
[[nodiscard]] Result<Transport> read_transport(const std::vector<JobProcess>& job);

std::vector<std::string> describe(const Transport& transport);
[[nodiscard]] Result<void> check_not_bypassed(const Transport& transport, const std::string& interface);
// No `peers` means any.
[[nodiscard]] Result<void> check_used(const Transport& transport, const std::string& interface,
                                      const std::vector<std::string>& peers);

}  // namespace backstay::chaos::traffic
