#include "health/injected.h"

#include "agent/steady.h"
#include "gpu/keys.h"
#include "health/host_tree.h"
#include "health/ib_node.h"
#include "health/marker_reader.h"
#include "support/logs.h"

namespace backstay::health {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::UnorderedElementsAre;

std::string origin_of(const std::string& component, bool injected) {
  return component + (injected ? " injected" : " real");
}

Names origins(const Findings& findings) {
  Names found;
  for (const Finding& finding : findings) {
    if (is_fault(finding.status)) found.push_back(origin_of(finding.component, finding.injected));
  }
  return found;
}

Names origins(const Outcome& checked) {
  Names found;
  const Json report = parse_json(checked.out).value();
  for (const Json& check : report["checks"].items) {
    if (check["status"].text == "failed" || check["status"].text == "degraded")
      found.push_back(origin_of(check["component"].text, check["injected"].text == "true"));
  }
  return found;
}

void leave_marker(const Scratch& root, const InjectionMarker& marker) {
  root.write(fmt::format("var/lib/backstay-chaos/markers/{}.json", marker.id), injection_marker_json(marker));
}

std::string xid_line(std::string_view time, std::string_view bus, std::string_view end = "") {
  return fmt::format(
      "2026-03-03T{}+00:00 n1 kernel: NVRM: Xid (PCI:0000:{}:00): 79, pid=1, GPU has fallen off the bus.{}\n",
      time, bus, end);
}

Outcome check_log(const Scratch& root, const std::string& lines) {
  root.write("proc/cpuinfo", "");
  return backstay({"check", "--only", "kernel", "--root", root.path(), "--kernel-log",
                   root.write("kern.log", lines), "--record", root.path("recording.json"), "--json"});
}

constexpr std::string_view kMarkOfARun = " [injected by backstay chaos k3v9q2m7x1ab]";

TEST(InjectedLines, AMarkedLineNeedsNoMarkerAndHidesNoRealOne) {
  const Scratch root;
  const std::string lines = xid_line("12:00:00", "3b", kMarkOfARun) + xid_line("12:00:01", "4b") +
                            xid_line("12:00:02", "5b", kMarkOfARun) + xid_line("12:00:03", "5b");
  EXPECT_THAT(origins(check_log(root, lines)),
              ElementsAre("0000:3b:00 injected", "0000:4b:00 real", "0000:5b:00 real"));
  EXPECT_THAT(backstay({"check", "--kernel-log", root.path("kern.log")}).out,
              HasSubstr("(gpu.off_bus) [injected]"));
}

TEST(InjectedDrills, AProbeFeelsThoseThatLoadTheNodeOrItsLinks) {
  Readings readings{.now = {reading_of_marker({"a", "workload.kill", kNoon, kNoon + 9min}, kNoon)}};
  EXPECT_FALSE(end_of_drill_that_probes_feel(readings));
  readings.now.push_back(reading_of_marker({"b", "traffic.loss", kNoon, kNoon + 2min}, kNoon));
  readings.now.push_back(reading_of_marker({"c", "numa.load", kNoon, kNoon + 1min}, kNoon));
  EXPECT_EQ(end_of_drill_that_probes_feel(readings), kNoon + 2min);
}

TEST(InjectedLines, ARepeatOfAMarkedLineIsInjectedToo) {
  const Scratch root;
  const std::string repeat = "2026-03-03T12:00:09+00:00 n1 last message repeated 3 times\n";
  EXPECT_THAT(origins(check_log(root, xid_line("12:00:00", "3b", kMarkOfARun) + repeat)),
              ElementsAre("0000:3b:00 injected"));
}

TEST(InjectedLines, AMarkerExplainsWhatBeganInItsWindowAndAReplayAgrees) {
  const Scratch root;
  leave_marker(root, {"a", "command", kNoon, kNoon + 30s, {"0000:3b:00", "0000:5b:00", "0000:6b:00"}});
  leave_marker(root, {"b", "workload.kill", kNoon, kNoon + 30s});
  const std::string lines = xid_line("11:50:00", "6b") + xid_line("12:00:05", "3b") +
                            xid_line("12:00:06", "4b") + xid_line("12:00:07", "5b") +
                            xid_line("12:00:08", "6b") + xid_line("12:20:00", "5b");
  const Names expected{"0000:3b:00 injected", "0000:4b:00 real", "0000:5b:00 real", "0000:6b:00 real"};
  EXPECT_EQ(origins(check_log(root, lines)), expected);
  std::filesystem::remove_all(root.path("var"));
  EXPECT_EQ(origins(backstay({"check", "--replay", root.path("recording.json"), "--json"})), expected);
}

TEST(InjectedXids, OneOutsideTheWindowMakesItsGpuReal) {
  Readings readings{.time = kNoon + 1h, .live = true};
  readings.now.push_back(
      reading_of_marker({.id = "a", .start = kNoon, .end = kNoon, .glyphs = {"gpu."}}, kNoon));
  const auto add_xid = [&](std::string_view address, std::uint64_t xid, Time last) {
    Reading reading{.kind = std::string(gpu::kXidKind), .id = fmt::format("dcgm {} {}", address, xid)};
    readings.now.push_back(
        reading.set(gpu::kGpu, address).set_count(gpu::kXid, xid).set_time(gpu::kLast, last));
  };
  add_xid("0000:3b:00", 79, kNoon);
  add_xid("0000:4b:00", 79, kNoon);
  add_xid("0000:4b:00", 48, kNoon + 30min);
  EXPECT_THAT(origins(judged("gpu.xid", readings)), ElementsAre("0000:3b:00 injected", "0000:4b:00 real"));
}

TEST(InjectedPorts, APortThatStaysDownAfterTheUndoIsReal) {
  IbNode node(2);
  node.read();
  const InjectionMarker marker{"a", "rdma.flap", node.readings.time, node.readings.time + 1min, {"mlx5_0/1"}};
  const auto look = [&](Duration later, std::string_view check) {
    node.read(later);
    node.readings.now.push_back(reading_of_marker(marker, node.readings.time));
    return origins(judged(check, node.readings));
  };
  node.down(0);
  node.down(1);
  EXPECT_THAT(look(10s, "ib.state"), ElementsAre("mlx5_0/1 injected", "mlx5_1/1 real"));
  EXPECT_THAT(look(5min, "ib.state"), ElementsAre("mlx5_0/1 real", "mlx5_1/1 real"));
}

TEST(InjectedPorts, AnOutageStaysInjectedUntilARealOneFollows) {
  IbNode node(1);
  node.read();
  const InjectionMarker marker{"a", "rdma.flap", node.readings.time, node.readings.time + 1min, {"mlx5_0/1"}};
  const auto after_an_outage = [&] {
    node.down(0);
    node.read();
    node.up(0);
    node.read(40s);
    node.read(10min);
    node.readings.now.push_back(reading_of_marker(marker, node.readings.time));
    return origins(judged("ib.outage", node.readings));
  };
  EXPECT_THAT(after_an_outage(), ElementsAre("mlx5_0/1 injected"));
  EXPECT_THAT(after_an_outage(), ElementsAre("mlx5_0/1 real"));
}

class InjectedCounters : public HostTree {
 protected:
  void count(std::string_view bus, int errors) {
    const std::string device = fmt::format("sys/bus/pci/devices/0000:{}:00.0/", bus);
    write(device + "vendor", "0x10de");
    write(device + "class", "0x030200");
    write(device + "aer_dev_fatal", fmt::format("TOTAL_ERR_FATAL {}", errors));
  }

  // Five minutes later, by a new process.
  Names look() {
    const Readings last = readings;
    restart();
    check();
    MarkerReader(setup).add_to(readings, last);
    return origins(judged("host.pcie_errors", readings));
  }
};

TEST_F(InjectedCounters, ALatchedCounterIsInjectedUntilItRisesAgain) {
  count("19", 0);
  count("29", 1);
  EXPECT_THAT(look(), ElementsAre("0000:29:00 real"));
  leave_marker(scratch,
               {"a", "command", readings.time + 1min, readings.time + 2min, {}, {"host.pcie_errors"}});
  count("19", 1);
  for (int i = 0; i < 6; ++i)
    EXPECT_THAT(look(), UnorderedElementsAre("0000:19:00 injected", "0000:29:00 real")) << i;
  count("19", 2);
  EXPECT_THAT(look(), UnorderedElementsAre("0000:19:00 real", "0000:29:00 real"));
}

TEST(InjectedInTheAgent, ADrillDoesNotExcuseAFaultThatItAlreadyHolds) {
  const Finding real{.status = Status::kFailed, .component = "mlx5_0/1", .name = "ib.state"};
  Finding drilled = real;
  drilled.injected = true;
  Steady steady({}, {real});
  EXPECT_THAT(origins(steady.hold({.checks = {drilled}}, 1s, false).checks), ElementsAre("mlx5_0/1 real"));
}

}  // namespace
}  // namespace backstay::health
