#include "base/text.h"
#include "catalog/catalog.h"
#include "diagnose/read_sources.h"
#include "diagnose/stall_job.h"
#include "logs/flight_ranks.h"
#include "support/archives.h"
#include "support/logs.h"

namespace backstay {
namespace {

using testing::HasSubstr;

constexpr std::string_view kRecorded = "tests/data/flight-recorder/";

struct Read {
  explicit Read(const std::string& path) {
    static const Catalog catalog = Catalog::load({}).value();
    found = read_sources(find_inputs({path}).value(), catalog, 1, {});
    for (const Source& source : found.sources) {
      for (const Remark& remark : source.remarks)
        remarks.push_back({.remark = &remark, .rank = remark.job.rank});
    }
    stall = find_stall(remarks, {});
  }

  std::string first_evidence() const { return remarks.at(stall.value().evidence.at(0)).remark->text; }

  Sources found;
  std::vector<RankRemark> remarks;
  std::optional<Stall> stall;
};

Read recorded(std::string_view name) { return Read(fmt::format("{}{}", kRecorded, name)); }
std::string recorded_bytes(std::string_view name) {
  return read_file(fmt::format("{}{}", kRecorded, name)).value();
}

// NCCL's dumps of four ranks. Group 0 has all, groups 1 and 2 the pairs 0-1 and 2-3.
class Dumps {
 public:
  struct Entry {
    int seq = 1;
    std::string state = "scheduled";
    int group = 0;
    std::string op = "all_reduce";
    int size = 64;
  };

  Dumps() { add({0, 1, 2, 3}, {.state = "completed"}); }

  Dumps& add(const Ranks& ranks, const Entry& entry) {
    const bool is_p2p = contains(entry.op, " ");
    for (const auto rank : ranks) {
      entries_[rank].push_back(fmt::format(
          R"({{"pg_id":{},"process_group":["{}","{}"],"collective_seq_id":{},"p2p_seq_id":{},"is_p2p":{},)"
          R"("profiling_name":"nccl:{}","input_sizes":[[{}]],"input_dtypes":["BFloat16"],"state":"{}","retired":false,)"
          R"("time_created_ns":1773748800000000000,"timeout_ms":600000}})",
          std::min(entry.group, 1), entry.group, entry.group == 0 ? "default_pg" : "tp",
          is_p2p ? 0 : entry.seq, is_p2p ? entry.seq : 0, is_p2p, entry.op, entry.size, entry.state));
    }
    return *this;
  }

  Dumps& lose(std::uint32_t rank) {
    entries_.erase(rank);
    return *this;
  }

  Read read() const {
    const Scratch scratch;
    for (const auto& [rank, entries] : entries_) {
      scratch.write(
          fmt::format("dump{}", rank),
          fmt::format(
              R"({{"entries":[{}],"pg_config":{{"0":{{"ranks":"[0, 1, 2, 3]"}},"{}":{{"ranks":"{}"}}}},"version":"2.4"}})",
              join(entries, ","), 1 + rank / 2, rank < 2 ? "[0, 1]" : "[2, 3]"));
    }
    return Read(scratch.path());
  }
  std::string verdict() const { return verdict_of(read().stall); }

 private:
  std::map<std::uint32_t, std::vector<std::string>> entries_;
};

TEST(StallDumps, RealGlooJobsAreExplained) {
  EXPECT_EQ(verdict_of(recorded("healthy").stall), "none");
  EXPECT_EQ(verdict_of(recorded("lagging").stall), "behind 1");
  EXPECT_EQ(verdict_of(recorded("lagging-json").stall), "behind 1");
  EXPECT_EQ(verdict_of(recorded("mismatch").stall), "mismatch 3");
  EXPECT_EQ(verdict_of(recorded("chain").stall), "absent 2");
  EXPECT_THAT(recorded("mismatch").first_evidence(),
              testing::ContainsRegex("rank 3: .*broadcast .*, called from mismatch .*record.py:"));
  EXPECT_TRUE(backstay({"diagnose", fmt::format("{}healthy", kRecorded), "--json"})
                  .json()["incidents"]
                  .items.empty());
}

TEST(StallDumps, TheStoppedRankOfTheCorpusIsNamed) {
  SKIP_WITHOUT_CORPUS();
  const Read read(corpus("cluster/torchrun-gloo/flight-recorder"));
  EXPECT_EQ(verdict_of(read.stall), "absent 2");
  EXPECT_EQ(read.stall->finding, "rank 2 left no flight recorder's dump while 3 ranks wait in all_reduce 12");
}

TEST(StallDumps, ARankWithoutTheEntryNeverGotThere) {
  EXPECT_EQ(Dumps().verdict(), "none");
  EXPECT_EQ(Dumps().lose(1).verdict(), "none");
  const Read read = Dumps().add({0, 2, 3}, {.seq = 2}).read();
  EXPECT_EQ(verdict_of(read.stall), "behind 1");
  EXPECT_EQ(read.first_evidence(),
            "rank 1: finished all_reduce 1 in group default_pg and issued no later one");
  EXPECT_EQ(read.remarks.at(read.stall->evidence.at(1)).remark->text,
            "rank 0: all_reduce 2 in group default_pg never completed");
}

TEST(StallDumps, WaitsAreFollowedAcrossGroups) {
  Dumps dumps;
  dumps.add({0, 1}, {.seq = 2}).add({3}, {.group = 2});
  EXPECT_EQ(dumps.verdict(), "behind 2");
  EXPECT_EQ(dumps.lose(2).verdict(), "absent 2");
  EXPECT_EQ(Dumps().add({0, 1}, {.seq = 2}).add({2, 3}, {.group = 2}).read().stall->finding,
            "ranks 2-3 wait in all_reduce 1 of group 2, and nothing sets one apart");
}

TEST(StallDumps, GroupsAreToldApartByNameAndNotById) {
  EXPECT_EQ(Dumps().add({0, 1}, {.group = 1}).add({2, 3}, {.group = 2, .size = 9}).verdict(), "undecided");
}

TEST(StallDumps, CallsAreComparedAlsoWithOnesThatFinished) {
  EXPECT_EQ(Dumps().add({0, 1, 3}, {.seq = 2}).add({2}, {.seq = 2, .size = 9}).verdict(), "mismatch 2");
  EXPECT_EQ(Dumps()
                .add({0, 1, 3}, {.seq = 2})
                .add({2}, {.seq = 2, .state = "completed", .op = "broadcast"})
                .add({2}, {.seq = 3})
                .verdict(),
            "mismatch 2");
  EXPECT_EQ(Dumps()
                .add({0, 1, 3}, {.seq = 2, .op = "all_to_all"})
                .add({2}, {.seq = 2, .op = "all_to_all", .size = 9})
                .verdict(),
            "undecided");
}

TEST(StallDumps, AGpuThatStoppedHasTheOlderEntry) {
  EXPECT_EQ(Dumps()
                .add({0, 1, 2}, {.seq = 2, .state = "completed"})
                .add({3}, {.seq = 2})
                .add({0, 1, 2, 3}, {.seq = 3})
                .verdict(),
            "stuck 3");
  EXPECT_EQ(Dumps().add({0, 1, 2}, {.seq = 2, .state = "started"}).add({3}, {.seq = 2}).verdict(), "stuck 3");
  // These two never began it because their GPUs wait in their pair.
  EXPECT_EQ(Dumps()
                .add({2, 3}, {.state = "started", .group = 2})
                .add({0, 1}, {.seq = 2, .state = "started"})
                .add({2, 3}, {.seq = 2})
                .verdict(),
            "undecided");
}

TEST(StallDumps, SendsAndReceivesAreMatchedInPairs) {
  EXPECT_EQ(Dumps().add({0, 1}, {.seq = 2}).add({3}, {.group = 2, .op = "recv 1<-0"}).verdict(), "behind 2");
  EXPECT_EQ(Dumps().add({0}, {.op = "recv 0<-1"}).add({1}, {.seq = 7, .op = "recv 1<-2"}).verdict(),
            "behind 2");
  EXPECT_EQ(Dumps().add({0}, {.op = "recv 0<-1"}).add({1}, {.op = "send 1->0"}).verdict(), "undecided");
  // Only the batch is ever marked as completed.
  EXPECT_EQ(
      Dumps().add({0}, {.op = "send 0->1"}).add({0}, {.state = "completed", .op = "coalesced"}).verdict(),
      "none");
}

TEST(StallDumps, GroupsEnteredInOppositeOrdersAreAMismatch) {
  EXPECT_EQ(Dumps().add({0, 1, 2}, {.seq = 2}).add({3}, {.group = 2}).verdict(), "mismatch");
}

TEST(FlightFiles, DumpsAreReadFromArchives) {
  const Scratch scratch;
  Members members;
  for (int rank = 0; rank < 4; ++rank)
    members.emplace_back(fmt::format("run7/fr.{}.pkl", rank),
                         recorded_bytes(fmt::format("lagging/trace_rank_{}", rank)));
  const Read read(
      scratch.write("dumps.tgz", packed(members, ARCHIVE_FORMAT_TAR_PAX_RESTRICTED, ARCHIVE_FILTER_GZIP)));
  EXPECT_EQ(verdict_of(read.stall), "behind 1");
}

TEST(FlightFiles, ARankWhoseDumpIsCutShortIsNotSilent) {
  for (const std::string name : {"lagging/trace_rank_{}", "lagging-json/rank_{}.json"}) {
    for (const std::size_t size : {0, 900}) {
      const Scratch scratch;
      for (const int rank : {0, 1, 2, 3}) {
        const auto bytes = recorded_bytes(fmt::format(fmt::runtime(name), rank == 1 ? 0 : rank));
        scratch.write(fmt::format("nccl_trace_rank_{}", rank), rank == 1 ? bytes.substr(0, size) : bytes);
      }
      const Read read(scratch.path());
      EXPECT_EQ(verdict_of(read.stall), "none");
      EXPECT_THAT(read.found.warnings, testing::ElementsAre(HasSubstr("nccl_trace_rank_1: skipped")));
    }
  }
}

TEST(FlightFiles, OtherPicklesAndNamelessDumpsAreWarnedOf) {
  const Scratch scratch;
  const auto warnings = [&](std::string_view name, const std::string& bytes) {
    return join(Read(scratch.write(name, bytes)).found.warnings, "\n");
  };
  EXPECT_THAT(warnings("rank_0",
                       "\x80\x02"
                       "cbuiltins\nprint\n)R."),
              HasSubstr("would import or call code (GLOBAL"));
  EXPECT_THAT(warnings("data.pkl", "\x80\x02}."), HasSubstr("not a flight recorder's dump"));
  EXPECT_THAT(warnings("dump.pkl", recorded_bytes("healthy/trace_rank_0")),
              HasSubstr("nothing tells which rank"));
  const auto json = recorded_bytes("lagging-json/rank_0.json");
  EXPECT_EQ(column(glyphs_of(json + "\n" + json), "glyph"), (Names{"job.flight.ended", "job.flight.ended"}));
}

TEST(FlightRanks, ComeFromPathsAndLists) {
  EXPECT_EQ(ranks_in_path("job7/nccl_trace_rank_12").at(0), 12U);
  EXPECT_EQ(ranks_in_path("rank3_step900.json.gz").at(0), 3U);
  EXPECT_EQ(ranks_in_path("rank5/attempt2.pkl").at(0), 5U);
  EXPECT_EQ(ranks_in_path("n1/dump.json"), Ranks());
  const Ranks ranks{0, 1, 2, 7, 16, 24, 32, 40, 3};
  EXPECT_EQ(compress_ranks(ranks), "0-2,7,16-40:8,3");
  EXPECT_EQ(expand_ranks(compress_ranks(ranks)), ranks);
  EXPECT_EQ(expand_ranks("[0, 4]"), (Ranks{0, 4}));
  EXPECT_EQ(expand_ranks("0-99999999999"), Ranks());
}

}  // namespace
}  // namespace backstay
