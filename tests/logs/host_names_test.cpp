#include "logs/host_names.h"

#include "support/logs.h"

namespace backstay {
namespace {

using namespace testing;

// The paths are within the folder "logs", which the user named.
Names hosts_of(const Names& paths, const Names& known = {}) {
  Names full;
  for (const auto& path : paths) full.push_back("/home/ann/logs/" + path);
  std::vector<NamedSource> sources;
  for (const auto& path : full) sources.push_back({"", path, 15});
  return resolve_hosts(sources, known);
}

TEST(HostNames, ComeFromTheFolderOrTheFile) {
  for (const auto* path : {"n1/sel.txt", "n1.log", "n1/var/log/syslog.2.gz", "n1-sel.txt", "dmesg_n1.log",
                           "bmc/n1.json", "n1-bmc/Log1.json", "n1/anything.txt", "n1.log-20260303.gz",
                           "n1.lspci-vvv.txt", "rack3/n1/dmesg", "nvidia-bug-report-n1.log.gz"}) {
    EXPECT_THAT(hosts_of({path}), ElementsAre("n1")) << path;
  }
  EXPECT_THAT(hosts_of({"10.0.0.7.log", "alpha.log", "train-001/dmesg"}),
              ElementsAre("10.0.0.7", "alpha", "train-001"));
}

TEST(HostNames, AreNotThoseOfJobsOrStreams) {
  for (const auto* path : {"slurm-1234.out", "stderr.log", "dmesg.txt", "rank0.log", "kern.log.1"})
    EXPECT_THAT(hosts_of({path}), ElementsAre("")) << path;
}

TEST(HostNames, TellHostsInARackFromPartsOfAHost) {
  EXPECT_THAT(hosts_of({"rack3/n1.log", "rack3/n2.log"}), ElementsAre("n1", "n2"));
  EXPECT_THAT(hosts_of({"n1/gpu0.log", "n1/gpu1.log", "n2/gpu0.log", "n2/gpu1.log"}),
              ElementsAre("n1", "n1", "n2", "n2"));
}

TEST(HostNames, PreferNamesThatAreKnown) {
  EXPECT_THAT(hosts_of({"train-01/extra/notes.txt"}, {"TRAIN-01.example.com"}), ElementsAre("train-01"));
  EXPECT_THAT(
      hosts_of({"sosreport-n-1-2026-03-03-xyz/sos_commands/ipmitool/sel", "n-1-idrac.mgmt.example.com/sel"},
               {"n-1"}),
      Each("n-1"));
  EXPECT_THAT(resolve_hosts({{"n7", "case12/syslog", 7}, {"", "case12/sel.txt", 7}}, {}), Each("n7"));
}

TEST(HostNames, JoinSpellingsButNotDomains) {
  EXPECT_THAT(resolve_hosts({{"N1.example.com", "a"}, {"n1", "b"}, {"n2.east", "c"}, {"n2.west", "d"}}, {}),
              ElementsAre("n1", "n1", "n2.east", "n2.west"));
}

}  // namespace
}  // namespace backstay
