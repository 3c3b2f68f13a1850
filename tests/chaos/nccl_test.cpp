#include "chaos/holding.h"
#include "chaos/nccl_change.h"
#include "health/nccl_variables.h"

namespace backstay::chaos {
namespace {

using testing::HasSubstr;
using testing::Pair;

std::string nccl_log(const std::vector<std::string>& messages) {
  std::string log;
  for (const std::string& message : messages) log += "n1:101:130 [0] NCCL " + message + "\n";
  return log;
}

nccl::Change disabling(const std::string& transport) {
  return nccl::change_of(fault_of("nccl.transport", {{"disable", transport}}));
}

TEST(NcclFault, SetsOnlyVariablesThatAreRead) {
  std::vector<Fault> faults{fault_of("nccl.algorithm", {{"algorithm", "Tree"}, {"protocol", "LL"}}),
                            fault_of("nccl.timeout", {{"ib_retries", "0"}, {"heartbeat", "1m"}})};
  for (const std::string_view transport : find_kind("nccl.transport")->parameters.front().choices)
    faults.push_back(fault_of("nccl.transport", {{"disable", std::string(transport)}}));
  for (const Fault& fault : faults) {
    for (const auto& [name, value] : find_kind(fault.kind)->fault_environment(fault, {}))
      EXPECT_NE(health::nccl::find_variable(name), nullptr) << name;
  }
  EXPECT_THAT(nccl::change_of(faults[1]).variables,
              testing::ElementsAre(Pair("NCCL_IB_RETRY_CNT", "0"), Pair("NCCL_IB_TIMEOUT", "10"),
                                   Pair("TORCH_NCCL_HEARTBEAT_TIMEOUT_SEC", "60")));
}

TEST(NcclFault, CountsTheProcessesThatTookTheSetting) {
  const Hits hits = nccl::hits_in({nccl_log({"INFO NCCL_P2P_DISABLE set by environment to 1",
                                             "INFO Channel 00 : 0[0] -> 1[1] via SHM/direct/direct"}),
                                   nccl_log({"INFO NCCL_P2P_LEVEL set by environment to LOC",
                                             "INFO Channel 00/0 : 1[1] -> 8[0] [send] via NET/IB/0/GDRDMA"}),
                                   nccl_log({"WARN Cuda failure 'out of memory'"})},
                                  disabling("p2p"));
  EXPECT_EQ(hits.count, 2);
  EXPECT_EQ(hits.detail,
            "NCCL wrote 3 logs. Channels go via NET/IB, SHM. The first warning: NCCL WARN Cuda failure 'out "
            "of memory'");
}

TEST(NcclFault, CountsNoProcessThatStillUsesTheTransport) {
  const std::string echo = nccl_log({"INFO NCCL_IB_DISABLE set by environment to 1."});
  EXPECT_EQ(nccl::hits_in({echo}, disabling("ib")).count, 1);
  EXPECT_EQ(nccl::hits_in({echo + nccl_log({"INFO Channel 00/0 : 1[1] -> 8[0] [send] via NET/IBext/0"})},
                          disabling("ib"))
                .count,
            0);
}

TEST(NcclFault, CountsNoProcessThatReadAnotherValue) {
  const auto change =
      nccl::change_of(fault_of("nccl.algorithm", {{"algorithm", "Ring"}, {"protocol", "LL"}}));
  const std::string ring = nccl_log({"INFO NCCL_ALGO set by environment to Ring"});
  EXPECT_EQ(nccl::hits_in({ring + nccl_log({"INFO NCCL_PROTO set by environment to LL"})}, change).count, 1);
  EXPECT_EQ(nccl::hits_in({ring + nccl_log({"INFO NCCL_PROTO set by environment to LL128"})}, change).count,
            0);
}

TEST(NcclFault, ChecksItsParameters) {
  const auto complaint = [](const Fault& fault) {
    return find_kind(fault.kind)->check(fault).error().message;
  };
  EXPECT_THAT(complaint(fault_of("nccl.algorithm")), HasSubstr("an algorithm, a protocol or both"));
  EXPECT_THAT(complaint(fault_of("nccl.timeout", {{"ib_timeout", "0"}})), HasSubstr("from 1 to 31"));
  EXPECT_THAT(complaint(fault_of("nccl.timeout", {{"ib_retries", "8"}})), HasSubstr("from 0 to 7"));
  EXPECT_THAT(complaint(fault_of("nccl.timeout", {{"heartbeat", "10ms"}})), HasSubstr("at least 1s"));
}

// Runs the script as the runner would run the job.
Hits hits_of_job(const std::string& script) {
  Holding node;
  const Fault fault = fault_of("nccl.transport", {{"disable", "shm"}});
  const Facts facts = node.inject(fault).value().survey.facts;
  const std::string done = node.scratch.path("done");
  node.start_job({"sh", "-c", script + "; : >\"$0\"", done},
                 find_kind(fault.kind)->fault_environment(fault, facts));
  EXPECT_TRUE(eventually([&] { return read_file(done).has_value(); }));
  const FaultStatus status = node.end();
  EXPECT_FALSE(is_folder(facts.scratch()));
  return status.hits.value_or(Hits{.count = 99});
}

TEST(NcclFault, ReadsTheLogThatTheJobWrites) {
  EXPECT_EQ(
      hits_of_job(
          R"(echo "NCCL INFO NCCL_SHM_DISABLE set by environment to $NCCL_SHM_DISABLE." >"$NCCL_DEBUG_FILE")")
          .count,
      1);
}

TEST(NcclFault, HitsNothingInAJobWithoutNccl) {
  const Hits hits = hits_of_job("true");
  EXPECT_EQ(hits.count, 0);
  EXPECT_THAT(hits.detail, HasSubstr("does not use NCCL"));
}

}  // namespace
}  // namespace backstay::chaos
