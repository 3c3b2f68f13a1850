#include "cluster/slurm_holds.h"

#include <algorithm>
#include <array>

#include "base/text.h"
#include "base/unicode.h"
#include "cluster/slurm_features.h"
#include "cluster/slurm_node.h"

namespace backstay::fleet::slurm {
namespace {

using Kind = Move::Kind;

constexpr std::size_t kReasonBytes = 200;
constexpr std::size_t kMostFeatureLabels = 32;

std::string plain(std::string_view text) {
  std::string out;
  for (const char c : printable(trim(text.substr(0, kReasonBytes * 4)))) {
    const auto byte = static_cast<unsigned char>(c);
    if (byte >= 0x80 && byte < 0xc0) continue;  // the rest of a character
    if (c == '"' || c == '\'') {
      out += '`';
    } else if (c == '|') {
      out += '/';
    } else {
      out += byte < 0x80 ? c : '?';
    }
  }
  return out.size() <= kReasonBytes ? out : fmt::format("{:.{}}...", out, kReasonBytes - 3);
}

// Slurm adds to a reason after this.
constexpr std::string_view kJoint = " : ";
constexpr std::string_view kQuoted = "Slurm said ";

// An operator's reason may well start with the same words: "Not responding to ssh".
bool is_slurms_phrase(std::string_view reason) {
  constexpr std::array<std::string_view, 9> kPhrases{"Not responding",
                                                     "Node unexpectedly rebooted",
                                                     "Kill task failed",
                                                     "batch job complete failure",
                                                     "ResumeTimeout reached",
                                                     "Low RealMemory",
                                                     "Low CPUs",
                                                     "Low socket*core*thread count",
                                                     "Low TmpDisk"};
  constexpr std::array<std::string_view, 4> kSequels{kJoint, ", Low ", " (JobId=", " (reported:"};
  constexpr std::array kCounts{" count reported lower ", " count too low ", " count changed "};
  if (reason.starts_with("gres/"))
    return std::ranges::any_of(kCounts, [&](const char* words) { return contains(reason, words); });
  return std::ranges::any_of(kPhrases, [&](std::string_view phrase) {
    if (!reason.starts_with(phrase)) return false;
    const auto rest = reason.substr(phrase.size());
    return rest.empty() || std::ranges::any_of(kSequels, [&](auto start) { return rest.starts_with(start); });
  });
}

bool is_slurms_own(const Host& host) {
  // For this Slurm sets a node down, and never drains it.
  if (host.reason == "Not responding" && host.is("DRAIN")) return false;
  return is_slurms_phrase(host.reason);
}

bool is_added_by_slurm(std::string_view added) {
  constexpr std::array<std::string_view, 4> kOfReboots{"reboot requested", "reboot issued",
                                                       "reboot timed out", "reboot complete"};
  while (added.starts_with(kJoint)) {
    added.remove_prefix(kJoint.size());
    if (added.starts_with(kQuoted)) added.remove_prefix(kQuoted.size());
    const auto part = added.substr(0, added.find(kJoint));
    if (!is_slurms_phrase(part) && std::ranges::count(kOfReboots, lower(part)) == 0) return false;
    added.remove_prefix(part.size());
  }
  return added.empty();
}

bool is_ours(std::string_view reason) {
  if (!reason.starts_with(kDrainMark)) return false;
  if (const auto at = reason.rfind(kControllerMark); at != std::string_view::npos)
    return is_added_by_slurm(reason.substr(at + kControllerMark.size()));
  // A node's own health check starts with the name of a check, such as gpu.ecc. A repair command may give any
  // other reason after the mark.
  const auto rest = reason.substr(kDrainMark.size());
  return !contains(rest.substr(0, rest.find(' ')), ".");
}

bool saves_power(const Host& host) {
  return host.is("POWERED_DOWN") || host.is("POWERING_DOWN") || host.is("POWERING_UP");
}

bool awaits_reboot(const Host& host) { return host.is("REBOOT_REQUESTED") || host.is("REBOOT_ISSUED"); }

std::string others_hold_of(const Host& host) {
  if (holder_of(host) != Holder::kOthers) return "";
  if (!host.reason.empty()) return printable(host.reason.substr(0, kReasonBytes));
  return host.is("DOWN") ? "set down, with no reason given" : "drained, with no reason given";
}

// A node's own flag is not enough: where reservations overlap, it tells of only one.
std::string maintenance_of(const Host& host, const Cluster& cluster) {
  if (const Reservation* reservation = cluster.others_reservation(host.name, "MAINT"))
    return "reservation " + printable(reservation->name);
  if (host.is("MAINTENANCE")) return "a maintenance reservation";
  return awaits_reboot(host) && holder_of(host) != Holder::kUs ? "a reboot through Slurm" : "";
}

// "rack12", "rack-a", "rack=a"; but not "rackmount".
std::string_view rack_in(std::string_view feature) {
  if (feature.size() < 5 || !equal_ignoring_case(feature.substr(0, 4), "rack")) return {};
  if (is_digit(feature[4])) return feature;
  return is_letter(feature[4]) ? std::string_view() : feature.substr(5);
}

Move update(Kind kind, const Host& host, std::vector<std::string> changes, std::string did) {
  changes.insert(changes.begin(), {"update", "NodeName=" + host.name});
  return {kind, std::move(changes), std::move(did)};
}

Move blocked(std::string why) { return {.kind = Kind::kBlocked, .text = std::move(why)}; }

Move unreserve(const Host& host, const Cluster& cluster) {
  if (!cluster.is_reserved_for_retest(host.name)) return {};
  return {.kind = Kind::kUnreserve, .text = fmt::format("took it out of reservation {}", kRetestReservation)};
}

Move resume(const Host& host) {
  if (awaits_reboot(host)) return blocked("Slurm has yet to reboot it");
  if (host.is("INVALID_REG")) return blocked("Slurm finds that it lacks some of its configured hardware");
  // Unlike RESUME, UNDRAIN leaves a node down that someone has set down since we looked.
  return update(Kind::kResume, host, {host.is("DOWN") || host.is("FAIL") ? "State=RESUME" : "State=UNDRAIN"},
                "resumed");
}

Move towards_out(const WantedNode& wanted, const Host& host, const Cluster& cluster) {
  const std::string reason = drain_reason(wanted.reason);
  const auto drain = [&](Kind kind, const std::string& text, std::string did) {
    return update(kind, host, {"State=DRAIN", fmt::format("Reason=\"{}\"", text)}, std::move(did));
  };
  const Holder holder = holder_of(host);
  if (holder == Holder::kSlurm) {
    const std::string said = plain(host.reason);
    return drain(Kind::kDrain, fmt::format("{}{}{}{}", reason, kJoint, kQuoted, said),
                 "drained; Slurm had said " + said);
  }
  if (holder == Holder::kNobody || !host.is("DRAIN")) return drain(Kind::kDrain, reason, "drained");
  // Slurm adds to a reason as a reboot goes on.
  if (!host.reason.starts_with(reason) && !awaits_reboot(host))
    return drain(Kind::kReword, reason, "changed the reason of the drain");
  return unreserve(host, cluster);
}

Move towards_testing(const WantedNode& wanted, const Host& host, const Cluster& cluster) {
  if (const Reservation* other = cluster.others_reservation(host.name, "OVERLAP")) {
    if (holder_of(host) == Holder::kNobody) return towards_out(wanted, host, cluster);
    return blocked(fmt::format("the jobs of reservation {} could start on it", printable(other->name)));
  }
  if (!cluster.is_reserved_for_retest(host.name))
    return {.kind = Kind::kReserve, .text = fmt::format("put it in reservation {}", kRetestReservation)};
  if (holder_of(host) == Holder::kSlurm) return blocked("Slurm has taken it out: " + plain(host.reason));
  return holder_of(host) == Holder::kUs ? resume(host) : Move();
}

}  // namespace

const Reservation* Cluster::retest() const {
  const auto found = std::ranges::find(reservations, kRetestReservation, &Reservation::name);
  return found != reservations.end() ? &*found : nullptr;
}

bool Cluster::is_reserved_for_retest(std::string_view node) const {
  const Reservation* ours = retest();
  return ours != nullptr && ours->active && ours->nodes.contains(node);
}

const Reservation* Cluster::others_reservation(std::string_view node, std::string_view flag) const {
  const auto found = std::ranges::find_if(reservations, [&](const Reservation& one) {
    return one.active && one.name != kRetestReservation && (flag.empty() || one.flags.contains(flag)) &&
           one.nodes.contains(node);
  });
  return found != reservations.end() ? &*found : nullptr;
}

Work::Work(std::vector<Job> jobs, std::uint64_t own_user_id) : jobs_(std::move(jobs)) {
  for (std::size_t index = 0; index < jobs_.size(); ++index) {
    const Job& job = jobs_[index];
    if (job.named_as_probe && (job.user_id == own_user_id || job.user_id == 0)) {
      probed_.insert(job.nodes.begin(), job.nodes.end());
    } else {
      for (const std::string& node : job.nodes) by_node_[node].push_back(index);
    }
  }
}

std::vector<const Job*> Work::on(std::string_view node) const {
  std::vector<const Job*> jobs;
  if (const auto found = by_node_.find(node); found != by_node_.end()) {
    for (const std::size_t index : found->second) jobs.push_back(&jobs_[index]);
  }
  return jobs;
}

Holder holder_of(const Host& host) {
  const bool is_out =
      host.is("DRAIN") || host.is("DOWN") || host.is("FAIL") || host.is("ERROR") || host.is("REBOOT_ISSUED");
  if (!is_out) return Holder::kNobody;
  if (is_ours(host.reason)) return Holder::kUs;
  return is_slurms_own(host) ? Holder::kSlurm : Holder::kOthers;
}

bool answers(const Host& host) {
  return !host.is("NOT_RESPONDING") && !host.is("UNKNOWN") && !host.is("REBOOT_ISSUED") && !saves_power(host);
}

bool is_in(const Host& host, std::span<const std::string> partitions) {
  return partitions.empty() || std::ranges::any_of(partitions, [&](const std::string& name) {
           return host.partitions.contains(name);
         });
}

SeenNode seen_of(const Host& host, const Cluster& cluster, const Work& work) {
  const Holder holder = holder_of(host);
  // The state tells of jobs that PrivateData hides, and squeue of those that are suspended.
  const bool allocated = host.is("ALLOCATED") || host.is("MIXED") || host.is("COMPLETING");
  SeenNode seen{.name = host.name,
                .others_hold = others_hold_of(host),
                .maintenance = maintenance_of(host, cluster),
                .up = answers(host) && holder != Holder::kSlurm,
                .busy = !work.on(host.name).empty() || (allocated && !work.has_probe(host.name))};
  if (holder == Holder::kUs) {
    seen.hold = Hold::kOut;
  } else if (holder != Holder::kOthers && cluster.is_reserved_for_retest(host.name)) {
    seen.hold = Hold::kTesting;
  } else if (holder == Holder::kNobody && seen.maintenance.empty() && saves_power(host)) {
    seen.maintenance = "power saving";  // or it would count as lost
  }
  return seen;
}

Labels labels_of(const Host& host, const Topology& topology) {
  Labels labels;
  const auto add = [&](std::string_view key, std::string_view value) {
    if (!value.empty()) labels.emplace(printable(key.substr(0, 63)), printable(value.substr(0, 128)));
  };
  add("partition", join({host.partitions.begin(), host.partitions.end()}, ","));
  add("gpu", host.gpu_type);
  if (const auto place = topology.find(host.name); place != topology.end()) {
    add("switch", place->second.leaf);
    add("block", place->second.block);
  }
  for (const std::string& feature : host.features) add("rack", rack_in(feature));
  for (const std::string_view feature : host.features) {
    const auto joint = std::min(feature.find('='), feature.size());
    if (rack_in(feature).empty() && !is_our_feature(feature) && labels.size() < kMostFeatureLabels)
      add(fmt::format("feature.{}", feature.substr(0, joint)),
          joint < feature.size() ? feature.substr(joint + 1) : "true");
  }
  return labels;
}

std::string drain_reason(std::string_view reason) {
  const std::string text = plain(reason);
  return fmt::format("{}{}{}", kDrainMark, text.empty() ? "held" : text, kControllerMark);
}

Move next_move(const WantedNode& wanted, const Host& host, const Cluster& cluster) {
  const Holder holder = holder_of(host);
  if (wanted.hold == Hold::kNone && holder != Holder::kUs) return unreserve(host, cluster);
  if (holder == Holder::kOthers) return blocked("someone else has taken it out: " + others_hold_of(host));
  const std::string maintenance = maintenance_of(host, cluster);
  if (!maintenance.empty() && (wanted.waits_for_maintenance() || awaits_reboot(host)))
    return blocked("it is under maintenance: " + maintenance);
  if (wanted.hold == Hold::kNone) return resume(host);
  return wanted.hold == Hold::kOut ? towards_out(wanted, host, cluster)
                                   : towards_testing(wanted, host, cluster);
}

}  // namespace backstay::fleet::slurm
