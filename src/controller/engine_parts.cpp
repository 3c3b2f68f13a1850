#include "controller/engine_parts.h"

#include <algorithm>

#include "base/text.h"
#include "os/deadline.h"
#include "os/interrupt.h"

namespace backstay::fleet::engine {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t kReplacementsAtOnce = 8;
constexpr Duration kWaitForFirstLook = 3s;

Reconciler::Manner manner_of(const Settings& settings, Store& store) {
  return {.longest_pause = std::clamp<Duration>(settings.look_every, 1s, 30s),
          .shows_phase = settings.scheduler == Settings::SchedulerKind::kKubernetes,
          .shown_until = recall_shown_until(store, settings.policy.enforce)};
}

Engine::Log one_at_a_time(Engine::Log log) {
  return [log = std::move(log), mutex = std::make_shared<std::mutex>()](std::string_view line) {
    const std::scoped_lock lock(*mutex);
    log(line);
  };
}

std::function<void(Outcome<Reply>)> without_reply(std::function<void(Outcome<void>)> done) {
  return [done = std::move(done)](const Outcome<Reply>& outcome) { done(outcome.map([](const Reply&) {})); };
}

}  // namespace

Parts::Parts(Settings settings, Surroundings surroundings, Store& store, FleetState state,
             const std::string& folder, Log log)
    : settings_(std::move(settings)),
      surroundings_(std::move(surroundings)),
      reconciler_(surroundings_.for_changes.get(), manner_of(settings_, store), surroundings_.clock, inbox_),
      tasks_(surroundings_.run_program, store, folder, inbox_),
      ties_{settings_, surroundings_.clock,          store, inbox_, reconciler_,
            tasks_,    one_at_a_time(std::move(log))},
      core_(ties_, std::move(state)),
      publisher_(surroundings_.for_publishing.get(), ties_, core_),
      looker_(surroundings_.for_looks.get(), ties_, core_, publisher_),
      prober_(surroundings_.launcher.get(), surroundings_.run_probe, ties_, core_),
      upkeep_(ties_, core_, folder) {}

void Parts::run() {
  tasks_.end_orphans();
  threads_.push_back(looker_.bell.serve([this] { return looker_.turn(); }));
  // So that nodes are enrolled under the scheduler's spelling, and that nothing is decided by an old
  // sighting.
  for (const Deadline patience(kWaitForFirstLook);
       !looker_.has_looked() && !patience.passed() && !interrupted();)
    pause_for(5ms);
  core_.turn();
  threads_.push_back(inbox_.bell.serve([this] { return core_.turn(); }));
  threads_.push_back(reconciler_.bell.serve([this] { return reconciler_.turn(); }));
  threads_.push_back(publisher_.bell.serve([this] { return publisher_.turn(); }));
  threads_.push_back(prober_.bell.serve([this] { return prober_.turn(); }));
  threads_.push_back(upkeep_.bell.serve([this] { return upkeep_.turn(); }));
  const Policy& policy = settings_.policy;
  serve(Task::kRepair, policy.repair.steps.empty() ? 0 : policy.repair.at_once);
  serve(Task::kReplacement, policy.replacement.command.words.empty() ? 0 : kReplacementsAtOnce);
  serve(Task::kBundle, 1);
}

void Parts::serve(Task kind, std::size_t threads) {
  for (std::size_t i = 0; i < threads; ++i)
    threads_.push_back(
        tasks_.bell(kind).serve([this, kind] { return tasks_.run_next(kind) ? 0s : kUntilRung; }));
}

void Parts::wind_down() {
  core_.wind_down();
  if (const auto unfinished = tasks_.unfinished(); !unfinished.empty())
    ties_.log(fmt::format("waiting for the {}; repeat the signal to stop at once", join(unfinished, ", ")));
  while (!tasks_.unfinished().empty()) pause_for(50ms);
}

Parts::~Parts() {
  inbox_.close();
  if (threads_.empty()) return;
  for (std::jthread& thread : threads_) thread.request_stop();
  threads_.clear();
  // The store says that these have begun, so no later run would start them.
  do {
    for (const Task kind : {Task::kRepair, Task::kReplacement, Task::kBundle}) {
      while (tasks_.run_next(kind)) {
      }
    }
  } while (core_.last_turn());
  upkeep_.save_shown_until();
}

void Parts::report(std::string node, std::vector<AgentReport> reports,
                   std::function<void(Outcome<Reply>)> done) {
  inbox_.put(Call{Reports{std::move(node), std::move(reports)}, std::move(done)});
}

void Parts::order(std::vector<std::string> nodes, Order order, std::function<void(Outcome<void>)> done) {
  inbox_.put(Call{Orders{std::move(nodes), std::move(order)}, without_reply(std::move(done))});
}

void Parts::add_probe(ProbeResult result, std::string by, std::function<void(Outcome<void>)> done) {
  inbox_.put(Call{Findings{std::move(result), std::move(by)}, without_reply(std::move(done))});
}

void Parts::read(const std::function<void(const Fleet&, const Vitals&)>& reader) const { core_.read(reader); }

}  // namespace backstay::fleet::engine
