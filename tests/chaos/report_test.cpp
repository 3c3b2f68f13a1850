#include "chaos/report.h"

#include "chaos/report_samples.h"
#include "support/support.h"

namespace backstay::chaos {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

std::string wide_text_of(const Outcome& outcome) { return outcome_text(outcome, {.columns = 500}); }
std::string junit_of(const Outcome& outcome) { return junit_report("drill", {&outcome, 1}); }

TEST(ChaosReport, GivesTheVerdictFirstAndEachLinkWithItsTime) {
  EXPECT_THAT(wide_text_of(failed_sample()),
              AllOf(StartsWith("kill failed: no alert fired\n"),
                    HasSubstr("Hits       packets dropped: 1,200.\n"), HasSubstr("detected   met after 2"),
                    HasSubstr("alerted    missed for all of 20"), HasSubstr("recovered  late after 13"),
                    HasSubstr("Blind spot. Nothing noticed.\n    groups:\n      - name: pace\n")));
}

TEST(ChaosReport, TellsDegradationFromFailure) {
  Outcome outcome = failed_sample();
  EXPECT_THAT(wide_text_of(outcome), HasSubstr("Failure: the job stopped for 12"));
  outcome.impact = {.harm = Impact::Harm::kDegraded, .worst = 6, .depth = 0.4};
  EXPECT_THAT(wide_text_of(outcome),
              AllOf(HasSubstr("Degradation: "), HasSubstr("was 6, 40% from the baseline"),
                    HasSubstr("had not recovered")));
}

TEST(ChaosReport, DoesNotSayThatAFaultEndedIfSomethingIsLeft) {
  Outcome outcome = sample_with(Outcome::Verdict::kPassed);
  EXPECT_THAT(wide_text_of(outcome), HasSubstr("it ended after"));
  outcome.timeline.fault.left_behind = {"the qdisc of ib0"};
  EXPECT_THAT(wide_text_of(outcome),
              AllOf(HasSubstr("NOT UNDONE the qdisc of ib0"), Not(HasSubstr("it ended after"))));
  EXPECT_THAT(junit_of(outcome), HasSubstr(R"(<error message="left behind: the qdisc of ib0"/>)"));
}

TEST(ChaosReport, BearsARunThatInjectedNothing) {
  const Outcome outcome{.experiment = {.name = "idle", .fault = {.kind = "command"}},
                        .reason = "no steady state"};
  EXPECT_THAT(wide_text_of(outcome), AllOf(HasSubstr("it was not injected"), Not(HasSubstr("Hits"))));
  EXPECT_THAT(outcome_html(outcome), AllOf(HasSubstr("Run began"), Not(HasSubstr("class=\"trace\""))));
  const Json json = parse_json(outcome_json(outcome)).value();
  EXPECT_FALSE(json.has("hits") || json.has("injected") || json["impact"].has("length_s"));
}

TEST(ChaosReport, JsonHasTimesInSecondsAndNullForWhatNeverCame) {
  Outcome outcome = failed_sample();
  outcome.experiment.is_drawn = true;
  outcome.experiment.seed = UINT64_MAX;
  const Json json = parse_json(outcome_json(outcome)).value();
  EXPECT_EQ(json["schema"].text, "backstay.chaos/1");
  EXPECT_EQ(json["failed_link"].text, "alerted");
  EXPECT_EQ(json["seed"].text, "18446744073709551615");
  EXPECT_EQ(json["hits"]["count"].text, "1200");
  EXPECT_EQ(json["links"].items.at(0)["after_s"].text, "2");
  EXPECT_FALSE(json["links"].items.at(1).has("after_s"));
  EXPECT_EQ(json["impact"]["time_to_recover_s"].text, "13");
  EXPECT_EQ(json["steady_state"]["readings"].items.size(), 40);
}

TEST(ChaosReport, JunitPassesNothingOfARunThatCouldNotTell) {
  using enum Outcome::Verdict;
  EXPECT_THAT(junit_of(sample_with(kPassed)), HasSubstr(R"(tests="2" failures="0" errors="0" skipped="0")"));
  EXPECT_THAT(junit_of(failed_sample()), HasSubstr(R"(tests="4" failures="3" errors="0" skipped="0")"));
  for (const auto verdict : {kInconclusive, kAborted})
    EXPECT_THAT(junit_of(sample_with(verdict)),
                HasSubstr(R"(tests="2" failures="0" errors="1" skipped="1")"));
}

TEST(ChaosReport, JunitNamesACaseByItsLinkAlone) {
  Outcome outcome = failed_sample();
  outcome.links[1].link = Link::kDetected;
  EXPECT_THAT(junit_of(outcome), AllOf(HasSubstr(R"(name="detected" )"), HasSubstr(R"(name="detected 2" )")));
}

TEST(ChaosReport, WhatAJobPrintsStaysText) {
  Outcome outcome = failed_sample();
  outcome.links[1].detail = outcome.timeline.job_output = "<b x=\"&\">\x1b[2J\xff\xEF\xBF\xBF";
  EXPECT_THAT(wide_text_of(outcome), Not(HasSubstr("\x1b")));
  for (const std::string& markup : {junit_of(outcome), outcome_html(outcome)})
    EXPECT_THAT(markup, AllOf(HasSubstr("&lt;b x=&quot;&amp;&quot;&gt;"), Not(HasSubstr("<b x")),
                              Not(HasSubstr("\x1b"))));
  EXPECT_THAT(junit_of(outcome), Not(HasSubstr("\xEF\xBF\xBF")));
}

TEST(ChaosReport, TheCurveDrawsAJobThatIsGoneAsZeroButNotASourceThatIsDown) {
  Outcome gone = failed_sample();
  const std::string stopped = outcome_html(gone);
  gone.timeline.readings[15].value.reset();
  EXPECT_EQ(outcome_html(gone), stopped);
  gone.timeline.readings[15].is_unanswered = true;
  EXPECT_LT(outcome_html(gone).size(), stopped.size());
}

TEST(ChaosReport, TheCurveBearsAnyNumber) {
  for (const double value : {0.0, -3.0, 1e-320, 1.7e308}) {
    Outcome outcome = failed_sample();
    for (MeasureReading& reading : outcome.timeline.readings) reading.value = value;
    EXPECT_THAT(outcome_html(outcome), Not(testing::ContainsRegex("[ \"ML-](nan|inf)[ \"%L]")));
  }
}

}  // namespace
}  // namespace backstay::chaos
