#pragma once

#include <atomic>

#include "checkpoint/lease.h"
#include "replica/lookout.h"
#include "replica/publishing.h"

namespace backstay::replica {

struct Event {
  enum class Kind : std::uint8_t { kCopied, kRemoved, kDamaged, kWarning };

  Kind kind = Kind::kWarning;
  std::string name;     // of the checkpoint
  std::string message;  // of damage and warnings
  std::uint64_t size_bytes = 0;
  std::uint64_t sent_bytes = 0;
  Duration took{};
};

struct ReplicationRequest {
  std::string source;
  ckpt::Retention retention;  // at the far end
  Duration interval = std::chrono::seconds(10);
  Duration settle = std::chrono::seconds(10);  // for which a foreign checkpoint must have stayed the same
  bool recheck = false;                        // the copies that are there already
  // With this it ends once nothing is left to copy, or when it has failed for so long.
  std::optional<Duration> once;
  std::function<void(const Event&)> tell = [](const Event&) {};
};

struct ReplicationState {
  Position position;
  std::map<CheckpointId, Event> damaged;  // at the source
  std::uint64_t copies = 0;
  std::uint64_t failures = 0;
  std::uint64_t sent_bytes = 0;
  std::string activity;  // "sending gen-000001/step-000000100"; empty while idle
  std::uint64_t activity_bytes = 0;
  std::uint64_t activity_total_bytes = 0;
};

// Keeps a store up with a folder; see docs/replication.md.
class Replicator {
 public:
  Replicator(Disk& disk, Store& store, ReplicationRequest request);

  // Until it is fenced or interrupted, or done. Fails if it was refused, or gave up.
  [[nodiscard]] Result<void> run();
  // From any thread.
  ReplicationState state() const;

 private:
  struct Prepared {
    std::unique_ptr<ckpt::Lease> lease;
    Parcel parcel;
  };

  Result<bool> take_step();
  void keep_watch();
  Result<View> look();
  ckpt::Retention retention_for(const View& view) const;
  std::vector<CheckpointId> missing_in(const View& view);
  void tell_of_revocations(const View& view);
  bool has_settled(const Copy& copy);

  Result<void> copy(View& view, const Original& original);
  Result<void> send(View& view, const Original& original);
  Result<bool> prepare(const Original& original);
  Result<bool> recheck(const View& view, CheckpointId id);

  Result<bool> tidy(View& view, const std::vector<CheckpointId>& missing);
  Result<bool> unstage_newest(View& view);
  Result<bool> prune(View& view);
  Result<bool> remove(CheckpointId id);

  void note_damage(const Copy& copy, const std::string& message);
  void begin(std::string_view doing, const Copy& copy);
  bool go_on(std::uint64_t bytes);

  Disk& disk_;
  Store& store_;
  ReplicationRequest request_;
  Lookout lookout_;

  std::optional<Prepared> prepared_;           // kept through an outage, so that it is not read again
  std::map<CheckpointId, Deadline> verified_;  // copies, and how long that is good for pruning
  std::set<CheckpointId> unverifiable_;        // copies whose source is gone or damaged
  std::map<CheckpointId, Deadline> avoided_;   // damaged originals, and when to try them again
  std::map<CheckpointId, Deadline> settling_;
  std::set<std::string> told_revocations_;
  std::vector<CheckpointId> published_;  // the last one, once for each time in a row
  Deadline freeing_due_{Duration(0)};

  std::atomic<bool> busy_ = false;
  std::atomic<bool> dropping_ = false;  // the upload under way
  std::atomic<std::uint64_t> activity_bytes_ = 0;
  std::atomic<std::uint64_t> sent_bytes_ = 0;

  mutable std::mutex mutex_;
  ReplicationState state_;
  std::set<CheckpointId> spoiled_;  // copies that proved wrong
  std::optional<CheckpointId> in_flight_;
  std::optional<CheckpointId> newest_when_begun_;
};

}  // namespace backstay::replica
