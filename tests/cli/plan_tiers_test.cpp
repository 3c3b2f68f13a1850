#include "support/plans.h"

namespace backstay {
namespace {

using testing::HasSubstr;

Json tiers_assuming(const std::vector<std::string>& changes) {
  std::vector<std::string> words;
  for (const std::string& change : changes) words.insert(words.end(), {"--assume", change});
  return plan_json("--nodes 512 --checkpoint-pause 30s --restart 10m --runs 200", words);
}

double goodput_of(const Json& plan, std::size_t tier) {
  return figure(plan["tiers"].items.at(tier)["goodput"]["mean"]);
}

TEST(PlanTiers, SparesEndTheWaitAndTheCurveAgreesWithTheirTier) {
  const Json plan = tiers_assuming({});
  const auto& tiers = plan["tiers"].items;
  EXPECT_LT(figure(tiers[1]["recovery_s"]), figure(tiers[0]["recovery_s"]) / 2);
  EXPECT_LT(goodput_of(plan, 1), figure(plan["simulation"]["goodput"]["mean"]));
  const Json& best = plan["spares"]["curve"].items.at(std::stoul(plan["spares"]["count"].text));
  EXPECT_GT(figure(best["net_usd"]), 0);
  EXPECT_NEAR(figure(best["net_usd"]), figure(tiers[1]["net_usd"]), 0.01);
}

TEST(PlanTiers, WithNoEffectAssumedTheTiersAreTheFormulasCase) {
  const Json plan = tiers_assuming({"spare_price=0", "outages_per_year=0", "tuning_avoids=0",
                                    "tuning_restart_cut=0", "drill_restart_cut=0", "drill_every=1y"});
  for (const std::size_t tier : {1, 2, 3})
    EXPECT_NEAR(goodput_of(plan, tier), figure(plan["simulation"]["goodput"]["mean"]), 1e-9) << tier;
}

TEST(PlanTiers, DrillsCostTimeAndTuningSavesIt) {
  const Json useless = tiers_assuming({"tuning_avoids=0", "tuning_restart_cut=0", "drill_restart_cut=0"});
  EXPECT_LT(figure(useless["tiers"].items[2]["net_usd"]), 0);
  const Json useful = tiers_assuming({"tuning_avoids=50%", "tuning_restart_cut=50%"});
  const auto& tiers = useful["tiers"].items;
  EXPECT_GT(figure(tiers[2]["net_usd"]), 0);
  EXPECT_NEAR(figure(tiers[2]["failures"]["mean"]) / figure(tiers[1]["failures"]["mean"]), 0.5, 0.02);
}

TEST(PlanTiers, TheStandbysArithmeticAgreesWithItsSimulation) {
  const Json plan = tiers_assuming({"outages_per_year=6"});
  const double reckoned = figure(plan["standby"]["cold"]["net_usd"]);
  EXPECT_NEAR(figure(plan["tiers"].items[3]["net_usd"]), reckoned, reckoned * 0.15);
  EXPECT_THAT(plan["tiers"].items[3]["label"].text, HasSubstr("cold"));
  EXPECT_THAT(tiers_assuming({"warm_share=0"})["tiers"].items[3]["label"].text, HasSubstr("warm"));
}

TEST(PlanTiers, ItAgreesAlsoWhenOutagesTakeMuchOfTheTime) {
  const Json plan = tiers_assuming({"outages_per_year=12", "outage_length=14d"});
  const double reckoned = figure(plan["standby"]["cold"]["net_usd"]);
  EXPECT_NEAR(figure(plan["tiers"].items[3]["net_usd"]), reckoned, reckoned * 0.05);
}

TEST(PlanTiers, SaysWhenAChoiceMakesNoDifference) {
  const std::string text =
      unwrapped(run_plan_with("--nodes 4 --duration 1d --interval 14h --model-size 70B --assume "
                              "spare_price=0 --assume replica_price=0 --assume outages_per_year=0.01"));
  for (const auto* said : {"Shrink It makes", "Spares They make", "cold second site makes", ", which makes"})
    EXPECT_THAT(text, HasSubstr(std::string(said) + " no real difference"));
}

TEST(PlanTiers, ShrinksForSlowRepairsAndWaitsForQuickOnes) {
  EXPECT_THAT(unwrapped(run_plan_with("--nodes 64 --repair 1d --runs 50")),
              HasSubstr("Shrink rather than wait"));
  EXPECT_THAT(unwrapped(run_plan_with("--nodes 64 --node-mtbf 1000h --repair 10m --restart 1m "
                                      "--checkpoint-pause 30m --failures exponential --runs 50")),
              HasSubstr("With no spare left, wait"));
}

}  // namespace
}  // namespace backstay
