#include "chaos/measure.h"

#include <fstream>

#include "base/text.h"
#include "chaos/expect.h"
#include "net/http_server.h"
#include "support/support.h"

namespace backstay::chaos {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::HasSubstr;

// Answers under /prefix, to those with the token "secret".
HttpServer serve_queries(const std::map<std::string, std::string>& results) {
  const auto answer = [results](const ServedRequest& request) -> ServedResponse {
    const auto token = request.headers.find("authorization");
    if (token == request.headers.end() || token->second != "Bearer secret")
      return {.status = 401, .body = "who?"};
    if (request.path == "/prefix/api/v1/rules")
      return {.body = R"({"data":{"groups":[{"rules":[{"name":"Lost"}]}]}})"};
    const auto found = results.find(request.query.at("query"));
    if (request.path != "/prefix/api/v1/query" || found == results.end())
      return {.status = 400, .body = R"({"status":"error","error":"parse error"})"};
    return {.body = fmt::format(R"({{"status":"success","data":{{"resultType":"{}","result":[{}]}}}})",
                                found->second.starts_with('9') ? "scalar" : "vector", found->second)};
  };
  return HttpServer::listen("127.0.0.1:0", answer).value();
}

std::string one_series(std::string_view value) {
  return fmt::format(R"({{"metric":{{"host":"n1"}},"value":[9,"{}"]}})", value);
}

class ChaosPrometheus : public testing::Test {
 protected:
  MeasureReading read(const std::string& query) const {
    return make_gauge({.source = Measure::Source::kPromql, .text = query}, access_)();
  }
  bool holds(const Expectation& expected) const {
    return make_response_check(expected, access_)().value().holds;
  }

  Scratch scratch_;
  HttpServer server_ =
      serve_queries({{"fresh", one_series("7.5")},
                     {"time() - timestamp(fresh\n)", one_series("44")},
                     {"old", one_series("7.5")},
                     {"time() - timestamp(old\n)", one_series("46")},
                     {"old offset 1m", one_series("7.5")},
                     {"time() - timestamp(old offset 1m\n)", one_series("104")},
                     {"old{n=~'(a|b)[12]'}", one_series("7.5")},
                     {"time() - timestamp(old{n=~'(a|b)[12]'}\n)", one_series("46")},
                     {"empty", ""},
                     {"nan", one_series("NaN")},
                     {"two", one_series("1") + "," + one_series("2")},
                     {"up == 0", one_series("0")},
                     {"0", R"(9,"0")"},
                     {R"(ALERTS{alertstate="firing",alertname="Lost",host="n\"1"})", one_series("1")}});
  PrometheusAccess access_{.url = "http://" + server_.address() + "/prefix",
                           .token_file = scratch_.write("token", "secret\n")};
};

TEST_F(ChaosPrometheus, AnEmptyNanOrStaleResultIsNoReading) {
  EXPECT_EQ(read("fresh").value, 7.5);
  EXPECT_EQ(read("0").value, 0);
  EXPECT_EQ(read("old offset 1m").value, 7.5);
  for (const char* query : {"empty", "nan", "old", "old{n=~'(a|b)[12]'}"}) {
    EXPECT_FALSE(read(query).value) << query;
    EXPECT_FALSE(read(query).is_unanswered) << query;
  }
  EXPECT_THAT(read("old").why, HasSubstr("46s old"));
}

TEST_F(ChaosPrometheus, KnowsASlipBeforeTheFault) {
  EXPECT_TRUE(read("sum(").is_hopeless);
  EXPECT_FALSE(read("empty").is_hopeless);
  const auto look = make_response_check({.by = Expectation::By::kAlert, .subject = "Lots"}, access_)();
  EXPECT_THAT(look.error().message, HasSubstr("no rule of that name"));
}

TEST_F(ChaosPrometheus, SaysWhyItGotNoAnswer) {
  EXPECT_THAT(read("two").why, HasSubstr("2 series"));
  EXPECT_THAT(read("((").why, HasSubstr("status 400: parse error"));
  access_.token_file.clear();
  EXPECT_THAT(read("fresh").why, HasSubstr("status 401"));
  EXPECT_TRUE(read("fresh").is_unanswered);
}

TEST_F(ChaosPrometheus, AResponseIsAnySeries) {
  using enum Expectation::By;
  EXPECT_TRUE(holds({.by = kAlert, .subject = "Lost", .where = {{"host", "n\"1"}}}));
  EXPECT_TRUE(holds({.by = kPromql, .subject = "up == 0"}));
  for (const char* query : {"empty", "nan", "0"})
    EXPECT_FALSE(holds({.by = kPromql, .subject = query})) << query;
  EXPECT_TRUE(holds({.by = kPromql, .subject = "two", .bounds = {.at_least = 2}}));
  EXPECT_FALSE(holds({.by = kPromql, .subject = "two", .bounds = {.at_least = 3}}));
}

TEST(ChaosMeasure, TakesTheLastLineOfACommandThatSucceeds) {
  const auto read = [](const std::string& script) {
    return make_gauge({.command = {"sh", "-c", script}}, {})();
  };
  EXPECT_EQ(read("echo 1; echo ' 2.5'").value, 2.5);
  for (const char* script : {"echo 1; exit 1", "true", "echo nan", "echo 3 steps"})
    EXPECT_FALSE(read(script).value) << script;
  EXPECT_TRUE(make_gauge({.command = {"/no/such/program"}}, {})().is_unanswered);
}

TEST(ChaosMeasure, ACounterThatFallsBackMakesNoProgress) {
  CounterRate rate(2s);
  std::vector<double> rates;
  Time at;
  for (const double count : {1000, 1010, 1020, 900, 900, 910, 920})
    rates.push_back(
        rate.take({.at = at += 1s, .value = count}).value_or(MeasureReading()).value.value_or(-1));
  EXPECT_THAT(rates, ElementsAre(-1, -1, 10, 5, 0, 5, 10));
}

TEST(ChaosMeasure, ARunLogSaysWhetherTheJobIsTraining) {
  const Scratch scratch;
  const std::string log = scratch.path("run.jsonl");
  const Gauge gauge = make_gauge({.source = Measure::Source::kRunLog, .text = log}, {});
  const auto after = [&](const std::vector<std::string>& events) {
    for (const std::string& event : events)
      std::ofstream(log, std::ios::app) << R"({"event":)" << event << "}\n";
    return gauge().value.value_or(-1);
  };
  EXPECT_EQ(after({}), -1);
  EXPECT_EQ(after({R"("end")", R"("attempt")", R"("training")"}), 1);
  EXPECT_EQ(after({R"("incident","response":"none")"}), 1);
  EXPECT_EQ(after({R"("incident","response":"restart")", R"("attempt")", R"("training")"}), 0);
  EXPECT_EQ(after({}), 1);
  EXPECT_EQ(after({R"("end")"}), 0);
}

TEST(ChaosResponse, ACommandMustSucceedAndMatch) {
  const auto holds = [](const std::string& script, const std::string& matches) {
    return make_response_check(
               {.by = Expectation::By::kCommand, .command = {"sh", "-c", script}, .matches = matches}, {})()
        .value()
        .holds;
  };
  EXPECT_TRUE(holds("true", ""));
  EXPECT_TRUE(holds("echo drained", "^drained$"));
  EXPECT_FALSE(holds("echo idle", "drained"));
  EXPECT_FALSE(holds("echo drained; false", "drained"));
}

TEST(ChaosResponse, ALineCountsOnce) {
  const Scratch scratch;
  const auto check = make_response_check(
      {.by = Expectation::By::kLog, .log = scratch.path("out"), .matches = "rank . died"}, {});
  EXPECT_FALSE(check().value().holds);
  scratch.write("out", "step 1\nrank 1 died\nstep 2\n");
  EXPECT_EQ(check().value().detail, "rank 1 died");
  EXPECT_FALSE(check().value().holds);
}

TEST(ChaosResponse, ARunEventMustHaveTheKeysAskedFor) {
  const Scratch scratch;
  const std::string log =
      scratch.write("run.jsonl", "{\"ev\n{\"event\":\"incident\",\"kind\":\"frozen\",\"ranks\":[1,2]}\n");
  const auto holds = [&](const std::string& event, const std::map<std::string, std::string>& where) {
    return make_response_check(
               {.by = Expectation::By::kRunEvent, .subject = event, .log = log, .where = where}, {})()
        .value()
        .holds;
  };
  EXPECT_TRUE(holds("incident", {{"kind", "frozen"}, {"ranks", "2"}}));
  EXPECT_FALSE(holds("incident", {{"kind", "frozen"}, {"ranks", "3"}}));
  EXPECT_FALSE(holds("straggler", {}));
}

TEST(ChaosResponse, ReadsSlurmsNodesAndJobs) {
  using enum Expectation::By;
  std::string answer =
      "NodeName=n1 Arch=x86_64\n   State=MIXED+DRAIN ThreadsPerCore=1\n   Reason=Xid 79 "
      "[root@2026-03-03T10:00:00]\n";
  const SlurmTools tools = [&](const Program&) { return Finished{.output = answer}; };
  const auto node = [&](const std::string& name, const std::string& state, const std::string& reason) {
    return make_slurm_check({.by = kSlurmNode, .subject = name, .matches = reason, .states = {state}},
                            tools)();
  };
  EXPECT_TRUE(node("n1", "DRAIN", "Xid").value().holds);
  EXPECT_FALSE(node("n1", "DRAIN", "ECC").value().holds);
  EXPECT_FALSE(node("n1", "DOWN", "").value().holds);
  EXPECT_FALSE(node("n2", "DOWN", ""));
  const auto requeued = make_slurm_check({.by = kSlurmJob, .subject = "7", .states = {"REQUEUED"}}, tools);
  answer =
      "JobId=7 JobName=a JobState=REQUEUED\n   JobState=RUNNING Reason=None\n   Requeue=1 Restarts=2 "
      "BatchFlag=1\n";
  EXPECT_FALSE(requeued().value().holds);
  answer = replace_all(answer, "Restarts=2", "Restarts=3");
  EXPECT_TRUE(requeued().value().holds);
}

TEST(ChaosResponse, ReadsAKubernetesNode) {
  const Json node = parse_json(R"({"spec":{"unschedulable":true,"taints":[{"key":"a/xid","value":"79"}]},
                                   "status":{"conditions":[{"type":"Ready","status":"False"}]}})")
                        .value();
  EXPECT_TRUE(glimpse_of_node({.cordoned = true}, node).holds);
  EXPECT_FALSE(glimpse_of_node({.cordoned = true}, Json()).holds);
  EXPECT_TRUE(glimpse_of_node({.taint = "a/xid"}, node).holds);
  EXPECT_FALSE(glimpse_of_node({.taint = "a/xid=48"}, node).holds);
  EXPECT_TRUE(glimpse_of_node({.condition = "Ready=False"}, node).holds);
  EXPECT_FALSE(glimpse_of_node({.condition = "Ready=True"}, node).holds);
}

TEST(ChaosResponse, ReadsWhereAJobWouldGo) {
  EXPECT_THAT(hosts_placed("n[10,9],m1\n", "").value(), ElementsAre("m1", "n9", "n10"));
  EXPECT_THAT(hosts_placed("n2\nn1\nn2\n", "a warning").value(), ElementsAre("n1", "n2"));
  EXPECT_THAT(
      hosts_placed(
          "",
          "sbatch: Job 4 to start at 2026-03-03T10:00:00 using 2 processors on nodes n[1-2] in partition p\n")
          .value(),
      ElementsAre("n1", "n2"));
  EXPECT_FALSE(hosts_placed("", ""));
  EXPECT_FALSE(hosts_placed("nothing fits here\n", ""));
}

}  // namespace
}  // namespace backstay::chaos
