#pragma once

#include <span>
#include <string>
#include <vector>

#include "cluster/slurm_holds.h"
#include "cluster/slurm_tools.h"
#include "os/deadline.h"

namespace backstay::fleet::slurm {

using Words = std::vector<std::string>;

// Questions and commands to Slurm that share one deadline. Safe for several threads.
class Client {
 public:
  Client(const SlurmTools& tools, Duration time_limit) : tools_(tools), deadline_(time_limit) {}

  // These hosts, or with none named all, and the reservations. One that Slurm lacks is left out.
  [[nodiscard]] Result<Cluster> cluster(const std::vector<std::string>& names = {}) const;
  [[nodiscard]] Result<Hosts> hosts(const std::vector<std::string>& names) const;
  [[nodiscard]] Result<Work> work() const;
  [[nodiscard]] Result<std::vector<PendingJob>> pending_jobs() const;
  [[nodiscard]] Result<std::vector<Partition>> partitions() const;
  [[nodiscard]] Result<Topology> topology() const;

  [[nodiscard]] Result<std::string> ask(Words words) const;
  // Several at a time.
  std::vector<Result<std::string>> ask_each(std::span<const Words> commands) const;
  // Each by an scontrol of its own, several at a time.
  std::vector<Result<void>> tell_each(std::span<const Words> commands) const;
  // All by one scontrol, which is far cheaper, but does not say which of them failed.
  [[nodiscard]] Result<void> tell_at_once(std::span<const Words> commands) const;

 private:
  [[nodiscard]] Result<std::string> run(Program program, Duration time_limit) const;

  const SlurmTools& tools_;
  Deadline deadline_;
};

// "n[1-4],m7"
std::string host_list(std::vector<std::string> names);

}  // namespace backstay::fleet::slurm
