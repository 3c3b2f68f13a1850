#include "base/hosts.h"
#include "controller/api.h"
#include "controller/api_fixture.h"
#include "support/plans.h"

namespace backstay {
namespace {

using testing::HasSubstr;

// Ten hosts, of which one fails each day for 100 days, for 6 h. In the last 50 days `later` do.
std::string daily_faults(int later = 1) {
  std::string table = "host,start,end\n";
  for (int day = 0; day < 100; ++day) {
    for (int fault = 0; fault < (day < 50 ? 1 : later); ++fault) {
      const Time start = *to_time({.year = 2026}) + std::chrono::hours(24 * day + 24 / later * fault);
      table += fmt::format("n{},{},{}\n", (day * later + fault) % 10, format_time(start),
                           format_time(start + std::chrono::hours(6)));
    }
  }
  return table;
}

class PlanHistory : public testing::Test {
 protected:
  Json plan(std::string_view options, const std::string& table = daily_faults()) const {
    return plan_json(
        options, {"--history", scratch.write("faults.csv", table), "--history-nodes", "20", "--runs", "40"});
  }

  Scratch scratch;
};

TEST_F(PlanHistory, TakesTheRateAndTheRepairsFromIt) {
  const Json fitted = plan("--nodes 10");
  EXPECT_NEAR(figure(fitted["expected_failures"]), 15, 0.3);
  EXPECT_NEAR(figure(fitted["inputs"]["repair_s"]), 6 * 3600, 600);
  EXPECT_EQ(fitted["simulation"]["model"].text, "replay");
  EXPECT_NEAR(figure(fitted["history"]["replayed"]["failures"]["mean"]), 15, 2);
  EXPECT_EQ(fitted["history"]["replayed"]["goodput"]["mean"].text,
            fitted["simulation"]["goodput"]["mean"].text);
  EXPECT_NEAR(figure(plan("--nodes 20")["tiers"].items[0]["recovery_s"]), 6 * 3600 + 300, 600);
  EXPECT_NEAR(figure(plan("--nodes 20 --repair 1h")["tiers"].items[0]["recovery_s"]), 3600 + 300, 100);
}

TEST_F(PlanHistory, CanSimulateTheFitInstead) {
  const Json fitted = plan("--nodes 10 --failures bursts");
  EXPECT_EQ(fitted["history"]["fitted"]["goodput"]["mean"].text,
            fitted["simulation"]["goodput"]["mean"].text);
}

TEST_F(PlanHistory, ServesAJobLargerThanTheFleetAndLongerThanTheHistory) {
  const std::string file = scratch.write("faults.csv", daily_faults());
  const std::string options = "--nodes 50 --duration 200d --history-nodes 20 --runs 20";
  EXPECT_NEAR(figure(plan_json(options, {"--history", file})["simulation"]["failures"]["mean"]), 500, 25);
  EXPECT_THAT(unwrapped(run_plan_with(options, {"--history", file})),
              testing::AllOf(HasSubstr("larger than the fleet"), HasSubstr("outlasts the history")));
}

TEST_F(PlanHistory, TheCheckFailsWhereTheFleetGotWorse) {
  // With no pause, so that faults as regular as these cannot always fall just before a checkpoint.
  const std::string_view job = "--nodes 20 --checkpoint-pause 0s";
  EXPECT_EQ(plan(job)["history"]["halves"]["holds"].text, "true");
  const Json check = plan(job, daily_faults(4))["history"]["halves"];
  EXPECT_EQ(check["holds"].text, "false");
  EXPECT_LT(figure(check["replayed_goodput"]["p95"]), figure(check["predicted_goodput"]["p5"]));
}

TEST_F(PlanHistory, TheFirstHalfOfThePublicTracePredictsTheSecond) {
  SKIP_WITHOUT_CORPUS();
  const Json fitted = plan_json("--nodes 256 --checkpoint-pause 5m --history-nodes 400 --runs 10",
                                {"--history", corpus("cluster/fault-trace/fault_trace.json")});
  EXPECT_NEAR(figure(fitted["inputs"]["node_mtbf_s"]) / 3600, 5720.5, 0.1);
  const Json& check = fitted["history"]["halves"];
  EXPECT_EQ(check["holds"].text, "true");
  // As in docs/performance.md.
  EXPECT_NEAR(figure(check["goodput"]), 0.910, 0.001);
  EXPECT_NEAR(figure(check["predicted_goodput"]["p5"]), 0.891, 0.005);
  EXPECT_NEAR(figure(check["predicted_goodput"]["p95"]), 0.945, 0.005);
  EXPECT_NEAR(figure(check["replayed_goodput"]["median"]), 0.920, 0.002);
}

TEST_F(PlanHistory, WarnsOfFewFaultsAndAssumesARepairWhereItHasNone) {
  const Json thin = plan("--nodes 20", "host,time\nn1,2026-01-01T00:00:00Z\nn2,2026-03-01T00:00:00Z\n");
  EXPECT_THAT(texts(thin["warnings"]), testing::Contains(HasSubstr("has 2 faults")));
  EXPECT_THAT(texts(thin["inputs"]["assumed"]), testing::Contains("--repair"));
  EXPECT_FALSE(thin["history"].has("halves"));
}

TEST_F(PlanHistory, BlamesAShortHistoryAndNotTheJob) {
  const std::string watched = "host,start,end\n(watched),2026-01-01T00:00:00Z,2026-01-01T00:01:00Z\n";
  const auto error_for = [&](const std::string& table) {
    return run_plan_with("--nodes 4 --history-nodes 4", {"--history", scratch.write("short.csv", table)}).err;
  };
  EXPECT_THAT(error_for(watched), HasSubstr("too short a history"));
  EXPECT_THAT(error_for(watched + "n1,2026-01-01T00:00:30Z,\n"), HasSubstr("rests on only 1 fault"));
}

TEST_F(PlanHistory, RefusesWhatDoesNotAddUp) {
  const std::string file = scratch.write("faults.csv", daily_faults());
  for (const auto& [options, why] : {std::pair{"--nodes 8", "--history-nodes"},
                                     {"--nodes 8 --history-nodes 3", "faults.csv: "},
                                     {"--nodes 8 --history-nodes 20 --node-mtbf 5200h", "not both"}}) {
    const Outcome outcome = run_plan_with(options, {"--history", file});
    EXPECT_EQ(outcome.status, 2) << options;
    EXPECT_THAT(outcome.err, HasSubstr(why));
  }
  EXPECT_THAT(run_plan_with("--nodes 8 --history-nodes 20", {"--history", file, "--html", file}).err,
              HasSubstr("is one of the inputs"));
}

TEST_F(PlanHistory, AsksAController) {
  fleet::PlainEngine engine{fleet::PlainEngine::policy()};
  engine.tell(expand_host_list("n[01-20]").value());
  engine.tell({"n03", "n04"}, {fleet::gpu_off_bus()});
  const auto server = fleet::serve_api("127.0.0.1:0", std::nullopt, engine, engine.store).value();
  const Json fitted = plan_json("--nodes 1 --checkpoint-pause 0s --restart 0s --duration 1s --runs 2",
                                {"--controller", "http://" + server.address()});
  EXPECT_EQ(fitted["history"]["statistics"]["nodes"].text, "20");
  EXPECT_EQ(fitted["history"]["statistics"]["faults"].text, "2");
}

}  // namespace
}  // namespace backstay
