#include "chaos/runner_rig.h"
#include "os/exec.h"

namespace backstay::chaos {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;
using testing::StartsWith;

TEST(ChaosVerdict, PassesWithTheTimeOfEachLink) {
  TrialRig rig;
  rig.pace = TrialRig::dip(0, 14, {.value = 0});
  rig.expect_at(Link::kDetected, 2);
  rig.expect_at(Link::kScheduled, 12);
  const Outcome outcome = rig.run();
  EXPECT_EQ(outcome.exit_status(), 0) << outcome.reason;
  ASSERT_EQ(outcome.links.size(), 3);
  EXPECT_NEAR(in_seconds(outcome.links[0].after), 2.25, 0.3);
  EXPECT_NEAR(in_seconds(outcome.links[1].after), 12.25, 0.3);
  EXPECT_NEAR(in_seconds(outcome.links[2].after), 14.5, 0.5);
  EXPECT_FALSE(outcome.blind_spot);
}

TEST(ChaosVerdict, FailsAtTheFirstBrokenLink) {
  TrialRig rig;
  rig.pace = TrialRig::dip(0, 1e9, {.value = 0});
  rig.expect_at(Link::kDetected, 2);
  rig.expect_at(Link::kAlerted, 25);
  rig.expect_at(Link::kScheduled, 1e9);
  const Outcome outcome = rig.run();
  EXPECT_EQ(outcome.exit_status(), 1);
  EXPECT_EQ(outcome.failed_link, Link::kAlerted);
  EXPECT_THAT(outcome.reason, StartsWith("the link \"alerted\" took 25"));
  EXPECT_EQ(outcome.links[1].state, LinkResult::State::kLate);
  EXPECT_EQ(outcome.links[2].state, LinkResult::State::kMissed);
  EXPECT_EQ(outcome.links[3].state, LinkResult::State::kMissed);
  EXPECT_FALSE(outcome.impact.time_to_recover);
}

TEST(ChaosVerdict, NeverPassesAFaultThatHitNothing) {
  TrialRig rig;
  rig.ending.hits = Hits{0, "packets dropped"};
  EXPECT_EQ(verdict_line(rig.run()), "inconclusive: the fault hit nothing: 0 packets dropped");
  TrialRig uncounted;
  uncounted.ending.hits.reset();
  EXPECT_EQ(verdict_line(uncounted.run()), "inconclusive: what the fault hit could not be counted");
}

TEST(ChaosVerdict, NeverPassesWithSomethingLeftBehind) {
  TrialRig rig;
  rig.ending.left_behind = {"the qdisc of ib0"};
  const Outcome outcome = rig.run();
  EXPECT_EQ(outcome.exit_status(), 2);
  EXPECT_THAT(outcome.reason, HasSubstr("the undo is incomplete: the qdisc of ib0"));
}

TEST(ChaosVerdict, DoesNotBlameALinkThatItCouldNotSee) {
  TrialRig rig;
  rig.expect(Link::kAlerted,
             [](double at) { return at < 5 ? Result<Glimpse>() : fail("connection refused"); });
  EXPECT_EQ(verdict_line(rig.run()),
            "inconclusive: cannot tell whether the alert alerted fires: connection refused");
  TrialRig unanswered;
  unanswered.pace = TrialRig::dip(5, 1e9, {.why = "connection refused", .is_unanswered = true});
  EXPECT_THAT(verdict_line(unanswered.run()),
              StartsWith("inconclusive: cannot tell whether the steady state is back"));
}

TEST(ChaosVerdict, TakesAMeasureThatIsGoneForAJobThatIs) {
  TrialRig rig;
  rig.pace = TrialRig::dip(5, 1e9, {.why = "the query has no result"});
  const Outcome outcome = rig.run();
  EXPECT_EQ(outcome.failed_link, Link::kRecovered);
  EXPECT_EQ(outcome.impact.harm, Impact::Harm::kStopped);
}

TEST(ChaosVerdict, TakesNoLaggingReadingForARecovery) {
  TrialRig rig;
  rig.experiment.steady_state.measure.lag = 60s;
  rig.pace = TrialRig::dip(55, 1e9, {.value = 0});
  EXPECT_EQ(rig.run().failed_link, Link::kRecovered);
}

TEST(ChaosVerdict, WaitsForWhatALateResponseDoesToTheJob) {
  TrialRig rig;
  rig.expect_at(Link::kScheduled, 19);
  rig.pace = TrialRig::dip(21, 1e9, {.value = 0});
  EXPECT_EQ(rig.run().failed_link, Link::kRecovered);
}

TEST(ChaosVerdict, WaitsForWhatALateChangeOfPlacementDoesToTheJob) {
  TrialRig rig;
  rig.experiment.placement = {.wants = PlacementRule::Wants::kAvoidance, .within = 40s};
  rig.place = [](double at) { return std::vector<std::string>{at < 25 ? "n1" : "n3"}; };
  rig.pace = TrialRig::dip(27, 1e9, {.value = 0});
  EXPECT_EQ(rig.run().failed_link, Link::kRecovered);
}

TEST(ChaosVerdict, SeesARecoveryButClaimsNoCalmWhereTheSourceWasSilent) {
  TrialRig rig;
  rig.pace = TrialRig::dip(2, 8, {.why = "connection refused", .is_unanswered = true});
  const Outcome outcome = rig.run();
  EXPECT_EQ(outcome.links.front().state, LinkResult::State::kMet);
  EXPECT_EQ(outcome.links.front().detail, "");
  EXPECT_NEAR(in_seconds(outcome.impact.time_to_recover), 8.5, 0.6);
  EXPECT_NE(outcome.impact.harm, Impact::Harm::kNone);
}

TEST(ChaosVerdict, DatesARecoveryFromItsLastDip) {
  TrialRig rig;
  rig.pace = [](double at) {
    return MeasureReading{.value = at >= 0 && at < 33 && (at < 28 || at >= 31) ? 0 : 100};
  };
  const Outcome outcome = rig.run();
  EXPECT_EQ(outcome.failed_link, Link::kRecovered);
}

TEST(ChaosVerdict, CountsARecoveryWhileTheFaultLasts) {
  TrialRig rig;
  rig.experiment.expect.front().within = 5s;
  rig.pace = TrialRig::dip(0, 3, {.value = 0});
  EXPECT_EQ(rig.run().exit_status(), 0);
}

TEST(ChaosVerdict, PassesOverOneMissingReading) {
  TrialRig rig;
  rig.pace = TrialRig::dip(3, 4, {.why = "cat printed no number"});
  const Outcome outcome = rig.run();
  EXPECT_EQ(outcome.links.front().detail, "it never left the steady state");
  EXPECT_EQ(outcome.impact.harm, Impact::Harm::kNone);
  EXPECT_FALSE(outcome.blind_spot);
}

TEST(ChaosVerdict, TakesASilentRunLogForNoRecovery) {
  TrialRig rig;
  rig.experiment.steady_state.measure.source = Measure::Source::kRunLog;
  EXPECT_THAT(verdict_line(rig.run()),
              HasSubstr("inconclusive: cannot tell whether the steady state is back: a run log"));
}

TEST(ChaosVerdict, TellsDegradationFromFailure) {
  const auto impact = [](double value) {
    TrialRig rig;
    rig.pace = TrialRig::dip(0.05, 10.05, {.value = value});
    return rig.run().impact;
  };
  const Impact slowed = impact(60);
  EXPECT_EQ(slowed.harm, Impact::Harm::kDegraded);
  EXPECT_NEAR(slowed.depth.value_or(0), 0.4, 1e-9);
  EXPECT_NEAR(in_seconds(slowed.length), 10, 1);
  EXPECT_NEAR(in_seconds(slowed.lost), 4, 0.4);
  EXPECT_NEAR(in_seconds(slowed.time_to_recover), 10.6, 0.6);
  EXPECT_EQ(impact(0).harm, Impact::Harm::kStopped);
}

TEST(ChaosVerdict, TellsAStopFromTheLastingFallAfterIt) {
  TrialRig rig;
  rig.experiment.steady_state.bounds.at_least = 1;
  rig.pace = [](double at) { return MeasureReading{.value = at < 0 ? 100 : at < 3 ? 0 : 30}; };
  const Impact impact = rig.run().impact;
  EXPECT_NEAR(in_seconds(impact.stopped), 3, 1);
  EXPECT_GT(in_seconds(impact.length), 10);
  EXPECT_EQ(impact.last, 30);
}

TEST(ChaosVerdict, SaysSoWhenAJobThatNeedNotRecoverDoesNot) {
  TrialRig rig;
  rig.experiment.expect.clear();
  rig.expect_at(Link::kDetected, 2);
  rig.pace = TrialRig::dip(0, 1e9, {.value = 0});
  EXPECT_THAT(verdict_line(rig.run()), HasSubstr("but the job was not seen to recover"));
}

TEST(ChaosVerdict, ProposesARuleWhoseWindowAndWaitFitWithinTheDip) {
  TrialRig rig;
  rig.experiment.steady_state.measure.rate = 1s;
  const Impact impact{.harm = Impact::Harm::kDegraded, .worst = 40, .length = 12s};
  EXPECT_THAT(blind_spot_of(rig.experiment, {}, impact).says, HasSubstr("only a longer dip"));
  rig.experiment.prometheus.scrape_interval = 1s;
  const BlindSpot spot = blind_spot_of(rig.experiment, {}, impact);
  EXPECT_THAT(spot.rule, testing::AllOf(HasSubstr("[6s]"), HasSubstr("for: 3s")));
  EXPECT_THAT(spot.says, testing::Not(HasSubstr("longer")));
}

TEST(ChaosVerdict, SeesAFallThatALooseBoundAdmits) {
  TrialRig rig;
  rig.experiment.steady_state.bounds.at_least = 1;
  rig.pace = TrialRig::dip(0, 10, {.value = 40});
  const Outcome outcome = rig.run();
  EXPECT_EQ(outcome.exit_status(), 0);
  EXPECT_THAT(outcome.blind_spot.value_or(BlindSpot()).says, HasSubstr("went to 40 from 100"));
}

TEST(ChaosVerdict, ProposesARuleForABlindSpotThatPromtoolAccepts) {
  using enum Measure::Source;
  const Scratch scratch;
  std::vector<std::string> promtool{"promtool", "check", "rules"};
  const auto rule = [&](const Measure& measure, const MeasureReading& reading) {
    TrialRig rig;
    rig.expect_at(Link::kAlerted, 1e9);
    rig.pace = TrialRig::dip(0, 10, reading);
    Outcome outcome = rig.run();
    EXPECT_TRUE(outcome.blind_spot);
    outcome.experiment.steady_state.measure = measure;
    std::string text = blind_spot_of(outcome.experiment, outcome.timeline, outcome.impact).rule;
    promtool.push_back(scratch.write(fmt::format("{}.yaml", promtool.size()), text));
    return text;
  };
  EXPECT_THAT(rule({.source = kPromql, .text = R"(sum(pace{job="a"}))"}, {.value = 40}),
              HasSubstr(R"(expr: "(sum(pace{job=\"a\"})) < 70")"));
  EXPECT_THAT(rule({.source = kPromql, .text = "steps # all", .rate = 5s}, {.value = 0}),
              HasSubstr("< 50 or absent(rate("));
  EXPECT_THAT(rule({.source = kPromql, .text = "pace"}, {}), HasSubstr("expr: \"absent((pace))\""));
  EXPECT_THAT(rule({.command = {"cat"}, .rate = 1s}, {.value = 40}),
              HasSubstr("rate(job_progress_total[30s]) < 70"));
  EXPECT_THAT(rule({.source = kRunLog}, {.value = 0}), HasSubstr("backstay_run_steps_total"));
  if (!find_on_path("promtool")) GTEST_SKIP() << "promtool is not installed";
  const auto checked = run_program({.arguments = promtool}).value();
  EXPECT_TRUE(checked.succeeded()) << checked.output << checked.errors;
}

}  // namespace
}  // namespace backstay::chaos
