// Titan's GPU lifetimes, from Ostrouchov et al., "GPU Lifetimes on Titan Supercomputer", SC20.

#include <algorithm>
#include <random>

#include "base/text.h"
#include "correlate/common_cause.h"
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
  for (int shuffle = 0; shuffle < 2; ++shuffle) {
    std::shuffle(gpus.failed.begin(), gpus.failed.end(), random);
    EXPECT_THAT(find_common_causes(gpus), testing::IsEmpty());
    EXPECT_THAT(find_common_causes(without_exposure(gpus)), testing::IsEmpty());
  }
}

}  // namespace
}  // namespace backstay
