#include "planning/simulation.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>

#include "planning/quantities.h"
#include "support/plan_vectors.h"

namespace backstay::planning {
namespace {

// Runs are long, since their start and end are kinder than the long run that the formula is for.
void expect_agreement(const JobModel& job, std::uint64_t seed, double repair_s = 0) {
  const double interval_s = best_interval_s(job);
  const Simulated simulated = simulate({.faults = exponential_faults(job.mtbf_s, repair_s),
                                        .duration_s = 1500 * job.mtbf_s,
                                        .runs = 30,
                                        .seed = seed},
                                       {{.job = job, .interval_s = interval_s}})[0];
  const double goodput = goodput_at(job, interval_s);
  EXPECT_NEAR(simulated.goodput.mean, goodput, 3 * simulated.goodput.standard_error);
  EXPECT_LT(simulated.goodput.standard_error, (1 - goodput) / 100);
  EXPECT_NEAR(simulated.faults.mean, 1500, 3 * simulated.faults.standard_error);
  const double recovery_s = job.mtbf_s * std::expm1(job.restart_s / job.mtbf_s);
  EXPECT_NEAR(*simulated.recovery_s, recovery_s, recovery_s / 100);
}

TEST(PlanSimulation, AgreesWithTheFormulaOnEachVector) {
  std::uint64_t seed = 0;
  for (const PlanVector& vector : kPlanVectors) {
    SCOPED_TRACE(vector.best_s);
    expect_agreement(vector.job(), ++seed);
  }
}

TEST(PlanSimulation, AgreesWithAFlushAndWithNoPause) {
  expect_agreement({.mtbf_s = 1000, .pause_s = 1, .flush_s = 200, .restart_s = 50}, 1);
  expect_agreement({.mtbf_s = 1000, .restart_s = 500}, 2, 5000);
}

// The nodes away are those of a queue with endless servers, so their number is Poisson whatever a repair's
// shape.
TEST(PlanSimulation, WaitsAsQueueingTheorySays) {
  const auto goodput = goodput_by_spares(
      {.faults = exponential_faults(100, 200), .duration_s = 2e5, .runs = 20}, {.job = {.mtbf_s = 100}});
  EXPECT_NEAR(goodput[0], std::exp(-2), 0.01);
  EXPECT_NEAR(goodput[1], 3 * std::exp(-2), 0.01);
  EXPECT_NEAR(goodput[2], 5 * std::exp(-2), 0.01);
  EXPECT_NEAR(goodput.back(), 1, 1e-9);
}

class PlanBursts : public testing::Test {
 protected:
  Scenario scenario{.faults = bursty_faults(bursty_process(2000 * kHourS, 10 * kHourS), 500),
                    .duration_s = 20 * kDayS,
                    .outages_per_s = 0.1 / kDayS,
                    .drill_every_s = 7 * kDayS,
                    .runs = 12,
                    .seed = 7};
  Response response{.job = {4 * kHourS, 30, 100, 600},
                    .interval_s = 900,
                    .nodes = 500,
                    .outages = Response::Outages{.closed_s = 5 * kHourS}};
};

TEST_F(PlanBursts, TheSweepEqualsARunWithEachNumberOfSpares) {
  const std::vector<double> swept = goodput_by_spares(scenario, response);
  ASSERT_GT(swept.size(), 5);
  std::vector<Response> responses;
  for (response.spares = 0; responses.size() <= swept.size(); ++response.spares)
    responses.push_back(response);
  const auto results = simulate(scenario, responses);
  for (std::size_t spares = 0; spares < results.size(); ++spares)
    EXPECT_NEAR(swept[std::min(spares, swept.size() - 1)], results[spares].goodput.mean, 1e-12) << spares;
}

TEST_F(PlanBursts, TheSeedSettlesTheAnswerAndThreadsDoNot) {
  const double alone = simulate(scenario, {response})[0].goodput.mean;
  const auto swept = goodput_by_spares(scenario, response);
  scenario.threads = 3;
  EXPECT_EQ(simulate(scenario, {response})[0].goodput.mean, alone);
  EXPECT_EQ(goodput_by_spares(scenario, response), swept);
  ++scenario.seed;
  EXPECT_NE(simulate(scenario, {response})[0].goodput.mean, alone);
}

TEST_F(PlanBursts, ATimelineIsInOrderAndNoRepairComesBeforeItsFault) {
  TimelineMaker maker;
  const auto& timeline = maker.make(scenario, 0);
  EXPECT_TRUE(std::ranges::is_sorted(timeline, {}, &Happening::time_s));
  EXPECT_EQ(std::ranges::count(timeline, Happening::Kind::kDrill, &Happening::kind), 2);
  int away = 0;
  for (const Happening& one : timeline) {
    away += (one.kind == Happening::Kind::kFault) - (one.kind == Happening::Kind::kRepair);
    ASSERT_GE(away, 0);
  }
}

TEST_F(PlanBursts, WidenTheRangeOfFailures) {
  scenario.runs = 100;
  const Spread bursty = simulate(scenario, {response})[0].faults;
  scenario.faults = exponential_faults(4 * kHourS, 10 * kHourS);
  const Spread steady = simulate(scenario, {response})[0].faults;
  EXPECT_NEAR(bursty.mean, 120, 3 * bursty.standard_error);
  EXPECT_GT(bursty.p95 - bursty.p5, 1.3 * (steady.p95 - steady.p5));
}

}  // namespace
}  // namespace backstay::planning
