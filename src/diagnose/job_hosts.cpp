#include "diagnose/job_hosts.h"

#include <algorithm>

#include "base/text.h"

namespace backstay {
namespace {

using namespace std::chrono_literals;
using enum Category;
using Basis = JobVerdict::Basis;
using HalfHours = std::chrono::duration<std::int64_t, std::ratio<1800>>;

// A fault takes this long to reach a job: retries, a step, a checkpoint. A scheduler takes as long to miss a
// node.
constexpr Duration kLead = 10min;
// Clocks differ, and a BMC polls.
constexpr Duration kLag = 90s;
// For a line with no stamp and no timeout of its own.
constexpr Duration kLongestWait = 30min;

// How surely a host is the job's, from least to most.
enum class Tie { kOutside, kPossible, kMember, kSuspect, kProcess };

struct Window {
  Time from;
  Time to;
};

// When the cause must have struck.
std::optional<Window> window_of(const JobCase& job, const JobVerdict& verdict) {
  Notes notes = verdict.basis == Basis::kOwnError ? Notes{verdict.evidence.front()} : job.notes;
  if (std::ranges::none_of(notes, [](const Note* note) { return note->time().has_value(); }))
    notes = job.failure.notes;
  std::optional<Window> window;
  for (const Note* note : notes) {
    if (!note->time() || (!note->is_trouble() && notes.size() > 1)) continue;
    const Time to = note->latest ? *note->latest : *note->earliest + note->waited() + 2 * kLongestWait;
    const Time from = note->latest
                          ? std::max(note->earliest.value_or(Time::min()), to - kLongestWait) - note->waited()
                          : *note->earliest;
    window = {std::min(from, window ? window->from : from), std::min(to, window ? window->to : to)};
  }
  const auto last_step = job.failure.last_step();
  if (window && last_step && verdict.basis != Basis::kOwnError && verdict.basis != Basis::kStopped)
    window->from = std::min(window->from, *last_step);
  return window;
}

// Whether a fault of a host can make a process print this error.
bool can_bring_on(Category fault, Category error) {
  if (error == kUnknown || fault == error) return true;
  // A GPU that failed attestation is never made ready, which CUDA reports as it does a fabric that is not.
  if (fault == kAttestation) return error == kNvlink;
  if (is_of_gpu(fault) && (error == kGpuOom || error == kNumerics)) return true;
  return fault != kUnknown && fault != kApplication && are_related(fault, error);
}

// Once is enough for these to stop a job, though not to condemn a host.
bool can_stall_a_job(const Glyph& glyph) {
  constexpr std::string_view kNames[] = {
      "fs.server_lost",    "gpu.ecc",        "gpu.hot",          "gpu.mem.remap_pending", "gpu.recovery",
      "gpu.reset",         "host.hung_task", "ib.link_degraded", "ib.link_down",          "ib.link_errors",
      "ib.port_lost",      "net.cable",      "net.link_down",    "net.link_flap",         "net.tx_timeout",
      "pcie.unresponsive", "power.brake"};
  return std::ranges::find(kNames, glyph.name) != std::end(kNames);
}

class Linker {
 public:
  Linker(const JobCase& job, const JobVerdict& verdict, const std::vector<Story>& stories, bool zone_is_given)
      : job_(job),
        verdict_(verdict),
        stories_(stories),
        window_(window_of(job, verdict)),
        suspected_(verdict.suspected_hosts()),
        zone_is_given_(zone_is_given) {
    for (const Note* note : job.failure.notes) {
      paths_.insert(note->stream->path);
      has_exact_time_ |= note->remark->clock == Clock::kExact;
      if (note->is("job.worker_killed") && note->id("target_pid")) pids_.insert(*note->id("target_pid"));
    }
    for (const Process& process : verdict.suspects) {
      if (process.pid) pids_.insert(*process.pid);
    }
  }

  struct Candidate {
    HostFault fault;
    Tie tie = Tie::kOutside;
    bool can_be_cause = false;
  };

  std::optional<Candidate> weigh(const Episode& episode) const {
    Candidate candidate{.fault = {.episode = &episode, .host = host_of(episode)}};
    candidate.tie = tie_of(episode, candidate.fault);
    if (candidate.tie == Tie::kOutside) return std::nullopt;
    candidate.fault.is_sure = candidate.tie >= Tie::kSuspect;
    const bool in_time = window_ && episode.is_timed() ? is_in_time(episode, candidate)
                                                       : fits_without_times(episode, candidate.tie);
    candidate.can_be_cause = in_time && explains(episode, candidate.tie);
    return candidate.can_be_cause || is_echo(episode, candidate.tie, in_time) ? std::optional(candidate)
                                                                              : std::nullopt;
  }

 private:
  // Kernel lines pasted into a job's output go by that file's name, which may be no host's.
  std::string host_of(const Episode& episode) const {
    const std::string& host = stories_[episode.host].host;
    const Source& source = *episode.lead->source;
    const bool is_by_name = job_.layout.hosts().contains(host) && contains(source.origin.path, host);
    return source.host.empty() && paths_.contains(source.origin.path) && !is_by_name ? "" : host;
  }

  // Whether the fault struck another of the job's GPUs than that of this rank.
  bool is_on_another_gpu(const Episode& episode, std::optional<std::uint32_t> rank) const {
    const bool names_a_gpu = is_of_gpu(episode.glyph->category) && episode.glyph->category != kPcie &&
                             episode.glyph->category != kNvlink && parse_pci_address(episode.component);
    return names_a_gpu && rank && !may_be_same_component(job_.layout.gpu_of_rank(*rank), episode.component);
  }

  Tie tie_of(const Episode& episode, HostFault& fault) const {
    const bool is_member = job_.layout.hosts().contains(fault.host) || suspected_.contains(fault.host);
    if (!is_member && !fault.host.empty() && job_.layout.has_all_hosts()) return Tie::kOutside;
    fault.rank = job_.layout.rank_of_gpu(fault.host, episode.component);
    for (const Event* event : episode.events) {
      const auto pid = event->burst->job.pid;
      const Process process = pid ? job_.layout.process_with(*pid, fault.host) : Process();
      const bool is_suspects =
          pid && pids_.contains(*pid) && (is_member || fault.host.empty() || verdict_.host.empty());
      if (!process.rank && !is_suspects) continue;
      // A GPU's fault hits every process on its host, but a pid alone may also be chance.
      if (!episode.is_timed() && !fault.rank && is_on_another_gpu(episode, process.rank)) continue;
      if (!fault.rank) fault.rank = process.rank;
      if (fault.host.empty()) fault.host = process.host;
      return Tie::kProcess;
    }
    if (suspected_.contains(fault.host) || (fault.host.empty() && !verdict_.host.empty()))
      return Tie::kSuspect;
    return is_member ? Tie::kMember : Tie::kPossible;
  }

  bool is_in_window(const Episode& episode, Duration shift, Duration lead) const {
    const auto last_step = job_.failure.last_step();
    if (last_step && *last_step > episode.end() + shift + kLag && episode.glyph->category != kGpuThermal &&
        episode.glyph->category != kCooling)
      return false;
    return episode.end() + shift >= window_->from - lead && episode.start() + shift <= window_->to + kLag;
  }

  // A GPU that is gone, or a service that never started, fails the next job too.
  bool still_holds(const Episode& episode, Tie tie) const {
    const auto& presence = stories_[episode.host].presence;
    const auto is_between = [&](Time boot) { return boot > episode.end() && boot < window_->from; };
    const bool is_same_fault = episode.glyph->category == verdict_.category ||
                               (verdict_.category == kUnknown && episode.glyph->category == kGpuOffBus);
    const bool lasts = episode.glyph->category == kGpuOffBus || episode.glyph->category == kNvlink ||
                       episode.glyph->category == kAttestation;
    return tie >= Tie::kSuspect && verdict_.basis == Basis::kOwnError && is_same_fault && lasts &&
           episode.start() < window_->to &&
           (verdict_.glyph->name == "job.gpu.unavailable" || !(job_.failure.last_step() > episode.end())) &&
           !(presence && std::ranges::any_of(presence->boots, is_between));
  }

  bool is_in_time(const Episode& episode, Candidate& candidate) const {
    if (is_in_window(episode, 0s, kLead) || still_holds(episode, candidate.tie)) return true;
    // A capture shows a state, and is taken once the job has failed.
    if (episode.lead->source->channel == Channel::kTool && candidate.tie >= Tie::kMember &&
        episode.start() > window_->from && episode.start() < window_->to + 12h)
      return true;
    candidate.fault.zone = zone_apart(episode, candidate.tie);
    return candidate.fault.zone.has_value();
  }

  // A job's stamps seldom name their zone. Whole half hours apart is no proof, unless more than the time
  // agrees.
  std::optional<Duration> zone_apart(const Episode& episode, Tie tie) const {
    const bool zones_may_differ = has_exact_time_ != (episode.lead->source->clock == Clock::kExact);
    const bool is_same_fault = verdict_.category != kUnknown && episode.glyph->category == verdict_.category;
    const bool host_agrees = tie == Tie::kSuspect && (zones_may_differ || is_same_fault) &&
                             !is_on_another_gpu(episode, verdict_.rank);
    if (tie != Tie::kProcess && (zone_is_given_ || !host_agrees)) return std::nullopt;
    for (const Time moment : {window_->from, window_->to, job_.failure.onset.value_or(window_->to)}) {
      const Duration zone = std::chrono::round<HalfHours>(moment - episode.start());
      const bool is_close =
          std::chrono::abs(episode.start() + zone - moment) <= (tie == Tie::kProcess ? kLead : kLag / 2);
      if (std::chrono::abs(zone) <= 14h && is_close && is_in_window(episode, zone, kLag)) return zone;
    }
    return std::nullopt;
  }

  // With no common clock, a fault counts if it is the last thing that its log tells of.
  bool fits_without_times(const Episode& episode, Tie tie) const {
    if (tie == Tie::kProcess) return true;
    // A program's own error needs no further reason.
    const bool is_programs = verdict_.glyph->name == "job.exception" ||
                             verdict_.glyph->name == "job.gpu.oom" || verdict_.category == kNumerics;
    if (is_programs) return false;
    const Source& source = *episode.lead->source;
    const bool is_recent =
        source.aligned(source.last) - episode.end() < 1h || source.channel == Channel::kBmc;
    const bool is_same_fault = verdict_.category == episode.glyph->category;
    return tie == Tie::kSuspect ? is_recent || is_same_fault
                                : is_recent && (tie == Tie::kMember || verdict_.host.empty());
  }

  bool explains(const Episode& episode, Tie tie) const {
    if (verdict_.basis == Basis::kProgram || verdict_.basis == Basis::kStopped) return false;
    if (!episode.lead->is_fault() && !warning_counts(*episode.glyph, tie)) return false;
    // Somewhere in a fleet some process is always being killed.
    const bool is_of_a_process =
        episode.glyph->category == kHostOom || episode.glyph->category == kApplication;
    const bool is_expected = episode.glyph->category == verdict_.category ||
                             verdict_.evidence.front()->is_any({"job.exit", "job.worker_killed"});
    if (tie == Tie::kPossible && is_of_a_process && !is_expected) return false;
    return verdict_.basis == Basis::kOwnError ? explains_error(*episode.glyph, tie)
                                              : explains_loss(*episode.glyph, tie);
  }

  // A warning is a cause only where the job's own logs already point that way.
  bool warning_counts(const Glyph& glyph, Tie tie) const {
    const bool is_pointed_at = tie >= Tie::kSuspect || (tie == Tie::kMember && verdict_.host.empty());
    return is_pointed_at && can_stall_a_job(glyph) &&
           (glyph.category == verdict_.category || verdict_.category == kUnknown);
  }

  bool is_elsewhere(Tie tie) const { return tie < Tie::kSuspect && !verdict_.host.empty(); }

  // Of a rank or a host that died or fell silent.
  bool explains_loss(const Glyph& glyph, Tie tie) const {
    // The driver logs a killed process's teardown as a program's fault.
    if (glyph.category == kApplication && glyph.role != Role::kCause) return false;
    if (is_elsewhere(tie) && verdict_.confidence > Confidence::kLow)
      return tie == Tie::kMember && verdict_.category == kFabric && glyph.category == kFabric;
    return glyph.category != kUnknown || verdict_.category == kUnknown || glyph.stops_host;
  }

  bool explains_error(const Glyph& glyph, Tie tie) const {
    if (glyph.category == kApplication || !can_bring_on(glyph.category, verdict_.category))
      return verdict_.glyph->name == "job.exception" && glyph.hardware == true && tie >= Tie::kSuspect;
    // A fault of one GPU shows in the errors of those that share its links.
    return !is_elsewhere(tie) || (tie == Tie::kMember && glyph.hardware == true &&
                                  (verdict_.category == kUnknown || verdict_.category == kNvlink));
  }

  bool is_echo(const Episode& episode, Tie tie, bool in_time) const {
    if (tie < Tie::kMember && !(in_time && verdict_.host.empty())) return false;
    const Category category = episode.glyph->category;
    const bool is_after = window_ && episode.is_timed() && episode.start() >= window_->from &&
                          episode.start() <= job_.failure.end.value_or(window_->to) + 5min;
    return (in_time || is_after) &&
           (category == kApplication ||
            (tie >= Tie::kSuspect && (category == kUnknown || category == verdict_.category)));
  }

  const JobCase& job_;
  const JobVerdict& verdict_;
  const std::vector<Story>& stories_;
  std::optional<Window> window_;
  std::set<std::string> suspected_;
  bool zone_is_given_;
  bool has_exact_time_ = false;
  std::set<std::string_view> paths_;
  std::set<std::uint32_t> pids_;
};

// Lower is the better cause.
auto order_of(const Linker::Candidate& candidate) {
  const Episode& episode = *candidate.fault.episode;
  const Category category = episode.glyph->category;
  return std::tuple(candidate.tie < Tie::kSuspect, category == kApplication, category == kUnknown,
                    !episode.lead->is_fault(), candidate.tie < Tie::kMember, candidate.fault.zone.has_value(),
                    !episode.is_timed(), episode.start());
}

}  // namespace

std::vector<Group> lone_warnings(const std::vector<Group>& groups, const std::vector<Story>& stories) {
  std::set<const Event*> used;
  for (const Group& group : groups) {
    for (const Episode& episode : group.episodes) used.insert(episode.events.begin(), episode.events.end());
  }
  std::vector<Group> warnings;
  for (std::size_t host = 0; host < stories.size(); ++host) {
    for (const Event& event : stories[host].events) {
      if (!can_stall_a_job(event.glyph()) || event.burst->count == 0 || used.contains(&event)) continue;
      Episode episode{.host = host};
      episode.absorb({&event});
      warnings.emplace_back().add(std::move(episode));
    }
  }
  return warnings;
}

HostFaults find_host_faults(const JobCase& job, const JobVerdict& verdict, const std::vector<Group>& groups,
                            const std::vector<Story>& stories, bool zone_is_given) {
  const Linker linker(job, verdict, stories, zone_is_given);
  std::vector<Linker::Candidate> candidates;
  for (std::size_t group = 0; group < groups.size(); ++group) {
    for (const Episode& episode : groups[group].episodes) {
      auto candidate = linker.weigh(episode);
      if (!candidate) continue;
      candidate->fault.group = group;
      candidates.push_back(*std::move(candidate));
    }
  }
  std::ranges::stable_sort(candidates, {}, order_of);
  // By time alone, one fault among several elsewhere in the fleet is a guess.
  std::set<std::size_t> possible;
  for (const auto& candidate : candidates) {
    if (candidate.can_be_cause && candidate.tie == Tie::kPossible && !candidate.fault.host.empty())
      possible.insert(groups[candidate.fault.group].episodes.front().host);
  }
  if (possible.size() > 1)
    std::erase_if(candidates, [](const auto& candidate) { return candidate.tie == Tie::kPossible; });
  HostFaults faults;
  if (const auto cause = std::ranges::find_if(candidates, &Linker::Candidate::can_be_cause);
      cause != candidates.end())
    faults.cause = cause->fault;
  for (const auto& candidate : candidates) {
    if (faults.cause && candidate.fault.group == faults.cause->group) continue;
    const Category category = candidate.fault.episode->glyph->category;
    const bool follows = faults.cause && candidate.fault.host == faults.cause->host &&
                         are_related(category, faults.cause->episode->glyph->category);
    if (!candidate.can_be_cause || follows || category == kApplication)
      faults.echoes.push_back(candidate.fault);
  }
  return faults;
}

const Story* find_stopped_host(const JobCase& job, const JobVerdict& verdict,
                               const std::vector<Story>& stories) {
  const auto window = window_of(job, verdict);
  if (!window) return nullptr;
  const auto suspected = verdict.suspected_hosts();
  std::vector<const Story*> stopped;
  for (const Story& story : stories) {
    if (!story.presence || !(job.layout.hosts().contains(story.host) || suspected.contains(story.host)))
      continue;
    const auto stop = story.presence->stop_between(window->from, window->to);
    // A log that merely ends may have been collected early.
    if (stop && stop->next_boot && *stop->next_boot < window->to + 12h) stopped.push_back(&story);
  }
  return stopped.size() == 1 ? stopped.front() : nullptr;
}

}  // namespace backstay
