#include <filesystem>

#include "base/text.h"
#include "support/logs.h"

namespace backstay {
namespace {

using testing::HasSubstr;

std::string query(std::string_view second_gpu, std::string_view time = "Tue Jul 29 15:20:44 2025") {
  return fmt::format(
      "==============NVSMI LOG==============\n\n"
      "Timestamp                  : {}\n"
      "Driver Version             : 570.133.20\n\n"
      "GPU 00000000:18:00.0\n"
      "    Performance State      : P0\n\n"
      "GPU 00000000:2A:00.0\n{}\n",
      time, second_gpu);
}

Names glyphs_in(const Json& diagnosis) {
  Names glyphs;
  for (const Json& incident : diagnosis["incidents"].items) glyphs.emplace_back(incident["glyph"].text);
  return glyphs;
}

Names faults_in(std::string_view text) { return glyphs_in(diagnosis_of(text)); }

constexpr std::string_view kHot =
    "    Clocks Throttle Reasons\n"
    "        HW Slowdown                 : Active\n"
    "            HW Thermal Slowdown     : Active\n"
    "    Temperature\n"
    "        GPU Current Temp            : 92 C";

TEST(NvidiaSmi, CitesTheLineTheGpuAndTheTimeOfTheCapture) {
  const Json incident = only_incident(diagnosis_of(query(kHot)));
  EXPECT_EQ(incident["category"].text, "gpu-thermal");
  EXPECT_EQ(incident["component"].text, "0000:2a:00");
  EXPECT_EQ(incident["start"].text, "2025-07-29T15:20:44Z");
  EXPECT_THAT(std::string(incident["evidence"].items.front()["text"].text), HasSubstr("HW Thermal Slowdown"));
}

TEST(NvidiaSmi, PicksUpAgainAfterOtherLines) {
  std::string mixed;
  const std::string capture = query("    Remapped Rows\n        Pending : Yes");
  for (const auto line : split(capture, '\n'))
    mixed += fmt::format("Jul 29 15:20:01 n1 systemd[1]: Started session.\n    loss = model(x)\n{}\n", line);
  const Json incident = only_incident(diagnosis_of(mixed));
  EXPECT_EQ(incident["glyph"].text, "gpu.mem.repair_due");
  EXPECT_EQ(incident["component"].text, "0000:2a:00");
}

TEST(NvidiaSmi, PicksUpAgainAfterAJobsLines) {
  std::string mixed;
  const std::string capture = query("    Remapped Rows\n        Pending          : Yes");
  for (const auto line : split(capture, '\n'))
    mixed += fmt::format("n1:41:41 [0] NCCL INFO Using network IB\n{}\n", line);
  EXPECT_EQ(faults_in(mixed), Names{"gpu.mem.repair_due"});
}

TEST(NvidiaSmi, TellsEachFaultOfAQuery) {
  const std::pair<std::string_view, std::string_view> cases[] = {
      {"    Clocks Event Reasons\n        HW Power Brake Slowdown : Active", "gpu.power_brake"},
      {"    ECC Errors\n        Volatile\n            DRAM Uncorrectable : 2", "gpu.mem.ue"},
      {"    ECC Errors\n        Volatile\n            Double Bit\n                Total : 1", "gpu.mem.ue"},
      {"    Retired Pages\n        Pending Page Blacklist : Yes", "gpu.mem.repair_due"},
      {"    Remapped Rows\n        Remapping Failure Occurred : Yes", "gpu.mem.remap_fail"},
      {"    ECC Errors\n        Aggregate\n            SRAM Threshold Exceeded : Yes", "gpu.mem.worn"},
      {"    GPU Recovery Action : Reboot", "gpu.needs_reset"},
      {"    GPU Reset Status\n        Reset Required : Yes", "gpu.needs_reset"},
      {"    Fabric\n        State : In Progress\n        Status : N/A", "nvlink.unregistered"},
      {"    Fabric\n        State : Completed\n        Status : Insufficient Resources",
       "nvlink.unregistered"},
      {"    Fabric\n        Health\n            Bandwidth : Degraded", "nvlink.degraded"},
      {"    PCI\n        Link Width\n            Max : 16x\n            Current : 4x", "gpu.narrow_link"},
      {"    Fan Speed : GPU is lost", "gpu.unreachable"},
      {"    Temperature\n        GPU Current Temp : Unknown Error", "gpu.unreadable"}};
  for (const auto& [text, glyph] : cases)
    EXPECT_EQ(faults_in(query(text)), Names{std::string(glyph)}) << text;
}

TEST(NvidiaSmi, FindsNoFaultInWhatSoundGpusShow) {
  for (const auto* text :
       {"    Clocks Event Reasons\n        SW Power Cap : Active\n        Idle : Active",
        "    Clocks Event Reasons Counters\n        HW Thermal Slowdown : 81234 us",
        "    ECC Errors\n        Aggregate\n            DRAM Uncorrectable : 3",
        "    ECC Errors\n        Volatile\n            DRAM Correctable : 40",
        "    Remapped Rows\n        Uncorrectable Error : 2\n        Pending : No",
        "    PCI\n        PCIe Generation\n            Max : 5\n            Current : 1",
        "    PCI\n        Link Width\n            Max : 16x\n            Current : 8x",
        "    Temperature\n        GPU Slowdown Temp : 89 C", "    Addressing Mode : Unknown Error"})
    EXPECT_EQ(faults_in(query(text)), Names()) << text;
}

TEST(NvidiaSmi, MissesAGpuOnlyWhereMostAreListed) {
  const auto listing = [](int gpus) {
    std::string text = "Attached GPUs    : 8\n";
    for (int i = 0; i < gpus; ++i)
      text += fmt::format("GPU 00000000:1{}:00.0\n    Performance State : P0\n", i);
    return text;
  };
  EXPECT_EQ(faults_in(listing(7)), Names{"gpu.unlisted"});
  EXPECT_EQ(faults_in(listing(8)), Names());
  EXPECT_EQ(faults_in(listing(1)), Names());
}

TEST(NvidiaSmi, ReadsTheTable) {
  const auto table = [](std::string_view ecc, std::string_view signs) {
    return fmt::format(
        "Jul  3 22:10:01 n1 systemd[1]: Started session.\n"
        "Fri Jul  3 22:10:45 2026       \n"
        "+---------------------------------------------------------------------+\n"
        "| NVIDIA-SMI 590.48.01    Driver Version: 590.48.01  CUDA Version: 13.1 |\n"
        "|   0  NVIDIA H200          On  |   00000000:83:00.0 Off |          {} |\n"
        "| {}  77W /  700W |       0MiB / 143771MiB |  0%  Default |\n",
        ecc, signs);
  };
  EXPECT_EQ(faults_in(table("0", "ERR!   28C    P0")), Names());
  EXPECT_EQ(faults_in(table("0", "ERR!  ERR!  ERR!")), Names{"gpu.unreadable"});
  const Json incident = only_incident(diagnosis_of(table("2", "N/A   28C    P0")));
  EXPECT_EQ(incident["glyph"].text, "gpu.mem.ue");
  EXPECT_EQ(incident["start"].text, "2026-07-03T22:10:45Z");
}

TEST(NvidiaSmi, ReadsCsvByItsHeader) {
  const Json incident =
      only_incident(diagnosis_of("timestamp, pci.bus_id, power.draw [W], clocks_throttle_reasons.active\n"
                                 "2026/07/03 22:10:46.109, 00000000:83:00.0, 690 W, 0x0000000000000004\n"
                                 "step 1, loss 2, lr 3, 0x40\n"
                                 "2026/07/03 22:10:56.000, 00000000:83:00.0, 310 W, 0x0000000000000048\n"));
  EXPECT_EQ(incident["glyph"].text, "gpu.thermal_slowdown");
  EXPECT_EQ(incident["start"].text, "2026-07-03T22:10:56Z");
}

TEST(NvidiaSmi, ReadsXmlOnOneLineOrCutShort) {
  EXPECT_EQ(faults_in("<nvidia_smi_log><gpu id=\"00000000:0A:00.0\"><remapped_rows><remapped_row_failure>Yes"
                      "</remapped_row_failure></remapped_r"),
            Names{"gpu.mem.remap_fail"});
}

TEST(NvidiaSmi, JudgesNvlinksByTheKindOfBoard) {
  const auto links = [](std::string_view model, std::string_view last) {
    return fmt::format("GPU 0: {} (UUID: GPU-1)\n\t Link 0: 26.562 GB/s\n\t Link 1: {}\n", model, last);
  };
  EXPECT_EQ(faults_in(links("NVIDIA H100 80GB HBM3", "<inactive>")), Names{"nvlink.inactive"});
  EXPECT_EQ(faults_in(links("NVIDIA H100 PCIe", "<inactive>")), Names());
  EXPECT_EQ(faults_in(links("NVIDIA B200", "Link recovery failed events: 1")), Names{"nvlink.many_errors"});
  EXPECT_EQ(faults_in(links("NVIDIA B200", "FEC Errors - 0: 17941761")), Names());
  EXPECT_EQ(faults_in(links("NVIDIA H200", "CRC Errors: 3")), Names());
}

TEST(NvidiaSmi, KnowsItsErrors) {
  for (const auto* gpu : {"GPU6: 0000:C1:00.0: Unknown Error", "GPU0000:C1:00.0: Unknown Error",
                          "GPU 0000:C1:00.0: GPU is lost.  Reboot the system to recover this GPU"}) {
    const Json incident =
        only_incident(diagnosis_of(fmt::format("Unable to determine the device handle for {}\n", gpu)));
    EXPECT_EQ(incident["category"].text, "gpu-off-bus");
    EXPECT_EQ(incident["component"].text, "0000:c1:00");
  }
  EXPECT_EQ(faults_in("Failed to initialize NVML: Driver/library version mismatch\n"),
            Names{"gpu.driver_mismatch"});
  EXPECT_EQ(faults_in("No devices were found\n"), Names{"gpu.no_driver"});
}

TEST(NvidiaSmi, JoinsALaterCaptureToTheFaultThatTheKernelLogged) {
  const Json incident = only_incident(diagnosis_of(
      "2025-07-29T09:00:00Z n1 kernel: NVRM: Xid (PCI:0000:2a:00): 79, GPU has fallen off the bus.\n" +
      query("    Fan Speed : GPU is lost")));
  EXPECT_EQ(incident["start"].text, "2025-07-29T09:00:00Z");
  EXPECT_EQ(incident["evidence"].items.size(), 2U);
}

TEST(NvidiaSmi, KeepsApartTheHostsOfPdsh) {
  std::string gathered;
  for (const auto& [host, capture] : {std::pair("n7", query("")), std::pair("n8", query(kHot))}) {
    for (const auto line : split(capture, '\n')) gathered += fmt::format("{}: {}\n", host, line);
  }
  EXPECT_EQ(only_incident(diagnosis_of(gathered, "all.txt"))["host"].text, "n8");
}

TEST(NvidiaSmi, JudgesThePublicCaptures) {
  SKIP_WITHOUT_CORPUS();
  const std::map<std::string, Names> faulty{{"nvidia-smi-query.535.161.08.out.0.valid", {"gpu.power_brake"}},
                                            {"nvidia-smi-query.535.183.01.out.0.valid", {"gpu.power_brake"}},
                                            {"mock-gb200-ecc-injected.xml", {"gpu.mem.remap_fail"}},
                                            {"mock-gb200-lost.xml", {"gpu.unreachable"}},
                                            {"mock-gb200-fabric-degraded.xml", {"nvlink.degraded"}},
                                            {"bad_nvlink_status.txt", {"nvlink.unregistered"}}};
  for (const auto* folder : {"nvidia-smi-text", "nvidia-smi-xml", "nvlink", "ibstat", "ibnetdiscover"}) {
    for (const auto& file : std::filesystem::directory_iterator(corpus("health/") + folder)) {
      const auto expected = faulty.find(file.path().filename());
      EXPECT_EQ(glyphs_in(backstay({"diagnose", "--json", file.path()}).json()),
                expected != faulty.end() ? expected->second : Names())
          << file.path();
    }
  }
}

}  // namespace
}  // namespace backstay
