#pragma once

#include <cstdint>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "controller/engine_clock.h"
#include "controller/engine_inbox.h"

namespace backstay::fleet::engine {

// What the lifecycle wants of one node, and how far that is from what was last seen.
struct Wish {
  std::string node;                  // the fleet's name
  std::optional<WantedNode> wanted;  // under the scheduler's
  Time phase_since;
  bool has_drifted = false;  // its hold is not the wanted one
  bool has_remains = false;  // an obstacle or work is on record
  bool was_sighted = false;  // a look has just shown a change
};

Wish wish_of(const Fleet& fleet, const std::string& name, bool was_sighted);

// Calls the scheduler for those nodes that are not as wanted, until they are.
class Reconciler {
 public:
  struct Manner {
    Duration longest_pause = std::chrono::seconds(30);
    bool shows_phase = false;  // the scheduler has a label for it, so that a node in service needs calls too
    std::optional<Time> shown_until;  // as the last run left it
  };

  // Without a scheduler it has nothing to do.
  Reconciler(Scheduler* scheduler, Manner manner, const Clock& clock, Inbox& inbox)
      : scheduler_(scheduler), manner_(manner), clock_(clock), inbox_(inbox) {}

  // For one thread at a time. The others are thread-safe, and never wait for the scheduler.
  Duration turn();
  // All that has changed by then.
  void want(std::vector<Wish> wishes, Time as_of);
  void retry_now();
  // Whether a change of hold has yet to get its first call, or is in it.
  bool has_holds_due() const;
  // Every phase that began before then has been passed on. It moves only when there has been a call.
  std::optional<Time> shown_until() const;

  Bell bell;

 private:
  // The first kind that has nodes due gets the next call.
  enum class Need : std::uint8_t { kHold, kRetry, kPhase };

  struct Target {
    WantedNode wanted;
    std::optional<Duration> due;  // nothing if it is settled
    Need need = Need::kHold;
    Duration pause{};
    std::uint64_t version = 0;
  };
  struct Round {
    std::vector<std::string> nodes;
    std::vector<WantedNode> wanted;
    std::vector<std::uint64_t> versions;
    Duration rest = kUntilRung;  // if it is empty
  };

  bool take(Wish wish);
  bool is_shown(const Wish& wish) const;
  Round next_round() const;
  void settle(const std::string& node, std::uint64_t version, const Reconciled& result);

  Scheduler* scheduler_;
  Manner manner_;
  const Clock& clock_;
  Inbox& inbox_;

  mutable std::mutex mutex_;
  std::map<std::string, Target> targets_;
  std::uint64_t versions_ = 0;
  std::optional<Time> wishes_as_of_;
  std::optional<Time> called_as_of_;
};

}  // namespace backstay::fleet::engine
