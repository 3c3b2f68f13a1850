#include "chaos/numa_remote.h"

#include <algorithm>
#include <functional>
#include <thread>

#include "base/text.h"
#include "chaos/numa_machine.h"
#include "chaos/processes.h"
#include "os/durable_file.h"
#include "os/files.h"
#include "os/numa_calls.h"

namespace backstay::chaos::numa {
namespace {

constexpr std::size_t kPagesAtOnce = 4096;
constexpr std::size_t kMostNoteBytes = 1 << 30;

// Neighbouring pages of a process that were on one node. In the file: "PID:START NODE ADDRESS PAGES".
struct PageRun {
  std::string process;
  int node = 0;
  std::uintptr_t start = 0;
  std::size_t pages = 0;
};

using Addresses = std::vector<std::uintptr_t>;

Addresses batch_of(const PageRun& run, std::size_t first) {
  Addresses pages(std::min(kPagesAtOnce, run.pages - first));
  const auto size_bytes = page_size_bytes();
  for (std::size_t i = 0; i < pages.size(); ++i) pages[i] = run.start + ((first + i) * size_bytes);
  return pages;
}

// Files' pages are left out: other programs share them. So are vast reservations that hold next to nothing,
// which would take hours to search.
std::vector<PageRun> own_mappings(int pid, const std::string& process) {
  std::map<std::uint64_t, std::uint64_t> resident_bytes;
  const auto placed = read_file(fmt::format("/proc/{}/numa_maps", pid)).value_or("");
  for (const auto line : split(placed, '\n')) {
    const auto start = parse_u64(line.substr(0, line.find(' ')), 16).value_or(0);
    for (const auto& [node, bytes] : health::numa::own_memory_in(line)) resident_bytes[start] += bytes;
  }
  std::vector<PageRun> mappings;
  const auto maps = read_file(fmt::format("/proc/{}/maps", pid)).value_or("");
  for (const auto line : split(maps, '\n')) {
    const auto ends = split(line.substr(0, line.find(' ')), '-');
    const auto start = parse_u64(ends.front(), 16).value_or(0);
    const auto size_bytes = parse_u64(ends.back(), 16).value_or(start) - start;
    if (size_bytes / 10'000 >= resident_bytes[start]) continue;
    mappings.push_back({.process = process, .start = start, .pages = size_bytes / page_size_bytes()});
  }
  return mappings;
}

Result<void> add_runs(int pid, const PageRun& mapping, int except_node, std::vector<PageRun>& runs) {
  int previous = -1;
  for (std::size_t first = 0; first < mapping.pages; first += kPagesAtOnce) {
    const auto pages = batch_of(mapping, first);
    const auto nodes = nodes_of_pages(pid, pages);
    if (!nodes) return fail(nodes.error());
    for (std::size_t i = 0; i < pages.size(); previous = (*nodes)[i++]) {
      const int node = (*nodes)[i];
      if (node < 0 || node == except_node) continue;
      if (node != previous) runs.push_back({mapping.process, node, pages[i], 0});
      ++runs.back().pages;
    }
  }
  return {};
}

// All is noted before any is moved, since processes share pages.
Result<std::vector<PageRun>> note_pages(const std::string& scratch, std::string_view processes,
                                        int except_node) {
  std::vector<PageRun> runs;
  for (const auto process : split(processes, ',')) {
    for (const int pid : still_running(process)) {
      for (const auto& mapping : own_mappings(pid, std::string(process))) {
        if (auto added = add_runs(pid, mapping, except_node, runs); !added) return fail(added.error());
      }
    }
  }
  std::string text;
  for (const auto& run : runs)
    text += fmt::format("{} {} {:x} {}\n", run.process, run.node, run.start, run.pages);
  if (text.size() > kMostNoteBytes)
    return fail("the job's pages are spread too finely over the nodes to note where each is; name a rank");
  return write_durably(scratch + "/pages", text).map([&] { return std::move(runs); });
}

Result<std::vector<PageRun>> runs_in(const std::string& text) {
  std::vector<PageRun> runs;
  for (const auto line : split(text, '\n')) {
    if (line.empty()) continue;
    const auto words = split(line, ' ');
    if (words.size() != 4) return fail("the note of the job's pages is damaged: \"{}\"", line);
    runs.push_back({std::string(words[0]), static_cast<int>(parse_u64(words[1]).value_or(0)),
                    parse_u64(words[2], 16).value_or(0), parse_u64(words[3]).value_or(0)});
  }
  return runs;
}

Result<Addresses> those_on(int pid, const Addresses& pages, int node) {
  return nodes_of_pages(pid, pages).map([&](const std::vector<int>& nodes) {
    Addresses found;
    for (std::size_t i = 0; i < pages.size(); ++i) {
      if (nodes[i] == node) found.push_back(pages[i]);
    }
    return found;
  });
}

enum class Way : std::uint8_t { kAway, kBack };

// Gives how many of the batch are then on the far node.
Result<std::size_t> move_batch(int pid, const Addresses& pages, int home, int far, Way way) {
  const auto chosen = those_on(pid, pages, way == Way::kAway ? home : far);
  if (!chosen) return fail(chosen.error());
  if (auto moved = move_pages_to(pid, *chosen, way == Way::kAway ? far : home); !moved)
    return fail(moved.error());
  return those_on(pid, pages, far).map([](const Addresses& found) { return found.size(); });
}

// `tell` hears how many pages it has left on the far node so far. On the way back, one failure keeps no other
// pages from their try.
Result<void> move_runs(const std::vector<PageRun>& runs, int far, Way way,
                       const std::function<void(std::uint64_t)>& tell) {
  std::uint64_t away = 0;
  Result<void> first_failure;
  for (const auto& run : runs) {
    for (const int pid : still_running(run.process)) {
      for (std::size_t first = 0; first < run.pages; first += kPagesAtOnce) {
        const auto count = move_batch(pid, batch_of(run, first), run.node, far, way);
        if (!count && way == Way::kAway) return fail(count.error());
        if (!count && first_failure) first_failure = fail(count.error());
        tell(away += count.value_or(0));
      }
    }
  }
  return first_failure;
}

}  // namespace

Result<void> hold_pages_away(std::span<const std::string> arguments) {
  const auto node = arguments.size() == 3 ? parse_u64(arguments[2]) : std::nullopt;
  if (!node) return fail("numa.move_pages takes a folder, processes and a node");
  const auto runs = note_pages(arguments[0], arguments[1], static_cast<int>(*node));
  if (!runs) return fail(runs.error());
  std::uint64_t most = 0;
  std::uint64_t told = 0;
  const auto tell = [&] {
    std::ignore = write_durably(arguments[0] + "/moved", std::to_string(told = most));
  };
  while (true) {
    const auto start = std::chrono::steady_clock::now();
    auto moved = move_runs(*runs, static_cast<int>(*node), Way::kAway, [&](std::uint64_t away) {
      most = std::max(most, away);
      if (most > told + (16 * kPagesAtOnce)) tell();
    });
    if (!moved) return moved;
    if (most > told) tell();
    // A search of the pages slows the job by itself, so it gets only a part of the time.
    std::this_thread::sleep_for(std::chrono::seconds(2) + (4 * (std::chrono::steady_clock::now() - start)));
  }
}

Result<void> return_pages(std::span<const std::string> arguments) {
  const auto node = arguments.size() == 2 ? parse_u64(arguments[1]) : std::nullopt;
  if (!node) return fail("numa.return_pages takes a folder and a node");
  const auto path = arguments[0] + "/pages";
  if (!SystemFiles().exists(path)) return {};
  const auto runs = read_file(path, kMostNoteBytes).and_then(runs_in);
  if (!runs) return fail(runs.error());
  std::uint64_t left = 0;
  // A page may be busy for a moment.
  for (int tries = 0; tries < 5; ++tries) {
    left = 0;
    auto moved =
        move_runs(*runs, static_cast<int>(*node), Way::kBack, [&](std::uint64_t away) { left = away; });
    if (!moved || left == 0) return moved;
  }
  return fail("{} could not be moved back from NUMA node {}; a device may have pinned them",
              counted(left, "page"), *node);
}

std::uint64_t pages_moved(const std::string& scratch) {
  return SystemFiles().count(scratch + "/moved").value_or(0);
}

}  // namespace backstay::chaos::numa
