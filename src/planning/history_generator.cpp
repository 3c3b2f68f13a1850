#include <algorithm>
#include <bit>
#include <limits>
#include <numbers>

#include "planning/dice.h"
#include "planning/history_curve.h"
#include "planning/history_fit.h"

namespace backstay::planning {
namespace {

constexpr double kNever = std::numeric_limits<double>::infinity();

// Of the lowest `count` bits: above 0 and below 1.
double share_of(std::uint64_t bits, int count) {
  const auto size = std::int64_t{1} << count;
  return (static_cast<double>(static_cast<std::int64_t>(bits) & (size - 1)) + 0.5) /
         static_cast<double>(size);
}

// To 1e-9, in plain arithmetic: the last bit of std::log differs between libraries.
double plain_log(double x) {
  constexpr auto kLeast = std::bit_cast<std::uint64_t>(std::numbers::sqrt2 / 2);
  const auto bits = std::bit_cast<std::uint64_t>(x);
  const auto exponent = static_cast<std::int64_t>(bits - kLeast) >> 52;
  const auto mantissa = std::bit_cast<double>(bits - (static_cast<std::uint64_t>(exponent) << 52));
  const double s = (mantissa - 1) / (mantissa + 1);
  const double z = s * s;
  const double series = (2 + z * (2.0 / 3)) + z * z * (2.0 / 5 + z * (2.0 / 7 + z * (2.0 / 9)));
  return static_cast<double>(exponent) * std::numbers::ln2 + s * series;
}

// Each quantile of a curve is a multiple of 1/200, so a table finds the segment with no branch to mispredict.
constexpr auto kSegmentAt = [] {
  std::array<std::uint8_t, 200> segments{};
  std::uint8_t segment = 0;
  for (std::size_t i = 0; i < segments.size(); ++i) {
    if ((static_cast<double>(i) + 0.5) / 200 > kCurveQuantiles[segment + 1]) ++segment;
    segments[i] = segment;
  }
  return segments;
}();

double value_at(const QuantileCurve& curve, double quantile) {
  const std::size_t i = kSegmentAt[static_cast<int>(quantile * kSegmentAt.size())];
  const double along = (quantile - kCurveQuantiles[i]) / (kCurveQuantiles[i + 1] - kCurveQuantiles[i]);
  return curve[i] + (curve[i + 1] - curve[i]) * along;
}

// The library's heap would order ties in its own way, and mispredicts a branch at each level.
template <typename Item>
void sift_up(std::vector<Item>& heap, std::size_t place, Item item) {
  for (; place > 0 && item.time_seconds < heap[(place - 1) / 2].time_seconds; place = (place - 1) / 2)
    heap[place] = heap[(place - 1) / 2];
  heap[place] = item;
}

template <typename Item>
Item pop_earliest(std::vector<Item>& heap) {
  const Item earliest = heap.front();
  std::size_t hole = 0;
  for (std::size_t child = 1; child + 1 < heap.size(); child = 2 * hole + 1) {
    child += static_cast<std::size_t>(heap[child + 1].time_seconds < heap[child].time_seconds);
    heap[hole] = heap[child];
    hole = child;
  }
  sift_up(heap, hole, heap.back());
  heap.pop_back();
  return earliest;
}

}  // namespace

FaultGenerator::FaultGenerator(const FailureProcess& process, std::size_t nodes, std::uint64_t seed)
    : process_(process), nodes_(static_cast<std::uint32_t>(nodes)), state_(scramble(seed)) {
  const double rate = static_cast<double>(nodes) / process.node_mtbf_seconds;
  // A burst needs another node.
  process_.burst_chance *= 1 - 1 / static_cast<double>(nodes);
  if (process.repair_shape)
    process_.repair_shape = with_mean(*process.repair_shape, process.mean_repair_seconds);
  // Each fault brings on burst_chance + repeat_chance more, and fresh ones make up the rest of the rate.
  spell_gap_ = mean_fresh_gap_ = 1 / (rate * (1 - process_.burst_chance - process_.repeat_chance));
  // Where faults are many spells apart the swings average out, and are not worth drawing.
  const bool swings = process.swing > 0 && mean_fresh_gap_ < 100 * kSpellSeconds;
  spell_end_ = swings ? -uniform() * kSpellSeconds : kNever;
  if (swings) start_spell();
  start_repairs(rate);
  start_followers(rate);
  advance_fresh();
}

[[gnu::flatten]] DrawnFault FaultGenerator::next() {
  // One draw makes three choices, and comes first so that their branches are settled early.
  const std::uint64_t bits = next_bits();
  const Pending now = take_earliest();
  const double repair = process_.repair_shape ? value_at(*process_.repair_shape, share_of(bits, 24))
                                              : process_.mean_repair_seconds * exponential();
  if (share_of(bits >> 24, 20) < process_.repeat_chance) add_repeat(now.time_seconds + repair, now.node);
  if (const double lot = share_of(bits >> 44, 20); lot < process_.burst_chance) {
    const double gap = lot < process_.burst_chance * process_.instant_share ? 0 : process_.burst_gap_seconds;
    add({now.time_seconds + gap * exponential(), other_node(now.node), false});
  }
  return {now.time_seconds, repair, now.node, now.repeat};
}

std::uint64_t FaultGenerator::next_bits() { return scramble(state_ += 0x9e3779b97f4a7c15); }

double FaultGenerator::uniform() { return share_of(next_bits(), 52); }

double FaultGenerator::exponential() { return -plain_log(uniform()); }

std::uint32_t FaultGenerator::any_node() { return static_cast<std::uint32_t>(uniform() * nodes_); }

std::uint32_t FaultGenerator::other_node(std::uint32_t node) {
  const auto other = static_cast<std::uint32_t>(uniform() * (nodes_ - 1));
  return other < node ? other : other + 1;
}

// Calls `arrive` a Poisson number of times.
template <typename Arrive>
void FaultGenerator::arrivals(double mean, Arrive arrive) {
  double passed = exponential();
  while (passed < mean) {
    arrive();
    passed += exponential();
  }
}

// Each segment of the curve is drawn only as far back as its longest repair could have begun.
void FaultGenerator::start_repairs(double rate) {
  if (!process_.repair_shape) {
    const double mean = process_.mean_repair_seconds;
    return arrivals(rate * mean, [&] {
      const double age = mean * exponential();
      start_repair(-age, age + mean * exponential());
    });
  }
  const QuantileCurve& curve = *process_.repair_shape;
  for (std::size_t i = 1; i < curve.size(); ++i) {
    arrivals(rate * (kCurveQuantiles[i] - kCurveQuantiles[i - 1]) * curve[i], [&] {
      const double age = curve[i] * uniform();
      start_repair(-age, curve[i - 1] + (curve[i] - curve[i - 1]) * uniform());
    });
  }
}

void FaultGenerator::start_repair(double time_seconds, double repair_seconds) {
  if (time_seconds + repair_seconds <= 0) return;
  down_at_start_.push_back({time_seconds, repair_seconds, any_node(), false});
  if (uniform() < process_.repeat_chance)
    add_repeat(time_seconds + repair_seconds, down_at_start_.back().node);
}

// Those of the repairs that have lately ended, and of the bursts under way.
void FaultGenerator::start_followers(double rate) {
  const double longest = process_.repeat_delay_seconds.back();
  arrivals(rate * process_.repeat_chance * longest, [&] {
    const double repaired = -longest * uniform();
    add_repeat(repaired, any_node());
  });
  const double gap = process_.burst_gap_seconds;
  arrivals(rate * process_.burst_chance * (1 - process_.instant_share) * gap,
           [&] { add({gap * exponential(), any_node(), false}); });
}

// The level has a mean of 1 and a standard deviation of `swing`.
void FaultGenerator::start_spell() {
  spell_end_ += kSpellSeconds;
  spell_gap_ = mean_fresh_gap_ / (1 - process_.swing + process_.swing * exponential());
}

void FaultGenerator::advance_fresh() {
  next_fresh_ += spell_gap_ * exponential();
  while (next_fresh_ > spell_end_) {
    const double from = spell_end_;
    start_spell();
    next_fresh_ = from + spell_gap_ * exponential();
  }
}

FaultGenerator::Pending FaultGenerator::take_earliest() {
  const double burst = bursts_.empty() ? kNever : bursts_.front().time_seconds;
  const double repeat = repeats_.empty() ? kNever : repeats_.front().time_seconds;
  if (next_fresh_ <= std::min(burst, repeat)) {
    const Pending fresh{next_fresh_, any_node(), false};
    advance_fresh();
    return fresh;
  }
  return pop_earliest(burst <= repeat ? bursts_ : repeats_);
}

void FaultGenerator::add_repeat(double repaired_seconds, std::uint32_t node) {
  const double time = repaired_seconds + value_at(process_.repeat_delay_seconds, uniform());
  if (time >= 0) add({time, node, true});
}

// Bursts are due at once, so in a heap of their own they need not climb past all the repeats.
void FaultGenerator::add(Pending pending) {
  auto& heap = pending.repeat ? repeats_ : bursts_;
  heap.push_back(pending);
  sift_up(heap, heap.size() - 1, pending);
}

}  // namespace backstay::planning
