#include "planning/job_run.h"

#include <gtest/gtest.h>

#include <vector>

namespace backstay::planning {
namespace {

using enum Happening::Kind;

// Ten nodes that train for 90 s, pause for 10 s and restart in 20 s.
class PlanJobRun : public testing::Test {
 protected:
  RunTally until(double end_s, const std::vector<Happening>& timeline) const {
    return run_job(response, timeline, end_s);
  }

  Response response{.job = {.mtbf_s = 1000, .pause_s = 10, .restart_s = 20}, .interval_s = 90, .nodes = 10};
};

TEST_F(PlanJobRun, KeepsUnsavedWorkAtTheEnd) { EXPECT_EQ(until(250, {}).work_s, 230); }

TEST_F(PlanJobRun, AFaultLosesTheWorkSinceTheLastCheckpoint) {
  const RunTally tally = until(320, {{250, kFault}});
  EXPECT_EQ(tally.work_s, 180 + 50);
  EXPECT_EQ(tally.lost_s, 50);
  EXPECT_EQ(tally.recovering_s, 20);
}

TEST_F(PlanJobRun, AFaultInAPauseOrAFlushLosesThatCheckpoint) {
  EXPECT_EQ(until(200, {{195, kFault}}).work_s, 90);
  response.job.flush_s = 30;
  const RunTally tally = until(230, {{225, kFault}});
  EXPECT_EQ(tally.work_s, 90);
  EXPECT_EQ(tally.lost_s, 115);
}

TEST_F(PlanJobRun, AFaultInARestartProlongsTheSameStop) {
  const RunTally tally = until(200, {{100, kFault}, {115, kFault}});
  EXPECT_EQ(tally.faults, 2);
  EXPECT_EQ(tally.stops, 1);
  EXPECT_EQ(tally.recovering_s, 35);
}

TEST_F(PlanJobRun, WaitsForARepairOnceItsSparesAreUsed) {
  response.spares = 1;
  const RunTally tally = until(550, {{100, kFault}, {220, kFault}, {500, kRepair}});
  EXPECT_EQ(tally.work_s, 90 + 90 + 30);
  EXPECT_EQ(tally.recovering_s, 20 + 300);
}

TEST_F(PlanJobRun, ShrinksByWholeReplicasDownToItsFloor) {
  response.spares = 0;
  response.shrinking = {.least_nodes = 8, .step = 2};
  EXPECT_DOUBLE_EQ(until(170, {{100, kFault}}).work_s, 90 + 0.8 * 50);
  EXPECT_DOUBLE_EQ(until(170, {{100, kFault}, {100, kFault}}).work_s, 90 + 0.8 * 50);
  EXPECT_EQ(until(170, {{100, kFault}, {100, kFault}, {100, kFault}}).work_s, 90);
}

TEST_F(PlanJobRun, GrowsAgainOnlyIfThatEarnsItsRestart) {
  response.spares = 0;
  response.shrinking = Response::Shrinking{};
  const std::vector<Happening> timeline{{100, kFault}, {130, kRepair}};
  EXPECT_DOUBLE_EQ(until(200, timeline).work_s, 90 + 0.9 * 10 + 40);
  response.job.mtbf_s = 250;
  EXPECT_DOUBLE_EQ(until(200, timeline).work_s, 90 + 0.9 * 80);
}

TEST_F(PlanJobRun, TakingANodeBackBeginsARestartAnew) {
  response.spares = 0;
  response.shrinking = Response::Shrinking{};
  EXPECT_EQ(until(200, {{100, kFault}, {105, kRepair}}).work_s, 90 + 75);
}

TEST_F(PlanJobRun, AnAvoidedFaultTakesNoNodeAndReturnsNone) {
  response.spares = 0;
  response.avoided_share = 0.5;
  const RunTally tally = until(300, {{50, kFault, 0.1F}, {100, kFault, 0.9F}, {150, kRepair, 0.1F}});
  EXPECT_EQ(tally.faults, 1);
  EXPECT_EQ(tally.work_s, 90);
}

TEST_F(PlanJobRun, ADrillCostsTimeButNoWork) {
  EXPECT_EQ(until(200, {{50, kDrill}}).work_s, 180);
  response.drill_s = 60;
  EXPECT_EQ(until(200, {{50, kDrill}}).work_s, 50 + 60);
}

TEST_F(PlanJobRun, AnOutageClosesTheSiteAndLosesWhatWasNotCopied) {
  response.outages = {.closed_s = 300, .more_lost_s = 40};
  const RunTally tally = until(600, {{250, kOutage}});
  EXPECT_EQ(tally.work_s, 180 - 40 + 30);
  EXPECT_EQ(tally.stops, 0);
}

}  // namespace
}  // namespace backstay::planning
