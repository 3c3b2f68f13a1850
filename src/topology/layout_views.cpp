#include <algorithm>
#include <array>
#include <set>

#include "base/text.h"
#include "formats/json_writer.h"
#include "topology/views.h"

namespace backstay::topology {
namespace {

// As nvidia-smi calls them.
constexpr std::array<std::string_view, 7> kDistanceNames{"X", "NV", "PIX", "PXB", "PHB", "NODE", "SYS"};

// "0-19,40-59"
std::string as_ranges(const std::set<unsigned>& numbers) {
  std::string text;
  for (const unsigned number : numbers) {
    const bool continues = number > 0 && numbers.contains(number - 1);
    if (!continues) text += fmt::format("{}{}", text.empty() ? "" : ",", number);
    if (continues && !numbers.contains(number + 1)) text += fmt::format("-{}", number);
  }
  return text;
}

std::vector<std::string> numa_row(const NodeLayout& layout, std::optional<std::size_t> numa) {
  std::set<unsigned> cpus;
  std::set<unsigned> gpus;
  std::vector<std::string> nics;
  for (std::size_t core = 0; numa && core < layout.numas[*numa].cores.size(); ++core)
    cpus.insert(layout.numas[*numa].cores[core].begin(), layout.numas[*numa].cores[core].end());
  for (const auto& gpu : layout.gpus) {
    if (gpu.numa == numa) gpus.insert(gpu.index);
  }
  for (const auto& nic : layout.nics) {
    if (nic.numa == numa) nics.push_back(nic.name);
  }
  return {numa ? std::to_string(layout.numas[*numa].id) : "unknown", as_ranges(cpus), as_ranges(gpus),
          join(nics, ",")};
}

std::vector<std::string> gpu_row(const NodeLayout& layout, const NodeLayout::Gpu& gpu) {
  std::set<unsigned> linked;
  for (std::size_t i = 0; i < layout.gpus.size(); ++i) {
    if (kDistanceNames.at(gpu.gpu_distances[i]) == "NV") linked.insert(layout.gpus[i].index);
  }
  std::vector<std::string> row{std::to_string(gpu.index), as_ranges(linked), ""};
  if (layout.nics.empty()) return row;
  const int least = std::ranges::min(gpu.nic_distances);
  std::vector<std::string> nearest;
  for (std::size_t i = 0; i < layout.nics.size(); ++i) {
    if (gpu.nic_distances[i] == least) nearest.push_back(layout.nics[i].name);
  }
  row.back() = fmt::format("{} ({})", join(nearest, ","), kDistanceNames.at(least));
  return row;
}

void write_numa(JsonWriter& json, const NodeLayout& layout, std::optional<std::size_t> numa) {
  json.key("numa_node");
  numa ? json.integer(layout.numas[*numa].id) : json.null();
}

void write_distances(JsonWriter& json, std::string_view key, const std::vector<int>& distances) {
  json.key(key).begin_array();
  for (const int distance : distances) json.string(kDistanceNames.at(distance));
  json.end_array();
}

void write_cores(JsonWriter& json, const NodeLayout::Numa& numa) {
  json.begin_object().key("id").integer(numa.id).key("cores").begin_array();
  for (const auto& core : numa.cores) {
    json.begin_array();
    for (const unsigned cpu : core) json.integer(cpu);
    json.end_array();
  }
  json.end_array().end_object();
}

}  // namespace

void write_page(Page& page, const NodeLayout& layout) {
  page.paragraph(fmt::format("{} and {} on {}", counted(layout.gpus.size(), "GPU"),
                             counted(layout.nics.size(), "NIC"), counted(layout.numas.size(), "NUMA node")),
                 Style::kBold);
  std::vector<std::vector<std::string>> rows{{"NUMA node", "CPUs", "GPUs", "NICs"}};
  for (std::size_t numa = 0; numa < layout.numas.size(); ++numa) rows.push_back(numa_row(layout, numa));
  if (auto rest = numa_row(layout, std::nullopt); !rest[2].empty() || !rest[3].empty())
    rows.push_back(std::move(rest));
  page.blank_line();
  page.table(rows);
  if (layout.gpus.empty()) return;
  rows = {{"GPU", "NVLink to", "nearest NICs"}};
  for (const auto& gpu : layout.gpus) rows.push_back(gpu_row(layout, gpu));
  page.blank_line();
  page.table(rows);
}

std::string to_json(const NodeLayout& layout) {
  JsonWriter json;
  json.begin_object().key("schema").string("backstay.topology/1").key("scope").string("node");
  json.key("numa_nodes").begin_array();
  for (const auto& numa : layout.numas) write_cores(json, numa);
  json.end_array().key("gpus").begin_array();
  for (const auto& gpu : layout.gpus) {
    write_numa(json.begin_object().key("index").integer(gpu.index), layout, gpu.numa);
    write_distances(json, "to_gpus", gpu.gpu_distances);
    write_distances(json, "to_nics", gpu.nic_distances);
    json.end_object();
  }
  json.end_array().key("nics").begin_array();
  for (const auto& nic : layout.nics) {
    write_numa(json.begin_object().key("name").string(nic.name).key("rdma").boolean(nic.rdma), layout,
               nic.numa);
    json.end_object();
  }
  return json.end_array().key("warnings").strings(layout.warnings).end_object().finish();
}

}  // namespace backstay::topology
