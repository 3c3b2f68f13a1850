#pragma once

#include "os/detached.h"
#include "replica/nodes.h"
#include "replica/records.h"

namespace backstay::replica {

struct FailoverRequest {
  std::string folder;
  std::string power_on;  // commands for a shell; empty for none
  std::string resume;
  NodeRequest nodes;  // its `wait` is also the patience with the power-on command, and with outages
  Duration resume_watch = std::chrono::seconds(10);
  std::optional<std::uint64_t> latest_step;
  bool dry_run = false;
  // These are called from any thread.
  std::function<void(std::uint64_t bytes_so_far)> fetched = [](std::uint64_t) {};
  std::function<void(std::string_view)> note = [](std::string_view) {};
  std::function<void(std::string_view)> warn = [](std::string_view) {};
};

// Between the checkpoint that is resumed from and the newest that is known to have existed.
struct Loss {
  std::optional<std::uint64_t> steps;
  Duration time{};
  std::string newest;
  std::optional<Time> last_heard;  // from the primary's replicator
  Duration at_most{};              // since the checkpoint was written
};

struct Stage {
  std::string name;  // "power_on", "nodes", "fetch", "fence", "resume"
  Duration took{};
};

struct Failover {
  enum class Outcome : std::uint8_t {
    kDone,
    kPlanned,
    kNoSoundCopy,
    kPowerOnFailed,
    kTooFewNodes,
    kResumeFailed
  };

  Outcome outcome = Outcome::kDone;
  std::optional<Copy> resumed;
  std::string path;  // of that, in the standby's folder
  std::uint64_t fetched_bytes = 0;
  std::vector<std::string> damage;  // to newer copies
  bool met_later_step = false;      // a copy was left out for `latest_step`
  Names abandoned;                  // foreign checkpoints in the folder that may be taken for later ones
  std::optional<Loss> loss;
  std::vector<Node> nodes;
  std::uint64_t generation = 0;
  bool fenced = false;
  bool was_fenced = false;      // by an earlier run for the same folder
  bool had_taken_over = false;  // likewise, even if this run claims anew
  std::string fenced_file;      // if the replica is the primary's own folder
  std::optional<Detached> started;
  std::string log;  // of the resume command
  std::vector<Stage> stages;
  Duration took{};
};

std::string_view to_word(Failover::Outcome outcome);

// The old primary is fenced only once the nodes are good and a copy has been verified; see
// docs/replication.md.
[[nodiscard]] Result<Failover> fail_over(Disk& disk, Store& store, const FailoverRequest& request);

}  // namespace backstay::replica
