#include "controller/lifecycle_bench.h"
#include "controller/standing.h"

namespace backstay::fleet::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using enum Request::Kind;

TEST(Breaker, LimitsTheFleetAndGivesFreedRoomToTheWorstFault) {
  Bench bench(enforcing());
  for (const std::string name : {"n0", "n1", "n2", "n3"}) bench.set_faults(name, {kSlow});
  bench.set_faults("n4", {kFatal});
  bench.wait(5s);
  EXPECT_EQ(bench.held(), 3);
  ASSERT_THAT(bench.incidents(), ElementsAre(Incident::Kind::kLimit));
  EXPECT_THAT(bench.fleet.state().incidents[0].nodes, ElementsAre("n3", "n4"));
  bench.repair("n0");
  bench.pass_retest("n0");
  bench.wait(1s);
  EXPECT_EQ(bench.seen["n4"].hold, Hold::kOut);
  bench.set_faults("n3", {});
  bench.wait(1s);
  EXPECT_THAT(bench.incidents(), IsEmpty());
}

TEST(Breaker, LimitsARack) {
  Bench bench(enforcing(), 0);
  for (int i = 0; i < 8; ++i) bench.join(fmt::format("n{}", i), {{"rack", i < 4 ? "a" : "b"}});
  for (const std::string name : {"n0", "n1", "n4"}) bench.set_faults(name, {kFatal});
  EXPECT_EQ(bench.held(), 2);
  EXPECT_TRUE(bench.node("n1").blocked);
  EXPECT_THAT(bench.node("n1").waiting_for(), HasSubstr("breaker"));
}

TEST(Breaker, ATestThatAlwaysFailsCannotEmptyTheFleet) {
  Policy policy = enforcing();
  policy.tests.bootstrap = true;
  Bench bench(policy);
  for (int i = 0; i < 10; ++i) {
    const auto name = fmt::format("n{}", i);
    if (bench.phase(name) == Phase::kBootstrap)
      bench.answer(name, kBootstrap, Answer::Outcome::kFailed, {kFatal});
    bench.wait(1s);
  }
  EXPECT_EQ(bench.held(), 3);
  EXPECT_THAT(bench.incidents(), ElementsAre(Incident::Kind::kStorm));
}

Bench in_storm() {
  Bench bench(enforcing(), 0);
  for (int i = 0; i < 60; ++i)
    bench.join(fmt::format("n{}", i),
               {{"bios", i % 3 == 0 ? "2.4" : "2.3"}, {"row", std::to_string(i / 20)}});
  for (int i = 0; i < 60; i += 3) bench.set_faults(fmt::format("n{}", i), {kFatal});
  bench.wait(10s);
  return bench;
}

TEST(Breaker, AStormStopsActionAndIsOneIncidentWithItsCause) {
  Bench bench = in_storm();
  bench.answer("n0", kReleaseGpu);
  bench.wait(10min);
  EXPECT_EQ(bench.held(), 3);
  EXPECT_THAT(bench.changes.launches, IsEmpty());
  EXPECT_FALSE(bench.fleet.wanted(bench.node("n0"))->evict);
  EXPECT_EQ(bench.fleet.state().last_incident, 1);
  const Incident& storm = bench.fleet.state().incidents.at(0);
  EXPECT_EQ(storm.nodes.size(), 20);
  EXPECT_THAT(storm.summary, HasSubstr("bios = 2.4"));
}

TEST(Breaker, AStormEndsWhenItsNodesRecover) {
  Bench bench = in_storm();
  for (int i = 0; i < 60; i += 3) bench.set_faults(fmt::format("n{}", i), {});
  bench.wait(5min);
  EXPECT_THAT(bench.incidents(), IsEmpty());
}

TEST(Breaker, AfterAResumeTheLimitsStillHoldAndTheOldFaultsMakeNoNewStorm) {
  Bench bench = in_storm();
  bench.order("", Order::Verb::kResume);
  bench.set_faults("n1", {kFatal});
  bench.wait(1s);
  EXPECT_EQ(bench.held(), 3);
  EXPECT_THAT(bench.incidents(), ElementsAre(Incident::Kind::kLimit));
}

TEST(Breaker, WhenAStormEndsByItselfTheWorstFaultGoesFirst) {
  Policy policy = enforcing();
  policy.breaker.fleet = {1, 0};
  Bench bench(policy);
  for (const std::string name : {"n1", "n2", "n3", "n4", "n5", "n6"}) bench.set_faults(name, {kSlow});
  bench.set_faults("n6", {kFatal});
  for (const std::string name : {"n1", "n3", "n4", "n5"}) bench.set_faults(name, {});
  bench.order("n1", Order::Verb::kRelease);
  bench.wait(6min);
  EXPECT_EQ(bench.seen["n6"].hold, Hold::kOut);
  EXPECT_EQ(bench.seen["n2"].hold, Hold::kNone);
}

TEST(Breaker, WhatWasAdvisedUnderWiderLimitsMustPassItAgain) {
  Policy advising = enforcing();
  advising.enforce = false;
  advising.breaker = {.fleet = {100, 0}, .storm = {100, 0}};
  Bench bench(advising);
  for (int i = 0; i < 8; ++i) bench.set_faults(fmt::format("n{}", i), {i == 7 ? kFatal : kSlow});
  bench.wait(100h);
  bench.restart(enforcing());
  EXPECT_EQ(bench.held(), 3);
  ASSERT_EQ(bench.seen["n7"].hold, Hold::kOut);
  EXPECT_EQ(bench.fleet.wanted(bench.node("n7"))->since, bench.now)
      << "an eviction's deadline runs from here";
  bench.wait(5s);
  EXPECT_THAT(bench.incidents(), ElementsAre(Incident::Kind::kLimit));
}

TEST(Breaker, NoJobIsEvictedForAFatalFaultThatWentWhileItAdvised) {
  Policy advising = enforcing();
  advising.enforce = false;
  Bench bench(advising);
  bench.set_busy("n1", true);
  bench.set_faults("n1", {kFatal, kSlow});
  bench.set_faults("n1", {kSlow});
  bench.restart(enforcing());
  EXPECT_EQ(bench.seen["n1"].hold, Hold::kOut);
  EXPECT_FALSE(bench.fleet.wanted(bench.node("n1"))->evict);
}

Bench with_spare(Policy policy = enforcing()) {
  policy.spares = {.count = 1, .nodes = {"n1", "n9"}};
  Bench bench(policy);
  bench.set_busy("n1", true);
  bench.wait(1s);
  bench.pass_retest("n9");
  bench.set_busy("n1", false);
  return bench;
}

TEST(Spares, OneIsReleasedForALossAndTheRepairedNodeTakesItsPlace) {
  Bench bench = with_spare();
  ASSERT_EQ(bench.phase("n9"), Phase::kSpare);
  bench.scheduler_works = false;
  bench.set_faults("n1", {kFatal});
  bench.now += 2s;
  bench.scheduler_works = true;
  bench.wait(0s);
  EXPECT_EQ(bench.seen["n9"].hold, Hold::kNone);
  EXPECT_THAT(bench.times_back_to_size(), ElementsAre(2s));
  bench.wait(15min);
  EXPECT_EQ(bench.fleet.capacity().serving, 9);
  bench.repair("n1");
  bench.pass_retest("n1");
  EXPECT_EQ(bench.phase("n1"), Phase::kSpare);
}

TEST(Spares, AreRetestedAndOneThatFailsIsNeverPutInService) {
  Policy policy = enforcing();
  policy.breaker.fleet = {0, 0};
  Bench bench = with_spare(policy);
  bench.wait(24h);
  bench.answer("n9", kRetest, Answer::Outcome::kFailed, {kFatal});
  EXPECT_EQ(bench.phase("n9"), Phase::kRepair);
  EXPECT_EQ(bench.fleet.capacity().short_by, 0);
}

TEST(Spares, OneStandsInForADeadNodeWhichIsNotDrained) {
  Bench bench = with_spare();
  bench.seen["n2"].up = false;
  bench.give("n2", Seen{bench.seen["n2"]});
  bench.give("n2", AgentLost{});
  EXPECT_EQ(bench.held(), 0);
}

TEST(Spares, ANodeThatWasInServiceDoesNotMakeUpForALoss) {
  Policy policy = enforcing();
  policy.spares.count = 1;
  Bench bench(policy);
  bench.set_faults("n1", {kFatal});
  bench.order("n2", Order::Verb::kRetest);
  bench.pass_retest("n2");
  bench.wait(1s);
  EXPECT_EQ(bench.fleet.capacity().short_by, 1);
  EXPECT_THAT(bench.times_back_to_size(), IsEmpty());
}

TEST(Spares, OneReleasedByHandMakesUpForALoss) {
  Bench bench = with_spare();
  bench.give("n9", AgentLost{});
  bench.set_faults("n1", {kFatal});
  bench.order("n9", Order::Verb::kRelease);
  EXPECT_EQ(bench.fleet.capacity().short_by, 0);
}

TEST(Spares, OneThatCanNoLongerBeTestedLeavesThePool) {
  Bench bench = with_spare();
  bench.give("n9", AgentLost{});
  bench.wait(24h);
  EXPECT_EQ(bench.seen["n9"].hold, Hold::kNone);
  EXPECT_EQ(bench.node("n1").cause, Cause::kPool);
}

TEST(Spares, TheFleetIsNotBackToSizeWhileTheSchedulerCannotReachTheNode) {
  Bench bench(enforcing());
  bench.seen["n1"].up = false;
  bench.fail_and_mend("n1");
  bench.wait(3min);
  bench.seen["n1"].up = true;
  bench.give("n1", Seen{bench.seen["n1"]});
  EXPECT_THAT(bench.times_back_to_size(), ElementsAre(3min));
}

Bench ordering(const std::vector<std::string>& names) {
  Policy policy = enforcing();
  policy.repair.steps.clear();
  policy.replacement = {.command = {{"order"}}, .labels = {{"ready", ""}}};
  Bench bench(policy);
  for (const std::string& name : names) {
    bench.set_faults(name, {kFatal});
    bench.answer(name, kRetest, Answer::Outcome::kFailed, {kFatal});
  }
  return bench;
}

TaskEnded printing(const std::string& name) {
  return {.task = Task::kReplacement, .succeeded = true, .result = name};
}

Bench with_order(const std::string& printed) {
  Bench bench = ordering({"n1"});
  bench.give("n1", printing(printed));
  bench.wait(20min);
  return bench;
}

TEST(Replacement, IsAdmittedOnceItHasItsLabelsAndPassesBootstrap) {
  for (const std::string printed : {"fresh", ""}) {
    Bench bench = with_order(printed);
    bench.join("fresh");
    EXPECT_EQ(bench.seen["fresh"].hold, Hold::kOut);
    EXPECT_FALSE(bench.node("fresh").request);
    bench.reports["fresh"].labels = {{"ready", "yes"}};
    bench.report("fresh");
    bench.answer("fresh", kBootstrap);
    EXPECT_EQ(bench.seen["fresh"].hold, Hold::kNone);
    EXPECT_THAT(bench.times_back_to_size(), ElementsAre(20min));
    EXPECT_EQ(bench.launched(Task::kReplacement), 1);
    EXPECT_EQ(bench.fleet.capacity().lost, 0);
    EXPECT_THAT(bench.incidents(), IsEmpty());
  }
}

TEST(Replacement, MayComeUnderTheOldName) {
  Bench bench = with_order("n1");
  bench.reports["n1"] = {.stream = "new", .boot_id = "other", .labels = {{"ready", "yes"}}};
  bench.report("n1");
  bench.answer("n1", kBootstrap);
  EXPECT_EQ(bench.phase("n1"), Phase::kHealthy);
  EXPECT_THAT(bench.times_back_to_size(), ElementsAre(20min));
  EXPECT_EQ(last_fault_of(bench.node("n1"), bench.now), std::nullopt);
}

TEST(Replacement, OneThatFailsDoesNotOrderAnother) {
  Bench bench = with_order("fresh");
  bench.join("fresh", {{"ready", "yes"}});
  bench.answer("fresh", kBootstrap, Answer::Outcome::kFailed, {kFatal});
  bench.answer("fresh", kRetest, Answer::Outcome::kFailed, {kFatal});
  bench.wait(1h);
  bench.wait(100h);
  bench.wait(1h);
  EXPECT_EQ(bench.phase("fresh"), Phase::kNeedsHuman);
  EXPECT_EQ(bench.launched(Task::kReplacement), 1);
}

TEST(Replacement, NeedsItsLabelsEvenIfItCameWithAFault) {
  for (const bool agent_first : {false, true}) {
    Bench bench = with_order("");
    if (!agent_first) bench.join("fresh");
    bench.reports["fresh"].stream = "s";
    bench.set_faults("fresh", {kFatal});
    if (agent_first) bench.give("fresh", Seen{bench.seen["fresh"] = {.name = "fresh"}});
    bench.pass_retest("fresh");
    EXPECT_EQ(bench.seen["fresh"].hold, Hold::kOut);
    bench.reports["fresh"].labels = {{"ready", "yes"}};
    bench.report("fresh");
    bench.answer("fresh", kBootstrap);
    EXPECT_EQ(bench.fleet.capacity().short_by, 0);
  }
}

TEST(Replacement, MayBeNamedOnlyAfterItHasJoined) {
  Bench bench = ordering({"n1"});
  bench.give("n1", printing("n5.example.org"));
  EXPECT_EQ(bench.node("n5").step, Step::kLabels);
}

TEST(Replacement, TwoThatCameInTheOtherOrderBothWaitForTheirLabels) {
  Bench bench = ordering({"n1", "n2"});
  bench.join("b");
  bench.join("a");
  bench.give("n1", printing("a"));
  bench.give("n2", printing("b"));
  EXPECT_EQ(bench.node("a").step, Step::kLabels);
  EXPECT_EQ(bench.node("b").step, Step::kLabels);
}

TEST(Replacement, CountsIfAnOperatorReleasesIt) {
  Bench bench = with_order("fresh");
  bench.join("fresh");
  bench.order("fresh", Order::Verb::kRelease);
  bench.wait(1s);
  EXPECT_EQ(bench.seen["fresh"].hold, Hold::kNone);
  EXPECT_EQ(bench.fleet.capacity().short_by, 0);
  EXPECT_THAT(bench.incidents(), IsEmpty());
}

TEST(Replacement, IsOrderedForAFaultyNodeThatHasBeenTakenAway) {
  Bench bench = ordering({});
  bench.set_busy("n1", true);
  bench.set_faults("n1", {kFatal});
  bench.give("n1", Seen{});
  bench.give("n1", AgentLost{});
  bench.wait(30min);
  EXPECT_THAT(bench.incidents(), ElementsAre(Incident::Kind::kNeedsHuman));
  EXPECT_EQ(bench.launched(Task::kReplacement), 1);
}

TEST(Replacement, ANodeThatWasReplacedAndThenMendedIsASpareLikeAnyOther) {
  Bench bench = with_order("fresh");
  bench.join("fresh", {{"ready", "yes"}});
  bench.answer("fresh", kBootstrap);
  Policy policy = bench.fleet.policy();
  policy.spares = {.count = 1, .nodes = {"n1"}};
  bench.restart(policy);
  bench.order("n1", Order::Verb::kRetest);
  bench.pass_retest("n1");
  ASSERT_EQ(bench.phase("n1"), Phase::kSpare);
  bench.set_faults("n1", {kFatal});
  bench.answer("n1", kRetest, Answer::Outcome::kFailed, {kFatal});
  EXPECT_THAT(bench.incidents(), ElementsAre(Incident::Kind::kNeedsHuman));
}

}  // namespace
}  // namespace backstay::fleet::test
