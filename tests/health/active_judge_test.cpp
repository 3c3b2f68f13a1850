#include "health/active_judge.h"

#include "base/text.h"
#include "catalog/table.h"
#include "gpu/keys.h"
#include "health/active_floors.h"
#include "support/health.h"

namespace backstay::health::active {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

constexpr Key kH100 = "NVIDIA H100 80GB HBM3";

// Devices "0", "1" and so on; for peers, each copies to the next.
Readings measured(Key test, Key model, const std::vector<double>& speeds, Key backend = kCuda) {
  Readings readings{.time = kNoon};
  for (std::size_t i = 0; i < speeds.size(); ++i) {
    Reading reading{.kind = std::string(kKind), .id = fmt::format("{} {}", test, i)};
    reading.set(kTest, test).set_count(kDevice, i).set(kBackend, backend).set(kState, kDone);
    reading.set(kModel, model).set(kGroup, model).set_number(kSpeed, speeds[i]);
    if (test == kPeerBandwidth) reading.set_count(kPeer, (i + 1) % speeds.size());
    readings.now.push_back(reading);
  }
  return readings;
}

// A letter for each device.
std::string verdicts(const Readings& readings, const Config& config = {}) {
  std::string letters;
  for (const Finding& finding : judged("active.", readings, config)) {
    if (!finding.component.empty()) letters += name_of(finding.status).front();
  }
  return letters;
}

TEST(ActiveJudge, HoldsEachDeviceToItsSiblingsAndItsFloor) {
  struct Example {
    Key test;
    Key model;
    std::vector<double> speeds;
    Key expected;
    Key backend = kCuda;
  };
  const std::vector<Example> examples{
      {kThroughput, kH100, {690, 655, 701, 640}, "hhhh"},
      {kThroughput, kH100, {690, 230, 701, 640}, "hfhh"},
      {kThroughput, kH100, {690, 500, 701, 640}, "hdhh"},
      {kThroughput, kH100, {265}, "f"},  // a third of the best ever measured, and alone
      {kThroughput, kH100, {230, 230, 230}, "fff"},
      {kThroughput, "NVIDIA X1", {30}, "h"},
      {kThroughput, "NVIDIA X1", {30, 90}, "fh"},
      {kThroughput, "NVIDIA X1", {30, 30, 90, 90}, "ffhh"},
      {kThroughput, "core", {0.09, 0.05}, "hh", kCpu},  // a busy twin thread halves a core's speed
      {kThroughput, "core", {0.09, 0.03}, "hf", kCpu},
      {kHostBandwidth, kH100, {55, 54, 27, 55}, "hhdh"},
      {kHostBandwidth, kH100, {14.2, 14.1}, "hh"},  // AWS's p5
      {kHostBandwidth, kH100, {7}, "d"},
      {kHostBandwidth, "NVIDIA H100 PCIe", {7}, "h"},
      {kPeerBandwidth, kH100, {370, 120, 120, 370}, "hhdh"},  // both of its pairs are slow
      {kPeerBandwidth, kH100, {40, 40}, "dd"},
      {kPeerBandwidth, "NVIDIA H100 NVL", {260, 50, 50, 50}, "hhhh"},  // one bridge
      {kRdmaBandwidth, "MT4129", {390, 388, 195}, "hhd", kPerftest},
  };
  for (const auto& [test, model, speeds, expected, backend] : examples)
    EXPECT_EQ(verdicts(measured(test, model, speeds, backend)), expected)
        << test << testing::PrintToString(speeds);
}

TEST(ActiveJudge, SaysWhatASlowGpuWasComparedWith) {
  const Finding slow = judged("active.throughput", measured(kThroughput, kH100, {690, 230})).at(1);
  EXPECT_EQ(slow.detail, "it reached 230 TFLOP/s, which is under 60% of its siblings' 690 TFLOP/s");
  EXPECT_EQ(slow.limit, "414 TFLOP/s");
}

TEST(ActiveJudge, ComparesNoUnlikeDevices) {
  Readings readings = measured(kThroughput, kH100, {690, 60});
  readings.now[1].set(kModel, "NVIDIA L4").set(kGroup, "NVIDIA L4");
  EXPECT_EQ(verdicts(readings), "hh");
}

TEST(ActiveJudge, TakesASitesFloor) {
  const Readings readings = measured(kThroughput, kH100, {350});
  EXPECT_EQ(verdicts(readings, {.limits = {{"active.floor_tflops", 0}}}), "h");
  EXPECT_EQ(verdicts(measured(kThroughput, "NVIDIA X1", {350}), {.limits = {{"active.floor_tflops", 400}}}),
            "f");
}

TEST(ActiveJudge, LowersTheFloorOfAGpuWhosePowerIsCapped) {
  for (const auto& [watts, speed, expected] :
       {std::tuple(700, 360, "f"), {900, 400, "h"}, {350, 360, "h"}, {350, 120, "f"}, {200, 120, "h"}}) {
    Readings readings = measured(kThroughput, kH100, {static_cast<double>(speed)});
    readings.now.push_back(
        Reading{.kind = std::string(gpu::kKind), .id = "0"}.set_number(gpu::kPowerLimit, watts));
    EXPECT_EQ(verdicts(readings), expected) << watts << " W";
  }
}

TEST(ActiveJudge, HoldsAPortToItsRate) {
  Readings readings = measured(kRdmaBandwidth, "MT4129", {60}, kPerftest);
  readings.now[0].set(kPortRate, "400");
  EXPECT_THAT(troubles(judged("active.", readings)), ElementsAre("active.rdma_bandwidth 0 degraded"));
}

TEST(ActiveJudge, NeverPassesADeviceThatGotNothingDone) {
  EXPECT_EQ(verdicts(measured(kRdmaBandwidth, "MT4129", {0}, kPerftest)), "u");
  EXPECT_EQ(verdicts(measured(kRdmaBandwidth, "MT4129", {0, 0}, kPerftest)), "uu");
  EXPECT_EQ(verdicts(measured(kRdmaBandwidth, "MT4129", {390, 0}, kPerftest)), "hd");
  EXPECT_EQ(verdicts(measured(kThroughput, "NVIDIA X1", {0})), "u");
  EXPECT_EQ(verdicts(measured(kThroughput, kH100, {0})), "f");
}

TEST(ActiveJudge, FlagsASagUnlessTheModelIsUnknownAndAllSag) {
  const auto sagging = [](Key model, const std::vector<double>& ends) {
    Readings readings = measured(kThroughput, model, ends);
    for (Reading& reading : readings.now) reading.set_number(kStartSpeed, 750);
    return verdicts(readings);
  };
  EXPECT_EQ(sagging(kH100, {690, 680}), "hh");
  EXPECT_EQ(sagging(kH100, {500, 510}), "dd");
  EXPECT_EQ(sagging("Tesla T4", {500, 510}), "hh");
}

TEST(ActiveJudge, AWrongValueFailsATestThatDidNotEnd) {
  Readings readings = measured(kProducts, kH100, {0});
  readings.now[0].set(kState, kNotRun).set(kWrong, "1").set(kFirstWrong, "value 7");
  const Finding finding = judged("active.products", readings).at(0);
  EXPECT_EQ(finding.status, Status::kFailed);
  EXPECT_THAT(finding.detail, HasSubstr("1 wrong value: value 7"));
}

TEST(ActiveJudge, FindsNothingInAPassiveRun) { EXPECT_THAT(verdicts({}), IsEmpty()); }

TEST(ActiveFloors, KnowModelsButNotTheirSlicesOrVariants) {
  for (const auto* model : {"NVIDIA A100-SXM4-80GB", "NVIDIA B200", "NVIDIA GB300", "NVIDIA GH200 480GB"})
    EXPECT_TRUE(model_floor(kThroughput, model)) << model;
  for (const auto* model : {"GRID A100-4C", "NVIDIA L40S-8Q", "NVIDIA H200 NVL", ""})
    EXPECT_FALSE(model_floor(kThroughput, model)) << model;
  for (const Row& row : built_in_table("gpu_floors.tsv")) {
    const auto peak = parse_double(split(row[5], ';').front());
    const bool is_card = row[0] == "L40S" || contains(lower(row[0]), "pcie");
    EXPECT_NEAR(parse_double(row[1]).value_or(0), (is_card ? 0.3 : 0.4) * peak.value_or(-9), 1) << row[0];
  }
}

}  // namespace
}  // namespace backstay::health::active
