#include "chaos/holding.h"
#include "chaos/numa_cpusets.h"
#include "chaos/numa_harm.h"
#include "chaos/numa_residents.h"
#include "os/cgroups.h"

namespace backstay::chaos::numa {
namespace {

using testing::ElementsAre;

class NumaFiles : public testing::Test {
 protected:
  NumaFiles() {
    // Node 8 is a GPU's memory.
    scratch.write("sys/devices/system/node/online", "0-1,4,8\n");
    scratch.write("sys/devices/system/node/has_memory", "0-1,4,8\n");
    scratch.write("sys/devices/system/node/has_cpu", "0-1,4\n");
    scratch.write("sys/devices/system/node/node0/distance", "10 12 32 80\n");
    scratch.write("proc/self/mounts", "none /sys/fs/cgroup cgroup2 rw 0 0\n");
  }

  SystemFiles files() const { return SystemFiles::under(scratch.path()).value(); }

  Scratch scratch;
};

TEST(NumaLists, AreReadAndWrittenAsTheKernelDoes) {
  EXPECT_THAT(numbers_in("0-2,5,7-8\n"), ElementsAre(0, 1, 2, 5, 7, 8));
  EXPECT_EQ(list_of({0, 1, 2, 5, 7, 8}), "0-2,5,7-8");
  EXPECT_EQ(numbers_in("0-99999999999").size(), 8192U);
}

TEST_F(NumaFiles, TheFarthestNodeHasProcessors) { EXPECT_EQ(farthest_from(files(), 0).value(), 4U); }

TEST_F(NumaFiles, SpareMemoryLeavesOutWhatIsMappedAndTheReserve) {
  scratch.write("proc/sys/vm/min_free_kbytes", "65536\n");
  scratch.write(
      "sys/devices/system/node/node0/meminfo",
      "Node 0 MemFree:  1048576 kB\nNode 0 Active(file):  204800 kB\nNode 0 Inactive(file):  102400 kB\n"
      "Node 0 Mapped:  102400 kB\nNode 0 ShmemPmdMapped:  7 kB\n");
  EXPECT_EQ(spare_bytes(files(), 0).value() >> 20U, 1024U + 200 - 64 - 32);
  EXPECT_FALSE(spare_bytes(files(), 1));
}

TEST_F(NumaFiles, TheTightestCgroupBoundsTheHog) {
  scratch.write("proc/self/cgroup", "0::/job/step\n");
  scratch.write("sys/fs/cgroup/job/step/memory.max", "max\n");
  scratch.write("sys/fs/cgroup/job/step/memory.current", "10\n");
  EXPECT_EQ(cgroup_room_bytes(files()), std::nullopt);
  scratch.write("sys/fs/cgroup/job/memory.max", "1000\n");
  scratch.write("sys/fs/cgroup/job/memory.current", "300\n");
  EXPECT_EQ(cgroup_room_bytes(files()), 700U);
  scratch.write("sys/fs/cgroup/job/memory.stat", "inactive_file 200\n");
  EXPECT_EQ(cgroup_room_bytes(files()), 900U);
}

TEST_F(NumaFiles, OnlyCpusetsThatLackAProcessorAreWidened) {
  scratch.write("proc/12/cgroup", "0::/slurm/job/step/task\n");
  scratch.write("sys/fs/cgroup/slurm/cpuset.cpus", "0-3\n");
  scratch.write("sys/fs/cgroup/slurm/job/cpuset.cpus", "0-1\n");
  scratch.write("sys/fs/cgroup/slurm/job/step/cpuset.cpus", "1\n");
  scratch.write("sys/fs/cgroup/slurm/job/step/task/cpuset.cpus", "\n");
  EXPECT_THAT(
      narrow_cpusets(files(), {12}, {0, 1, 2, 3}),
      ElementsAre(Cpuset{"/sys/fs/cgroup/slurm/job", "0-1"}, Cpuset{"/sys/fs/cgroup/slurm/job/step", "1"}));
}

TEST_F(NumaFiles, ACpusetThatAnotherHasSetSinceIsNotPutBack) {
  scratch.write("ours/cpuset.cpus", "0-3\n");
  scratch.write("theirs/cpuset.cpus", "2-3\n");
  EXPECT_THAT(still_widened(files(), {{"/ours", "0-1"}, {"/theirs", "1"}}, {0, 1, 2, 3}),
              ElementsAre(Cpuset{"/ours", "0-1"}));
}

TEST(NumaResidents, AreKeptToTheNodeByAffinityCpusetOrPolicy) {
  const auto confined = [](std::string_view cpus, std::string_view nodes, std::string_view policy) {
    return is_confined(
        fmt::format("Name:\tsh\nCpus_allowed_list:\t{}\nMems_allowed_list:\t{}\n", cpus, nodes),
        fmt::format("55d0 {} file=/bin/sh N0=4\n", policy), 1, {2, 3});
  };
  EXPECT_TRUE(confined("3", "0-1", "default"));
  EXPECT_TRUE(confined("0-3", "1", "default"));
  for (const auto* policy : {"bind:1", "bind=static:1", "prefer (many):1"})
    EXPECT_TRUE(confined("0-3", "0-1", policy)) << policy;
  for (const auto* policy : {"default", "bind:0", "bind:11", "interleave:0-1"})
    EXPECT_FALSE(confined("1-2", "0-1", policy)) << policy;
  EXPECT_FALSE(is_confined("", "", 1, {2, 3}));
}

TEST(NumaHarm, APageCountsOnlyIfBothTheNodeAndTheJobShowIt) {
  const Displacement before{{1000, 500}, {{12, 40}}, {{12, 7}}};
  EXPECT_EQ(pages_displaced(before, {{1900, 600}, {{12, 40}}, {{12, 7}}}), 0U);
  EXPECT_EQ(pages_displaced(before, {{1000, 500}, {{12, 90}}, {{12, 9}}}), 0U);
  EXPECT_EQ(pages_displaced(before, {{1900, 600}, {{12, 90}}, {{12, 9}}}), 52U);
  EXPECT_EQ(pages_displaced(before, {{1900, 600}, {{12, 10}, {13, 70}}, {}}), 0U);
}

TEST_F(NumaFiles, AProcessHasRunIfItsTimeHasRisen) {
  const auto write_stat = [&](int pid, int user, int system) {
    scratch.write(fmt::format("proc/{}/stat", pid),
                  fmt::format("{} (a) b) S 1 2 3 0 -1 0 8 0 9 0 {} {} 0 0\n", pid, user, system));
  };
  write_stat(12, 30, 4);
  write_stat(13, 30, 4);
  const auto before = cpu_ticks_of(files(), {12, 13, 14});
  EXPECT_EQ(before, (ByProcess{{12, 34}, {13, 34}}));
  write_stat(13, 30, 5);
  write_stat(14, 9, 9);
  EXPECT_EQ(count_that_ran(before, cpu_ticks_of(files(), {12, 13, 14})), 1U);
}

TEST(NumaFaults, AHogNeedsANodeOrAJob) {
  const auto check = find_kind("numa.load")->check;
  EXPECT_FALSE(check(fault_of("numa.load")));
  EXPECT_TRUE(check(fault_of("numa.load", {{"numa_node", "0"}})));
  EXPECT_FALSE(check(fault_of("numa.load", {{"numa_node", "0"}, {"threads", "0"}})));
  EXPECT_FALSE(check(fault_of("numa.load", {{"numa_node", "0"}, {"size", "1MiB"}})));
}

}  // namespace
}  // namespace backstay::chaos::numa
