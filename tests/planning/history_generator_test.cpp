#include <map>

#include "planning/history_samples.h"
#include "planning/history_statistics.h"

namespace backstay::planning {
namespace {

double repeat_share(const HistoryStatistics::Repeats& repeats) {
  return static_cast<double>(repeats.failed_again) / static_cast<double>(repeats.repairs);
}

TEST(FaultGenerator, GivesBackTheFiguresOfThePublicTrace) {
  const auto drawn = history_statistics(drawn_history(default_process(), 400, 20000, 1), 400).value();
  EXPECT_NEAR(drawn.rate_per_1000_node_days, 4.195, 0.3);
  // The trace has 1.76, which the model falls short of by a tenth.
  EXPECT_NEAR(drawn.gaps.value().variation, 1.76, 0.25);
  EXPECT_NEAR(drawn.gaps.value().median_hours, 5.58, 0.6);
  EXPECT_NEAR(repeat_share(drawn.repeats.at(0)), 0.225, 0.02);
  EXPECT_NEAR(repeat_share(drawn.repeats.at(1)), 0.310, 0.02);
  EXPECT_NEAR(drawn.repairs.value().mean_hours, 132.84, 8);
  EXPECT_NEAR(drawn.repairs.value().median_hours, 20.39, 2);
  EXPECT_NEAR(drawn.repairs.value().p99_hours, 1966, 250);
}

TEST(FaultGenerator, ExponentialFaultsAreIndependent) {
  const auto drawn =
      history_statistics(drawn_history(exponential_process(8.64e6, 3600), 1000, 1000, 1), 1000).value();
  EXPECT_NEAR(drawn.rate_per_1000_node_days, 10, 0.3);
  EXPECT_NEAR(drawn.gaps.value().variation, 1, 0.03);
  EXPECT_EQ(drawn.most_at_one_instant, 1);
  EXPECT_NEAR(repeat_share(drawn.repeats.at(1)), drawn.repeats.at(1).chance, 0.01);
  EXPECT_NEAR(drawn.repairs.value().mean_hours, 1, 0.03);
  EXPECT_NEAR(drawn.repairs.value().median_hours, 0.693, 0.03);
}

TEST(FaultGenerator, KeepsTheGivenRateInTheLongRun) {
  // Over a hundred thousand fortnights, so that the swings cancel.
  FaultGenerator generator(bursty_process(1e8, 5e4), 100, 1);
  for (int i = 1; i < 200'000; ++i) generator.next();
  EXPECT_NEAR(generator.next().time_seconds / 200'000, 1e6, 0.015e6);
}

// Over so short a time, a process that started with no repairs or repeats under way would give too few.
TEST(FaultGenerator, HasTheGivenRateAndNodesDownFromTheStartAtAnyScale) {
  constexpr int kRuns = 2000;
  constexpr double kDay = 86400;
  for (const std::size_t nodes : {1, 3, 5000}) {
    for (const auto make : {bursty_process, exponential_process}) {
      const FailureProcess process = make(kDay * static_cast<double>(nodes), 4 * kDay);
      double faults = 0;
      double down = 0;
      for (int seed = 0; seed < kRuns; ++seed) {
        FaultGenerator generator(process, nodes, seed);
        down += static_cast<double>(generator.down_at_start().size());
        while (generator.next().time_seconds < 3 * kDay) ++faults;
      }
      EXPECT_NEAR(faults / kRuns, 3, 0.18) << nodes;
      EXPECT_NEAR(down / kRuns, 4, 0.15) << nodes;
    }
  }
}

TEST(FaultGenerator, GoesInTimeOrderAndRepeatsOnlyAfterARepairOfThatNode) {
  FaultGenerator generator(bursty_process(1e9, 1e5), 100'000, 7);
  std::map<std::uint32_t, double> first_repaired;
  double last = 0;
  int repeats = 0;
  for (int i = 0; i < 5000; ++i) {
    const DrawnFault fault = generator.next();
    ASSERT_GE(fault.time_seconds, std::exchange(last, fault.time_seconds));
    // Earlier ones may come of faults before the start.
    if (fault.repeat && fault.time_seconds > 4e6) {
      ASSERT_GE(fault.time_seconds, first_repaired.at(fault.node));
      ++repeats;
    }
    double& repaired = first_repaired.try_emplace(fault.node, 1e99).first->second;
    repaired = std::min(repaired, fault.time_seconds + fault.repair_seconds);
  }
  EXPECT_GT(repeats, 1000);
}

// Plans that were published must come out the same on another machine.
TEST(FaultGenerator, ASeedGivesTheSameFaultsEverywhere) {
  const auto thousandth = [](std::uint64_t seed) {
    FaultGenerator generator(default_process(), 400, seed);
    for (int i = 1; i < 1000; ++i) generator.next();
    return generator.next().time_seconds;
  };
  EXPECT_NEAR(thousandth(1), 52421506.63, 0.01);
  EXPECT_NE(thousandth(1), thousandth(2));
}

}  // namespace
}  // namespace backstay::planning
