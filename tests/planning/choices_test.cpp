#include "planning/choices.h"

#include <gtest/gtest.h>

#include <cmath>

namespace backstay::planning {
namespace {

// A node costs $8,760 and the job $876,000, which is $100 an hour.
PlanInputs year_of_a_hundred_nodes(const std::vector<std::string>& changes = {}) {
  return {.nodes = 100,
          .duration_s = kYearS,
          .checkpoint_bytes = 5e9,
          .price_per_gpu_hour = 1,
          .assumed = assumptions_with(changes).value()};
}

TEST(PlanSpares, StopsAtTheLastThatPays) {
  const SpareChoice choice = choose_spares(year_of_a_hundred_nodes(), {0.8, 0.9, 0.92, 0.925});
  EXPECT_EQ(choice.best.spares, 2);
  EXPECT_NEAR(choice.best.net, 87'600, 0.01);
  EXPECT_NEAR(choice.best.last_saves, 17'520, 0.01);
  EXPECT_NEAR(choice.next.last_saves, 4380, 0.01);
}

TEST(PlanSpares, LooksPastFirstSparesThatEarnNothing) {
  EXPECT_EQ(choose_spares(year_of_a_hundred_nodes(), {0, 0, 0.001, 0.5, 0.505}).best.spares, 3);
}

TEST(PlanSpares, FollowsThePriceOfASpareAndTheWorthOfTheWork) {
  const std::vector<double> goodput{0.9, 0.905, 0.905};
  EXPECT_EQ(choose_spares(year_of_a_hundred_nodes(), goodput).best.spares, 0);
  EXPECT_EQ(choose_spares(year_of_a_hundred_nodes({"work_value=3"}), goodput).best.spares, 1);
  EXPECT_EQ(choose_spares(year_of_a_hundred_nodes({"spare_price=0"}), goodput).best.spares, 1);
}

TEST(PlanStandby, WeighsHoursSavedAgainstThePrice) {
  const auto [cold, warm] = weigh_standbys(year_of_a_hundred_nodes(), kHourS, 1);
  EXPECT_NEAR(cold.cost, 8760 * 5 * 0.02, 0.01);
  EXPECT_NEAR(cold.saves, 20 * 100, 10);
  EXPECT_NEAR(*cold.break_even_outages_per_year, 876.0 / 2000, 0.002);
  EXPECT_NEAR(warm.cost, cold.cost + 219'000, 0.01);
  EXPECT_NEAR(warm.saves, 23.75 * 100, 10);
}

TEST(PlanStandby, OutagesThatOverlapAreSparedOnce) {
  const auto inputs = year_of_a_hundred_nodes({"outages_per_year=365", "warm_failover=0s"});
  EXPECT_NEAR(weigh_standbys(inputs, kHourS, 1)[1].saves / inputs.worth(), 1 - std::exp(-1), 0.002);
}

TEST(PlanStandby, GainsNothingAtItsBreakEvenRate) {
  const auto rate = weigh_standbys(year_of_a_hundred_nodes(), 600, 0.9)[1].break_even_outages_per_year;
  const auto inputs = year_of_a_hundred_nodes({fmt::format("outages_per_year={}", rate.value())});
  EXPECT_NEAR(weigh_standbys(inputs, 600, 0.9)[1].net(), 0, 0.01);
}

TEST(PlanStandby, NeverPaysIfItIsSlowerThanWaitingOrDearerThanTheWork) {
  const auto [cold, warm] =
      weigh_standbys(year_of_a_hundred_nodes({"outage_length=3h", "warm_share=100%"}), 600, 0.9);
  EXPECT_EQ(cold.saves, 0);
  EXPECT_EQ(cold.closed_s, 3 * kHourS);
  EXPECT_FALSE(cold.break_even_outages_per_year);
  EXPECT_GT(warm.saves, 0);
  EXPECT_FALSE(warm.break_even_outages_per_year);
}

}  // namespace
}  // namespace backstay::planning
