// Titan's GPU lifetimes, from Ostrouchov et al., "GPU Lifetimes on Titan Supercomputer", SC20.

#include <algorithm>
#include <random>

#include "base/text.h"
#include "correlate/common_cause.h"
#include "correlate/fleet.h"
#include "correlate/views.h"
#include "formats/table.h"
#include "support/support.h"

namespace backstay {
namespace {

Population titan() {
  const Table table = read_table(corpus("logs/titan/gc_summary_loc.csv")).value();
  const auto cells = [&](std::string_view name) {
    const auto column = std::ranges::find(table.columns, name) - table.columns.begin();
    std::vector<std::string> values;
    values.reserve(table.rows.size());
    for (const auto& row : table.rows) values.push_back(row.at(column));
    return values;
  };
  Population population;
  for (const char* name : {"batch", "col", "row", "cage", "slot", "node"})
    population.attributes.push_back({name, cells(name)});
  for (const auto& dead : cells("dead")) population.failed.push_back(dead == "TRUE");
  for (const auto& years : cells("years")) population.exposure.push_back(parse_double(years).value());
  return population;
}

Population without_exposure(Population population) {
  population.exposure.clear();
  return population;
}

TEST(Titan, BlamesTheOldBatchAndThenTheTopCage) {
  SKIP_WITHOUT_CORPUS();
  const Population gpus = titan();
  for (const auto& causes : {find_common_causes(gpus), find_common_causes(without_exposure(gpus))}) {
    ASSERT_FALSE(causes.empty());
    EXPECT_EQ(to_string(causes[0].where), "batch = old");
    EXPECT_EQ(causes[0].total, 18'837);
    ASSERT_FALSE(causes[0].refinements.empty());
    EXPECT_EQ(to_string(causes[0].refinements[0].where), "cage = 2");
  }
}

TEST(Titan, HasNoCauseOnceOutcomesAreShuffled) {
  SKIP_WITHOUT_CORPUS();
  Population gpus = titan();
  std::mt19937 random(1);
  const auto shuffles = seeds_or(2);
  std::uint64_t by_rate = 0;
  std::uint64_t by_count = 0;
  for (std::uint64_t shuffle = 0; shuffle < shuffles; ++shuffle) {
    std::shuffle(gpus.failed.begin(), gpus.failed.end(), random);
    by_rate += find_common_causes(gpus).empty() ? 0 : 1;
    by_count += find_common_causes(without_exposure(gpus)).empty() ? 0 : 1;
  }
  fmt::print("false alarms in {} shuffles: {} with exposure, {} without\n", shuffles, by_rate, by_count);
  EXPECT_LE(by_rate, shuffles / 100);
  EXPECT_LE(by_count, shuffles / 100);
}

}  // namespace
}  // namespace backstay
