#include <filesystem>

#include "support/logs.h"

namespace backstay {
namespace {

using testing::HasSubstr;

constexpr std::string_view kLog =
    "2026-03-17T12:00:00Z n1 kernel: NVRM: Xid (PCI:0000:4c:00): 79, pid=1, GPU has fallen off the bus.\n";

class HtmlOption : public testing::Test {
 protected:
  Outcome write_to(const std::string& file) {
    return backstay({"diagnose", scratch.path("logs"), "--inventory", inventory, "--html", file});
  }

  void expect_refusal(const std::string& file, std::string_view why) {
    const auto before = read_file(file).value_or("");
    const Outcome outcome = write_to(file);
    EXPECT_EQ(outcome.status, 2) << file;
    EXPECT_THAT(outcome.err, HasSubstr(why));
    EXPECT_EQ(read_file(file).value_or(""), before);
  }

  Scratch scratch;
  std::string log = scratch.write("logs/n1.log", kLog);
  std::string inventory = scratch.write("fleet.csv", "host,rack\nn1,R1\n");
};

TEST_F(HtmlOption, LeavesTheUsualOutputAsItIs) {
  const Outcome outcome = backstay({"diagnose", log, "--json", "--html", scratch.path("new/report.html")});
  EXPECT_EQ(outcome.status, 0);
  EXPECT_EQ(outcome.out, backstay({"diagnose", log, "--json"}).out);
  EXPECT_THAT(read_file(scratch.path("new/report.html")).value(), HasSubstr("GPU off the bus on n1"));
}

TEST_F(HtmlOption, NeverOverwritesAnInputByAnyName) {
  std::filesystem::create_symlink(log, scratch.path("soft.html"));
  std::filesystem::create_hard_link(log, scratch.path("hard.html"));
  for (const auto& file : {log, inventory, scratch.path("logs/../logs/n1.log"), scratch.path("soft.html"),
                           scratch.path("hard.html")})
    expect_refusal(file, "is one of the inputs");
}

TEST_F(HtmlOption, SparesALogThatAGlobPutAfterTheFlag) {
  expect_refusal(scratch.write("n2.log", kLog), "is not a report");
}

TEST_F(HtmlOption, ReplacesAnEarlierReport) {
  for (const auto& file : {scratch.path("report"), scratch.write("old.html", "old")}) {
    EXPECT_EQ(write_to(file).status, 0);
    EXPECT_EQ(write_to(file).status, 0);
    EXPECT_THAT(read_file(file).value(), HasSubstr("<h1>"));
  }
}

TEST_F(HtmlOption, NamesAFileThatCannotBeWritten) {
  expect_refusal(scratch.path("logs"), "is a folder");
  expect_refusal(log + "/report.html", log + "/report.html: cannot");
}

TEST_F(HtmlOption, GivesTheSameBytesOnAnyNumberOfThreads) {
  const auto page = [&](const std::string& threads) {
    const std::string file = scratch.path(threads + ".html");
    backstay({"diagnose", "tests/data/fleet-example/logs", "--inventory",
              "tests/data/fleet-example/inventory.csv", "--threads", threads, "--html", file});
    return read_file(file).value();
  };
  EXPECT_EQ(page("1"), page("4"));
}

TEST_F(HtmlOption, DemoMarksItsReportAsSynthetic) {
  const std::string file = scratch.path("demo.html");
  EXPECT_EQ(backstay({"demo", "--nodes", "40", "--html", file}).status, 0);
  EXPECT_THAT(read_file(file).value(), HasSubstr("SYNTHETIC"));
  EXPECT_THAT(backstay({"demo", "--write-only", "--out", scratch.path("out"), "--html", file}).err,
              HasSubstr("--html needs a diagnosis"));
}

}  // namespace
}  // namespace backstay
