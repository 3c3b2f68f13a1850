#include "health/state.h"

#include "os/file_status.h"
#include "os/machine.h"
#include "support/health.h"

namespace backstay::health {
namespace {

using namespace std::chrono_literals;

Readings counter_at(Duration after_noon, std::uint64_t errors, const std::string& boot = "a") {
  Readings readings{.time = kNoon + after_noon, .boot_id = boot};
  readings.now.push_back(Reading{"port", "p", readings.time}.set_count("errors", errors));
  return readings;
}

Rise rise_after(State& state, Readings readings) {
  state.update(std::move(readings), 5min);
  return state.last.rise(state.last.now.at(0), "errors");
}

TEST(HealthState, ARiseStaysInSightForHalfToAllOfTheWindow) {
  for (const Duration came : {10s, 140s, 150s, 160s, 290s}) {
    State state;
    Duration seen{};
    for (Duration now{}; now < 20min; now += 10s)
      seen += rise_after(state, counter_at(now, now >= came ? 7 : 0)).amount == 7 ? 10s : 0s;
    EXPECT_GE(seen, 150s);
    EXPECT_LE(seen, 300s);
  }
}

TEST(HealthState, RareRunsCompareEachWithTheOneBefore) {
  State state;
  EXPECT_EQ(rise_after(state, counter_at(0s, 100)).kind, Rise::Kind::kNoBaseline);
  EXPECT_EQ(rise_after(state, counter_at(1h, 105)).amount, 5U);
  const Rise rise = rise_after(state, counter_at(3h, 106));
  EXPECT_EQ(rise.amount, 1U);
  EXPECT_EQ(rise.over, 2h);
  EXPECT_EQ(rise_after(state, counter_at(4h, 2)).kind, Rise::Kind::kReset);
}

TEST(HealthState, NoRateSpansABootARepairOrAClockSetBack) {
  Readings repaired = counter_at(1min, 9);
  repaired.since = kNoon + 30s;
  for (const Readings& later : {counter_at(1min, 9, "b"), repaired, counter_at(-1h, 9)}) {
    State state;
    rise_after(state, counter_at(0s, 0));
    EXPECT_EQ(rise_after(state, later).kind, Rise::Kind::kNoBaseline);
  }
}

TEST(HealthState, OneErrorBetweenCloseReadingsIsNoRate) {
  const Rise rise{Rise::Kind::kKnown, 1, 1s};
  EXPECT_FALSE(rise.exceeds(31, 1min, 1min));
  EXPECT_TRUE(rise.exceeds(31, 1min, 0s));
}

TEST(HealthState, KeepsWhatWasNotReadThisTime) {
  Readings remembered = counter_at(0s, 1);
  remembered.now.push_back({"kernel_log", "cursor"});
  State state{counter_at(1min, 2)};
  state.keep_unread(remembered);
  EXPECT_EQ(state.last.all("port").size(), 1U);
  EXPECT_EQ(state.last.all("kernel_log").size(), 1U);
}

TEST(HealthState, FrequentChecksOfOneSubjectLeaveAnotherItsBaseline) {
  State state;
  rise_after(state, counter_at(0s, 100));
  for (Duration now = 1min; now < 1h; now += 1min) {
    const Readings remembered = state.last;
    state.update({.time = kNoon + now, .boot_id = "a", .now = {{"gpu", "g", kNoon + now}}}, 5min);
    state.keep_unread(remembered);
  }
  EXPECT_EQ(rise_after(state, counter_at(1h, 105)).amount, 5U);
}

TEST(HealthState, AFaultThatTheLogHasEndedIsNotKeptAsUnread) {
  const Readings remembered{.now = {{"kernel_log", "/dev/kmsg"}, {"kernel_event", "Xid 119"}}};
  State with_log{{.now = {{"kernel_log", "/dev/kmsg"}}}};
  with_log.keep_unread(remembered);
  EXPECT_TRUE(with_log.last.all("kernel_event").empty());
  State without_log;
  without_log.keep_unread(remembered);
  EXPECT_EQ(without_log.last.all("kernel_event").size(), 1U);
}

TEST(HealthState, ACheckOfAnotherSubjectCarriesNoBaselineOverARepair) {
  State state;
  rise_after(state, counter_at(0s, 0));
  const Readings remembered = state.last;
  Readings other{.time = kNoon + 1min, .boot_id = "a", .now = {{"gpu", "g", kNoon + 1min}}};
  Readings repaired = counter_at(1h, 5000);
  other.since = repaired.since = kNoon + 30s;
  state.update(other, 5min);
  state.keep_unread(remembered);
  EXPECT_EQ(state.last.all("port").size(), 1U);
  EXPECT_EQ(rise_after(state, repaired).kind, Rise::Kind::kNoBaseline);
}

TEST(HealthState, ALinkThatWentDownInAShutdownIsNotSaved) {
  const State state{.faults = {{.status = Status::kDegraded, .is_timed = true, .name = "ib.state"}}};
  EXPECT_TRUE(parse_state(state_json(state)).value().faults.empty());
}

TEST(HealthState, AClearDoesNotReachIntoTheFuture) {
  const Scratch scratch;
  ASSERT_TRUE(mark_cleared(scratch.path(), wall_clock() + 24h));
  const Time cleared = cleared_at(scratch.path()).value();
  EXPECT_LT(cleared, wall_clock() + 1h);
  EXPECT_EQ(cleared_at(scratch.path()), cleared);
}

TEST(HealthState, ADamagedFileIsSetAsideWithAWarning) {
  const Scratch scratch;
  std::string warning;
  const std::string path = scratch.write("agent.json", R"({"schema": "backstay.state/1", "ti)");
  EXPECT_TRUE(load_state(path, [&](std::string_view text) { warning = text; }).last.now.empty());
  EXPECT_THAT(warning, testing::HasSubstr(path + ".unusable"));
  EXPECT_TRUE(path_exists(path + ".unusable"));
}

}  // namespace
}  // namespace backstay::health
