#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "diagnose/job_failures.h"
#include "diagnose/job_host_names.h"

namespace backstay {

// A process of a job, as far as it is known.
struct Process {
  std::string host;
  std::optional<std::uint32_t> rank;
  std::optional<std::uint32_t> local_rank;
  std::optional<std::uint32_t> pid;

  // False where too little is known.
  bool is_same(const Process& other) const;
};

// Which rank ran where in one failure of a job: rank, host, pid, GPU and address, from whatever ties two of
// them.
class JobLayout {
 public:
  JobLayout(const JobFailure& failure, const HostNames& names);

  // The one that printed the note; for a launcher's note, the one that it is about.
  Process process_of(const Note& note) const;
  // The hosts that a scheduler's or launcher's note is about.
  std::vector<std::string> hosts_of(const Note& note) const;

  std::string host_named(std::string_view name) const;
  std::string host_of_rank(std::uint32_t rank) const;
  std::string host_of_peer(std::string_view name_or_address) const;
  std::string gpu_of_rank(std::uint32_t rank) const;
  // The host may be empty. So is the result, if no such process is known.
  Process process_with(std::uint32_t pid, const std::string& host) const;
  std::optional<std::uint32_t> rank_of_gpu(const std::string& host, std::string_view address) const;

  const std::set<std::string>& hosts() const { return hosts_; }
  // Whether no other host can be the job's.
  bool has_all_hosts() const { return has_all_hosts_; }
  const std::set<std::uint32_t>& ranks_heard() const { return ranks_heard_; }
  std::optional<std::uint32_t> world_size() const { return world_size_; }
  // Whether srun's tasks are launchers, one to a node, and not ranks.
  bool tasks_are_nodes() const { return tasks_are_nodes_; }

 private:
  using Id = std::optional<std::uint32_t>;
  using Label =
      std::pair<const JobStream*, Id>;  // the lines of one stream that have one task's label, or none

  struct Launcher {
    std::set<std::string> hosts;
    std::set<std::uint32_t>
        bases;  // the global ranks of local rank 0; several where many launchers share a stream
    std::set<std::uint32_t> ranks;
    std::uint32_t workers = 0;
  };

  Process as_printed(const Note& note) const;
  bool places_every_rank() const;
  void learn_nodes(const Notes& notes);
  void learn_shape(const Notes& notes);
  void learn_communicator(const Note& note, Process& process);
  void learn(const Note& note);
  void learn_workers(const Notes& notes);
  void place_ranks();
  Id base_of(const Launcher& launcher) const;
  void complete(const Note& note, Process& process) const;

  const HostNames& names_;
  std::map<std::string, std::string, std::less<>> aliases_;  // of pods and addresses
  std::map<Label, Launcher> launchers_;
  std::map<std::uint32_t, std::string> host_of_rank_;
  std::map<std::uint32_t, std::string> host_of_task_;
  std::map<std::uint32_t, std::string> gpu_of_rank_;
  std::multimap<std::string, std::uint32_t> ranks_on_host_;         // whose GPUs are known
  std::map<std::uint32_t, std::map<std::string, Process>> by_pid_;  // and then by host
  std::set<std::string> hosts_;
  std::vector<std::string> node_list_;
  std::set<std::uint32_t> ranks_heard_;
  Id world_size_;
  Id ranks_per_node_;
  bool tasks_are_nodes_ = false;
  bool has_all_hosts_ = false;
};

}  // namespace backstay
