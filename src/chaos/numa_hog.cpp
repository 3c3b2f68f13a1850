#include "chaos/numa_hog.h"

#include <algorithm>
#include <atomic>
#include <bit>
#include <thread>
#include <utility>

#include "base/text.h"
#include "chaos/numa_machine.h"
#include "os/durable_file.h"
#include "os/numa_calls.h"

namespace backstay::chaos::numa {
namespace {

constexpr std::uint64_t kStepBytes = 8 << 20;
constexpr std::size_t kWordsInMebibyte = (1 << 20) / sizeof(std::uint64_t);
constexpr std::size_t kWordsInCacheLine = 8;

// All but the first argument.
std::vector<std::uint64_t> hog_numbers(std::span<const std::string> arguments) {
  std::vector<std::uint64_t> numbers;
  for (std::size_t i = 1; i < arguments.size(); ++i) {
    if (const auto number = parse_u64(arguments[i])) numbers.push_back(*number);
  }
  return numbers;
}

Result<void> volunteer_for_oom() { return carry_out(write_op("/proc/self/oom_score_adj", "1000")); }

void touch(std::span<std::uint64_t> words, std::size_t stride) {
  volatile std::uint64_t* const memory = words.data();
  for (std::size_t i = 0; i < words.size(); i += stride) memory[i] = memory[i] + 1;
}

// Allocations that were meant for the node and went to another, and pages that were evicted and needed again.
Result<std::uint64_t> misses_of(const SystemFiles& files, std::uint64_t node) {
  const auto text = files.text(node_file(node, "vmstat"));
  if (!text) return fail(text.error());
  const auto foreign = number_after(*text, "numa_foreign ");
  if (!foreign) return fail("{} has no numa_foreign", node_file(node, "vmstat"));
  return *foreign + number_after(*text, "workingset_refault_file ").value_or(0) +
         number_after(*text, "workingset_refault_anon ").value_or(0);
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
  if (numbers.size() != 3) return fail("numa.fill takes a folder and 3 numbers");
  const SystemFiles files;
  const auto before = volunteer_for_oom().and_then([&] { return misses_of(files, numbers[0]); });
  if (!before) return fail(before.error());
  if (auto noted = write_durably(arguments[0] + "/misses", std::to_string(*before)); !noted) return noted;
  std::uint64_t taken = 0;
  while (numbers[2] == 0 || taken + kStepBytes <= numbers[2]) {
    const auto step = take_step(files, numbers[0], numbers[1]);
    if (!step) return fail(step.error());
    if (*step == 0) break;
    taken += *step;
  }
  if (auto noted = write_durably(arguments[0] + "/taken", std::to_string(taken)); !noted) return noted;
  while (true) std::this_thread::sleep_for(std::chrono::hours(1));
}

Result<Hits> count_pushed_off(const std::string& scratch, std::uint64_t node) {
  const SystemFiles files;
  const auto now = misses_of(files, node);
  if (!now) return fail(now.error());
  const auto before = files.count(scratch + "/misses").value_or(*now);
  const auto taken = files.count(scratch + "/taken");
  return Hits{*now - std::min(*now, before), "pages turned away or read again",
              taken ? fmt::format("The hog took {} of NUMA node {}.", mebibytes(*taken), node)
                    : "The hog had not finished growing."};
}

Result<void> load_link(std::span<const std::string> arguments) {
  const auto numbers = hog_numbers(arguments);
  if (numbers.size() != 4 || numbers[2] == 0) return fail("numa.load takes a folder and 4 numbers");
  const auto node = numbers[0];
  const auto cpus = numbers_in(SystemFiles().text(node_file(numbers[1], "cpulist")).value_or(""));
  // We may have been started pinned, as under srun.
  if (!set_affinity(0, cpus))
    return fail("this process may not run on any processor of NUMA node {}", numbers[1]);
  const auto memory = volunteer_for_oom().and_then([&] { return map_on_node(numbers[3], node); });
  if (!memory) return fail(memory.error());
  const auto share = memory->size() / kWordsInMebibyte / numbers[2] * kWordsInMebibyte;
  std::atomic<std::uint64_t> carried = 0;
  for (std::size_t i = 0; i < numbers[2]; ++i) {
    std::thread(sweep, memory->subspan(i * share, share), node, std::ref(carried)).detach();
  }
  while (true) {
    std::this_thread::sleep_for(std::chrono::milliseconds(500));
    std::ignore = write_durably(arguments[0] + "/carried", std::to_string(carried));
  }
}

Hits count_carried(const std::string& scratch) {
  return {SystemFiles().count(scratch + "/carried").value_or(0), "MiB rewritten from another node", ""};
}

}  // namespace backstay::chaos::numa
