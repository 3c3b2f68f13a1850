#include "topology/writing.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "base/hosts.h"
#include "base/text.h"
#include "base/unicode.h"
#include "topology/forest.h"

namespace backstay::topology {
namespace {

// Slurm reads the digits at the end of a name as one number.
bool ends_in_number(std::string_view name) {
  constexpr std::size_t kMostDigits = 9;
  const std::size_t digits = name.size() - (name.find_last_not_of("0123456789") + 1);
  return digits > 0 && digits <= kMostDigits;
}

// Gives each domain a name that Slurm takes, and no two the same.
class SlurmNames {
 public:
  std::string of(const Domain& domain) {
    const std::string base = cleaned(domain.switches.empty() ? domain.name : domain.switches.front());
    std::string name = base.substr(0, kLongest);
    while (!is_alnum(name.back())) name.pop_back();
    std::size_t& copies = copies_[base.substr(0, kLongest - kSuffix)];
    while (!taken_.insert(name).second)
      name = fmt::format("{}_{}", base.substr(0, kLongest - kSuffix), ++copies + 1);
    return name;
  }

 private:
  static constexpr std::size_t kLongest = 64;
  static constexpr std::size_t kSuffix = 8;

  static std::string cleaned(std::string_view given) {
    std::string name;
    for (const char c : given) {
      if (is_alnum(c) || !name.empty()) name += is_alnum(c) || c == '.' || c == '-' ? c : '_';
    }
    return name.empty() ? "switch" : name;
  }

  std::set<std::string> taken_;
  std::map<std::string, std::size_t> copies_;
};

// What the line below it stands for, where its name does not say.
std::string origin_of(const Domain& domain, const std::string& name) {
  if (domain.switches.empty() && domain.name == name) return "";
  // The stop keeps a backslash from joining the next line to the comment.
  return fmt::format("# {} is {}.\n", name,
                     printable(domain.switches.empty() ? domain.name : join(domain.switches, ", ")));
}

// The blocks below a domain are a run of `blocks`.
struct BlockFinder {
  const Topology& topology;
  bool by_nvlink = false;
  std::vector<std::size_t> blocks;
  std::set<std::pair<std::size_t, std::size_t>> runs;
  std::vector<std::size_t> left_out;

  void visit(std::size_t i) {
    const Domain& domain = topology.domains[i];
    const std::size_t first = blocks.size();
    if (by_nvlink ? domain.kind == DomainKind::kNvlink : domain.children.empty()) {
      blocks.push_back(i);
    } else {
      std::ranges::copy(domain.nodes, std::back_inserter(left_out));
      for (const std::size_t child : domain.children) visit(child);
    }
    if (domain.kind != DomainKind::kGroup) runs.emplace(first, blocks.size());
  }

  // Whether the blocks that Slurm would combine at this size are those that share a domain.
  bool lines_up(std::size_t span) const {
    for (std::size_t first = 0; first < blocks.size(); first += span) {
      if (!runs.contains({first, std::min(first + span, blocks.size())})) return false;
    }
    return true;
  }
};

}  // namespace

std::string slurm_host_list(std::vector<std::string> names) {
  const auto others = std::ranges::stable_partition(names, ends_in_number);
  auto items = compress_host_list({names.begin(), others.begin()});
  items.insert(items.end(), others.begin(), others.end());
  return join(items, ",");
}

std::string tree_conf(const Topology& topology) {
  std::string text = "# For TopologyPlugin=topology/tree\n";
  SlurmNames namer;
  std::vector<std::string> names;
  for (const Domain& domain : topology.domains) {
    names.push_back(namer.of(domain));
    std::vector<std::string> members = node_names(topology, domain.nodes);
    for (const std::size_t child : domain.children) members.push_back(names[child]);
    text += fmt::format("{}SwitchName={} {}={}\n", origin_of(domain, names.back()), names.back(),
                        domain.children.empty() ? "Nodes" : "Switches", slurm_host_list(std::move(members)));
  }
  return text;
}

BlockConf block_conf(const Topology& topology) {
  BlockFinder finder{
      .topology = topology,
      .by_nvlink = std::ranges::count(topology.domains, DomainKind::kNvlink, &Domain::kind) > 0};
  for (const std::size_t root : roots_of(topology)) finder.visit(root);
  BlockConf conf{.text = "# For TopologyPlugin=topology/block\n",
                 .left_out = node_names(topology, finder.left_out)};
  SlurmNames namer;
  std::size_t base = topology.nodes.size();
  for (const std::size_t block : finder.blocks) {
    const auto name = namer.of(topology.domains[block]);
    const auto nodes = node_names(topology, nodes_below(topology, block));
    conf.text += fmt::format("{}BlockName={} Nodes={}\n", origin_of(topology.domains[block], name), name,
                             slurm_host_list(nodes));
    base = std::min(base, nodes.size());
  }
  conf.text += fmt::format("BlockSizes={}", base);
  for (std::size_t span = 2; span / 2 < finder.blocks.size(); span *= 2) {
    if (finder.lines_up(span)) conf.text += fmt::format(",{}", base * span);
  }
  conf.text += '\n';
  return conf;
}

}  // namespace backstay::topology
