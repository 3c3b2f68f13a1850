#include "controller/engine_rig.h"

namespace backstay::fleet::engine {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Key;
using testing::Pair;
using testing::SizeIs;
using Verb = Order::Verb;

using EngineCore = EngineRig;
using EngineAndScheduler = EngineRig;

TEST_F(EngineCore, AcknowledgesAReportOnlyOnceItIsStored) {
  start();
  std::optional<Phase> on_disk;
  parts->report("n1", {next_report("n1", {kOffBus})},
                [&](const Outcome<Reply>&) { on_disk = store.load().value().nodes.at("n1").phase; });
  EXPECT_FALSE(on_disk);
  parts->core().turn();
  EXPECT_EQ(on_disk, node("n1").phase);
  EXPECT_EQ(on_disk, Phase::kQuarantined);
  EXPECT_THAT(log, Contains(HasSubstr("-> quarantined")));
}

TEST_F(EngineCore, AQuietFleetWritesNothing) {
  start();
  ASSERT_TRUE(report("n1"));
  {
    const FullDisk full;
    pass(3s);
    look();
    EXPECT_EQ(repeat("n1").value().report_every, 30s);
  }
  EXPECT_EQ(vitals().store_failures, 0);
  EXPECT_EQ(vitals().last_heard.at("n1"), wall);
}

TEST_F(EngineCore, BufferedReportsAreHistoryAndAreTakenOnce) {
  start();
  const std::vector<AgentReport> buffered{next_report("n1", {kOffBus}), next_report("n1", {})};
  for (int i = 0; i < 2; ++i) {
    auto reply = post("n1", buffered);
    settle();
    EXPECT_TRUE(reply.get());
  }
  EXPECT_EQ(node("n1").phase, Phase::kHealthy);
  EXPECT_EQ(stored<Reported>(), 2);
}

TEST_F(EngineCore, OnAFullDiskNothingIsAcknowledgedShownOrDone) {
  start();
  ASSERT_TRUE(report("n1") && report("n2"));
  {
    const FullDisk full;
    // The second would pass for a sign of life, were it judged by what the first had changed.
    auto first = post("n1", {next_report("n1", {kOffBus})});
    auto second = post("n1", {reports["n1"]});
    auto sign_of_life = post("n2", {reports["n2"]});
    settle();
    EXPECT_EQ(first.get().error().kind, Refusal::Kind::kUnavailable);
    EXPECT_FALSE(second.get());
    EXPECT_TRUE(sign_of_life.get());
    for (int i = 0; i < 50; ++i) EXPECT_FALSE(order({"n2"}, Verb::kQuarantine));
  }
  EXPECT_EQ(vitals().store_failures, 1);
  EXPECT_EQ(node("n1").phase, Phase::kHealthy);
  EXPECT_THAT(cluster.calls, IsEmpty());

  pass(1s);
  EXPECT_EQ(vitals().store_error, "");
  ASSERT_TRUE(repeat("n1"));
  settle();
  EXPECT_EQ(cluster.nodes["n1"].hold, Hold::kOut);
}

TEST_F(EngineCore, WhatWasDoneOnAFullDiskIsRecordedLater) {
  start();
  ASSERT_TRUE(report("n1", {kOffBus}));
  {
    const FullDisk full;
    pass(20s);
  }
  EXPECT_EQ(node("n1").seen->hold, Hold::kNone);
  EXPECT_LT(vitals().store_failures, 10);
  pass(6s);
  EXPECT_EQ(node("n1").seen->hold, Hold::kOut);
  EXPECT_THAT(log, Contains("n1: scheduler: drained").Times(1));
}

TEST_F(EngineCore, AFloodOfReportsIsRefusedAndKeepsNoOperatorOut) {
  start();
  std::size_t refused = 0;
  bool is_flooding = true;
  const std::vector<AgentReport> many(64, next_report("n1", {}));
  for (int i = 0; i < 1000; ++i)
    parts->report("n1", many, [&](const Outcome<Reply>&) { refused += is_flooding ? 1 : 0; });
  is_flooding = false;
  EXPECT_GT(refused, 0);
  bool is_followed = false;
  parts->order({"n2"}, {.verb = Verb::kQuarantine},
               [&](const Outcome<void>& outcome) { is_followed = outcome.has_value(); });
  while (parts->core().turn() == 0s) {
  }
  EXPECT_TRUE(is_followed);
}

TEST_F(EngineCore, AnOrderIsForAllOfItsNodesOrNone) {
  start();
  EXPECT_EQ(order({"n1", "n9"}, Verb::kQuarantine).error().kind, Refusal::Kind::kNoSuchNode);
  EXPECT_EQ(order({}, Verb::kResume).error().kind, Refusal::Kind::kNotNow);
  EXPECT_EQ(stored<Order>(), 0);
  EXPECT_TRUE(order({"n1", "N1.cluster", "n2"}, Verb::kQuarantine));
  EXPECT_EQ(stored<Order>(), 2);
}

TEST_F(EngineCore, ANameThatCouldPassForAnOptionEnrolsNothing) {
  cluster.nodes["-rf"].name = "-rf";
  start();
  for (const char* name : {"--all", "", "../x", "a b"}) EXPECT_FALSE(report(name)) << name;
  EXPECT_THAT(nodes(), SizeIs(4));
}

TEST_F(EngineCore, AnAgentIsLostOnceAndCountedFromTheStart) {
  settings.lost_after = 60s;
  start();
  ASSERT_TRUE(report("n1") && report("n2"));
  pass(50s);
  start();
  pass(50s);
  EXPECT_FALSE(node("n1").agent_lost);
  ASSERT_TRUE(repeat("n2"));
  pass(30s);
  EXPECT_TRUE(node("n1").agent_lost);
  EXPECT_EQ(stored<AgentLost>(), 1);
  ASSERT_TRUE(repeat("n1"));
  EXPECT_FALSE(node("n1").agent_lost);

  // The controller itself is frozen for an hour.
  wall += 1h;
  steady += 1h;
  pass(10s);
  EXPECT_EQ(stored<AgentLost>(), 1);
}

TEST_F(EngineCore, AStepOfTheClockEndsNoTimeLimitAndLosesNoAgent) {
  settings.lost_after = 60s;
  start();
  ASSERT_TRUE(report("n1", {kOffBus}));
  pass(1s);
  const auto request = repeat("n1").value().request;
  ASSERT_TRUE(request);
  for (const Duration step : {Duration(48h), Duration(-96h)}) {
    wall += step;
    pass(3s);
    EXPECT_EQ(repeat("n1").value(), (Reply{request, 2s}));
    EXPECT_EQ(vitals().last_heard.at("n1"), wall);
  }
  EXPECT_EQ(stored<AgentLost>(), 0);
  EXPECT_THAT(log, Contains(HasSubstr("set back by 4d")));
}

TEST_F(EngineCore, TheInventoryGivesLabelsEvenWithoutAScheduler) {
  settings.scheduler = Settings::SchedulerKind::kNone;
  settings.inventory = {scratch.write("hosts.csv", "host,Rack,password\nN1.cluster,r1,a\nn2,r2,b\n")};
  start();
  ASSERT_TRUE(report("n1") && report("n3"));
  EXPECT_THAT(nodes(), ElementsAre(Key("n1"), Key("n3")));
  EXPECT_EQ(node("n1").label("rack"), "r1");
  EXPECT_EQ(node("n1").label("password"), "");
  scratch.write("hosts.csv", "host,Rack\nn3,r3\n");
  look();
  EXPECT_EQ(node("n1").label("rack"), "");
  scratch.write("hosts.csv", "");
  look();
  EXPECT_EQ(node("n3").label("rack"), "r3");
  EXPECT_NE(vitals().inventory_error, "");
  scratch.write("hosts.csv", "host,Rack\nn3,r4\n");
  look();
  EXPECT_EQ(vitals().inventory_error, "");
}

TEST_F(EngineAndScheduler, AdviceCallsNothing) {
  settings.policy.enforce = false;
  settings.scheduler = Settings::SchedulerKind::kKubernetes;
  start();
  EXPECT_FALSE(report("n1", {kOffBus}).value().request);
  pass(5s);
  EXPECT_THAT(cluster.calls, IsEmpty());
  settings.policy.enforce = true;
  start();
  settle();
  EXPECT_EQ(cluster.nodes["n1"].hold, Hold::kOut);
}

TEST_F(EngineAndScheduler, ABurstIsOneCallAndSettledNodesGetNone) {
  add_nodes(300);
  settings.policy.breaker.fleet = settings.policy.breaker.storm = {200, 0};
  start();
  for (int i = 1; i <= 150; ++i) post(fmt::format("n{}", i), {next_report("any", {kOffBus})});
  parts->core().turn();
  parts->reconciler().turn();
  EXPECT_THAT(cluster.calls, ElementsAre(SizeIs(150)));
  settle();
  cluster.calls.clear();
  look();
  pass(3s);
  EXPECT_THAT(cluster.calls, IsEmpty());
}

TEST_F(EngineAndScheduler, MendsDrift) {
  start();
  ASSERT_TRUE(order({"n1"}, Verb::kQuarantine));
  settle();
  cluster.nodes["n1"].hold = Hold::kNone;
  look();
  settle();
  EXPECT_EQ(cluster.nodes["n1"].hold, Hold::kOut);
}

TEST_F(EngineAndScheduler, AnOutageIsRetriedEverLessOftenAndRecordedOnce) {
  start();
  cluster.is_down = true;
  ASSERT_TRUE(report("n1", {kOffBus}));
  pass(60s);
  look();
  EXPECT_THAT(cluster.calls, SizeIs(testing::AllOf(testing::Gt(5), testing::Lt(12))));
  EXPECT_EQ(stored<Acted>(), 1);
  EXPECT_EQ(vitals().scheduler_error, "no answer");
  EXPECT_TRUE(node("n2").seen);
  cluster.is_down = false;
  look();
  settle();
  EXPECT_EQ(cluster.nodes["n1"].hold, Hold::kOut);
  EXPECT_EQ(node("n1").obstacle, "");
}

TEST_F(EngineAndScheduler, AHeldNodeIsWatchedUntilItsWorkEnds) {
  cluster.nodes["n1"].busy = true;
  start();
  ASSERT_TRUE(report("n1", {kOffBus}));
  pass(5s);
  EXPECT_THAT(node("n1").work, ElementsAre("job 1"));
  cluster.nodes["n1"].busy = false;
  pass(10s);
  EXPECT_THAT(node("n1").work, IsEmpty());
  EXPECT_EQ(node("n1").phase, Phase::kRetest);
}

TEST_F(EngineAndScheduler, ASlowLookDoesNotUndoWhatADrainSaw) {
  start();
  cluster.nodes["n2"].busy = true;
  cluster.during_look = [&] {
    ASSERT_TRUE(order({"n1"}, Verb::kQuarantine));
    settle();
  };
  look();
  EXPECT_EQ(node("n1").seen->hold, Hold::kOut);
  EXPECT_TRUE(node("n2").seen->busy);
}

TEST_F(EngineAndScheduler, AListThatShrinksByHalfIsDoubtedForAWhile) {
  start();
  cluster.nodes.erase("n4");
  look();
  EXPECT_FALSE(node("n4").seen);
  cluster.nodes.clear();
  look();
  EXPECT_TRUE(node("n1").seen);
  EXPECT_THAT(vitals().scheduler_error, HasSubstr("lists 0 nodes where there were 3"));
  wall += 10min;
  steady += 10min;
  look();
  EXPECT_FALSE(node("n1").seen);
}

TEST_F(EngineAndScheduler, TwoSpellingsAreOneNodeWhicheverCameFirst) {
  cluster.is_down = true;
  start();
  ASSERT_TRUE(report("N1.cluster", {kOffBus}));
  cluster.is_down = false;
  look();
  ASSERT_TRUE(report("n2.cluster", {kOffBus}));
  settle();
  EXPECT_THAT(nodes(), ElementsAre(Key("N1.cluster"), Key("n2"), Key("n3"), Key("n4")));
  EXPECT_EQ(cluster.nodes["n1"].hold, Hold::kOut);
  EXPECT_EQ(cluster.nodes["n2"].hold, Hold::kOut);
}

TEST_F(EngineAndScheduler, NamesakesStayApartAndAnAmbiguousAgentDrainsNeither) {
  for (const char* name : {"n1.b", "m.a", "m.b"}) cluster.nodes[name].name = name;
  start();
  look();
  EXPECT_THAT(nodes(), SizeIs(7));
  ASSERT_TRUE(report("m", {kOffBus}));
  settle();
  EXPECT_THAT(cluster.calls, IsEmpty());
}

TEST_F(EngineAndScheduler, LabelsFollowPhasesAfterDrainsAndAcrossARestart) {
  settings.scheduler = Settings::SchedulerKind::kKubernetes;
  add_nodes(100);
  start();
  ASSERT_TRUE(report("n99", {kOffBus}));
  parts->reconciler().turn();
  EXPECT_THAT(cluster.calls, ElementsAre(ElementsAre("n99")));
  for (int i = 1; i <= 97; ++i) post(fmt::format("n{}", i), {next_report("any", {})});
  pass(1s);
  EXPECT_THAT(cluster.phases, SizeIs(100));
  parts->upkeep().turn();

  pass(1s);
  ASSERT_TRUE(report("n98"));
  cluster.calls.clear();
  start();
  settle();
  EXPECT_THAT(cluster.calls, ElementsAre(ElementsAre("n99"), ElementsAre("n100", "n98")));
  EXPECT_THAT(cluster.phases, Contains(Pair("n98", "healthy")));
}

TEST_F(EngineAndScheduler, WithItsThreadsADrainDoesNotWaitForALook) {
  start();
  std::promise<void> drained;
  const std::shared_future<void> is_drained = drained.get_future();
  cluster.after_drain = [&] { drained.set_value(); };
  std::promise<void> looking;
  cluster.during_look = [&] {
    cluster.during_look = [&] {
      looking.set_value();
      is_drained.wait_for(60s);
    };
  };
  settings.look_every = 1ms;
  build();
  parts->run();
  looking.get_future().wait();
  EXPECT_TRUE(post("n1", {next_report("n1", {kOffBus})}).get());
  EXPECT_EQ(is_drained.wait_for(50s), std::future_status::ready);
  parts.reset();
  EXPECT_EQ(store.load().value().nodes.at("n1").seen->hold, Hold::kOut);
}

}  // namespace
}  // namespace backstay::fleet::engine
