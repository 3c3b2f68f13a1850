#include "diagnose/jobs.h"

#include <algorithm>

#include "base/text.h"
#include "diagnose/job_incident.h"
#include "diagnose/job_suspects.h"

namespace backstay {
namespace {

// Each is compared with every fault of the fleet.
constexpr std::size_t kMaxFailures = 2000;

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
  const auto failures = find_job_failures(streams);
  if (failures.empty()) return;
  if (failures.size() > kMaxFailures) {
    diagnosis.warnings.push_back(fmt::format("the logs tell of {}; only the last {} were judged",
                                             counted(failures.size(), "failed job"),
                                             with_commas(kMaxFailures)));
  }
  const HostNames names = host_names(stories, inventory);
  auto& incidents = diagnosis.incidents;
  std::map<std::size_t, std::size_t> absorbed_by;
  std::set<std::string> hosts;
  for (const JobFailure& failure : std::span(failures).last(std::min(failures.size(), kMaxFailures))) {
    const JobCase job(failure, names);
    hosts.insert(job.layout.hosts().begin(), job.layout.hosts().end());
    JobVerdict verdict = judge_job(job, catalog);
    const HostFaults faults = find_host_faults(job, verdict, groups, stories);
    if (faults.cause) {
      add_job(job, verdict, *faults.cause, incidents[faults.cause->group]);
    } else {
      blame_stopped_host(job, stories, verdict);
      incidents.push_back(make_job_incident(job, verdict));
    }
    for (const HostFault& echo : faults.echoes)
      absorbed_by.try_emplace(echo.group, faults.cause ? faults.cause->group : incidents.size() - 1);
  }
  std::erase_if(absorbed_by, [&](const auto& entry) { return !incidents[entry.first].jobs.empty(); });
  for (const auto& [echo, cause] : absorbed_by) absorb(incidents[echo], incidents[cause]);
  for (auto entry = absorbed_by.rbegin(); entry != absorbed_by.rend(); ++entry)
    incidents.erase(incidents.begin() + static_cast<std::ptrdiff_t>(entry->first));
  join_by_shared_host(incidents, streams, names);
  diagnosis.hosts = count_hosts(stories, streams, std::move(hosts));
}

}  // namespace backstay
