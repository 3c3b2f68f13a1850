#include "topology/node_layout.h"

#include "base/text.h"
#include "support/support.h"

namespace backstay::topology {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::StartsWith;

std::string layout_seed(const std::string& name) {
  return read_file("tests/fuzz/seeds/layout/" + name).value();
}

// "0:0+2 | 1@0:1,0/2,4 | mlx5_0@0": NUMA nodes with their cores, GPUs with their distances, and NICs.
std::string summary(std::string_view text) {
  const auto layout = parse_node_layout(text, "f");
  if (!layout) return layout.error().message;
  const auto at = [&](std::optional<std::size_t> numa) {
    return numa ? std::to_string(layout->numas.at(*numa).id) : "?";
  };
  std::string out;
  for (const auto& numa : layout->numas) {
    std::vector<std::string> cores;
    cores.reserve(numa.cores.size());
    for (const auto& core : numa.cores) cores.push_back(fmt::format("{}", fmt::join(core, "+")));
    out += fmt::format("{}:{} ", numa.id, join(cores, ","));
  }
  out += "|";
  for (const auto& gpu : layout->gpus) {
    out += fmt::format(" {}@{}:{}/{}", gpu.index, at(gpu.numa), fmt::join(gpu.gpu_distances, ","),
                       fmt::join(gpu.nic_distances, ","));
  }
  out += " |";
  for (const auto& nic : layout->nics) out += fmt::format(" {}@{}", nic.name, at(nic.numa));
  return out;
}

TEST(GpuMatrix, IsReadAsPrintedOrPasted) {
  const auto raw = layout_seed("matrix.txt");
  const auto pasted = "$ nvidia-smi topo -m\n" + replace_all(replace_all(raw, "\t", "   "), "\x1B", "");
  for (const auto& text :
       {raw, pasted, replace_all(raw, "\n", "\r\n"), replace_all(raw, "\tGPU1\tGPU2\t", "GPU1GPU2")}) {
    EXPECT_EQ(summary(text),
              "1:4,5 3:0+8,1+9 | 0@3:0,1,6/2,6,6 1@3:1,0,6/3,6,6 2@1:6,6,0/6,5,6 | mlx5_0@3 mlx5_3@1 "
              "mlx5_bond_0@?");
  }
}

TEST(GpuMatrix, OfOldDriversNamesNicsAndGivesNoNumaNodes) {
  const std::string text =
      "\tGPU0\tGPU1\tmlx4_0\tCPU Affinity\nGPU0\t X \tSOC\tSOC\t2-3\nGPU1\tSOC\t X \tPHB\t0-1\n";
  EXPECT_EQ(summary(text), "0:0,1 1:2,3 | 0@1:0,6/6 1@0:6,0/4 | mlx4_0@0");
  EXPECT_THAT(parse_node_layout(text, "f")->warnings, ElementsAre(HasSubstr("no NUMA affinity")));
}

TEST(GpuMatrix, MayLackAffinities) {
  const std::string start = "\tGPU0\tCPU Affinity\tNUMA Affinity\tGPU NUMA ID\nGPU0\t X \t";
  EXPECT_EQ(summary(start + "N/A\tN/A\t\tN/A"), "| 0@?:0/ |");
  EXPECT_EQ(summary(start + "\t1\t\tN/A"), "| 0@?:0/ |");
  EXPECT_EQ(summary(start + "0-1\t\t\tN/A"), "0:0,1 | 0@0:0/ |");
  EXPECT_EQ(summary(start + "0-1\t8,252-255\t\tN/A"), "8:0,1 | 0@8:0/ |");
}

TEST(GpuMatrix, ThatIsDamagedGetsItsLine) {
  const auto text = layout_seed("matrix.txt");
  EXPECT_THAT(summary(replace_all(text, "X \tSYS\tPXB", "X \tPXB")),
              StartsWith("f:3: expected the link from GPU1 to NIC2"));
  EXPECT_THAT(summary(replace_all(text, "4-5", "4-4000000000")), StartsWith("f:4: expected an affinity"));
  EXPECT_EQ(summary(text.substr(0, text.find("\nGPU2"))), "f:3: there is no row for GPU2");
}

TEST(Hwloc, GivesCoresGpusAndNics) {
  EXPECT_EQ(summary(layout_seed("hwloc.xml")), "0:0+2 1:1+3 | 0@1:0,1/6,6 1@0:1,0/2,4 | mlx5_0@0 eth0@0");
}

TEST(Hwloc, NumbersGpusByBusWithoutTheDriver) {
  const auto text =
      replace_all(replace_all(layout_seed("hwloc.xml"), "nvml", "card"), "NVLinkBandwidth", "other");
  EXPECT_THAT(summary(text), HasSubstr("| 0@0:0,6/2,4 1@1:6,0/6,6 |"));
}

TEST(Hwloc, ReadsVersionsOneAndThree) {
  EXPECT_EQ(summary(R"(<topology><object type="Machine">
      <object type="NUMANode" os_index="0"><object type="Socket"><object type="PU" os_index="0"/></object></object>
      <object type="NUMANode" os_index="1"><object type="PU" os_index="1"/>
        <object type="PCIDev" pci_type="0380 [1002:740c]"/></object>
      <object type="PCIDev"><object type="OSDev" name="mlx4_0" osdev_type="3"/></object></object></topology>)"),
            "0:0 1:1 | 0@1:0/6 | mlx4_0@?");
  auto text = replace_all(layout_seed("hwloc.xml"), "\"2.0\"", "\"3.0\"");
  text = replace_all(replace_all(text, "osdev_type=\"3\"", "osdev_type=\"48\""), "osdev_type=\"2\"",
                     "osdev_type=\"16\"");
  EXPECT_EQ(summary(replace_all(text, "gp_index=\"", "id=\"obj")), summary(layout_seed("hwloc.xml")));
}

TEST(Hwloc, ThatIsDamagedGetsItsLine) {
  const auto text = layout_seed("hwloc.xml");
  EXPECT_THAT(summary(text.substr(0, text.find("bridge_type"))), StartsWith("f:8: not valid XML"));
  EXPECT_EQ(summary(replace_all(text, "\"PU\" os_index=\"2\"", "\"PU\"")), "f:7: a PU has no valid os_index");
  EXPECT_THAT(summary("<system/>"), HasSubstr("not hwloc's"));
}

TEST(Hwloc, ReadsRealMachines) {
  SKIP_WITHOUT_CORPUS();
  const std::vector<std::pair<std::string, std::array<std::size_t, 3>>> machines{
      {"192em64t-24n8c2t", {24, 0, 7}},
      {"24em64t-2n6c2t-pci", {2, 3, 3}},
      {"32em64t-2n8c2t-pci-wholeio", {2, 3, 3}},
      {"96em64t-4n4d3ca2co-pci", {4, 0, 8}},
      {"nvidia-dgx-gb10", {1, 0, 0}},
      {"nvidiaDGX2", {2, 16, 0}},
      {"power8gpudistances", {2, 4, 0}}};
  for (const auto& [name, counts] : machines) {
    const auto layout = read_node_layout(corpus("health/hwloc/" + name + ".xml")).value();
    EXPECT_EQ((std::array{layout.numas.size(), layout.gpus.size(), layout.nics.size()}), counts) << name;
  }
}

}  // namespace
}  // namespace backstay::topology
