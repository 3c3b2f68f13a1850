#pragma once

#include <functional>
#include <string>
#include <vector>

#include "cluster/ssh.h"
#include "collect/bmc.h"
#include "collect/bundle.h"
#include "collect/gaps.h"

namespace backstay {

// With nothing named, it is for this host.
struct CollectRequest {
  std::vector<std::string> hosts;  // as add_hosts() takes them
  std::vector<std::string> bmcs;   // as add_bmcs() does
  std::string slurm_job;
  std::string kubernetes_job;
  bool fabric = false;

  bool use_shell = true;
  bool sudo = false;
  SshOptions ssh;
  bool give_up_on_ssh = false;  // if the first hosts all fail
  BmcAccess bmc_access;
  std::string epilog_folder = "/var/spool/backstay";
  bool copy_job_files = true;

  Duration since = std::chrono::days(2);          // of the journal, back from now or from the job's end
  Duration time_limit = std::chrono::minutes(2);  // for each host, and for each BMC
  unsigned parallel = 32;
  // Called from one thread at a time.
  std::function<void(std::size_t done, std::size_t all)> on_progress;
};

struct Collection {
  HostNotes notes;
  std::vector<std::string> gaps;           // what could not be had; the bundle holds them too
  std::vector<std::string> left_in_place;  // the job's files, if they were not to be copied
  bool got_something = false;
};

// Fills the bundle. Fails if the request is wrong, the job is not known, or the bundle cannot be written; a
// host or a probe that fails is only a gap.
[[nodiscard]] Result<Collection> collect(const CollectRequest& request, Bundle& bundle);

}  // namespace backstay
