#include "controller/lifecycle_bench.h"
#include "records/agent_report_json.h"

namespace backstay::fleet::test {
namespace {

using testing::ElementsAre;

const Probed kBlamed{{.status = Status::kDegraded, .glyph = "fabric.slow_node"}};

TEST(Lifecycle, WhatAProbeFoundOnlyAProbeCanClear) {
  Policy policy = enforcing();
  policy.repair.steps.clear();
  Bench bench(policy);
  bench.give("n1", Probed{{.status = Status::kDegraded, .glyph = "fabric.slow_node", .speed = 0.4}});
  bench.pass_retest("n1");
  EXPECT_EQ(bench.seen["n1"].hold, Hold::kTesting);
  EXPECT_THAT(bench.fleet.awaiting_probe(), ElementsAre("n1"));
  bench.give("n1", Probed{{.status = Status::kUnknown}});
  bench.give("n1", Probed{{.status = Status::kHealthy}});  // with no speed
  EXPECT_EQ(bench.phase("n1"), Phase::kRetest);
  bench.give("n1", Probed{{.status = Status::kHealthy, .speed = 1}});
  EXPECT_EQ(bench.phase("n1"), Phase::kProbation);
  EXPECT_EQ(bench.node("n1").speed, 1);
}

TEST(Lifecycle, AProbeThatMayHaveFeltADrillCountsAsInjected) {
  Bench bench(enforcing());
  for (const auto& [name, ago] : {std::pair("n1", 5min), std::pair("n2", 20min), std::pair("n3", 0min)}) {
    bench.reports[name].drill_end = bench.now - ago;
    bench.reports[name] = parse_reports(reports_json({&bench.reports[name], 1})).value().at(0);
    bench.report(name);
    bench.give(name, Probed{{.status = Status::kFailed,
                             .glyph = ago > 0min ? "fabric.slow_node" : "gpu.wrong_result"}});
  }
  EXPECT_TRUE(bench.node("n1").injected);
  EXPECT_FALSE(bench.node("n2").evidence.at(0).injected);
  EXPECT_FALSE(bench.node("n3").evidence.at(0).injected);
}

TEST(Lifecycle, AFaultWhileItWaitsForItsPeersFailsTheRetest) {
  Policy policy = enforcing();
  policy.tests.fabric = true;
  Bench bench(policy);
  bench.fail_and_mend("n1", {.status = Status::kFailed, .name = "ib.link"});
  ASSERT_EQ(bench.node("n1").step, Step::kFabric);
  bench.set_faults("n1", {kFatal});
  EXPECT_EQ(bench.phase("n1"), Phase::kRepair);
}

TEST(Lifecycle, AProbesVerdictDuringARepairIsNotLost) {
  Bench bench(enforcing());
  bench.set_faults("n1", {kFatal});
  bench.give("n1", kBlamed);
  bench.repair("n1");
  bench.pass_retest("n1");
  EXPECT_THAT(bench.fleet.awaiting_probe(), ElementsAre("n1"));
}

TEST(Lifecycle, AReleaseWaivesWhatAProbeFoundUntilOneFindsItSound) {
  Bench bench(enforcing());
  bench.give("n1", kBlamed);
  bench.order("n1", Order::Verb::kRelease);
  bench.report("n1");
  bench.give("n1", kBlamed);
  EXPECT_EQ(bench.held(), 0);
  bench.give("n1", Probed{{.status = Status::kHealthy}});
  bench.give("n1", kBlamed);
  EXPECT_EQ(bench.held(), 1);
}

TEST(Lifecycle, OnlyACanaryClearsWhatACanaryFound) {
  Bench bench(enforcing());
  bench.give("n1", Probed{{.status = Status::kDegraded, .glyph = "node.failed_training"}});
  bench.repair("n1");
  bench.pass_retest("n1");
  bench.give("n1", Probed{{.status = Status::kHealthy, .speed = 1}});
  EXPECT_EQ(bench.held(), 1);
  bench.give("n1", Probed{{.status = Status::kHealthy, .speed = 1, .canary = Canary{}}});
  EXPECT_EQ(bench.held(), 0);
}

}  // namespace
}  // namespace backstay::fleet::test
