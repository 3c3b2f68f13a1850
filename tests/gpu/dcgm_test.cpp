#include <cstring>

#include "gpu/dcgm_values.h"
#include "os/machine.h"
#include "stand_in.h"

namespace backstay::health {
namespace {

using namespace std::chrono_literals;
using testing::IsEmpty;
using testing::IsSupersetOf;
using testing::Pair;

TEST(Dcgm, GivesValuesAndLeavesOutBlanks) {
  StandIn dcgm(
      "dcgm 1\ngpu 3 field_319 2\ngpu 3 field_241 5000\ngpu 3 field_153 -4\ngpu 3 field_429 9\n"
      "gpu 3 field_150 2147483634\ngpu 3 field_155 blank\ngpu 3 field_50 blank\ngpu 3 field_140 0",
      make_dcgm_sensor);
  EXPECT_EQ(dcgm.read().all(gpu::kDcgmKind).size(), 8);
  const Reading reading = dcgm.find(gpu::kDcgmKind, kGpu3);
  EXPECT_THAT(reading.values,
              IsSupersetOf({Pair("ecc_uncorrected", "2"), Pair("soft_thermal_slowdown_us", "5"),
                            Pair("temperature_margin_c", "-4"), Pair("nvlink_replays", "9")}));
  for (const auto key :
       {gpu::kTemperature, gpu::kPower, gpu::kModel, gpu::kMemoryTemperature, gpu::kRetiredDoubleBit})
    EXPECT_FALSE(reading.has(key)) << key;
  EXPECT_EQ(dcgm.find(gpu::kDcgmKind, kGpu0).number(gpu::kPower), 71.5);
}

TEST(Dcgm, TakesAPlainBlankTemperatureForAReadingThatFailed) {
  const auto error_for = [](std::int64_t blank) {
    dcgm::FieldValue value{};
    value.field = 150;
    value.type = 'i';
    std::memcpy(value.value, &blank, sizeof blank);
    return std::string(dcgm::reading_of(0, {&value, 1}, "").error(gpu::kTemperature));
  };
  EXPECT_THAT(error_for(dcgm::kBlank64), testing::HasSubstr("may be lost"));
  EXPECT_THAT(error_for(dcgm::kBlank64 + 2), IsEmpty());
}

TEST(Dcgm, SeesAnInjectedXidAtOnceAndDatesItNoLaterThanNow) {
  StandIn dcgm("dcgm 1", make_dcgm_sensor);
  dcgm.setup.inputs.watching = true;
  EXPECT_THAT(dcgm.read().all(gpu::kXidKind), IsEmpty());
  dcgm.steer("dcgm 1\ndcgm_offset_s 3600\ngpu 3 field_230 79");
  ASSERT_TRUE(dcgm.await_change());
  dcgm.read();
  const auto last = dcgm.find(gpu::kXidKind, "dcgm 0000:5d:00 79").when(gpu::kLast);
  ASSERT_TRUE(last);
  EXPECT_LE(*last, wall_clock());
  dcgm.turn.since = *last + 1us;
  EXPECT_THAT(dcgm.read().all(gpu::kXidKind), IsEmpty());
}

TEST(Dcgm, WatchesWhatAnOlderEngineKnowsAndTidiesUp) {
  StandIn dcgm("dcgm 1\ndcgm_last_field 450", make_dcgm_sensor);
  dcgm.read();
  EXPECT_TRUE(dcgm.find(gpu::kDcgmKind, kGpu0).has(gpu::kRemapFailed));
  EXPECT_FALSE(dcgm.find(gpu::kDcgmKind, kGpu0).has(gpu::kRecoveryAction));
  const auto destroyed = dcgm.calls("dcgmFieldGroupDestroy");
  dcgm.restart();
  EXPECT_EQ(dcgm.calls("dcgmUnwatchFields"), 1);
  EXPECT_EQ(dcgm.calls("dcgmFieldGroupDestroy"), destroyed + 1);
  EXPECT_EQ(dcgm.calls("dcgmDisconnect"), 1);
}

TEST(Dcgm, ConnectsWhereItIsTold) {
  for (const auto& [given, address] :
       {std::pair{"", "127.0.0.1:5555"}, {"127.0.0.1:7", "127.0.0.1:7"}, {"/no/socket", "/no/socket"}}) {
    StandIn dcgm(fmt::format("dcgm 1\ndcgm_address {}", address), make_dcgm_sensor);
    dcgm.setup.inputs.dcgm_host = given;
    dcgm.read();
    EXPECT_EQ(dcgm.state(), "ready") << address;
  }
}

TEST(Dcgm, KeepsNoHelperWithoutAnEngineAndComesBackWithIt) {
  StandIn dcgm("", make_dcgm_sensor);
  for (int round = 0; round < 2; ++round) {
    dcgm.steer("");
    EXPECT_EQ(dcgm.read().now.size(), 1);
    EXPECT_EQ(dcgm.state(), "no_driver");
    EXPECT_TRUE(eventually([&] { return !is_running(dcgm.helper()); }));
    dcgm.steer("dcgm 1");
    dcgm.read(2min);
    EXPECT_EQ(dcgm.state(), "ready");
  }
}

TEST(Dcgm, OutlivesALibraryThatHangsOrCrashes) {
  for (const auto& [how, state] : {std::pair{"hang", "hung"}, {"crash", "crashed"}}) {
    StandIn dcgm(fmt::format("dcgm 1\ndcgm_{} dcgmEntitiesGetLatestValues", how), make_dcgm_sensor);
    dcgm.setup.config.limits["gpu.driver_answer_s"] = how[0] == 'h' ? 0.05 : 30;
    dcgm.read();
    EXPECT_EQ(dcgm.state(), state);
  }
}

}  // namespace
}  // namespace backstay::health
