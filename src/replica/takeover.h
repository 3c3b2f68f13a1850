#pragma once

#include "replica/fetching.h"
#include "replica/plan.h"

namespace backstay::replica {

// The replica and the standby's folder at one moment.
struct Scene {
  Holdings far;
  Format format = Format::kOurs;
  std::string folder;
  bool is_one_folder = false;
  Source own;           // as far as it is this run's
  ckpt::Survey merged;  // of both

  // The claim by which this very folder has taken over already; or null.
  const ckpt::Claim* own_takeover() const;
  bool far_has(CheckpointId id) const;
  // No replicator has left its status in the "replica", so a trainer writes it, and must be fenced there.
  bool far_is_primary() const;
};

// Changes nothing. Damage is a replica or a folder that is not fit for a failover; any other flaw may pass.
[[nodiscard]] ckpt::Checked<Scene> look_at_both(Disk& disk, RecordCache& cache, const std::string& folder);

// The names of foreign checkpoints in the folder that a trainer might take for later ones than `resumed`.
[[nodiscard]] Result<Names> abandoned_in(Disk& disk, const Scene& scene, const Copy& resumed);

// Makes the folder the run's primary, with `generation` as its epoch, and what was fetched as the newest
// checkpoint that counts. Fails before it has claimed anything if another failover has bid for that
// generation. With the generation of own_takeover(), it only finishes what that began.
[[nodiscard]] Result<void> take_over(Disk& disk, RecordCache& cache, const Scene& scene,
                                     const Fetched& fetched, std::uint64_t generation);

}  // namespace backstay::replica
