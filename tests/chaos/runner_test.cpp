#include <atomic>

#include "chaos/runner_rig.h"
#include "os/deadline.h"

namespace backstay::chaos {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::StartsWith;

void expect_no_injection(TrialRig& rig, const std::string& why) {
  const Outcome outcome = rig.run();
  EXPECT_THAT(verdict_line(outcome), StartsWith("inconclusive: nothing was injected"));
  EXPECT_THAT(outcome.reason, HasSubstr(why));
  EXPECT_EQ(outcome.exit_status(), 2);
  EXPECT_THAT(rig.calls, testing::Not(testing::Contains("inject")));
  EXPECT_THAT(outcome.links, IsEmpty());
}

void expect_abort(TrialRig& rig, const std::string& why, double when) {
  const Outcome outcome = rig.run();
  EXPECT_THAT(verdict_line(outcome), StartsWith("aborted: " + why));
  EXPECT_EQ(outcome.exit_status(), 2);
  EXPECT_THAT(rig.calls, ElementsAre("inject", "undo"));
  EXPECT_NEAR(rig.undone_at, when + 0.5, 0.6);
}

TEST(ChaosRunner, InjectsNothingWithoutASteadyState) {
  TrialRig slow;
  slow.pace = TrialRig::dip(-9, 99, {.value = 79});
  expect_no_injection(slow, "it was last 79");
  TrialRig silent;
  silent.pace = TrialRig::dip(-9, 99, {.why = "the query has no result"});
  expect_no_injection(silent, "the query has no result");
  TrialRig flapping;
  flapping.pace = [n = 0](double) mutable { return MeasureReading{.value = ++n % 5 == 0 ? 0 : 100}; };
  expect_no_injection(flapping, "no steady state within 2m");
}

TEST(ChaosRunner, TakesADeadJobsZerosForNoSteadyState) {
  TrialRig rig;
  rig.experiment.steady_state.bounds = {};
  rig.experiment.steady_state.within = 0.2;
  rig.pace = TrialRig::dip(-9, 99, {.value = 0});
  expect_no_injection(rig, "no steady state");
}

TEST(ChaosRunner, GivesUpWhenItsJobFails) {
  TrialRig rig;
  rig.experiment.fault.workload.start = {"job"};
  rig.job_status = 3;
  expect_no_injection(rig, "the job ended with status 3");
  EXPECT_THAT(rig.calls, ElementsAre("start job", "end job"));
}

TEST(ChaosRunner, InjectsNothingThatTheTargetRefuses) {
  TrialRig rig;
  rig.prepared = fail("n1 has not opted in");
  expect_no_injection(rig, "n1 has not opted in");
}

TEST(ChaosRunner, RefusesAnExpectationThatAlreadyHoldsOrCannotBeLookedFor) {
  TrialRig firing;
  firing.expect_at(Link::kAlerted, -9);
  expect_no_injection(firing, "the alert alerted fires even without the fault");
  TrialRig blind;
  blind.expect(Link::kAlerted, [](double) { return fail("connection refused"); });
  expect_no_injection(blind, "connection refused");
}

TEST(ChaosRunner, ChecksTheThresholdsBeforeTheFault) {
  TrialRig hot;
  hot.abort_above(90, 1min, TrialRig::dip(0, 0, {}));
  expect_no_injection(hot, "`heat` is above 90");
  TrialRig unreadable;
  unreadable.abort_above(200, 0s, TrialRig::dip(-9, 99, {.why = "no sensor"}));
  expect_no_injection(unreadable, "no sensor");
}

TEST(ChaosRunner, AbortsAtABreachThatLasts) {
  TrialRig rig;
  rig.abort_above(200, 3s, TrialRig::dip(2, 99, {.value = 201}));
  expect_abort(rig, "an abort threshold is breached: `heat` is above 200 for 3s; it is 201", 5);
  TrialRig brief;
  brief.abort_above(200, 3s, TrialRig::dip(2, 4, {.value = 201}));
  EXPECT_EQ(brief.run().exit_status(), 0);
}

TEST(ChaosRunner, AbortsWhileTheActionsAreUnderWay) {
  TrialRig rig;
  rig.acts_for = 9;
  rig.abort_above(200, 0s, TrialRig::dip(2, 99, {.value = 201}));
  expect_abort(rig, "an abort threshold is breached", 2);
}

TEST(ChaosRunner, AbortsAtOneSafetyReadingThatCannotBeTaken) {
  TrialRig rig;
  rig.abort_above(200, 1min, TrialRig::dip(2, 3, {.why = "no sensor"}));
  expect_abort(rig, "a safety reading cannot be taken", 2);
}

TEST(ChaosRunner, AbortsAFaultThatOutlastsItsLimit) {
  TrialRig rig;
  rig.ends_at = 1000;
  expect_abort(rig, "the fault outlasted max_duration, 20s", 23);
}

TEST(ChaosRunner, UndoesWhenInterrupted) {
  TrialRig rig;
  rig.interrupt_at = 3;
  expect_abort(rig, "interrupted", 3);
}

TEST(ChaosRunner, AbortsWithItsTarget) {
  for (const auto end : {FaultStatus::End::kLimit, FaultStatus::End::kLease, FaultStatus::End::kLost}) {
    TrialRig rig;
    rig.ends_at = 4;
    rig.ending.end = end;
    rig.ending.why = "a GPU is at 91 C";
    expect_abort(rig, "a GPU is at 91 C", 4);
  }
}

TEST(ChaosRunner, UndoesAFaultThatFailedHalfway) {
  TrialRig rig;
  rig.injection = fail("tc: no such device");
  EXPECT_EQ(verdict_line(rig.run()), "inconclusive: the fault itself failed: tc: no such device");
  EXPECT_THAT(rig.calls, ElementsAre("inject", "undo"));
}

TEST(ChaosRunner, StartsTheJobAnewWithAndWithoutAFaultsSettings) {
  TrialRig rig;
  rig.experiment.fault.workload.start = {"job"};
  rig.kind.start_environment = [](const Fault&) -> Result<Environment> {
    return Environment{{"ALWAYS", "1"}};
  };
  rig.kind.fault_environment = [](const Fault&, const Facts&) { return Environment{{"FAULT", "1"}}; };
  EXPECT_EQ(rig.run().exit_status(), 0);
  EXPECT_THAT(rig.calls, ElementsAre("start job ALWAYS", "inject", "end job",
                                     "start job ALWAYS BACKSTAY_CHAOS_MARKER FAULT", "undo", "end job",
                                     "start job ALWAYS", "end job"));
}

TEST(ChaosRunner, ReportsAJobThatCouldNotBeEndedForItsRestart) {
  TrialRig rig;
  rig.experiment.fault.workload.start = {"train"};
  rig.kind.fault_environment = [](const Fault&, const Facts&) { return Environment(); };
  rig.left_by_next_job = {"process 7 does not end"};
  EXPECT_THAT(rig.run().reason, HasSubstr("the undo is incomplete: process 7"));
}

TEST(ChaosRunner, JudgesWhereTheNextJobWouldGo) {
  using enum PlacementRule::Wants;
  const auto verdict = [](PlacementRule::Wants wants, double moves_at) {
    TrialRig rig;
    rig.experiment.placement = {.wants = wants, .within = 40s};
    rig.place = [=](double at) { return std::vector<std::string>{at < moves_at ? "n1" : "n3", "n2"}; };
    return verdict_line(rig.run());
  };
  EXPECT_THAT(verdict(kAvoidance, 35), StartsWith("passed"));
  EXPECT_EQ(verdict(kAvoidance, 99),
            "failed: the link \"placement\" was missed: expected within 40s that the next job avoids n1; it "
            "would go to n[1-2]");
  EXPECT_THAT(verdict(kAvoidance, -9),
              HasSubstr("nothing was injected: the next job avoids n1 even without the fault"));
  EXPECT_THAT(verdict(kSameness, 99), StartsWith("passed"));
  EXPECT_THAT(verdict(kSameness, 5), StartsWith("failed: the link \"placement\""));
}

TEST(ChaosRunner, TakesSafetyReadingsWhileACheckHangs) {
  const Experiment experiment{.safety = {.aborts = {{.measure = {.every = 1ms}, .safe = {.at_most = 3}}}}};
  std::atomic<bool> hangs = false;
  const auto pacer = make_thread_pacer([&] {
    hangs = false;
    hangs.notify_all();
  });
  Watchers watchers(experiment, *pacer);
  watchers.watch_response(0, 1h, [&] {
    hangs = true;
    hangs.notify_all();
    hangs.wait(true);
    return Glimpse();
  });
  hangs.wait(false);
  watchers.watch_abort_rule(0, [n = 0.0]() mutable { return MeasureReading{.value = ++n}; });
  for (const Deadline patience(60s); watchers.danger().empty() && !patience.passed();) pacer->pause();
  EXPECT_THAT(watchers.danger(), HasSubstr("is above 3"));
  pacer->stop();
}

}  // namespace
}  // namespace backstay::chaos
