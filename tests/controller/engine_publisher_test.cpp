#include "controller/engine_rig.h"

namespace backstay::fleet::engine {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

const Standing kUnmeasured{.risk = Risk::kLow};

class Publishing : public EngineRig {
 protected:
  Publishing() { settings.publish = true; }

  void publish() {
    while (parts->publisher().turn() != kUntilRung) {
    }
  }

  // The first look of a new node comes before it is enrolled.
  void start_and_publish() {
    start();
    round();
  }

  void round(Duration later = 0s) {
    wall += later;
    steady += later;
    settle();
    look();
    publish();
  }
};

TEST_F(Publishing, NeedsTheSettingAndEnforcing) {
  cluster.standings["n1"] = kUnmeasured;
  for (const bool enforces : {false, true}) {
    settings.policy.enforce = enforces;
    settings.publish = !enforces;
    start_and_publish();
  }
  EXPECT_THAT(cluster.publications, IsEmpty());
  EXPECT_THAT(log, Contains("it only advises, so it publishes nothing"));
}

TEST_F(Publishing, WritesOnlyWhatDiffersAndStoresNothingOfIt) {
  start_and_publish();
  const std::size_t sightings = stored<Seen>();
  EXPECT_EQ(cluster.standings["n4"], kUnmeasured);
  round();
  cluster.standings["n2"] = {};
  cluster.standings["n3"].is_garbled = true;
  round();
  start_and_publish();
  EXPECT_THAT(cluster.publications, ElementsAre(4, 2));
  EXPECT_EQ(stored<Seen>(), sightings);
}

TEST_F(Publishing, ALookFromBeforeAWriteDoesNotRepeatIt) {
  start();
  look();
  cluster.during_look = [&] { publish(); };
  round();
  EXPECT_THAT(cluster.publications, ElementsAre(4));
}

TEST_F(Publishing, RiskSurvivesARestartAndFadesWithNoEvent) {
  start_and_publish();
  ASSERT_TRUE(report("n1", {kOffBus}));
  answer("n1", Request::Kind::kRetest);
  start_and_publish();
  EXPECT_EQ(cluster.standings["n1"].risk, Risk::kHigh);
  round(25h);
  EXPECT_EQ(cluster.standings["n1"].risk, Risk::kRaised);
  round(6 * 24h);
  EXPECT_EQ(cluster.standings["n1"].risk, Risk::kLow);
}

TEST_F(Publishing, GoesInBatchesThatWaitForADrain) {
  add_nodes(501);
  start();
  look();
  parts->publisher().turn();
  ASSERT_TRUE(order({"n1"}, Order::Verb::kQuarantine));
  parts->publisher().turn();
  EXPECT_THAT(cluster.publications, ElementsAre(500));
  settle();
  publish();
  EXPECT_THAT(cluster.publications, ElementsAre(500, 1));
}

TEST_F(Publishing, AStormChangesNothingThatIsShown) {
  start_and_publish();
  for (const std::string name : {"n1", "n2", "n3", "n4"}) ASSERT_TRUE(report(name, {kOffBus}));
  round();
  EXPECT_EQ(cluster.standings["n4"], kUnmeasured);
  ASSERT_TRUE(order({}, Order::Verb::kResume));
  round();
  EXPECT_EQ(cluster.standings["n4"].risk, Risk::kHigh);
}

TEST_F(Publishing, AStormWhoseFaultsClearLeavesTheNodesThatStayedInServiceAtLowRisk) {
  start_and_publish();
  for (const std::string name : {"n1", "n2", "n3", "n4"}) ASSERT_TRUE(report(name, {kOffBus}));
  round();
  for (const std::string name : {"n1", "n2", "n3", "n4"}) ASSERT_TRUE(report(name, {}));
  ASSERT_TRUE(order({}, Order::Verb::kResume));
  round();
  EXPECT_EQ(cluster.standings["n4"], kUnmeasured);
}

TEST_F(Publishing, ARefusalIsShownAndTriedEverMoreSeldom) {
  cluster.refusals = {{"n1", "no right"}, {"n2", "no right"}};
  start_and_publish();
  EXPECT_EQ(vitals().publish_error, "n[1-2]: no right");
  for (int i = 0; i < 60; ++i) round(5s);
  EXPECT_THAT(cluster.publications, ElementsAre(4, 2, 2, 2, 2));
  EXPECT_THAT(log, Contains(HasSubstr("no right")).Times(1));

  cluster.standings["n3"] = {};
  round();
  EXPECT_EQ(cluster.standings["n3"], kUnmeasured);
  cluster.refusals.clear();
  round(5min);
  EXPECT_EQ(cluster.standings["n1"], kUnmeasured);
  EXPECT_EQ(vitals().publish_error, "");
}

TEST_F(Publishing, NodesThatAreRefusedKeepNoOtherWaiting) {
  add_nodes(501);
  for (const auto& entry : cluster.nodes) cluster.refusals[entry.first] = "no";
  start_and_publish();
  EXPECT_THAT(cluster.publications, ElementsAre(500));
  round();
  const std::string last = cluster.nodes.rbegin()->first;
  cluster.refusals.erase(last);
  round(5min);
  round(5min);
  EXPECT_EQ(cluster.standings[last], kUnmeasured);
}

TEST_F(Publishing, IsRemovedByTheNextEnforcingRunWithoutIt) {
  start_and_publish();
  settings.publish = settings.policy.enforce = false;
  start_and_publish();
  EXPECT_EQ(cluster.standings["n1"], kUnmeasured);
  settings.policy.enforce = true;
  start_and_publish();
  round();
  EXPECT_EQ(cluster.standings["n1"], Standing{});
  build();
  EXPECT_FALSE(parts->publisher().is_active());
}

}  // namespace
}  // namespace backstay::fleet::engine
