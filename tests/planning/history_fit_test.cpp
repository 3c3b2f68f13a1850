#include "planning/history_fit.h"

#include "planning/history_samples.h"

namespace backstay::planning {
namespace {

using testing::HasSubstr;

constexpr double kDaySeconds = 86400;

TEST(FitProcess, TheDefaultIsTheFitToThePublicTrace) {
  SKIP_WITHOUT_CORPUS();
  const FailureProcess fitted = fit_process(public_trace(), 400);
  const FailureProcess usual = default_process();
  using P = FailureProcess;
  for (const auto figure : {&P::node_mtbf_seconds, &P::mean_repair_seconds, &P::burst_chance,
                            &P::instant_share, &P::burst_gap_seconds, &P::repeat_chance, &P::swing})
    EXPECT_NEAR(fitted.*figure, usual.*figure, usual.*figure * 0.002);
  for (std::size_t i = 0; i < kCurveQuantiles.size(); ++i) {
    EXPECT_NEAR(fitted.repair_shape.value()[i], usual.repair_shape.value()[i],
                usual.repair_shape.value()[i] * 0.002);
    EXPECT_NEAR(fitted.repeat_delay_seconds[i], usual.repeat_delay_seconds[i], 1);
  }
}

TEST(FitProcess, FindsAProcessThatIsUnlikeTheDefault) {
  FailureProcess truth = exponential_process(100 * kDaySeconds, 7200);
  truth.burst_chance = 0.1;
  truth.instant_share = 0.8;
  truth.burst_gap_seconds = 60;
  truth.repeat_chance = 0.5;
  truth.repeat_delay_seconds.fill(2 * kDaySeconds);
  truth.swing = 0.3;
  const FailureProcess fitted = fit_process(drawn_history(truth, 400, 2500, 1), 400);
  EXPECT_NEAR(fitted.node_mtbf_seconds / kDaySeconds, 100, 8);
  EXPECT_NEAR(fitted.mean_repair_seconds, 7200, 250);
  EXPECT_NEAR(fitted.repair_shape.value()[5], 0.693, 0.04);
  EXPECT_NEAR(fitted.burst_chance, 0.1, 0.03);
  EXPECT_NEAR(fitted.instant_share, 0.8, 0.15);
  EXPECT_NEAR(fitted.repeat_chance, 0.5, 0.04);
  EXPECT_NEAR(fitted.repeat_delay_seconds[5] / kDaySeconds, 2, 0.05);
  EXPECT_NEAR(fitted.swing, 0.3, 0.1);
}

TEST(FitProcess, FindsNoBurstsOrRepeatsAmongIndependentFaultsOfALargeFleet) {
  const auto fitted = fit_process(drawn_history(exponential_process(2e7, 7200), 16384, 100, 1), 16384);
  EXPECT_LT(fitted.burst_chance, 0.02);
  EXPECT_LT(fitted.repeat_chance, 0.02);
}

TEST(FitProcess, LeansOnTheDefaultWhereTheHistorySaysLittle) {
  const FailureProcess usual = default_process();
  const auto quiet = fit_process(sample_history(30, {}), 10);
  EXPECT_EQ(quiet.node_mtbf_seconds, 600 * kDaySeconds);
  EXPECT_EQ(quiet.burst_chance, usual.burst_chance);

  FaultHistory endless = sample_history(30, {{0, 1, {}}, {1, 9, {}}, {0, 20, {}}});
  endless.has_ends = false;
  const auto few = fit_process(endless, 10);
  EXPECT_EQ(few.node_mtbf_seconds, 100 * kDaySeconds);
  EXPECT_EQ(few.mean_repair_seconds, usual.mean_repair_seconds);
  EXPECT_EQ(few.repeat_chance, usual.repeat_chance);
  EXPECT_NEAR(few.burst_chance, usual.burst_chance, 0.03);
}

TEST(FitProcess, CountsARepairThatGoesOnAsAtLeastThatLong) {
  // The one that has lasted two days is like the one that took five.
  const auto fitted = fit_process(sample_history(10, {{0, 0, 1}, {1, 1, 6}, {2, 8, {}}}), 10);
  EXPECT_NEAR(fitted.mean_repair_seconds / kDaySeconds, (1 + 5 + 5) / 3.0, 1e-9);
}

TEST(FitProcess, BearsAHistoryThatIsOneBurstOfNoLength) {
  std::vector<SampleFault> faults;
  faults.reserve(500);
  for (std::size_t node = 0; node < 500; ++node) faults.push_back({node, 1, 1});
  FaultGenerator generator(fit_process(sample_history(10, faults), 500), 500, 1);
  DrawnFault fault;
  for (int i = 0; i < 20'000; ++i) fault = generator.next();
  EXPECT_NEAR(fault.time_seconds / kDaySeconds, 400, 160);
  EXPECT_EQ(fault.repair_seconds, 0);
}

TEST(PartOfHistory, KnowsNothingOfWhatCameLater) {
  const auto part =
      part_of(sample_history(20, {{0, 1, 6}, {1, 3, 4}, {2, 8, 12}, {3, 10, 11}}), on_day(2), on_day(10));
  ASSERT_EQ(part.faults.size(), 2);
  EXPECT_EQ(part.faults[0].end, on_day(4));
  EXPECT_FALSE(part.faults[1].end);
}

// A fault of half a day in every `gap` days of each half.
FaultHistory steady_halves(int first_gap, int second_gap) {
  std::vector<SampleFault> faults;
  for (int day = 0; day < 80; day += day < 40 ? first_gap : second_gap)
    faults.push_back({faults.size(), day + 0.25, day + 0.75});
  return sample_history(80, faults);
}

TEST(CheckFit, HoldsForASteadyFleetAndMissesOneThatGotWorse) {
  const FitCheck steady = check_fit(steady_halves(4, 4), 100, 1).value();
  EXPECT_EQ(steady.first_half_faults, 10);
  EXPECT_EQ(steady.faults.actual, 10);
  EXPECT_DOUBLE_EQ(steady.mean_down.value().actual, 0.125);
  EXPECT_TRUE(steady.faults.fitted.holds(10));
  EXPECT_TRUE(steady.peak_down.value().fitted.holds(1));
  // Poisson's percentiles.
  EXPECT_NEAR(steady.faults.exponential.low, 5, 1);
  EXPECT_NEAR(steady.faults.exponential.high, 15, 1);

  const FitCheck worse = check_fit(steady_halves(4, 1), 100, 1).value();
  JsonWriter writer;
  write_json(writer, worse);
  const Json json = parse_json(writer.finish()).value();
  EXPECT_EQ(json["faults"]["actual"].text, "40");
  EXPECT_EQ(json["faults"]["fitted"]["holds"].text, "false");
  Page page({});
  show(page, worse);
  EXPECT_THAT(page.text(), HasSubstr("misses"));
}

TEST(CheckFit, NeedsFiveFaultsAndEndsForTheNodesDown) {
  EXPECT_FALSE(check_fit(steady_halves(10, 1), 100, 1));
  FaultHistory endless = steady_halves(8, 8);
  endless.has_ends = false;
  for (auto& fault : endless.faults) fault.end.reset();
  EXPECT_FALSE(check_fit(endless, 100, 1).value().peak_down);
}

// docs/fault-history.md reports this, the miss included.
TEST(CheckFit, OfThePublicTrace) {
  SKIP_WITHOUT_CORPUS();
  const FitCheck check = check_fit(public_trace(), 400, 1).value();
  EXPECT_EQ(check.first_half_faults, 312);
  EXPECT_EQ(check.faults.actual, 272);
  EXPECT_TRUE(check.faults.fitted.holds(272));
  EXPECT_FALSE(check.faults.exponential.holds(272));
  EXPECT_EQ(check.peak_down.value().actual, 23);
  EXPECT_TRUE(check.peak_down.value().fitted.holds(23));
  EXPECT_LT(check.mean_down.value().actual, check.mean_down.value().fitted.low);
}

}  // namespace
}  // namespace backstay::planning
