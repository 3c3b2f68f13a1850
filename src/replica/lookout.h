#pragma once

#include "os/deadline.h"
#include "replica/holdings.h"
#include "replica/plan.h"

namespace backstay::replica {

// Both ends at one moment, with the far end's records up to date.
struct View {
  Source source;
  Holdings far;
  std::map<CheckpointId, Copy> held;  // complete copies that count; the old ones may be left out
};

// How far the replica is behind.
struct Position {
  bool reachable = false;  // the last look got through, and found the far end to be ours
  std::optional<Time> last_look;
  std::optional<Copy> newest_source;
  std::optional<Copy> newest_copy;
  // When the oldest checkpoint was written that is newer than every copy. Nothing if there is none.
  std::optional<Time> behind_since;
  Verdict verdict;

  bool has_ended() const;
  // Nothing before the far end has been seen.
  std::optional<Duration> lag(Time now) const;
  std::optional<std::uint64_t> lag_steps() const;
};

// The part of replication that never waits for an upload: the records, the fence and the lag. Thread-safe.
class Lookout {
 public:
  // `depth` is how many of the far end's copies a view must know of.
  Lookout(Disk& disk, Store& store, std::string source, std::uint64_t depth);

  // Fails unless the source may publish. A fence is passed on to the source.
  [[nodiscard]] Result<View> look();
  Position position() const;

 private:
  Result<View> try_look();
  Verdict judge(const Source& source, const Holdings& far);
  Verdict pass_on_fence(const Source& source, const Holdings& far, Verdict verdict);
  Result<void> find_held(View& view) const;
  Result<void> send_records(const Source& source, const Holdings& far,
                            const std::vector<RecordChange>& changes);
  Result<void> send_status(const Source& source);
  void offer_resumed(Source& source, const Result<Holdings>& far);
  void note_source(const Source& source);

  Disk& disk_;
  RecordCache cache_;
  std::string source_;
  std::uint64_t depth_;

  std::mutex looking_;
  Position next_;
  std::map<CheckpointId, Time> waiting_;  // remembered, since the source's retention removes them
  std::optional<CheckpointId> status_names_;
  Deadline status_due_{Duration(0)};
  std::optional<std::uint64_t> marked_epoch_;  // whose status has been seen at the far end
  bool far_lacks_resumed_ = false;

  mutable std::mutex mutex_;
  Position position_;
};

}  // namespace backstay::replica
