#include "collect/gaps.h"

#include <fmt/format.h>

#include <set>
#include <tuple>

#include "base/hosts.h"

namespace backstay {
namespace {

constexpr std::size_t kMaxRunsShown = 8;

std::string sentence_of(const HostNote::Entry& entry, const std::string& hosts, const std::string& names) {
  const std::string detail = entry.detail.empty() ? "" : fmt::format(" ({})", entry.detail);
  if (entry.kind == "reach") {
    if (entry.value == kUnreachable) return fmt::format("no answer by {} from {}{}", names, hosts, detail);
    if (entry.value == kRefused) return fmt::format("{} was refused by {}{}", names, hosts, detail);
    return fmt::format("could not ask {} by {}{}", hosts, names, detail);
  }
  if (entry.value == kCut) return fmt::format("{} from {} was cut off{}", names, hosts, detail);
  const char* why = "it failed";
  if (entry.value == kMissing) why = "not there";
  if (entry.value == kDenied) why = "not permitted";
  if (entry.value == kTimeout) why = "it hung";
  return fmt::format("could not get {} from {}: {}{}", names, hosts, why, detail);
}

}  // namespace

void doubt_own_network(HostNotes& notes, bool hosts_were_named) {
  std::vector<HostNote::Entry*> unanswered;
  for (auto& [host, note] : notes) {
    if (note.has("reach", "ssh", kOk) || note.has("reach", "ssh", kRefused)) return;
    for (HostNote::Entry& entry : note.entries) {
      if (entry.kind == "reach" && entry.name == "ssh" && entry.value == kUnreachable)
        unanswered.push_back(&entry);
    }
  }
  if (hosts_were_named && unanswered.size() == 1) return;
  for (HostNote::Entry* entry : unanswered) {
    entry->value = kUntested;
    entry->detail += "; no host answered, so the fault may be on this machine's side";
  }
}

std::vector<std::string> gaps_in(const HostNotes& notes) {
  struct Gap {
    const HostNote::Entry* example = nullptr;
    std::set<std::string> hosts;
  };
  std::map<std::tuple<bool, bool, std::string_view, std::string_view>, Gap> gaps;
  for (const auto& [host, note] : notes) {
    for (const HostNote::Entry& entry : note.entries) {
      if ((entry.kind != "reach" && entry.kind != "probe") || entry.value == kOk) continue;
      Gap& gap = gaps[{entry.kind != "reach", entry.value == kMissing, entry.value, entry.name}];
      if (gap.example == nullptr) gap.example = &entry;
      gap.hosts.insert(host);
    }
  }
  std::vector<std::string> sentences;
  for (auto next = gaps.begin(); next != gaps.end();) {
    const Gap& gap = next->second;
    std::vector<std::string> names;
    for (; next != gaps.end() && next->second.hosts == gap.hosts &&
           next->second.example->value == gap.example->value &&
           next->second.example->detail == gap.example->detail;
         ++next)
      names.push_back(next->second.example->name);
    sentences.push_back(
        sentence_of(*gap.example, host_list({gap.hosts.begin(), gap.hosts.end()}), join(names, ", ")));
  }
  return sentences;
}

std::string host_list(const std::vector<std::string>& hosts) {
  auto runs = compress_host_list(hosts);
  if (runs.size() <= kMaxRunsShown) return join(runs, ", ");
  runs.resize(kMaxRunsShown);
  return fmt::format("{} and others, {} in all", join(runs, ", "), with_commas(hosts.size()));
}

}  // namespace backstay
