#include "support/logs.h"

namespace backstay {
namespace {

using namespace testing;

std::string first_count(const Json& diagnosis) {
  return only_incident(diagnosis)["evidence"].items.at(0)["count"].text;
}

TEST(TextReader, AddsDmesgDeltasToTheLineBefore) {
  const auto rows = glyphs_of("[Sun Feb  9 13:31:40 2025] a\n[  +0.250000] b\n[  +2.000000] c\n   d\n");
  EXPECT_THAT(column(rows, "time"),
              ElementsAre("2025-02-09T13:31:40Z", "2025-02-09T13:31:40.250000Z",
                          "2025-02-09T13:31:42.250000Z", "2025-02-09T13:31:42.250000Z"));
}

TEST(TextReader, SkipsKmsgPropertiesAndGivesUptimeButNoDate) {
  const auto rows = glyphs_of(
      "6,1,1500000,-;pci 0000:00:01.0: x\n SUBSYSTEM=pci\n DEVICE=+pci:0000:00:01.0\n6,2,2500000,-;y");
  EXPECT_THAT(column(rows, "line"), ElementsAre("1", "4"));
  EXPECT_THAT(column(rows, "uptime_s"), ElementsAre("1.5", "2.5"));
  EXPECT_FALSE(rows.at(0).has("time"));
}

TEST(TextReader, ReadsDmesgAsJson) {
  const auto rows = glyphs_of(
      "{\n \"dmesg\": [\n {\n \"pri\": 4,\n \"time\":   500.250000,\n \"msg\": \"first\"\n },{\n"
      " \"time\": \"Sun Feb  9 13:31:40 2025\",\n \"msg\": \"second\"\n }\n ]\n}\n");
  EXPECT_THAT(column(rows, "line"), ElementsAre("6", "9"));
  EXPECT_THAT(column(rows, "uptime_s"), ElementsAre("500.25", ""));
  EXPECT_THAT(column(rows, "time"), ElementsAre("", "2025-02-09T13:31:40Z"));
}

TEST(TextReader, AddsRepeatsToTheSameHostsLine) {
  const std::string xid = "NVRM: Xid (PCI:0000:4c:00): 48, pid=1, name=a, An uncorrectable double bit error";
  EXPECT_EQ(first_count(diagnosis_of(
                "Mar  3 10:00:00 n1 kernel: " + xid +
                "\nMar  3 10:00:01 n2 cron[1]: job\nMar  3 10:00:02 n1 last message repeated 4 times\n")),
            "5");
  EXPECT_EQ(first_count(diagnosis_of(
                "Mar  3 10:00:00 n1 kernel: " + xid +
                "\nMar  3 10:00:02 n1 kernel: message repeated 2 times: [ [  5.000000] " + xid + "]\n")),
            "3");
}

TEST(TextReader, ReadsLocalStampsInTheZoneGiven) {
  const Scratch scratch;
  const auto path = scratch.write(
      "log", "[Sun Feb  9 13:31:40 2025] a\n[Wed Jul  9 13:31:40 2025] b\n2025-07-09T13:31:40Z n1 c: d\n");
  EXPECT_THAT(
      column(backstay({"glyphs", path, "--json", "--timezone", "Europe/Berlin"}).json_lines(), "time"),
      ElementsAre("2025-02-09T12:31:40Z", "2025-07-09T11:31:40Z", "2025-07-09T13:31:40Z"));
}

TEST(Joiner, JoinsTheLinesOfEachHostWhereHostsInterleave) {
  const auto rows = glyphs_of(
      "Mar  3 10:00:00 n1 kernel: {1}[Hardware Error]: Hardware error from APEI Generic Hardware Error "
      "Source: 5\n"
      "Mar  3 10:00:00 n2 kernel: {1}[Hardware Error]: Hardware error from APEI Generic Hardware Error "
      "Source: 5\n"
      "Mar  3 10:00:00 n1 kernel: {1}[Hardware Error]: event severity: fatal\n"
      "Mar  3 10:00:00 n2 kernel: {1}[Hardware Error]: event severity: corrected\n"
      "Mar  3 10:00:00 n1 kernel: {1}[Hardware Error]:   section_type: PCIe error\n"
      "Mar  3 10:00:00 n2 kernel: {1}[Hardware Error]:   section_type: memory error\n");
  EXPECT_THAT(column(rows, "glyph"),
              ElementsAre("pcie.fatal", "mem.ce", "pcie.fatal", "mem.ce", "pcie.fatal", "mem.ce"));
}

TEST(Joiner, DatesABootByItsMachineCheck) {
  const auto rows = glyphs_of(
      "[   90.000000] earlier\n"
      "[  100.000000] mce: [Hardware Error]: CPU 5: Machine Check Exception: 5 Bank 0: b200000000030005\n"
      "[  100.000000] mce: [Hardware Error]: PROCESSOR 0:806f8 TIME 1749212011 SOCKET 1 APIC 82 microcode "
      "2b000590\n");
  EXPECT_THAT(column(rows, "time"),
              ElementsAre("2025-06-06T12:13:21Z", "2025-06-06T12:13:31Z", "2025-06-06T12:13:31Z"));
}

TEST(Journal, ReadsByteArraysAndPrettyJson) {
  const auto rows =
      glyphs_of(R"({"__REALTIME_TIMESTAMP":"1772532000000000","_HOSTNAME":"n1","MESSAGE":[104,105]})"
                "\n{\n\t\"__REALTIME_TIMESTAMP\" : \"1772532001000000\",\n\t\"_HOSTNAME\" : "
                "\"n2\",\n\t\"MESSAGE\" : null\n}\n");
  EXPECT_THAT(column(rows, "host"), ElementsAre("n1", "n2"));
  EXPECT_THAT(column(rows, "template"), ElementsAre("hi", ""));
  EXPECT_EQ(rows.at(1)["time"].text, "2026-03-03T10:00:01Z");
}

TEST(Journal, ExportKeepsBlankLinesInsideABinaryValue) {
  // The length, 10, is itself a newline.
  const std::string binary = std::string("MESSAGE\n\x0a\0\0\0\0\0\0\0", 16) + "one\r\n\ntwo!\n";
  const auto rows =
      glyphs_of("__CURSOR=s=1\n__REALTIME_TIMESTAMP=1772532000000000\n" + binary + "_HOSTNAME=n1\n\n" +
                "__CURSOR=s=2\n_HOSTNAME=n2\nMESSAGE=three\n__REALTIME_TIMESTAMP=1772532001000000\n");
  EXPECT_THAT(column(rows, "template"), ElementsAre("one two!", "three"));
  EXPECT_THAT(column(rows, "host"), ElementsAre("n1", "n2"));
}

TEST(BugReport, CountsItsCopiesOfAnEventOnce) {
  const std::string xid = "NVRM: Xid (PCI:0000:4c:00): 79, GPU has fallen off the bus.\n";
  const std::string rule(44, '_');
  const Json diagnosis =
      diagnosis_of("uname: Linux n7 6.8.0 #1 SMP\n" + rule +
                       "\n  /var/log/kern.log:\nMar  3 10:00:00 n7 kernel: [  500.000000] " + xid +
                       "  journalctl -b -0:\n3月 03 10:00:00 n7 kernel: " + xid + rule +
                       "\ndmesg:\n[  500.000000] " + xid + rule + "\nH4sIXidAERmce+/==\n",
                   "nvidia-bug-report.log");
  EXPECT_EQ(diagnosis["hosts"].text, "1");
  EXPECT_EQ(only_incident(diagnosis)["host"].text, "n7");
  EXPECT_EQ(first_count(diagnosis), "1");
}

TEST(Gathered, PartsPrefixedLinesByHost) {
  const auto rows = glyphs_of(
      "alpha: [    1.000000] a\nbeta:    1 | 03/23/2026 | 10:00:01 | Processor CPU1 | IERR | "
      "Asserted\nalpha: plain\n");
  EXPECT_THAT(column(rows, "host"), ElementsAre("alpha", "beta", "alpha"));
  EXPECT_EQ(rows.at(1)["glyph"].text, "cpu.ierr");
}

TEST(Gathered, GivesABlockToEveryHostOfItsRange) {
  const auto rows = glyphs_of(
      "---------------\nn[08-10] "
      "(3)\n---------------\nsame\n----------------\nlogin\n----------------\nother\n---------------\nnot a "
      "host\n");
  EXPECT_THAT(column(rows, "host"), ElementsAre("n08", "n09", "n10", "login", "login", "login"));
}

TEST(Gathered, TakesNoDriverForAHost) {
  EXPECT_THAT(column(glyphs_of("eth0: link up\neth1: link up\nnvidia-nvswitch2: open\n", "n1.log"), "host"),
              Each("n1"));
  EXPECT_THAT(column(glyphs_of("NVRM: one\nNVRM: two\n", "n1.log"), "host"), Each("n1"));
}

TEST(Gathered, ReportsAHostThatDidNotAnswer) {
  const Json diagnosis =
      diagnosis_of("n1: [    1.000000] a\npdsh@login: n3: ssh exited with exit code 255\n", "all.txt");
  EXPECT_THAT(texts(diagnosis["warnings"]), ElementsAre(HasSubstr("n3")));
}

TEST(Gathered, ReadsTheOutputOfGrep) {
  const auto rows = glyphs_of("n1/dmesg:[    5.000000] a\nlogs/all.log:12:Mar  3 10:00:00 n2 kernel: b\n");
  EXPECT_THAT(column(rows, "host"), ElementsAre("n1", "n2"));
}

TEST(Gathered, InventsNoHostFromAProgramsOutput) {
  const auto rows = glyphs_of(
      "start\n2026-03-03 10:00:00,123 Training loss: 0.3\n----------------\nSummary\n----------------\nend\n",
      "n1/train.log");
  EXPECT_THAT(column(rows, "host"), Each("n1"));
}

}  // namespace
}  // namespace backstay
