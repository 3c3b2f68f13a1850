#pragma once

#include <atomic>
#include <deque>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <utility>

#include "controller/engine_core.h"

namespace backstay::fleet::engine {

// Keeps each node's speed class and risk in the scheduler. It compares every look with how things stand by
// then, so neither a scheduler that has forgotten them nor a risk that has run out needs an event. It has a
// scheduler of its own, so that no drain waits for it.
class Publisher {
 public:
  struct Shown {
    Ticket began = 0;  // the look
    Standings standings;
    bool is_whole = true;
  };

  // `scheduler` may be null.
  Publisher(Scheduler* scheduler, Core::Ties ties, Core& core);

  // It publishes, or has yet to remove what an earlier run did. Any thread may call these two.
  bool is_active() const { return is_active_; }
  void put(Shown shown);

  // One batch at most.
  Duration turn();

  Bell bell;

 private:
  struct Refused {
    std::string why;
    Ticket ticket = 0;
  };

  Standings differences(const Standings& shown) const;
  void plan(const Shown& shown);
  void queue_retries(const Standings& due);
  void publish_batch();
  void tell_of_refusals();
  void end_removal();

  Scheduler* scheduler_;
  Core::Ties ties_;
  Core& core_;
  bool is_on_record_;  // the store says that the scheduler may have something of ours
  std::atomic<bool> is_active_;

  std::mutex mutex_;
  std::optional<Shown> shown_;

  std::deque<std::pair<std::string, Standing>> queue_;
  std::map<std::string, Ticket> written_;  // since the last look began
  std::map<std::string, Refused> refused_;
  std::string error_;
  Duration pause_{};
  Duration next_retry_{};  // of the steady clock
};

}  // namespace backstay::fleet::engine
