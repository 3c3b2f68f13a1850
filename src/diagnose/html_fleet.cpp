#include <map>
#include <unordered_map>

#include "base/text.h"
#include "diagnose/html_parts.h"
#include "diagnose/html_racks.h"

namespace backstay {
namespace {

// A small fleet has a labelled block for each rack; a larger one a row; the largest a cell.
constexpr std::size_t kMostRacksLabelled = 160;
constexpr std::size_t kMostHostsDrawn = 8192;
constexpr std::size_t kMostRacksDrawn = 4000;
constexpr std::size_t kMostRacksListed = 8;
constexpr std::size_t kMostInRow = 18;
constexpr std::size_t kMostInBlockRow = 12;
constexpr std::size_t kMostInBlock = 72;
constexpr std::size_t kRowsInBlock = 10;
constexpr std::size_t kMaxLabelBytes = 40;

// In the order of Mark.
constexpr std::array<std::string_view, 8> kStates{"no logs",
                                                  "no fault found",
                                                  "in another incident",
                                                  "at risk (same common cause)",
                                                  "ran the failed job",
                                                  "failed silently",
                                                  "failed",
                                                  "failed as survivor"};

std::string_view state_of(Mark mark) { return kStates[static_cast<std::size_t>(mark)]; }

class HostMarks {
 public:
  HostMarks(const Incident* incident, const Diagnosis& diagnosis) {
    for (const Incident& other : diagnosis.incidents) {
      for (const auto* hosts : {&other.affected, &other.silent}) set(*hosts, Mark::kOther);
      marks_[other.host] = Mark::kOther;
    }
    if (incident == nullptr) return;
    set(incident->charts.at_risk, Mark::kAtRisk);
    set(other_hosts_of_jobs(*incident), Mark::kVictim);
    set(hosts_at_fault(*incident), Mark::kFailed);
    named_ = incident->host;
    marks_[named_] = Mark::kFailed;
    set(incident->silent, Mark::kSilent);
    set(incident->survivors, Mark::kKey);
  }

  Mark of(const FleetHost& host) const {
    const auto found = marks_.find(host.name);
    if (found != marks_.end()) return found->second;
    return host.has_logs ? Mark::kFine : Mark::kAbsent;
  }
  bool is_first_to_look_at(const FleetHost& host) const {
    return host.name == named_ || of(host) == Mark::kKey;
  }
  Mark highest_in(const Rack& rack) const {
    return of(*std::ranges::max(rack.hosts, {}, [&](const FleetHost* host) { return of(*host); }));
  }
  std::vector<std::string> failed_in(const Rack& rack) const {
    std::vector<std::string> names;
    for (const FleetHost* host : rack.hosts) {
      if (of(*host) >= Mark::kSilent) names.push_back(host->name);
    }
    return names;
  }

 private:
  void set(const std::vector<std::string>& hosts, Mark mark) {
    for (const std::string& host : hosts) marks_[host] = mark;
  }

  std::unordered_map<std::string, Mark> marks_;
  std::string named_;
};

Rack joined(std::span<const Rack> racks) {
  const auto label = [](const Rack& rack) { return abridged(rack.label, kMaxLabelBytes); };
  Rack all{label(racks.front())};
  if (racks.size() > 1 && !all.label.ends_with("…")) all.label += "–" + label(racks.back());
  for (const Rack& rack : racks) all.hosts.insert(all.hosts.end(), rack.hosts.begin(), rack.hosts.end());
  return all;
}

std::string describe(const Rack& rack, const HostMarks& marks) {
  return fmt::format("{}: {} of {} failed", rack.label, with_commas(marks.failed_in(rack).size()),
                     counted(rack.hosts.size(), "host"));
}

Cell host_cell(const FleetHost& host, const HostMarks& marks) {
  const Mark mark = marks.of(host);
  const std::string name = abridged(host.name, kMaxNameBytes);
  return {mark, mark == Mark::kFine ? name : fmt::format("{}: {}", name, state_of(mark))};
}

Cell rack_cell(const Rack& rack, const HostMarks& marks) {
  const Mark mark = marks.highest_in(rack);
  if (mark != Mark::kFailed && mark != Mark::kSilent) return {mark, describe(rack, marks)};
  return {Mark::kFailed, describe(rack, marks),
          static_cast<double>(marks.failed_in(rack).size()) / static_cast<double>(rack.hosts.size())};
}

void add_rows(CellBlock& block, const std::vector<Cell>& cells, std::size_t columns) {
  for (std::size_t i = 0; i < cells.size(); ++i) {
    if (i % columns == 0) block.rows.emplace_back();
    block.rows.back().push_back(cells[i]);
  }
}

// One block for each `per_block` racks, which `fill` gives its cells.
template <typename Fill>
Html draw(std::span<const Rack> racks, std::size_t per_block, const HostMarks& marks, Fill fill) {
  std::vector<CellBlock> blocks;
  for (std::size_t i = 0; i < racks.size(); i += per_block) {
    const auto some = racks.subspan(i, std::min(per_block, racks.size() - i));
    const Rack all = joined(some);
    const std::size_t failed = marks.failed_in(all).size();
    blocks.push_back({.label = all.label,
                      .note = failed > 0 ? with_commas(failed) : "",
                      .description = describe(all, marks),
                      .stands_out = std::ranges::any_of(
                          all.hosts, [&](auto* host) { return marks.is_first_to_look_at(*host); })});
    fill(blocks.back(), some);
  }
  return cell_map(blocks);
}

Html draw_hosts(const std::vector<Rack>& racks, std::size_t per_block, std::size_t columns,
                const HostMarks& marks) {
  return draw(racks, per_block, marks, [&](CellBlock& block, std::span<const Rack> some) {
    for (const Rack& rack : some) {
      std::vector<Cell> cells;
      cells.reserve(rack.hosts.size());
      for (const FleetHost* host : rack.hosts) cells.push_back(host_cell(*host, marks));
      add_rows(block, cells, columns);
    }
  });
}

Html draw_racks(const std::vector<Rack>& racks, std::size_t per_cell, const HostMarks& marks) {
  return draw(
      racks, per_cell * kRowsInBlock * kRowsInBlock, marks,
      [&](CellBlock& block, std::span<const Rack> some) {
        std::vector<Cell> cells;
        for (std::size_t i = 0; i < some.size(); i += per_cell)
          cells.push_back(rack_cell(joined(some.subspan(i, std::min(per_cell, some.size() - i))), marks));
        add_rows(block, cells, kRowsInBlock);
      });
}

Html worst_racks(const std::vector<Rack>& racks, const HostMarks& marks) {
  std::vector<std::pair<const Rack*, std::vector<std::string>>> hit;
  for (const Rack& rack : racks) {
    if (auto failed = marks.failed_in(rack); !failed.empty()) hit.emplace_back(&rack, std::move(failed));
  }
  if (hit.empty()) return {};
  std::ranges::stable_sort(hit, std::greater(), [](const auto& one) { return one.second.size(); });
  std::vector<std::vector<Html>> rows;
  for (const auto& [rack, failed] : at_most(hit, kMostRacksListed)) {
    rows.push_back({code(rack->label),
                    fmt::format("{} of {}", with_commas(failed.size()), with_commas(rack->hosts.size())),
                    hosts_in_brief(failed, 80)});
  }
  return Tag("details")(Tag("summary")(fmt::format(
                            "Failures in {} of {}{}", with_commas(hit.size()), counted(racks.size(), "rack"),
                            rows.size() < hit.size() ? fmt::format(": the {} worst", rows.size()) : "")),
                        html_table({"Rack", "Failed", "Hosts"}, rows, {"Failed"}));
}

Html legend_of(const std::vector<FleetHost>& hosts, const HostMarks& marks) {
  std::map<Mark, std::size_t, std::greater<>> counts;
  for (const FleetHost& host : hosts) ++counts[marks.of(host)];
  std::vector<std::pair<Mark, std::string>> entries;
  entries.reserve(counts.size());
  for (const auto& [mark, count] : counts) {
    entries.emplace_back(mark, fmt::format("{} {}{}", with_commas(count), state_of(mark),
                                           mark == Mark::kKey && count > 1 ? "s" : ""));
  }
  return legend(entries);
}

// So that the rows of the largest rack are about equal.
std::size_t columns_for(const std::vector<Rack>& racks) {
  std::size_t most = 1;
  for (const Rack& rack : racks) most = std::max(most, rack.hosts.size());
  const std::size_t rows = (most + kMostInBlockRow - 1) / kMostInBlockRow;
  return (most + rows - 1) / rows;
}

// A sentence on how to read the map, and the map.
std::pair<std::string, Html> map_of(const std::vector<Rack>& racks, std::size_t hosts, std::string_view noun,
                                    const HostMarks& marks) {
  const auto blocks = split_racks(racks, kMostInBlock);
  if (blocks.size() <= kMostRacksLabelled && hosts <= kMostHostsDrawn)
    return {fmt::format("A block is a {} and a mark is a host.", noun),
            draw_hosts(blocks, 1, columns_for(blocks), marks)};
  if (hosts <= kMostHostsDrawn && racks.size() * 4 <= kMostHostsDrawn) {
    return {fmt::format("Each {} starts a row, and a mark is a host.", noun),
            draw_hosts(blocks, kRowsInBlock, kMostInRow, marks)};
  }
  const std::size_t per_cell = (blocks.size() + kMostRacksDrawn - 1) / kMostRacksDrawn;
  return {fmt::format("A mark is {}, filled by the share of hosts that failed.", counted(per_cell, noun)),
          draw_racks(blocks, per_cell, marks)};
}

}  // namespace

Html fleet_map_of(const Incident* incident, const Diagnosis& diagnosis) {
  const auto& hosts = diagnosis.charts.hosts;
  const bool by_rack = has_racks(hosts);
  if (hosts.size() < (by_rack ? 2 : 5)) return {};
  const HostMarks marks(incident, diagnosis);
  const auto racks = racks_of(hosts);
  const auto [how_to_read, map] = map_of(racks, hosts.size(), by_rack ? "rack" : "group", marks);
  Html content =
      faint(fmt::format("{}{}{}", by_rack ? "" : "No inventory gave a rack, so hosts are grouped by name. ",
                        how_to_read, incident != nullptr ? " The number counts failed hosts." : ""));
  content += legend_of(hosts, marks);
  content += map;
  return content += by_rack ? worst_racks(racks, marks) : Html();
}

}  // namespace backstay
