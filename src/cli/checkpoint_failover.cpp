#include "cli/checkpoint_failover.h"

#include "base/hosts.h"
#include "base/text.h"
#include "base/unicode.h"
#include "cli/checkpoint_replicate.h"
#include "cli/disk_watch.h"
#include "cli/option_values.h"
#include "os/interrupt.h"
#include "replica/failover_views.h"
#include "replica/ticker.h"
#include "view/progress.h"

namespace backstay {
namespace {

// The command would otherwise fail only after the fence. One that gives a default, as in ${NAME:-all},
// passes.
Result<void> vet_command_without_hosts(const Arguments& arguments, std::string_view option) {
  const std::string command = arguments.one(option);
  for (const std::string_view name : {"BACKSTAY_NODES", "BACKSTAY_NODE_COUNT"}) {
    if (contains(command, fmt::format("${}", name)) || contains(command, fmt::format("${{{}}}", name)))
      return fail("{} uses ${}, which would be empty; add --hosts with the standby's nodes", option, name);
  }
  return {};
}

Result<replica::NodeRequest> standby_nodes_of(const Arguments& arguments) {
  replica::NodeRequest nodes{.check = arguments.one("--check"),
                             .ssh = {arguments.one(kReplicaSshOption.name)}};
  for (const std::string_view option : {"--check", "--min-nodes", "--grace"}) {
    if (arguments.has(option) && !arguments.has("--hosts")) return fail("{} needs --hosts", option);
  }
  auto hosts = hosts_of(arguments, "--hosts");
  if (!hosts) return fail(hosts.error());
  nodes.names = std::move(*hosts);
  if (nodes.names.empty()) {
    for (const std::string_view option : {"--power-on", "--resume"}) {
      if (const auto fit = vet_command_without_hosts(arguments, option); !fit) return fail(fit.error());
    }
  }
  const auto least = arguments.number("--min-nodes", nodes.names.size(), 1, nodes.names.size());
  if (!least) return fail(least.error());
  nodes.least = *least;
  for (const auto& [option, value] : {std::pair{"--wait", &nodes.wait}, {"--grace", &nodes.grace}}) {
    const auto given = duration_of(arguments, option, *value);
    if (!given) return fail(given.error());
    *value = *given;
  }
  return nodes;
}

Result<replica::FailoverRequest> failover_request_of(const Arguments& arguments) {
  auto nodes = standby_nodes_of(arguments);
  if (!nodes) return fail(nodes.error());
  const auto folder = local_folder_of(arguments, "FOLDER");
  if (!folder) return fail(folder.error());
  replica::FailoverRequest request{.folder = *folder,
                                   .power_on = arguments.one("--power-on"),
                                   .resume = arguments.one("--resume"),
                                   .nodes = std::move(*nodes),
                                   .dry_run = arguments.has("--dry-run")};
  if (request.folder.empty()) return fail("FOLDER is empty; give the folder that the trainer is to use");
  const auto step = arguments.number("--step", 0, 0, UINT64_MAX);
  if (!step) return fail(step.error());
  if (arguments.has("--step")) request.latest_step = *step;
  return duration_of(arguments, "--watch", request.resume_watch).map([&](Duration watch) {
    request.resume_watch = watch;
    return request;
  });
}

Result<void> vet_failover_ends(Disk& disk, const std::string& replica, const std::string& folder) {
  if (replica.empty()) return {};
  const auto there = disk.look(replica);
  if (!there) return fail(there.error());
  if (!*there) return fail("{}: it does not exist; check the path and its mount", replica);
  // A dead mount is met here, where it is watched.
  std::ignore = disk.look(folder);
  if (lies_in(folder, replica) == lies_in(replica, folder)) return {};
  return fail("of {} and {}, one lies in the other; give folders that are apart, or the same one twice",
              replica, folder);
}

Result<int> run_failover(DiskWatch& watch, const Arguments& arguments, const Console& console) {
  auto request = failover_request_of(arguments);
  if (!request) return fail(request.error());
  const auto store = store_of(watch.disk(), arguments, "REPLICA");
  if (!store) return fail(store.error());
  const auto pulse = replica::feel_mounts(watch.disk(), {request->folder, (*store)->local_folder()});
  if (const auto fit = vet_failover_ends(watch.disk(), (*store)->local_folder(), request->folder); !fit)
    return fail(fit.error());
  std::mutex mutex;
  ProgressLine progress(console.err);
  request->fetched = [&](std::uint64_t bytes) {
    const std::lock_guard lock(mutex);
    if (console.err_terminal.interactive) progress.update([&] { return replica::fetch_line(bytes); });
  };
  request->note = [&](std::string_view line) {
    const std::lock_guard lock(mutex);
    progress.clear();
    console.err(fmt::format("backstay: {}\n", printable(line)));
  };
  request->warn = [&](std::string_view message) { request->note(fmt::format("warning: {}", message)); };
  const InterruptGuard guard;
  const auto failover = replica::fail_over(watch.disk(), **store, *request);
  progress.clear();
  if (!failover) return fail(failover.error());
  const std::string name = (*store)->name("");
  console.out(arguments.has("--json") ? failover_json(name, *request, *failover)
                                      : failover_text(name, *request, *failover, console.out_terminal));
  using enum replica::Failover::Outcome;
  return failover->outcome == kDone || failover->outcome == kPlanned ? 0 : 1;
}

}  // namespace

Command checkpoint_failover_command() {
  return {
      .name = "failover",
      .summary = "Take a run over at the standby site, from its newest sound copy",
      .options = {{"REPLICA", "", "Where the copies are; it may be FOLDER itself", Option::Count::kOne},
                  {"FOLDER", "", "The folder that the trainer is to use here", Option::Count::kOne},
                  {"--power-on", "COMMAND", "Run this first, while the checkpoint is fetched"},
                  {"--hosts", "HOSTS", "Wait for these, and run 'backstay check' on each over ssh",
                   Option::Count::kAny},
                  {"--check", "COMMAND", "Check each $BACKSTAY_NODE with this command, run here, instead"},
                  {"--min-nodes", "N", "Go on with this many good nodes (default: all)"},
                  {"--wait", "DURATION",
                   "How long to wait for the nodes, or through an outage (default: 20m)"},
                  {"--grace", "DURATION",
                   "How long to wait for silent nodes once enough are good (default: 1m)"},
                  {"--step", "N", "Resume from this step or an earlier one"},
                  {"--resume", "COMMAND",
                   "Start this last, with $BACKSTAY_NODES, $BACKSTAY_FOLDER and $BACKSTAY_STEP"},
                  {"--watch", "DURATION", "How long to watch it for an early failure (default: 10s)"},
                  {"--dry-run", "", "Say what would be done and lost; change and run nothing"},
                  kBandwidthOption,
                  kReplicaSshOption,
                  kReplicaTimeoutOption,
                  kJsonOption},
      .examples =
          "  backstay checkpoint failover s3:bucket/run7 /scratch/run7 --dry-run\n"
          "  backstay checkpoint failover s3:bucket/run7 /scratch/run7 --hosts 'b[01-64]' --min-nodes 60 \\\n"
          "      --power-on 'scontrol power up $BACKSTAY_NODES' --resume 'sbatch -w $BACKSTAY_NODES "
          "train.sh'\n\n"
          "Exit 0: done; 1: no sound copy, too few nodes, or a command failed; 2: refused or given up.",
      .run = watched<run_failover>};
}

}  // namespace backstay
