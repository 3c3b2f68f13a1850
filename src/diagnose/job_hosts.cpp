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

bool is_of_gpu(Category category) { return category <= kPcie; }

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
  Linker(const JobCase& job, const JobVerdict& verdict, const std::vector<Story>& stories)
      : job_(job),
        verdict_(verdict),
        stories_(stories),
        window_(window_of(job, verdict)),
        has_all_hosts_(job.layout.has_all_hosts()) {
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

  Tie tie_of(const Episode& episode, HostFault& fault) const {
    const bool is_member = job_.layout.hosts().contains(fault.host) || verdict_.suspects_host(fault.host);
    if (!is_member && !fault.host.empty() && has_all_hosts_) return Tie::kOutside;
    fault.rank = job_.layout.rank_of_gpu(fault.host, episode.component);
    for (const Event* event : episode.events) {
      const auto pid = event->burst->job.pid;
      const auto rank = pid ? job_.layout.rank_of_pid(fault.host, *pid) : std::nullopt;
      if (!rank &&
          !(pid && pids_.contains(*pid) && (is_member || fault.host.empty() || verdict_.host.empty())))
        continue;
      if (!fault.rank) fault.rank = rank;
      if (fault.host.empty() && rank) fault.host = job_.layout.host_of_rank(*rank);
      return Tie::kProcess;
    }
    if (verdict_.suspects_host(fault.host) || (fault.host.empty() && !verdict_.host.empty()))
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
    // A job's stamps seldom name their zone. Whole hours apart is no proof, unless more than the time agrees.
    const bool zones_may_differ = has_exact_time_ != (episode.lead->source->clock == Clock::kExact);
    const bool is_same_fault = verdict_.category != kUnknown && episode.glyph->category == verdict_.category;
    if (candidate.tie != Tie::kProcess &&
        !(candidate.tie == Tie::kSuspect && (zones_may_differ || is_same_fault)))
      return false;
    for (const Time moment : {window_->from, window_->to}) {
      const Duration zone = std::chrono::round<HalfHours>(moment - episode.start());
      if (std::chrono::abs(zone) > 14h || !is_in_window(episode, zone, kLag)) continue;
      candidate.fault.zone = zone;
      return true;
    }
    return false;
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
    const Glyph& glyph = *episode.glyph;
    const bool is_same_fault = glyph.category == verdict_.category;
    // A warning is a cause only where the job's own logs already point that way.
    const bool is_pointed_at = tie >= Tie::kSuspect || (tie == Tie::kMember && verdict_.host.empty());
    if (!episode.lead->is_fault() &&
        !(is_pointed_at && can_stall_a_job(glyph) && (is_same_fault || verdict_.category == kUnknown)))
      return false;
    if (verdict_.basis == Basis::kProgram || verdict_.basis == Basis::kStopped) return false;
    const bool is_elsewhere = tie < Tie::kSuspect && !verdict_.host.empty();
    if (verdict_.basis != Basis::kOwnError) {
      // The driver logs a killed process's teardown as a program's fault.
      if (glyph.category == kApplication && glyph.role != Role::kCause) return false;
      if (is_elsewhere && verdict_.confidence > Confidence::kLow)
        return tie == Tie::kMember && verdict_.category == kFabric && is_same_fault;
      return glyph.category != kUnknown || verdict_.category == kUnknown || glyph.stops_host;
    }
    if (glyph.category == kApplication || !can_bring_on(glyph.category, verdict_.category))
      return verdict_.glyph->name == "job.exception" && glyph.hardware == true && tie >= Tie::kSuspect;
    // A fault of one GPU shows in the errors of those that share its links.
    return !is_elsewhere || (tie == Tie::kMember && glyph.hardware == true &&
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
  bool has_all_hosts_;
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
                            const std::vector<Story>& stories) {
  const Linker linker(job, verdict, stories);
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
  std::vector<const Story*> stopped;
  for (const Story& story : stories) {
    if (!story.presence || !(job.layout.hosts().contains(story.host) || verdict.suspects_host(story.host)))
      continue;
    const auto stop = story.presence->stop_between(window->from, window->to);
    // A log that merely ends may have been collected early.
    if (stop && stop->next_boot && *stop->next_boot < window->to + 12h) stopped.push_back(&story);
  }
  return stopped.size() == 1 ? stopped.front() : nullptr;
}

}  // namespace backstay
