#include "support/logs.h"

namespace backstay {
namespace {

using namespace testing;

void expect_one_storm_at_noon(const Json& diagnosis, std::size_t adjustments) {
  const Json incident = only_incident(diagnosis);
  EXPECT_EQ(texts(incident["affected"]), TestFleet::names(8, 15));
  EXPECT_THAT(incident["start"].text,
              AnyOf(StartsWith("2026-03-17T11:59:"), StartsWith("2026-03-17T12:00:0")));
  EXPECT_THAT(diagnosis["clock_adjustments"].items, SizeIs(adjustments));
  EXPECT_EQ(Value(texts(diagnosis["warnings"]), Contains(HasSubstr("clock"))), adjustments > 0);
}

constexpr Duration kErrors[] = {3min, -7min, 5h, -8h, std::chrono::days(-1307), std::chrono::days(365)};

class Clocks : public TestWithParam<bool> {
 protected:
  Clocks() {
    for (int host = 0; host < 40 && GetParam(); ++host) fleet.boot(host, -25h - host * 7min);
    for (int host = 8; host < 16; ++host) fleet.crash(host);
  }

  TestFleet fleet{40, 1};
};

TEST_P(Clocks, ThatAreRightAreLeftAlone) { expect_one_storm_at_noon(fleet.diagnose(), 0); }

TEST_P(Clocks, OffByMinutesZonesOrYearsAreAligned) {
  for (int i = 0; i < 6; ++i) fleet.set_bmc_error(8 + i, kErrors[i]);
  expect_one_storm_at_noon(fleet.diagnose(), 6);
}

TEST_P(Clocks, ThatAreAllInOneWrongZoneAreAligned) {
  for (int host = 8; host < 16; ++host) fleet.set_bmc_error(host, -5h);
  expect_one_storm_at_noon(fleet.diagnose(), 8);
}

TEST_P(Clocks, ThatAreAllSomeMinutesFastAreAligned) {
  for (int host = 8; host < 16; ++host) fleet.set_bmc_error(host, 7min);
  expect_one_storm_at_noon(fleet.diagnose(), 8);
}

TEST_P(Clocks, DoNotPullAnOldFaultOfAHealthyHostIntoTheStorm) {
  fleet.sel(30, -5h, "Processor CPU1 Status | IERR");
  const Json diagnosis = fleet.diagnose();
  EXPECT_THAT(column(diagnosis["incidents"].items, "start"),
              ElementsAre("2026-03-17T12:00:00Z", "2026-03-17T07:00:00Z"));
}

INSTANTIATE_TEST_SUITE_P(WithAndWithoutBoots, Clocks, Bool());

TEST(Clock, ASharedLastLineFromCronDoesNotMoveACrash) {
  TestFleet fleet(40, 1);
  for (int host = 8; host < 16; ++host) {
    fleet.stop(host, -4min);
    fleet.syslog(host, -4min, "CRON[5]: (root) CMD (sa1)");
    fleet.sel(host, 0s, "Processor CPU1 Status | IERR");
  }
  expect_one_storm_at_noon(fleet.diagnose(), 0);
}

TEST(Clock, OldCrashesDoNotBecomeAStormWhenTheLogsWereCollected) {
  TestFleet fleet(40, 1);
  for (int host = 0; host < 5; ++host)
    fleet.sel(host * 9, -std::chrono::days(20 + 37 * host) - host * 7min, "Processor CPU1 Status | IERR");
  const Json diagnosis = fleet.diagnose();
  EXPECT_THAT(diagnosis["incidents"].items, SizeIs(5));
  EXPECT_THAT(diagnosis["clock_adjustments"].items, IsEmpty());
}

TEST(Clock, ABootAlonePlacesALeak) {
  TestFleet fleet(3, 1);
  fleet.boot(1, -20h);
  fleet.sel(1, 0s, "Cooling Device Leak Sensor | State Asserted");
  fleet.set_bmc_error(1, std::chrono::days(-900));
  const Json diagnosis = fleet.diagnose();
  EXPECT_EQ(only_incident(diagnosis)["start"].text, "2026-03-17T12:00:00Z");
  EXPECT_THAT(column(diagnosis["clock_adjustments"].items, "by"), ElementsAre("a boot"));
}

TEST(Clock, ALocalLogIsAlignedWithAZonedCopyAndCountedOnce) {
  const Scratch scratch;
  const std::string xid = " n1 kernel: NVRM: Xid (PCI:0000:4c:00): 79, GPU has fallen off the bus.\n";
  scratch.write("journal", "2021-03-17T12:00:00+00:00" + xid);
  scratch.write("kern.log", "Mar 17 21:00:00" + xid);
  const Json incident = only_incident(backstay({"diagnose", scratch.path(), "--json"}).json());
  EXPECT_EQ(incident["start"].text, "2021-03-17T12:00:00Z");
  EXPECT_EQ(incident["end"].text, "2021-03-17T12:00:00Z");
  EXPECT_THAT(column(incident["evidence"].items, "count"), ElementsAre("1"));
}

TEST(Clock, BmcsThatAreWrongAlikeMoveTogetherByTheBootsOfSome) {
  TestFleet fleet(40, 1, 2h);
  for (int host = 8; host < 16; ++host) {
    if (host % 2 == 0) fleet.boot(host, -25h - host * 7min);
    fleet.cut(host, 0s);
    fleet.sel(host, 0s, "Processor CPU1 Status | IERR");
    fleet.set_bmc_error(host, -8h);
  }
  expect_one_storm_at_noon(fleet.diagnose(), 8);
}

TEST(Clock, TwoStormsAnHourApartInLocalTimeStayTwo) {
  const Scratch scratch;
  for (int host = 0; host < 9; ++host) {
    scratch.write(fmt::format("n{}.log", host),
                  fmt::format("Mar 17 08:00:00 n{0} cron[1]: job\nMar 17 {1}:00:00 n{0} kernel: NVRM: Xid "
                              "(PCI:0000:4c:00): 79, gone\n"
                              "Mar 17 13:00:00 n{0} cron[1]: job\n",
                              host, host < 5 ? 10 : 11));
  }
  const Json diagnosis = backstay({"diagnose", scratch.path(), "--json"}).json();
  EXPECT_THAT(diagnosis["incidents"].items, SizeIs(2));
  EXPECT_THAT(diagnosis["clock_adjustments"].items, IsEmpty());
}

}  // namespace
}  // namespace backstay
