#include "diagnose/stall_job.h"

namespace backstay {
namespace {

Ranks all_but(std::uint32_t count, const std::set<std::uint32_t>& others) {
  Ranks ranks;
  for (std::uint32_t rank = 0; rank < count; ++rank) {
    if (!others.contains(rank)) ranks.push_back(rank);
  }
  return ranks;
}

TEST(Stalls, NobodyWaitsWithoutATimeout) {
  StalledJob job;
  job.say(0, "job.progress");
  EXPECT_EQ(job.verdict(), "none");
}

TEST(Stalls, RanksThatAllShowTheSameNameNobody) {
  StalledJob job;
  job.time_out({0, 1, 2, 3}, {});
  job.collect(4);
  EXPECT_EQ(job.verdict(), "undecided");
  EXPECT_EQ(job.stall()->finding, "ranks 0-3 wait in all_reduce 100, and nothing sets one apart");
}

TEST(Stalls, CountersShowWhoNeverJoined) {
  StalledJob job;
  job.time_out({0, 1, 3}, {});
  job.get_signal({2}, 99, 99, 3);
  const Stall stall = job.stall().value();
  EXPECT_EQ(verdict_of(stall), "behind 2");
  EXPECT_EQ(stall.finding, "rank 2 never joined all_reduce 100, in which 3 ranks wait");
  EXPECT_EQ(stall.waiting, (Ranks{0, 1, 3}));
  EXPECT_EQ(job.speaker(stall.evidence.at(0)), 2U);
}

TEST(Stalls, ARankThatOnlyGotTheSignalMayStillWait) {
  StalledJob job;
  job.time_out({0, 1, 3}, {});
  job.get_signal({2}, 100, 99);
  job.collect(4);
  EXPECT_EQ(job.verdict(), "undecided");
}

TEST(Stalls, ALoneWaiterDoesNotConvictTheRest) {
  StalledJob job;
  job.time_out({0}, {});
  job.get_signal({1, 2, 3}, 99, 99);
  EXPECT_EQ(job.verdict(), "undecided");
}

TEST(Stalls, FollowsWaitsAcrossGroups) {
  StalledJob job;
  job.time_out({0, 1, 2, 3}, {});
  for (const std::uint32_t rank : {4, 6, 7})
    job.time_out({rank}, {.seq = 9000, .group = "7", .index = rank - 4});
  job.get_signal({4, 5, 6, 7}, 99, 99);
  EXPECT_EQ(job.verdict(), "behind 5");
}

TEST(Stalls, TheMinorityOfAMismatchIsSuspect) {
  for (const std::string group : {"0", ""}) {
    for (const StalledJob::Wait& odd :
         {StalledJob::Wait{.op = "BROADCAST", .group = group}, {.size = 8, .group = group}}) {
      StalledJob job;
      job.time_out({0, 1, 2}, {.group = group});
      job.time_out({3}, odd);
      EXPECT_EQ(job.verdict(), "mismatch 3");
    }
  }
  StalledJob even;
  even.time_out({0, 1}, {});
  even.time_out({2, 3}, {.op = "BROADCAST"});
  EXPECT_EQ(even.verdict(), "mismatch");
}

TEST(Stalls, DifferencesThatAreLegitimateAreNoMismatch) {
  const auto verdict = [](const StalledJob::Wait& most, StalledJob::Wait rest, bool own_indexes) {
    StalledJob job;
    job.time_out({0, 1, 2, 3}, most);
    for (const std::uint32_t rank : {4, 5}) {
      if (own_indexes) rest.index = rank - 4;
      job.time_out({rank}, rest);
    }
    job.roster.world_size = 8;
    return job.verdict();
  };
  EXPECT_EQ(verdict({.op = "ALLTOALL_BASE"}, {.op = "ALLTOALL_BASE", .size = 7}, false), "undecided");
  EXPECT_EQ(verdict({.op = "SEND"}, {.op = "RECV"}, false), "undecided");
  EXPECT_EQ(verdict({.group = "1"}, {.size = 7, .group = "2"}, true), "undecided");
  // Pipeline stages, without a group or with one that is local to the process.
  EXPECT_EQ(verdict({.group = ""}, {.size = 7, .group = ""}, true), "undecided");
  EXPECT_EQ(verdict({.group = "1"}, {.size = 7, .group = "1"}, true), "undecided");
  EXPECT_EQ(verdict({.group = ""}, {.size = 7, .group = ""}, false), "undecided");
}

TEST(Stalls, SilenceCountsOnlyWhereItsOutputWouldBeSeen) {
  StalledJob apart;
  apart.time_out({0, 1, 3}, {});
  EXPECT_EQ(apart.verdict(), "undecided");
  apart.collect(4);
  EXPECT_EQ(apart.verdict(), "absent 2");
  apart.roster.world_size = 64;
  EXPECT_EQ(apart.verdict(), "undecided");

  StalledJob shared;
  shared.file = "slurm-1.out";
  shared.time_out({0, 1, 3}, {.group = ""});
  EXPECT_EQ(shared.verdict(), "absent 2");
  shared.say(std::nullopt, "job.collective.timeout");
  EXPECT_EQ(shared.verdict(), "undecided");
}

TEST(Stalls, TheSilentMustBeFewOrOneHost) {
  const auto verdict = [](std::uint32_t ranks, const std::set<std::uint32_t>& silent) {
    StalledJob job;
    job.time_out(all_but(ranks, silent), {});
    job.collect(ranks);
    return job.verdict();
  };
  EXPECT_EQ(verdict(2, {1}), "undecided");
  EXPECT_EQ(verdict(8, {1, 4, 6}), "undecided");
  EXPECT_EQ(verdict(32, {5, 20}), "absent 5 20");
  EXPECT_EQ(verdict(12, {4, 5, 6, 7}), "absent 4 5 6 7");
  EXPECT_EQ(verdict(12, {3, 4, 5, 6}), "undecided");
}

TEST(Stalls, GlooRanksThatSpeakWereWaiting) {
  StalledJob job;
  job.say(0, "job.peer.lost");
  job.say(1, "job.wait.timeout");
  job.say(3, "job.wait.timeout");
  job.collect(4);
  EXPECT_EQ(job.verdict(), "absent 2");
}

TEST(Stalls, AnEarlierTimeoutIsSuspectOnlyIfAllAreHeard) {
  StalledJob job;
  job.time_out({0, 1, 2, 4, 5}, {.seq = 101});
  job.time_out({6}, {.seq = 100, .ahead = 30});
  job.roster.world_size = 7;
  EXPECT_EQ(job.verdict(), "undecided");  // rank 3 may have died in 100, and left its neighbour there
  job.time_out({3}, {.seq = 101});
  EXPECT_EQ(job.verdict(), "stuck 6");
}

TEST(Stalls, ReportsOfDesyncAndBarriersNameTheMissing) {
  StalledJob desync;
  desync.time_out({0, 1}, {.group = ""});
  desync.say(0, "job.collective.desync", Values().add("ranks", "2").add("state", "finished").add("seq", 99));
  EXPECT_EQ(desync.stall()->finding, "rank 2 never joined collective 100");

  StalledJob joined;
  joined.time_out({0, 1}, {.group = ""});
  joined.say(0, "job.collective.desync",
             Values().add("ranks", "0, 1").add("state", "joined").add("seq", 100));
  EXPECT_EQ(joined.verdict(), "undecided");

  StalledJob subgroup;
  subgroup.time_out({8}, {.group = "", .index = 0});
  subgroup.say(8, "job.collective.desync",
               Values().add("ranks", "1").add("state", "finished").add("seq", 99));
  EXPECT_EQ(subgroup.verdict(), "undecided");

  StalledJob barrier;
  barrier.say(0, "job.barrier.missed", Values().add("ranks", "1, 3"));
  barrier.say(3, "job.wait.timeout");
  EXPECT_EQ(barrier.verdict(), "behind 1");
}

TEST(Stalls, FindsOneRankAmongTensOfThousands) {
  StalledJob job;
  for (const auto rank : all_but(20'000, {12'345}))
    job.time_out({rank}, {.group = std::to_string(1 + rank / 8), .index = rank % 8});
  job.collect(20'000);
  EXPECT_EQ(job.verdict(), "absent 12345");
}

}  // namespace
}  // namespace backstay
