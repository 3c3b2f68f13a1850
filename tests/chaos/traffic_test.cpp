#include <filesystem>

#include "chaos/holding.h"
#include "chaos/traffic_transport.h"
#include "os/ip_address.h"

namespace backstay::chaos::traffic {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

std::string complaint_in(const Result<void>& result) { return result ? "" : result.error().message; }

// Process 12 has an adapter open, and one of the two connections.
class JobFiles {
 public:
  JobFiles() {
    scratch_.write("sys/class/infiniband_verbs/uverbs3/ibdev", "mlx5_3\n");
    scratch_.write("sys/class/infiniband/mlx5_3/device/vendor", "0x15b3\n");
    scratch_.write(
        "proc/net/tcp",
        "  sl  local_address rem_address   st tx_queue rx_queue tr tm->when retrnsmt   uid  timeout inode\n"
        "   0: 010200C0:1F90 020200C0:C350 01 00000000:00000000 00:00000000 00000000     0        0 71 1\n"
        "   1: 010200C0:1F90 030200C0:C350 01 00000000:00000000 00:00000000 00000000     0        0 72 1\n"
        "   2: 00000000:1F90 00000000:0000 0A 00000000:00000000 00:00000000 00000000     0        0 73 1\n");
    std::filesystem::create_directories(scratch_.path("proc/12/fd"));
    std::filesystem::create_symlink("/dev/infiniband/uverbs3", scratch_.path("proc/12/fd/3"));
    std::filesystem::create_symlink("socket:[71]", scratch_.path("proc/12/fd/4"));
    std::filesystem::create_symlink("socket:[73]", scratch_.path("proc/12/fd/5"));
  }

  SystemFiles files() const { return SystemFiles::under(scratch_.path()).value(); }
  Transport transport(const std::optional<std::string>& queue_pairs) const {
    return {.rdma = rdma_use_of(files(), {12}, queue_pairs)};
  }

 private:
  Scratch scratch_;
};

TEST(TrafficTransport, FindsOnlyTheJobsEstablishedConnections) {
  const auto connections = connections_of(JobFiles().files(), {12});
  ASSERT_EQ(connections.size(), 1U);
  EXPECT_EQ(connections[0].local, "192.0.2.1");
  EXPECT_EQ(connections[0].local_port, 8080U);
  EXPECT_EQ(connections[0].peer, "192.0.2.2");
}

TEST(TrafficTransport, SpellsEachAddressOneWay) {
  EXPECT_EQ(address_in_socket_table("0000000000000000FFFF0000020200C0"), "192.0.2.2");
  EXPECT_EQ(address_in_socket_table("B80D0120000000000000000002000000"), "2001:db8::2");
  EXPECT_EQ(address_in_socket_table("B80D01"), std::nullopt);
  EXPECT_EQ(plain_address("2001:DB8:0::2"), "2001:db8::2");
}

TEST(TrafficTransport, RefusesAFaultThatNativeRdmaWouldBypass) {
  const auto transport =
      JobFiles().transport(R"([{"ifname":"mlx5_3","pid":12},{"ifname":"mlx5_3","pid":13}])");
  EXPECT_THAT(complaint_in(check_not_bypassed(transport, "ib0")),
              HasSubstr("native RDMA on mlx5_3 would bypass a fault on ib0"));
  EXPECT_THAT(describe(transport), ElementsAre("The job uses native RDMA: 1 queue pair on mlx5_3.",
                                               "The job has no TCP connection."));
}

TEST(TrafficTransport, AnAdapterThatIsOnlyOpenCarriesNothing) {
  EXPECT_TRUE(check_not_bypassed(JobFiles().transport(R"([{"ifname":"mlx5_3","pid":13}])"), "ib0"));
}

TEST(TrafficTransport, GoesByNcclsVariablesOnlyWhereQueuePairsCannotBeCounted) {
  auto transport = JobFiles().transport(std::nullopt);
  EXPECT_FALSE(check_not_bypassed(transport, "ib0"));
  transport.variables["NCCL_IB_DISABLE"] = "1";
  EXPECT_TRUE(check_not_bypassed(transport, "ib0"));
  transport.rdma[0].queue_pairs = 2;
  EXPECT_FALSE(check_not_bypassed(transport, "ib0"));
}

TEST(TrafficFaults, NamesTheParameterThatIsWrong) {
  const auto complaint = [](std::string_view kind, std::vector<std::vector<std::string>> parameters) {
    parameters.insert(parameters.begin(), {"interface", "ib0"});
    return complaint_in(find_kind(kind)->check(fault_of(kind, parameters)));
  };
  EXPECT_EQ(complaint("traffic.bandwidth", {{"rate", "2.5Gbit"}, {"peers", "n1", "2001:db8::2"}}), "");
  EXPECT_THAT(complaint("traffic.bandwidth", {{"rate", "100"}}), HasSubstr("rate: expected"));
  EXPECT_THAT(complaint("traffic.partition", {{"interface", "ib 0"}}), HasSubstr("interface: expected"));
  EXPECT_THAT(complaint("traffic.partition", {{"peers", "192.0.2.0/24"}}), HasSubstr("peers: expected"));
  EXPECT_THAT(complaint("traffic.partition", {{"spare_ports", "70000"}}), HasSubstr("spare_ports: expected"));
  EXPECT_THAT(complaint("traffic.loss", {{"loss", "0%"}}), HasSubstr("loss: must"));
  EXPECT_THAT(complaint("traffic.delay", {{"delay", "1ms"}, {"jitter", "2ms"}}), HasSubstr("jitter: must"));
}

}  // namespace
}  // namespace backstay::chaos::traffic
