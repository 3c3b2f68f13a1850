#include "support/support.h"
#include "topology/outline.h"

namespace backstay::topology {
namespace {

using testing::HasSubstr;
using testing::StartsWith;

// Nodes n1, n2 and so on, each with a value for each key; "-" for none.
std::string node_list(const std::vector<std::string>& keys, const std::vector<std::string>& rows) {
  std::vector<std::string> items;
  for (const std::string& row : rows) {
    std::vector<std::string> labels;
    for (std::size_t i = 0; const auto value : split(row, ' ')) {
      if (value != "-") labels.push_back(fmt::format(R"("{}": "{}")", keys.at(i), value));
      ++i;
    }
    items.push_back(fmt::format(R"({{"metadata": {{"name": "n{}", "labels": {{{}}}}}}})", items.size() + 1,
                                join(labels, ",")));
  }
  return fmt::format("{{\"items\": [\n{}]}}", join(items, ",\n"));
}

std::string with_cliques(const std::vector<std::string>& rows) {
  return node_list(
      {"network.topology.nvidia.com/spine", "network.topology.nvidia.com/leaf", "nvidia.com/gpu.clique"},
      rows);
}

TEST(NodeLabels, AreTheSameInJsonAndYaml) {
  for (const std::string format : {"json", "yaml"}) {
    const auto read = read_topology("tests/fuzz/seeds/topology/nodes." + format);
    ASSERT_EQ(outline(read), "all(s(c.1(1(n1) 2(n2))) unlabelled(n3))") << format;
    EXPECT_EQ(read->nodes[0].unavailable, "cordoned, held by backstay (quarantined)");
    EXPECT_EQ(read->nodes[1].unavailable, "not Ready");
    EXPECT_EQ(read->nodes[2].unavailable, "");
    EXPECT_EQ(read->domains[read->nodes[2].leaf].kind, DomainKind::kFlat);
    EXPECT_THAT(read->warnings.at(0), HasSubstr("no label network.topology.nvidia.com/leaf on n3"));
  }
}

TEST(NodeLabels, OfEachFamilyGiveLevels) {
  const std::vector<std::vector<std::string>> families{
      {"fabric.topograph.run/tier-1", "fabric.topograph.run/tier-0"},
      {"network.topology.nvidia.com/core", "network.topology.nvidia.com/leaf"},
      {"topology.k8s.aws/network-node-layer-2", "topology.k8s.aws/network-node-layer-3"},
      {"cloud.google.com/gce-topology-block", "cloud.google.com/gce-topology-subblock"},
      {"oci.oraclecloud.com/host.network_block_id", "oci.oraclecloud.com/host.rack_id"},
      {"topology.kubernetes.io/zone", "topology.k8s.aws/capacity-block-id"},
      {"topology.kubernetes.io/region", "topology.k8s.aws/ultraserver-id"},
      {"accelerator.topograph.run/domain", "accelerator.topograph.run/sub-domain"}};
  for (const auto& keys : families)
    EXPECT_EQ(outline(node_list(keys, {"a x", "a y", "b z", "a x"})), "all(a(x(n1,n4) y(n2)) b(z(n3)))")
        << keys[1];
}

TEST(NodeLabels, MayBeGivenAndCountByTheirWholePath) {
  const auto text = node_list({"row", "rack", "kubernetes.io/hostname"}, {"a 1 h1", "b 1 h2", "a - h3"});
  EXPECT_EQ(outline(text, {.labels = {"row", "rack", "kubernetes.io/hostname"}}),
            "all(a(1(n1) a-other(n3)) b(1(n2)))");
  EXPECT_EQ(outline(text, {.labels = {"shelf"}}), "f: no node has the label \"shelf\"");
  EXPECT_EQ(outline(text), "all(n1,n2,n3)");
  EXPECT_THAT(warnings_of(text), HasSubstr("--topology-labels"));
}

TEST(NvlinkDomains, GoWhereTheyNest) {
  EXPECT_EQ(outline(with_cliques({"s a x", "s a y", "s a x", "s a -"})), "s(a(x(n1,n3) y(n2) a-other(n4)))");
  EXPECT_EQ(outline(with_cliques({"s a x", "s b x", "s c y"})), "s(x(a(n1) b(n2)) c(y(n3)))");
  EXPECT_EQ(outline(with_cliques({"s a x", "t b x"})), "x(s(a(n1)) t(b(n2)))");
  EXPECT_EQ(outline(with_cliques({"s a x", "- - x", "s b y"})), "s(a(x(n1,n2)) b(y(n3)))");
}

TEST(NvlinkDomains, AreSplitWhereTheyCross) {
  const auto text = with_cliques({"s a x", "s b x", "s b y"});
  EXPECT_EQ(outline(text), "s(a(x(n1)) b(x(n2) y(n3)))");
  EXPECT_THAT(warnings_of(text), HasSubstr("are split at them: x"));
}

TEST(NodeObjects, MayComeAloneOrInTurn) {
  const std::string node = R"({"kind": "Node", "metadata": {"name": "n1"}})";
  const auto second = replace_all(node, "n1", "n2");
  EXPECT_EQ(outline(node), "all(n1)");
  EXPECT_EQ(outline(node + "\n" + second + "\n"), "all(n1,n2)");
  EXPECT_EQ(outline("[" + second + "," + node + "]"), "all(n1,n2)");
  EXPECT_EQ(outline("---\nmetadata:\n  name: n1\n---\n" + second), "all(n1,n2)");
}

TEST(NodeObjects, ThatAreWrongGetTheirLine) {
  const auto text = node_list({}, {"-", "-"});
  EXPECT_EQ(outline(replace_all(text, "n2", "n1")),
            "f:3: node \"n1\" is listed twice; the first is on line 2");
  EXPECT_THAT(outline(replace_all(text, "n2", "")), StartsWith("f:3: expected a node's name"));
  EXPECT_THAT(outline(text.substr(0, text.size() - 9)), StartsWith("f:3: not valid JSON"));
  EXPECT_THAT(outline("items:\n- kind: Pod\n  metadata:\n    name: p"),
              StartsWith("f:2: expected a Node, found a Pod"));
  EXPECT_THAT(outline("items:\n- metadata:\n    name n1"), StartsWith("f:3: expected \"key: value\""));
  EXPECT_EQ(outline(R"({"kind": "List", "items": []})"), "f: names no nodes");
}

}  // namespace
}  // namespace backstay::topology
