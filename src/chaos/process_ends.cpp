#include "chaos/process_ends.h"

#include <functional>
#include <set>
#include <thread>

#include "base/text.h"
#include "os/deadline.h"

namespace backstay::chaos {
namespace {

constexpr std::chrono::seconds kToObey{2};
constexpr std::chrono::seconds kToDie{10};

// It looks again and again, since those that are ending may still start others.
Result<void> end_all(const std::function<bool(const ProcessEntry&)>& is_meant) {
  const Deadline polite(kToObey);
  const Deadline last(kToObey + kToDie);
  for (std::set<int> asked;; std::this_thread::sleep_for(std::chrono::milliseconds(20))) {
    auto left = process_table();
    std::erase_if(left,
                  [&](const ProcessEntry& one) { return one.pid == own_process_id() || !is_meant(one); });
    if (left.empty()) return {};
    if (last.passed()) return fail("process {} does not end", left.front().pid);
    for (const ProcessEntry& one : left) {
      if (polite.passed()) (void)send_signal(one.pid, "KILL");
      if (asked.insert(one.pid).second)
        (void)send_signal(one.pid, "TERM").and_then([&] { return send_signal(one.pid, "CONT"); });
    }
  }
}

}  // namespace

std::string id_of_process(const ProcessEntry& entry) { return fmt::format("{}:{}", entry.pid, entry.start); }

std::string id_of_process(int pid) {
  const auto entry = process_entry(pid);
  return entry ? id_of_process(*entry) : "";
}

Result<void> end_group(std::string_view leader_id) {
  const auto parts = split(leader_id, ':');
  const auto leader = static_cast<int>(parse_u64(parts.front()).value_or(0));
  const std::uint64_t start = parse_u64(parts.back()).value_or(0);
  // A pid is not used again while its group has members, so another process with it means that all are gone.
  if (const std::string now = id_of_process(leader); leader <= 1 || (!now.empty() && now != leader_id))
    return {};
  return end_all([&](const ProcessEntry& one) { return one.group == leader && one.start >= start; });
}

Result<void> end_tagged(std::string_view variable, const std::string& value) {
  const std::string tag = fmt::format("{}{}={}{}", '\0', variable, value, '\0');
  return end_all(
      [&](const ProcessEntry& one) { return contains('\0' + process_words(one.pid).environment, tag); });
}

}  // namespace backstay::chaos
