#pragma once

#include <mutex>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "controller/engine_clock.h"
#include "controller/engine_inbox.h"
#include "controller/engine_reconciler.h"
#include "controller/engine_repair_gate.h"
#include "controller/engine_tasks.h"

namespace backstay::fleet::engine {

bool has_storm(const Fleet& fleet);

// Owns the fleet. Each turn applies what waits in the inbox and commits it; only then does it answer, launch
// or tell the reconciler. The lock is held from the first change to the end of the commit, or of the reload
// that undoes it, so that a reader sees nothing that is not durable.
class Core {
 public:
  struct Ties {
    const Settings& settings;
    const Clock& clock;
    Store& store;
    Inbox& inbox;
    Reconciler& reconciler;
    Tasks& tasks;
    Engine::Log log;
  };

  Core(Ties ties, FleetState state);

  // These two are for one thread at a time.
  Duration turn();
  // Stores what has been learnt, and lets no time pass. True if that launched or ended more tasks.
  bool last_turn();

  void read(const std::function<void(const Fleet&, const Vitals&)>& reader) const;
  // `error` is empty after a look that succeeded.
  void note_look(const std::string& error);
  void note_inventory(const std::string& error);
  void note_publishing(const std::string& error);
  // From now on a request to let go of the GPUs is kept for the next run.
  void wind_down();

 private:
  // What is to be done once the lock is released.
  struct Aftermath {
    std::optional<Time> committed;
    std::vector<Wish> wishes;
    RepairGate::Passage jobs;
    std::vector<std::string> lines;
  };

  bool take_turn(std::vector<Call>& calls, bool may_tick);
  void keep_time(Aftermath& aftermath);
  bool try_batch(std::vector<Call>& calls, bool may_tick, Aftermath& aftermath);
  bool can_write();
  void fill(Batch& batch, std::vector<Call>& calls, bool may_tick);
  void note_heard(const std::vector<Call>& calls);
  void find_lost_agents(Batch& batch);
  void follow_up(Batch& batch, Aftermath& aftermath);
  void launch(Batch& batch, bool is_last, Aftermath& aftermath);
  void reload();
  void back_off(const Error& error, Aftermath& aftermath);
  void answer(Call& call, bool is_stored);

  Ties ties_;
  bool has_scheduler_;
  Timeline timeline_;

  mutable std::mutex mutex_;
  Fleet fleet_;
  Vitals vitals_;
  bool is_winding_down_ = false;

  Roster roster_{fleet_};
  News news_;
  NewsReader news_reader_{has_scheduler_};
  RepairGate gate_{has_scheduler_};
  bool is_loaded_ = true;  // otherwise the fleet is empty, since the store cannot even be read
  bool must_start_ = true;
  bool must_wish_for_all_ = true;
  bool is_storm_ = false;
  std::size_t running_tasks_ = 0;

  // These are of the steady clock.
  std::unordered_map<std::string, Duration> heard_;
  Duration listening_since_ = timeline_.steady();
  std::optional<Duration> sighted_;  // when the last whole look that is stored began
  Duration next_tick_{};
  Duration next_roll_call_{};
  Duration next_try_{};
  Duration pause_{};  // after the last commit that failed
};

}  // namespace backstay::fleet::engine
