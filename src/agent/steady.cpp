#include "agent/steady.h"

#include <algorithm>

#include "health/judge.h"

namespace backstay::health {
namespace {

std::string_view subject_of(std::string_view check) { return check.substr(0, check.find('.')); }

bool is_held(const Finding& fault) { return !fault.of_job && !fault.is_timed; }

// Whether a fault may be missing from the report only because it could not be looked for.
bool is_hidden(const Finding& fault, const Report& report) {
  const bool check_ran = std::ranges::any_of(report.checks, [&](const Finding& other) {
    return other.name == fault.name && other.status != Status::kSkipped;
  });
  return std::ranges::any_of(report.checks, [&](const Finding& other) {
    if (other.status <= Status::kHealthy || subject_of(other.name) != subject_of(fault.name)) return false;
    if (other.name.ends_with(".reading")) return true;
    // Such as a driver that is not loaded, without which no GPU is listed.
    return other.component.empty() &&
           (!check_ran || (other.name == fault.name && other.status == Status::kUnknown));
  });
}

// Such a finding speaks for every part, so none is still to come up.
bool passes_as_a_whole(const Finding& fault, const Report& report) {
  return std::ranges::any_of(report.checks, [&](const Finding& other) {
    return other.name == fault.name && other.component.empty() && other.status == Status::kHealthy;
  });
}

}  // namespace

Steady::Steady(const Config& config, const std::vector<Finding>& held)
    : blip_(config.time(kBlipTime)), recovery_(config.time(kRecoveryTime)) {
  for (const Finding& fault : held) tracks_[{fault.name, fault.component}].fault = fault;
}

void Steady::wait_out_blip(Track& track, Finding& finding, Duration now) const {
  const bool may_pass = finding.status == Status::kUnknown || (is_fault(finding.status) && finding.may_pass);
  // Blips add up, so that a fault that comes and goes is not missed for ever.
  if (track.was_trouble) track.trouble += now - last_;
  track.was_trouble = may_pass;
  if (!may_pass) {
    track.was_healthy = finding.status == Status::kHealthy;
    if (!track.calm_from) track.calm_from = now;
    if (now - *track.calm_from >= recovery_) track.trouble = {};
    return;
  }
  track.calm_from.reset();
  if (track.trouble >= blip_ || (track.fault && finding.status <= track.fault->status)) return;
  if (!track.was_healthy && finding.status == Status::kUnknown) return;
  finding.status = track.was_healthy || finding.of_job ? Status::kHealthy : Status::kUnknown;
  finding.detail = "waiting to see whether this lasts: " + finding.detail;
  finding.action.clear();
}

void Steady::keep_fault(Track& track, Finding& finding, Duration now, Time time) const {
  if (track.fault && finding.status < track.fault->status && is_held(*track.fault)) {
    // Not being able to look is no sign of recovery.
    if (finding.status == Status::kUnknown) track.better_from.reset();
    if (finding.status != Status::kUnknown && !track.better_from) track.better_from = now;
    if (!track.better_from || now - *track.better_from < recovery_) {
      const bool unknown = finding.status == Status::kUnknown;
      finding = *track.fault;
      finding.detail +=
          unknown ? " (when it could last be checked)"
                  : fmt::format(" (better now; held until that has lasted {})", format_duration(recovery_));
      return;
    }
  }
  track.better_from.reset();
  // A drill on a part that was already faulty does not excuse it.
  if (track.fault && !track.fault->injected) finding.injected = false;
  if (is_fault(finding.status)) finding.since = track.fault ? track.fault->since : time;
  track.fault = is_fault(finding.status) ? std::optional(finding) : std::nullopt;
}

Report Steady::hold(Report report, Duration now, bool settling) {
  const auto is_out_of_sight = [&](const Track& track) {
    return track.fault &&
           ((settling && !passes_as_a_whole(*track.fault, report)) || is_hidden(*track.fault, report));
  };
  for (auto& [key, track] : tracks_) {
    track.seen = false;
    track.out_of_sight = is_out_of_sight(track);
  }
  for (Finding& finding : report.checks) {
    Track& track = tracks_[{finding.name, finding.component}];
    if (std::exchange(track.seen, true)) continue;
    if (finding.status == Status::kSkipped && track.out_of_sight) finding.status = Status::kUnknown;
    if (finding.is_timed) finding.status = std::min(finding.status, Status::kDegraded);
    wait_out_blip(track, finding, now);
    keep_fault(track, finding, now, report.time);
  }
  for (auto& [key, track] : tracks_) {
    if (track.seen || !track.fault) continue;
    Finding absent{.status = track.out_of_sight ? Status::kUnknown : Status::kSkipped};
    keep_fault(track, absent, now, report.time);
    if (track.fault) report.checks.push_back(std::move(absent));
  }
  std::erase_if(tracks_, [](const auto& entry) { return !entry.second.seen && !entry.second.fault; });
  last_ = now;
  return report;
}

bool Steady::is_waiting() const {
  return std::ranges::any_of(tracks_, [&](const auto& entry) {
    return entry.second.better_from || (entry.second.was_trouble && entry.second.trouble < blip_);
  });
}

std::vector<Finding> Steady::faults() const {
  std::vector<Finding> found;
  for (const auto& [key, track] : tracks_) {
    if (track.fault && !track.fault->of_job) found.push_back(*track.fault);
  }
  return found;
}

}  // namespace backstay::health
