#include "placement/fleets.h"
#include "records/run_log.h"

namespace backstay::placement {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;

std::string attempt(std::string_view host, double step, double data = 0, int world_size = 8) {
  return fmt::format(
      R"({{"schema": "backstay.run/1", "job": "j", "event": "attempt", "world_size": {}, "hosts": ["n16", "{}"]}})"
      "\n"
      R"({{"schema": "backstay.run/1", "job": "j", "event": "pace", "step_seconds": {}, "data_seconds": {}}})"
      "\n",
      world_size, host, step, data);
}

// n09 is slow.
Outcome learn(std::string_view log) {
  const Scratch scratch;
  return place_on(kSixteen, sixteen_with("n09,,0.8\n"),
                  "--nodes 1 --json --learn-from " + scratch.write("run.jsonl", log));
}

std::string learnt(std::string_view log) { return learn(log).json()["sensitivity"].text; }

TEST(Sensitivity, FollowsFromThePaceOnSlowAndFastNodes) {
  const Outcome unmoved = learn(attempt("n01", 1) + attempt("n09", 1.02));
  EXPECT_THAT(texts(unmoved.json()["nodes"]), ElementsAre("n09"));
  EXPECT_THAT(unmoved.out, AllOf(HasSubstr("\"tolerant\""), HasSubstr("grew by 0.1% for each 1%")));
  EXPECT_EQ(learnt(attempt("n01", 1, 0.8) + attempt("n09", 1.25, 0.8)), "sensitive");
}

TEST(Sensitivity, IsNotDecidedByOneOddRunOrByRunsOfOtherSizes) {
  EXPECT_EQ(learnt(attempt("n01", 1) + attempt("n02", 1) + attempt("n03", 3) + attempt("n09", 1.25)),
            "sensitive");
  EXPECT_EQ(learnt(attempt("n01", 1) + attempt("n09", 1, 0, 16)), "sensitive");
  EXPECT_EQ(learnt(attempt("n01", 2) + attempt("n09", 1)), "sensitive");
}

TEST(Sensitivity, OtherwiseFollowsFromTheWaitForData) {
  EXPECT_EQ(learnt(attempt("elsewhere", 1, 0.7)), "tolerant");
  EXPECT_EQ(learnt(attempt("n01", 1, 0.1)), "sensitive");
}

TEST(Sensitivity, BearsACutLineAndRefusesOtherFiles) {
  const Outcome cut = learn(attempt("n01", 1, 0.7) + R"({"schema": "backs)");
  EXPECT_EQ(cut.status, 0);
  EXPECT_THAT(cut.err, HasSubstr("run.jsonl:3: not an event"));
  EXPECT_THAT(learn("step 1\n").err, HasSubstr("expected the --events file"));
  EXPECT_THAT(learn(R"({"schema": "backstay.run/2"})").err, HasSubstr("this release reads backstay.run/1"));
}

TEST(Sensitivity, IsTheDefaultForTheStoredLogWhichHasNoPace) {
  EXPECT_THAT(learn(read_file("tests/data/run/run-1.jsonl").value()).out,
              HasSubstr("its past runs do not tell"));
}

TEST(RunLog, TakesTheMeanStepOfARunThatWasNeverRestarted) {
  const auto log = parse_run_log(
      R"({"schema": "backstay.run/1", "job": "a", "event": "attempt", "world_size": 2, "hosts": ["n1"]}
         {"schema": "backstay.run/1", "job": "b", "event": "attempt", "world_size": 2, "hosts": ["n2"]}
         {"schema": "backstay.run/1", "job": "a", "event": "end", "attempts": 1, "steps": 10, "seconds": {"training": 5}})",
      "log");
  ASSERT_EQ(log.value().attempts.size(), 1);
  EXPECT_THAT(log->attempts[0].hosts, ElementsAre("n1"));
  EXPECT_EQ(log->attempts[0].step_seconds, 0.5);
}

}  // namespace
}  // namespace backstay::placement
