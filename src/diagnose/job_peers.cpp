// The peer that the other ranks' connection errors point at.

#include <algorithm>

#include "base/text.h"
#include "diagnose/job_verdict.h"

namespace backstay {
namespace {

// Ends are hosts, or addresses where their hosts are not known.
struct Link {
  std::string from;  // empty if not known
  std::string to;

  auto operator<=>(const Link&) const = default;
};
using Links = std::map<Link, const Note*>;

Links links_of(const JobCase& job, std::string_view glyph) {
  Links links;
  for (const Note* note : job.complaints) {
    const auto peer = note->text("peer");
    if (!note->is(glyph) || peer.empty() || peer.starts_with("127.") || peer == "localhost") continue;
    const std::string host = job.layout.host_of_peer(peer);
    Link link{job.layout.process_of(*note).host, host.empty() ? std::string(peer) : host};
    if (link.from != link.to) links.try_emplace(std::move(link), note);
  }
  return links;
}

std::set<std::string> complaining_hosts(const JobCase& job) {
  std::set<std::string> hosts;
  for (const Note* note : job.complaints) hosts.insert(job.layout.process_of(*note).host);
  return hosts;
}

void point_at(const std::string& end, const JobCase& job, JobVerdict& verdict) {
  if (job.layout.host_of_peer(end).empty()) {
    verdict.undetermined.push_back(fmt::format(
        "Which host has the address {}. NCCL_DEBUG=INFO prints each host's; so does a column in --inventory.",
        end));
  } else {
    verdict.blame({{.host = end}});
    verdict.confidence = Confidence::kMedium;
  }
}

// The end that nearly all links have, and how many others it has them with.
std::pair<std::string, std::size_t> common_end(const Links& links) {
  std::map<std::string, std::set<std::string>> others;
  std::map<std::string, std::size_t> counts;
  for (const auto& [link, note] : links) {
    others[link.to].insert(link.from);
    ++counts[link.to];
    if (link.from.empty()) continue;
    others[link.from].insert(link.to);
    ++counts[link.from];
  }
  const auto most =
      std::ranges::max_element(others, {}, [](const auto& entry) { return entry.second.size(); });
  const auto is_rival = [&](const auto& entry) {
    return entry.first != most->first && entry.second.size() == most->second.size();
  };
  if (std::ranges::any_of(others, is_rival) || counts[most->first] * 3 < links.size() * 2) return {};
  return {most->first, most->second.size()};
}

// For errors whose hosts are not known.
std::size_t count_reporters(const JobCase& job) {
  std::set<std::pair<std::optional<std::uint32_t>, std::optional<std::uint32_t>>> reporters;
  for (const Note* note : job.complaints) {
    if (note->is("job.net.retry_exceeded")) reporters.emplace(note->remark->job.task, note->remark->job.rank);
  }
  return reporters.size();
}

// Either end of a link may be at fault, and a dead peer looks the same as a dead cable.
JobVerdict judge_retries(const Links& links, const JobCase& job) {
  JobVerdict verdict = verdict_from(JobVerdict::Basis::kSuspect, *links.begin()->second);
  const auto [end, others] = common_end(links);
  if (end.empty() || (links.size() == 1 && count_reporters(job) < 2)) {
    const Link& link = links.begin()->first;
    verdict.basis = JobVerdict::Basis::kSymptoms;
    if (links.size() <= 2) verdict.suspects = {{.host = link.from}, {.host = link.to}};
    verdict.finding +=
        links.size() <= 2
            ? fmt::format(", between {} and {}", link.from.empty() ? "a host" : link.from, link.to)
            : fmt::format(", on {} with no end in common", counted(links.size(), "link"));
    verdict.undetermined = {
        "Which end, cable or switch is at fault. The hosts' kernel logs, ibqueryerrors and the subnet "
        "manager's log would say."};
    return verdict;
  }
  verdict.evidence.clear();
  for (const auto& [link, note] : links) {
    if ((link.from == end || link.to == end) && verdict.evidence.size() < 3) verdict.evidence.push_back(note);
  }
  verdict.finding =
      fmt::format("RDMA transfers went unacknowledged, and the errors have {} as their common end", end);
  point_at(end, job, verdict);
  if (others > 1 && complaining_hosts(job).contains(end)) {
    verdict.hardware = true;
    verdict.undetermined.emplace_back(
        "Whether its adapter, cable or switch port is at fault. ibqueryerrors and iblinkinfo would say.");
  } else {
    verdict.undetermined.push_back(
        fmt::format("Whether {} lost its link or died. Its kernel log and its BMC's would say.", end));
  }
  return verdict;
}

// A victim closes its connections too, so the culprit is the peer that lost no one itself.
std::optional<JobVerdict> judge_closed(const Links& links, const JobCase& job) {
  const auto victims = complaining_hosts(job);
  std::map<std::string, const Note*> peers;
  for (const auto& [link, note] : links) {
    if (!victims.contains(link.to)) peers.try_emplace(link.to, note);
  }
  if (peers.size() != 1 || job.layout.host_of_peer(peers.begin()->first).empty()) return std::nullopt;
  const auto& [peer, note] = *peers.begin();
  JobVerdict verdict = verdict_from(JobVerdict::Basis::kSuspect, *note);
  verdict.finding =
      fmt::format("other ranks lost their connections to {}, which reported no such loss itself", peer);
  verdict.action =
      fmt::format("Read the job's output and the kernel log on {}: a process there ended first.", peer);
  verdict.undetermined = {"Why it ended."};
  point_at(peer, job, verdict);
  return verdict;
}

}  // namespace

std::optional<JobVerdict> judge_peers(const JobCase& job) {
  if (const Links links = links_of(job, "job.net.retry_exceeded"); !links.empty())
    return judge_retries(links, job);
  return judge_closed(links_of(job, "job.peer.lost"), job);
}

}  // namespace backstay
