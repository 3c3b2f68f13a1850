#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "chaos/kind.h"

namespace backstay::chaos {

struct JobProcess {
  int pid = 0;
  int parent = 0;
  std::string id;       // "PID:START", which tells it from a later process with its pid
  std::string command;  // its words, parted by spaces
  std::map<std::string, std::string, std::less<>> environment;
  std::optional<unsigned> rank;
};

// The workload's processes on this node, parents first. With a rank, those of that rank. An error if there
// is none, or if any has not opted in.
[[nodiscard]] Result<std::vector<JobProcess>> find_workload(const Fault& fault);
// The same for counting alone: it asks for no consent, and a workload that runs elsewhere has none.
[[nodiscard]] Result<std::vector<JobProcess>> workload_seen_here(const Workload& workload);
// Of those, the main process of each rank, without the loaders and keepers that it started; with no ranks,
// the topmost processes.
std::vector<JobProcess> main_processes(const std::vector<JobProcess>& processes);

// Makes them the survey's targets, counts them, and sets the fact "processes" to their ids_of().
void aim_at(const std::vector<JobProcess>& processes, Survey& survey);
// "12:3456,13:3460"
std::string ids_of(const std::vector<JobProcess>& processes);
// The pids of those that still run. A zombie does not.
std::vector<int> still_running(std::string_view ids);

}  // namespace backstay::chaos
