#include "chaos/history.h"
#include "chaos/report_samples.h"
#include "cli/chaos_reports.h"
#include "support/support.h"

namespace backstay::chaos {
namespace {

using testing::HasSubstr;

class ChaosReportFiles : public testing::Test {
 protected:
  static std::string refusal(const Arguments& arguments) {
    const auto checked = check_chaos_reports(arguments);
    return checked ? "" : checked.error().message;
  }
  Result<void> emit(const Arguments& arguments) {
    return emit_chaos_reports(
        failed_sample(), arguments,
        {.out = [&](std::string_view text) { out += text; }, .err = [](std::string_view) {}});
  }

  Scratch scratch;
  std::string out;
  const Arguments all{{{"--junit", {scratch.path("new/r.xml")}},
                       {"--html", {scratch.path("r.html")}},
                       {"--history", {scratch.path("h.jsonl")}}}};
};

TEST_F(ChaosReportFiles, ReportsAreReplacedAndTheHistoryGrows) {
  for (int run = 0; run < 2; ++run) {
    ASSERT_EQ(refusal(all), "");
    ASSERT_TRUE(emit(all));
  }
  EXPECT_THAT(read_file(all.one("--junit")).value(), HasSubstr("<testsuites name=\"kill\""));
  EXPECT_THAT(read_file(all.one("--html")).value(), HasSubstr("<h1>kill failed"));
  const std::string line = history_line(past_run_of(failed_sample()));
  EXPECT_EQ(read_file(all.one("--history")).value(), line + line);
}

TEST_F(ChaosReportFiles, NothingElseIsOverwritten) {
  const std::string notes = scratch.write("notes.txt", "precious\n");
  for (const char* option : {"--junit", "--html", "--history"}) {
    EXPECT_THAT(refusal({{{option, {notes}}}}), HasSubstr("left as it is"));
    EXPECT_THAT(refusal({{{option, {scratch.path()}}}}), HasSubstr("is a folder"));
    EXPECT_THAT(refusal({{{option, {"--json"}}}}), HasSubstr("needs the name of a file"));
    EXPECT_THAT(refusal({{{option, {notes + "/below"}}}}), HasSubstr("cannot write"));
    EXPECT_THAT(refusal({{{"FILE", {notes}}, {option, {notes}}}}), HasSubstr("is also the input"));
  }
  EXPECT_THAT(refusal({{{"--junit", {scratch.path("r")}}, {"--history", {scratch.path("./r")}}}}),
              HasSubstr("is also --junit"));
  EXPECT_EQ(read_file(notes).value(), "precious\n");
}

TEST_F(ChaosReportFiles, OneFileThatCannotBeWrittenCostsNoOther) {
  ASSERT_EQ(refusal(all), "");
  scratch.write("h.jsonl.d/x", "");
  Arguments broken = all;
  broken.given["--history"] = {scratch.path("h.jsonl.d")};
  EXPECT_FALSE(emit(broken));
  EXPECT_THAT(out, HasSubstr("kill failed"));
  EXPECT_TRUE(read_file(all.one("--html")));
}

TEST_F(ChaosReportFiles, ALineThatACrashCutShortSpoilsNoOther) {
  scratch.write("h.jsonl", history_line(past_run_of(failed_sample())).substr(0, 50));
  ASSERT_EQ(refusal(all), "");
  ASSERT_TRUE(emit(all));
  const auto history = parse_run_history(read_file(all.one("--history")).value(), "h").value();
  EXPECT_EQ(history.runs.size(), 1);
  EXPECT_THAT(history.warnings, testing::ElementsAre(HasSubstr("h:1: passed over")));
}

}  // namespace
}  // namespace backstay::chaos
