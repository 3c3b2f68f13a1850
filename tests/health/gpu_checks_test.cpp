#include <filesystem>

#include "base/text.h"
#include "gpu/keys.h"
#include "health/judge.h"
#include "support/gpu_captures.h"

namespace backstay::health::gpu {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using Lines = std::vector<std::string>;

// "name=value name=value"; an empty value removes the name.
void change(Reading& reading, std::string_view values) {
  for (const auto pair : split(values, ' ')) {
    if (pair.empty()) continue;
    const auto parts = split(pair, '=');
    reading.values.erase(std::string(parts.at(0)));
    reading.set(parts.at(0), parts.at(1));
  }
}

Reading reading_of(Key kind, std::string_view id, std::string_view values) {
  Reading reading{std::string(kind), std::string(id), kNoon};
  change(reading, values);
  return reading;
}

// Three busy GPUs of a board, and their readings of five minutes ago. The last is 0000:03:00.
Readings sound_node(std::string_view all_have = "") {
  Readings readings{.time = kNoon, .live = true, .uptime = 24h};
  readings.now.push_back(reading_of(kSourceKind, "nvml", "state=ready count=3 driver_version=570.124.06"));
  for (const char* id : {"0000:01:00", "0000:02:00", "0000:03:00"}) {
    Reading gpu = reading_of(
        kKind, id,
        "model=H100-SXM utilization_percent=100 performance_state=0 sm_clock_mhz=1900 power_limit_w=700 "
        "temperature_c=60 clock_reasons=4 thermal_slowdown_us=5 soft_thermal_slowdown_us=5 ecc_enabled=1 "
        "ecc_corrected=9 ecc_uncorrected=0 pcie_width=16 max_pcie_width=16 pcie_generation=5 "
        "max_pcie_generation=5 "
        "pcie_replays=150 nvlinks=18 nvlink_crc_errors=70 nvlink_recoveries=1 fabric_state=3");
    change(gpu, all_have);
    readings.now.push_back(gpu);
    readings.before.emplace_back(gpu).time -= 5min;
  }
  return readings;
}

Lines troubles_of(const Readings& readings, const Config& config = {}) {
  return troubles(judged("gpu", readings, config));
}

TEST(GpuChecks, JudgeOneGpuAmongItsSiblings) {
  struct Row {
    std::string_view last_has;
    std::string_view trouble = {};  // "CHECK STATUS"
    std::string_view all_have = {};
  };
  constexpr Row kRows[] = {
      {""},
      {"ecc_uncorrected_lifetime=4 remapped_uncorrectable=4"},
      {"ecc_uncorrected=1", "ecc failed"},
      {"ecc_corrected=509"},
      {"ecc_corrected=510", "ecc_rate degraded"},
      {"ecc_corrected=0"},
      {"ecc_enabled=0", "ecc degraded", "model=L40S"},
      {"", "", "model=L40S ecc_enabled=0"},
      {"remap_pending=1", "row_remap degraded"},
      {"retired_single_bit=50 retired_double_bit=10", "retired_pages failed"},
      {"recovery_action=2", "recovery failed"},
      {"recovery_action=6", "recovery failed"},
      {"recovery_action=7", "recovery failed"},
      {"recovery_action=99", "recovery degraded"},
      {"clock_reasons=8", "slowdown degraded"},
      {"clock_reasons=136", "power_brake failed"},
      {"thermal_slowdown_us=4000000", "slowdown degraded"},
      {"soft_thermal_slowdown_us=4000000"},
      {"soft_thermal_slowdown_us=40000000", "slowdown degraded"},
      {"temperature_c=87", "temperature degraded"},
      {"temperature_c=89 temperature_margin_c=3"},
      {"temperature_c=89 max_temperature_c=93 slowdown_temperature_c=95"},
      {"temperature_c=89 max_temperature_c=85 slowdown_temperature_c=89", "temperature failed"},
      {"max_temperature_c=0 slowdown_temperature_c=4294967294"},
      {"temperature_margin_c=0", "temperature degraded"},
      {"temperature_margin_c=-2", "temperature failed"},
      {"memory_temperature_c=96", "temperature degraded"},
      {"sm_clock_mhz=1200"},
      {"sm_clock_mhz=640", "clock degraded"},
      {"sm_clock_mhz=345 utilization_percent=0 pcie_generation=1"},
      {"pcie_generation=4", "pcie_speed degraded"},
      {"", "", "pcie_generation=4"},
      {"power_limit_w=400"},
      {"pcie_generation=1 performance_state=8"},
      {"pcie_width=8 max_pcie_width=8", "pcie_width degraded"},
      {"", "", "model=T4 pcie_width=8"},
      {"pcie_width=8", "pcie_width degraded", "model=T4"},
      {"pcie_width=8 performance_state=8", "", "model=T4"},
      {"pcie_width=4 performance_state=8", "pcie_width degraded", "model=T4"},
      {"pcie_width=2 performance_state=8", "", "model=GeForce ecc_enabled="},
      {"", "", "model=GH200-HBM3 pcie_width=1"},
      {"pcie_replays=305"},
      {"pcie_replays=306", "pcie_replays degraded"},
      {"nvlinks_down=3", "nvlink failed"},
      {"nvlinks=16", "nvlink failed"},
      {"nvlinks_down=all mig=1"},
      {"nvlinks_down=0,1", "", "model=A100-PCIe nvlinks=2"},
      {"", "", "model=A800-SXM nvlinks=12 nvlinks_down=8,9,10,11"},
      {"nvlink_crc_errors=900"},
      {"nvlink_recoveries=2", "nvlink_errors degraded"},
      {"fabric_state=2", "fabric failed"},
      {"fabric_fault=degraded", "fabric degraded"},
  };
  for (const Row& row : kRows) {
    Readings readings = sound_node(row.all_have);
    change(readings.now.back(), row.last_has);
    const auto words = split(row.trouble, ' ');
    EXPECT_EQ(troubles_of(readings),
              row.trouble.empty() ? Lines() : Lines{fmt::format("gpu.{} 0000:03:00 {}", words[0], words[1])})
        << row.last_has << " | " << row.all_have;
  }
}

TEST(GpuChecks, SkipRatesWithoutAnEarlierReading) {
  Readings readings = sound_node();
  readings.before.clear();
  for (const char* check : {"gpu.ecc_rate", "gpu.pcie_replays", "gpu.nvlink_errors"})
    EXPECT_EQ(judged(check, readings).at(0).status, Status::kSkipped) << check;
}

TEST(GpuChecks, ExcuseLinksButNotMemoryJustAfterABoot) {
  Readings readings = sound_node();
  readings.uptime = 2min;
  change(readings.now.back(), "nvlinks_down=all fabric_state=1 ecc_uncorrected=1");
  readings.now.push_back(
      reading_of(kXidKind, "nvml 0000:03:00 74", "gpu=0000:03:00 xid=74").set_time(kLast, kNoon));
  EXPECT_THAT(troubles_of(readings), ElementsAre("gpu.ecc 0000:03:00 failed", "gpu.nvlink 0000:03:00 unknown",
                                                 "gpu.fabric 0000:03:00 unknown"));
}

TEST(GpuChecks, KeepTheWorseOfDriverAndDcgm) {
  Readings readings = sound_node();
  readings.now.back().set(kUuid, "GPU-c");
  readings.now.push_back(
      reading_of(kDcgmKind, "GPU-c", "uuid=GPU-c ecc_uncorrected=2").set_error(kPcieWidth, "timeout"));
  EXPECT_THAT(troubles_of(readings), ElementsAre("gpu.ecc 0000:03:00 failed"));
  EXPECT_THAT(judged("gpu.ecc", readings).at(2).detail, HasSubstr("only by DCGM"));
}

TEST(GpuChecks, JudgeXidsByTheirKindAndAge) {
  const auto after = [](int xid, Duration age, std::optional<Time> since = {}) {
    Readings readings = sound_node();
    readings.uptime = 100h;
    readings.since = since;
    readings.now.push_back(
        reading_of(kXidKind, "x", "gpu=0000:02:00").set_count(kXid, xid).set_time(kLast, kNoon - age));
    return troubles_of(readings);
  };
  for (const int xid : {13, 31, 43, 45}) EXPECT_THAT(after(xid, 1s), IsEmpty()) << xid;
  EXPECT_THAT(after(79, 50h), ElementsAre("gpu.xid 0000:02:00 failed"));
  EXPECT_THAT(after(79, 2h, kNoon - 1h), IsEmpty());
  EXPECT_THAT(after(94, 2h), ElementsAre("gpu.xid 0000:02:00 degraded"));
  EXPECT_THAT(after(94, 50h), IsEmpty());
}

TEST(GpuChecks, CompareWithWhatTheSiteExpects) {
  Readings readings = sound_node();
  EXPECT_THAT(
      troubles_of(readings, {.expect = {.gpus = 3, .gpu_model = "h100", .driver = "570", .nvlinks = 18}}),
      IsEmpty());
  EXPECT_THAT(troubles_of(readings, {.expect = {.gpus = 4, .driver = "570.1"}}),
              ElementsAre("gpu.driver_version  degraded", "gpu.count  failed"));
  EXPECT_THAT(troubles_of(readings, {.expect = {.gpu_model = "H200"}}), testing::SizeIs(3));
  EXPECT_THAT(troubles_of(readings, {.limits = {{"gpu.temperature_c", 60}}}), testing::SizeIs(3));
  readings.now.front().set(kFabricManagerVersion, "570.86.15");
  EXPECT_THAT(troubles_of(readings), ElementsAre("gpu.fabric_manager  failed"));
}

TEST(GpuChecks, MissExpectedGpusOnlyOnceTheDriverHasHadItsSay) {
  Readings readings{.time = kNoon, .live = true, .now = {reading_of(kSourceKind, "nvml", "state=starting")}};
  EXPECT_THAT(troubles_of(readings, {.expect = {.gpus = 8}}), ElementsAre("gpu.driver  unknown"));
  readings.now.front().set(kState, kNoLibrary);
  EXPECT_THAT(troubles_of(readings, {.expect = {.gpus = 8}}),
              ElementsAre("gpu.driver  failed", "gpu.count  failed"));
}

TEST(GpuChecks, TakeNoSilentSensorForAnEmptyAnswer) {
  const auto awaiting = [](Readings readings, std::string_view sensor, const Config& config = {}) {
    EXPECT_THAT(troubles_of(readings, config), testing::Contains(testing::Not(HasSubstr("unknown"))));
    readings.now.push_back(reading_of(kStuckKind, sensor, "why=unread"));
    EXPECT_THAT(troubles_of(readings, config), testing::Each(HasSubstr("unknown"))) << sensor;
  };
  const Config eight{.expect = {.gpus = 8}};
  awaiting({.time = kNoon, .now = {reading_of(kSourceKind, "nvml", "state=no_library")}}, "gpu_bus", eight);
  awaiting({.time = kNoon, .now = {reading_of(kSourceKind, "dcgm", "state=ready")}}, "nvml", eight);
  awaiting(sound_node(), "gpu_bus", eight);
  awaiting(sound_node("nvlinks_down=all fabric_state="), "gpu_bus");
  Readings readings = sound_node("fabric_state=");
  readings.now.front().set(kFabricManagerVersion, "570.86.15");
  awaiting(readings, "gpu_bus");
  readings = sound_node();
  readings.now.push_back(reading_of(kXidKind, "x", "gpu=0000:02:00 xid=149").set_time(kLast, kNoon));
  awaiting(readings, "kernel");
}

TEST(GpuChecks, SayHowLongToWaitForADriverThatIsStarting) {
  const Readings readings{.time = kNoon, .now = {reading_of(kSourceKind, "nvml", "state=starting")}};
  EXPECT_THAT(judged("gpu.driver", readings).at(0).action, HasSubstr("--timeout 70s"));
  EXPECT_THAT(judged("gpu.driver", readings, {.limits = {{"gpu.driver_start_s", 120}}}).at(0).action,
              HasSubstr("--timeout 130s"));
}

TEST(GpuChecks, LetTheJobFinishOnADegradedGpu) {
  const auto action = [](const char* check, const char* values) {
    return judged(check, sound_node(values)).at(0).action;
  };
  const auto waits = testing::StartsWith("Once the running job has finished, drain the node");
  EXPECT_THAT(action("gpu.row_remap", "remap_pending=1"), waits);
  EXPECT_THAT(action("gpu.fabric", "fabric_fault=degraded"), waits);
  EXPECT_THAT(action("gpu.fabric", "fabric_fault=unhealthy"), testing::StartsWith("Drain the node"));
}

TEST(GpuChecks, LetHeatPassUnlessTheHardwareActsOnIt) {
  for (const std::string heat : {"temperature_c=90 slowdown_temperature_c=89", "temperature_margin_c=-3"}) {
    for (const bool is_slowed : {false, true}) {
      const Readings readings = sound_node(heat + (is_slowed ? " clock_reasons=72" : ""));
      const Finding finding = judged("gpu.temperature", readings).at(0);
      EXPECT_EQ(finding.status, Status::kFailed) << heat;
      EXPECT_EQ(finding.may_pass, !is_slowed) << heat;
    }
  }
}

// A copy of /sys with these devices at 0000:01:00.0 and on: "DRIVER", or "-" for none.
class GpusOnTheBus : public testing::Test {
 protected:
  Readings with_bus(Readings readings, const Lines& drivers) {
    const std::string root = fmt::format("root{}", ++roots_);
    for (std::size_t i = 0; i < drivers.size(); ++i) {
      const auto folder = fmt::format("{}/sys/bus/pci/devices/0000:0{}:00.0", root, i + 1);
      scratch_.write(folder + "/vendor", "0x10de\n");
      scratch_.write(folder + "/class", drivers[i] == "nvidia-nvswitch" ? "0x068000\n" : "0x030200\n");
      if (drivers[i] != "-")
        std::filesystem::create_symlink("../../drivers/" + drivers[i], scratch_.path(folder + "/driver"));
    }
    scratch_.write(root + "/sys/bus/pci/devices/0000:00:01.0/vendor", "0x8086\n");
    scratch_.write(root + "/proc/self/cgroup", cgroup_);
    const auto bus = read_gpu_inputs({.files = SystemFiles::under(scratch_.path(root)).value()}).value().now;
    readings.now.insert(readings.now.end(), bus.begin(), bus.end());
    return readings;
  }

  Lines driver(std::string_view state, const Lines& drivers, Duration uptime = 1h) {
    Readings readings{.time = kNoon, .live = true, .uptime = uptime};
    readings.now = {reading_of(kSourceKind, "nvml", "").set(kState, state),
                    reading_of(kSourceKind, "dcgm", "state=no_library")};
    return troubles_of(with_bus(readings, drivers));
  }

  Scratch scratch_;
  std::string cgroup_ = "0::/system.slice/slurmd.service\n";
  int roots_ = 0;
};

TEST_F(GpusOnTheBus, SaysWhetherAMissingDriverIsAFault) {
  EXPECT_THAT(driver(kNoLibrary, {}), IsEmpty());
  EXPECT_THAT(driver(kNoDriver, {"vfio-pci"}), IsEmpty());
  EXPECT_THAT(driver(kNoLibrary, {"nouveau"}), IsEmpty());
  EXPECT_THAT(driver(kNoDriver, {"nouveau"}), ElementsAre("gpu.driver  failed"));
  EXPECT_THAT(driver(kNoLibrary, {"-"}), ElementsAre("gpu.driver  failed"));
  EXPECT_THAT(driver(kNoLibrary, {"-"}, 1min), ElementsAre("gpu.driver  unknown"));
  EXPECT_THAT(driver(kNoLibrary, {"nvidia"}), ElementsAre("gpu.driver  unknown"));
  for (const Key state : {kHung, kCrashed, kMismatch})
    EXPECT_THAT(driver(state, {"nvidia"}, 1min), ElementsAre("gpu.driver  failed")) << state;
  cgroup_ = "0::/kubepods.slice/pod1\n";
  EXPECT_THAT(driver(kNoLibrary, {"nvidia"}), IsEmpty());
}

TEST_F(GpusOnTheBus, NamesAGpuThatTheDriverDoesNotList) {
  const auto with_fourth = [&](const char* fourth) {
    return with_bus(sound_node(), {"nvidia", "nvidia", "nvidia", fourth});
  };
  EXPECT_THAT(troubles_of(with_fourth("nvidia")), ElementsAre("gpu.count 0000:04:00 failed"));
  EXPECT_THAT(troubles_of(with_fourth("-")), ElementsAre("gpu.count 0000:04:00 failed"));
  EXPECT_THAT(troubles_of(with_fourth("vfio-pci")), IsEmpty());
  EXPECT_THAT(troubles_of(with_fourth("nvidia-nvswitch")), IsEmpty());
  cgroup_ = "0::/system.slice/slurmstepd.scope/job_7/step_0/user/task_0\n";
  EXPECT_THAT(troubles_of(with_fourth("nvidia")), IsEmpty());
  EXPECT_THAT(troubles_of(with_fourth("nvidia"), {.expect = {.gpus = 4}}), IsEmpty());
  EXPECT_THAT(troubles_of(with_fourth("nvidia"), {.expect = {.gpus = 8}}), ElementsAre("gpu.count  failed"));
}

TEST_F(GpusOnTheBus, CountsAGpuWithoutAnAddressOnce) {
  Readings readings = sound_node();
  readings.now.back() = reading_of(kKind, "GPU 2", "index=2 lost=1");
  EXPECT_THAT(troubles(judged("gpu.count", with_bus(readings, Lines(3, "nvidia")))), IsEmpty());
  const Findings findings = judged("gpu.count", with_bus(readings, Lines(4, "nvidia")));
  ASSERT_THAT(troubles(findings), ElementsAre("gpu.count  failed"));
  EXPECT_EQ(findings[0].limit, "4");
}

TEST_F(GpusOnTheBus, ExpectsNoLinksInAGuestWithoutASwitch) {
  const Readings unlinked = sound_node("nvlinks_down=all fabric_state=");
  EXPECT_THAT(troubles_of(with_bus(unlinked, {"nvidia", "nvidia", "nvidia"})), IsEmpty());
  EXPECT_THAT(troubles_of(with_bus(unlinked, {"nvidia", "nvidia", "nvidia", "nvidia-nvswitch"})),
              testing::SizeIs(3));
  Readings tray = sound_node("nvlinks_down=all");
  tray.now.push_back(tray.now.back());
  tray.now.back().id = "0000:04:00";
  EXPECT_THAT(troubles(judged("gpu.nvlink", with_bus(tray, Lines(4, "nvidia")))), testing::SizeIs(4));
}

}  // namespace
}  // namespace backstay::health::gpu
