#include "support/support.h"

namespace backstay {

Command explain_command();

namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

Outcome explain(std::vector<std::string> words) {
  words.insert(words.begin(), "explain");
  return run({explain_command()}, words);
}

std::string glyph_of(const std::string& query) {
  const Outcome outcome = explain({query, "--json"});
  return outcome.status == 0 ? outcome.json()["glyph"].text : outcome.err;
}

TEST(Explain, SaysWhatAnXidMeansAndWhatToDo) {
  const Outcome outcome = explain({"xid", "79"});
  EXPECT_EQ(outcome.status, 0);
  EXPECT_THAT(outcome.out,
              AllOf(HasSubstr("Xid 79: GPU unreachable"), HasSubstr("gpu.off_bus"), HasSubstr("A cause"),
                    HasSubstr("Drain the node"), HasSubstr("Reboot the host."), HasSubstr("Source")));
}

TEST(Explain, JsonKeepsUnknownApartFromFalse) {
  const Json timeout = explain({"xid 119", "--json"}).json();
  EXPECT_EQ(timeout["schema"].text, "backstay.explanation/1");
  EXPECT_EQ(timeout["category"].text, "gpu-firmware");
  EXPECT_EQ(timeout["hardware"].kind, Json::Kind::kNull);
  EXPECT_EQ(explain({"xid 13", "--json"}).json()["hardware"].text, "false");
}

TEST(Explain, TakesACodeInAnySpelling) {
  for (const auto* query : {"79", "Xid79", "XID: 79", " xid-79 ", "GPU.OFF_BUS"})
    EXPECT_EQ(glyph_of(query), "gpu.off_bus");
  for (const auto* query : {"sxid 20034", "20034"}) EXPECT_EQ(glyph_of(query), "nvswitch.fatal");
  for (const auto* query : {"pci1318", "PCI 1318", "IDRAC.2.8.PCI1318"})
    EXPECT_EQ(glyph_of(query), "pcie.fatal");
  for (const auto* query : {"cpuerror", "fqxsppu0003n", "IERR", "ipmi 07/00"})
    EXPECT_EQ(glyph_of(query), "cpu.ierr");
  EXPECT_EQ(glyph_of("IML 5.3"), "cpu.mce.uncorrected");
  EXPECT_EQ(glyph_of("[PWR-0003]"), "power.input_lost");
}

TEST(Explain, TakesAPastedLineWithItsHeader) {
  EXPECT_EQ(glyph_of("Mar  3 10:00:00 n1 kernel: [12.5] NVRM: Xid (PCI:0000:4c:00): 48, DBE"), "gpu.mem.ue");
  EXPECT_EQ(glyph_of("[  431.318] mce: [Hardware Error]: CPU 5: Machine Check: 0 Bank 7: ec000002001000c1"),
            "mem.ue");
  EXPECT_EQ(glyph_of("Mar  3 10:00:00 n1 systemd-logind[9]: System is rebooting."), "host.os_shutdown");
  EXPECT_EQ(glyph_of("NVRM: The NVIDIA GPU 0000:ca:00.0\n NVRM: fallen off the bus"), "gpu.off_bus");
  EXPECT_EQ(glyph_of("  1a | 03/03/2026 | 10:00:00 | Power Supply PS1 | Failure detected | Asserted"),
            "power.psu_fail");
  EXPECT_EQ(glyph_of("7 | Mar-03-2026 | 10:00:00 | PS1 | Power Supply | Critical | Predictive Failure"),
            "power.psu_predict");
  EXPECT_EQ(glyph_of("Processor CPU1 | Thermal Trip"), "cpu.thermal_trip");
  EXPECT_EQ(glyph_of(R"("MessageId": "IDRAC.2.9.MEM0001",)"), "mem.ue");
  EXPECT_EQ(glyph_of("Description: CPU 2 is throttled."), "cpu.throttled");
}

TEST(Explain, AnEndedConditionNeedsNoAction) {
  const Outcome outcome = explain({"3 | 03/03/2026 | 10:00:00 | Power Unit #0x01 | AC lost | Deasserted"});
  EXPECT_THAT(outcome.out, AllOf(HasSubstr("(ended)"), Not(HasSubstr("PDU"))));
}

TEST(Explain, WhatItDoesNotKnowIsAnErrorWithNearMatches) {
  const Outcome outcome = explain({"gpu.offbus"});
  EXPECT_EQ(outcome.status, 2);
  EXPECT_EQ(outcome.out, "");
  EXPECT_THAT(outcome.err, HasSubstr("did you mean gpu.off_bus"));
  EXPECT_THAT(glyph_of("PCI1319"), HasSubstr("PCI1318"));
  EXPECT_THAT(glyph_of("coolant"), HasSubstr("cooling.leak"));
  EXPECT_THAT(glyph_of("gpu"), HasSubstr("did you mean"));
  EXPECT_THAT(glyph_of("xid 999"), HasSubstr("Xid 999 is not in the catalogue"));
  EXPECT_THAT(glyph_of("all is well \x1b[2J"), AllOf(HasSubstr("no rule knows"), Not(HasSubstr("\x1b"))));
  EXPECT_THAT(glyph_of("||||"), HasSubstr("no rule knows"));
}

TEST(Explain, ListsTheGlyphsWhenAskedNothing) {
  EXPECT_THAT(explain({}).out, AllOf(HasSubstr("cpu.ierr"), HasSubstr("a coolant leak was detected")));
  EXPECT_EQ(explain({"--json"}).json()["glyphs"].items.at(0)["glyph"].text, "bmc.clock");
}

TEST(Explain, UsesTheSitesCatalogue) {
  const Scratch scratch;
  scratch.write("site.yaml", "glyphs: {gpu.off_bus: {action: Open a ticket.}}");
  EXPECT_THAT(explain({"--catalog", scratch.path(), "xid 79"}).out, HasSubstr("Open a ticket."));
}

}  // namespace
}  // namespace backstay
