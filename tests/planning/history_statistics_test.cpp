#include "planning/history_statistics.h"

#include "planning/history_samples.h"

namespace backstay::planning {
namespace {

using testing::DoubleEq;
using testing::DoubleNear;
using testing::ElementsAre;
using testing::FieldsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Optional;
using testing::Pair;

Json statistics_json(const HistoryStatistics& statistics) {
  JsonWriter json;
  write_json(json, statistics);
  return parse_json(json.finish()).value();
}

std::string statistics_text(const HistoryStatistics& statistics) {
  Page page({});
  show(page, statistics);
  return page.text();
}

// Node 0 has two faults that overlap, and then a repeat; node 1 one of no length; node 2 one that goes on.
FaultHistory twenty_days() {
  return sample_history(20, {{0, 1, 3}, {1, 1, 1}, {0, 2, 4}, {0, 4.5, 16.5}, {2, 15, {}}});
}

TEST(HistoryStatistics, OfAHandMadeHistory) {
  const auto found = history_statistics(twenty_days(), 10).value();
  EXPECT_EQ(found.nodes_hit, 3);
  EXPECT_DOUBLE_EQ(found.rate_per_1000_node_days, 25);
  EXPECT_EQ(found.node_mtbf_hours, 960);
  EXPECT_EQ(found.fleet_mtbf_hours, 96);
  EXPECT_EQ(found.most_at_one_instant, 2);
  EXPECT_EQ(found.most_on_one_node, 3);
  // The gaps are 0, 1, 2.5 and 10.5 days.
  EXPECT_THAT(found.gaps, Optional(FieldsAre(42, DoubleNear(1.1824, 1e-4))));
  EXPECT_THAT(found.repairs, Optional(FieldsAre(96, 48, DoubleEq(216), DoubleNear(280.8, 1e-9), 288, 4, 1)));
  EXPECT_THAT(found.downtime, Optional(FieldsAre(4, 20, DoubleEq(0.1), 1, 2, 2, 2)));
  // The repair on day 16.5 was not watched for a week.
  EXPECT_THAT(found.repeats, ElementsAre(FieldsAre(1, 1, 3, DoubleNear(0.0247, 1e-4)),
                                         FieldsAre(7, 1, 2, DoubleNear(0.1605, 1e-4))));
  EXPECT_THAT(found.later_faults, ElementsAre(0.125, 0, 0));
}

TEST(HistoryStatistics, AFaultWithNoEndIsOverOnceItsNodeFailsAgain) {
  const auto found = history_statistics(sample_history(20, {{0, 1, {}}, {0, 5, 6}}), 1).value();
  EXPECT_EQ(found.downtime.value().node_days, 1);
  EXPECT_EQ(found.repeats.at(0).repairs, 1);
}

TEST(HistoryStatistics, WhatAHistoryCannotTellIsNullAndNotZero) {
  FaultHistory endless = sample_history(10, {{0, 1, {}}});
  endless.has_ends = false;
  const Json json = statistics_json(history_statistics(endless, 4).value());
  EXPECT_EQ(json["node_mtbf_hours"].text, "960");
  for (const auto* key : {"gaps", "repairs", "downtime"}) EXPECT_FALSE(json.has(key)) << key;
  EXPECT_THAT(json["repeats"].items, IsEmpty());
  const auto quiet = history_statistics(sample_history(10, {}), 4).value();
  EXPECT_FALSE(quiet.node_mtbf_hours);
  EXPECT_EQ(statistics_text(quiet), "  Faults     none on 4 nodes in 10 days\n");
}

TEST(HistoryStatistics, OnlyALongHistoryCountsInWholeDays) {
  EXPECT_EQ(history_statistics(sample_history(2.5, {}), 1).value().days, 2.5);
  EXPECT_EQ(history_statistics(sample_history(100.5, {}), 1).value().days, 100);
}

TEST(HistoryStatistics, RefusesAFleetThatIsTooSmallOrNoTime) {
  EXPECT_THAT(history_statistics(twenty_days(), 2).error().message, HasSubstr("names 3 nodes"));
  EXPECT_THAT(history_statistics(sample_history(0, {}), 2).error().message, HasSubstr("covers no time"));
}

TEST(HistoryStatistics, HasViews) {
  const auto found = history_statistics(twenty_days(), 10).value();
  const Json json = statistics_json(found);
  EXPECT_EQ(json["repairs"]["p99_hours"].text, "280.8");
  EXPECT_EQ(json["downtime"]["peak_nodes"].text, "2");
  EXPECT_EQ(json["repeats"].items.at(1)["share"].text, "0.5");
  EXPECT_THAT(statistics_text(found), HasSubstr("5 on 3 of 10 nodes in 20 days"));
  EXPECT_THAT(statistics_text(found), HasSubstr("33.3% within 1 day of a repair, where chance gives 2.47%"));
}

// Each figure was worked out from the file without this program, and is held to its last digit.
TEST(HistoryStatistics, OfThePublicTrace) {
  SKIP_WITHOUT_CORPUS();
  const auto found = history_statistics(public_trace(), 400).value();
  const auto to_hundredths = [](double value) { return DoubleNear(value, 0.005); };
  EXPECT_EQ(found.days, 348);
  EXPECT_EQ(found.faults, 584);
  EXPECT_EQ(found.nodes_hit, 231);
  EXPECT_THAT(found.kinds, ElementsAre(Pair("Hardware Failure", 298), Pair("Other Failure", 262),
                                       Pair("Software Failure", 24)));
  EXPECT_NEAR(found.rate_per_1000_node_days, 4.195, 0.0005);
  EXPECT_THAT(found.node_mtbf_hours, Optional(DoubleNear(5720.5, 0.05)));
  EXPECT_THAT(found.fleet_mtbf_hours, Optional(to_hundredths(14.30)));
  EXPECT_THAT(found.repairs,
              Optional(FieldsAre(to_hundredths(132.84), to_hundredths(20.39), to_hundredths(311.34),
                                 to_hundredths(1966.13), to_hundredths(3143.13), 584, 14)));
  EXPECT_THAT(found.downtime,
              Optional(FieldsAre(582, to_hundredths(3231.32), DoubleNear(0.0232, 5e-5), 7, 26, 31, 35)));
  EXPECT_THAT(found.gaps, Optional(FieldsAre(to_hundredths(5.58), to_hundredths(1.76))));
  EXPECT_EQ(found.most_at_one_instant, 8);
  EXPECT_EQ(found.most_on_one_node, 14);
  EXPECT_THAT(found.repeats, ElementsAre(FieldsAre(1, 130, 579, DoubleNear(0.0042, 5e-5)),
                                         FieldsAre(7, 177, 571, DoubleNear(0.029, 5e-4))));
  EXPECT_THAT(found.later_faults, ElementsAre(Optional(to_hundredths(0.70)), Optional(to_hundredths(0.54)),
                                              Optional(to_hundredths(0.81))));
}

}  // namespace
}  // namespace backstay::planning
