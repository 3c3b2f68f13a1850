#include "diagnose/job_suspects.h"

#include <algorithm>

#include "base/text.h"
#include "diagnose/attributes.h"
#include "diagnose/job_incident.h"

namespace backstay {
namespace {

// A bad node is not ruled out: the verdict neither clears the hardware nor rests on a host's own logs. An
// injected failure says nothing against its host.
bool is_open(const Incident& incident) {
  return !incident.injected && incident.jobs.size() == 1 && incident.hardware != false &&
         incident.glyph.starts_with("job.");
}

// A host that the logs already point at is the only one that such a failure counts against.
std::vector<std::string> candidates_of(const Incident& incident) {
  return incident.host.empty() ? incident.jobs.front().hosts : std::vector{incident.host};
}

std::map<std::string, std::size_t> count_finished(const std::deque<JobStream>& streams,
                                                  const HostNames& names) {
  std::map<std::string, std::size_t> finished;
  for (const JobStream& stream : streams) {
    if (std::ranges::any_of(stream.notes, &Note::is_trouble) ||
        std::ranges::none_of(stream.notes, [](const Note& note) { return note.is("job.finished"); }))
      continue;
    std::set<std::string> hosts;
    for (const Note& note : stream.notes) {
      for (const auto& host : note.nodes()) hosts.insert(names.find(host));
    }
    for (const auto& host : hosts) ++finished[host];
    stream.expanded_lists.clear();
  }
  return finished;
}

// backstay run has judged each of them, with more to go by than a count.
bool are_announced_in_one_job(const std::vector<Incident*>& parts) {
  return std::ranges::all_of(parts, [&](const Incident* part) {
    return part->jobs.front().id == parts.front()->jobs.front().id &&
           std::ranges::count(part->evidence, "job.run.incident", &Evidence::glyph) > 0;
  });
}

Incident merge(const std::string& host, std::vector<Incident*> parts, std::size_t open) {
  // The one that says most speaks for them; of equals, the latest.
  std::ranges::stable_sort(parts, std::greater(), [](const Incident* part) {
    return std::tuple(part->category != Category::kUnknown, part->confidence, part->end);
  });
  Incident joined = *parts.front();
  const bool was_named = !joined.host.empty();
  joined.evidence.resize(std::min<std::size_t>(joined.evidence.size(), 1));
  for (Incident* part : std::span(parts).subspan(1)) {
    joined.jobs.push_back(part->jobs.front());
    if (part->start) joined.start = std::min(joined.start.value_or(Time::max()), *part->start);
    joined.end = std::max(joined.end, part->end);
    if (part->rank != joined.rank) joined.rank.reset();
    part->evidence.resize(std::min<std::size_t>(part->evidence.size(), 1));
    absorb(*part, joined);
  }
  std::vector<std::string> ids;
  for (const FailedJob& job : joined.jobs) {
    if (!job.id.empty() && ids.size() < 8) ids.push_back(job.id);
  }
  std::ranges::sort(ids);
  const bool are_all_named = ids.size() == parts.size();
  ids.erase(std::ranges::unique(ids).begin(), ids.end());
  joined.what = fmt::format("Jobs failed {}{}.", counted(parts.size(), "time"),
                            are_all_named ? " (" + join(ids, ", ") + ")" : "");
  const std::string share = parts.size() == open
                                ? "all of them"
                                : fmt::format("these {} of the {} unexplained failures", parts.size(), open);
  joined.cause = was_named ? fmt::format("{} is the host common to {}. {}", host, share, joined.cause)
                           : fmt::format("{} is the only host common to {}.", host, share);
  joined.host = host;
  joined.signatures.clear();
  joined.confidence = std::max(joined.confidence, parts.size() > 2 ? Confidence::kMedium : Confidence::kLow);
  if (joined.category != Category::kUnknown) return joined;
  joined.action = fmt::format(
      "Rerun without {0} (sbatch --exclude={0}), and read its kernel and BMC logs: backstay collect --hosts "
      "{0} gathers them.",
      host);
  joined.undetermined = {fmt::format("What is wrong with {}, or whether it is only there by chance.", host)};
  return joined;
}

}  // namespace

void join_by_shared_host(std::vector<Incident>& incidents, const std::deque<JobStream>& streams,
                         const HostNames& names) {
  std::map<std::string, std::vector<Incident*>> by_host;

  std::size_t open = 0;
  for (Incident& incident : incidents) {
    if (!is_open(incident) || candidates_of(incident).empty()) continue;
    ++open;
    for (const auto& host : candidates_of(incident)) by_host[host].push_back(&incident);
  }
  if (open < 2) return;
  auto finished = count_finished(streams, names);
  const auto score = [&](const auto& entry) {
    return std::pair(entry.second.size(), -static_cast<std::int64_t>(finished[entry.first]));
  };
  const auto best = std::ranges::max_element(by_host, {}, score);
  const auto& [host, parts] = *best;
  if (parts.size() < 2 || parts.size() * 3 < open * 2 || finished[host] > parts.size()) return;
  if (are_announced_in_one_job(parts)) return;
  std::vector<std::string> rivals;
  for (const auto& entry : by_host) {
    if (score(entry) == score(*best)) rivals.push_back(entry.first);
  }
  const auto ran_elsewhere = [](const Incident* part) { return part->jobs.front().hosts.size() > 1; };
  if (rivals.size() == 1 && std::ranges::any_of(parts, ran_elsewhere)) {
    Incident joined = merge(host, parts, open);
    std::vector<Incident> kept{std::move(joined)};
    for (Incident& incident : incidents) {
      if (!std::ranges::binary_search(parts, &incident)) kept.push_back(std::move(incident));
    }
    incidents = std::move(kept);
    return;
  }
  for (Incident* part : parts) {
    if (rivals.size() > 1 && rivals.size() < part->jobs.front().hosts.size())
      part->undetermined.push_back(fmt::format("Whether one of {} is at fault: {} failed jobs share them.",
                                               some_hosts(rivals, 40), parts.size()));
  }
}

}  // namespace backstay
