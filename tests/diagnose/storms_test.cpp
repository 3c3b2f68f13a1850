#include "support/logs.h"

namespace backstay {
namespace {

using namespace testing;

constexpr std::string_view kFatalAer =
    "kernel: pcieport 0000:96:01.0: AER: Uncorrected (Fatal) error received: 0000:97:00.0";
constexpr std::string_view kXid48 =
    "kernel: NVRM: Xid (PCI:0000:87:00): 48, pid=1, name=a, An uncorrectable double bit error";

// Rack r1, hosts 8 to 15, crashes at noon.
class Storm : public TestWithParam<unsigned> {
 protected:
  Storm() {
    for (int host = 8; host < 16; ++host) fleet.crash(host);
  }

  TestFleet fleet{40, GetParam()};
};

TEST_P(Storm, MayHaveNoSurvivor) {
  fleet.syslog(9, -5h, "kernel: hrtimer: interrupt took 4100 ns");
  const Json incident = only_incident(fleet.diagnose());
  EXPECT_EQ(incident["category"].text, "cpu");
  EXPECT_EQ(incident["start"].text, "2026-03-17T12:00:00Z");
  EXPECT_EQ(texts(incident["affected"]), TestFleet::names(8, 15));
  EXPECT_THAT(incident["survivors"].items, IsEmpty());
  EXPECT_EQ(first_cause(incident), "rack=r1");
  EXPECT_FALSE(incident.has("host"));
}

TEST_P(Storm, TakesItsCategoryFromTheSurvivor) {
  fleet.syslog(11, 400ms, kFatalAer);
  const Json incident = only_incident(fleet.diagnose());
  EXPECT_EQ(incident["category"].text, "pcie");
  EXPECT_THAT(texts(incident["survivors"]), ElementsAre("n11"));
  EXPECT_THAT(texts(incident["signatures"].items.at(1)["hosts"]), ElementsAre("n11"));
}

TEST_P(Storm, HasASurvivorWhoseLinesNoRuleKnows) {
  fleet.syslog(11, 400ms, "kernel: zorbfab 7: credit ring wedged");
  const Json incident = only_incident(fleet.diagnose());
  EXPECT_THAT(texts(incident["survivors"]), ElementsAre("n11"));
  EXPECT_THAT(incident["evidence"].items.at(0)["text"].text, HasSubstr("credit ring wedged"));
}

TEST_P(Storm, FindsASurvivorInADmesgWithNoDates) {
  fleet.boot(11, -30h);
  fleet.file(11, "dmesg",
             "[    1.000000] hello\n[108000.400000] pcieport 0000:96:01.0: AER: Uncorrected (Fatal) error "
             "received: 0000:97:00.0\n");
  EXPECT_THAT(texts(only_incident(fleet.diagnose())["survivors"]), ElementsAre("n11"));
}

TEST_P(Storm, AJobThatOtherHostsRunThenIsNoChapter) {
  for (const int host : {9, 20, 21, 22, 23, 30})
    fleet.syslog(host, -1s, "CRON[5]: (backup) CMD (snapshot now)");
  EXPECT_THAT(only_incident(fleet.diagnose())["survivors"].items, IsEmpty());
}

TEST_P(Storm, HousekeepingAtThatMomentIsNoChapter) {
  fleet.syslog(9, -8s, "sudo[44]: ops : TTY=pts/0 ; USER=root ; COMMAND=/usr/bin/ls");
  EXPECT_THAT(only_incident(fleet.diagnose())["survivors"].items, IsEmpty());
}

TEST_P(Storm, CountsSilentHostsAsFailed) {
  for (int host = 16; host < 24; ++host) host < 20 ? fleet.crash(host) : fleet.stop(host, 0s);
  fleet.stop(30, -9h);
  fleet.stop(31, -2s);
  fleet.syslog(31, -1s, "systemd-logind[5]: System is powering down.");
  const Json incident = only_incident(fleet.diagnose());
  EXPECT_EQ(texts(incident["silent"]), TestFleet::names(20, 23));
  EXPECT_THAT(column(incident["common_causes"].items, "failed"), ElementsAre("8", "8"));
}

TEST_P(Storm, CountsAHostThatWentDownWithoutAWordAndCameBack) {
  fleet.stop(20, 0s);
  for (const int host : {8, 9, 10, 20}) {
    fleet.boot(host, 6min);
    fleet.syslog(host, 7min, "systemd[1]: Reached target multi-user.target");
  }
  const Json incident = only_incident(fleet.diagnose());
  EXPECT_THAT(texts(incident["silent"]), ElementsAre("n20"));
  EXPECT_THAT(incident["survivors"].items, IsEmpty());
}

TEST_P(Storm, IsKeptApartFromUnrelatedFaults) {
  fleet.syslog(30, 2s, kXid48);
  fleet.sel(31, -6h, "Processor CPU1 Status | IERR");
  const auto incidents = fleet.diagnose()["incidents"].items;
  ASSERT_THAT(column(incidents, "host"), UnorderedElementsAre("", "n30", "n31"));
  EXPECT_EQ(texts(incidents[0]["affected"]), TestFleet::names(8, 15));
}

TEST_P(Storm, UsesTheKernelThatRanAtTheTime) {
  for (int host = 0; host < 40; ++host) fleet.boot(host, -25h, host / 8 == 1 ? "6.9.0-1" : "6.8.0-45");
  for (int host = 8; host < 16; ++host) fleet.boot(host, 20min, "6.8.0-45");
  EXPECT_EQ(first_cause(only_incident(backstay({"diagnose", fleet.write(), "--json"}).json())),
            "kernel=6.9.0-1");
}

TEST_P(Storm, ReportsHostsThatMatchNothing) {
  const auto inventory = fleet.scratch().write("few.csv", "host,rack\nn[1-39],r0\nspare7,r9\n");
  const Json diagnosis = backstay({"diagnose", fleet.write(), "--inventory", inventory, "--json"}).json();
  EXPECT_THAT(texts(diagnosis["warnings"]),
              ElementsAre(EndsWith("inventory: n0"), EndsWith("no logs: spare7")));
  EXPECT_THAT(only_incident(diagnosis)["summary"].text, HasSubstr("no common cause"));
}

INSTANTIATE_TEST_SUITE_P(Seeds, Storm, testing::Values(1, 2, 3));

TEST(Silence, ManyLogsThatStopTogetherAreAnIncidentOfUnknownCause) {
  TestFleet fleet(40, 1);
  for (int host = 8; host < 16; ++host) fleet.stop(host, 0s);
  const Json incident = only_incident(fleet.diagnose());
  EXPECT_EQ(incident["category"].text, "unknown");
  EXPECT_FALSE(incident.has("hardware"));
  EXPECT_EQ(texts(incident["silent"]), TestFleet::names(8, 15));
  EXPECT_EQ(first_cause(incident), "rack=r1");
}

TEST(Silence, WithNoBmcLogsTheOneHostThatSpokeIsTheSurvivor) {
  TestFleet fleet(40, 1);
  for (int host = 8; host < 16; ++host) fleet.stop(host, 0s);
  fleet.syslog(11, 400ms, kFatalAer);
  const Json incident = only_incident(fleet.diagnose());
  EXPECT_EQ(incident["category"].text, "pcie");
  EXPECT_THAT(texts(incident["survivors"]), ElementsAre("n11"));
  EXPECT_THAT(incident["silent"].items, SizeIs(7));
  EXPECT_EQ(first_cause(incident), "rack=r1");
}

TEST(Silence, SparseLogsThatEndAtRandomAreNotSilent) {
  const Scratch scratch;
  std::mt19937 random(1);
  for (int host = 0; host < 200; ++host) {
    std::string text;
    for (Duration when = -48h;
         (when += std::chrono::seconds(random() % 10'000)) < (host < 10 ? 0min : 30min);) {
      text += fmt::format("{} n{} cron[1]: job\n", format_time(TestFleet::kNoon + when), host);
    }
    scratch.write(fmt::format("n{}/syslog", host), text);
    if (host < 10)
      scratch.write(fmt::format("n{}/sel", host),
                    "1 | 03/17/2026 | 12:00:00 | Processor CPU1 | IERR | Asserted\n");
  }
  EXPECT_THAT(only_incident(backstay({"diagnose", scratch.path(), "--json"}).json())["silent"].items,
              IsEmpty());
}

TEST(SlowIncident, OneBmcIsEnoughToNameALostFeed) {
  TestFleet fleet(40, 1);
  for (int host = 8; host < 16; ++host) fleet.stop(host, 0s);
  fleet.sel(12, 0s, "Power Supply PS1 Status | Power Supply AC lost");
  const Json incident = only_incident(fleet.diagnose());
  EXPECT_EQ(incident["category"].text, "power");
  EXPECT_THAT(incident["silent"].items, SizeIs(7));
  EXPECT_EQ(first_cause(incident), "rack=r1");
}

TEST(SlowIncident, ARollOutInWavesIsOne) {
  TestFleet fleet(40, 1);
  for (int host = 0; host < 40; host += 2) fleet.syslog(host, -4h + host / 10 * 1h + host * 1s, kXid48);
  const Json incident = only_incident(fleet.diagnose());
  EXPECT_THAT(incident["affected"].items, SizeIs(20));
  EXPECT_EQ(first_cause(incident), "parity=even");
}

TEST(SlowIncident, ScatteredFaultsWithNothingInCommonStayApart) {
  TestFleet fleet(40, 1);
  for (const int host : {3, 12, 21, 30, 39}) fleet.syslog(host, -host * 35min, kXid48);
  EXPECT_THAT(column(fleet.diagnose()["incidents"].items, "host"),
              ElementsAre("n3", "n12", "n21", "n30", "n39"));
}

TEST(SharedLines, AnUnknownErrorOnManyHostsAtOnceIsAHint) {
  TestFleet fleet(40, 1);
  for (int host = 8; host < 16; ++host) fleet.syslog(host, 0s, "kernel: zorbfab 7: credit ring error");
  const Json incident = only_incident(fleet.diagnose());
  EXPECT_EQ(incident["confidence"].text, "low");
  EXPECT_FALSE(incident.has("hardware"));
  EXPECT_EQ(first_cause(incident), "rack=r1");
}

TEST(QuietFleet, CorrectedErrorsAreNoIncidentUntilTheyFlood) {
  const auto edac = [](int count) {
    return fmt::format(
        "kernel: EDAC MC0: {} CE memory read error on CPU_SrcID#0_Channel#0_DIMM#0 (channel:0)", count);
  };
  TestFleet fleet(40, 1);
  for (int host = 0; host < 8; ++host) fleet.syslog(host, -host * 2h, edac(2));
  const Json quiet = fleet.diagnose();
  EXPECT_THAT(quiet["incidents"].items, IsEmpty());
  EXPECT_THAT(column(quiet["notices"].items, "count"), ElementsAre("16"));
  for (int i = 0; i < 200; ++i) fleet.syslog(20, -i * 5min, edac(50));
  EXPECT_EQ(only_incident(fleet.diagnose())["host"].text, "n20");
}

TEST(Silence, LogsCollectedJustAfterTheStormShowNoSilentHosts) {
  TestFleet fleet(80, 1);
  for (int host = 0; host < 80; ++host) host / 8 == 1 ? fleet.crash(host) : fleet.cut(host, 4min);
  const Json incident = only_incident(fleet.diagnose());
  EXPECT_THAT(incident["silent"].items, IsEmpty());
  EXPECT_EQ(first_cause(incident), "rack=r1");
  EXPECT_THAT(texts(incident["undetermined"]), Contains(HasSubstr("other hosts lived")));
}

TEST(Silence, OneLogCollectedLateDoesNotSilenceTheOthers) {
  TestFleet fleet(20, 1, 1min);
  fleet.syslog(3, 50min, "cron[1]: job");
  EXPECT_THAT(fleet.diagnose()["incidents"].items, IsEmpty());
}

TEST(Silence, IsFoundWhereTheLogRotatedAtTheReboot) {
  TestFleet fleet(40, 1);
  for (int host = 8; host < 16; ++host) fleet.crash(host);
  fleet.stop(20, 0s);
  fleet.file(20, "current",
             "2026-03-17T12:06:00Z n20 kernel: Linux version 6.8.0 (a@b) #1\n2026-03-17T12:29:00Z n20 "
             "cron[1]: job\n");
  EXPECT_THAT(texts(only_incident(fleet.diagnose())["silent"]), ElementsAre("n20"));
}

TEST(Grouping, AStormStandsOutOfASteadyStreamOfItsOwnKind) {
  TestFleet fleet(120, 1, 6h);
  const auto* oom = "kernel: Out of memory: Killed process 7 (python) total-vm:1kB";
  for (int host = 0; host < 120; ++host) fleet.syslog(host, host < 20 ? 0s : (host - 70) * 20s + 10s, oom);
  EXPECT_THAT(column(fleet.diagnose()["incidents"].items, "summary"),
              Contains(StartsWith("20 of 120 hosts failed in the same second")));
}

TEST(Grouping, TwoHostsAreAStormThoughOneLoggedTheCause) {
  TestFleet fleet(8, 1);
  fleet.crash(1);
  fleet.crash(2);
  fleet.syslog(2, 400ms, kFatalAer);
  EXPECT_THAT(texts(only_incident(fleet.diagnose())["survivors"]), ElementsAre("n2"));
}

TEST(Grouping, ABmcsHistoryIsMarkedAsOld) {
  TestFleet fleet(40, 1);
  for (int host = 8; host < 14; ++host)
    fleet.sel(host, -std::chrono::days(40 * host) - host * 7min, "Power Supply PS1 | Power Supply AC lost");
  fleet.syslog(30, 0s, kXid48);
  const auto incidents = fleet.diagnose()["incidents"].items;
  EXPECT_THAT(column(incidents, "confidence"), ElementsAre("high", "low", "low", "low", "low", "low", "low"));
}

}  // namespace
}  // namespace backstay
