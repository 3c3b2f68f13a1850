#include "cli/controller.h"

#include <algorithm>

#include "base/unicode.h"
#include "cli/controller_backup.h"
#include "cli/controller_init.h"
#include "cli/controller_replay.h"
#include "cli/controller_token.h"
#include "cli/option_values.h"
#include "controller/api.h"
#include "controller/settings_check.h"
#include "controller/webhooks.h"
#include "os/daemon.h"
#include "os/interrupt.h"
#include "records/controller_client.h"

namespace backstay {
namespace {

using fleet::Settings;

Result<Settings> settings_of(const Arguments& arguments) {
  auto settings = arguments.has("--config") ? fleet::load_settings(arguments.one("--config")) : Settings{};
  if (!settings) return settings;
  if (arguments.has("--enforce")) settings->policy.enforce = true;
  if (!arguments.has("--scheduler")) return settings;
  const auto& names = Settings::kSchedulerNames;
  const auto chosen = choice_of(arguments, "--scheduler", {names.begin(), names.end()});
  if (!chosen) return fail(chosen.error());
  settings->scheduler = static_cast<Settings::SchedulerKind>(*chosen);
  return settings;
}

// Before the engine starts, so that a controller that may not listen there has done nothing.
Result<std::optional<fleet::Gate>> gate_of(const Arguments& arguments, const std::string& address) {
  const auto is_private = is_loopback_address(address);
  if (!is_private) return fail(is_private.error());
  if (arguments.has("--trust")) return fleet::Gate::load(arguments.one("--trust"));
  if (*is_private) return std::nullopt;
  return fail(
      "{} can be reached from other machines, so it needs TLS and tokens; make them with "
      "'backstay controller init --trust DIR', and give --trust DIR",
      address);
}

std::string manner_of(const Settings& settings) {
  if (!settings.policy.enforce) return "only advising; give --enforce to have it act";
  if (settings.scheduler == Settings::SchedulerKind::kNone)
    return "enforcing without a scheduler: it tests and repairs nodes, but cannot keep jobs off them";
  return fmt::format("enforcing on {}",
                     Settings::kSchedulerNames.at(static_cast<std::size_t>(settings.scheduler)));
}

Result<int> run_controller(const Arguments& arguments, const Console& console) {
  const std::string folder = arguments.one("--state");
  if (folder.empty()) return fail("give --state DIR, a folder on a local disk");
  const auto settings = settings_of(arguments);
  if (!settings) return fail(settings.error());
  const auto doubts = fleet::check_before_start(settings->policy);
  if (!doubts) return fail("{}: {}", arguments.one("--config"), doubts.error().message);
  for (const std::string& doubt : *doubts) console.warn(doubt);
  const std::string address = arguments.one("--listen", fleet::kDefaultControllerAddress);
  const auto gate = gate_of(arguments, address);
  if (!gate) return fail(gate.error());

  prepare_to_run_for_long();
  const InterruptGuard guard(InterruptGuard::Effect::kWhenCarriedOut);
  const auto log = [&](std::string_view line) {
    console.err(fmt::format("backstay: {}\n", printable(line)));
  };
  auto store = fleet::Store::open(folder);
  if (!store) return fail(store.error());
  const auto engine = fleet::Engine::start(*settings, *store, folder + "/bundles", log);
  if (!engine) return fail(engine.error());
  const auto webhooks = fleet::Webhooks::start(*settings, **engine, *store, log);
  if (!webhooks) return fail(webhooks.error());
  const auto server = fleet::serve_api(address, *gate, **engine, *store, {}, &*webhooks);
  if (!server) return fail(server.error());
  log(manner_of(*settings));
  log(fmt::format("listening on {}://{}", gate->has_value() ? "https" : "http", server->address()));
  while (!asked_to_stop()) pause_for(std::chrono::milliseconds(50));
  log("stopping");
  (*engine)->wind_down();
  InterruptGuard::carry_out();
  return 0;
}

std::vector<Command> controller_verbs() {
  std::vector<Command> verbs;
  verbs.push_back(controller_init_command());
  verbs.push_back(controller_token_command());
  verbs.push_back(controller_backup_command());
  verbs.push_back(controller_replay_command());
  return verbs;
}

}  // namespace

Command controller_command() {
  return {
      .name = "controller",
      .summary = "Take bad nodes out of the scheduler, and bring good ones back",
      .options = {{"--state", "DIR", "Keep the database and the bundles here, on a local disk (required)"},
                  {"--config", "FILE", "The policy, repairs, probes and webhooks, in YAML"},
                  {"--scheduler", "NAME", "slurm, kubernetes or none (default: the file's, or none)"},
                  {"--enforce", "", "Drain, repair and retest; without this it only advises"},
                  {"--listen", "ADDRESS", "Serve here; :9478 is every interface (default: 127.0.0.1:9478)"},
                  {"--trust", "DIR", "Require TLS and the tokens of this folder, from 'controller init'"}},
      .examples =
          "  backstay controller --state state --scheduler slurm\n"
          "  backstay controller init --trust trust --name head --agents 'n[001-128]'\n"
          "  backstay controller --state state --config controller.yaml --listen :9478 --trust trust "
          "--enforce",
      .run = run_controller,
      .verbs = controller_verbs()};
}

}  // namespace backstay
