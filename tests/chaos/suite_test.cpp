#include "chaos/suite.h"

#include <set>

#include "base/text.h"
#include "chaos/history.h"
#include "chaos/holding.h"
#include "chaos/report.h"
#include "chaos/report_samples.h"
#include "cli/chaos_suite.h"

namespace backstay::chaos {
namespace {

using testing::HasSubstr;
using Verdicts = std::vector<Outcome::Verdict>;

class ChaosSuite : public testing::Test {
 protected:
  // Experiments a, b and c, each with a change to its text.
  std::string write_suite(std::string_view more, std::string_view from = "#", std::string_view to = "#") {
    for (const char* name : {"a.yaml", "b.yaml", "c.yaml"})
      node.scratch.write(name, replace_all(dip, from, to));
    return node.scratch.write("suite.yaml",
                              fmt::format("name: weekly\nexperiments: [a.yaml, b.yaml, c.yaml]\n{}", more));
  }
  static auto run_suite(std::vector<std::string> words) {
    words.insert(words.begin(), "suite");
    return run({chaos_suite_command()}, words);
  }
  static Drill drill_of(const Verdicts& verdicts, void (*change)(Outcome&) = [](Outcome&) {}) {
    Drill drill{.experiments = std::vector<Experiment>(verdicts.size())};
    run_drill(drill, [&](const Experiment&) {
      Outcome outcome = sample_with(verdicts.at(drill.outcomes.size()));
      change(outcome);
      return outcome;
    });
    return drill;
  }

  Holding node;
  const std::string dip = read_file("tests/data/chaos/dip.yaml").value();
};

TEST_F(ChaosSuite, TheSeedIsTheIsoWeek) {
  EXPECT_EQ(weekly_seed(*to_time({2026, 1, 4, 23, 59})), 202601);
  EXPECT_EQ(weekly_seed(*to_time({2026, 1, 5})), 202602);
  EXPECT_EQ(weekly_seed(*to_time({2027, 1, 3})), 202653);
  EXPECT_EQ(weekly_seed(*to_time({2025, 12, 29})), 202601);
}

TEST_F(ChaosSuite, ASeedDrawsTheSameAgainAndAllAreDrawnInTime) {
  const std::string path = write_suite("choose: 2", "node: localhost", "node: n[1-4]");
  const auto plan = [&](int seed) {
    return run_suite({path, "--dry-run", "--json", "--seed", std::to_string(seed)});
  };
  EXPECT_EQ(plan(7).out, plan(7).out);
  std::set<std::string> seen;
  for (int week = 202601; week <= 202630; ++week) {
    const auto drawn = plan(week).json()["drawn"].items;
    ASSERT_EQ(drawn.size(), 2);
    EXPECT_LT(drawn[0]["name"].text, drawn[1]["name"].text);
    for (const Json& one : drawn) {
      seen.insert(one["name"].text + one["node"].text);
      const auto alone = load_experiment(one["file"].text, parse_u64(one["seed"].text).value());
      EXPECT_EQ(alone.value().fault.node, one["node"].text);
    }
  }
  EXPECT_EQ(seen.size(), 12);
}

TEST_F(ChaosSuite, RefusesAMistakeWithItsPlace) {
  const auto error_of = [](std::string_view text) { return parse_suite(text, "s.yaml").error().message; };
  EXPECT_EQ(error_of("name: x\nexperiments: [a]\nchoose: 2"),
            "s.yaml:3:9: choose: expected from 1 to 1, found 2");
  EXPECT_THAT(error_of("name: x\nexperiments: []"), HasSubstr("s.yaml:2:14: experiments: expected a list"));
  EXPECT_THAT(error_of("name: x\nexperiments: [{file: a}]"), HasSubstr("expected a list of 1 to"));
  EXPECT_THAT(error_of("name: x\nexperiment: [a]"), HasSubstr("did you mean \"experiments\"?"));
  EXPECT_THAT(error_of(dip), HasSubstr("give it to 'chaos run'"));
}

TEST_F(ChaosSuite, RunsNothingIfAnyExperimentOrReportIsUnusable) {
  const std::string path = write_suite("choose: 1");
  EXPECT_THAT(run_suite({path, "--junit", path}).err, HasSubstr("is also the input"));
  node.scratch.write("c.yaml", replace_all(dip, "placement: unchanged", ""));
  for (const char* seed : {"1", "2", "3"})
    EXPECT_THAT(run_suite({path, "--seed", seed}).err, HasSubstr("lacks placement"));
  EXPECT_FALSE(is_folder(node.scratch.path("state")));
}

TEST_F(ChaosSuite, GoesOnAfterAFailureButNotAfterAnAbortOrALeftover) {
  using enum Outcome::Verdict;
  EXPECT_EQ(drill_of({kPassed, kPassed}).exit_status(), 0);
  EXPECT_EQ(drill_of({kPassed, kInconclusive}).exit_status(), 2);
  EXPECT_EQ(drill_of({kInconclusive, kFailed, kPassed}).exit_status(), 1);
  for (const Drill& drill :
       {drill_of({kAborted, kPassed}),
        drill_of({kPassed, kPassed},
                 [](Outcome& outcome) { outcome.timeline.fault.left_behind = {"a qdisc"}; }),
        drill_of({kInconclusive, kPassed},
                 [](Outcome& outcome) { outcome.timeline.was_interrupted = true; })}) {
    EXPECT_EQ(drill.outcomes.size(), 1);
    EXPECT_EQ(drill.exit_status(), 2);
    EXPECT_THAT(drill_summary(drill), HasSubstr("1 not run"));
    EXPECT_THAT(junit_report("", drill.outcomes, drill.not_run()), HasSubstr("<error message=\"no verdict"));
  }
}

TEST_F(ChaosSuite, RunsRealFaultsIntoOneReportAndStopsWhereAnUndoFails) {
  const std::string path = write_suite("");
  node.scratch.write("b.yaml",
                     replace_all(dip, "undo: [rm, -f, ", "undo: [sh, -c, 'rm -f \"$0\"; exit 1', "));
  const std::string history = node.scratch.path("h.jsonl"), junit = node.scratch.path("r.xml");
  const auto done = run_suite({path, "--json", "--seed", "5", "--history", history, "--junit", junit});
  EXPECT_EQ(done.status, 2);
  EXPECT_THAT(done.err, testing::StartsWith("weekly, with seed 5: 3 experiments"));
  const Json json = parse_json(done.out).value();
  EXPECT_EQ(json["outcomes"].items.at(0)["verdict"].text, "passed") << done.out;
  EXPECT_EQ(json["stopped"].text, "b may not have been undone");
  EXPECT_EQ(parse_run_history(read_file(history).value(), "").value().runs.size(), 2);
  EXPECT_THAT(read_file(junit).value(),
              HasSubstr(R"(<testsuite name="c" tests="1" failures="0" errors="1")"));
}

TEST_F(ChaosSuite, TheShippedSuitesAndRecipesLoad) {
  node.set("JOB", "12");
  node.set("NODES", "n[1-3]");
  for (const char* name : {"laptop.yaml", "slurm/weekly.yaml", "kubernetes/weekly.yaml"})
    EXPECT_EQ(run_suite({fmt::format("examples/chaos-suites/{}", name), "--dry-run"}).err, "");
  for (const char* tool : {"chaos-mesh", "litmus"}) {
    const auto experiment = load_experiment(fmt::format("deploy/chaos/{}/experiment.yaml", tool), 1);
    EXPECT_TRUE(experiment) << experiment.error().message;
  }
}

}  // namespace
}  // namespace backstay::chaos
