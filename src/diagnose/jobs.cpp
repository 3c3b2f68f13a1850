#include "diagnose/jobs.h"

#include <algorithm>

#include "base/text.h"
#include "base/words.h"
#include "diagnose/incident.h"
#include "diagnose/injections.h"
#include "diagnose/job_incident.h"
#include "diagnose/job_suspects.h"
#include "logs/job_paths.h"

namespace backstay {
namespace {

HostNames host_names(const std::vector<Story>& stories, const Inventory& inventory) {
  HostNames names;
  for (const Story& story : stories) names.add(story.host);
  for (const Attribute& attribute : inventory.attributes) {
    for (std::size_t row = 0; row < inventory.hosts.size(); ++row)
      names.add_address(attribute.values[row], inventory.hosts[row]);
  }
  return names;
}

void blame_stopped_host(const JobCase& job, const std::vector<Story>& stories, JobVerdict& verdict) {
  if (verdict.basis < JobVerdict::Basis::kSuspect) return;
  const Story* story = find_stopped_host(job, verdict, stories);
  if (story == nullptr || (!verdict.host.empty() && verdict.host != story->host)) return;
  verdict.finding += fmt::format("; {} went down then without a word, and booted again", story->host);
  verdict.basis = JobVerdict::Basis::kSuspect;
  verdict.host = story->host;
  verdict.category = Category::kUnknown;
  verdict.hardware.reset();
  verdict.confidence = Confidence::kMedium;
  verdict.action = fmt::format(
      "Keep jobs off {} and read its BMC's log (ipmitool sel elist) and its console.", story->host);
  verdict.undetermined = {
      "Why it went down: power, a processor or memory fault, or a panic that never reached the disk."};
}

// Any Python program can print these.
bool is_of_any_program(const Note& note) {
  const bool has_prefix = note.remark->job.rank || note.remark->job.task || note.remark->job.local_rank;
  return !has_prefix &&
         (note.glyph().name.starts_with("job.storage.") ||
          note.is_any({"job.exception", "job.host_oom", "job.limit", "job.library", "job.crash",
                       "job.signalled", "job.aftermath", "job.peer.lost", "job.comm.error"}));
}

// As against a daemon's traceback in a syslog, or in a log of its own among a host's.
bool is_a_jobs(const JobFailure& failure) {
  if (!failure.job.empty() ||
      !std::ranges::all_of(failure.notes, [](const Note* note) { return is_of_any_program(*note); }))
    return true;
  const Note& first = *failure.notes.front();
  if (first.stream->is_schedulers) return true;
  if (first.source->channel != Channel::kJob && !first.source->host.empty()) return false;
  const auto is_of_training = [&](const Note* note) {
    return note->stream == first.stream && !is_of_any_program(*note);
  };
  if (std::ranges::any_of(failure.before, is_of_training)) return true;
  const auto file = last_name(first.stream->path);
  const bool is_among_a_hosts =
      !first.stream->host.empty() && !contains(file, first.stream->host) && !first.stream->host_is_a_guess;
  return !(is_among_a_hosts || contains(first.stream->path, "var/log/")) || file.starts_with("train") ||
         is_plainly_a_jobs_name(file) || file.starts_with("std");
}

// The controller's log alone tells of a node, and of no job.
bool is_only_of_nodes(const JobFailure& failure) {
  return failure.job.empty() && std::ranges::all_of(failure.notes, [](const Note* note) {
           return note->stream->is_schedulers && !note->id("table");
         });
}

class Explainer {
 public:
  Explainer(const std::vector<Story>& stories, const std::vector<Group>& groups, const Catalog& catalog,
            Diagnosis& diagnosis)
      : stories_(stories),
        catalog_(catalog),
        groups_(groups),
        incidents_(diagnosis.incidents),
        zone_is_given_(diagnosis.zone_is_given) {
    for (std::size_t i = 0; i < groups.size(); ++i) incident_of_group_[i] = i;
    std::ranges::move(lone_warnings(groups, stories), std::back_inserter(groups_));
  }

  void explain(const JobCase& job) {
    JobVerdict verdict = judge_job(job, catalog_);
    const bool has_trouble = std::ranges::any_of(job.failure.notes, &Note::is_trouble);
    if (!has_trouble && verdict.basis == JobVerdict::Basis::kSymptoms) return;
    const HostFaults faults = find_host_faults(job, verdict, groups_, stories_, zone_is_given_);
    const std::size_t incident = faults.cause ? incident_of(faults.cause->group) : incidents_.size();
    if (faults.cause) {
      if (!is_only_of_nodes(job.failure)) add_job(job, verdict, *faults.cause, incidents_[incident]);
    } else {
      blame_stopped_host(job, stories_, verdict);
      Incident& added = incidents_.emplace_back(make_job_incident(job, verdict));
      mark_injected_job(stories_, added);
      if (is_only_of_nodes(job.failure)) {
        const auto lost = verdict.suspected_hosts();
        added.what = std::exchange(added.cause, {});
        if (verdict.glyph->name == "job.node_failure" && !lost.empty())
          added.what = fmt::format("The scheduler lost {}.", some_hosts({lost.begin(), lost.end()}));
        added.jobs.clear();
      }
    }
    for (const HostFault& echo : faults.echoes) absorbed_by_.try_emplace(incident_of(echo.group), incident);
  }

  void finish() {
    std::erase_if(absorbed_by_, [&](const auto& entry) { return !incidents_[entry.first].jobs.empty(); });
    for (const auto& [echo, cause] : absorbed_by_) absorb(incidents_[echo], incidents_[cause]);
    for (auto entry = absorbed_by_.rbegin(); entry != absorbed_by_.rend(); ++entry)
      incidents_.erase(incidents_.begin() + static_cast<std::ptrdiff_t>(entry->first));
  }

 private:
  // A lone warning has none until a job makes it one.
  std::size_t incident_of(std::size_t group) {
    const auto [entry, is_new] = incident_of_group_.try_emplace(group, incidents_.size());
    if (is_new) incidents_.push_back(make_incident(groups_[group], {}, stories_, nullptr));
    return entry->second;
  }

  const std::vector<Story>& stories_;
  const Catalog& catalog_;
  std::vector<Group> groups_;
  std::vector<Incident>& incidents_;
  bool zone_is_given_;
  std::map<std::size_t, std::size_t> incident_of_group_;
  std::map<std::size_t, std::size_t> absorbed_by_;
};

// A job's output that is named after the job is no host, and the hosts that it names are.
std::size_t count_hosts(const std::vector<Story>& stories, const std::deque<JobStream>& streams,
                        std::set<std::string> hosts) {
  std::set<std::string_view> job_paths;
  for (const JobStream& stream : streams) {
    hosts.insert(stream.host);
    if (stream.host.empty()) job_paths.insert(stream.path);
  }
  for (const Story& story : stories) {
    const auto is_own = [&](const Source& source) {
      return !source.host.empty() || !job_paths.contains(source.origin.path);
    };
    if (std::ranges::any_of(story.sources, is_own)) hosts.insert(story.host);
  }
  hosts.erase("");
  return std::max<std::size_t>(hosts.size(), 1);
}

}  // namespace

void add_job_failures(const std::vector<Story>& stories, const Inventory& inventory,
                      const std::vector<Group>& groups, const Catalog& catalog, Diagnosis& diagnosis) {
  const auto streams = gather_job_streams(stories);
  auto [failures, left_out] = find_job_failures(streams);
  std::erase_if(failures, std::not_fn(is_a_jobs));
  if (failures.empty()) return;
  if (left_out > 0) {
    diagnosis.warnings.push_back(
        fmt::format("only the last {} failures of jobs were judged, and {} older ones were not",
                    with_commas(kMaxJobFailures), with_commas(left_out)));
  }
  const HostNames names = host_names(stories, inventory);
  Explainer explainer(stories, groups, catalog, diagnosis);
  std::set<std::string> hosts;
  for (const JobFailure& failure : failures) {
    const JobCase job(failure, names);
    hosts.insert(job.layout.hosts().begin(), job.layout.hosts().end());
    explainer.explain(job);
  }
  explainer.finish();
  join_by_shared_host(diagnosis.incidents, streams, names);
  diagnosis.hosts = count_hosts(stories, streams, std::move(hosts));
}

}  // namespace backstay
