#include "placement/offers.h"

#include <algorithm>
#include <set>

#include "placement/part_node.h"

namespace backstay::placement {
namespace {

// For what was never measured: a step below the median, so that what was measured wins a tie. The laggards
// are left out, since a table may list only them.
double usual_speed(const FleetHealth& health) {
  std::vector<double> speeds;
  for (const NodeHealth& node : health.nodes) {
    if (const double speed = node.slowest().value_or(0); speed >= kLaggardBelow) speeds.push_back(speed);
  }
  if (speeds.empty()) return 1;
  std::ranges::sort(speeds);
  return std::clamp(speeds[(speeds.size() - 1) / 2] - 0.01, kLaggardBelow, 0.99);
}

std::optional<std::string> barring_state(const NodeHealth& node, const Job& job) {
  if (std::ranges::count(node.states, kQuarantined) > 0) return std::string(kQuarantined);
  for (const std::string& state : node.states) {
    if (std::ranges::count(job.allowed_states, state) == 0) return state;
  }
  return std::nullopt;
}

class Offering {
 public:
  Offering(const Job& job, const FleetHealth& health)
      : job_(job), usual_speed_(usual_speed(health)), has_source_(health.has_source) {
    for (const auto& gpu : job.layout.gpus) usual_gpus_.insert(gpu.index);
    if (job.gpus_per_node && usual_gpus_.empty()) usual_gpus_ = health.gpu_indices();
  }

  // The error is why it is not free.
  Result<Offer> offer(const NodeHealth& node, std::vector<unsigned>& gpus) const {
    if (const auto state = barring_state(node, job_)) return fail(Error{*state});
    if (job_.least_speed > 0 && !node.slowest()) return fail("not measured");
    auto offer = job_.gpus_per_node ? of_part(node, *job_.gpus_per_node, gpus) : of_whole(node);
    if (!offer) return offer;
    if (!is_fast_enough(offer->speed)) return fail("too slow");
    offer->risk = doubt_of(node).risk;
    return offer;
  }

  // A state that is allowed is still a last resort.
  Doubt doubt_of(const NodeHealth& node) const {
    Doubt doubt = node.states.empty() ? Doubt{} : Doubt{Risk::kHigh, node.states.front()};
    doubt.add(node.doubt);
    if (has_source_ && !node.is_vouched_for) doubt.add({Risk::kRaised, "of unknown state"});
    return doubt;
  }

 private:
  bool is_fast_enough(double speed) const { return speed > 0 && speed >= job_.least_speed; }

  bool is_taken(const GpuHealth& gpu) const {
    return gpu.busy && std::ranges::count(job_.allowed_states, kBusy) == 0;
  }

  Result<Offer> of_whole(const NodeHealth& node) const {
    if (std::ranges::any_of(node.gpus, [&](const auto& gpu) { return is_taken(gpu.second); }))
      return fail(Error{std::string(kBusy)});
    return Offer{.speed = node.slowest().value_or(usual_speed_)};
  }

  std::set<unsigned> all_gpus(const NodeHealth& node) const {
    if (!job_.layout.gpus.empty() || node.gpus.empty()) return usual_gpus_;
    std::set<unsigned> indices;
    for (const auto& [index, gpu] : node.gpus) indices.insert(index);
    return indices;
  }

  Result<Offer> of_part(const NodeHealth& node, std::size_t count, std::vector<unsigned>& gpus) const {
    const auto all = all_gpus(node);
    std::vector<FreeGpu> free;
    for (const unsigned index : all) {
      const auto found = node.gpus.find(index);
      const GpuHealth gpu = found == node.gpus.end() ? GpuHealth{} : found->second;
      const double own = gpu.speed.value_or(node.speed.value_or(usual_speed_));
      if (!is_taken(gpu)) free.push_back({index, std::min(own, node.speed.value_or(own))});
    }
    if (free.size() < count) return fail("short of free GPUs");
    const auto left = static_cast<double>(free.size() - count);
    std::erase_if(free, [&](const FreeGpu& gpu) { return !is_fast_enough(gpu.speed); });
    auto pick = pick_gpus(job_.layout, free, count, job_.demand().seeks_slow);
    if (!pick) return fail("too slow");
    gpus = std::move(pick->gpus);
    return Offer{.speed = pick->speed,
                 .splits_numa = pick->splits_numa,
                 .share_left = left / static_cast<double>(all.size())};
  }

  const Job& job_;
  double usual_speed_;
  bool has_source_;
  std::set<unsigned> usual_gpus_;
};

}  // namespace

Offers offers_for(const Job& job, const FleetHealth& health) {
  const Offering offering(job, health);
  Offers all;
  for (const NodeHealth& node : health.nodes) {
    const auto offer = offering.offer(node, all.gpus.emplace_back());
    if (!offer) all.left_out[offer.error().message].push_back(all.offers.size());
    all.offers.push_back(offer ? std::optional(*offer) : std::nullopt);
    all.grounds.push_back(offering.doubt_of(node).ground);
    all.is_measured.push_back(node.slowest().has_value());
  }
  return all;
}

}  // namespace backstay::placement
