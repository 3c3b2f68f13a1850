#pragma once

#include <fmt/format.h>

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "diagnose/diagnosis.h"
#include "view/chart.h"
#include "view/html_page.h"

namespace backstay {

// The parts of the HTML report. Each is empty where it has nothing to show, and of bounded size.

// "Hardware fault: GPU off the bus on n3, rank 12"
std::string headline_of(const Incident& incident);
// The class that colours an incident.
std::string_view tone_of(const Incident& incident);
// What stands below the headline.
Html verdict_of(const Incident& incident);

Html jobs_of(const Incident& incident, const Diagnosis& diagnosis);
Html timeline_of(const Incident& incident);
// With no incident, it shows which hosts have logs.
Html fleet_map_of(const Incident* incident, const Diagnosis& diagnosis);
Html signatures_of(const Incident& incident);
Html rates_of(const Incident& incident);
Html evidence_of(const Incident& incident, const Diagnosis& diagnosis);
Html profiles_of(const Incident& incident);
Html host_lists_of(const Incident& incident, std::size_t most_bytes);
// Warnings, clock adjustments, and what was seen outside any incident.
Html notes_of(const Diagnosis& diagnosis);

// What those have in common.

inline constexpr std::size_t kMaxNameBytes = 100;
inline constexpr std::size_t kMaxTextBytes = 2000;

// The hosts that logged the fault itself, sorted. Where a job failed, `affected` also holds its victims.
std::vector<std::string> hosts_at_fault(const Incident& incident);
// The other hosts of the failed jobs, sorted.
std::vector<std::string> other_hosts_of_jobs(const Incident& incident);

// Where no cause was found, a victim's line is the best evidence, but must not look like the fault.
Evidence::Kind kind_of(const Evidence& item, const Incident& incident);

// "2026-03-03 10:00:00 UTC"
std::string readable_time(Time time);
// A name or a value from outside.
Html code(std::string_view name);
Html faint(const Html& content);
// "n[1-3] and 12 more"
Html hosts_in_brief(const std::vector<std::string>& hosts, std::size_t most_bytes);
// Nothing if all were shown.
Html and_more(std::size_t shown, std::size_t all, std::string_view noun);
// Empty for a line that no rule knows.
std::string meaning_of(std::string_view glyph, const Diagnosis& diagnosis);

template <typename T>
std::span<const T> at_most(const std::vector<T>& items, std::size_t most) {
  return std::span(items).first(std::min(items.size(), most));
}

}  // namespace backstay
