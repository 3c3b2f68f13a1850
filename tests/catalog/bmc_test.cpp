#include "catalog/lookup.h"
#include "support/support.h"

namespace backstay {
namespace {

std::string entry(std::string_view id, std::string_view text = "") {
  return verdict({.text = text, .id = id, .from_bmc = true});
}
std::string row(std::string_view sensor, std::string_view event) {
  return verdict({.text = event, .sensor = sensor, .from_bmc = true});
}

TEST(CatalogBmc, EveryVendorsIdForOneEventGivesOneGlyph) {
  for (const auto* id : {"IDRAC.2.9.CPU0000", "IDRAC.2.7.CPU0000", "cpu0000", "FQXSPPU0003N",
                         "OpenBMC.0.1.CPUError", "IPMI.07.00"}) {
    EXPECT_EQ(entry(id), "cpu.ierr") << id;
  }
  EXPECT_EQ(entry("FQXSPPU2003I"), "cpu.ierr cleared");
  EXPECT_EQ(entry("IML.5.3"), "cpu.mce.uncorrected");
  EXPECT_EQ(entry("PWR-0003"), "power.input_lost");
  EXPECT_EQ(entry("CrayAlerts.CabinetLeakDetected"), "cooling.leak");
  for (const auto* junk : {"", ".", "OpenBMC.0.1", "0xA401FF", "IML."})
    EXPECT_EQ(entry(junk), "unknown") << junk;
}

TEST(CatalogBmc, AddressesAndPartsGetOneSpelling) {
  EXPECT_EQ(entry("PCI1318", "at bus 155 device 0 function 0."), "pcie.fatal @9b:00");
  EXPECT_EQ(entry("PCI1318", "Bus=155 Device=1 Function=0"), "pcie.fatal @9b:01");
  EXPECT_EQ(entry("PCI1318", "(Segment 0x0, Bus 0x36, Device 0x10, Function 0x0)"), "pcie.fatal @36:10");
  EXPECT_EQ(row("Critical Interrupt PCIe", "Bus Fatal Error (Bus 17/Dev 00/Fun 00)"), "pcie.fatal @17:00");
  EXPECT_EQ(entry("PCI1358", "at slot 3."), "pcie.fatal @slot 3");
  EXPECT_EQ(entry("MEM0001", "Processor 2, DIMM_A1."), "mem.ue @DIMM A1");
  EXPECT_EQ(entry("PSU0003", "Power Supply 2"), "power.input_lost @PSU 2");
}

TEST(CatalogBmc, ReadsBothIpmitoolAndFreeIpmi) {
  EXPECT_EQ(row("Processor CPU1 Status", "IERR"), "cpu.ierr @CPU 1");
  EXPECT_EQ(row("Memory #0x02", "Uncorrectable ECC (UnCorrectable ECC |  DIMMD7)"), "mem.ue @DIMM D7");
  EXPECT_EQ(row("Memory Mem ECC", "Correctable memory error ; OEM code = 01h"), "mem.ce");
  EXPECT_EQ(row("Memory Mem ECC", "Correctable ECC logging limit reached"), "mem.ce_limit");
  EXPECT_EQ(row("Power Supply PS1 Status", "Power Supply AC lost"), "power.input_lost @PSU 1");
  EXPECT_EQ(row("Power Supply PS1 Status", "Power Supply input lost (AC/DC)"), "power.input_lost @PSU 1");
  EXPECT_EQ(row("Power Supply PS1 Status", "Presence detected"), "hw.present @PSU 1");
  EXPECT_EQ(row("Watchdog2 OS Watchdog", "Power cycle"), "watchdog.reset");
  EXPECT_EQ(row("Power Unit Status", "Power cycle"), "host.reset");
  EXPECT_EQ(verdict({.text = "AC lost", .sensor = "Power Unit #0x01", .from_bmc = true, .cleared = true}),
            "power.input_lost cleared");
}

TEST(CatalogBmc, AGenericEventMeansWhatItsSensorMeasures) {
  EXPECT_EQ(row("Temperature Inlet Temp", "Upper Critical going high"), "thermal.high");
  EXPECT_EQ(row("Temperature Inlet Temp", "Upper Non-critical - going high"), "thermal.warning");
  EXPECT_EQ(row("Temperature Inlet Temp", "Upper Critical going low"), "thermal.high cleared");
  EXPECT_EQ(row("Temperature GPU3 Temp", "Upper Non-recoverable going high"), "gpu.thermal @GPU 3");
  EXPECT_EQ(row("Fan FAN4", "Lower Critical going low"), "fan.fault @fan 4");
  EXPECT_EQ(row("Power Supply PS Redundancy", "Redundancy Lost"), "power.redundancy");
  EXPECT_EQ(row("Fan Fan Redundancy", "Fully Redundant"), "fan.redundancy cleared");
  EXPECT_EQ(row("Processor CATERR", "State Asserted"), "cpu.ierr");
  EXPECT_EQ(row("Processor CATERR", "State Deasserted"), "cpu.ierr cleared");
  EXPECT_EQ(row("Cooling Device Leak Detect", "Transition to Critical from less severe"), "cooling.leak");
  EXPECT_EQ(row("Cooling Device Leak Detect", "Transition to OK"), "cooling.leak cleared");
  EXPECT_EQ(row("Add-in Card GPU2 Presence", "Device Absent"), "gpu.lost @GPU 2");
  EXPECT_EQ(row("Button ID Button", "State Asserted"), "unknown");
  EXPECT_EQ(entry("OpenBMC.0.1.SensorThresholdCriticalHighGoingHigh", "Inlet_Temp critical high threshold"),
            "thermal.high");
}

TEST(CatalogBmc, TheTextWinsWhereAnIdCoversSeveralStates) {
  EXPECT_EQ(entry("IML.17.10", "status changed to OK, slot 1"), "net.link_down @slot 1 cleared");
  EXPECT_EQ(entry("IML.17.10", "status changed to Link Failure, slot 1, Connectivity"),
            "net.link_down @slot 1");
  constexpr std::string_view kErrors = "ResourceEvent.1.0.ResourceErrorsDetected";
  EXPECT_EQ(entry(kErrors, "GPU_SXM_4 Driver Event Message '[1][00] XID 79 gone'"), "gpu.off_bus @GPU_SXM_4");
  EXPECT_EQ(entry(kErrors, "NVSwitch_2 '[256][00] SXID 0 SMBPBI server is online'"),
            "gpu.notice @NVSwitch_2");
  EXPECT_EQ(entry(kErrors, "gpu0 Power: SensorReadError"), "sensor.unreadable @GPU 0");
  EXPECT_EQ(entry(kErrors, "something new"), "generic");
}

TEST(CatalogBmc, TextAloneMustSayJustThat) {
  EXPECT_EQ(entry("7e012790", "CPU 2 is disabled."), "cpu.disabled @CPU 2");
  EXPECT_EQ(entry("", "CPU 2 hyper-threading is disabled."), "unknown");
  EXPECT_EQ(entry("", "GPU 3 is not present"), "gpu.lost @GPU 3");
  EXPECT_EQ(entry("", "GPU 3 Temp is not present"), "sensor.unreadable @GPU 3");
  EXPECT_EQ(entry("", "CPU 1 has recovered from IERR"), "cpu.ierr @CPU 1 cleared");
  EXPECT_EQ(entry("", "No leak detected"), "cooling.leak cleared");
}

TEST(CatalogBmc, KnowsEntriesThatWereForwardedToSyslog) {
  EXPECT_EQ(kernel("Severity: Critical, Category: System Health, MessageID: PCI1358, Message: at slot 3."),
            "pcie.fatal @slot 3");
  EXPECT_EQ(kernel("Temperature sensor Inlet Upper Critical going high Deasserted (Reading 30)"),
            "thermal.high cleared");
  EXPECT_EQ(kernel("Button sensor ID State Asserted"), "unknown");
}

}  // namespace
}  // namespace backstay
