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
constexpr std::size_t kMostListedHosts = 2'000'000;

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

// A row that was taken for a title or a footer may be the one that quarantines a node.
Result<void> check_skipped(const Table& table, const std::string& path, const NodeFinder& finder) {
  for (const auto& [number, cell] : table.skipped) {
    const auto hosts = hosts_in_lists(cell.substr(0, cell.find(' '))).value_or(std::vector<std::string>());
    if (std::ranges::any_of(hosts, [&](const std::string& host) { return !finder.find(host).empty(); }))
      return fail(
          "{}:{}: \"{:.40}\" names a node, but is no row of the table; give each table its own --health",
          path, number, cell);
  }
  return {};
}

// "n007.example.org" gives "n7".
std::string without_padding(std::string_view host) {
  std::string name;
  for (const char c : short_host_name(host)) {
    const bool is_padding = name.ends_with('0') && (name.size() == 1 || !is_digit(name[name.size() - 2]));
    if (is_padding && is_digit(c)) name.pop_back();
    name += c;
  }
  return name;
}

// Less is more telling: a speed of the class that was asked for, then a general one, then any other.
using RankedSpeed = std::pair<int, double>;

std::optional<RankedSpeed> speed_in(const HealthRow& row, const std::string& wanted) {
  std::optional<RankedSpeed> best;
  for (const auto& [workload, speed] : row.speeds) {
    const RankedSpeed one(workload == wanted ? 0 : 2 - static_cast<int>(workload.empty()), speed);
    best = std::min(one, best.value_or(one));
  }
  return best;
}

class TableReader {
 public:
  TableReader(const Table& table, const std::string& path, const NodeFinder& finder, FleetHealth& health)
      : table_(table), path_(path), finder_(finder), health_(health), speeds_(health.nodes.size()) {}

  Result<void> read(const HealthColumns& columns, const TableReading& reading) {
    const TableReading keyed{heading_key(reading.workload), reading.now};
    for (std::size_t row = 0; row < table_.rows.size(); ++row) {
      if (auto read = read_row(columns, row, keyed); !read)
        return fail("{}:{}: {}", path_, table_.row_numbers[row], read.error().message);
    }
    if (!names_a_node_ && !strangers_.empty())
      return fail("{}: none of its hosts ({}) is in the topology; both must use the same names", path_,
                  folded({strangers_.begin(), strangers_.end()}, 60));
    for (std::size_t node = 0; node < speeds_.size(); ++node) {
      for (const auto& [gpu, speed] : speeds_[node]) health_.nodes[node].add_speed(gpu, speed.second);
    }
    if (auto checked = check_padding(); !checked) return checked;
    warn_of_columns(columns);
    warn_of_rows();
    return {};
  }

 private:
  Result<std::vector<std::size_t>> nodes_in(const std::string& cell) {
    const auto hosts = hosts_in_lists(is_blank_cell(cell) ? "" : cell);
    if (!hosts) return fail("\"{:.80}\" is no host list, or stands for too many hosts", cell);
    if (hosts->empty()) return fail("the row names no host");
    std::vector<std::size_t> nodes;
    for (const std::string& host : *hosts) {
      const auto found = finder_.find(host);
      listed_ += std::max<std::size_t>(found.size(), 1);
      if (listed_ > kMostListedHosts)
        return fail("the table's host lists stand for more than {} names", with_commas(kMostListedHosts));
      if (found.empty() && strangers_.size() < topology::kMostNodes) strangers_.insert(host);
      nodes.insert(nodes.end(), found.begin(), found.end());
    }
    names_a_node_ |= !nodes.empty();
    return nodes;
  }

  Result<void> read_row(const HealthColumns& columns, std::size_t place, const TableReading& reading) {
    const auto cells = with_decimals_rejoined(table_, columns, place);
    if (!cells) return fail(cells.error());
    const auto nodes = nodes_in((*cells)[columns.host]);
    if (!nodes) return fail(nodes.error());
    const auto row = read_health_row(table_, columns, *cells, reading.now);
    if (!row) return fail(row.error());
    note_words(*row);
    const auto speed = speed_in(*row, reading.workload);
    for (const std::size_t node : *nodes) {
      apply(*row, row->has_state || columns.states.empty(), health_.nodes[node]);
      if (!speed) continue;
      RankedSpeed& kept = speeds_[node].try_emplace(row->gpu, *speed).first->second;
      kept = std::min(kept, *speed);
    }
    return {};
  }

  static void apply(const HealthRow& row, bool vouches, NodeHealth& node) {
    node.is_vouched_for |= vouches;
    node.doubt.add(row.doubt);
    if (row.gpu) node.gpus.try_emplace(*row.gpu);
    for (const std::string& state : row.states) {
      // Any fault of one GPU takes the node out, since tables often repeat the node's state on each row.
      if (row.gpu && state == kBusy) node.gpus[*row.gpu].busy = true;
      if (!row.gpu || state != kBusy) node.add_state(state);
    }
  }

  void note_words(const HealthRow& row) {
    for (const std::string& state : row.states) {
      if (!is_known_state(state)) odd_states_.insert(state);
    }
    for (const auto& [workload, speed] : row.speeds) {
      if (!workload.empty()) health_.workloads.insert(workload);
    }
  }

  // A row that was meant to keep n01 out must not pass for one about some other host, n1.
  Result<void> check_padding() const {
    std::map<std::string, std::string_view> unpadded;
    for (const std::string& host : strangers_) unpadded.emplace(without_padding(host), host);
    for (std::size_t node = 0; node < health_.nodes.size() && !unpadded.empty(); ++node) {
      const std::string& name = finder_.name_of(node);
      const auto twin = unpadded.find(without_padding(name));
      if (twin != unpadded.end() && short_host_name(twin->second) != short_host_name(name))
        return fail("{}: it has {} where the topology has {}; both must use the same names", path_,
                    twin->second, name);
    }
    return {};
  }

  void warn(const std::string& text) { health_.warnings.push_back(path_ + ": " + text); }

  void warn_of_columns(const HealthColumns& columns) {
    const auto is_of_health = [](const HealthColumns::Flag& flag) { return flag.state != kBusy; };
    if (columns.states.empty() && std::ranges::none_of(columns.flags, is_of_health))
      warn("no column is headed \"state\", so faulty nodes may be missed");
    if (columns.speeds.empty() && !columns.others.empty())
      warn(fmt::format(R"(no column is headed "speed", and "{}" is ignored)",
                       table_.columns[columns.others[0]]));
  }

  void warn_of_rows() {
    if (!strangers_.empty())
      warn(fmt::format("not in the topology: {}", folded({strangers_.begin(), strangers_.end()}, 100)));
    for (const std::string& state : odd_states_ | std::views::take(3))
      warn(fmt::format("\"{:.40}\" is no state that is known to be fit", state));
  }

  const Table& table_;
  const std::string& path_;
  const NodeFinder& finder_;
  FleetHealth& health_;
  std::vector<std::map<std::optional<unsigned>, RankedSpeed>> speeds_;  // of each node, and of its GPUs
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
  if (auto checked = check_skipped(table, path, finder); !checked) return checked;
  return TableReader(table, path, finder, health).read(columns, reading);
}

Result<void> add_health_file(const std::string& path, const TableReading& reading,
                             const topology::Topology& topology, FleetHealth& health) {
  const auto tables = read_tables(path);
  if (!tables) return fail(tables.error());
  const auto is_of_health = [](const Table& table) {
    return find_host_column(table, {}) && !health_columns(table, table.columns.size()).says_nothing();
  };
  if (std::ranges::count_if(*tables, is_of_health) > 1)
    health.warnings.push_back(path + ": several sheets tell of health, and only the first is read");
  const auto sheet = std::ranges::find_if(*tables, is_of_health);
  return add_health_table(sheet == tables->end() ? tables->front() : *sheet, path, reading, topology, health);
}

}  // namespace backstay::placement
