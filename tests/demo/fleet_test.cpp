#include "demo/fleet.h"

#include <algorithm>
#include <map>
#include <set>

#include "base/text.h"
#include "support/support.h"

namespace backstay {
namespace {

using testing::HasSubstr;
using testing::Not;
using Names = std::vector<std::string>;

// A fleet on disk, read back with no help from the generator.
class Written {
 public:
  explicit Written(const FleetSpec& spec) { truth = write_fleet(spec, scratch_.path("fleet")).value(); }

  std::string read(const std::string& name) const {
    return read_file(scratch_.path("fleet/" + name)).value();
  }

  // By their paths below logs/.
  std::map<std::string, std::string> logs() const {
    const auto root = scratch_.path("fleet/logs");
    const auto files = list_files(root).value();
    std::map<std::string, std::string> texts;
    for (const auto& path : files.paths) texts[path.substr(root.size() + 1)] = read_file(path).value();
    return texts;
  }

  Names hosts_with(const Truth::Where& where) const {
    const auto text = read("inventory.csv");
    const auto rows = split(trim(text), '\n');
    const auto header = split(rows.front(), ',');
    Names hosts;
    for (std::size_t i = 1; i < rows.size(); ++i) {
      const auto cells = split(rows[i], ',');
      const auto holds = [&](const auto& term) {
        return cells.at(std::ranges::find(header, term.first) - header.begin()) == term.second;
      };
      if (std::ranges::all_of(where, holds)) hosts.emplace_back(cells.front());
    }
    return hosts;
  }

  Names hosts_logging(const Names& phrases) const {
    std::set<std::string> hosts;
    for (const auto& [path, text] : logs()) {
      for (const auto& phrase : phrases) {
        if (contains(text, phrase)) hosts.insert(path.substr(0, path.find('/')));
      }
    }
    return {hosts.begin(), hosts.end()};
  }

  Names failed() const {
    Names hosts;
    std::ranges::merge(truth.affected, truth.silent, std::back_inserter(hosts));
    return hosts;
  }

  std::string last_stamp(const std::string& host) const {
    const auto text = read("logs/" + host + "/syslog");
    return std::string(split(trim(text), '\n').back().substr(0, 26));
  }

  Truth truth;

 private:
  Scratch scratch_;
};

TEST(DemoFleet, EveryScenarioCountsItsEventsAndKeepsItsSyslogsInOrder) {
  for (const auto& scenario : demo_scenarios()) {
    SCOPED_TRACE(scenario.name);
    const Written fleet({.scenario = std::string(scenario.name), .hosts = 40});
    std::uint64_t events = 0;
    for (const auto& [path, text] : fleet.logs()) {
      const auto lines = split(trim(text), '\n');
      events += path.ends_with(".json") ? parse_json(text).value()["Members"].items.size() : lines.size();
      if (!path.ends_with("syslog")) continue;
      EXPECT_TRUE(std::ranges::is_sorted(lines, {}, [](auto line) { return line.substr(0, 26); })) << path;
    }
    EXPECT_EQ(events, fleet.truth.events);

    const auto answer = parse_json(fleet.read("answer.json")).value();
    EXPECT_EQ(answer["synthetic"].text, "true");
    EXPECT_EQ(texts(answer["affected"]), fleet.truth.affected);
    EXPECT_THAT(fleet.read("README.txt"), HasSubstr("synthetic"));
  }
}

TEST(DemoFleet, TheSeedAloneDecidesTheBytes) {
  const auto logs = Written({.hosts = 40, .seed = 7}).logs();
  EXPECT_TRUE(logs == Written({.hosts = 40, .seed = 7}).logs());
  EXPECT_FALSE(logs == Written({.hosts = 40, .seed = 8}).logs());
}

TEST(DemoFleet, LongerLogsTellTheSameStory) {
  const Written brief({.hosts = 40, .lines_per_host = 100});
  const Written longer({.hosts = 40, .lines_per_host = 1000});
  EXPECT_EQ(brief.truth.story, longer.truth.story);
  EXPECT_EQ(brief.truth.affected, longer.truth.affected);
  EXPECT_EQ(longer.truth.events - brief.truth.events, 40 * 900);
}

TEST(DemoFleet, TheCausePicksOutExactlyTheFailedHosts) {
  for (const auto* scenario :
       {"storm", "storm-conjunction", "storm-equivalent", "attestation", "power-feed"}) {
    const Written fleet({.scenario = scenario, .hosts = 60, .seed = 3});
    EXPECT_EQ(fleet.hosts_with(fleet.truth.where), fleet.failed()) << scenario;
  }
}

TEST(DemoFleet, AStormIsLoggedByTheAffectedAndExplainedByTheSurvivor) {
  const Written fleet({.hosts = 80});
  EXPECT_EQ(fleet.hosts_logging({"IERR", "CPU0000", "Machine Check Exception"}), fleet.truth.affected);
  EXPECT_EQ(fleet.hosts_logging({"Uncorrected (Fatal)"}), fleet.truth.survivors);
  EXPECT_EQ(fleet.truth.survivors.size(), 1);
  EXPECT_EQ(fleet.truth.silent.size(), 2);
}

TEST(DemoFleet, TheLogsOfFailedHostsEndBeforeAllOthers) {
  const Written fleet({.hosts = 40});
  auto hosts = fleet.hosts_with({});
  std::ranges::sort(hosts, {}, [&](const auto& host) { return fleet.last_stamp(host); });
  hosts.resize(fleet.failed().size());
  EXPECT_THAT(hosts, testing::UnorderedElementsAreArray(fleet.failed()));
}

TEST(DemoFleet, NeitherHalfOfAConjunctionIsEnough) {
  const Written fleet({.scenario = "storm-conjunction", .hosts = 60});
  ASSERT_EQ(fleet.truth.where.size(), 2);
  for (const auto& term : fleet.truth.where)
    EXPECT_EQ(fleet.hosts_with({term}).size(), 2 * fleet.failed().size());
}

TEST(DemoFleet, APartialStormSparesThreeQuarters) {
  const Written fleet({.scenario = "storm-partial", .hosts = 80});
  EXPECT_EQ(fleet.hosts_with(fleet.truth.where).size(), 4 * fleet.failed().size());
  EXPECT_THAT(fleet.failed(), testing::IsSubsetOf(fleet.hosts_with(fleet.truth.where)));
}

TEST(DemoFleet, EquivalentColumnsPickOutTheSameHosts) {
  const Written fleet({.scenario = "storm-equivalent", .hosts = 40});
  EXPECT_EQ(fleet.hosts_with(fleet.truth.equivalent), fleet.failed());
}

TEST(DemoFleet, WrongClocksChangeOnlyTheBmcLogs) {
  const auto right = Written({.scenario = "storm", .hosts = 40}).logs();
  Names changed;
  for (const auto& [path, text] : Written({.scenario = "wrong-clocks", .hosts = 40}).logs()) {
    if (text != right.at(path)) changed.push_back(path);
  }
  EXPECT_GT(changed.size(), 10);
  EXPECT_THAT(changed, testing::Each(Not(HasSubstr("syslog"))));
}

TEST(DemoFleet, ALeakStaysWithinOneCdu) {
  const Written fleet({.scenario = "leak", .hosts = 80});
  EXPECT_EQ(fleet.hosts_logging({"leak is detected"}).size(), 3);
  EXPECT_EQ(fleet.truth.affected.size(), 13);
  EXPECT_THAT(fleet.truth.affected, testing::IsSubsetOf(fleet.hosts_with(fleet.truth.where)));
}

TEST(DemoFleet, TheWitnessesOfALostGpuNameOneBus) {
  const Written fleet({.scenario = "gpu-off-bus", .hosts = 40});
  const auto folder = "logs/" + fleet.truth.host;
  const auto lspci = fleet.read(folder + "/lspci.txt");
  const auto bus = lspci.substr(lspci.rfind('\n', lspci.find("(rev ff)")) + 1, 2);
  EXPECT_THAT(fleet.read(folder + "/syslog"), HasSubstr("Xid (PCI:0000:" + bus + ":00): 79"));
  EXPECT_THAT(fleet.read(folder + "/bmc.json"),
              HasSubstr(fmt::format("bus {} ", parse_u64(bus, 16).value())));
}

TEST(DemoFleet, AGpuWithNoXidIsOnlyMissing) {
  const Written fleet({.scenario = "gpu-no-xid", .hosts = 40});
  const auto lspci = fleet.read("logs/" + fleet.truth.host + "/lspci.txt");
  EXPECT_EQ(std::ranges::count_if(split(lspci, '\n'), [](auto line) { return contains(line, "NVIDIA"); }), 7);
  EXPECT_THAT(fleet.hosts_logging({"NVRM: Xid", "fallen off", "(rev ff)"}), testing::IsEmpty());
}

TEST(DemoFleet, RefusesWhatItCannotWrite) {
  const Scratch scratch;
  const auto error = [&](const FleetSpec& spec) { return write_fleet(spec, scratch.path()).error().message; };
  EXPECT_THAT(error({.scenario = "flood"}), HasSubstr("unknown scenario \"flood\"; choose one of storm,"));
  EXPECT_THAT(error({.hosts = 39}), HasSubstr("40 to 100,000 hosts, not 39"));
  EXPECT_THAT(error({.lines_per_host = 2'000'000}), HasSubstr("at most 1,000,000 lines"));
  scratch.write("inventory.csv", "host\nreal\n");
  EXPECT_THAT(error({}), HasSubstr("already in use"));
}

}  // namespace
}  // namespace backstay
