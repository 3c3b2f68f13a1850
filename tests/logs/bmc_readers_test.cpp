#include "logs/sel_reader.h"
#include "support/logs.h"

namespace backstay {
namespace {

using namespace testing;

TEST(Sel, TakesNoSquareTimeOverParentheses) {
  const std::string row = "1 | 02/25/2025 | 10:00:01 | Memory | " + std::string(4 << 20, '(');
  const auto start = std::chrono::steady_clock::now();
  EXPECT_TRUE(SelReader::is_row(row));
  EXPECT_LT(std::chrono::steady_clock::now() - start, 20s);
}

TEST(Sel, ReadsTheOddRowsOfIpmitool) {
  const auto rows = glyphs_of(
      "  34 | 02/25/25 | 04:50:09 PM EST | Memory #0x02 | Uncorrectable ECC (Bad |  DIMMD7) | Asserted\n"
      "  35 | 02/25/25 | 12:00:01 AM +07 | Unknown #0x2e |  | Asserted\n"
      "  36 |  Pre-Init  |0000000045| Processor CPU1 | IERR | Deasserted\n"
      "  37 | Linux kernel panic: Fatal excep\n"
      "  38 | 02/25/2025 | 10:00:00 | OEM record c1 | 000157 | 0a0b\n"
      "39,02/25/2025,10:00:01,Processor CPU1,IERR,Asserted\n");
  EXPECT_THAT(column(rows, "time"), ElementsAre("2025-02-25T21:50:09Z", "2025-02-24T17:00:01Z", "", "",
                                                "2025-02-25T10:00:00Z", "2025-02-25T10:00:01Z"));
  EXPECT_THAT(column(rows, "glyph"), ElementsAre("mem.ue", _, "cpu.ierr.cleared", _, _, "cpu.ierr"));
  EXPECT_EQ(rows.at(2)["uptime_s"].text, "45");
}

TEST(Sel, DecidesDayOrMonthForTheWholeFile) {
  const std::string first = "1 | 03/04/26 | 10:00:00 UTC | Fan A | Fully Redundant\n";
  EXPECT_EQ(glyphs_of(first + "2 | 13/04/26 | 10:00:00 UTC | Fan A | Fully Redundant\n").at(0)["time"].text,
            "2026-04-03T10:00:00Z");
  EXPECT_EQ(glyphs_of(first + "2 | 03/14/26 | 10:00:00 UTC | Fan A | Fully Redundant\n").at(0)["time"].text,
            "2026-03-04T10:00:00Z");
  EXPECT_THAT(texts(diagnosis_of(first)["warnings"]), ElementsAre(HasSubstr("day or the month")));
}

TEST(Sel, SurvivesASpreadsheetOrASerialConsole) {
  const auto rows = glyphs_of(
      "1;03/13/2026;10:00:01;Processor CPU1;IERR;Asserted\r2\t03/13/2026\t10:00:01\tProcessor CPU1\tIERR\r"
      R"("3","03/13/2026","10:00:01","Processor CPU1","IERR")");
  EXPECT_THAT(column(rows, "glyph"), ElementsAre("cpu.ierr", "cpu.ierr", "cpu.ierr"));
}

TEST(Sel, ADeassertionIsNoFault) {
  EXPECT_THAT(
      diagnosis_of("1 | 03/03/2026 | 10:00:01 | Processor CPU1 | IERR | Deasserted\n")["incidents"].items,
      IsEmpty());
}

TEST(Sel, ReadsFreeIpmiByItsHeading) {
  for (const auto* text : {"ID | Date        | Time     | Name | Type   | State    | Event\n"
                           "1  | PostInit    | PostInit | CPU1 | Processor | Critical | IERR\n"
                           "12 | Mar-03-2026 | 10:00:01 | DIMM | Memory | Warning  | Correctable memory "
                           "error ; OEM Event Data2 code = 2Ah\n",
                           "ID,Date,Time,Name,Type,Event\n1,PostInit,PostInit,CPU1,Processor,IERR\n12,Mar-03-"
                           "2026,10:00:01,DIMM,Memory,Correctable memory error\n"}) {
    const auto rows = glyphs_of(text);
    EXPECT_THAT(column(rows, "glyph"), ElementsAre("cpu.ierr", "mem.ce"));
    EXPECT_THAT(column(rows, "time"), ElementsAre("", "2026-03-03T10:00:01Z"));
  }
}

// One event log in ipmi_sim, as ipmitool 1.8.19 and FreeIPMI 1.6 printed it. FreeIPMI does not show that the
// seventh entry is a deassertion.
TEST(Sel, EveryToolsPrintOfOneLogMeansTheSame) {
  for (const auto* name : {"ipmitool-list", "ipmitool-csv", "freeipmi", "freeipmi-state", "freeipmi-csv"}) {
    const auto rows =
        backstay({"glyphs", fmt::format("tests/data/recordings/{}.txt", name), "--json"}).json_lines();
    EXPECT_THAT(column(rows, "glyph"),
                ElementsAre("cpu.ierr", "cpu.ierr", "pcie.fatal", "mem.ue", "mem.ce", "power.input_lost",
                            StartsWith("power.input_lost"), "thermal.high", "cpu.thermal_trip",
                            "host.power_on", "watchdog.reset", "fan.fault", "host.os_crash"))
        << name;
    EXPECT_FALSE(rows.front().has("time")) << name;
    EXPECT_EQ(rows.back()["time"].text, "2026-03-17T12:00:00Z") << name;
  }
}

TEST(Racadm, ReadsBothForms) {
  const std::string rule = std::string(70, '-') + "\n";
  const auto rows = glyphs_of(
      "Record:      1\nDate/Time:   03/13/2026 10:00:01\nSource:      system\nSeverity:    Critical\n"
      "Description: A bus fatal error was detected on a component at bus 155 device 0 function 0.\n" +
      rule +
      "SeqNumber       = 9\nMessage ID      = CPU0000\nCategory        = System\nTimestamp       = "
      "2026-03-13 10:00:02\n"
      "Message         = See the other logs.\nMessage Arg   1 = x\n" +
      rule);
  EXPECT_THAT(column(rows, "glyph"), ElementsAre("pcie.fatal", "cpu.ierr"));
  EXPECT_THAT(column(rows, "time"), ElementsAre("2026-03-13T10:00:01Z", "2026-03-13T10:00:02Z"));
}

TEST(Redfish, FindsEachVendorsId) {
  const auto rows = glyphs_of(R"({"Members": [
{"EntryType": "Oem", "Message": "x", "MessageId": "IDRAC.2.9.CPU0000", "Created": "2026-03-03T05:00:00-05:00"},
{"EntryType": "Oem", "Message": "x", "Oem": {"Lenovo": {"CommonEventID": "FQXSPPU0003N"}}, "Created": "0000-00-00T00:00:00Z"},
{"EntryType": "Oem", "Message": "x", "Oem": {"Hpe": {"Class": 5, "Code": 3}}, "Created": "1970-01-01T00:00:20+00:00"},
{"EntryType": "SEL", "Message": "[PWR-0003] x", "MessageId": "0xF3FFFF", "EntryCode": [{"Member": "Deassert"}]},
{"EntryType": "SEL", "Message": "0x01FFFF", "SensorType": "Processor", "Created": "2027-01-01T00:00:00Z", "EventTimestamp": "2026-03-03T10:00:04Z"},
{"EntryType": "Event", "MessageId": "OpenBMC.0.1.CPUError", "MessageArgs": ["IERR"]}]})");
  EXPECT_THAT(column(rows, "glyph"), ElementsAre("cpu.ierr", "cpu.ierr", "cpu.mce.uncorrected",
                                                 "power.input_lost.cleared", "cpu.thermal_trip", "cpu.ierr"));
  EXPECT_THAT(column(rows, "time"),
              ElementsAre("2026-03-03T10:00:00Z", "", "", "", "2026-03-03T10:00:04Z", ""));
  EXPECT_THAT(column(rows, "line"), ElementsAre("2", "3", "4", "5", "6", "7"));
}

TEST(Redfish, DecodesTheStandardsSelIdOnlyForASensorsOwnEvents) {
  const auto rows = glyphs_of(R"({"Members": [
{"EntryType": "SEL", "Message": "x", "SensorType": "Memory", "MessageId": "0x6fa1ffff"},
{"EntryType": "SEL", "Message": "x", "SensorType": "Processor", "MessageId": "0XEF00FFFF"},
{"EntryType": "SEL", "Message": "x", "SensorType": "Drive Slot/Bay", "MessageId": "0x0101ffff"},
{"EntryType": "SEL", "Message": "x", "SensorType": "Memory", "MessageId": "0x0301ffff"}]})");
  EXPECT_THAT(column(rows, "glyph"),
              ElementsAre("mem.ue", "cpu.ierr.cleared", "disk.fault", testing::Ne("mem.ue")));
}

TEST(Redfish, PutsIdsThatWereSortedAsTextInOrderButNotThoseThatWrapped) {
  // The repeats are the fault's only if they follow it.
  const auto count_if_fault_at = [](const std::string& second) {
    const Json incident = only_incident(diagnosis_of(R"({"Members": [
{"Id": "1", "Message": "x", "Created": "2026-03-03T10:00:00Z"},
{"Id": "10", "MessageId": "IDRAC.2.9.LOG007", "Message": "The previous log entry was repeated 5 times.", "Created": "2026-03-03T10:00:20Z"},
{"Id": "2", "MessageId": "IDRAC.2.9.CPU0000", "Message": "x", "Created": "2026-03-03T10:00:)" +
                                                     second + "Z\"}]}"));
    return incident["evidence"].items.at(0)["count"].text;
  };
  EXPECT_EQ(count_if_fault_at("10"), "6");
  EXPECT_EQ(count_if_fault_at("30"), "1");
}

TEST(Redfish, AddsDellsRepeatsThoughItListsNewestFirst) {
  const Json incident = only_incident(diagnosis_of(R"({"Members": [
{"Id": "10", "MessageId": "IDRAC.2.9.LOG007", "Message": "The previous log entry was repeated 5 times.", "Created": "2026-03-03T10:00:09Z"},
{"Id": "9", "MessageId": "IDRAC.2.9.CPU0000", "Message": "x", "Created": "2026-03-03T10:00:00Z"}]})"));
  EXPECT_EQ(incident["evidence"].items.at(0)["count"].text, "6");
}

TEST(Redfish, DatesARelayedXidByTheDriver) {
  const Json diagnosis = diagnosis_of(
      R"({"Members": [{"Created": "2020-05-08T20:10:13+00:00", "MessageId": "ResourceEvent.1.0.ResourceErrorsDetected",
"Message": "The resource property GPU_SXM_1 Driver Event Message has detected errors of type '[Thu Dec 7 02:27:24 UTC 2023][1][00] XID 79 lost'."}]})");
  EXPECT_EQ(only_incident(diagnosis)["start"].text, "2023-12-07T02:27:24Z");
  EXPECT_THAT(texts(only_incident(diagnosis)["witnesses"]), ElementsAre("bmc"));
}

TEST(Redfish, KeepsTheWholeEntriesOfALogThatIsIncomplete) {
  const std::string entry =
      R"({"MessageId": "IDRAC.2.9.CPU0000", "Message": "a } b", "Created": "2026-03-03T10:00:00Z"})";
  const std::pair<std::string, std::string> cases[] = {
      {R"({"Members": [)" + entry + R"(, {"Messa)", "truncated"},
      {R"({"Members@odata.count": 50, "Members": [)" + entry + "]}", "1 of the log's 50"},
      {R"({"Members": [{"@odata.id": "/x/LogServices/Sel/Entries/1"}, )" + entry + "]}",
       "links for 1 member;"}};
  for (const auto& [text, warning] : cases) {
    const Json diagnosis = diagnosis_of(text);
    EXPECT_EQ(only_incident(diagnosis)["category"].text, "cpu");
    EXPECT_THAT(texts(diagnosis["warnings"]), ElementsAre(AllOf(HasSubstr("n1.log"), HasSubstr(warning))));
  }
}

TEST(Redfish, OtherJsonAndStrayBracesArePlainLines) {
  const auto rows = glyphs_of(
      "{\"loss\": 1.5}\n{\n\"a\": 1,\n[    5.000000] NVRM: GPU 0000:4c:00.0: GPU has fallen off the bus.\n");
  EXPECT_THAT(column(rows, "known"), ElementsAre("false", "false", "false", "true"));
}

}  // namespace
}  // namespace backstay
