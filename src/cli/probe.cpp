#include "cli/probe.h"

#include <algorithm>

#include "base/unicode.h"
#include "cli/controller_access.h"
#include "cli/probe_request.h"
#include "os/files.h"
#include "os/interrupt.h"
#include "os/machine.h"
#include "probe/history.h"
#include "probe/nccl_tests.h"
#include "probe/views.h"

namespace backstay {
namespace {

using fleet::ControllerClient;
using fleet::ProbeResult;
using fleet::ProbeRun;

constexpr const char* kProbesRoute = "/api/v1/probes";

// In a folder, what is no such output is passed over with a warning.
Result<ProbeRun> judge_saved(const std::vector<std::string>& roots, const Console& console) {
  std::vector<fleet::NcclRun> runs;
  for (const auto& root : roots) {
    const auto files = root == "-" ? FileList{.paths = {root}} : list_files(root);
    if (!files) return fail(files.error());
    for (const auto& warning : files->warnings) console.warn(warning);
    for (const auto& path : files->paths) {
      const auto found = read_file(path).and_then(
          [&](const std::string& text) { return fleet::parse_nccl_tests(text, path); });
      if (!found && path == root) return fail(found.error());
      if (found) runs.insert(runs.end(), found->begin(), found->end());
      if (!found) console.warn(found.error().message);
    }
  }
  if (runs.empty()) return fail("PATH holds no output of nccl-tests");
  return ProbeRun{.result =
                      fleet::judge_nccl_tests(runs, std::chrono::floor<std::chrono::seconds>(wall_clock()))};
}

Result<std::vector<ProbeResult>> history_of(const Arguments& arguments, ControllerClient* controller) {
  if (arguments.has("--history")) return fleet::read_probe_history(arguments.one("--history"));
  if (controller == nullptr) return {};
  return controller->get(fmt::format("{}?limit={}", kProbesRoute, fleet::kProbesRemembered))
      .and_then(fleet::parse_probe_list);
}

Result<ProbeRun> run_live(const Arguments& arguments, const Console& console, ControllerClient* controller) {
  auto plan = probe_plan(arguments, console);
  if (!plan) return fail(plan.error());
  auto history = history_of(arguments, controller);
  if (!history && arguments.has("--history")) return fail(history.error());
  // A controller that is away must not keep an operator from testing.
  if (!history) console.warn("going on without history: " + history.error().message);
  plan->request.history = std::move(history).value_or(std::vector<ProbeResult>());
  plan->request.on_progress = [&](std::string_view text) { console.err(printable(text) + "\n"); };
  const InterruptGuard guard;
  return fleet::run_probe_keeping_trials(plan->request, *plan->launcher);
}

Result<void> show(const ProbeRun& run, const Arguments& arguments, const Console& console) {
  if (arguments.has("--json")) {
    console.out(fleet::probe_run_json(run));
    return {};
  }
  const auto catalog = Catalog::load();
  if (!catalog) return fail(catalog.error());
  Page page(console.out_terminal);
  fleet::write_probe_page(page, run.result, *catalog);
  console.out(page.text());
  return {};
}

Result<void> keep(const ProbeResult& result, const Arguments& arguments, ControllerClient* controller) {
  if (arguments.has("--history")) {
    if (auto added = fleet::add_to_probe_history(arguments.one("--history"), result); !added) return added;
  }
  if (controller == nullptr) return {};
  const auto posted = controller->post(kProbesRoute, fleet::probe_json(result));
  if (!posted) return fail("the controller did not take the result: {}", posted.error().message);
  return {};
}

Result<int> run_probe_command(const Arguments& arguments, const Console& console) {
  const bool is_saved = arguments.has("PATH");
  for (const auto& [name, values] : arguments.given) {
    const std::array<std::string_view, 5> allowed{"PATH", "--json", kControllerOption.name,
                                                  kTokenFileOption.name, kCaFileOption.name};
    if (is_saved && std::ranges::count(allowed, name) == 0)
      return fail("{} is for running tests, and PATH for reading saved ones{}", name,
                  name == "--history" ? "" : "; nodes are named by --hosts");
  }
  // Saved output may be old, so the environment alone does not send it to a controller that would act on it.
  const auto access = controller_access(arguments);
  std::optional<ControllerClient> client;
  if (is_saved ? arguments.has(kControllerOption.name) : !access.url.empty()) {
    auto made = ControllerClient::to(access);
    if (!made) return fail(made.error());
    client.emplace(std::move(*made));
  }
  ControllerClient* controller = client ? &*client : nullptr;
  const auto run =
      is_saved ? judge_saved(arguments.all("PATH"), console) : run_live(arguments, console, controller);
  if (!run) return fail(run.error());
  if (const auto shown = show(*run, arguments, console); !shown) return fail(shown.error());
  const auto kept = keep(run->result, arguments, controller);
  if (!kept) console.warn(kept.error().message);
  if (is_fault(run->result.status)) return 1;
  return kept && run->result.status == health::Status::kHealthy ? 0 : 2;
}

}  // namespace

Command probe_command() {
  constexpr auto kAny = Option::Count::kAny;
  return {
      .name = "probe",
      .summary = "Run collectives between idle nodes, and name a slow or faulty node or uplink",
      .options =
          {{"PATH", "", "Saved output of nccl-tests, to judge instead; - for standard input", kAny},
           {"--hosts", "HOSTS", "The nodes to judge, as in n[01-16] (default: all that are idle)", kAny},
           {"--max-nodes", "N", "Judge only so many, those that have waited longest"},
           {"--borrow", "", "Let other idle nodes be the partners of --hosts"},
           {"--scheduler", "NAME", "Launch through slurm (the default) or kubernetes"},
           {"--partition", "NAME", "Slurm: use only this partition", kAny},
           {"--image", "IMAGE", "Kubernetes: an image with Python and PyTorch"},
           {"--namespace", "NAME", "Kubernetes: where the pods go (default: backstay-probe)"},
           {"--kubeconfig", "FILE", "Kubernetes: in place of $KUBECONFIG"},
           {"--ssh", "", "Launch by ssh, without a scheduler"},
           {"--launch", "COMMAND", "Launch behind these words, in which {node} is the node's name"},
           {"--topology", "FILE", "Each node's leaf switch: topology.conf, ibnetdiscover and the like"},
           {"--inventory", "FILE", "A table of hosts with a column leaf, switch or rack, or address"},
           {"--python", "PROGRAM", "The Python on the nodes that has PyTorch (default: python)"},
           {"--nccl-tests", "DIR", "Where nccl-tests is on the nodes, or none (default: on PATH, if it is)"},
           {"--min-bytes", "SIZE", "The smallest payload (default: 16)"},
           {"--max-bytes", "SIZE", "The largest payload (default: 4G with GPUs, 64M without)"},
           {"--timeout", "DURATION", "The deadline for one group's test (default: 5m)"},
           {"--canary", "", "Also train a small model, and compare its speed and loss"},
           {"--workload", "COMMAND", "Run this as the canary, on each node of a group"},
           {"--history", "FILE", "Compare with the earlier results in this file, and add this one"},
           kControllerOption,
           kTokenFileOption,
           kCaFileOption,
           kJsonOption},
      .examples =
          "  backstay probe --canary\n"
          "  backstay probe --hosts n17 --borrow\n"
          "  backstay probe --ssh --hosts 'n[01-16]' --topology topology.conf --history probes.jsonl\n"
          "  backstay probe all_reduce_*.log\n\n"
          "Exit 0: healthy; 1: a node or an uplink is faulty; 2: cannot tell.",
      .run = run_probe_command};
}

}  // namespace backstay
