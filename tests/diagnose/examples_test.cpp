#include <algorithm>
#include <filesystem>

#include "base/text.h"
#include "demo/fleet.h"
#include "support/logs.h"

namespace backstay {
namespace {

using namespace testing;

const std::string kExample = "tests/data/fleet-example";

Json json_in(const std::string& path) { return parse_json(read_file(path).value()).value(); }

Outcome diagnose_example(const std::string& logs, const std::string& threads = "2",
                         const std::string& inventory = kExample + "/inventory.csv") {
  return backstay({"diagnose", logs, "--inventory", inventory, "--json", "--threads", threads});
}

void expect_the_answer(const Json& diagnosis) {
  const Json answer = json_in(kExample + "/answer.json");
  const Json incident = only_incident(diagnosis);
  EXPECT_EQ(diagnosis["hosts"].text, "90");
  EXPECT_EQ(diagnosis["events"].text, answer["events"].text);
  EXPECT_THAT(diagnosis["warnings"].items, IsEmpty());
  EXPECT_THAT(texts(answer["categories"]), Contains(incident["category"].text));
  EXPECT_EQ(texts(incident["affected"]), texts(answer["affected"]));
  EXPECT_THAT(texts(incident["survivors"]), ElementsAre(answer["survivor"].text));
  EXPECT_THAT(incident["silent"].items, IsEmpty());
  EXPECT_EQ(first_cause(incident), "switch_firmware=" + answer["where"]["switch_firmware"].text);
}

TEST(FleetExample, GivesItsAnswerOnAnyNumberOfThreads) {
  const Outcome outcome = diagnose_example(kExample + "/logs", "1");
  expect_the_answer(outcome.json());
  EXPECT_EQ(diagnose_example(kExample + "/logs", "7").out, outcome.out);
}

TEST(FleetExample, SaysHowToGiveAnInventoryThatWasReadAsALog) {
  const Json diagnosis =
      backstay({"diagnose", kExample + "/logs", kExample + "/inventory.csv", "--json"}).json();
  EXPECT_THAT(texts(diagnosis["warnings"]), Contains(HasSubstr("give it with --inventory")));
}

TEST(FleetExample, GivesItAsOneMergedFile) {
  Names syslog;
  std::string merged;
  const FileList files = list_files(kExample + "/logs").value();
  for (const auto& path : files.paths) {
    const std::string text = read_file(path).value();
    for (const auto line : split(trim_right(text), '\n')) {
      if (path.ends_with("syslog")) {
        syslog.emplace_back(line);
      } else {
        merged +=
            fmt::format("{}: {}\n", std::filesystem::path(path).parent_path().filename().string(), line);
      }
    }
  }
  std::ranges::sort(syslog);
  const Scratch scratch;
  expect_the_answer(diagnose_example(scratch.write("all.log", join(syslog, "\n") + "\n" + merged)).json());
}

TEST(FleetExample, GivesItWithAnInventoryAsASpreadsheetSavesIt) {
  std::string saved =
      "\xEF\xBB\xBF"
      "Fleet, March\r\n\r\n";
  const std::string clean = read_file(kExample + "/inventory.csv").value();
  for (const auto line : split(trim(clean), '\n')) {
    std::string row(trim(line));
    if (row.starts_with("gpu-")) row = "GPU-" + row.insert(row.find(','), ".example.com").substr(4);
    std::ranges::replace(row, ',', ';');
    saved += row + "\r\n";
  }
  const Scratch scratch;
  expect_the_answer(diagnose_example(kExample + "/logs", "1", scratch.write("fleet.csv", saved)).json());
}

TEST(FleetExample, CitesLinesThatAreThere) {
  const Json incident = only_incident(diagnose_example(kExample + "/logs").json());
  ASSERT_GE(incident["evidence"].items.size(), 3U);
  for (const Json& item : incident["evidence"].items) {
    const std::string text = read_file(kExample + "/logs/" + item["file"].text).value();
    EXPECT_THAT(std::string(split(text, '\n').at(*parse_u64(item["line"].text) - 1)),
                HasSubstr(item["text"].text));
  }
}

TEST(FleetExample, ItsReportFitsOneScreen) {
  const Outcome outcome =
      backstay({"diagnose", kExample + "/logs", "--inventory", kExample + "/inventory.csv"});
  EXPECT_THAT(outcome.out, HasSubstr("gpu-r003-n9/syslog:28"));
  EXPECT_LE(std::ranges::count(outcome.out, '\n'), 24);
}

std::string spelled(std::vector<std::pair<std::string, std::string>> where) {
  std::ranges::sort(where);
  Names parts;
  for (const auto& [name, value] : where) parts.push_back(fmt::format("{}={}", name, value));
  return join(parts, " ");
}

class Scenario : public TestWithParam<std::string> {};

TEST_P(Scenario, IsDiagnosedAsPlanted) {
  for (const std::uint64_t seed : {1, 2}) {
    SCOPED_TRACE(seed);
    const Scratch scratch;
    const Truth truth =
        write_fleet({GetParam(), GetParam() == "storm-partial" ? 240U : 96U, seed, 60}, scratch.path())
            .value();
    const Json diagnosis = diagnose_example(scratch.path("logs"), "1", scratch.path("inventory.csv")).json();
    EXPECT_EQ(diagnosis["events"].text, std::to_string(truth.events));
    EXPECT_EQ(diagnosis["clock_adjustments"].items.empty(), GetParam() != "wrong-clocks");
    if (truth.categories.empty()) {
      EXPECT_THAT(diagnosis["incidents"].items, IsEmpty());
      continue;
    }
    const Json incident = only_incident(diagnosis);
    EXPECT_THAT(truth.categories, Contains(incident["category"].text));
    EXPECT_EQ(incident["host"].text, truth.host);
    EXPECT_EQ(texts(incident["affected"]), truth.affected);
    EXPECT_EQ(texts(incident["silent"]), truth.silent);
    EXPECT_EQ(texts(incident["survivors"]), truth.survivors);
    EXPECT_EQ(texts(incident["witnesses"]), truth.witnesses);
    if (truth.equivalent.empty()) {
      EXPECT_EQ(first_cause(incident), spelled(truth.where));
    } else {
      EXPECT_THAT(first_cause(incident), AnyOf(spelled(truth.where), spelled(truth.equivalent)));
      EXPECT_THAT(incident["common_causes"].items.at(0)["equivalent"].items, SizeIs(1));
    }
  }
}

Names scenario_names() {
  Names names;
  for (const ScenarioInfo& scenario : demo_scenarios()) names.emplace_back(scenario.name);
  return names;
}

INSTANTIATE_TEST_SUITE_P(Demo, Scenario, ValuesIn(scenario_names()));

}  // namespace
}  // namespace backstay
