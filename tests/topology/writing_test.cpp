#include "topology/writing.h"

#include <random>

#include "cli/topology.h"
#include "support/support.h"
#include "topology/outline.h"

namespace backstay::topology {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

// With names that Slurm would not take, and that repeat.
std::size_t grow(Topology& draft, std::mt19937& random, unsigned levels) {
  const std::array<std::string, 8> names{"",     "leaf",  "leaf_2", "a b\\",
                                         "s[1]", "-#=\n", "s007",   std::string(70, '9')};
  Domain domain{.name = names.at(random() % names.size())};
  for (auto count = 1 + random() % 4; count > 0; --count) {
    if (levels > 0) {
      domain.children.push_back(grow(draft, random, random() % levels));
      continue;
    }
    domain.nodes.push_back(draft.nodes.size());
    draft.nodes.push_back({.name = fmt::format("n{:0{}}{}", draft.nodes.size(), 1 + random() % 3,
                                               random() % 4 == 0 ? "-ib" : "")});
  }
  return add_domain(draft, std::move(domain));
}

TEST(TreeConf, OfAnyForestIsReadBackTheSame) {
  std::mt19937 random(5);  // NOLINT(cert-msc32-c, cert-msc51-cpp)
  for (int round = 0; round < 200; ++round) {
    Topology draft;
    for (auto roots = 1 + random() % 2; roots > 0; --roots) grow(draft, random, random() % 5);
    const Topology forest = finish_forest(draft, "made").value();
    const auto read = parse_topology(tree_conf(forest), "f");
    ASSERT_TRUE(read) << read.error().message;
    ASSERT_EQ(bare_outline(*read), bare_outline(forest)) << tree_conf(forest);
  }
}

TEST(SlurmHostList, PutsNothingAfterARange) {
  EXPECT_EQ(slurm_host_list({"n1-ib", "n2", "n2-ib", "n1"}), "n[1-2],n1-ib,n2-ib");
}

TEST(BlockConf, GivesTheSizesAtWhichBlocksLineUp) {
  std::string text = "# For TopologyPlugin=topology/block\n";
  for (int i = 0; i < 10; ++i) text += fmt::format("BlockName=b{0} Nodes=r{0}n[1-3]\n", i);
  for (const auto* sizes : {"BlockSizes=3\n", "BlockSizes=3,12\n", "BlockSizes=3,6,24\n"})
    EXPECT_EQ(block_conf(parse_topology(text + sizes, "f").value()).text, text + sizes);
}

Outcome run_topology(std::vector<std::string> words) {
  words.insert(words.begin(), "topology");
  return run({topology_command()}, words);
}

std::string seed(const std::string& name) { return "tests/fuzz/seeds/" + name; }

TEST(TopologyCommand, WritesNvlinkDomainsAsBlocks) {
  const auto outcome = run_topology({seed("topology/nodes.json"), "--format", "blocks"});
  EXPECT_THAT(outcome.out, HasSubstr("\nBlockName=c.1 Nodes=n[1-2]\nBlockSizes=2\n"));
  EXPECT_THAT(outcome.err, HasSubstr("in no block: n3"));
}

TEST(TopologyCommand, ShowsANetwork) {
  EXPECT_THAT(run_topology({seed("topology/nodes.yaml")}).out, HasSubstr("not Ready: n2"));
  const Json json = run_topology({seed("topology/topology.yaml"), "--topology-name", "fat", "--json"}).json();
  EXPECT_EQ(json["schema"].text, "backstay.topology/1");
  EXPECT_THAT(texts(json["domains"].items.at(1)["nodes"]), ElementsAre("n3", "n4"));
  EXPECT_EQ(json["domains"].items.at(1)["parent"].text, "2");
}

TEST(TopologyCommand, ShortensALargeTree) {
  const Scratch scratch;
  std::string text = "SwitchName=top Switches=s[1-100]\n";
  for (int i = 1; i <= 100; ++i) text += fmt::format("SwitchName=s{0} Nodes=n{0}\n", i);
  EXPECT_THAT(run_topology({scratch.write("large", text)}).out, HasSubstr("and 76 more"));
}

TEST(TopologyCommand, ShowsANode) {
  EXPECT_THAT(run_topology({seed("layout/matrix.txt")}).out, HasSubstr("mlx5_3 (NODE)"));
  const Json gpu = run_topology({seed("layout/matrix.txt"), "--json"}).json()["gpus"].items.at(0);
  EXPECT_EQ(gpu["numa_node"].text, "3");
  EXPECT_THAT(texts(gpu["to_gpus"]), ElementsAre("X", "NV", "SYS"));
  EXPECT_EQ(run_topology({seed("layout/matrix.txt"), "--format", "conf"}).status, 2);
}

TEST(TopologyCommand, ReadsRealClusters) {
  SKIP_WITHOUT_CORPUS();
  const std::vector<std::pair<std::string, std::string>> files{
      {"cluster/topology/nstda-tara.conf", "10 nodes in 4 leaves; 2 levels"},
      {"cluster/topology/topograph-block.conf", "96 nodes in 12 leaves; 4 levels"},
      {"cluster/topology/topograph-tree.conf", "96 nodes in 12 leaves; 3 levels"},
      {"cluster/topology/ibnetdiscover-ndr-dgx.out", "120 nodes in 8 leaves; 2 levels"},
      {"health/ibnetdiscover/ib_traffic_topo_aware_ibnetdiscover.txt", "10 nodes in 5 leaves; 3 levels"},
      {"health/topo-m/1xh100-raw.txt", "1 GPU and 0 NICs on 1 NUMA node"}};
  for (const auto& [name, summary] : files) EXPECT_THAT(run_topology({corpus(name)}).out, HasSubstr(summary));
  EXPECT_EQ(run_topology({corpus("cluster/topology/ibnetdiscover-bad.out")}).status, 2);
}

}  // namespace
}  // namespace backstay::topology
