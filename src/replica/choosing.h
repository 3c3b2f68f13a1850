#pragma once

#include <set>

#include "replica/failover.h"
#include "replica/takeover.h"
#include "replica/ticker.h"

namespace backstay::replica {

// Keeps a replicator's pruning off a copy while this lives, where the store can be written.
class StoreLease {
 public:
  StoreLease(Store& store, Format format, CheckpointId id);
  StoreLease(const StoreLease&) = delete;
  StoreLease& operator=(const StoreLease&) = delete;
  ~StoreLease();

 private:
  Store& store_;
  std::string path_;
  std::optional<Ticker> renewal_;
};

// Finds the newest sound checkpoint that counts, in the replica or in the standby's folder. It falls back
// past damage, and never past what could not be read.
class Chooser {
 public:
  Chooser(Disk& disk, const FailoverRequest& request, Progress progress);

  // Null if none is sound. What an earlier call has read is not read again. A dry run reads only manifests.
  [[nodiscard]] Result<const Fetched*> choose(Scene& scene);
  const std::vector<std::string>& damage() const { return damage_; }
  // Whether a checkpoint that counts was left out for being after the step that was asked for.
  bool met_later_step() const { return met_later_step_; }

 private:
  Result<bool> try_own(const Scene& scene, CheckpointId id);
  Result<bool> try_far(Scene& scene, CheckpointId id);
  bool is_too_late(const Copy& copy);
  void pass_over(const std::string& message, bool is_in_replica);

  Disk& disk_;
  const FailoverRequest& request_;
  Progress progress_;
  std::unique_ptr<Store> own_store_;
  std::optional<Fetched> chosen_;
  std::unique_ptr<StoreLease> lease_;
  std::set<CheckpointId> damaged_own_;
  std::set<CheckpointId> damaged_far_;
  std::vector<std::string> damage_;
  bool met_later_step_ = false;
};

[[nodiscard]] Result<Loss> measure_loss(Scene& scene, const Copy& resumed, Time now);

}  // namespace backstay::replica
