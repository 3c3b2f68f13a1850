#include "cluster/slurm_state.h"

#include <algorithm>
#include <array>
#include <utility>

#include "base/hosts.h"
#include "base/text.h"
#include "base/unicode.h"
#include "cluster/slurm.h"

namespace backstay::fleet::slurm {
namespace {

constexpr std::uint64_t kMostGpus = 1024;

bool is_nothing(std::string_view value) { return value.empty() || value == "(null)" || value == "N/A"; }

// Of the first KEY=VALUE on a line. Free text comes after the keys that we need.
std::string_view value_in(std::string_view line, std::string_view key) {
  for (auto at = line.find(key); at != std::string_view::npos; at = line.find(key, at + 1)) {
    const auto rest = line.substr(at + key.size());
    if ((at == 0 || line[at - 1] == ' ') && rest.starts_with('='))
      return trim(rest.substr(1, rest.find(' ') - 1));
  }
  return {};
}

// Of a line that has one key. It may hold spaces.
std::string whole_value(std::string_view line) {
  const auto value = line.substr(line.find('=') + 1);
  return std::string(value == "(null)" ? "" : value);
}

Names names_in(std::string_view list) {
  Names names;
  for (const auto name : split(list, ',')) {
    if (!is_nothing(name)) names.emplace(name);
  }
  return names;
}

std::vector<std::string> hosts_in(std::string_view list) {
  if (is_nothing(list)) return {};
  return expand_host_list(list).value_or(std::vector<std::string>());
}

Names host_set_in(std::string_view list) {
  const auto hosts = hosts_in(list);
  return {hosts.begin(), hosts.end()};
}

// Before 21.08, "DOWN*+DRAIN" and "IDLE@".
Names state_in(std::string_view text) {
  constexpr std::array<std::pair<std::string_view, std::string_view>, 12> kOldForms{
      {{"*", "NOT_RESPONDING"},
       {"~", "POWERED_DOWN"},
       {"#", "POWERING_UP"},
       {"%", "POWERING_DOWN"},
       {"!", "POWER_DOWN"},
       {"$", "MAINTENANCE"},
       {"@", "REBOOT_REQUESTED"},
       {"^", "REBOOT_ISSUED"},
       {"-", "PLANNED"},
       {"MAINT", "MAINTENANCE"},
       {"REBOOT", "REBOOT_ISSUED"},
       {"POWER", "POWERED_DOWN"}}};
  Names state;
  const auto add = [&](std::string_view word) {
    const auto* const old = std::ranges::find(kOldForms, word, [](const auto& form) { return form.first; });
    if (!word.empty()) state.emplace(old != kOldForms.end() ? old->second : word);
  };
  for (auto word : split(text, '+')) {
    for (; !word.empty() && !is_letter(word.back()); word.remove_suffix(1)) add(word.substr(word.size() - 1));
    add(word);
  }
  return state;
}

// "gpu:h100:4(S:0,2),gpu:2,shard:64"
void read_gpus(std::string_view resources, Host& host) {
  for (const auto item : split(resources, ',')) {
    const auto parts = split(item.substr(0, item.find('(')), ':');
    if (parts.front() != "gpu") continue;
    const auto count = parse_u64(parts.back());
    host.gpus =
        static_cast<unsigned>(std::min(host.gpus + std::min(count.value_or(1), kMostGpus), kMostGpus));
    if (parts.size() > (count ? 2U : 1U) && host.gpu_type.empty()) host.gpu_type = parts[1];
  }
}

std::string_view without_author(std::string_view reason) {
  const auto at = reason.rfind(" [");
  return reason.ends_with(']') && at != std::string_view::npos && contains(reason.substr(at), "@")
             ? reason.substr(0, at)
             : reason;
}

// Returns false at free text, whose further lines could pose as anything.
bool read_host_line(std::string_view line, Host& host) {
  const auto key = line.substr(0, line.find('='));
  if (key == "State") host.state = state_in(value_in(line, key));
  if (key == "NodeAddr") host.address = value_in(line, key);
  if (key == "Partitions") host.partitions = names_in(value_in(line, key));
  if (key == "ActiveFeatures") host.features = names_in(value_in(line, key));
  if (key == "AvailableFeatures") host.available_list = whole_value(line);
  if (key == "ActiveFeatures") host.active_list = whole_value(line);
  if (key == "Gres") read_gpus(value_in(line, key), host);
  if (line.starts_with("Reason=")) host.reason = without_author(line.substr(key.size() + 1));
  return key != "Reason" && key != "Comment" && key != "Extra";
}

Error unexpected(std::string_view tool, std::string_view text) {
  return {fmt::format("cannot read what {} printed: \"{}\"", tool, printable(trim(text).substr(0, 80)))};
}

}  // namespace

Result<Hosts> parse_hosts(std::string_view text) {
  Hosts hosts;
  Host* host = nullptr;
  for (const auto line : split(text, '\n')) {
    if (line.starts_with("NodeName=")) {
      const std::string name(value_in(line, "NodeName"));
      const auto [entry, is_new] = hosts.try_emplace(name, Host{.name = name, .address = name});
      host = is_new ? &entry->second : nullptr;
    } else if (host != nullptr && !read_host_line(trim(line), *host)) {
      host = nullptr;
    }
  }
  if (hosts.empty() && !text.starts_with("No nodes")) return fail(unexpected("scontrol show node", text));
  for (const auto& [name, one] : hosts) {
    if (one.state.empty()) return fail("scontrol does not show the state of node \"{}\"", printable(name));
  }
  // As a name in a command, ALL would stand for every node.
  std::erase_if(hosts, [](const auto& entry) {
    return entry.second.is("FUTURE") || !is_host_name(entry.first) || equal_ignoring_case(entry.first, "ALL");
  });
  return hosts;
}

Result<std::vector<Reservation>> parse_reservations(std::string_view text) {
  std::vector<Reservation> reservations;
  for (const auto line : split(text, '\n')) {
    if (!line.starts_with("ReservationName=")) continue;
    reservations.push_back({.name = std::string(value_in(line, "ReservationName")),
                            .nodes = host_set_in(value_in(line, "Nodes")),
                            .flags = names_in(value_in(line, "Flags")),
                            .active = value_in(line, "State") == "ACTIVE"});
  }
  if (reservations.empty() && !trim(text).empty() && !text.starts_with("No reservations"))
    return fail(unexpected("scontrol show reservation", text));
  return reservations;
}

std::vector<Partition> parse_partitions(std::string_view text) {
  std::vector<Partition> partitions;
  for (const auto line : split(text, '\n')) {
    if (!line.starts_with("PartitionName=")) continue;
    const auto allows_all = [&](std::string_view key) { return value_in(line, key) == "ALL"; };
    partitions.push_back(
        {.name = std::string(value_in(line, "PartitionName")),
         .up = value_in(line, "State") == "UP",
         .open = allows_all("AllowGroups") && allows_all("AllowAccounts") && allows_all("AllowQos"),
         .is_default = value_in(line, "Default") == "YES",
         .tier = parse_u64(value_in(line, "PriorityTier")).value_or(0)});
  }
  return partitions;
}

Topology parse_topology(std::string_view text) {
  Topology topology;
  for (const auto line : split(text, '\n')) {
    const bool is_leaf = line.starts_with("SwitchName=") && value_in(line, "Level") == "0";
    if (!is_leaf && !line.starts_with("BlockName=")) continue;
    for (const std::string& node : hosts_in(value_in(line, "Nodes"))) {
      std::string& name = is_leaf ? topology[node].leaf : topology[node].block;
      if (name.empty()) name = value_in(line, is_leaf ? "SwitchName" : "BlockName");
    }
  }
  return topology;
}

Result<std::vector<Job>> parse_jobs(std::string_view text) {
  std::vector<Job> jobs;
  for (const auto line : split(text, '\n')) {
    const auto fields = split(line, ';');
    if (fields.size() < 7 || !is_slurm_job_id(fields[0])) continue;
    const auto user_id = parse_u64(fields[2]);
    if (!user_id) continue;
    jobs.push_back({.id = std::string(fields[0]),
                    .state = std::string(fields[1]),
                    .user_id = *user_id,
                    .may_requeue = fields[3] == "1" && fields[4] != "0",
                    .named_as_probe = fields[6].starts_with(kProbeJobStart),
                    .nodes = hosts_in(fields[5])});
  }
  if (jobs.empty() && !trim(text).empty()) return fail(unexpected("squeue", text));
  return jobs;
}

std::vector<PendingJob> parse_pending_jobs(std::string_view text) {
  std::vector<PendingJob> jobs;
  for (const auto line : split(text, '\n')) {
    const auto fields = split(line, ';');
    const auto id = fields[0].substr(0, fields[0].find('_'));
    if (fields.size() < 9 || !is_slurm_job_id(id)) continue;
    jobs.push_back({.id = std::string(id),
                    .reason = std::string(fields[1]),
                    .least_nodes = parse_u64(split(fields[2], '-').front()).value_or(1),
                    .has_reservation = !is_nothing(fields[3]),
                    .named_as_probe = fields[8].starts_with(kProbeJobStart),
                    .partitions = names_in(fields[4]),
                    .required = host_set_in(fields[5]),
                    .excluded = host_set_in(fields[6]),
                    .features = std::string(is_nothing(fields[7]) ? "" : fields[7])});
  }
  return jobs;
}

}  // namespace backstay::fleet::slurm
