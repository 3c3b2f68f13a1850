#include "os/numa_calls.h"

#include <linux/mempolicy.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <system_error>

namespace backstay {
namespace {

// Of processors or of nodes. No kernel can be built for more.
constexpr std::size_t kMaskBits = 8192;
using BitMask = std::array<std::uint64_t, kMaskBits / 64>;

BitMask mask_of(const std::set<std::uint64_t>& numbers) {
  BitMask mask{};
  for (const auto number : numbers) {
    if (number < kMaskBits) mask[number / 64] |= std::uint64_t{1} << (number % 64);
  }
  return mask;
}

std::string numa_call_error() { return std::generic_category().message(errno); }

// A zombie has no memory, which gives EINVAL.
bool process_has_ended() { return errno == ESRCH || errno == EINVAL; }

}  // namespace

std::size_t page_size_bytes() { return static_cast<std::size_t>(sysconf(_SC_PAGESIZE)); }

Result<std::vector<int>> nodes_of_pages(int pid, std::span<const std::uintptr_t> pages) {
  std::vector<int> nodes(pages.size(), -1);
  if (syscall(SYS_move_pages, pid, pages.size(), pages.data(), nullptr, nodes.data(), 0) < 0 &&
      !process_has_ended()) {
    return fail("cannot find the pages of process {}: {}", pid, numa_call_error());
  }
  return nodes;
}

Result<void> move_pages_to(int pid, std::span<const std::uintptr_t> pages, int node) {
  const std::vector<int> nodes(pages.size(), node);
  std::vector<int> statuses(pages.size());
  const auto left = syscall(SYS_move_pages, pid, pages.size(), pages.data(), nodes.data(), statuses.data(),
                            MPOL_MF_MOVE_ALL);
  if (left >= 0 || process_has_ended()) return {};
  return fail("cannot move pages of process {} to NUMA node {}: {}", pid, node, numa_call_error());
}

std::optional<std::set<std::uint64_t>> affinity_of(int thread) {
  BitMask mask{};
  const auto size_bytes = syscall(SYS_sched_getaffinity, thread, sizeof mask, mask.data());
  if (size_bytes < 0) return std::nullopt;
  std::set<std::uint64_t> cpus;
  for (std::size_t cpu = 0; cpu < static_cast<std::size_t>(size_bytes) * 8; ++cpu) {
    if (((mask[cpu / 64] >> (cpu % 64)) & 1U) != 0) cpus.insert(cpu);
  }
  return cpus;
}

Result<bool> set_affinity(int thread, const std::set<std::uint64_t>& cpus) {
  const auto mask = mask_of(cpus);
  if (syscall(SYS_sched_setaffinity, thread, sizeof mask, mask.data()) == 0) return true;
  if (errno == ESRCH || errno == EINVAL) return false;
  return fail("cannot set the affinity of thread {}: {}", thread, numa_call_error());
}

Result<std::span<std::uint64_t>> map_on_node(std::size_t size_bytes, std::uint64_t node) {
  void* start =
      mmap(nullptr, size_bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (start == MAP_FAILED) return fail("cannot map {} bytes: {}", size_bytes, numa_call_error());
  const auto mask = mask_of({node});
  if (syscall(SYS_mbind, start, size_bytes, MPOL_BIND, mask.data(), kMaskBits, 0) != 0) {
    const auto why = numa_call_error();
    munmap(start, size_bytes);
    return fail("cannot bind memory to NUMA node {}: {}", node, why);
  }
  return std::span(static_cast<std::uint64_t*>(start), size_bytes / sizeof(std::uint64_t));
}

}  // namespace backstay
