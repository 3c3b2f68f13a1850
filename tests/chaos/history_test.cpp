#include "base/text.h"
#include "chaos/history_trend.h"
#include "chaos/report_samples.h"
#include "cli/chaos_history.h"
#include "support/support.h"

namespace backstay::chaos {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

constexpr const char* kStoredHistory = "tests/data/chaos/history-1.jsonl";

// A run a week. Below zero: -1 failed, -2 was inconclusive.
std::vector<std::string> worse_after(const std::vector<int>& seconds_to_recover) {
  std::vector<PastRun> runs;
  for (const int seconds : seconds_to_recover) {
    runs.push_back({.started = Time(std::chrono::weeks(runs.size())),
                    .name = "x",
                    .verdict = static_cast<Outcome::Verdict>(std::max(-seconds, 0))});
    if (seconds >= 0) runs.back().time_to_recover = std::chrono::seconds(seconds);
  }
  return trends_of(runs).at(0).worse;
}

TEST(ChaosHistory, ReadsBackWhatItWrote) {
  const PastRun run = past_run_of(failed_sample());
  EXPECT_EQ(run.links, (std::map<Link, Duration>{{Link::kDetected, 2s}, {Link::kRecovered, 13s}}));
  EXPECT_THAT(parse_run_history(history_line(run) + history_line(run), "h").value().runs, ElementsAre(run));
}

TEST(ChaosHistory, KeepsNoTimesOfARunThatCouldNotTell) {
  const PastRun run = past_run_of(sample_with(Outcome::Verdict::kInconclusive));
  EXPECT_FALSE(run.time_to_recover);
  EXPECT_THAT(run.links, IsEmpty());
}

TEST(ChaosHistory, SaysWhyAFileHoldsNoRuns) {
  const std::string later = replace_all(history_line(past_run_of(failed_sample())), "history/1", "history/2");
  EXPECT_THAT(parse_run_history(later, "h").error().message,
              HasSubstr("h:1: passed over: it is backstay.chaos-history/2"));
  EXPECT_THAT(parse_run_history("name: x\n", "h").error().message, HasSubstr("not whole JSON"));
  EXPECT_EQ(parse_run_history("\n", "h").error().message, "h: holds no runs");
}

TEST(ChaosHistory, TwoSlowRunsAreATrendAndNoiseIsNone) {
  EXPECT_THAT(worse_after({40, 42, 41, 40, 60, 62}),
              ElementsAre(HasSubstr("The time to recover rose from 41")));
  EXPECT_THAT(worse_after({40, 42, 41, 40, 41, 90}), IsEmpty());
  EXPECT_THAT(worse_after({40, 42, 41, 60, 62, 40}), IsEmpty());
  EXPECT_THAT(worse_after({40, 40, 40, 48, 48, 48}), IsEmpty());
  EXPECT_THAT(worse_after({1, 1, 1, 2, 2, 2}), IsEmpty());
  EXPECT_THAT(worse_after({90, 80, 70, 60, 50, 40}), IsEmpty());
  EXPECT_THAT(worse_after({40, 90, 90}), IsEmpty());
}

TEST(ChaosHistory, NotesWhatNoLongerPasses) {
  EXPECT_THAT(worse_after({40, -1}), ElementsAre("It last passed on 1970-01-01, 1 run ago."));
  EXPECT_THAT(worse_after({40, -2, -2}), ElementsAre(HasSubstr("2 runs ago")));
  EXPECT_THAT(worse_after({40, -2}), IsEmpty());
  EXPECT_THAT(worse_after({40, -1, 40}), IsEmpty());
  EXPECT_THAT(worse_after({-1, -1}), IsEmpty());
}

TEST(ChaosHistory, ShowsTheStoredSampleByWeekWithTheWorseFirst) {
  const Json json = run({chaos_history_command()}, {"history", kStoredHistory, "--json"}).json();
  const auto& experiments = json["experiments"].items;
  ASSERT_EQ(experiments.size(), 3);
  EXPECT_THAT(texts(experiments[0]["worse"]), ElementsAre(HasSubstr("last passed on 2026-10-06")));
  EXPECT_THAT(texts(experiments[1]["worse"]), ElementsAre(HasSubstr("The time to recover rose from 42")));
  EXPECT_THAT(experiments[2]["worse"].items, IsEmpty());
  EXPECT_EQ(experiments[1]["weeks"].items.at(1)["monday"].text, "2026-09-07");
  EXPECT_EQ(experiments[1]["weeks"].items.at(1)["time_to_recover_s"].text, "44.5");
  EXPECT_THAT(run({chaos_history_command()}, {"history", kStoredHistory}).out,
              testing::StartsWith("Of 3 experiments, 2 are getting worse, and 1 did not pass last time."));
}

}  // namespace
}  // namespace backstay::chaos
