#include "support/logs.h"

namespace backstay {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

constexpr std::string_view kXid = "NVRM: Xid (PCI:0000:3b:00): 79, pid=1, GPU has fallen off the bus.\n";

// Of a collection an hour after TestFleet's incident.
std::string note(std::string_view host, const Names& lines) {
  std::string text;
  for (const std::string& line : lines)
    text += fmt::format("backstay.note/1 2026-03-17T13:00:00Z {} {}\n", host, line);
  return text;
}

Json diagnose(const Scratch& scratch) { return backstay({"diagnose", scratch.path(), "--json"}).json(); }

TEST(Notes, TheStoredSampleStillReads) {
  const Json diagnosis = backstay({"diagnose", "tests/data/collection.txt", "--json"}).json();
  EXPECT_THAT(texts(diagnosis["warnings"]), ElementsAre(HasSubstr("could not get lspci from n1")));
  EXPECT_THAT(column(diagnosis["incidents"].items, "summary"),
              testing::UnorderedElementsAre(HasSubstr("n1, nvidia-smi hung"),
                                            HasSubstr("n2, the host did not answer")));
}

TEST(Notes, OneOfANewerVersionIsSkippedWithAWarning) {
  const Json diagnosis = diagnosis_of(note("n1", {"reach ssh ok"}) + "backstay.note/2 n1 unreachable\n");
  EXPECT_THAT(texts(diagnosis["warnings"]), ElementsAre(HasSubstr("newer version")));
}

TEST(Notes, FactsServeAsAnInventory) {
  TestFleet fleet(40, 1);
  for (int host = 0; host < 40; ++host) {
    fleet.file(host, "collection.txt",
               note(TestFleet::name(host), {host % 3 == 0 ? "fact board B 2" : "fact board A"}));
    if (host % 3 == 0) fleet.crash(host);
  }
  EXPECT_EQ(first_cause(only_incident(fleet.diagnose())), "board=B 2");
}

TEST(MeasuredClocks, EachKindOfLogMovesByItsOwnReading) {
  for (const auto& [file, line, clock] : std::vector<std::array<std::string, 3>>{
           {"journal.txt", "2026-03-17T12:07:00+0000 kernel: " + std::string(kXid),
            "host 2026-03-17T13:07:00Z"},
           {"syslog.txt", "Mar 17 17:30:00 n1 kernel: " + std::string(kXid), "local 2026-03-17T18:30:00.4"},
           {"dmesg.txt", "[  400.000000] " + std::string(kXid), "uptime 4000.0"},
           {"sel.txt", "1 | 01/01/2020 | 00:00:00 | Processor #0x01 | IERR | Asserted\n",
            "sel.txt 2020-01-01T01:00:00"}}) {
    const Scratch scratch;
    scratch.write("n1/" + file, line);
    scratch.write("n1/collection.txt", note("n1", {"clock " + clock}));
    EXPECT_THAT(only_incident(diagnose(scratch))["start"].text, HasSubstr("-03-17T12:00:00Z")) << file;
  }
}

TEST(MeasuredClocks, HostsThatAgreeOutvoteTheCollector) {
  const Scratch scratch;
  scratch.write("n1/journal.txt", "2026-03-17T12:07:00+0000 kernel: " + std::string(kXid));
  scratch.write("collection.txt", note("n1", {"clock host 2026-03-17T13:07:00Z"}) +
                                      note("n2", {"clock host 2026-03-17T13:07:01Z"}));
  EXPECT_THAT(diagnose(scratch)["clock_adjustments"].items, IsEmpty());
}

TEST(MeasuredClocks, ABmcThatWasResetSinceItsEntriesIsLeftAlone) {
  const Scratch scratch;
  scratch.write("n1/sel.txt", "1 | 03/17/2026 | 12:00:00 | Processor #0x01 | IERR | Asserted\n");
  scratch.write("n1/collection.txt", note("n1", {"clock sel.txt 2000-01-01T00:30:00"}));
  EXPECT_EQ(only_incident(diagnose(scratch))["start"].text, "2026-03-17T12:00:00Z");
}

TEST(Unanswered, AnAnswerSettlesWhatTheEndOfALogMeans) {
  TestFleet fleet(40, 2);
  for (int host = 0; host < 10; ++host) {
    if (host < 8) fleet.crash(host);
    if (host >= 8) fleet.stop(host, 0s);
    fleet.file(host, "collection.txt",
               note(TestFleet::name(host), {host == 9 ? "clock uptime 900000.0" : "reach ssh unreachable"}));
  }
  const Json incident = only_incident(fleet.diagnose());
  EXPECT_EQ(incident["category"].text, "cpu");
  EXPECT_EQ(texts(incident["affected"]), TestFleet::names(0, 7));
  EXPECT_THAT(texts(incident["silent"]), ElementsAre("n8"));
  EXPECT_THAT(column(incident["evidence"].items, "text"),
              testing::Contains(HasSubstr("reach ssh unreachable")));
}

TEST(Unanswered, ManyHostsAreOneIncidentThatBlamesNoHardware) {
  TestFleet fleet(40, 3);
  for (int host = 8; host < 16; ++host)
    fleet.file(host, "collection.txt", note(TestFleet::name(host), {"reach ssh unreachable"}));
  const Json incident = only_incident(fleet.diagnose());
  EXPECT_EQ(first_cause(incident), "rack=r1");
  EXPECT_FALSE(incident.has("hardware"));
  EXPECT_THAT(incident["silent"].items, IsEmpty());
}

}  // namespace
}  // namespace backstay
