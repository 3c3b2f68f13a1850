#include "chaos/rdma_ports.h"

#include "base/text.h"
#include "chaos/holding.h"
#include "chaos/rdma_control.h"
#include "chaos/rdma_downtime.h"
#include "chaos/rdma_outage.h"
#include "os/foreign_memory.h"

namespace backstay::chaos::rdma {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

template <typename Value>
std::string refusal_in(const Result<Value>& result) {
  return result ? "" : result.error().message;
}

class RdmaNode : public testing::Test {
 protected:
  RdmaNode() {
    for (const char* device : {"mlx5_0", "mlx5_1", "mlx5_2"}) {
      write(device, "state", "4: ACTIVE\n");
      write(device, "link_layer", "InfiniBand\n");
    }
    write("mlx5_2", "state", "1: DOWN\n");
  }

  void write(std::string_view device, std::string_view name, std::string_view text) {
    scratch_.write(fmt::format("sys/class/infiniband/{}/ports/1/{}", device, name), text);
  }
  SystemFiles files() const { return SystemFiles::under(scratch_.path()).value(); }
  Asker asker() const {
    return [this](const Words& command) -> Result<std::string> {
      const auto answer = answers_.find(join(command, " "));
      return answer == answers_.end() ? "" : answer->second;
    };
  }
  Result<Link> plan(const Port& port) const {
    return plan_link(files(), port, {list_ports(files())[1]}, asker());
  }

  Scratch scratch_;
  std::map<std::string, std::string> answers_;
};

TEST_F(RdmaNode, KeepsTheJobsLastNic) {
  const auto ports = list_ports(files());
  const Fault fault = fault_of("rdma.nic-loss", {{"device", "mlx5_0"}});
  EXPECT_EQ(choose_outage(files(), fault, ports).value().struck.at(0).name, "mlx5_0/1");
  EXPECT_THAT(refusal_in(choose_outage(files(), fault, {ports[0], ports[2]})), HasSubstr("last active NIC"));
  EXPECT_THAT(refusal_in(choose_outage(files(), fault, {ports[1]})),
              HasSubstr("its active ports are: mlx5_1/1"));
}

TEST_F(RdmaNode, CountsDataInWordsOfFourBytesAndNoticesAReset) {
  const std::vector<Port> port{list_ports(files())[0]};
  EXPECT_THAT(refusal_in(read_traffic(files(), port)), HasSubstr("cannot read the traffic of mlx5_0/1"));
  for (const std::string name : {"xmit_data", "rcv_data", "xmit_packets", "rcv_packets"})
    write("mlx5_0", "counters/port_" + name, "10\n");
  const auto before = read_traffic(files(), port).value();
  write("mlx5_0", "counters/port_rcv_data", "110\n");
  const auto after = read_traffic(files(), port).value();
  EXPECT_EQ(bytes_per_second(traffic_between(before, after).value(), std::chrono::seconds(2)), 200);
  EXPECT_THAT(refusal_in(traffic_between(after, before)), HasSubstr("were reset"));
}

// The answers are smpquery's, on ibsim.
TEST_F(RdmaNode, DisablesTheSwitchsPortFromAnotherOnTheSameFabric) {
  answers_ = {{"smpquery -C mlx5_0 -P 1 -D nodeinfo 0,1",
               "NodeType:....Switch\nSystemGuid:....0x01\nGuid:....0x0000000000200000\nLocalPort:....5\n"},
              {"smpquery -C mlx5_0 -P 1 -D portinfo 0,1 0", "Lid:....2\nSMLid:....1\n"},
              {"smpquery -C mlx5_1 -P 1 nodeinfo 2", "Guid:....0x0000000000200000\n"}};
  const Port port = list_ports(files())[0];
  const Link link = parse_links(links_text({plan(port).value()})).value().at(0);
  const auto command = [&](const Words& planned) { return join(aimed_at_its_switch(planned, asker()), " "); };
  EXPECT_EQ(command(link.down.at(0)), "ibportstate -C mlx5_1 -P 1 2 5 disable");
  EXPECT_EQ(command(link.up.at(0)), "ibportstate -C mlx5_1 -P 1 2 5 on");
  int asked = 0;
  const Asker lossy = [&](const Words& question) { return ++asked == 1 ? fail("lost") : asker()(question); };
  EXPECT_EQ(join(aimed_at_its_switch(link.up.at(0), lossy), " "), "ibportstate -C mlx5_1 -P 1 2 5 on");
  answers_["smpquery -C mlx5_1 -P 1 nodeinfo 2"] = "Guid:....0x0000000000300000\n";
  EXPECT_EQ(command(link.up.at(0)), "ibportstate -C mlx5_1 -P 1 -G 0x0000000000200000 5 on");
  EXPECT_THAT(refusal_in(plan(port)), HasSubstr("cannot be enabled through itself"));
}

TEST_F(RdmaNode, RestoresWhatAnInterfaceLosesWithItsLink) {
  answers_ = {
      {"ip -4 route show table all dev e0",
       "default via 192.0.2.9 table 7 linkdown \n192.0.2.0/24 proto kernel scope link src 192.0.2.1 \n"
       "192.0.2.9 table 7 scope link \n"},
      {"ip neigh show dev e0 nud permanent", "192.0.2.9 lladdr 02:00:00:00:00:09 PERMANENT \n"}};
  scratch_.write("proc/sys/net/ipv6/conf/e0/keep_addr_on_down", "0\n");
  const Port port{.name = "rxe0/1", .netdev = "e0"};
  const Link link = plan(port).value();
  EXPECT_EQ(
      links_text({link}),
      "port rxe0/1; down write /proc/sys/net/ipv6/conf/e0/keep_addr_on_down 1; down ip link set dev e0 down; "
      "up ip link set dev e0 up; up write /proc/sys/net/ipv6/conf/e0/keep_addr_on_down 0; "
      "restore ip -4 route append 192.0.2.9 table 7 scope link dev e0; "
      "restore ip -4 route append default via 192.0.2.9 table 7 dev e0; "
      "restore ip neigh replace 192.0.2.9 lladdr 02:00:00:00:00:09 dev e0 nud permanent");
  EXPECT_THAT(parse_links(links_text({link, link})).value(), ElementsAre(link, link));
  scratch_.write("sys/class/net/e0/upper_e0.7", "");
  EXPECT_THAT(refusal_in(plan(port)), HasSubstr("e0.7 rests on e0"));
}

TEST_F(RdmaNode, RefusesAPortOfAMultipathRoute) {
  answers_ = {{"ip -4 route show table all",
               "198.51.100.0/24 \n\tnexthop via 192.0.2.8 dev e10 weight 1 \n\tnexthop via 192.0.2.9 dev e0 "
               "weight 1 \n"}};
  EXPECT_THAT(refusal_in(plan({.name = "rxe0/1", .netdev = "e0"})), HasSubstr("multipath"));
  EXPECT_EQ(refusal_in(plan({.name = "rxe1/1", .netdev = "e1"})), "");
}

TEST(RdmaFaults, RefuseLinksThatTheyCannotRead) {
  for (const char* text : {"", "<links>", "up ip link", "port a/1; sideways ip"})
    EXPECT_FALSE(parse_links(text)) << text;
}

TEST(RdmaFaults, SayWhatALostNicCost) {
  EXPECT_EQ(cost_text(50e9, 100e6, "mlx5_1"),
            "The job's ports moved 400.0 Gb/s before and 800 Mb/s without mlx5_1: 100% less.");
}

TEST(RdmaFaults, RefuseParametersThatCannotBeMet) {
  const auto refusal = [](const Fault& fault) { return refusal_in(find_kind(fault.kind)->check(fault)); };
  const auto flap = [](const char* port, const char* times) {
    return fault_of("rdma.flap", {{"port", port}, {"down", "1m"}, {"up", "1m"}, {"times", times}});
  };
  EXPECT_EQ(refusal(flap("mlx5_0/1", "3")), "");
  EXPECT_EQ(refusal(flap("mlx5_0/1", "4")), "the duration has room for 3 flaps, not 4");
  EXPECT_THAT(refusal(flap("mlx5_0", "1")), HasSubstr("such as mlx5_0/1"));
  EXPECT_THAT(refusal(flap("mlx5_0/1", "0")), HasSubstr("above zero"));
  EXPECT_THAT(refusal(fault_of("rdma.delay", {{"delay", "0s"}})), HasSubstr("above zero"));
}

TEST(RdmaFaults, TakeNoOrdinaryFileForAControlFile) {
  const Scratch scratch;
  EXPECT_THAT(refusal_in(map_sealed_memory(scratch.write("plain", std::string(100, 'x')), 8)),
              HasSubstr("not a sealed"));
  EXPECT_THAT(refusal_in(open_control(getpid())), HasSubstr("through the verbs shim"));
}

}  // namespace
}  // namespace backstay::chaos::rdma
