#include "health/active_run.h"

#include <cstdlib>
#include <filesystem>

#include "gpu/keys.h"
#include "health/active_keys.h"
#include "health/active_rdma.h"
#include "health/active_targets.h"
#include "health/ib_keys.h"
#include "os/cgroups.h"
#include "os/cores.h"
#include "support/health.h"

namespace backstay::health::active {
namespace {

using namespace std::chrono_literals;
using testing::AllOf;
using testing::Each;
using testing::ElementsAre;
using testing::Field;
using testing::HasSubstr;
using testing::IsEmpty;

// These run the real backstay-burn. It also stands in for the CUDA program, with cores' numbers as UUIDs.
class ActiveRun : public testing::Test {
 protected:
  void TearDown() override {
    unsetenv("BACKSTAY_BURN_FAULT");
    setenv("BACKSTAY_PROGRAMS", own_programs_folder().c_str(), 1);
  }

  void add_gpus(std::size_t count) {
    std::filesystem::create_symlink(own_programs_folder() + "/backstay-burn",
                                    programs.path("backstay-burn-cuda"));
    setenv("BACKSTAY_PROGRAMS", programs.path().c_str(), 1);
    for (std::size_t i = 0; i < count; ++i) {
      Reading reading{.kind = std::string(gpu::kKind), .id = fmt::format("ffff:0{}:00", i)};
      reading.set_count(gpu::kIndex, i)
          .set_count(gpu::kUuid, cores[i % cores.size()])
          .set(gpu::kProcesses, "0");
      passive.now.push_back(reading);
    }
    config.limits["active.floor_tflops"] = 0;
  }

  Findings check(const std::string& only, const std::string& fault = "") {
    setenv("BACKSTAY_BURN_FAULT", fault.c_str(), 1);
    request.wants = [&](std::string_view name) { return name.starts_with(only); };
    SensorSetup setup = setup_for();
    setup.config = config;
    Readings readings = passive;
    std::ranges::copy(run_active_checks(request, setup, passive).value(), back_inserter(readings.now));
    Findings findings = judged(only, readings, config);
    std::erase_if(findings, [](const Finding& finding) { return finding.status == Status::kSkipped; });
    return findings;
  }

  const std::vector<std::uint64_t> cores = allowed_cores();
  const std::string first = std::to_string(cores.front());
  Scratch programs;
  Readings passive{.time = kNoon, .live = true};
  Config config;
  ActiveRequest request{.duration = 100ms};
};

auto all_are(Status status, const std::string& detail) {
  return AllOf(testing::Not(IsEmpty()),
               Each(AllOf(Field(&Finding::status, status), Field(&Finding::detail, HasSubstr(detail)))));
}

TEST_F(ActiveRun, ThisMachineIsSound) {
  const Findings findings = check("active.");
  EXPECT_THAT(findings, all_are(Status::kHealthy, "no error in"));
  EXPECT_THAT(findings.at(0).detail, HasSubstr("FP64, FP32, TF32, FP16, BF16, FP8, INT8"));
}

TEST_F(ActiveRun, CatchesEachFaultOnItsCoreAlone) {
  const std::vector<std::array<std::string, 3>> examples{
      {"result", "active.products", "7 wrong values: value 20735 of a product in FP64"},
      {"result", "active.throughput", "1 wrong value"},
      {"memory", "active.memory", "1 wrong value"},
      {"copy", "active.host_bandwidth", "of a copy from the host"},
      {"crash", "active.products", "crashed with signal 6"},
  };
  for (const auto& [fault, name, detail] : examples) {
    const Findings findings = check(name, fault + "@" + first);
    EXPECT_THAT(troubles(findings), ElementsAre(name + " cpu " + first + " failed")) << fault;
    EXPECT_THAT(findings.at(0).detail, HasSubstr(detail));
    EXPECT_TRUE(findings.at(0).injected);
  }
}

TEST_F(ActiveRun, CatchesASlowCore) {
  const auto targets = cpu_targets(SystemFiles(), cores);
  if (std::ranges::count(targets, targets[0].model, &Target::model) < 2) GTEST_SKIP() << "it has no sibling";
  EXPECT_THAT(troubles(check("active.throughput", "crawl@" + first)),
              ElementsAre("active.throughput cpu " + first + " failed"));
}

TEST_F(ActiveRun, AHungGpuFailsAndIsLeftAloneAfterwards) {
  add_gpus(1);
  config.limits["active.patience_s"] = 2;
  const Findings findings = check("active.", "hang");
  EXPECT_THAT(findings.at(0).detail, HasSubstr("it hung under test"));
  EXPECT_EQ(findings.at(0).status, Status::kFailed);
  EXPECT_THAT(findings.back().detail, HasSubstr("failed an earlier test"));
}

TEST_F(ActiveRun, CopiesBetweenTheGpusThatAreFree) {
  add_gpus(3);
  passive.now[1].set(gpu::kProcesses, "1");
  const Findings findings = check("active.peer");
  EXPECT_THAT(troubles(findings), ElementsAre("active.peer_bandwidth ffff:01:00 unknown"));
  EXPECT_THAT(findings.at(2).detail, HasSubstr("copies from its peer"));
  EXPECT_THAT(check("active.peer", "memory").at(0).detail, HasSubstr("(its peer is ffff:02:00)"));
}

TEST_F(ActiveRun, RefusesAGpuThatIsOrMayBeInUse) {
  add_gpus(1);
  const Reading idle = passive.now[0];
  const std::vector<std::array<std::string_view, 3>> examples{
      {gpu::kMemoryUsed, "42949672960", "in use: 40,960 MiB"},
      {gpu::kUtilization, "97", "in use: it is 97% busy"},
      {gpu::kMig, "1", "MIG"},
      {gpu::kLost, "1", "cannot reach"},
  };
  // Had the program been started, it would have crashed.
  for (const auto& [name, value, detail] : examples) {
    passive.now[0] = Reading(idle).set(name, value);
    EXPECT_THAT(check("active.", "crash"), all_are(Status::kUnknown, std::string(detail)));
  }
  passive.now[0] = idle;
  passive.now[0].values.erase(std::string(gpu::kProcesses));
  EXPECT_THAT(check("active.", "crash"), all_are(Status::kUnknown, "cannot be listed"));
  passive.now.push_back(
      {.kind = std::string(gpu::kProcessKind), .values = {{"gpu", idle.id}, {"pid", "4242"}}});
  EXPECT_THAT(check("active.", "crash"), all_are(Status::kUnknown, "in use: pid 4242"));
}

TEST_F(ActiveRun, NeverTestsTheProcessorsInPlaceOfGpus) {
  passive.now.push_back({.kind = std::string(gpu::kBusKind), .id = "ffff:00:00"});
  EXPECT_THAT(check("active."), all_are(Status::kUnknown, "the driver lists no GPU"));
  add_gpus(1);
  std::filesystem::remove(programs.path("backstay-burn-cuda"));
  EXPECT_THAT(check("active."), all_are(Status::kUnknown, "backstay-burn-cuda is not in"));
}

TEST_F(ActiveRun, LoadsOnlyTheGpusThatAreNamed) {
  add_gpus(3);
  request.gpus = {"2", "FFFF:00:00.0"};
  EXPECT_THAT(check("active.products"), ElementsAre(Field(&Finding::component, "ffff:00:00"),
                                                    Field(&Finding::component, "ffff:02:00")));
  request.gpus = {"7"};
  EXPECT_THAT(run_active_checks(request, setup_for(), passive).error().message, HasSubstr("--gpu 7"));
}

TEST(ActiveTargets, TakeOneThreadOfACoreAndTellSmallCoresFromLarge) {
  const Scratch root;
  for (const auto& [core, threads, cache] :
       {std::tuple(0, "0-1", "48K"), {1, "0-1", "48K"}, {2, "2-3", "48K"}, {4, "4", "32K"}}) {
    root.write(fmt::format("sys/devices/system/cpu/cpu{}/topology/thread_siblings_list", core), threads);
    root.write(fmt::format("sys/devices/system/cpu/cpu{}/cache/index0/size", core), cache);
  }
  const auto targets = cpu_targets(SystemFiles::under(root.path()).value(), {0, 1, 2, 4});
  ASSERT_EQ(targets.size(), 3);
  EXPECT_EQ(targets[0].model, targets[1].model);
  EXPECT_NE(targets[0].model, targets[2].model);
}

TEST(ActiveTargets, StayWithinTheLimitOfAnyCgroupAbove) {
  const Scratch root;
  root.write("proc/meminfo", "MemTotal: 9000 kB\nMemAvailable:    8000 kB\n");
  root.write("proc/self/cgroup", "0::/job/step\n");
  root.write("proc/self/mounts", "none /sys/fs/cgroup cgroup2 rw 0 0\n");
  root.write("sys/fs/cgroup/job/step/memory.max", "max\n");
  const auto files = SystemFiles::under(root.path()).value();
  EXPECT_EQ(spare_memory_bytes(files), 8'192'000);
  root.write("sys/fs/cgroup/job/memory.max", "5000\n");
  root.write("sys/fs/cgroup/job/memory.current", "4000\n");
  root.write("sys/fs/cgroup/job/memory.stat", "anon 1000\ninactive_file 3000\n");
  EXPECT_EQ(spare_memory_bytes(files), 4000);
}

TEST(Perftest, IsReadByItsHeader) {
  const auto sample = std::filesystem::absolute("tests/data/health/burn/ib_write_bw.txt");
  EXPECT_EQ(parse_perftest(SystemFiles().text(sample.string()).value()), 389.86);
  EXPECT_EQ(parse_perftest("#bytes #iterations BW average[Gb/sec]\n65536 10 12.5\n"), 12.5);
  EXPECT_EQ(parse_perftest("Couldn't connect to 127.0.0.1:18600\n65536 10 0 12.5\n"), std::nullopt);
  SKIP_WITHOUT_CORPUS();
  const auto real = SystemFiles().bytes(corpus("health/bandwidth/ib_loopback_all_sizes.log"), 1 << 20);
  EXPECT_NEAR(parse_perftest(real.value()).value_or(0), 195.27, 0.01);
}

TEST(Perftest, DoesNotWaitForAServerWhoseClientFailed) {
  const Scratch scratch;
  const auto program = scratch.write("ib_write_bw", R"perl(#!/usr/bin/perl
use IO::Socket::INET;
exit if $ARGV[0] eq '--help';
die "no such device\n" if $ARGV[-1] eq '127.0.0.1';
my $server = IO::Socket::INET->new(LocalAddr => "127.0.0.1:$ARGV[-1]", Listen => 1) or die;
sleep 60;
)perl");
  std::filesystem::permissions(program, std::filesystem::perms::owner_all);
  Reading port{.kind = std::string(ib::kKind), .id = "none_0:1"};
  port.set(ib::kState, ib::kActive).set(ib::kLinkLayer, ib::kInfiniBand).set(ib::kDevice, "none_0");
  Readings passive;
  passive.now.push_back(port);
  const std::string path = std::getenv("PATH");
  setenv("PATH", scratch.path().c_str(), 1);
  const auto start = std::chrono::steady_clock::now();
  const auto readings = test_ports(setup_for(), passive, 1s, [](std::string_view) {});
  setenv("PATH", path.c_str(), 1);
  EXPECT_LT(std::chrono::steady_clock::now() - start, 15s);
  EXPECT_THAT(std::string(readings.at(0).text(kMessage)), HasSubstr("no such device"));
}

TEST(Perftest, GetsTheGidOfRoceVersion2OverIpv4) {
  const Scratch root;
  const auto add = [&](int index, std::string_view gid, std::string_view type) {
    root.write(fmt::format("sys/class/infiniband/mlx5_0/ports/1/gids/{}", index), gid);
    root.write(fmt::format("sys/class/infiniband/mlx5_0/ports/1/gid_attrs/types/{}", index), type);
    return choose_gid(SystemFiles::under(root.path()).value(), "mlx5_0", "1");
  };
  EXPECT_EQ(add(4, "0000:0000:0000:0000:0000:0000:0000:0000", ""), std::nullopt);
  EXPECT_EQ(add(0, "fe80:0000:0000:0000:0200:00ff:fe00:0001", "IB/RoCE v1"), 0);
  EXPECT_EQ(add(1, "fe80:0000:0000:0000:0200:00ff:fe00:0001", "RoCE v2"), 1);
  EXPECT_EQ(add(2, "0000:0000:0000:0000:0000:ffff:c000:0201", "IB/RoCE v1"), 1);
  EXPECT_EQ(add(3, "0000:0000:0000:0000:0000:ffff:c000:0201", "RoCE v2"), 3);
}

}  // namespace
}  // namespace backstay::health::active
