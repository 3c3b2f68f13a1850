#pragma once

#include <memory>
#include <string>
#include <thread>
#include <vector>

#include "controller/engine.h"
#include "controller/engine_looker.h"
#include "controller/engine_prober.h"
#include "controller/engine_upkeep.h"

namespace backstay::fleet::engine {

// All that the engine touches, beside its store.
struct Surroundings {
  Clock clock;
  std::unique_ptr<Scheduler> for_looks;  // all three are null without a scheduler
  std::unique_ptr<Scheduler> for_changes;
  std::unique_ptr<Scheduler> for_publishing;
  std::unique_ptr<Launcher> launcher;  // null if nothing is ever probed
  ProgramRunner run_program;
  ProbeRunner run_probe;
};

// The engine. Until run() it has no threads, and whoever owns it takes the turns of its parts.
class Parts final : public Engine {
 public:
  Parts(Settings settings, Surroundings surroundings, Store& store, FleetState state,
        const std::string& folder, Log log);
  // Lets the tasks end, and stores how they did.
  ~Parts() override;

  void run();

  void report(std::string node, std::vector<AgentReport> reports,
              std::function<void(Outcome<Reply>)> done) override;
  void order(std::vector<std::string> nodes, Order order, std::function<void(Outcome<void>)> done) override;
  void add_probe(ProbeResult result, std::string by, std::function<void(Outcome<void>)> done) override;
  void wind_down() override;
  void read(const std::function<void(const Fleet&, const Vitals&)>& reader) const override;

  Core& core() { return core_; }
  Reconciler& reconciler() { return reconciler_; }
  Publisher& publisher() { return publisher_; }
  Looker& looker() { return looker_; }
  Tasks& tasks() { return tasks_; }
  Prober& prober() { return prober_; }
  Upkeep& upkeep() { return upkeep_; }

 private:
  void serve(Task kind, std::size_t threads);

  Settings settings_;
  Surroundings surroundings_;
  Inbox inbox_;
  Reconciler reconciler_;
  Tasks tasks_;
  Core::Ties ties_;
  Core core_;
  Publisher publisher_;
  Looker looker_;
  Prober prober_;
  Upkeep upkeep_;
  std::vector<std::jthread> threads_;
};

}  // namespace backstay::fleet::engine
