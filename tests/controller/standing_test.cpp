#include "controller/standing.h"

#include "controller/lifecycle_bench.h"

namespace backstay::fleet::test {
namespace {

struct NodeStanding : testing::Test {
  Risk risk() const { return risk_of(bench.node("n1"), bench.now); }
  std::optional<Time> last_fault() const { return last_fault_of(bench.node("n1"), bench.now); }

  std::optional<SpeedClass> class_after(double speed) {
    bench.give("n1", Probed{{.name = "n1", .status = Status::kHealthy, .speed = speed}});
    return bench.node("n1").speed_class;
  }

  void drill() {
    Finding fault = kFatal;
    fault.injected = true;
    bench.fail_and_mend("n1", fault);
  }

  Bench bench{enforcing(), 3};
};

TEST_F(NodeStanding, RiskRunsFromTheReturnAndFadesInAWeek) {
  EXPECT_EQ(risk(), Risk::kLow);
  EXPECT_EQ(last_fault(), std::nullopt);
  bench.set_faults("n1", {kFatal});
  bench.repair("n1");
  bench.wait(10min);
  EXPECT_EQ(last_fault(), bench.now);
  bench.pass_retest("n1");
  const Time back = bench.now;
  bench.wait(23h);
  EXPECT_EQ(risk(), Risk::kHigh);
  bench.wait(1h);
  EXPECT_EQ(risk(), Risk::kRaised);
  bench.wait(6 * 24h);
  EXPECT_EQ(risk(), Risk::kLow);
  EXPECT_EQ(last_fault(), back);
}

TEST_F(NodeStanding, AnInjectedFaultCountsForAnHourAndHidesNoRealOne) {
  drill();
  bench.wait(59min);
  EXPECT_EQ(risk(), Risk::kHigh);
  EXPECT_EQ(last_fault(), std::nullopt);
  bench.wait(1min);
  EXPECT_EQ(risk(), Risk::kLow);

  bench.fail_and_mend("n1");
  const Time back = bench.now;
  bench.wait(48h);
  drill();
  EXPECT_EQ(risk(), Risk::kHigh);
  bench.wait(1h);
  EXPECT_EQ(risk(), Risk::kRaised);
  EXPECT_EQ(last_fault(), back);
}

TEST_F(NodeStanding, AnOrderIsNoFaultButDoesNotWipeOne) {
  bench.order("n1", Order::Verb::kQuarantine);
  bench.order("n1", Order::Verb::kRelease);
  EXPECT_EQ(risk(), Risk::kLow);
  bench.set_faults("n1", {kSlow});
  bench.order("n1", Order::Verb::kQuarantine);
  bench.order("n1", Order::Verb::kRelease);
  EXPECT_EQ(risk(), Risk::kHigh);
  bench.wait(7 * 24h);
  EXPECT_EQ(risk(), Risk::kLow);
}

TEST_F(NodeStanding, ReleasingANodeThatIsInServiceClearsItsRiskForGood) {
  bench.fail_and_mend("n1");
  bench.order("n1", Order::Verb::kRelease);
  bench.restart(enforcing());
  EXPECT_EQ(risk(), Risk::kLow);
  bench.fail_and_mend("n2");
  EXPECT_EQ(risk_of(bench.node("n2"), bench.now), Risk::kHigh);
}

// n0 to n2 are taken out before the storm is seen.
struct RiskAfterAStorm : testing::Test {
  void set_all(const std::vector<Finding>& faults) {
    for (int i = 0; i < 10; ++i) bench.set_faults(fmt::format("n{}", i), faults);
  }
  Risk risk(const std::string& name) const { return risk_of(bench.node(name), bench.now); }

  Bench bench{enforcing()};
};

TEST_F(RiskAfterAStorm, IsWhatItWasIfTheFaultsClearWithNoRepair) {
  bench.fail_and_mend("n9");
  bench.wait(48h);
  for (int i = 0; i < 3; ++i) bench.set_busy(fmt::format("n{}", i), true);
  set_all({kSlow});
  set_all({});
  bench.wait(6min);
  ASSERT_THAT(bench.incidents(), testing::IsEmpty());
  bench.set_busy("n0", false);
  bench.pass_retest("n0");
  bench.restart(enforcing());
  for (const auto* name : {"n0", "n3", "n8"}) EXPECT_EQ(risk(name), Risk::kLow) << name;
  EXPECT_EQ(risk("n9"), Risk::kRaised);
}

TEST_F(RiskAfterAStorm, IsHighOnlyWhereThereWasARepairOrALaterFault) {
  set_all({kFatal});
  bench.order("", Order::Verb::kResume);
  bench.set_faults("n7", {kFatal, kSlow});
  set_all({});
  bench.repair("n0");
  bench.pass_retest("n0");
  EXPECT_EQ(risk("n0"), Risk::kHigh);
  EXPECT_EQ(risk("n7"), Risk::kHigh);
  EXPECT_EQ(risk("n8"), Risk::kLow);
}

TEST_F(NodeStanding, AnAdvisorKnowsTheRiskToo) {
  bench.restart({});
  bench.set_faults("n1", {kFatal});
  bench.set_faults("n1", {});
  bench.wait(25h);
  EXPECT_EQ(risk(), Risk::kRaised);
}

TEST_F(NodeStanding, AFaultThatIsReportedLateCountsFromItsEnd) {
  const Time ended = bench.now - 30h;
  bench.give("n1", Reported{{.stream = "s", .sequence = 5, .time = ended - 1h, .faults = {kSlow}}, false});
  bench.give("n1", Reported{{.stream = "s", .sequence = 6, .time = ended}});
  EXPECT_EQ(last_fault(), ended);
}

TEST_F(NodeStanding, AClassFallsAtOnceButDoesNotFlap) {
  EXPECT_EQ(bench.node("n1").speed_class, std::nullopt);
  const std::vector<std::pair<double, SpeedClass>> probes{
      {0.9, SpeedClass::kNormal},  {0.899, SpeedClass::kSlow},  {0.901, SpeedClass::kSlow},
      {0.915, SpeedClass::kSlow},  {0.93, SpeedClass::kNormal}, {0.901, SpeedClass::kNormal},
      {0.96, SpeedClass::kNormal}, {0.98, SpeedClass::kFast},   {0.95, SpeedClass::kFast},
      {0.94, SpeedClass::kNormal}, {0.5, SpeedClass::kSlow},    {1.01, SpeedClass::kFast}};
  for (const auto& [speed, expected] : probes) EXPECT_EQ(class_after(speed), expected) << speed;
}

}  // namespace
}  // namespace backstay::fleet::test
