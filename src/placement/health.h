#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "records/node_health.h"
#include "topology/topology.h"

namespace backstay::placement {

// The state of a node that is sound, but has work.
inline constexpr std::string_view kBusy = "busy";
inline constexpr std::string_view kQuarantined = "quarantined";
// Of a node that the scheduler, or the partition, does not have.
inline constexpr std::string_view kForeign = "foreign";

// A greater speed is a percentage or a rate, and not a share of nominal.
inline constexpr double kMostSpeed = 5;

struct GpuHealth {
  std::optional<double> speed;
  bool busy = false;
};

// A risk and its ground, which follows a host's name: "failed within a day".
struct Doubt {
  Risk risk = Risk::kLow;
  std::string ground;

  // The greater stands.
  void add(Doubt other) {
    if (other.risk > risk) *this = std::move(other);
  }
};

Doubt doubt_after_fault(Risk risk);

struct NodeHealth {
  bool is_vouched_for = false;      // some source lists it, and does not leave its state blank
  std::vector<std::string> states;  // each keeps jobs off it: "quarantined", "busy", "cordoned"
  std::optional<double> speed;      // 1 is nominal. It limits each of its GPUs
  Doubt doubt;
  std::map<unsigned, GpuHealth> gpus;

  // Where sources differ, the worse word stands.
  void add_state(std::string_view word);
  void add_speed(std::optional<unsigned> gpu, double measured);
  // Of the whole node, which is that of its slowest GPU.
  std::optional<double> slowest() const;
};

// What is known of each node of a topology, in its order.
struct FleetHealth {
  std::vector<NodeHealth> nodes;
  bool has_source = false;          // a table or the controller was read
  std::set<std::string> workloads;  // the classes that have speeds of their own
  std::vector<std::string> warnings;

  std::set<unsigned> gpu_indices() const;  // that any node has
};

// With only what the topology itself says.
FleetHealth health_of(const topology::Topology& topology);

// Our word for a state as people and schedulers spell it: "Drained" gives "drained", "alloc" gives "busy",
// and "idle" gives nothing.
std::string state_word(std::string_view spelled);
bool is_known_state(std::string_view word);

// The hosts of lists that are parted by commas, semicolons or spaces. Nothing if a range is bad or too long.
std::optional<std::vector<std::string>> hosts_in_lists(std::string_view lists);

// Finds a topology's nodes under any spelling of their names (see same_host()).
class NodeFinder {
 public:
  explicit NodeFinder(const topology::Topology& topology);
  // Several where a short name fits nodes in several domains.
  std::vector<std::size_t> find(std::string_view name) const;
  const std::string& name_of(std::size_t node) const { return topology_.nodes[node].name; }

 private:
  const topology::Topology& topology_;
  std::multimap<std::string, std::size_t, std::less<>> by_dotted_name_;  // "n1.example.org."
  std::unordered_map<std::string_view, std::size_t> by_name_;
};

}  // namespace backstay::placement
