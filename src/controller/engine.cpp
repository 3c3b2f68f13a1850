#include "controller/engine.h"

#include <algorithm>

#include "controller/engine_parts.h"

namespace backstay::fleet {
namespace {

using Kind = Settings::SchedulerKind;

// Of a node's many labels, only those that something reads are kept.
KubernetesSettings kubernetes_settings(const Settings& settings) {
  KubernetesSettings kubernetes = settings.kubernetes;
  kubernetes.labels.push_back(settings.policy.breaker.rack_label);
  for (const auto& label : settings.policy.replacement.labels) kubernetes.labels.push_back(label.first);
  return kubernetes;
}

Result<std::unique_ptr<Scheduler>> scheduler_of(const Settings& settings) {
  if (settings.scheduler == Kind::kNone) return nullptr;
  return settings.scheduler == Kind::kSlurm ? slurm_scheduler(settings.slurm)
                                            : kubernetes_scheduler(kubernetes_settings(settings));
}

Result<std::unique_ptr<Launcher>> launcher_of(const Settings& settings) {
  if (!settings.probe_every && !settings.policy.tests.fabric) return nullptr;
  if (settings.scheduler == Kind::kNone)
    return fail("probe_every and tests.fabric start jobs, so they need a scheduler; give --scheduler");
  return settings.scheduler == Kind::kSlurm ? slurm_launcher(settings.slurm)
                                            : kubernetes_launcher(kubernetes_settings(settings));
}

Result<engine::Surroundings> surroundings_of(const Settings& settings) {
  if (settings.publish && settings.scheduler == Kind::kNone)
    return fail("publish writes features or labels, so it needs a scheduler; give --scheduler");
  auto for_looks = scheduler_of(settings);
  if (!for_looks) return fail(for_looks.error());
  auto for_changes = scheduler_of(settings);
  if (!for_changes) return fail(for_changes.error());
  auto for_publishing = scheduler_of(settings);
  if (!for_publishing) return fail(for_publishing.error());
  auto launcher = launcher_of(settings);
  if (!launcher) return fail(launcher.error());
  return engine::Surroundings{.for_looks = std::move(*for_looks),
                              .for_changes = std::move(*for_changes),
                              .for_publishing = std::move(*for_publishing),
                              .launcher = std::move(*launcher),
                              .run_program = run_program,
                              .run_probe = run_probe};
}

}  // namespace

Result<std::unique_ptr<Engine>> Engine::start(const Settings& settings, Store& store,
                                              const std::string& folder, Log log) {
  auto surroundings = surroundings_of(settings);
  if (!surroundings) return fail(surroundings.error());
  auto state = store.load();
  if (!state) return fail(state.error());
  auto parts = std::make_unique<engine::Parts>(settings, std::move(*surroundings), store, std::move(*state),
                                               folder, std::move(log));
  if (auto read = parts->looker().refresh_inventory(); !read) return fail(read.error());
  parts->run();
  return parts;
}

}  // namespace backstay::fleet
