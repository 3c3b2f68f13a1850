#include "planning/formula.h"

#include <gtest/gtest.h>

#include <cmath>

#include "support/plan_vectors.h"

namespace backstay::planning {
namespace {

TEST(PlanFormula, GivesEachVector) {
  for (const PlanVector& vector : kPlanVectors) {
    const JobModel job = vector.job();
    SCOPED_TRACE(vector.best_s);
    EXPECT_NEAR(young_interval_s(job), vector.young_s, 0.05);
    EXPECT_NEAR(daly_interval_s(job), vector.daly_s, 0.05);
    EXPECT_NEAR(best_interval_s(job), vector.best_s, 0.05);
    EXPECT_NEAR(meta_ettr(job, young_interval_s(job)), vector.ettr_at_young, 5e-5);
    EXPECT_NEAR(goodput_at(job, daly_interval_s(job)), vector.goodput_at_daly, 5e-5);
  }
}

TEST(PlanFormula, NoNeighbourBeatsTheBestInterval) {
  for (const double pause_s : {1e-6, 1e-3, 1.0, 100.0, 2500.0, 9000.0}) {
    const JobModel job{.mtbf_s = 1000, .pause_s = pause_s, .restart_s = 60};
    const double best_s = best_interval_s(job);
    EXPECT_GT(goodput_at(job, best_s), goodput_at(job, best_s * 1.001)) << pause_s;
    EXPECT_GT(goodput_at(job, best_s), goodput_at(job, best_s * 0.999)) << pause_s;
  }
}

TEST(PlanFormula, KeepsItsDigitsWhereFailuresAreVeryRare) {
  const JobModel job{.mtbf_s = 1e15, .pause_s = 1e-6};
  EXPECT_NEAR(best_interval_s(job) / young_interval_s(job), 1, 1e-9);
}

TEST(PlanFormula, AFreeCheckpointLeavesOnlyTheRestart) {
  const JobModel job{.mtbf_s = 1000, .restart_s = 100};
  EXPECT_EQ(best_interval_s(job), 0);
  EXPECT_DOUBLE_EQ(goodput_at(job, 0), std::exp(-0.1));
  EXPECT_DOUBLE_EQ(meta_ettr(job, 0), 0.9);
}

TEST(PlanFormula, AFlushBoundsTheInterval) {
  EXPECT_EQ(best_interval_s({.mtbf_s = 10'000, .pause_s = 0.2, .flush_s = 245}), 245);
  EXPECT_NEAR(best_interval_s({.mtbf_s = 10'000, .pause_s = 0.2, .flush_s = 10}), 63.1, 0.05);
}

TEST(PlanFormula, ApproximationsStayInRangeWhereTheyFail) {
  const JobModel job{.mtbf_s = 100, .pause_s = 250, .restart_s = 150};
  EXPECT_EQ(daly_interval_s(job), 100);
  EXPECT_EQ(meta_ettr(job, young_interval_s(job)), 0);
}

}  // namespace
}  // namespace backstay::planning
