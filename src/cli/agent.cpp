#include "cli/agent.h"

#include <algorithm>

#include "agent/agent.h"
#include "agent/complaints.h"
#include "base/text.h"
#include "base/unicode.h"
#include "cli/controller_access.h"
#include "cli/health_options.h"
#include "cli/option_values.h"
#include "formats/json_writer.h"
#include "os/daemon.h"
#include "os/interrupt.h"
#include "os/machine.h"
#include "records/agent_report_json.h"

namespace backstay {
namespace {

Result<fleet::Labels> labels_of(const Arguments& arguments) {
  constexpr std::size_t kMostOfSite = fleet::kMostLabels / 2;
  fleet::Labels labels;
  for (const std::string& given : arguments.all("--label")) {
    const auto equals = given.find('=');
    if (equals == 0 || equals == std::string::npos || equals + 1 == given.size() ||
        given.size() > fleet::kMostNameBytes)
      return fail("--label: expected KEY=VALUE of at most {} bytes, found \"{:.80}\"", fleet::kMostNameBytes,
                  given);
    labels[given.substr(0, equals)] = given.substr(equals + 1);
  }
  if (labels.size() > kMostOfSite) return fail("--label: there may be {} at most", kMostOfSite);
  return labels;
}

Result<void> add_controller(const Arguments& arguments, health::AgentRequest& request) {
  request.controller = controller_access(arguments);
  for (const std::string_view option : {"--label", "--token-file", "--ca-file"}) {
    if (arguments.has(option) && request.controller.url.empty()) return fail("{} needs --controller", option);
  }
  request.setup.inputs.node_name = arguments.one("--name");
  return labels_of(arguments).map([&](fleet::Labels labels) { request.labels = std::move(labels); });
}

Result<int> run_agent_command(const Arguments& arguments, const Console& console) {
  prepare_to_run_for_long();
  const auto setup = setup_of(arguments, true);
  if (!setup) return fail(setup.error());
  const auto selection = selection_of(arguments);
  if (!selection) return fail(selection.error());
  health::AgentRequest request{
      .setup = *setup,
      .selection = *selection,
      .state_folder = arguments.one("--state", health::default_state_folder()),
      .log = [&](std::string_view line) { console.err(fmt::format("backstay: {}\n", printable(line))); },
      .warn = [&](std::string_view message) { console.warn(message); }};
  request.listen = arguments.one("--listen", request.listen);
  if (arguments.has("--interval")) {
    const auto every = duration_of(arguments, "--interval", {});
    if (!every) return fail(every.error());
    request.every = std::max(*every, health::kGlance);
  }
  if (const auto added = add_controller(arguments, request); !added) return fail(added.error());
  const InterruptGuard guard;
  return health::run_agent(std::move(request)).map([] { return 0; });
}

Result<int> run_complain(const Arguments& arguments, const Console& console) {
  const fleet::Complaint complaint{.job = arguments.one("--job", environment_value("SLURM_JOB_ID")),
                                   .text = join(arguments.all("TEXT"), " ")};
  if (trim(complaint.text).empty()) return fail("TEXT is empty; say what went wrong");
  const auto is_new =
      fleet::send_complaint(arguments.one("--agent", health::kDefaultAgentAddress), complaint);
  if (!is_new) return fail(is_new.error());
  if (arguments.has(kJsonOption.name)) {
    JsonWriter json;
    json.begin_object().key("schema").string("backstay.complaint-result/1");
    console.out(json.key("passed_on").boolean(*is_new).end_object().finish());
    return 0;
  }
  console.out(*is_new ? "The agent passes this on to the controller.\n"
                      : "The agent has just passed on another complaint, which has the same effect.\n");
  return 0;
}

Command complain_command() {
  return {.name = "complain",
          .summary = "Have the controller retest this node once it is idle",
          .options = {{"TEXT", "", "What went wrong", Option::Count::kAtLeastOne},
                      {"--job", "ID", "The job that saw it (default: $SLURM_JOB_ID)"},
                      {"--agent", "ADDRESS", "Where this node's agent listens (default: 127.0.0.1:9477)"},
                      kJsonOption},
          .examples = "  backstay agent complain 'rank 12 was the slowest in every step'",
          .run = run_complain};
}

}  // namespace

Command agent_command() {
  Command command{
      .name = "agent",
      .summary = "Keep watching this node, and serve its state and Prometheus metrics",
      .options =
          {{"--listen", "ADDRESS", "Serve here; :9477 is every interface (default: 127.0.0.1:9477)"},
           {"--state", "DIR", "Keep its state and recent readings here (default: /var/lib/backstay)"},
           {"--interval", "DURATION", "Read everything at least this often; hard faults show at once anyway"},
           {kControllerOption.name, kControllerOption.value,
            "Report to this controller, and run its tests ($BACKSTAY_CONTROLLER)"},
           kTokenFileOption,
           kCaFileOption,
           {"--name", "NODE",
            "The scheduler's name for this node (default: $SLURMD_NODENAME, $NODE_NAME or the host's)"},
           {"--label", "KEY=VALUE", "Tell the controller this too, such as rack=r12", Option::Count::kAny}},
      .examples =
          "  backstay agent\n"
          "  curl localhost:9477/state\n"
          "  backstay agent --listen :9477 --config health.yaml\n"
          "  backstay agent --controller head:9478 --token-file token --ca-file ca.pem --label rack=r12",
      .run = run_agent_command,
      .verbs = {complain_command()}};
  std::ranges::copy(health_options(), back_inserter(command.options));
  return command;
}

}  // namespace backstay
