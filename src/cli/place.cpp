#include "cli/place.h"

#include <algorithm>

#include "base/text.h"
#include "cli/controller_access.h"
#include "cli/option_values.h"
#include "cli/place_request.h"
#include "cli/topology_options.h"
#include "placement/for_schedulers.h"
#include "placement/views.h"
#include "topology/reading.h"

namespace backstay {
namespace {

using placement::Placement;

Result<void> check_usage(const Arguments& arguments) {
  const auto format =
      choice_of(arguments, "--format", {"text", "hostlist", "hostfile", "sbatch", "affinity"});
  if (!format) return fail(format.error());
  const auto scheduler = choice_of(arguments, "--scheduler", {"slurm", "kubernetes"});
  if (!scheduler) return fail(scheduler.error());
  if (arguments.has("--format") && arguments.has(kJsonOption.name))
    return fail("give --format or --json, not both");
  std::ptrdiff_t piped = 0;
  for (const auto* option : {"--topology", "--health", "--layout", "--learn-from"})
    piped += std::ranges::count(arguments.all(option), "-");
  if (piped > 1) return fail("give - for one file only, since there is one standard input");
  return {};
}

std::string output_of(Placement& placement, const topology::Topology& topology, const Arguments& arguments,
                      const Console& console) {
  const std::string format = arguments.one("--format");
  if (arguments.has(kJsonOption.name)) return to_json(placement);
  if (format == "hostlist") return placement::ordered_host_list(placement.hosts()) + "\n";
  if (format == "hostfile") return join(placement.hosts(), "\n") + "\n";
  if (format == "sbatch") return sbatch_flags(placement, topology) + "\n";
  if (format == "affinity") return kubernetes_affinity(placement);
  Page page(console.out_terminal);
  write_placement(page, placement);
  return page.text();
}

Result<int> run_place(const Arguments& arguments, const Console& console) {
  if (auto usage = check_usage(arguments); !usage) return fail(usage.error());
  const auto topology = topology::read_topology(arguments.one("--topology"), topology_options(arguments));
  if (!topology) return fail(topology.error());
  auto health = fleet_health_from(arguments, *topology);
  if (!health) return fail(health.error());
  const auto job = job_from(arguments, *topology, *health);
  if (!job) return fail(job.error());

  auto placement = place(*topology, *health, *job);
  auto& warnings = placement ? placement->warnings : health->warnings;
  if (placement) warnings.insert(warnings.begin(), health->warnings.begin(), health->warnings.end());
  warnings.insert(warnings.begin(), topology->warnings.begin(), topology->warnings.end());
  const std::string output = placement ? output_of(*placement, *topology, arguments, console) : "";
  for (const std::string& warning : warnings) console.warn(warning);
  if (!placement) return fail(placement.error());
  console.out(output);
  return 0;
}

}  // namespace

Command place_command() {
  constexpr auto kAny = Option::Count::kAny;
  return {
      .name = "place",
      .summary = "Choose nodes for a job by the network, measured speed and recent faults",
      .options =
          {{"--topology", "FILE",
            "topology.conf, topology.yaml, ibnetdiscover or Kubernetes nodes; - for standard input",
            Option::Count::kOne},
           {"--nodes", "N", "How many nodes the job needs", Option::Count::kOne},
           {"--health", "FILE", "A table with the columns host, state and speed (1 is nominal)", kAny},
           kControllerOption,
           {"--scheduler", "NAME", "Ask slurm or kubernetes which nodes are idle"},
           {"--partition", "NAME", "Take only the idle nodes of this Slurm partition"},
           {"--free", "HOSTS", "Take only these nodes", kAny},
           {"--exclude", "HOSTS", "Take none of these nodes", kAny},
           {"--allow", "STATE,...", "Also take nodes in these states, such as suspect or busy", kAny},
           {"--tolerant", "", "A slow node costs this job little, so steer it to those"},
           {"--low-priority", "", "Steer it to the slower nodes, whatever that costs it"},
           {"--learn-from", "FILE", "Tell whether it is tolerant from the --events of its past runs", kAny},
           {"--class", "NAME", "Use the speeds that were measured for this class of workload"},
           {"--min-speed", "SHARE",
            "Take nothing slower than this, such as 0.9 or 90%, even if the job then does not fit"},
           {"--level-cost", "PERCENT", "What each further level of switches costs the job (default: 5)"},
           {"--gpus-per-node", "N", "Take only so many GPUs of each node, and choose them"},
           {"--layout", "FILE", "A node's hwloc XML or nvidia-smi topo -m, to choose cores and NICs too"},
           {"--format", "FORMAT", "text (the default), hostlist, hostfile, sbatch or affinity"},
           kJsonOption,
           kTopologyNameOption,
           kTopologyLabelsOption,
           kTokenFileOption,
           kCaFileOption},
      .examples =
          "  backstay place --topology topology.conf --health health.csv --nodes 16\n"
          "  flags=$(backstay place --topology topology.conf --controller head:9478 --nodes 16 --format "
          "sbatch) &&\n"
          "    sbatch $flags job.sh\n"
          "  kubectl get nodes -o json | backstay place --topology - --scheduler kubernetes --nodes 4 "
          "--format affinity",
      .run = run_place};
}

}  // namespace backstay
