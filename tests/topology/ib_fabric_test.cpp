#include <map>
#include <random>

#include "support/support.h"
#include "topology/outline.h"

namespace backstay::topology {
namespace {

using testing::HasSubstr;
using testing::StartsWith;

// Writes what ibnetdiscover would print.
class MadeFabric {
 public:
  void plug(const std::string& leaf, std::string_view description) {
    ports_[leaf] +=
        fmt::format("[1]\t\"H-{:016x}\"[1](1) \t\t# \"{}\" lid 1 4xNDR\n", ++adapters_, description);
  }
  void link(const std::string& a, const std::string& b) {
    ports_[a] += fmt::format("[2]\t\"S-{0}\"[2]\t\t# \"{0}\" lid 2 4xNDR\n", b);
    ports_[b] += fmt::format("[2]\t\"S-{0}\"[2]\t\t# \"{0}\" lid 2 4xNDR\n", a);
  }
  std::string text() const {
    std::string text;
    for (const auto& [name, ports] : ports_)
      text += fmt::format("Switch\t64 \"S-{0}\"\t\t# \"{0}\"\n{1}\n", name, ports);
    return text;
  }

 private:
  std::map<std::string, std::string> ports_;
  int adapters_ = 0;
};

// Two pods of two units of eight hosts, on four rails. `keep` says whether the next cable is there.
MadeFabric fat_tree(const std::function<bool()>& keep = [] { return true; }) {
  MadeFabric fabric;
  for (int rail = 0; rail < 4; ++rail) {
    for (int host = 0; host < 32; ++host) {
      if (keep())
        fabric.plug(fmt::format("leaf{}-{}", host / 8, rail), fmt::format("n{} mlx5_{}", host, rail));
    }
    for (int i = 0; i < 8; ++i) {
      const auto spine = fmt::format("spine{}-{}{}", i / 4, rail, i % 2);
      if (keep()) fabric.link(fmt::format("leaf{}-{}", i / 2, rail), spine);
      if (keep()) fabric.link(spine, fmt::format("core{}", i % 4));
    }
  }
  return fabric;
}

std::string bare(const MadeFabric& fabric) {
  return bare_outline(parse_topology(fabric.text(), "f").value());
}

std::string unit(int first) {
  return "(" + join(expand_host_list(fmt::format("n[{}-{}]", first, first + 7)).value(), ",") + ")";
}
std::string whole_tree() { return fmt::format("(({} {}) ({} {}))", unit(0), unit(8), unit(16), unit(24)); }

TEST(IbFabric, ReducesARailOptimisedFatTree) {
  EXPECT_EQ(bare(fat_tree()), whole_tree());
  EXPECT_EQ(warnings_of(fat_tree().text()), "");
}

TEST(IbFabric, BearsMissingCables) {
  std::mt19937 random(3);  // NOLINT(cert-msc32-c, cert-msc51-cpp)
  for (int round = 0; round < 30; ++round)
    EXPECT_EQ(bare(fat_tree([&] { return random() % 20 != 0; })), whole_tree()) << round;
}

TEST(IbFabric, BearsWrongCablesAndEmptyLeaves) {
  MadeFabric fabric = fat_tree();
  fabric.plug("leaf3-0", "n0 mlx5_9");
  fabric.link("leaf0-0", "spine1-00");
  for (int i = 0; i < 6; ++i) fabric.link(fmt::format("empty{}", i), "spine0-11");
  EXPECT_EQ(bare(fabric), whole_tree());
  EXPECT_THAT(warnings_of(fabric.text()), HasSubstr("n0 on leaf3-0"));
}

TEST(IbFabric, DoesNotTakeASpineWithAManagerForALeaf) {
  MadeFabric fabric = fat_tree();
  fabric.plug("spine0-00", "ufm mlx5_0");
  EXPECT_EQ(replace_all(bare(fabric), " (ufm)", ""), whole_tree());
  EXPECT_THAT(warnings_of(fabric.text()), HasSubstr("above the leaves: ufm on spine0-00"));
  EXPECT_THAT(warnings_of(fabric.text()), HasSubstr("are not compute nodes: ufm (1)"));
}

TEST(IbFabric, LeavesOutAdaptersThatNameNoOneHost) {
  MadeFabric fabric = fat_tree();
  for (const auto* leaf : {"leaf0-0", "leaf2-0"}) fabric.plug(leaf, "dgx HCA-1");
  fabric.plug("leaf1-0", "localhost.localdomain mlx5_0");
  fabric.plug("leaf1-0", "MT4129 ConnectX7   Mellanox Technologies");
  fabric.plug("core0", "Mellanox Technologies Aggregation Node");
  EXPECT_EQ(bare(fabric), whole_tree());
  EXPECT_THAT(warnings_of(fabric.text()), StartsWith("f: left out 4 adapters"));
}

TEST(IbFabric, KeepsHostsWhoseAdaptersAllHaveOneName) {
  MadeFabric fabric;
  for (const auto* host : {"n1", "n2", "n1", "n2"}) fabric.plug("leaf", host);
  EXPECT_EQ(outline(fabric.text()), "leaf(n1,n2)");
}

TEST(IbFabric, ReadsBothLayouts) {
  EXPECT_EQ(outline(read_topology("tests/fuzz/seeds/topology/ibnetdiscover.txt")),
            "core-S01(S-0000000000200001(n3) leaf1(n1,n2))");
  // With no spine, as in a dragonfly.
  EXPECT_EQ(outline(read_topology("tests/fuzz/seeds/topology/ports.txt")), "fabric(leaf1(n1) leaf2(n2))");
}

TEST(IbFabric, TellsOfAFileThatWasCut) {
  const auto text = read_file("tests/fuzz/seeds/topology/ibnetdiscover.txt").value();
  EXPECT_THAT(outline(text.substr(0, text.find(".example"))), StartsWith("f:4: this line of ibnetdiscover"));
  EXPECT_THAT(outline(replace_all(text, "\nSwitch\t8 \"S-0000000000200001", "vendid=0x2c9\nSw")),
              StartsWith("f:9: this line"));
  EXPECT_THAT(warnings_of(text.substr(0, text.find("\n\n"))), HasSubstr("lists no ports for core-S01"));
}

TEST(IbFabric, RefusesOneWithNoNames) {
  MadeFabric fabric;
  fabric.plug("leaf", "MT4123 ConnectX6 Mellanox Technologies");
  EXPECT_THAT(outline(fabric.text()), HasSubstr("no adapter's description names a host"));
}

}  // namespace
}  // namespace backstay::topology
