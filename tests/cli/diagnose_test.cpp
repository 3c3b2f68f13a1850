#include <algorithm>

#include "support/logs.h"

namespace backstay {
namespace {

using namespace testing;

void expect_refusal(const Names& words, const std::string& message) {
  const Outcome outcome = backstay(words);
  EXPECT_EQ(outcome.status, 2);
  EXPECT_EQ(outcome.out, "");
  EXPECT_THAT(outcome.err, HasSubstr(message));
}

TEST(Usage, BadInputIsExitTwoAndNeverAllHealthy) {
  const Scratch scratch;
  const auto log = scratch.write("n1.log", "text\n");
  scratch.write("nothing/empty", "\n\n");
  scratch.write("nothing/core", std::string(100, '\x01'));
  for (const auto* command : {"diagnose", "glyphs"}) {
    expect_refusal({command, log, scratch.path("gone")}, "gone: No such file");
    expect_refusal({command, scratch.path("nothing")}, "no readable record");
    expect_refusal({command}, "PATH is required");
    expect_refusal({command, log, "--timezone", "Mars/Olympus"}, "unknown time zone");
  }
  expect_refusal({"diagnose", log, "--inventory", scratch.path("fleet.csv")}, "fleet.csv");
  expect_refusal({"diagnose", log, "--threads", "0"}, "--threads");
  expect_refusal({"diagnoze"}, "unknown command");
  expect_refusal({"demo", "--scenario", "meteor"}, "meteor");
}

TEST(Usage, AnOptionBeforeThePathsTakesOnlyItsOwnValue) {
  const Json diagnosis = backstay({"diagnose", "--json", "--inventory",
                                   "tests/data/fleet-example/inventory.csv", "tests/data/fleet-example/logs"})
                             .json();
  EXPECT_EQ(diagnosis["hosts"].text, "90");
}

TEST(Output, EveryIncidentHasEveryKeyOfTheContract) {
  const Json diagnosis =
      diagnosis_of("NVRM: Xid (PCI:0000:4c:00): 79, GPU has fallen off the bus.\n", "dmesg.txt");
  Names keys;
  const Json incident = only_incident(diagnosis);
  for (const Json& member : incident.items) keys.push_back(member.key);
  EXPECT_EQ(diagnosis["schema"].text, "backstay.diagnosis/1");
  EXPECT_THAT(
      keys, IsSupersetOf({"category", "hardware", "confidence", "start", "summary", "action", "host", "rank",
                          "affected", "survivors", "silent", "witnesses", "common_causes", "evidence"}));
}

TEST(Output, NoControlCharacterFromALogOrItsNameGetsOut) {
  const Scratch scratch;
  scratch.write("n1/\x1b]0;x\x07.log",
                "[    5.000000] NVRM: Xid (PCI:0000:4c:00): 79, \x1b[2J\x07\xc2\x9b\r gone\n[    6.000000] "
                "odd \x1b[Hline\n");
  scratch.write("n1/\x1b[2Jcore", std::string(100, '\x01'));
  for (const auto* command : {"diagnose", "glyphs"}) {
    for (const auto* flag : {"--all", "--json"}) {
      const Outcome outcome = backstay({command, scratch.path(), flag});
      EXPECT_THAT(outcome.out, HasSubstr("gpu.off_bus"));
      EXPECT_EQ((outcome.out + outcome.err).find_first_of("\x1b\x07\r\x9b"), std::string::npos)
          << outcome.out;
    }
  }
}

TEST(Demo, SaysThatItIsSynthetic) {
  EXPECT_THAT(backstay({"demo", "--nodes", "60"}).out, AllOf(StartsWith("SYNTHETIC"), HasSubstr("Survivor")));
  EXPECT_EQ(backstay({"demo", "--nodes", "60", "--json"}).json()["synthetic"].text, "true");
}

TEST(Glyphs, SummaryShowsKnownGlyphsAndTemplates) {
  const Outcome outcome = backstay({"glyphs", "tests/data/fleet-example/logs"});
  EXPECT_THAT(outcome.out,
              AllOf(ContainsRegex("cpu.ierr +fatal +153 +18 "), HasSubstr("hrtimer: interrupt took <*> ns")));
}

TEST(Usage, AnInventoryNeedsHeadings) {
  const Scratch scratch;
  const auto inventory = scratch.write("fleet.csv", "n1,r1\nn2,r2\nn3,r2\n");
  expect_refusal({"diagnose", scratch.write("all.log", "n1: [    1.000000] a\nn2: [    1.000000] a\n"),
                  "--inventory", inventory},
                 "row of headings");
}

TEST(Explain, TakesAFewWordsOfAMessage) {
  for (const auto* query : {"fallen off the bus", "Xid 79,"})
    EXPECT_EQ(backstay({"explain", query, "--json"}).json()["glyph"].text, "gpu.off_bus");
}

}  // namespace
}  // namespace backstay
