#include "chaos/holding.h"
#include "chaos/numa_cpusets.h"
#include "chaos/numa_machine.h"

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

TEST(NumaFaults, AHogNeedsANodeOrAJob) {
  const auto check = find_kind("numa.load")->check;
  EXPECT_FALSE(check(fault_of("numa.load")));
  EXPECT_TRUE(check(fault_of("numa.load", {{"numa_node", "0"}})));
  EXPECT_FALSE(check(fault_of("numa.load", {{"numa_node", "0"}, {"threads", "0"}})));
  EXPECT_FALSE(check(fault_of("numa.load", {{"numa_node", "0"}, {"size", "1MiB"}})));
}

}  // namespace
}  // namespace backstay::chaos::numa
