#include "chaos/gpu_node.h"

namespace backstay::chaos {
namespace {

using testing::HasSubstr;

const Limits heat_limits{.celsius = 83, .watts = 650};

Fault burn() { return fault_of("gpu-burn.neighbour", {{"gpu", "3"}, {"busy", "5%"}}); }

// Changes what NVML shows in mid-burn.
FaultStatus end_after(std::string_view steering) {
  GpuNode node;
  EXPECT_EQ(node.refusal(burn(), heat_limits), "");
  EXPECT_TRUE(node.await_work());
  EXPECT_TRUE(node.is_burning());
  node.steer(steering);
  const FaultStatus status = node.await_end();
  EXPECT_EQ(status.end, FaultStatus::End::kLimit);
  EXPECT_FALSE(node.is_burning());
  EXPECT_THAT(status.left_behind, testing::IsEmpty());
  return status;
}

TEST(GpuHeatLimit, EndsTheBurnWhenItsGpuIsTooHot) {
  const FaultStatus status = end_after("gpu 3 temperature_c 84");
  EXPECT_THAT(status.why, HasSubstr("84 C"));
  EXPECT_EQ(status.heat.value_or(GpuHeat()).celsius, 84);
}

TEST(GpuHeatLimit, EndsTheBurnWhenAnotherGpuDrawsTooMuch) {
  EXPECT_THAT(end_after("gpu 6 power_w 690").why, HasSubstr("690 W"));
}

TEST(GpuHeatLimit, EndsTheBurnWhenATemperatureCannotBeRead) {
  EXPECT_THAT(end_after("gpu 3 temperature_c error 999").why, HasSubstr("temperature of GPU 0000:5d:00"));
}

TEST(GpuHeatLimit, EndsTheBurnWhenTheDriverCrashes) {
  EXPECT_THAT(end_after("gpu 3 crash any").why, HasSubstr("crashed"));
}

TEST(GpuHeatLimit, EndsTheBurnWhenTheDriverHangs) {
  EXPECT_THAT(end_after("gpu 3 hang any").why, HasSubstr("has not answered"));
}

TEST(GpuHeatLimit, StartsNoBurnUnlessEveryGpuIsKnownToBeCool) {
  for (const auto& [steering, why] :
       {std::pair("gpu 0 temperature_c 90", "90 C"),
        std::pair("gpu 7 power_w absent", "power of GPU 0000:db:00"), std::pair("gpu 7 lost 1", "is lost")}) {
    GpuNode node(steering);
    EXPECT_THAT(node.refusal(burn(), heat_limits), HasSubstr(why));
    EXPECT_EQ(node.text_of("burn.pid"), "");
  }
}

}  // namespace
}  // namespace backstay::chaos
