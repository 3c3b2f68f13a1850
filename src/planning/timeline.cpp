#include "planning/timeline.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <tuple>

namespace backstay::planning {
namespace {

using Kind = Happening::Kind;

// Repairs are spread over the whole run, so dealing them into as many slots nearly sorts them. This is
// several times quicker than a sort by comparison, which would take most of a simulation's time.
void sort_by_time(std::vector<Happening>& happenings, double end_s, std::vector<Happening>& dealt,
                  std::vector<std::size_t>& places) {
  const double slots_per_s = static_cast<double>(happenings.size()) / end_s;
  const auto slot = [&](const Happening& one) { return static_cast<std::size_t>(one.time_s * slots_per_s); };
  places.assign(happenings.size() + 2, 0);
  for (const Happening& one : happenings) ++places[slot(one) + 1];
  std::partial_sum(places.begin(), places.end(), places.begin());
  dealt.resize(happenings.size());
  for (const Happening& one : happenings) dealt[places[slot(one)]++] = one;
  // Ties are broken, since libraries would order them differently.
  const auto earlier = [](const Happening& a, const Happening& b) {
    return a.time_s != b.time_s ? a.time_s < b.time_s : std::tie(a.kind, a.luck) < std::tie(b.kind, b.luck);
  };
  std::size_t from = 0;
  for (const std::size_t to : places) {
    if (to > from + 1) std::sort(dealt.data() + from, dealt.data() + to, earlier);
    from = to;
  }
  happenings.swap(dealt);
}

}  // namespace

const std::vector<Happening>& TimelineMaker::make(const Scenario& scenario, std::size_t run) {
  Dice dice(Dice(scenario.seed).bits() + run);
  faults_.clear();
  starts_.clear();
  others_.clear();
  add_faults(scenario, dice);
  add_outages_and_drills(scenario, run, dice);
  sort_by_time(others_, scenario.duration_s, all_, places_);
  all_.resize(starts_.size() + others_.size());
  // Faults go first, so that a repair of no length still follows its fault.
  std::ranges::merge(starts_, others_, all_.begin(), {}, &Happening::time_s, &Happening::time_s);
  return all_;
}

void TimelineMaker::add_faults(const Scenario& scenario, Dice& dice) {
  scenario.faults.draw(dice, scenario.duration_s, faults_);
  for (const JobFault& fault : faults_) {
    const float luck = static_cast<float>(dice.bits() >> 40) * 0x1p-24F;
    starts_.push_back({fault.time_s, Kind::kFault, luck});
    const double back_s = fault.time_s + fault.repair_s;
    if (back_s < scenario.duration_s) others_.push_back({back_s, Kind::kRepair, luck});
  }
}

void TimelineMaker::add_outages_and_drills(const Scenario& scenario, std::size_t run, Dice& dice) {
  if (scenario.outages_per_s > 0) {
    // Outages are rare and costly. Each run's first comes from its own slice of the distribution, so that the
    // right number of runs have one.
    const double slice = (static_cast<double>(run) + 0.5) / static_cast<double>(scenario.runs);
    double time_s = -std::log(slice) / scenario.outages_per_s;
    while (time_s < scenario.duration_s) {
      others_.push_back({time_s, Kind::kOutage});
      time_s += dice.exponential(1 / scenario.outages_per_s);
    }
  }
  for (int drill = 1; scenario.drill_every_s > 0 && drill * scenario.drill_every_s < scenario.duration_s;
       ++drill)
    others_.push_back({drill * scenario.drill_every_s, Kind::kDrill});
}

}  // namespace backstay::planning
