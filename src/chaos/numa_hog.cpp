#include "chaos/numa_hog.h"

#include <algorithm>
#include <atomic>
#include <bit>
#include <thread>
#include <utility>

#include "base/text.h"
#include "chaos/numa_harm.h"
#include "chaos/processes.h"
#include "os/cgroups.h"
#include "os/durable_file.h"
#include "os/numa_calls.h"

namespace backstay::chaos::numa {
namespace {

constexpr std::uint64_t kStepBytes = 8 << 20;
constexpr std::size_t kWordsInMebibyte = (1 << 20) / sizeof(std::uint64_t);
constexpr std::size_t kWordsInCacheLine = 8;
constexpr std::chrono::milliseconds kBetweenCounts{500};

// All but the first two arguments.
std::vector<std::uint64_t> hog_numbers(std::span<const std::string> arguments) {
  std::vector<std::uint64_t> numbers;
  for (std::size_t i = 2; i < arguments.size(); ++i) {
    if (const auto number = parse_u64(arguments[i])) numbers.push_back(*number);
  }
  return numbers;
}

Result<void> volunteer_for_oom() { return carry_out(write_op("/proc/self/oom_score_adj", "1000")); }

void touch(std::span<std::uint64_t> words, std::size_t stride) {
  volatile std::uint64_t* const memory = words.data();
  for (std::size_t i = 0; i < words.size(); i += stride) memory[i] = memory[i] + 1;
}

// Looks before each step, since others allocate too. At a cgroup's limit the OOM killer may take the whole
// group.
Result<std::uint64_t> take_step(const SystemFiles& files, std::uint64_t node, std::uint64_t leave_bytes) {
  const auto spare = spare_bytes(files, node);
  if (!spare) return fail(spare.error());
  if (*spare < leave_bytes + kStepBytes) return 0;
  if (const auto room = cgroup_room_bytes(files); room && *room < 16 * kStepBytes) return 0;
  const auto memory = map_on_node(kStepBytes, node);
  if (!memory) return fail(memory.error());
  touch(*memory, page_size_bytes() / sizeof(std::uint64_t));
  return kStepBytes;
}

Result<std::uint64_t> grow(std::uint64_t node, std::uint64_t leave_bytes, std::uint64_t most_bytes) {
  std::uint64_t taken = 0;
  while (most_bytes == 0 || taken + kStepBytes <= most_bytes) {
    const auto step = take_step(SystemFiles(), node, leave_bytes);
    if (!step) return fail(step.error());
    if (*step == 0) break;
    taken += *step;
  }
  return taken;
}

// A walk of their pages slows the victims by itself. So there is one only when the node has had a miss, and
// it gets only a part of the time.
[[noreturn]] void keep_counting_displaced(const std::string& scratch, std::string_view victims,
                                          std::uint64_t node, const Displacement& before) {
  const SystemFiles files;
  std::uint64_t most = 0;
  for (NodeMisses last = before.node;; std::this_thread::sleep_for(kBetweenCounts)) {
    if (misses_of(files, node).value_or(last) == last) continue;
    const auto start = std::chrono::steady_clock::now();
    const auto now = displacement_of(files, still_running(victims), node).value_or(before);
    const auto took = std::chrono::steady_clock::now() - start;
    last = now.node;
    most = std::max(most, pages_displaced(before, now));
    std::ignore = write_durably(scratch + "/hits", std::to_string(most));
    std::this_thread::sleep_for(4 * took);
  }
}

// What a victim did before the load was at work does not count.
[[noreturn]] void keep_counting_loaded(const std::string& scratch, std::string_view victims,
                                       const std::atomic<std::uint64_t>& carried) {
  while (carried == 0) std::this_thread::sleep_for(kBetweenCounts / 10);
  const auto before = cpu_ticks_of(SystemFiles(), still_running(victims));
  std::uint64_t most = 0;
  for (std::uint64_t last = carried;; std::this_thread::sleep_for(kBetweenCounts)) {
    if (carried == last) continue;
    last = carried;
    most = std::max(most, count_that_ran(before, cpu_ticks_of(SystemFiles(), still_running(victims))));
    std::ignore = write_durably(scratch + "/hits", std::to_string(most));
    std::ignore = write_durably(scratch + "/carried", std::to_string(last));
  }
}

// Counts a mebibyte only if the kernel says that it lies on that node.
[[noreturn]] void sweep(std::span<std::uint64_t> words, std::uint64_t node,
                        std::atomic<std::uint64_t>& carried) {
  while (true) {
    for (std::size_t first = 0; first + kWordsInMebibyte <= words.size(); first += kWordsInMebibyte) {
      touch(words.subspan(first, kWordsInMebibyte), kWordsInCacheLine);
      const auto address = std::bit_cast<std::uintptr_t>(&words[first]);
      const auto nodes = nodes_of_pages(0, {&address, 1});
      if (nodes && std::cmp_equal(nodes->front(), node)) ++carried;
    }
  }
}

}  // namespace

Result<void> fill_node(std::span<const std::string> arguments) {
  const auto numbers = hog_numbers(arguments);
  if (numbers.size() != 3) return fail("numa.fill takes a folder, processes and 3 numbers");
  const auto node = numbers[0];
  const auto before = volunteer_for_oom().and_then(
      [&] { return displacement_of(SystemFiles(), still_running(arguments[1]), node); });
  if (!before) return fail(before.error());
  const auto taken = grow(node, numbers[1], numbers[2]);
  if (!taken) return fail(taken.error());
  if (*taken == 0)
    return fail("the hog could take nothing of NUMA node {}: it or our cgroup is too full", node);
  if (auto noted = write_durably(arguments[0] + "/taken", std::to_string(*taken)); !noted) return noted;
  keep_counting_displaced(arguments[0], arguments[1], node, *before);
}

Hits count_pushed_off(const std::string& scratch, std::string_view node) {
  const SystemFiles files;
  const auto taken = files.count(scratch + "/taken");
  return {files.count(scratch + "/hits").value_or(0), "pages of the job turned away or read again",
          taken ? fmt::format("The hog took {} of NUMA node {}.", mebibytes(*taken), node)
                : "The hog had not finished growing."};
}

Result<void> load_link(std::span<const std::string> arguments) {
  const auto numbers = hog_numbers(arguments);
  if (numbers.size() != 4 || numbers[2] == 0)
    return fail("numa.load takes a folder, processes and 4 numbers");
  const auto node = numbers[0];
  const auto cpus = numbers_in(SystemFiles().text(node_file(numbers[1], "cpulist")).value_or(""));
  // We may have been started pinned, as under srun.
  if (!set_affinity(0, cpus).value_or(false))
    return fail("this process may not run on any processor of NUMA node {}", numbers[1]);
  const auto memory = volunteer_for_oom().and_then([&] { return map_on_node(numbers[3], node); });
  if (!memory) return fail(memory.error());
  const auto share = memory->size() / kWordsInMebibyte / numbers[2] * kWordsInMebibyte;
  std::atomic<std::uint64_t> carried = 0;
  for (std::size_t i = 0; i < numbers[2]; ++i) {
    std::thread(sweep, memory->subspan(i * share, share), node, std::ref(carried)).detach();
  }
  keep_counting_loaded(arguments[0], arguments[1], carried);
}

Hits count_loaded(const std::string& scratch, std::string_view node) {
  const SystemFiles files;
  return {files.count(scratch + "/hits").value_or(0), "processes that ran with memory on the loaded node",
          fmt::format("The load rewrote {} MiB of NUMA node {}.",
                      with_commas(files.count(scratch + "/carried").value_or(0)), node)};
}

}  // namespace backstay::chaos::numa
