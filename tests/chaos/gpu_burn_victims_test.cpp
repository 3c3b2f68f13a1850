#include "chaos/gpu_node.h"
#include "chaos/processes.h"

namespace backstay::chaos {
namespace {

// A stand-in for gpu_burn, which prints its line only once the test has made the file "go".
Fault waiting_burn(const GpuNode& node, const Workload& job = {}) {
  node.add_program("gpu_burn", R"(until test -e "$HERE/go"; do sleep 0.02; done
echo "9.0%  proc'd: 42 (1 Gflop/s)   errors: 0   temps: 61 C"; touch "$HERE/done"; exec sleep 600)");
  return fault_of("gpu-burn.compute", {{"gpu", "3"}, {"program", "gpu_burn"}}, job);
}

Hits hits_after_work(GpuNode& node) {
  node.scratch.write("go", "");
  EXPECT_TRUE(eventually([&] { return read_file(node.scratch.path("done")).has_value(); }));
  return node.end().hits.value_or(Hits());
}

TEST(GpuBurn, HitsNothingOnAGpuThatOnlyTheLoadUses) {
  GpuNode node("gpu 2 process 11");
  ASSERT_EQ(node.refusal(waiting_burn(node)), "");
  node.steer("gpu 3 process 4242");
  const Hits hits = hits_after_work(node);
  EXPECT_EQ(hits.count, 0);
  EXPECT_EQ(hits.detail, "The load did 42 matrix products.");
}

TEST(GpuBurn, HitsNothingBeforeTheLoadWorks) {
  GpuNode node("gpu 3 process 11");
  ASSERT_EQ(node.refusal(waiting_burn(node)), "");
  const Hits hits = node.end().hits.value_or(Hits());
  EXPECT_EQ(hits.count, 0);
  EXPECT_EQ(hits.detail, "The load did 0 matrix products.");
}

TEST(GpuBurn, CountsOnlyTheWorkloadAndOnlyWhileItIsOnTheGpu) {
  for (const bool stays : {true, false}) {
    GpuNode node("gpu 3 process 11");
    const Fault fault = waiting_burn(node, node.start_job({"sleep", "600"}));
    ASSERT_TRUE(eventually([&] { return find_workload(fault).has_value(); }));
    node.steer(fmt::format("gpu 3 process {}", find_workload(fault).value().front().pid));
    ASSERT_EQ(node.refusal(fault, {.processes = 2, .gpus = 1}), "");
    if (!stays) node.scratch.write("steering", "gpu 3 process 11");
    const Hits hits = hits_after_work(node);
    EXPECT_EQ(hits.count, stays ? 1 : 0);
    EXPECT_EQ(hits.detail, "The load did 42 matrix products.");
  }
}

}  // namespace
}  // namespace backstay::chaos
