#include "placement/health_table.h"

#include <algorithm>
#include <ranges>
#include <set>

#include "base/hosts.h"
#include "base/text.h"
#include "correlate/host_column.h"
#include "placement/health_row.h"
#include "view/folded.h"

namespace backstay::placement {
namespace {

// A few bytes such as "n[1-999999]" stand for a million hosts.
constexpr std::size_t kMostListedHosts = 4'000'000;

ShortNames short_names(const topology::Topology& topology) {
  ShortNames names;
  for (const auto& node : topology.nodes) names.insert(short_host_name(node.name));
  return names;
}

// By its heading if it can be, since comparing every cell with the topology's names takes as long as the
// rest.
std::optional<std::size_t> host_column_of(const Table& table, const topology::Topology& topology,
                                          const NodeFinder& finder) {
  const auto headed = find_host_column(table, {});
  const auto names_a_node = [&](const auto& row) { return !finder.find(row[headed->index]).empty(); };
  if (headed && std::ranges::any_of(table.rows, names_a_node)) return headed->index;
  const auto matched = find_host_column(table, short_names(topology));
  return matched ? std::optional(matched->index) : std::nullopt;
}

class TableReader {
 public:
  TableReader(const Table& table, const std::string& path, const NodeFinder& finder, FleetHealth& health)
      : table_(table), path_(path), finder_(finder), health_(health) {}

  Result<void> read(const HealthColumns& columns, const TableReading& reading) {
    for (std::size_t row = 0; row < table_.rows.size(); ++row) {
      if (auto read = read_row(columns, table_.rows[row], reading.now); !read)
        return fail("{}:{}: {}", path_, table_.row_numbers[row], read.error().message);
    }
    if (!names_a_node_ && !strangers_.empty())
      return fail("{}: none of its hosts ({}) is in the topology; both must use the same names", path_,
                  folded({strangers_.begin(), strangers_.end()}, 60));
    warn_of_gaps(columns);
    apply_speeds(heading_key(reading.workload));
    return {};
  }

 private:
  using Unit = std::pair<std::size_t, std::optional<unsigned>>;  // a node, or one of its GPUs

  Result<void> read_row(const HealthColumns& columns, const std::vector<std::string>& cells, Time now) {
    const auto hosts = hosts_in_cell(cells[columns.host]);
    if (hosts.empty()) return fail("the row names no host");
    if (contains(hosts.front(), "["))
      return fail("\"{:.80}\" is no host list, or stands for too many hosts", hosts.front());
    if ((listed_ += hosts.size()) > kMostListedHosts)
      return fail("the table's host lists stand for more than {} names", with_commas(kMostListedHosts));
    const auto row = read_health_row(table_, columns, cells, now);
    if (!row) return fail(row.error());
    for (const std::string& host : hosts) {
      const auto nodes = finder_.find(host);
      if (nodes.empty() && strangers_.size() < topology::kMostNodes) strangers_.insert(host);
      for (const std::size_t node : nodes) apply(*row, node, row->has_state || columns.states.empty());
    }
    return {};
  }

  void apply(const HealthRow& row, std::size_t index, bool vouches) {
    NodeHealth& node = health_.nodes[index];
    names_a_node_ = true;
    node.is_vouched_for |= vouches;
    node.add_risk(row.risk);
    if (row.gpu) node.gpus.try_emplace(*row.gpu);
    for (const std::string& state : row.states) {
      if (!is_known_state(state)) odd_states_.insert(state);
      // Any fault of one GPU takes the node out, since tables often repeat the node's state on each row.
      if (row.gpu && state == kBusy) node.gpus[*row.gpu].busy = true;
      if (!row.gpu || state != kBusy) node.add_state(state);
    }
    for (const auto& [workload, speed] : row.speeds) {
      double& least = speeds_[{index, row.gpu}].emplace(workload, speed).first->second;
      least = std::min(least, speed);
      if (!workload.empty()) health_.workloads.insert(workload);
    }
  }

  // The class's own speed, else the general one, else the worst of the other classes.
  static double speed_for(const std::map<std::string, double>& speeds, const std::string& workload) {
    for (const std::string& key : {workload, std::string()}) {
      if (const auto found = speeds.find(key); found != speeds.end()) return found->second;
    }
    return std::ranges::min(speeds | std::views::values);
  }

  void apply_speeds(const std::string& workload) {
    for (const auto& [unit, speeds] : speeds_)
      health_.nodes[unit.first].add_speed(unit.second, speed_for(speeds, workload));
  }

  void warn_of_gaps(const HealthColumns& columns) {
    const auto warn = [&](const std::string& text) { health_.warnings.push_back(path_ + ": " + text); };
    if (columns.states.empty() && columns.flags.empty() && !columns.gpu)
      warn("no column is headed \"state\", so it keeps no node out");
    if (!strangers_.empty())
      warn(fmt::format("not in the topology: {}", folded({strangers_.begin(), strangers_.end()}, 100)));
    for (const std::string& state : odd_states_ | std::views::take(3))
      warn(fmt::format("\"{:.40}\" is no state that is known to be fit, so such nodes are left out", state));
  }

  const Table& table_;
  const std::string& path_;
  const NodeFinder& finder_;
  FleetHealth& health_;
  std::map<Unit, std::map<std::string, double>> speeds_;
  std::set<std::string> strangers_, odd_states_;
  std::size_t listed_ = 0;
  bool names_a_node_ = false;
};

}  // namespace

Result<void> add_health_table(const Table& table, const std::string& path, const TableReading& reading,
                              const topology::Topology& topology, FleetHealth& health) {
  health.warnings.insert(health.warnings.end(), table.warnings.begin(), table.warnings.end());
  health.has_source = true;
  const NodeFinder finder(topology);
  const auto host = host_column_of(table, topology, finder);
  const HealthColumns columns = health_columns(table, host.value_or(0));
  if (!host || columns.says_nothing())
    return fail(R"({}: expected columns headed "host", "state" and "speed", found {:.200})", path,
                join(table.columns, ", "));
  return TableReader(table, path, finder, health).read(columns, reading);
}

Result<void> add_health_file(const std::string& path, const TableReading& reading,
                             const topology::Topology& topology, FleetHealth& health) {
  const auto tables = read_tables(path);
  if (!tables) return fail(tables.error());
  const auto sheet = std::ranges::find_if(*tables, [](const Table& table) {
    return find_host_column(table, {}) && !health_columns(table, table.columns.size()).says_nothing();
  });
  return add_health_table(sheet == tables->end() ? tables->front() : *sheet, path, reading, topology, health);
}

}  // namespace backstay::placement
