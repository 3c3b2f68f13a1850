#include "planning/fault_source.h"

#include <gtest/gtest.h>

#include <algorithm>

namespace backstay::planning {
namespace {

using namespace std::chrono_literals;

// 1,000 s in which a fails twice and b once. Each repair has its own length, which tells them apart.
class PlanReplay : public testing::Test {
 protected:
  std::vector<JobFault> draw(std::size_t fleet, std::size_t nodes, double end_s,
                             std::optional<double> repair_s = std::nullopt) {
    std::vector<JobFault> faults;
    replayed_faults(history, fleet, nodes, repair_s).draw(dice, end_s, faults);
    EXPECT_TRUE(std::ranges::is_sorted(faults, {}, &JobFault::time_s));
    return faults;
  }

  static auto with_repair(const std::vector<JobFault>& faults, double repair_s) {
    return std::ranges::count(faults, repair_s, &JobFault::repair_s);
  }

  Dice dice{1};
  FaultHistory history{
      .names = {"a", "b"},
      .start = Time(5000s),
      .end = Time(6000s),
      .faults = {
          {0, Time(5100s), Time(5110s)}, {0, Time(5150s), Time(5170s)}, {1, Time(5910s), std::nullopt}}};
};

TEST_F(PlanReplay, StartsOverAtTheEndAndKeepsTheGaps) {
  const auto faults = draw(4, 4, 3000);
  ASSERT_EQ(faults.size(), 9);
  const auto first = std::ranges::find(faults, 10, &JobFault::repair_s);
  EXPECT_NEAR(first[1].time_s - first->time_s, 50, 1e-9);
  EXPECT_NEAR(first[3].time_s - first->time_s, 1000, 1e-9);
  EXPECT_EQ(with_repair(faults, 90), 3) << "a fault with no end lasts as long as was watched";
}

TEST_F(PlanReplay, AFaultWithNoEndTakesTheMeanRepairIfItsNodeFailsAgain) {
  history.faults[0].end.reset();
  EXPECT_EQ(with_repair(draw(2, 2, 1000), (20.0 + 90) / 2), 1);
}

TEST_F(PlanReplay, TakesWholeNodesFairlyAndNoMoreThanTheJobHas) {
  int with_a = 0;
  int with_b = 0;
  for (int run = 0; run < 1000; ++run) {
    const auto faults = draw(4, 1, 1000);
    with_a += faults.size() == 2;
    with_b += faults.size() == 1;
    ASSERT_EQ(with_repair(faults, 10), with_repair(faults, 20));
    ASSERT_LT(faults.size(), 3);
  }
  EXPECT_NEAR(with_a, 250, 45);
  EXPECT_NEAR(with_b, 250, 45);
}

TEST_F(PlanReplay, CopiesOfASmallFleetDoNotFailTogether) {
  const auto faults = draw(4, 20, 1000);
  EXPECT_EQ(faults.size(), 15);
  EXPECT_EQ(std::ranges::adjacent_find(faults, {}, &JobFault::time_s), faults.end());
}

TEST_F(PlanReplay, ScalesRepairsOrSuppliesThem) {
  EXPECT_NEAR(std::ranges::max(draw(2, 2, 1000, 4), {}, &JobFault::repair_s).repair_s, 9, 1e-9);
  history.has_ends = false;
  for (auto& fault : history.faults) fault.end.reset();
  EXPECT_EQ(with_repair(draw(2, 2, 1000, 4), 4), 3);
}

TEST_F(PlanReplay, AnEmptyHistoryGivesNoFaults) {
  history.faults.clear();
  EXPECT_TRUE(draw(4, 9, 1e9).empty());
}

}  // namespace
}  // namespace backstay::planning
