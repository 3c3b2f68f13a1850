#pragma once

#include <algorithm>
#include <cstddef>
#include <span>
#include <vector>

#include "base/time.h"

namespace backstay {

// The value that the given share of the others lie below. `values` must not be empty.
template <typename T>
T quantile(std::vector<T> values, double share) {
  const auto place =
      values.begin() + static_cast<std::ptrdiff_t>(share * static_cast<double>(values.size() - 1));
  std::ranges::nth_element(values, place);
  return *place;
}

template <typename T>
T median(std::vector<T> values) {
  return quantile(std::move(values), 0.5);
}

// Something that happened on one host, which is an index into the stories.
struct Tick {
  Time time;
  std::size_t host = 0;

  auto operator<=>(const Tick&) const = default;
};

// The earliest of the runs of sorted ticks that are no wider than `width` and hold the most.
std::span<const Tick> densest(std::span<const Tick> ticks, Duration width);

// Takes the densest run out of sorted ticks, and whatever follows it within `width`.
std::vector<Tick> take_densest(std::vector<Tick>& ticks, Duration width);

std::vector<Time> times_of(std::span<const Tick> ticks);
std::size_t count_hosts(std::span<const Tick> ticks);

}  // namespace backstay
