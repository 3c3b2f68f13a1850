#include "cli/probe_request.h"

#include <algorithm>

#include "base/hosts.h"
#include "cli/option_values.h"
#include "cluster/kubernetes_scheduler.h"
#include "cluster/slurm_scheduler.h"
#include "cluster/ssh.h"
#include "os/files.h"
#include "probe/figures.h"
#include "probe/shell_launcher.h"
#include "probe/wiring.h"
#include "topology/reading.h"

namespace backstay {
namespace {

using fleet::Launcher;
using fleet::ProbeSettings;
using fleet::Wiring;

Result<void> read_payloads(const Arguments& arguments, ProbeSettings& settings) {
  for (const auto& [name, bytes] :
       {std::pair{"--min-bytes", &settings.least_bytes}, std::pair{"--max-bytes", &settings.most_bytes}}) {
    if (!arguments.has(name)) continue;
    const auto given = fleet::parse_payload(arguments.one(name));
    if (!given) return fail("{}: expected a size such as 64K or 4G, found \"{}\"", name, arguments.one(name));
    *bytes = *given;
  }
  if (settings.most_bytes > 0 && settings.least_bytes > settings.most_bytes)
    return fail("--max-bytes is below --min-bytes, which is {}", fleet::format_payload(settings.least_bytes));
  return {};
}

Result<ProbeSettings> settings_of(const Arguments& arguments) {
  ProbeSettings settings{.canary = arguments.has("--canary")};
  settings.python = arguments.one("--python", settings.python);
  if (const auto read = read_payloads(arguments, settings); !read) return fail(read.error());
  const auto most_nodes = arguments.number("--max-nodes", 0, 2, 1'000'000);
  if (!most_nodes) return fail(most_nodes.error());
  settings.most_nodes = *most_nodes;
  const auto time_limit = duration_of(arguments, "--timeout", settings.time_limit);
  if (!time_limit) return fail(time_limit.error());
  settings.time_limit = *time_limit;
  settings.nccl_tests = arguments.one("--nccl-tests");
  if (settings.nccl_tests == "none") settings.nccl_tests.reset();
  if (arguments.has("--workload")) {
    auto words = fleet::split_into_words(arguments.one("--workload"));
    if (!words) return fail("--workload: {}", words.error().message);
    settings.workload = std::move(*words);
  }
  return settings;
}

Result<Wiring> wiring_of(const Arguments& arguments, const std::vector<std::string>& nodes) {
  auto wiring = arguments.has("--inventory")
                    ? fleet::read_wiring_inventory(arguments.one("--inventory"), nodes)
                    : Wiring();
  if (!wiring || !arguments.has("--topology")) return wiring;
  const auto topology = topology::read_topology(arguments.one("--topology"));
  if (!topology) return fail(topology.error());
  wiring->leaves = fleet::leaves_of(*topology);
  wiring->warnings.insert(wiring->warnings.end(), topology->warnings.begin(), topology->warnings.end());
  return wiring;
}

Result<std::unique_ptr<Launcher>> scheduled_launcher(const Arguments& arguments) {
  const auto chosen = choice_of(arguments, "--scheduler", {"slurm", "kubernetes"});
  if (!chosen) return fail(chosen.error());
  if (*chosen == 0) return fleet::slurm_launcher({.partitions = arguments.all("--partition")});
  if (!arguments.has("--image"))
    return fail("--scheduler kubernetes needs an --image that has Python and PyTorch");
  fleet::KubernetesSettings settings{.kubeconfig = arguments.one("--kubeconfig"),
                                     .probe_image = arguments.one("--image")};
  settings.probe_namespace = arguments.one("--namespace", settings.probe_namespace);
  return fleet::kubernetes_launcher(settings);
}

Result<std::unique_ptr<Launcher>> launcher_of(const Arguments& arguments,
                                              const std::vector<std::string>& nodes, const Wiring& wiring) {
  const std::array ways{"--scheduler", "--ssh", "--launch"};
  if (std::ranges::count_if(ways, [&](const char* way) { return arguments.has(way); }) > 1)
    return fail("give only one of --scheduler, --ssh and --launch");
  if (!arguments.has("--ssh") && !arguments.has("--launch")) return scheduled_launcher(arguments);
  if (nodes.empty()) return fail("give --hosts, since no scheduler says which are idle");
  if (arguments.has("--ssh"))
    return fleet::shell_launcher(
        nodes, [](const std::string& node) { return ssh_shell(node, {}); }, wiring.addresses);
  auto shell = fleet::shell_behind(arguments.one("--launch"));
  if (!shell) return fail("--launch: {}", shell.error().message);
  return fleet::shell_launcher(nodes, std::move(*shell), wiring.addresses);
}

}  // namespace

Result<ProbePlan> probe_plan(const Arguments& arguments, const Console& console) {
  auto nodes = hosts_of(arguments, "--hosts");
  if (!nodes) return fail(nodes.error());
  std::ranges::sort(*nodes);
  if (!nodes->empty() && arguments.has("--max-nodes")) return fail("give --hosts or --max-nodes, not both");
  auto settings = settings_of(arguments);
  if (!settings) return fail(settings.error());
  auto wiring = wiring_of(arguments, *nodes);
  if (!wiring) return fail(wiring.error());
  for (const auto& warning : wiring->warnings) console.warn(warning);
  std::vector<std::string> unplaced = *nodes;
  std::erase_if(unplaced, [&](const std::string& node) { return wiring->leaves.contains(node); });
  if (!unplaced.empty() && !wiring->leaves.empty())
    console.warn("no leaf is given for " + fleet::format_nodes(unplaced));
  auto launcher = launcher_of(arguments, *nodes, *wiring);
  if (!launcher) return fail(launcher.error());
  return ProbePlan{{.settings = std::move(*settings),
                    .nodes = std::move(*nodes),
                    .borrow_peers = arguments.has("--borrow"),
                    .leaves = std::move(wiring->leaves)},
                   std::move(*launcher)};
}

}  // namespace backstay
