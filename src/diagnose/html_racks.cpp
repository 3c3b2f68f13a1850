#include "diagnose/html_racks.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "base/hosts.h"
#include "base/text.h"

namespace backstay {
namespace {

constexpr std::size_t kHostsInRun = 16;
constexpr std::size_t kLeastNamesakes = 4;  // on average, or the names say nothing of the layout
constexpr std::size_t kMostNamesakes = 72;

using Hosts = std::vector<const FleetHost*>;

// "gpu-r01" of "gpu-r01-n3.example.com"
std::string stem_of(const FleetHost& host) {
  const std::string name = short_host_name(host.name);
  std::string_view stem = name;
  while (!stem.empty() && !is_digit(stem.back())) stem.remove_suffix(1);
  while (!stem.empty() && is_digit(stem.back())) stem.remove_suffix(1);
  while (has_digit(stem) && !is_digit(stem.back())) stem.remove_suffix(1);
  return std::string(stem.empty() ? name : stem);
}

// Labels that differ only in case are one, as they are in the search for a common cause.
template <typename LabelOf>
std::vector<Rack> grouped(const Hosts& hosts, LabelOf label_of) {
  std::map<std::string, Rack> by_label;
  for (const FleetHost* host : hosts) {
    const std::string label = label_of(*host);
    by_label.try_emplace(lower(label), Rack{label}).first->second.hosts.push_back(host);
  }
  std::vector<Rack> racks;
  racks.reserve(by_label.size());
  for (auto& [key, rack] : by_label) racks.push_back(std::move(rack));
  std::ranges::stable_sort(racks, natural_less, &Rack::label);
  return racks;
}

std::vector<Rack> runs_of(const Hosts& hosts, std::size_t most_hosts) {
  std::vector<Rack> runs;
  for (const FleetHost* host : hosts) {
    if (runs.empty() || runs.back().hosts.size() == most_hosts) runs.push_back({host->name + " …"});
    runs.back().hosts.push_back(host);
  }
  return runs;
}

}  // namespace

bool has_racks(const std::vector<FleetHost>& hosts) {
  return std::ranges::any_of(hosts, [](const FleetHost& host) { return !host.rack.empty(); });
}

std::vector<Rack> racks_of(const std::vector<FleetHost>& hosts) {
  Hosts sorted;
  for (const FleetHost& host : hosts) sorted.push_back(&host);
  std::ranges::stable_sort(sorted, natural_less, &FleetHost::name);
  if (has_racks(hosts)) {
    auto racks = grouped(sorted, [](const FleetHost& host) { return host.rack; });
    if (racks.front().label.empty()) {
      racks.front().label = kNoRack;
      std::ranges::rotate(racks, racks.begin() + 1);
    }
    return racks;
  }
  auto racks = grouped(sorted, stem_of);
  const bool names_tell =
      racks.size() * kLeastNamesakes <= hosts.size() &&
      std::ranges::all_of(racks, [](const Rack& rack) { return rack.hosts.size() <= kMostNamesakes; });
  return names_tell && racks.size() > 1 ? racks : runs_of(sorted, kHostsInRun);
}

std::vector<Rack> split_racks(const std::vector<Rack>& racks, std::size_t most_hosts) {
  std::vector<Rack> all;
  for (const Rack& rack : racks) {
    auto parts = runs_of(rack.hosts, most_hosts);
    for (std::size_t i = 0; i < parts.size(); ++i) {
      all.push_back({parts.size() == 1 ? rack.label : fmt::format("{} ({})", rack.label, i + 1),
                     std::move(parts[i].hosts)});
    }
  }
  return all;
}

}  // namespace backstay
