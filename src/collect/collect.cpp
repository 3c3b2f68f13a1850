#include "collect/collect.h"

#include <algorithm>
#include <atomic>
#include <mutex>
#include <set>

#include "base/hosts.h"
#include "collect/ipmi.h"
#include "collect/job_files.h"
#include "collect/pod_files.h"
#include "collect/redfish.h"
#include "collect/shell.h"
#include "collect/targets.h"
#include "os/interrupt.h"
#include "os/machine.h"
#include "os/threads.h"

namespace backstay {
namespace {

using namespace std::chrono_literals;

// If this many hosts fail before any lets us in, the user most likely has no ssh.
constexpr std::size_t kFailuresToGiveUp = 16;

class Collector {
 public:
  Collector(const CollectRequest& request, Bundle& bundle) : request_(request), bundle_(bundle) {}

  Result<void> find_targets() {
    for (const std::string& list : request_.hosts) {
      if (auto added = add_hosts(list, targets_); !added) return added;
    }
    if (auto found = find_jobs(); !found) return found;
    if (targets_.empty() && !slurm_ && !kubernetes_ && request_.bmcs.empty() && !request_.fabric)
      targets_[own_name_];
    for (const std::string& address : request_.bmcs) {
      if (auto added = add_bmcs(address, targets_); !added) return added;
    }
    return {};
  }

  Collection run() {
    const JobFiles files =
        slurm_ ? collect_job_files(*slurm_, request_.epilog_folder, request_.copy_job_files, bundle_)
               : JobFiles();
    result_ = {
        .gaps = files.gaps, .left_in_place = files.left_in_place, .got_something = slurm_ || kubernetes_};
    if (kubernetes_)
      std::ranges::move(collect_pod_tables(*kubernetes_, bundle_), std::back_inserter(result_.gaps));
    visit_targets();
    doubt_own_network(result_.notes, !request_.hosts.empty());
    if (slurm_) note_slurm_nodes(files);
    if (kubernetes_) note_lost_nodes();
    write_notes(request_.fabric ? collect_by_shell(shell_request(fabric_probes(), "fabric"), bundle_)
                                : HostNote());
    return std::move(result_);
  }

 private:
  Result<void> find_jobs() {
    if (!request_.slurm_job.empty()) {
      auto job = find_slurm_job(request_.slurm_job);
      if (!job) return fail(job.error());
      for (const std::string& node : job->nodes()) targets_[node];
      slurm_ = *std::move(job);
    }
    if (!request_.kubernetes_job.empty()) {
      auto job = find_kubernetes_job(request_.kubernetes_job);
      if (!job) return fail(job.error());
      for (const Pod& pod : job->pods) targets_[pod.node];
      targets_.erase("");
      kubernetes_ = *std::move(job);
    }
    return {};
  }

  ShellRequest shell_request(std::span<const Probe> probes, const std::string& folder) const {
    ProbeOptions options{.host = folder,
                         .since = started_ - request_.since,
                         .probe_limit = request_.time_limit / 3,
                         .sudo = request_.sudo};
    if (slurm_ && slurm_->start()) {
      const Time end = slurm_->end().value_or(started_);
      options.since = std::max(*slurm_->start() - 1min, end - request_.since);
      options.until = end + 30min;
      if (probes.data() == host_probes().data()) options.dumps_of = slurm_->runs.front().user_id;
    }
    return {.probes = probes,
            .folder = folder,
            .ssh = request_.ssh,
            .options = options,
            .time_limit = request_.time_limit};
  }

  HostNote visit_host(const std::string& host, const Target& target) {
    ShellRequest shell = shell_request(host_probes(), host);
    // A user who names hosts expects ssh, with its account and its configuration.
    if (request_.hosts.empty() && same_host(host, own_name_)) return collect_by_shell(shell, bundle_);
    shell.destination = target.user.empty() ? host : target.user + "@" + host;
    HostNote note;
    if (request_.give_up_on_ssh && logins_ == 0 && failures_ >= kFailuresToGiveUp) {
      note.reach("ssh", kUntested, "not tried, since it failed on all the first nodes");
    } else {
      note = collect_by_shell(shell, bundle_);
      ++(note.ran_probes() ? logins_ : failures_);
    }
    return note;
  }

  HostNote visit_bmc(const std::string& host, const BmcAddress& address) {
    const Deadline deadline(request_.time_limit);
    return address.origin.empty()
               ? collect_by_ipmi(address, request_.bmc_access.credentials, deadline, bundle_, host)
               : collect_by_redfish(address, request_.bmc_access, deadline, bundle_, host);
  }

  // A dead host does not hold up its BMC, which has the more to tell.
  void visit_targets() {
    std::vector<std::pair<std::string, std::function<HostNote()>>> visits;
    for (const auto& entry : targets_) {
      const auto& [host, target] = entry;
      result_.notes[host];
      if (target.shell && (request_.use_shell || kubernetes_)) {
        visits.emplace_back(host, [&] {
          HostNote note = request_.use_shell ? visit_host(entry.first, entry.second) : HostNote();
          if (kubernetes_ && !note.ran_probes())
            collect_node_log(entry.first, request_.time_limit, bundle_, note);
          return note;
        });
      }
      if (kubernetes_)
        visits.emplace_back(
            host, [&] { return collect_pod_logs(*kubernetes_, entry.first, request_.time_limit, bundle_); });
      if (target.bmc) visits.emplace_back(host, [&] { return visit_bmc(entry.first, *entry.second.bmc); });
    }
    std::vector<HostNote> notes(visits.size());
    std::mutex mutex;
    std::size_t done = 0;
    for_each_index(visits.size(), request_.parallel, [&](std::size_t index, unsigned) {
      notes[index] = visits[index].second();
      const std::lock_guard lock(mutex);
      if (request_.on_progress) request_.on_progress(++done, visits.size());
    });
    for (std::size_t i = 0; i < visits.size(); ++i)
      std::ranges::move(notes[i].entries, std::back_inserter(result_.notes[visits[i].first].entries));
  }

  void note_slurm_nodes(const JobFiles& files) {
    const Time end = slurm_->end().value_or(started_);
    std::vector<std::string> unseen;
    for (const std::string& node : slurm_->nodes()) {
      HostNote& note = result_.notes[node];
      note.clock("site", {end + local_zone_at(end), Clock::kNoZone}, end);
      if (files.saved_by_epilog.contains(node)) note.reach("epilog", kOk);
      if (!files.saved_by_epilog.contains(node) && !note.ran_probes()) unseen.push_back(node);
    }
    if (unseen.empty()) return;
    result_.gaps.push_back(
        fmt::format("could not get the kernel log or GPU state of {}: no ssh, and nothing from the epilog in "
                    "{}. An operator can run: backstay collect --job {}",
                    host_list(unseen), request_.epilog_folder, slurm_->id));
  }

  // Most users may not list nodes, and lose nothing that their pods' table does not hint at.
  void note_lost_nodes() {
    for (const std::string& node : lost_nodes().value_or(std::set<std::string>())) {
      if (targets_.contains(node) && !result_.notes[node].ran_probes())
        result_.notes[node].reach("kubelet", kUnreachable, "it has stopped posting the node's status");
    }
  }

  void write_notes(HostNote general) {
    const auto add_gaps = [&](const HostNotes& notes) {
      std::ranges::move(gaps_in(notes), std::back_inserter(result_.gaps));
    };
    if (interrupted()) {
      result_.gaps.emplace_back("the collection was interrupted");
      std::ranges::rotate(result_.gaps, result_.gaps.end() - 1);
    }
    add_gaps(result_.notes);
    add_gaps({{"the fabric", general}});
    for (const HostNote::Entry& entry : general.entries)
      result_.got_something |= entry.kind == "probe" && entry.value == kOk;
    for (auto& [host, note] : result_.notes) {
      for (HostNote::Entry& entry : note.entries) {
        // Hosts that were found down by one collection are one finding, however long each took to fail.
        if (entry.kind == "reach") entry.time = started_;
        result_.got_something |= entry.kind == "reach" && entry.value == kOk;
      }
      bundle_.write(fmt::format("{}/{}", host, kNoteFile), note.text(host));
    }
    for (const std::string& gap : result_.gaps) general.gap(gap);
    bundle_.write(std::string(kNoteFile), general.text("-"));
  }

  const CollectRequest& request_;
  Bundle& bundle_;
  Time started_ = std::chrono::floor<std::chrono::seconds>(wall_clock());
  std::string own_name_ = is_host_name(own_host_name()) ? own_host_name() : "localhost";
  Targets targets_;
  std::optional<SlurmJob> slurm_;
  std::optional<KubernetesJob> kubernetes_;
  std::atomic<std::size_t> logins_ = 0;
  std::atomic<std::size_t> failures_ = 0;
  Collection result_;
};

}  // namespace

Result<Collection> collect(const CollectRequest& request, Bundle& bundle) {
  Collector collector(request, bundle);
  if (const auto found = collector.find_targets(); !found) return fail(found.error());
  Collection collection = collector.run();
  if (const auto written = bundle.status(); !written) return fail(written.error());
  return collection;
}

}  // namespace backstay
