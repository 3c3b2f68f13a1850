#include "planning/assumptions.h"
#include "support/plan_vectors.h"
#include "support/plans.h"

namespace backstay {
namespace {

using testing::Contains;
using testing::HasSubstr;
using testing::Not;

constexpr std::string_view kSmallJob =
    "--nodes 64 --node-mtbf 5200h --checkpoint-pause 28s --restart 5m --duration 30d --runs 20";

TEST(PlanCommand, GivesEachVector) {
  for (const planning::PlanVector& vector : planning::kPlanVectors) {
    const Json plan = plan_json(
        fmt::format("--nodes {} --node-mtbf {}h --checkpoint-pause {}s --restart {}s --duration 1d --runs 1",
                    vector.nodes, vector.node_mtbf_h, vector.pause_s, vector.restart_s));
    EXPECT_NEAR(figure(plan["checkpoint_interval_s"]), vector.best_s, 0.05);
    EXPECT_NEAR(figure(plan["goodput"]), vector.goodput_at_daly, 5e-5);
    EXPECT_NEAR(figure(plan["approximations"]["young_interval_s"]), vector.young_s, 0.05);
    EXPECT_NEAR(figure(plan["approximations"]["daly_interval_s"]), vector.daly_s, 0.05);
    EXPECT_NEAR(figure(plan["approximations"]["meta_ettr"]), vector.ettr_at_young, 5e-5);
  }
}

TEST(PlanCommand, NothingButItsOwnInputsMovesTheHeadline) {
  const Json plain = plan_json(kSmallJob);
  EXPECT_EQ(plain["schema"].text, "backstay.plan/1");
  EXPECT_NEAR(figure(plain["expected_failures"]), 8.86, 0.005);
  const Json other = plan_json(kSmallJob, {"--repair", "9d", "--model-size", "1T", "--seed", "5",
                                           "--interval", "1m", "--assume", "outages_per_year=50"});
  for (const auto* key : {"checkpoint_interval_s", "goodput", "expected_failures"})
    EXPECT_EQ(other[key].text, plain[key].text) << key;
}

TEST(PlanCommand, AnswersInWordsAndComparesAnIntervalOfOnesOwn) {
  const std::string text = unwrapped(run_plan_with(kSmallJob, {"--interval", "10m"}));
  for (const auto* said : {"64 nodes (512 GPUs) for 30d", "One every 3d 9h, so 8.86 in all",
                           "every 1h 7m of training", "Goodput 98.52%", "a bill of $737,280",
                           "Your 10m gives a goodput of 95.34%", "A warm second site does not pay"})
    EXPECT_THAT(text, HasSubstr(said));
}

TEST(PlanCommand, WorksOutNodesAndThePauseAndListsWhatItAssumed) {
  const Json inputs = plan_json("--gpus 130 --gpus-per-node 4 --model-size 70B --runs 1")["inputs"];
  EXPECT_EQ(inputs["nodes"].text, "33");
  EXPECT_EQ(figure(inputs["checkpoint_pause_s"]), 245);
  EXPECT_THAT(texts(inputs["assumed"]),
              testing::UnorderedElementsAre("--write-rate", "--checkpoint-flush", "--restart", "--duration",
                                            "--price", "--node-mtbf", "--repair"));
}

TEST(PlanCommand, NamesEveryAssumptionInThePlanAndTheHelp) {
  const std::string text = unwrapped(run_plan_with(kSmallJob));
  const std::string help = unwrapped(run_plan_with("--help"));
  for (const planning::AssumptionSpec& spec : planning::kAssumptions) {
    EXPECT_THAT(text, HasSubstr(fmt::format(" {}={}", spec.key, spec.usual)));
    EXPECT_THAT(help, HasSubstr(fmt::format("{}={} {}", spec.key, spec.usual, spec.meaning)));
  }
  EXPECT_EQ(plan_json(kSmallJob, {"--assume", "drill_time=1h"})["assumptions"]["drill_time"]["source"].text,
            "given");
}

TEST(PlanCommand, FitsOnAScreenWithAllThatItAssumed) {
  const Outcome outcome = run_plan_with("--nodes 512 --runs 20 --assume drill_time=1h");
  EXPECT_LE(std::ranges::count(outcome.out, '\n'), 40);
  for (const auto* said :
       {"--restart=5m", "--node-mtbf=5720h", "unmeasured", "drill_time=1h (yours)", "plan --help"})
    EXPECT_THAT(unwrapped(outcome), HasSubstr(said));
}

TEST(PlanCommand, IsSoundAtTheExtremes) {
  for (const auto* options :
       {"--nodes 1 --node-mtbf 100000h --duration 1h", "--nodes 1 --node-mtbf 1000000y",
        "--nodes 1000000 --checkpoint-pause 1s --restart 0s --duration 1h --failures exponential",
        "--nodes 8 --checkpoint-pause 0s --restart 0s --repair 0s", "--nodes 8 --duration 1ms",
        "--nodes 8 --checkpoint-pause 0s --checkpoint-flush 1m --interval 1s"}) {
    const Scratch scratch;
    const Json plan = plan_json(options, {"--runs", "2", "--html", scratch.path("plan.html")});
    EXPECT_THAT(figure(plan["goodput"]), testing::AllOf(testing::Gt(0.5), testing::Le(1))) << options;
    for (const Json& tier : plan["tiers"].items)
      EXPECT_THAT(figure(tier["goodput"]["mean"]), testing::AllOf(testing::Ge(0), testing::Le(1))) << options;
    EXPECT_THAT(read_file(scratch.path("plan.html")).value(),
                Not(testing::ContainsRegex("nan[^a-z]|inf[^a-z]")));
  }
  EXPECT_THAT(unwrapped(run_plan_with("--nodes 1 --duration 1h --runs 1")), HasSubstr("The job ends sooner"));
}

TEST(PlanCommand, SaysWhenItSimulatesLessThanWasAsked) {
  const Json plan = plan_json("--nodes 1 --duration 50y --runs 1");
  EXPECT_EQ(figure(plan["simulation"]["duration_s"]), 10 * planning::kYearS);
  EXPECT_THAT(texts(plan["warnings"]), Contains(HasSubstr("only the first 10 years")));
  const Json frantic =
      plan_json("--nodes 1000 --node-mtbf 10m --checkpoint-pause 1ms --restart 0s --duration 1m --runs 1");
  EXPECT_EQ(frantic["simulation"]["model"].text, "exponential");
  EXPECT_THAT(texts(frantic["warnings"]), Contains(HasSubstr("too often for bursts")));
}

TEST(PlanCommand, RefusesWithTheReason) {
  for (const auto& [options, why] : std::initializer_list<std::pair<const char*, const char*>>{
           {"--nodes 64 --node-mtbf 5200", "--node-mtbf: \"5200\" has no unit"},
           {"--nodes 64 --restart 300", "--restart: \"300\" has no unit"},
           {"--nodes 64 --duration 0s", "--duration: must be above zero"},
           {"--nodes 100000 --node-mtbf 100h --checkpoint-pause 1s --restart 1h", "can never advance"},
           {"--nodes 1000 --node-mtbf 1000h --checkpoint-pause 5h --restart 0s", "it fails every 1h"},
           {"--nodes 1000 --node-mtbf 1000h --checkpoint-pause 1s --checkpoint-flush 5h", "a flush 5h"},
           {"--nodes 16384 --duration 1y --runs 100000", "would take minutes"},
           {"--restart 5m", "--nodes or --gpus"},
           {"--nodes 0", "--nodes: expected a whole number"},
           {"--nodes 8 --gpus 64", "not both"},
           {"--nodes 8 --price free", "--price: expected a number"},
           {"--nodes 8 --failures weibull", "--failures: unknown value \"weibull\"; expected one of"},
           {"--nodes 8 --failures replay", "need --history"},
           {"--nodes 8 --assume drills=2", "unknown key \"drills\""},
           {"--nodes 8 --assume warm_share", "expected KEY=VALUE"},
           {"--nodes 8 --assume drill_time=10", "drill_time: \"10\" has no unit"},
           {"--nodes 8 --assume drill_every=1s", "at least 1h"},
           {"--nodes 8 --assume outages_per_year=1e9", "at most 1000"},
           {"--nodes 8 --assume shrink_step=1.5", "whole number"}}) {
    const Outcome outcome = run_plan_with(options);
    EXPECT_EQ(outcome.status, 2) << options;
    EXPECT_THAT(outcome.err, HasSubstr(why));
    EXPECT_EQ(outcome.out, "");
  }
}

}  // namespace
}  // namespace backstay
