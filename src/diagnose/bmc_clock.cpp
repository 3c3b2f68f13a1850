#include "diagnose/bmc_clock.h"

#include "diagnose/deaths.h"
#include "diagnose/timeline.h"

namespace backstay {
namespace {

using namespace std::chrono_literals;
using std::chrono::abs;

// A clock that is off by less is left alone.
constexpr Duration kInStep = 30s;

// Clocks are wrong by minutes, zones or years. An entry that seems days or months early is more likely just
// old.
bool looks_old(const Source& bmc, Time logged, Time time) {
  return bmc.has_dates() && time - logged > 26h && time - logged < std::chrono::days(330);
}

// Each event that a BMC's log shares with other logs suggests a shift. The judge counts what each shift makes
// agree.
class Judge {
 public:
  Judge(const Source& bmc, const Story& story, const FleetTime& fleet)
      : bmc_(bmc), story_(story), fleet_(fleet), fault_(last_fault(bmc)), bmc_boots_(bmc_boots(bmc)) {
    if (story.presence) host_boots_ = story.presence->boots;
    if (fault_ == nullptr) return;
    add_shared_faults();
    add_moments();
  }

  std::optional<Alignment> best() const {
    std::optional<Alignment> best;
    int most = agreements_as_it_is();
    const auto consider = [&](Alignment suggestion, int agreements, Duration slack) {
      // Nothing was logged after the logs were collected.
      if (agreements <= most || (fleet_.horizon && bmc_.last + suggestion.shift > *fleet_.horizon + slack))
        return;
      best = suggestion;
      most = agreements;
    };
    // A crash is exact, so it wins a tie with a boot.
    for (const Duration shift : crash_shifts_) {
      const BootDelay any{.least = -2min};
      if (abs(shift) > kInStep)
        consider({shift, "the crash"}, 1 + shared_boots(bmc_boots_, host_boots_, shift, any),
                 std::chrono::days(2));
    }
    for (const Duration shift : shifts_by_boots(bmc_boots_, host_boots_, fleet_.boot_delay)) {
      const int boots = shared_boots(bmc_boots_, host_boots_, shift, fleet_.boot_delay);
      const bool adds_a_boot = boots > shared_boots(bmc_boots_, host_boots_, 0s, fleet_.boot_delay);
      if (adds_a_boot && abs(shift) > 2min)
        consider({nearest_zone(shift), "a boot"},
                 boots + (!at_moment_ && fits_own_stop(shift + 1min) ? 1 : 0), 1h);
    }
    return best;
  }

 private:
  static Duration nearest_zone(Duration shift) {
    const Duration zone = nearest_half_hours(shift);
    return abs(zone - shift) < 2min ? zone : shift;
  }

  bool fits_own_stop(Duration shift) const {
    return fault_ != nullptr && story_.presence && marks_death(*fault_->glyph) &&
           could_die_at(*story_.presence, fault_->first + shift);
  }

  int agreements_as_it_is() const {
    const bool crash = confirmed_ || (!at_moment_ && fits_own_stop(0s));
    return shared_boots(bmc_boots_, host_boots_, 0s, fleet_.boot_delay) + (crash ? 1 : 0);
  }

  void add_shared_faults() {
    for (const Source& source : story_.sources) {
      if (source.channel != Channel::kSystem || !source.shift) continue;
      for (const Burst& theirs : source.bursts) {
        for (const Burst& ours : theirs.is_fault() ? std::span(bmc_.bursts) : std::span<const Burst>()) {
          if (!ours.is_fault() || !is_same_fault(ours, theirs)) continue;
          const Time time = source.start_of(theirs);
          confirmed_ |= ours.first >= time - kInStep && ours.first <= source.aligned(theirs.last) + kInStep;
          // An old fault of the same kind is common, so only the newest may move the clock.
          const bool newest = ours.last >= fault_->first && theirs.last >= last_fault(source)->first;
          // Firmware and the OS notice a lasting fault, such as a failed attestation, minutes apart.
          const bool is_instant =
              marks_death(*ours.glyph) || parse_pci_address(ours.component) || abs(time - ours.first) > 20min;
          confirmed_ |= !is_instant;
          if (newest && is_instant && !looks_old(bmc_, ours.first, time))
            crash_shifts_.push_back(time - ours.first);
        }
      }
    }
  }

  void add_moments() {
    for (const Moment& moment : fleet_.moments) {
      const Duration shift = moment.time - fault_->first;
      confirmed_ |= abs(shift) <= kInStep;
      if (!may_belong_to(moment)) continue;
      // Strong signs that the host failed then outweigh the mere chance that it lived on quietly until its
      // BMC's time.
      const bool stops_then = died_then(moment);
      const bool boots_then =
          moment.boots_agree_better && shared_boots(bmc_boots_, host_boots_, shift, {.least = -2min}) > 0;
      const bool is_sure = stops_then || boots_then || is_wrong_alike(moment);
      at_moment_ |= is_sure;
      crash_shifts_.insert(is_sure ? crash_shifts_.begin() : crash_shifts_.end(), shift);
    }
  }

  bool died_then(const Moment& moment) const {
    if (!story_.presence || stops_just_before(*story_.presence, fault_->first)) return false;
    if (moment.logs_stop_sharply && stops_just_before(*story_.presence, moment.time)) return true;
    // A wrong clock is likelier than a storm's own crash, alone and a little later, on a host that said
    // nothing between.
    return moment.hosts >= 8 && moment.glyphs.contains(fault_->glyph) && marks_death(*fault_->glyph) &&
           could_die_at(*story_.presence, moment.time);
  }

  bool is_wrong_alike(const Moment& moment) const {
    return moment.logged_as && abs(*moment.logged_as - fault_->first) <= kInStep;
  }

  bool may_belong_to(const Moment& moment) const {
    if (is_wrong_alike(moment)) return true;
    const bool same_glyph = moment.glyphs.contains(fault_->glyph);
    const bool is_death = marks_death(*fault_->glyph);
    if (!same_glyph && looks_old(bmc_, fault_->first, moment.time)) return false;
    const auto stop =
        story_.presence ? story_.presence->stop_between(moment.time, moment.time) : std::nullopt;
    if (is_death && story_.presence) return stop.has_value();
    if (!same_glyph) return false;
    const bool stopped_early = stop && stop->last_word < fleet_.horizon.value() - 5min;
    return stopped_early || moment.boots_agree_better || !bmc_.has_dates() ||
           is_zone_or_year_apart(fault_->first, moment.time);
  }

  const Source& bmc_;
  const Story& story_;
  const FleetTime& fleet_;
  const Burst* fault_;
  std::vector<Time> bmc_boots_;
  std::vector<Time> host_boots_;
  std::vector<Duration> crash_shifts_;  // the likeliest first
  bool confirmed_ = false;              // another log has the fault at the BMC's own time
  bool at_moment_ = false;
};

}  // namespace

FleetTime read_fleet_time(const std::vector<Story>& stories) {
  FleetTime fleet{.boot_delay = learn_boot_delay(stories)};
  fleet.moments = find_moments(stories, fleet.boot_delay);
  std::vector<Time> ends;
  for (const Story& story : stories) {
    if (story.presence) ends.push_back(story.presence->last);
  }
  if (!ends.empty()) fleet.horizon = ends.size() < 50 ? std::ranges::max(ends) : quantile(ends, 0.98);
  return fleet;
}

std::optional<Alignment> align_bmc(const Source& bmc, const Story& story, const FleetTime& fleet) {
  if (bmc.known_error) {
    return abs(*bmc.known_error) > kInStep ? std::optional(Alignment{*bmc.known_error, "the driver's stamps"})
                                           : std::nullopt;
  }
  // A guess is worth making only for a log that has something to say.
  const auto is_routine = [](const Burst& burst) { return burst.glyph->severity == Severity::kInfo; };
  if (bmc.clock == Clock::kNone || std::ranges::all_of(bmc.bursts, is_routine)) return std::nullopt;
  return Judge(bmc, story, fleet).best();
}

}  // namespace backstay
