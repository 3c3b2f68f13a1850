#include "correlate/common_cause.h"

#include <algorithm>
#include <cmath>

#include "correlate/fleet.h"
#include "correlate/views.h"
#include "support/support.h"

namespace backstay {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

Where bios() { return {{"bios", "v1"}}; }

std::string json_of(const Fleet& fleet) {
  JsonWriter json;
  write_json(json, fleet.causes());
  return json.finish();
}

TEST(CommonCause, FindsFourOfFourInTwoHundred) {
  Fleet fleet(200, 1);
  fleet.add("riser", [](std::size_t host) { return host % 50 == 7; });
  fleet.fail({{"riser", "v1"}}, 1);
  const auto causes = fleet.causes();
  ASSERT_EQ(causes.size(), 1);
  EXPECT_EQ(to_string(causes[0].where), "riser = v1");
  EXPECT_THAT((std::vector{causes[0].failed, causes[0].total, causes[0].other_failed, causes[0].other_total}),
              ElementsAre(4, 4, 0, 196));
}

TEST(CommonCause, HasNoneWhereNothingOrEverythingFailed) {
  EXPECT_THAT(find_common_causes({}), IsEmpty());
  Fleet fleet(100, 1);
  EXPECT_THAT(fleet.wheres(), IsEmpty());
  fleet.fail({}, 1);
  EXPECT_THAT(fleet.wheres(), IsEmpty());
}

TEST(CommonCause, KeepsAWideCauseAndRefinesIt) {
  Fleet fleet(1000, 1);
  fleet.fail(bios(), 0.2);
  fleet.fail({{"bios", "v1"}, {"kernel", "v0"}}, 0.9);
  const auto causes = fleet.causes();
  ASSERT_EQ(causes.size(), 1);
  EXPECT_EQ(causes[0].where, bios());
  ASSERT_EQ(causes[0].refinements.size(), 1);
  EXPECT_EQ(to_string(causes[0].refinements[0].where), "kernel = v0");
}

TEST(CommonCause, LeadsWithTheEarlierOfTwoEquivalents) {
  Fleet fleet(300, 1);
  fleet.add("riser", [&](std::size_t host) { return fleet.has(host, bios()); });
  fleet.fail(bios(), 1);
  const auto causes = fleet.causes();
  ASSERT_EQ(causes.size(), 1);
  EXPECT_EQ(causes[0].where, bios());
  EXPECT_THAT(causes[0].equivalent, ElementsAre(Where{{"riser", "v1"}}));
}

TEST(CommonCause, GivesTheEquivalentsOfAConjunction) {
  Fleet fleet(300, 1);
  fleet.add("image", [&](std::size_t host) { return fleet.has(host, {{"kernel", "v0"}}); });
  fleet.fail({{"nic", "v1"}, {"kernel", "v0"}}, 1);
  const auto causes = fleet.causes();
  ASSERT_EQ(causes.size(), 1);
  EXPECT_EQ(to_string(causes[0].where), "nic = v1 and kernel = v0");
  EXPECT_THAT(causes[0].equivalent, ElementsAre(Where{{"nic", "v1"}, {"image", "v1"}}));
}

TEST(CommonCause, IgnoresWhatIsKnownOnlyOfFailedHosts) {
  Fleet fleet(300, 1);
  fleet.fail(bios(), 1);
  fleet.add("microcode", [](std::size_t) { return 0; });
  for (std::size_t host = 0; host < fleet.size(); ++host) {
    if (!fleet.population.failed[host]) fleet.values("microcode")[host] = host == 0 ? "v1" : "";
  }
  const auto causes = fleet.causes();
  ASSERT_EQ(causes.size(), 1);
  EXPECT_EQ(causes[0].where, bios());
  EXPECT_THAT(causes[0].equivalent, IsEmpty());
}

TEST(CommonCause, DoesNotBlameAStandInForTheHostsWithABlank) {
  Fleet fleet(1000, 1);
  fleet.add("riser", [&](std::size_t host) { return fleet.has(host, bios()) == (fleet.draw() < 0.8); });
  fleet.fail(bios(), 1);
  for (std::size_t host = 0; host < fleet.size(); host += 7) fleet.values("bios")[host] = "";
  EXPECT_THAT(fleet.wheres(), ElementsAre(bios()));
}

TEST(CommonCause, JoinsSpellingsUnderTheCommonest) {
  Fleet fleet(200, 1);
  fleet.fail(bios(), 1);
  const auto clean = json_of(fleet);
  for (std::size_t host = 0; host < fleet.size(); host += 5) fleet.values("bios")[host].replace(0, 1, " V");
  EXPECT_EQ(json_of(fleet), clean);
}

void give_exposure(Fleet& fleet, double of_bios, double spread) {
  for (std::size_t host = 0; host < fleet.size(); ++host) {
    fleet.population.exposure.push_back((fleet.has(host, bios()) ? of_bios : 1) *
                                        (1 + spread * (2 * fleet.draw() - 1)));
  }
}

void fail_at_rate(Fleet& fleet, double rate, double rate_of_bios) {
  for (std::size_t host = 0; host < fleet.size(); ++host) {
    const double expected = fleet.population.exposure[host] * (fleet.has(host, bios()) ? rate_of_bios : rate);
    fleet.population.failed[host] = fleet.draw() > std::exp(-expected);
  }
}

TEST(CommonCause, DoesNotDependOnTheOrderOfRows) {
  Fleet fleet(400, 1);
  give_exposure(fleet, 1, 0.5);
  for (const char* rack : {"v3", "v17", "v30"}) fleet.fail({{"rack", rack}}, 1);
  const auto forwards = json_of(fleet);
  EXPECT_THAT(forwards, HasSubstr("v17"));
  for (auto& attribute : fleet.population.attributes) std::ranges::reverse(attribute.values);
  std::ranges::reverse(fleet.population.exposure);
  std::reverse(fleet.population.failed.begin(), fleet.population.failed.end());
  EXPECT_EQ(json_of(fleet), forwards);
}

TEST(Exposure, ClearsAGroupThatOnlyRanLonger) {
  Fleet fleet(2000, 1);
  give_exposure(fleet, 8, 0.5);
  fail_at_rate(fleet, 0.03, 0.03);
  EXPECT_THAT(fleet.wheres(), IsEmpty());
  fleet.population.exposure.clear();
  EXPECT_THAT(fleet.wheres(), ElementsAre(bios()));
}

TEST(Exposure, RevealsAGroupThatFailsAsOftenInLessTime) {
  for (const double spread : {0.0, 0.2, 0.9}) {
    Fleet fleet(2000, 1);
    give_exposure(fleet, 0.2, spread);
    fail_at_rate(fleet, 0.1, 0.5);
    EXPECT_THAT(fleet.wheres(), ElementsAre(bios())) << spread;
    fleet.population.exposure.clear();
    EXPECT_THAT(fleet.wheres(), IsEmpty()) << spread;
  }
}

TEST(Exposure, DoesNotBlameAYoungGroupBecauseTheOldCouldFailOnlyOnce) {
  Fleet fleet(4000, 1);
  give_exposure(fleet, 0.2, 0.5);
  fail_at_rate(fleet, 1.5, 1.5);
  EXPECT_THAT(fleet.wheres(), IsEmpty());
}

TEST(Exposure, DoesNotBlameAYoungGroupForFailuresThatIgnoreAge) {
  Fleet fleet(2000, 1);
  give_exposure(fleet, 0.2, 0.9);
  fleet.fail({}, 0.1);
  EXPECT_THAT(fleet.wheres(), IsEmpty());
}

TEST(CauseView, FitsManyCausesInAFewLines) {
  Fleet fleet(1000, 1);
  for (int rack = 0; rack < 60; rack += 10) fleet.fail({{"rack", "v" + std::to_string(rack)}}, 1);
  Page page(Terminal{});
  write_causes(page, fleet.causes());
  EXPECT_THAT(page.text(), HasSubstr("Common     rack = v0: 10 of 10 failed"));
  EXPECT_THAT(page.text(), HasSubstr("2 more"));
  EXPECT_LE(std::ranges::count(page.text(), '\n'), 6);
}

}  // namespace
}  // namespace backstay
