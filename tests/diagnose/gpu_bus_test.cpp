#include "support/logs.h"

namespace backstay {
namespace {

using namespace testing;

constexpr std::string_view kXid79 = "kernel: NVRM: Xid (PCI:0000:9b:00): 79, GPU has fallen off the bus.";
constexpr std::string_view kBusError = "Critical Interrupt PCIe | Bus Fatal Error (Bus 9B/Dev 00/Fun 00)";

// `revision` is that of the GPU at 9b:00; empty if it is absent.
std::string listing(std::string_view revision) {
  std::string text =
      "00:00.0 Host bridge: Intel Corporation Device 09a2\n98:01.0 PCI bridge: Broadcom PEX890xx\n\tBus: "
      "primary=98, secondary=9a, subordinate=9b\n\n";
  for (const std::string_view bus : {"18", "3b", "5d", "9b"}) {
    if (bus != "9b" || !revision.empty())
      text += fmt::format("{}:00.0 3D controller: NVIDIA Corporation GH100 (rev {})\n", bus,
                          bus == "9b" ? revision : "a1");
  }
  return text;
}

class GpuBus : public Test {
 protected:
  GpuBus() {
    for (int host = 0; host < 4; ++host) fleet.file(host, "lspci", listing("a1"));
  }

  void expect_off_bus(const Names& witnesses, std::string_view confidence = "high") {
    const Json incident = only_incident(fleet.diagnose());
    EXPECT_EQ(incident["category"].text, "gpu-off-bus");
    EXPECT_EQ(incident["host"].text, "n2");
    EXPECT_EQ(incident["component"].text, "0000:9b:00");
    EXPECT_EQ(incident["confidence"].text, confidence);
    EXPECT_EQ(texts(incident["witnesses"]), witnesses);
  }

  TestFleet fleet{4, 1};
};

TEST_F(GpuBus, ThreeWitnessesAreOneIncidentEvenWithAWrongClock) {
  fleet.sel(2, -1s, kBusError);
  fleet.set_bmc_error(2, 3h + 7min);
  fleet.syslog(2, 0s, kXid79);
  fleet.file(2, "lspci", listing("ff"));
  expect_off_bus({"bmc", "kernel", "pcie"});
}

TEST_F(GpuBus, TheBmcAndAnAbsenceSuffice) {
  fleet.sel(2, 0s, kBusError);
  fleet.file(2, "lspci", listing(""));
  expect_off_bus({"bmc", "pcie"});
}

TEST_F(GpuBus, TheBridgeAboveStandsForTheGpu) {
  fleet.syslog(2, 0s, "kernel: pcieport 0000:98:01.0: AER: Uncorrected (Fatal) error received: 0000:98:01.0");
  fleet.file(2, "lspci", listing("ff"));
  expect_off_bus({"kernel", "pcie"});
}

TEST_F(GpuBus, AnErrorAtAnotherAddressIsNoWitness) {
  fleet.sel(2, 0s, "Critical Interrupt PCIe | Bus Fatal Error (Bus 44/Dev 00/Fun 00)");
  fleet.syslog(2, 0s, kXid79);
  expect_off_bus({"kernel"});
}

TEST_F(GpuBus, AnAbsenceAloneIsOnlyAHint) {
  fleet.file(2, "lspci", listing(""));
  expect_off_bus({"pcie"}, "low");
}

TEST_F(GpuBus, ABusErrorOnAGpuThatStillAnswersIsPcie) {
  fleet.sel(2, 0s, kBusError);
  EXPECT_EQ(only_incident(fleet.diagnose())["category"].text, "pcie");
}

TEST_F(GpuBus, AnAbsenceShowsOnlyAgainstPeers) {
  EXPECT_THAT(diagnosis_of(listing(""))["incidents"].items, IsEmpty());
}

TEST_F(GpuBus, AHostWithNoGpusLacksNone) {
  fleet.file(2, "lspci", "00:00.0 Host bridge: Intel Corporation Device 09a2\n");
  EXPECT_THAT(fleet.diagnose()["incidents"].items, IsEmpty());
}

TEST_F(GpuBus, TheBmcAndTheKernelSufficeWherePeersHaveAGpuThere) {
  fleet.file(2, "lspci", "");
  fleet.sel(2, 0s, kBusError);
  fleet.syslog(2, 0s, "kernel: pcieport 0000:98:01.0: AER: Uncorrected (Fatal) error received: 0000:9b:00.0");
  expect_off_bus({"bmc", "kernel"});
}

TEST_F(GpuBus, AnErrorMonthsBeforeIsNoWitness) {
  fleet.sel(2, -std::chrono::days(200), kBusError);
  fleet.syslog(2, 0s, kXid79);
  const auto incidents = fleet.diagnose()["incidents"].items;
  ASSERT_THAT(column(incidents, "category"), ElementsAre("gpu-off-bus", "pcie"));
  EXPECT_THAT(texts(incidents[0]["witnesses"]), ElementsAre("kernel"));
}

}  // namespace
}  // namespace backstay
