#include "diagnose/html_parts.h"

#include <set>

#include "base/text.h"
#include "diagnose/attributes.h"

namespace backstay {

std::vector<std::string> hosts_at_fault(const Incident& incident) {
  if (incident.jobs.empty()) return incident.affected;
  if (!incident.host.empty()) return {incident.host};
  const bool is_of_hosts =
      incident.searched_for_common_cause ||
      std::ranges::any_of(incident.charts.tracks, [](const Track& track) { return track.hosts > 1; });
  return is_of_hosts ? incident.affected : std::vector<std::string>();
}

std::vector<std::string> other_hosts_of_jobs(const Incident& incident) {
  std::set<std::string> hosts(incident.affected.begin(), incident.affected.end());
  for (const FailedJob& job : incident.jobs) hosts.insert(job.hosts.begin(), job.hosts.end());
  for (const std::string& host : hosts_at_fault(incident)) hosts.erase(host);
  for (const std::string& host : incident.silent) hosts.erase(host);
  return {hosts.begin(), hosts.end()};
}

Evidence::Kind kind_of(const Evidence& item, const Incident& incident) {
  const bool has_only_victims = !incident.jobs.empty() && incident.category == Category::kUnknown &&
                                incident.host.empty() && !incident.rank;
  const auto is_victim = [&](const FailedJob& job) {
    return std::ranges::count(job.victim_ranks, item.rank) > 0;
  };
  return has_only_victims && std::ranges::any_of(incident.jobs, is_victim) ? Evidence::Kind::kVictim
                                                                           : item.kind;
}

std::string readable_time(Time time) {
  const std::string text = format_time(time);
  return fmt::format("{} {} UTC", text.substr(0, 10), text.substr(11, 8));
}

Html code(std::string_view name) { return Tag("code")(abridged(name, kMaxNameBytes)); }

Html faint(const Html& content) { return Tag("p", "faint")(content); }

Html hosts_in_brief(const std::vector<std::string>& hosts, std::size_t most_bytes) {
  return Tag("code")(abridged(some_hosts(hosts, most_bytes), most_bytes + kMaxNameBytes));
}

Html and_more(std::size_t shown, std::size_t all, std::string_view noun) {
  if (shown >= all) return {};
  return faint(
      fmt::format("And {}; --json lists them all.", counted(all - shown, fmt::format("more {}", noun))));
}

std::string meaning_of(std::string_view glyph, const Diagnosis& diagnosis) {
  const auto found = diagnosis.charts.meanings.find(glyph);
  return found == diagnosis.charts.meanings.end() ? "" : abridged(found->second, kMaxTextBytes);
}

}  // namespace backstay
