#include "chaos/gpu_burn_output.h"
#include "chaos/gpu_node.h"
#include "chaos/processes.h"
#include "os/process.h"

namespace backstay::chaos {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

std::uint64_t resident_kib(const GpuNode& node) {
  const std::string status = node.burn_status();
  return std::stoull(status.substr(status.find("RssAnon:") + 8));
}

TEST(GpuBurn, ComputesOnTheNamedGpuUntilItIsUndone) {
  GpuNode node("gpu 3 process 4242");
  const auto prepared = node.inject(fault_of("gpu-burn.compute", {{"gpu", "5D:00.0"}}));
  ASSERT_TRUE(prepared) << prepared.error().message;
  EXPECT_THAT(prepared->survey.components, ElementsAre("0000:5d:00"));
  EXPECT_EQ(prepared->survey.processes, 1);
  ASSERT_TRUE(node.await_work());
  EXPECT_THAT(node.text_of("burn.words"), HasSubstr("--device " + stand_in_uuid(3)));
  EXPECT_TRUE(node.is_burning());
  const FaultStatus status = node.end();
  EXPECT_EQ(status.hits.value_or(Hits()).count, 1);
  EXPECT_THAT(status.left_behind, testing::IsEmpty());
  EXPECT_FALSE(node.is_burning());
}

TEST(GpuBurn, ReallyHoldsMemory) {
  GpuNode node("gpu 0 process 4242");
  ASSERT_EQ(node.refusal(fault_of("gpu-burn.memory", {{"gpu", "0"}})), "");
  ASSERT_TRUE(node.await_work());
  EXPECT_GE(resident_kib(node), 32 << 10);
  EXPECT_THAT(node.end().hits.value_or(Hits()).detail, HasSubstr("held 32 MiB"));
  EXPECT_FALSE(node.is_burning());
}

TEST(GpuBurn, KeepsEveryOtherBlockOfItsShare) {
  GpuNode node("gpu 0 process 4242");
  // The CPU back end calls 1 GiB free.
  ASSERT_EQ(node.refusal(fault_of("gpu-burn.fragment", {{"gpu", "0"}, {"block", "2MiB"}, {"share", "2%"}})),
            "");
  ASSERT_TRUE(node.await_work());
  const Hits hits = node.end().hits.value_or(Hits());
  EXPECT_EQ(hits.count, 1);
  EXPECT_EQ(hits.detail, "The load held 10 MiB. It holds 5 blocks.");
}

TEST(GpuBurn, ANeighbourRestsAfterItsBurst) {
  const auto products = [](const std::string& share) {
    const Program burn{.arguments = {own_programs_folder() + "/backstay-burn", "--device",
                                     std::to_string(allowed_cores().front()), "--seconds", "0.4", "--period",
                                     "1000", "--share", share, "load"}};
    return gpu_burn::progress_in(output_of(burn).value()).amount;
  };
  EXPECT_EQ(products("0.000000001"), 1);
  EXPECT_GT(products("0.5"), 1);
}

TEST(GpuBurn, EndsWhenTheRunnerDies) {
  for (const char* kind :
       {"gpu-burn.compute", "gpu-burn.neighbour", "gpu-burn.memory", "gpu-burn.fragment"}) {
    const GpuNode node;
    {
      const auto holder = Holding::inject_unattended(fault_of(kind, {{"gpu", "0"}}));
      ASSERT_TRUE(eventually([&] { return node.is_burning(); })) << kind;
    }
    EXPECT_TRUE(eventually([&] { return !node.is_burning(); })) << kind;
  }
}

TEST(GpuBurn, LoadsOnlyAGpuThatTheWorkloadUses) {
  GpuNode node;
  const Workload job = node.start_job({"sleep", "600"});
  const Fault anywhere = fault_of("gpu-burn.memory", {}, job);
  ASSERT_TRUE(eventually([&] { return find_workload(anywhere).has_value(); }));
  EXPECT_THAT(node.refusal(anywhere), HasSubstr("no process of the workload on any GPU"));
  node.steer(fmt::format("gpu 7 process {}", find_workload(anywhere).value().front().pid));
  EXPECT_THAT(node.refusal(fault_of("gpu-burn.memory", {{"gpu", "0"}}, job)),
              HasSubstr("does not use GPU 0000:18:00, but 0000:db:00"));
  EXPECT_THAT(node.inject(anywhere).value().survey.targets, ElementsAre("GPU 0000:db:00"));
}

TEST(GpuBurn, RefusesAGpuThatItCannotLoadSafely) {
  GpuNode node("gpu 1 mig 1\ngpu 2 process 11\ngpu 2 process 12");
  const auto on = [&](const std::string& gpu) {
    return node.refusal(fault_of("gpu-burn.compute", {{"gpu", gpu}}));
  };
  EXPECT_THAT(on("8"), HasSubstr("none of this node's 8 GPUs"));
  EXPECT_THAT(on("1"), HasSubstr("MIG mode"));
  EXPECT_THAT(on(stand_in_uuid(2)), HasSubstr("2 processes"));
  EXPECT_EQ(node.text_of("burn.pid"), "");
}

TEST(GpuBurn, ChecksItsParameters) {
  EXPECT_THAT(complaint_about(fault_of("gpu-burn.compute")), HasSubstr("name a gpu"));
  EXPECT_THAT(complaint_about(fault_of("gpu-burn.memory", {{"gpu", "0"}, {"share", "0%"}})),
              HasSubstr("over 0%"));
  EXPECT_THAT(complaint_about(fault_of("gpu-burn.fragment", {{"gpu", "0"}, {"block", "3MiB"}})),
              HasSubstr("2MiB"));
  EXPECT_THAT(complaint_about(fault_of("gpu-burn.neighbour", {{"gpu", "0"}, {"period", "1ms"}})),
              HasSubstr("10ms"));
}

TEST(GpuBurn, AWrongProductIsARealFault) {
  GpuNode node;
  node.set("BACKSTAY_BURN_FAULT", "result");
  ASSERT_EQ(node.refusal(fault_of("gpu-burn.compute", {{"gpu", "0"}})), "");
  const FaultStatus status = node.await_end();
  EXPECT_EQ(status.end, FaultStatus::End::kFailed);
  EXPECT_THAT(status.hits.value_or(Hits()).detail,
              HasSubstr("really faulty, and this was not injected: 1 wrong value"));
  EXPECT_FALSE(node.is_burning());
}

TEST(GpuBurn, BelievesTheOutputOfGpuBurnAndNotItsStatus) {
  GpuNode node;
  node.add_program("gpu_burn", R"(echo "$(pwd -P) $CUDA_VISIBLE_DEVICES $*" >"$HERE/burn.words"
printf "\r100.0%%  proc'd: 840 (48211 Gflop/s)   errors: 0   temps: 61 C \n\nTested 1 GPUs:\n\tGPU 0: FAULTY\n")");
  ASSERT_EQ(node.refusal(fault_of("gpu-burn.compute", {{"gpu", "3"}, {"program", "gpu_burn"}})), "");
  const FaultStatus status = node.await_end();
  EXPECT_EQ(status.end, FaultStatus::End::kFailed);
  EXPECT_THAT(status.why, HasSubstr("gpu_burn calls it FAULTY"));
  EXPECT_THAT(status.hits.value_or(Hits()).detail, HasSubstr("did 840 matrix products"));
  EXPECT_THAT(node.text_of("burn.words"), testing::EndsWith("/bin " + stand_in_uuid(3) + " -m 2048 305\n"));
}

TEST(GpuBurnOutput, RemembersErrorsThatGpuBurnNoLongerShows) {
  const auto progress = gpu_burn::progress_in(
      "\r9.0%  proc'd: 42 (48211 Gflop/s)   errors: 3  (WARNING!)  temps: 61 C "
      "\r11.0%  proc'd: 84 (48211 Gflop/s)   errors: 0   temps: 61 C "
      "\r12.0%  proc'd: -1 (48211 Gflop/s)   errors: -1  (DIED!)  temps: 61 C ");
  EXPECT_EQ(progress.amount, 84);
  EXPECT_EQ(progress.fault, "gpu_burn counted 3 wrong values");
}

TEST(GpuBurnOutput, FindsNoFaultInASoundRun) {
  EXPECT_EQ(
      gpu_burn::progress_in("\r9.0%  proc'd: 42 (1 Gflop/s)   errors: 0   temps: -- \n\tGPU 0: OK\n[{").fault,
      "");
}

}  // namespace
}  // namespace backstay::chaos
