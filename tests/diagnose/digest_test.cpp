#include <sys/fsuid.h>
#include <unistd.h>

#include <filesystem>

#include "demo/fleet.h"
#include "support/archives.h"
#include "support/logs.h"

namespace backstay {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

const std::string kFleet = "tests/data/fleet-example/logs";
const std::string kInventory = "tests/data/fleet-example/inventory.csv";
constexpr std::string_view kXid =
    "[  812.000000] NVRM: Xid (PCI:0000:9b:00): 79, GPU has fallen off the bus.\n";

Names entries_of(const std::string& folder) {
  Names entries;
  for (const auto& entry : std::filesystem::directory_iterator(folder)) entries.push_back(entry.path());
  std::ranges::sort(entries);
  return entries;
}

std::string answer(Names words) {
  words.insert(words.begin(), {"diagnose", "--json"});
  const Outcome outcome = backstay(words);
  EXPECT_EQ(outcome.status, 0) << outcome.err;
  return outcome.out;
}

class Digests : public testing::Test {
 protected:
  std::string digest(Names words) {
    std::string path = scratch.path(fmt::format("digests/{}.digest", made++));
    words.insert(words.begin(), {"digest", "-o", path});
    const Outcome outcome = backstay(words);
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    return path;
  }

  // A digest for each few entries of the folder, in a shuffled order.
  Names divide(const std::string& folder, std::size_t count) {
    Names entries = entries_of(folder);
    std::ranges::shuffle(entries, random);
    std::vector<Names> shares(std::min(count, entries.size()));
    for (std::size_t i = 0; i < entries.size(); ++i) shares[i % shares.size()].push_back(entries[i]);
    Names digests;
    for (const Names& share : shares) digests.push_back(digest(share));
    return digests;
  }

  Scratch scratch;
  int made = 0;
  std::mt19937 random{7};
};

TEST_F(Digests, GiveTheAnswerOfTheLogsHoweverThoseWereDivided) {
  const std::string expected = answer({kFleet, "--inventory", kInventory});
  const Names parts{digest({kFleet, "--part", "2/3"}), digest({kFleet, "--part", "0/3"}),
                    digest({kFleet, "--part", "1/3"})};
  for (Names digests : {Names{digest({kFleet})}, divide(kFleet, 4), parts, Names{digest(parts)}}) {
    digests.insert(digests.end(), {"--inventory", kInventory});
    EXPECT_EQ(answer(digests), expected);
  }
}

TEST_F(Digests, GiveTheAnswerOfEachCase) {
  Names cases = entries_of("tests/data/cases");
  std::ranges::copy(entries_of("tests/data/more-cases"), std::back_inserter(cases));
  for (const auto& folder : cases) {
    if (!is_folder(folder)) continue;
    const std::string logs = folder + "/logs";
    const std::string expected = answer({logs});
    EXPECT_EQ(answer({digest({logs})}), expected) << logs;
    if (entries_of(logs).size() < 3) continue;
    EXPECT_EQ(answer(divide(logs, 2)), expected) << logs;
  }
}

TEST_F(Digests, GiveTheAnswerOfEachDemo) {
  for (const auto& scenario : demo_scenarios()) {
    const std::string fleet = scratch.path(scenario.name);
    const Names demo{"demo", "--scenario", std::string(scenario.name), "--nodes", "64", "--lines", "30"};
    Names words = demo;
    words.insert(words.end(), {"--out", fleet, "--write-only"});
    ASSERT_EQ(backstay(words).status, 0);
    EXPECT_EQ(answer(divide(fleet + "/logs", 2)), answer({fleet + "/logs"})) << scenario.name;
  }
}

TEST_F(Digests, GiveTheAnswerOfRealCaptures) {
  SKIP_WITHOUT_CORPUS();
  for (const char* name : {"logs/kernel", "logs/ipmi-sel", "logs/lspci", "cluster/torchrun-gloo"})
    EXPECT_EQ(answer({digest({corpus(name)})}), answer({corpus(name)})) << name;
}

TEST_F(Digests, KeepTheOrderOfWarnings) {
  for (const char* name : {"logs/n1/core", "logs/n1-b/core", "logs/n1.x/core", "logs/n2/core"})
    scratch.write(name, std::string(100, '\x01'));
  for (const char* name : {"logs/n1/dmesg", "logs/n1-b/dmesg", "logs/n1.x/dmesg", "logs/n2/dmesg"})
    scratch.write(name, kXid);
  EXPECT_EQ(answer(divide(scratch.path("logs"), 4)), answer({scratch.path("logs")}));
  const Names backwards{scratch.path("logs/n2"), scratch.path("logs/n1")};
  EXPECT_EQ(answer({digest(backwards)}), answer(backwards));
}

TEST_F(Digests, MixWithLogsAndCountEachFileOnce) {
  Names entries = entries_of(kFleet);
  const Names first(entries.begin(), entries.begin() + 60);
  Names words(entries.begin() + 50, entries.end());
  words.insert(words.end(), {digest(first), digest(first)});
  EXPECT_EQ(answer(words), answer({kFleet}));
}

TEST_F(Digests, AreReadInArchivesAndEndToEnd) {
  const Names two = divide(kFleet, 2);
  const std::string a = read_file(two[0]).value();
  const std::string b = read_file(two[1]).value();
  const std::string expected = answer({kFleet});
  EXPECT_EQ(answer({scratch.write("joined", a + b)}), expected);
  const auto archive = packed({{"a", a}, {"b", b}}, ARCHIVE_FORMAT_TAR_USTAR, ARCHIVE_FILTER_GZIP);
  EXPECT_EQ(answer({scratch.write("all.tgz", archive)}), expected);
}

TEST_F(Digests, KeepTheTimeOfAFileForItsYear) {
  const auto log = scratch.write("n1.log", "Mar  3 10:00:00 n1 kernel: " + std::string(kXid));
  std::filesystem::last_write_time(log, std::filesystem::last_write_time(log) - std::chrono::years(3));
  EXPECT_EQ(answer({digest({log})}), answer({log}));
}

TEST_F(Digests, LeaveOutAnInventoryThatLayAmongTheLogs) {
  scratch.write("logs/n1/dmesg", kXid);
  const auto inventory = scratch.write("logs/fleet.csv", "host,rack\nn1,r1\n");
  EXPECT_EQ(answer({digest({scratch.path("logs")}), "--inventory", inventory}),
            answer({scratch.path("logs"), "--inventory", inventory}));
}

TEST_F(Digests, TellHostsWithTheSameFileApart) {
  const auto log = scratch.write("dmesg", kXid);
  scratch.write("logs/n1/dmesg", kXid);
  scratch.write("logs/n2/dmesg", kXid);
  EXPECT_EQ(answer({digest({log, "--host", "n2"}), digest({log, "--host", "n1"})}),
            answer({scratch.path("logs")}));
}

TEST_F(Digests, SayWhichPartsAreMissing) {
  const auto outcome = backstay({"diagnose", "--json", digest({kFleet, "--part", "1/3"})});
  EXPECT_THAT(texts(outcome.json()["warnings"]),
              testing::Contains(HasSubstr("of its 3 parts are missing (0, 2)")));
}

TEST_F(Digests, CarryTheGlyphsOfAUsersCatalogue) {
  scratch.write("rules/site.yaml", R"(
glyphs:
  site.pump: {category: cooling, role: cause, severity: fatal, summary: a pump stalled, action: Swap it.}
rules:
  - {glyph: site.pump, words: pump stalled, pattern: pump stalled, match: pump stalled, no_match: pump ran, source: us}
)");
  const auto log = scratch.write("n1.log", "2026-03-03T10:00:00Z n1 pumpd: pump stalled\n");
  const std::string expected = answer({log, "--catalog", scratch.path("rules")});
  EXPECT_THAT(expected, HasSubstr("Swap it."));
  EXPECT_EQ(answer({digest({log, "--catalog", scratch.path("rules")})}), expected);
}

TEST_F(Digests, NeverReplaceOneThatIsAmongTheInputs) {
  const auto old = digest({scratch.write("n1.log", kXid)});
  const auto bytes = read_file(old).value();
  const auto log = scratch.write("n2.log", kXid);
  for (const auto& input : {old, scratch.path("digests")})
    EXPECT_THAT(backstay({"digest", input, log, "-o", old}).err, HasSubstr("is among the inputs"));
  EXPECT_EQ(read_file(old).value(), bytes);
  EXPECT_EQ(backstay({"digest", log, "-o", old}).status, 0);
}

TEST_F(Digests, NeverReplaceAFileThatCannotBeRead) {
  const auto log = scratch.write("n1.log", kXid);
  const auto locked = scratch.write("n2.log", kXid);
  std::filesystem::permissions(scratch.path(), std::filesystem::perms::all);
  std::filesystem::permissions(locked, std::filesystem::perms::none);
  setfsuid(65534);  // root could read it; for anyone else this does nothing
  const auto outcome = backstay({"digest", log, "-o", locked});
  setfsuid(geteuid());
  EXPECT_EQ(outcome.status, 2);
  EXPECT_THAT(outcome.err, HasSubstr("Permission denied; remove it"));
}

TEST_F(Digests, RefuseBadRequests) {
  const auto log = scratch.write("n1.log", kXid);
  const auto out = scratch.path("out");
  EXPECT_THAT(backstay({"digest", log, "-o", log}).err, HasSubstr("is not a digest"));
  EXPECT_THAT(backstay({"digest", log, "-o", out, "--part", "3/3"}).err, HasSubstr("from 0 to N-1"));
  EXPECT_THAT(backstay({"digest", log, "-o", out, "--host", "../x"}).err, HasSubstr("not a host name"));
  EXPECT_THAT(backstay({"digest", scratch.write("empty", ""), "-o", out}).err,
              HasSubstr("no readable record"));
  EXPECT_THAT(entries_of(scratch.path()), ElementsAre(scratch.path("empty"), log));
}

}  // namespace
}  // namespace backstay
