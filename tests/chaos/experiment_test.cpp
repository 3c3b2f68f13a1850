#include "chaos/experiment.h"

#include <set>

#include "base/text.h"
#include "chaos/experiment_plan.h"
#include "support/support.h"

namespace backstay::chaos {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::HasSubstr;

constexpr std::string_view kSoundExperiment =
    "steady_state: {command: [cat, steps], rate: true, at_least: 5, hold: 5s}\n"
    "fault: {kind: workload.kill, node: n1, workload: {start: [sh, job.sh], rank: 1}, duration: 10s}\n"
    "expect: [{link: recovered, within: 60s}, {link: detected, within: 9s, log: job.out, matches: died}]\n"
    "safety: {blast_radius: {nodes: 1, processes: 2, gpus: 0}, max_duration: 2m, max_temperature: none, "
    "max_power: 700W, abort: []}\n"
    "placement: unchanged\n";

Result<Experiment> parsed_experiment(std::string_view text, std::uint64_t seed = 0) {
  return parse_experiment(text,
                          {.file = "drill.yaml",
                           .folder = "/site",
                           .id = "abcdefghijkm",
                           .work = "/work",
                           .backstay = "/bin/backstay",
                           .host = "n1.example",
                           .seed = seed,
                           .variable = [](const std::string& name) { return name == "SET" ? "a: b" : ""; }});
}

std::string changed_experiment(std::string_view from, std::string_view to) {
  EXPECT_TRUE(contains(kSoundExperiment, from)) << from;
  return replace_all(kSoundExperiment, from, to);
}

std::string refusal_of(std::string_view text) {
  const auto experiment = parsed_experiment(text);
  return experiment ? "accepted" : experiment.error().message;
}

TEST(ChaosExperiment, IsResolved) {
  const Experiment experiment = parsed_experiment(kSoundExperiment).value();
  EXPECT_EQ(experiment.name, "drill");
  EXPECT_EQ(experiment.route.via, Route::Via::kLocal);
  EXPECT_EQ(experiment.fault.workload.started_as, "abcdefghijkm");
  EXPECT_EQ(experiment.fault.text("signal"), "KILL");
  EXPECT_EQ(experiment.expect.front().log, "/site/job.out");
  EXPECT_EQ(experiment.safety.limits.watts, 700);
  EXPECT_FALSE(experiment.safety.limits.celsius);
  EXPECT_EQ(parsed_experiment(changed_experiment("n1", "n2")).value().route.via, Route::Via::kSsh);
}

TEST(ChaosExperiment, NamesEachPartThatIsMissingNullOrEmpty) {
  for (const std::string_view line : split(trim(kSoundExperiment), '\n')) {
    const std::string key(line.substr(0, line.find(':')));
    for (const std::string& instead : {std::string(), key + ":", key + ": {}", key + ": []", key + ": ''"})
      EXPECT_THAT(refusal_of(changed_experiment(line, instead)),
                  HasSubstr("the experiment lacks " + key + " ("))
          << instead;
  }
  EXPECT_THAT(refusal_of("name: x"),
              testing::ContainsRegex("steady_state.*fault.*expect.*safety.*placement"));
}

TEST(ChaosExperiment, NamesTheMistakeAndItsPlace) {
  const std::vector<std::array<std::string_view, 3>> cases{
      {"hold:", "holt:", R"(drill.yaml:1:64: unknown key "holt"; did you mean "hold"?)"},
      {"safety:", "safty:", R"(did you mean "safety"?)"},
      {"workload.kill", "workload.kil", R"(did you mean "workload.kill"?)"},
      {"duration: 10s", "duration: 10", "duration: 10 has no unit"},
      {"duration: 10s", "duration: 3m", "max_duration: it is less than the fault's duration, 3m"},
      {"workload.kill", "kill", "chaos list"},
      {"[cat, steps]", "['cat steps']", "give each word apart"},
      {"processes: 2", "processes: 0", "the fault strikes a rank"},
      {"max_temperature: none", "max_temperature: 850C", "would never abort"},
      {"matches: died", R"(matches: "\d")", "single quotes"},
      {"placement:", "experiments:", "this is a suite"},
      {"duration: 10s", "duration: 10s, signal: HUP", "signal: "},
      {"node: n1, ", "", "fault lacks node"},
      {"node: n1", "node: -oProxy", "expected a host"},
      {"workload: {start: [sh, job.sh], rank: 1}, ", "", "fault lacks workload"},
      {"[sh, job.sh]", "sh job.sh", "start: expected a list of words"},
      {", within: 60s", "", "each response needs its deadline"},
      {", log: job.out, matches: died", "", "say how \"detected\" shows"},
      {"matches: died", "matches: '('", "matches: "},
      {"log: job.out, matches: died", "alert: Lost", "this asks Prometheus"},
      {"log: job.out, matches: died", "slurm_node: n1, state: drian", R"(did you mean "drain"?)"},
      {"log: job.out, matches: died", "kubernetes_node: n1", "add cordoned: true"},
      {"log: job.out, matches: died", "run_event: incident", "name the file"},
      {", at_least: 5", "", "needs a bound"},
      {"at_least: 5", "within: 20", "such as 20%"},
      {"at_least: 5", "at_least: nan", "expected a number"},
      {"rate: true", "run_log: x", "not both"},
      {", gpus: 0", "", "blast_radius lacks gpus"},
      {", max_temperature: none, max_power: 700W, abort: []", "",
       "safety lacks max_temperature, max_power, abort"},
      {"abort: []", "abort: ", "abort: expected a list"},
      {"abort: []", "abort: [{for: 5s}]", "needs below or above"},
      {"unchanged", "{avoids_node: true, command: [x]}", "placement lacks within"},
      {"unchanged", "whatever", "placement: expected unchanged"},
      {"[cat, steps]", "[cat, '${UNSET}']", "drill.yaml:1:31: ${UNSET} is not set"},
      {"[cat, steps]", "[cat, ${work}/steps]", "needs quotes"},
      {"placement:", "prometheus: {url: 'http://far:9090', token_file: t}\nplacement:", "only over https"}};
  for (const auto& [from, to, message] : cases)
    EXPECT_THAT(refusal_of(changed_experiment(from, to)), HasSubstr(message));
}

TEST(ChaosExperiment, NeedsGpuLimitsForAKindThatLoadsThem) {
  const auto kind = std::ranges::find_if(all_kinds(), &FaultKind::loads_gpus);
  ASSERT_NE(kind, all_kinds().end());
  const std::string text = changed_experiment("workload.kill", kind->name);
  EXPECT_THAT(refusal_of(replace_all(text, "workload: {start: [sh, job.sh], rank: 1}", "gpu: 0")),
              HasSubstr("loads GPUs, so it needs this limit"));
}

TEST(ChaosExperiment, ReplacesVariables) {
  const std::string text = changed_experiment(
      "[cat, steps]", "['${backstay}', '${node}:${SET}', '${UNSET:-${work}/a}${UNSET:-}', '$${i} $j']");
  EXPECT_THAT(parsed_experiment(text).value().steady_state.measure.command,
              ElementsAre("/bin/backstay", "n1:a: b", "/work/a", "${i} $j"));
}

TEST(ChaosExperiment, DrawsItsTargetByTheSeed) {
  const std::string text =
      replace_all(changed_experiment("node: n1", "node: 'n[1-3]'"), "rank: 1", "rank: [4, 5]");
  std::set<std::string> targets;
  for (std::uint64_t seed = 0; seed < 60; ++seed) {
    const std::string target = target_text(parsed_experiment(text, seed).value().fault);
    EXPECT_EQ(target_text(parsed_experiment(text, seed).value().fault), target);
    targets.insert(target);
  }
  EXPECT_EQ(targets.size(), 6);
}

TEST(ChaosExperiment, KnowsHowFarAQueryLooksBack) {
  const std::string text = changed_experiment("command: [cat, steps], rate: true",
                                              "promql: 'rate(a[1m]) / rate(b[5m:10s] offset 1m)'");
  EXPECT_EQ(parsed_experiment(text + "prometheus: http://p:9090").value().steady_state.measure.lag,
            6min + 15s);
}

TEST(ChaosExperiment, PlansEveryActionWithItsUndo) {
  const Experiment experiment =
      parsed_experiment(changed_experiment("workload.kill", "workload.freeze")).value();
  const std::string text = experiment_plan_text(experiment, {});
  for (const char* part : {"physical", "sh job.sh", "workload.freeze]", "CONT", "detected within 9s"})
    EXPECT_THAT(text, HasSubstr(part));
  const Json plan = parse_json(experiment_plan_json(experiment)).value();
  for (const char* key : {"name", "steady_state", "expect", "safety", "placement"})
    EXPECT_TRUE(plan.has(key)) << key;
  EXPECT_EQ(plan["schema"].text, "backstay.chaos-plan/1");
  EXPECT_EQ(plan["fault"]["kind"].text, "workload.freeze");
  EXPECT_THAT(texts(plan["actions"].items.back()["undo"]), testing::Contains(HasSubstr("CONT")));
}

}  // namespace
}  // namespace backstay::chaos
