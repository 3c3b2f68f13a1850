#include "stand_in.h"

namespace backstay::health {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::IsEmpty;
using testing::IsSupersetOf;
using testing::Key;
using testing::Not;
using testing::Pair;

std::string steering_for(int gpu, const Reading::Texts& values) {
  std::string text;
  for (const auto& [name, value] : values) text += fmt::format("gpu {} {} {}\n", gpu, name, value);
  return text;
}

TEST(Nvml, GivesEachValueUnderItsNameAndOnItsGpu) {
  const Reading::Texts values{{"uuid", "GPU-abc"},
                              {"model", "NVIDIA B200"},
                              {"minor", "6"},
                              {"performance_state", "2"},
                              {"utilization_percent", "97"},
                              {"memory_used_bytes", "70000000000"},
                              {"memory_total_bytes", "80000000000"},
                              {"power_w", "650.5"},
                              {"power_limit_w", "690"},
                              {"sm_clock_mhz", "1410"},
                              {"max_sm_clock_mhz", "1965"},
                              {"temperature_c", "91"},
                              {"max_temperature_c", "88"},
                              {"slowdown_temperature_c", "92"},
                              {"temperature_margin_c", "-3"},
                              {"memory_temperature_c", "77"},
                              {"max_memory_temperature_c", "94"},
                              {"clock_reasons", "72"},
                              {"thermal_slowdown_us", "11"},
                              {"soft_thermal_slowdown_us", "12"},
                              {"power_brake_us", "13"},
                              {"ecc_enabled", "0"},
                              {"ecc_corrected", "14"},
                              {"ecc_uncorrected", "15"},
                              {"ecc_uncorrected_lifetime", "16"},
                              {"sram_threshold_exceeded", "1"},
                              {"remapped_correctable", "17"},
                              {"remapped_uncorrectable", "18"},
                              {"remap_pending", "1"},
                              {"remap_failed", "0"},
                              {"retired_single_bit", "19"},
                              {"retired_double_bit", "20"},
                              {"retirement_pending", "1"},
                              {"repair_pending", "1"},
                              {"recovery_action", "4"},
                              {"pcie_width", "4"},
                              {"max_pcie_width", "8"},
                              {"pcie_generation", "1"},
                              {"max_pcie_generation", "6"},
                              {"pcie_replays", "21"},
                              {"nvlinks", "12"},
                              {"nvlinks_down", "3,7"},
                              {"nvlink_crc_errors", "22"},
                              {"nvlink_replays", "23"},
                              {"nvlink_recoveries", "24"},
                              {"fabric_state", "2"},
                              {"slowdown_margin_c", "-5"},
                              {"banks_without_spare_rows", "25"}};
  StandIn nvml(steering_for(3, values));
  EXPECT_EQ(nvml.read().all(gpu::kKind).size(), 8);
  EXPECT_THAT(nvml.source().values,
              ElementsAre(Pair("count", "8"), Pair("driver_version", "580.95.05"), Pair("state", "ready")));
  EXPECT_THAT(nvml.find(gpu::kKind, kGpu3).values, IsSupersetOf(values));
  EXPECT_EQ(nvml.find(gpu::kKind, kGpu7).text(gpu::kTemperature), "34");
  EXPECT_THAT(nvml.find(gpu::kKind, kGpu7).errors, IsEmpty());
}

TEST(Nvml, TellsWhatIsAbsentFromWhatFailed) {
  StandIn nvml("power_w absent\nsm_clock_mhz error 4\necc_uncorrected error 999\nmemory_temperature_c 0");
  nvml.read();
  const Reading reading = nvml.find(gpu::kKind, kGpu0);
  for (const auto key : {gpu::kPower, gpu::kSmClock, gpu::kEccUncorrected, gpu::kMemoryTemperature})
    EXPECT_FALSE(reading.has(key)) << key;
  EXPECT_THAT(reading.errors, ElementsAre(Pair("ecc_uncorrected", "unknown error (NVML error 999)")));
}

TEST(Nvml, ReadsLinksAndFabricOfEachGeneration) {
  const struct {
    const char* steering;
    gpu::Key key;
    const char* value;
  } cases[] = {
      {"nvlink_generation 3\nnvlink_replays 5", gpu::kNvlinkReplays, "5"},
      {"nvlink_generation 3\nnvlinks_down 2", gpu::kNvlinksDown, "2"},
      {"nvlink_generation 5\nnvlink_recoveries 6", gpu::kNvlinkRecoveries, "6"},
      {"nvlink_generation 5", gpu::kNvlinkReplays, ""},
      {"nvlinks_asleep 0,1,2", gpu::kNvlinksDown, ""},
      {"nvlinks_without_traffic 4", gpu::kNvlinksDown, "4"},
      {"nvlinks 0", gpu::kNvlinks, ""},
      {"fabric_state 0", gpu::kFabricState, ""},
      {"fabric_error 3", gpu::kFabricState, ""},
      {"fabric_error 10", gpu::kFabricError, "timed out (NVML error 10)"},
      {"fabric_error 10\nfabric_state 2", gpu::kFabricError, ""},
      {"", gpu::kFabricFault, ""},
      {"fabric_health_mask 1177", gpu::kFabricFault,
       "bandwidth degraded, route unhealthy, incorrect configuration"},
      {"missing nvmlDeviceGetGpuFabricInfoV", gpu::kFabricState, "3"},
      {"inforom_corrupt 1", gpu::kInforomCorrupt, "1"},
      {"reset_required 1", gpu::kResetRequired, "1"},
  };
  StandIn nvml;
  for (const auto& one : cases) {
    nvml.steer(fmt::format("gpus 1\n{}", one.steering));
    nvml.read();
    EXPECT_EQ(nvml.find(gpu::kKind, kGpu0).text(one.key), one.value) << one.steering;
  }
}

TEST(Nvml, FallsBackWhereAnOldLibraryLacksFunctions) {
  StandIn nvml("driver 450.80.02\nclock_reasons 8\nthermal_slowdown_us 5\ngpu 0 process 77");
  nvml.setup.inputs.driver_root += "/old";
  nvml.read();
  const Reading reading = nvml.find(gpu::kKind, kGpu0);
  EXPECT_THAT(reading.values, IsSupersetOf({Pair("clock_reasons", "8"), Pair("temperature_c", "34"),
                                            Pair("memory_used_bytes", "1048576"), Pair("processes", "1")}));
  for (const auto key : {gpu::kTemperatureMargin, gpu::kFabricState, gpu::kThermalSlowdownTime})
    EXPECT_FALSE(reading.has(key)) << key;
  EXPECT_THAT(reading.errors, IsEmpty());
}

TEST(Nvml, ListsProcessesAndMigDevicesWithOrWithoutRoot) {
  for (const int root : {0, 1}) {
    StandIn nvml(fmt::format("root {}\ngpu 0 mig 1\ngpu 0 process 41 2\ngpu 3 process 42", root));
    nvml.read();
    const Reading whole = nvml.find(gpu::kKind, kGpu0);
    EXPECT_EQ(whole.text(gpu::kMigUuids),
              "1=MIG-5ca1ab1e-0000-4000-0001-000000000000,2=MIG-5ca1ab1e-0000-4000-0002-000000000000");
    EXPECT_EQ(whole.count(gpu::kProcesses), 1);
    EXPECT_THAT(whole.values, Not(Contains(Key("remap_failed"))));
    EXPECT_THAT(whole.errors, IsEmpty());
    EXPECT_EQ(nvml.find(gpu::kProcessKind, "41@0000:18:00").count(gpu::kInstance), 2);
    EXPECT_THAT(nvml.find(gpu::kProcessKind, "42@0000:5d:00").values,
                ElementsAre(Pair("gpu", kGpu3), Pair("pid", "42")));
  }
}

TEST(Nvml, CountsAllOfManyProcessesButListsOnlySome) {
  std::string steering;
  for (int pid = 1; pid <= 100; ++pid) steering += fmt::format("gpu 0 process {}\n", pid);
  StandIn nvml(steering);
  EXPECT_EQ(nvml.read().all(gpu::kProcessKind).size(), 64);
  EXPECT_EQ(nvml.find(gpu::kKind, kGpu0).count(gpu::kProcesses), 100);
}

TEST(Nvml, KeepsItsHelperAndReadsFixedValuesOnce) {
  StandIn nvml("gpus 1");
  nvml.read();
  EXPECT_FALSE(nvml.find(gpu::kKind, kGpu0).has(gpu::kPcieSent));
  nvml.read();
  EXPECT_GT(nvml.find(gpu::kKind, kGpu0).number(gpu::kPcieSent), 0);
  EXPECT_EQ(nvml.calls("nvmlInit_v2"), 1);
  EXPECT_EQ(nvml.calls("nvmlDeviceGetName"), 1);
  EXPECT_EQ(nvml.calls("nvmlDeviceGetPcieThroughput"), 0);
}

}  // namespace
}  // namespace backstay::health
