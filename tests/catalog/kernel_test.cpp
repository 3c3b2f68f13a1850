#include "base/shape.h"
#include "catalog/lookup.h"
#include "support/support.h"

namespace backstay {
namespace {

std::string xid(std::string_view rest) { return kernel(fmt::format("NVRM: Xid (PCI:0000:9b:00): {}", rest)); }
std::string sxid(std::string_view rest) {
  return kernel(fmt::format("nvidia-nvswitch2: SXid (PCI:0000:85:00.0): {}", rest));
}

TEST(CatalogXid, ReadsEveryDriversForm) {
  EXPECT_EQ(kernel("NVRM: Xid (0000:03:00): 79, gone"), "gpu.off_bus @0000:03:00");
  EXPECT_EQ(xid("63, pid=1896, Row Remapper"), "gpu.mem.remap_pending @0000:9b:00 pid=1896");
  EXPECT_EQ(xid("48, pid='<unknown>', name=<unknown>, DBE"), "gpu.mem.ue @0000:9b:00");
  EXPECT_EQ(xid("45, pid=7, name=a, Ch 8 caused by previous Xid 79"), "gpu.cleanup @0000:9b:00 pid=7");
  EXPECT_EQ(kernel("NVRM: Xid (PCI:0008:01:00 GPU-I:05 GPU-CI:00): 94, x"), "gpu.mem.contained @0008:01:00");
}

TEST(CatalogXid, OneShapesCandidatesServeEveryNumber) {
  const auto candidates = built_in_catalog().candidates(shape_of("NVRM: Xid (PCI:0000:9b:00): 13, x"));
  const auto match = built_in_catalog().match({.text = "NVRM: Xid (PCI:0000:9b:00): 119, x"}, candidates);
  EXPECT_EQ(match.value().code, "Xid 119");
  EXPECT_EQ(match.value().glyph->category, Category::kGpuFirmware);
}

TEST(CatalogXid, AnUnknownNumberStillHasAGlyph) {
  EXPECT_EQ(xid("999, new"), "gpu.xid @0000:9b:00");
  EXPECT_EQ(xid("99999999999999999999999, junk"), "gpu.xid @0000:9b:00");
  EXPECT_EQ(sxid("99999, Fatal, Link 1"), "nvswitch.fatal @0000:85:00");
}

TEST(CatalogXid, ARecoveryActionOfNoneEndsTheCondition) {
  EXPECT_EQ(xid("154, GPU recovery action changed from 0x0 (None) to 0x1 (GPU Reset Required)"),
            "gpu.recovery @0000:9b:00");
  EXPECT_EQ(xid("154, GPU recovery action changed from 0x1 (GPU Reset Required) to 0x0 (None)"),
            "gpu.recovery @0000:9b:00 cleared");
}

TEST(CatalogXid, Nvlink5RegistersOutrankTheWord) {
  EXPECT_EQ(xid("144, SAW_MVB Fatal XC0 i0 Link 01 (0x00000021 0x00000002 0x0)"), "nvlink.error @0000:9b:00");
  EXPECT_EQ(xid("144, SAW_MVB Nonfatal XC0 i0 Link 01 (0x00000001 0x00000001 0x0)"),
            "nvlink.nonfatal @0000:9b:00");
  // Sub-code 38 is a link-down event that needs no action.
  EXPECT_EQ(xid("149, NETIR_LINK_EVT Fatal XC0 i0 Link -1 (0x02600011 0x00000000)"),
            "nvlink.nonfatal @0000:9b:00");
  EXPECT_EQ(xid("149, NETIR_LINK_EVT Fatal XC0 i0 Link -1 (0x02500011 0x00000000)"),
            "nvlink.error @0000:9b:00");
  EXPECT_EQ(xid("146, TLW Nonfatal XC0 i0 Link 01 (0x0000007f 0x00004000)"), "nvlink.nonfatal @0000:9b:00");
}

TEST(CatalogSxid, TheWordDecidesUnlessTheCodeIsAlwaysFatal) {
  EXPECT_EQ(sxid("11002, Fatal, Link 4"), "nvswitch.fatal @0000:85:00");
  EXPECT_EQ(sxid("11002, Non-fatal, Link 4"), "nvswitch.nonfatal @0000:85:00");
  EXPECT_EQ(sxid("10003, Non-fatal, Link 4"), "nvswitch.fatal @0000:85:00");
  EXPECT_EQ(sxid("20034, Severity 1 Engine instance 41"), "nvswitch.fatal @0000:85:00 detail");
  EXPECT_EQ(sxid("10001, Data {0x1, 0x0}"), "gpu.sxid @0000:85:00 detail");
  EXPECT_EQ(sxid("10005, Non-fatal, thermal event end"), "gpu.hot @0000:85:00 cleared");
}

TEST(CatalogKernel, AGpuCanLeaveTheBusWithNoXid) {
  EXPECT_EQ(kernel("NVRM: The NVIDIA GPU 0000:ca:00.0 NVRM: (PCI ID: 10de:2330) installed in this system has "
                   "NVRM: fallen off the bus and is not responding to commands."),
            "gpu.off_bus @0000:ca:00");
  EXPECT_EQ(kernel("NVRM: fallen off the bus and is not responding to commands."), "gpu.off_bus");
  EXPECT_EQ(kernel("amdgpu 0000:46:00.0: device lost from bus!"), "gpu.off_bus @0000:46:00");
}

std::string machine_check(std::string_view status) {
  return kernel(
      fmt::format("mce: [Hardware Error]: CPU 5: Machine Check: 0 Bank 7: {} mce: [Hardware Error]: "
                  "PROCESSOR 0:806f8 TIME 1749212011 SOCKET 1 APIC 82 microcode 2b000590",
                  status));
}

TEST(CatalogKernel, AMachineChecksStatusSaysWhatFailed) {
  EXPECT_EQ(machine_check("b200000000030005"), "cpu.mce.uncorrected @socket 1 microcode=0x2b000590");
  EXPECT_EQ(machine_check("9000000000030005"), "cpu.mce.corrected @socket 1 microcode=0x2b000590");
  EXPECT_EQ(machine_check("ec000002001000c1"), "mem.ue @socket 1 microcode=0x2b000590");
  EXPECT_EQ(machine_check("8c00004000011090"), "mem.ce @socket 1 microcode=0x2b000590");
  EXPECT_EQ(kernel("microcode: Current revision: 0x2b000590"), "host.identity microcode=0x2b000590");
}

std::string apei(const std::vector<std::string_view>& lines) {
  std::string text = "{1}[Hardware Error]: Hardware error from APEI Generic Hardware Error Source: 5";
  for (const auto line : lines) text += fmt::format(" {{1}}[Hardware Error]: {}", line);
  return kernel(text);
}

TEST(CatalogKernel, AnApeiRecordMeansWhatItsWorstSectionDoes) {
  EXPECT_EQ(apei({"event severity: fatal", " Error 0, type: corrected", "  section_type: PCIe error",
                  "  device_id: 0000:11:00.0", " Error 1, type: fatal", "  section_type: PCIe error",
                  "  device_id: 0000:9b:00.0", "  vendor_id: 0x10de, device_id: 0x2330"}),
            "pcie.fatal @0000:9b:00");
  EXPECT_EQ(apei({"event severity: corrected", " Error 0, type: corrected", " fru_text: B1",
                  "  section_type: memory error"}),
            "mem.ce @B1");
  EXPECT_EQ(apei({"event severity: recoverable", "  section_type: memory error"}), "mem.ue");
  EXPECT_EQ(apei({"event severity: fatal", "  section_type: general processor error"}),
            "cpu.mce.uncorrected");
  EXPECT_EQ(apei({"event severity: fatal"}), "host.fatal_error");
  EXPECT_EQ(apei({"event severity: info"}), "unknown");
}

TEST(CatalogKernel, AerBlamesTheSourceAndCountsACorrectedErrorOnce) {
  EXPECT_EQ(kernel("pcieport 0000:36:01.0: AER: Correctable error message received from 0000:37:00.0"),
            "pcie.ce @0000:37:00");
  EXPECT_EQ(kernel("nvidia 0000:37:00.0: AER: PCIe Bus Error: severity=Correctable, type=Physical Layer"),
            "pcie.ce @0000:37:00 detail");
  EXPECT_EQ(kernel("pcieport 0000:36:01.0: AER: Multiple Uncorrected (Fatal) error received: 0000:00:00.0"),
            "pcie.fatal @0000:36:01");
  EXPECT_EQ(
      kernel(
          "nvidia 0000:37:00.0: PCIe Bus Error: severity=Uncorrectable (Non-Fatal), type=Transaction Layer "
          "nvidia 0000:37:00.0:    [14] CmpltTO (First)"),
      "pcie.ue @0000:37:00");
}

TEST(CatalogKernel, CountsComeFromTheLine) {
  EXPECT_EQ(kernel("EDAC MC1: 32 CE memory read error on CPU_SrcID#0_DIMM#0 (channel:0 slot:0)"),
            "mem.ce @CPU_SrcID#0_DIMM#0 x32");
  EXPECT_EQ(kernel("EDAC sbridge MC1: CPU 0: Machine Check Event: 0 Bank 7: 8c00004000010090"), "unknown");
  EXPECT_EQ(kernel("amdgpu 0000:46:00.0: 3 new correctable hardware errors detected in umc block"),
            "gpu.mem.ce @0000:46:00 x3");
}

TEST(CatalogKernel, OrdinaryLinesAreNoFault) {
  for (const auto* line : {
           "mce: Using 22 MCE banks",
           "NMI watchdog: Enabled. Permanently consumes one hw-PMU counter.",
           "acpi PNP0A08:00: _OSC: platform does not support [SHPCHotplug AER LTR DPC]",
           "pcieport 0000:15:01.0: AER: enabled with IRQ 131",
           "RAS: Correctable Errors collector initialized.",
           "ata3: SATA link down (SStatus 0 SControl 300)",
           "r8169 0000:02:00.0 eth0: RTL8168h, XID 541, IRQ 140",
           "nvidia: module verification failed: signature and/or required key missing - tainting kernel",
           "secureboot: Secure boot disabled",
           "ima: No TPM chip found, activating TPM-bypass!",
           "veth12ab: Lost carrier",
           "cni0: Link DOWN",
           "docker0: port 1(veth12ab) entered disabled state",
           "mlx5_core 0000:41:00.1: Port module event: module 1, Cable unplugged",
           "amdgpu 0000:a6:00.0: amdgpu: 0 uncorrectable hardware errors detected in umc block",
           "blk_update_request: I/O error, dev loop3, sector 0",
       }) {
    EXPECT_EQ(kernel(line), "unknown") << line;
  }
}

TEST(CatalogKernel, BytesThatAreNotUtf8DoNotHideAFault) {
  EXPECT_EQ(kernel("NVRM: GPU 0000:4c:00.0: \xff\xfe GPU has fallen off the bus."),
            "gpu.off_bus @0000:4c:00");
}

TEST(CatalogLspci, TheReadersIdSaysWhetherTheDeviceAnswers) {
  EXPECT_EQ(verdict({.text = "9b:00.0 3D controller: NVIDIA (rev a1)", .id = "lspci.gpu"}),
            "gpu.present @9b:00");
  EXPECT_EQ(verdict({.text = "0000:9b:00.0 3D controller (rev ff)", .id = "lspci.gpu_dead"}),
            "gpu.unresponsive @0000:9b:00");
  EXPECT_EQ(verdict({.text = "1a:00.1 Ethernet (rev ff)", .id = "lspci.device_dead"}),
            "pcie.unresponsive @1a:00");
}

}  // namespace
}  // namespace backstay
