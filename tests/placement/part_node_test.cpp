#include "placement/part_node.h"

#include "placement/fleets.h"

namespace backstay::placement {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

// Two sockets, each with two PCIe switches. The first switch of each has two GPUs and the second one.
constexpr std::string_view kLayout =
    "\tGPU0\tGPU1\tGPU2\tGPU3\tGPU4\tGPU5\tmlx5_0\tmlx5_1\tmlx5_2\tmlx5_3\tCPU Affinity\tNUMA Affinity\n"
    "GPU0\t X \tNODE\tPIX\tSYS\tSYS\tSYS\tPIX\tNODE\tSYS\tSYS\t0-11\t0\n"
    "GPU1\tNODE\t X \tNODE\tSYS\tSYS\tSYS\tNODE\tPIX\tSYS\tSYS\t0-11\t0\n"
    "GPU2\tPIX\tNODE\t X \tSYS\tSYS\tSYS\tPIX\tNODE\tSYS\tSYS\t0-11\t0\n"
    "GPU3\tSYS\tSYS\tSYS\t X \tPIX\tNODE\tSYS\tSYS\tPIX\tNODE\t12-23\t1\n"
    "GPU4\tSYS\tSYS\tSYS\tPIX\t X \tNODE\tSYS\tSYS\tPIX\tNODE\t12-23\t1\n"
    "GPU5\tSYS\tSYS\tSYS\tNODE\tNODE\t X \tSYS\tSYS\tNODE\tPIX\t12-23\t1\n";

Outcome place_part(std::string_view rows, std::string_view flags) {
  const Scratch scratch;
  return place_on("SwitchName=s Nodes=n[1-2]\n",
                  "host,gpu,state,speed\nn[1-2],,healthy,\n" + std::string(rows),
                  fmt::format("--nodes 1 --layout {} --json {}", scratch.write("topo.txt", kLayout), flags));
}

// "n1 0,2"
std::string picked(std::string_view rows, std::string_view flags) {
  const Outcome outcome = place_part(rows, flags);
  if (outcome.status != 0) return outcome.err;
  const Json member = outcome.json()["members"].items.at(0);
  return member["host"].text + " " + join(texts(member["gpus"]), ",");
}

TEST(PartNode, TakesNeighbouringGpusWithTheirCoresAndAdapter) {
  const Json member = place_part("", "--gpus-per-node 2").json()["members"].items.at(0);
  EXPECT_THAT(texts(member["gpus"]), ElementsAre("0", "2"));
  EXPECT_THAT(texts(member["numa_nodes"]), ElementsAre("0"));
  EXPECT_EQ(join(texts(member["cpus"]), ","), "0,1,2,3,8,9,10,11");
  EXPECT_THAT(texts(member["nics"]), ElementsAre("mlx5_0"));
}

TEST(PartNode, KeepsTheThreadsOfACoreTogether) {
  const auto layout = topology::parse_node_layout(replace_all(kLayout, "0-11", "0-2,24-26"), "topo").value();
  EXPECT_THAT(surroundings_of(layout, std::vector{1U}).cpus, ElementsAre(1, 25));
}

TEST(PartNode, FillsANodeAndASocketThatArePartlyUsed) {
  EXPECT_EQ(picked("n2,5,busy\n", "--gpus-per-node 2"), "n2 3,4");
}

TEST(PartNode, GoesToAnotherNodeSoonerThanSpanSockets) {
  const std::string_view rows = "n1,0,busy\nn1,3,busy\n";
  EXPECT_EQ(picked(rows, "--gpus-per-node 3"), "n2 0,1,2");
  EXPECT_THAT(place_part(rows, "--gpus-per-node 3 --free n1").out, HasSubstr("No one NUMA node has enough"));
  EXPECT_EQ(place_part("", "--gpus-per-node 4").json()["cost"]["numa"].text, "0");
}

TEST(PartNode, SpansSocketsSoonerThanTakeALaggard) {
  const std::string_view rows = "n[1-2],0,,0.7\nn[1-2],5,,0.8\n";
  EXPECT_EQ(picked(rows, "--gpus-per-node 3"), "n1 1,3,4");
  EXPECT_EQ(picked(rows, "--gpus-per-node 1 --tolerant"), "n1 0");
  EXPECT_EQ(picked(rows, "--gpus-per-node 1 --tolerant --min-speed 0.75"), "n1 5");
}

TEST(PartNode, LeavesOutTheWholeNodeOfAQuarantinedGpu) {
  EXPECT_EQ(picked("n1,5,quarantined\n", "--gpus-per-node 1"), "n2 0");
}

TEST(PartNode, TakesANodeWithNoRowsForItsGpusToBeLikeTheOthers) {
  EXPECT_EQ(chosen("host,gpu,speed\nn01,0,0.5\nn[02-16],,1\n", "--nodes 1 --gpus-per-node 1"), "n02");
}

TEST(PartNode, SaysWhatIsMissing) {
  EXPECT_THAT(picked("n1,6,busy\n", "--gpus-per-node 1"), HasSubstr("the layout has no GPU 6"));
  EXPECT_THAT(picked("", "--gpus-per-node 7"), HasSubstr("its layout has 6"));
  EXPECT_THAT(picked("n[1-2],1,busy\n", "--gpus-per-node 6"), HasSubstr("2 short of free GPUs"));
  EXPECT_THAT(chosen("", "--nodes 1 --gpus-per-node 2"), HasSubstr("give a node's --layout"));
}

TEST(PartNode, KeepsEightOfARealMachinesSixteenOnOneSocket) {
  SKIP_WITHOUT_CORPUS();
  const auto layout = topology::read_node_layout(corpus("health/hwloc/nvidiaDGX2.xml")).value();
  std::vector<FreeGpu> free;
  free.reserve(layout.gpus.size());
  for (const auto& gpu : layout.gpus) free.push_back({gpu.index, gpu.index == 3 ? 0.95 : 1});
  const GpuPick pick = pick_gpus(layout, free, 8, false).value_or(GpuPick{});
  EXPECT_THAT(pick.gpus, ElementsAre(8, 9, 10, 11, 12, 13, 14, 15));
  EXPECT_THAT(surroundings_of(layout, pick.gpus).numa_nodes, ElementsAre(1));
}

}  // namespace
}  // namespace backstay::placement
