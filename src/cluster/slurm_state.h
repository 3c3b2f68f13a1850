#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"

// What scontrol and squeue print, as plain values. Their JSON is not used: it changes with each release, and
// needs a plugin that many sites lack.
namespace backstay::fleet::slurm {

using Names = std::set<std::string, std::less<>>;

struct Host {
  std::string name;
  std::string address;
  Names state;         // "MIXED" and "DRAIN"; an old release's signs, such as '*', are given as the new words
  std::string reason;  // without who gave it, and when
  Names partitions;
  Names features;  // the active ones
  // Both lists as Slurm gives them, with commas; nothing if it does not.
  std::optional<std::string> available_list;
  std::optional<std::string> active_list;
  unsigned gpus = 0;
  std::string gpu_type;

  bool is(std::string_view flag) const { return state.contains(flag); }
};

struct Reservation {
  std::string name;
  Names nodes;
  Names flags;
  bool active = false;
};

struct Partition {
  std::string name;
  bool up = false;
  bool open = false;  // to every user, account and QOS
  bool is_default = false;
  std::uint64_t tier = 0;  // a job may preempt those of a lower one
};

// One that holds nodes.
struct Job {
  std::string id;  // "123", "123_4" or "123+1"
  std::string state;
  std::uint64_t user_id = 0;
  bool may_requeue = false;
  bool named_as_probe = false;
  std::vector<std::string> nodes;
};

struct PendingJob {
  std::string id;  // of an array, without its tasks
  std::string reason;
  std::uint64_t least_nodes = 1;
  bool has_reservation = false;
  bool named_as_probe = false;
  Names partitions;
  Names required;
  Names excluded;
  std::string features;  // an expression
};

struct Place {
  std::string leaf;
  std::string block;
};

using Hosts = std::map<std::string, Host, std::less<>>;
using Topology = std::map<std::string, Place, std::less<>>;

inline constexpr std::string_view kProbeJobStart = "backstay-probe-";

// For squeue --Format. A name is cut too short to pose as a further row.
inline constexpr std::string_view kJobFields =
    "JobArrayID:;,State:;,UserID:;,Requeue:;,BatchFlag:;,NodeList:;,Name:15";
inline constexpr std::string_view kPendingFields =
    "JobArrayID:;,Reason:;,NumNodes:;,Reservation:;,Partition:;,ReqNodes:;,ExcNodes:;,Feature:;,Name:15";

// Of "scontrol show node".
[[nodiscard]] Result<Hosts> parse_hosts(std::string_view text);
// Of "scontrol -o show ...".
[[nodiscard]] Result<std::vector<Reservation>> parse_reservations(std::string_view text);
std::vector<Partition> parse_partitions(std::string_view text);
Topology parse_topology(std::string_view text);
// Of squeue.
[[nodiscard]] Result<std::vector<Job>> parse_jobs(std::string_view text);
std::vector<PendingJob> parse_pending_jobs(std::string_view text);

}  // namespace backstay::fleet::slurm
