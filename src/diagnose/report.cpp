#include <algorithm>

#include "base/text.h"
#include "correlate/views.h"
#include "diagnose/attributes.h"
#include "diagnose/views.h"
#include "logs/header.h"
#include "logs/job_prefix.h"

namespace backstay {
namespace {

// What fits one screen.
struct Limits {
  std::size_t chapter_lines = 2;
  std::size_t fault_lines = 3;
  std::size_t signatures = 3;
  std::size_t other_incidents = 5;
  std::size_t notices = 4;
  std::size_t host_list_bytes = 60;
  bool all = false;
};
constexpr Limits kNoLimits{1000, 1000, 1000, 1000, 1000, 100'000, true};

std::string when(const Incident& incident) {
  return incident.start ? format_time(std::chrono::floor<std::chrono::seconds>(*incident.start))
                        : "time unknown";
}

std::string_view hardware_of(const Incident& incident) {
  if (!incident.hardware) return "hardware or software";
  return *incident.hardware ? "hardware" : "not hardware";
}

// The host and the time are shown elsewhere, and would push the message off the screen.
std::string_view without_header(std::string_view text) {
  Header header;
  const JobLine job = peel_prefixes(text);
  return trim(job.is_marked ? job.message : parse_header(text, {}, header) ? header.message : text);
}

void write_citations(Page& page, std::string_view label, const std::vector<Evidence>& evidence,
                     std::size_t limit, bool all) {
  for (const Evidence& item : std::span(evidence).first(std::min(limit, evidence.size()))) {
    std::string host = item.host.empty() || contains(item.file, item.host) ? "" : item.host + ", ";
    if (item.rank) host += fmt::format("rank {}, ", *item.rank);
    const std::string count = item.count > 1 ? fmt::format(" x{}", with_commas(item.count)) : "";
    const std::string meaning = item.glyph.empty() ? "" : fmt::format(" ({}{})", item.glyph, count);
    page.field(std::exchange(label, ""),
               fmt::format("{}{}:{}{}", host, item.file == "-" ? "stdin" : item.file, item.line, meaning));
    const bool in_full = &item == &evidence.front() || all;
    // A job's lines are long, and often say what matters last.
    page.quote(item.note.empty() ? without_header(item.text) : item.note,
               in_full && item.glyph.starts_with("job.") ? 4 : 1);
    for (std::size_t i = 0; in_full && i < std::min<std::size_t>(item.more.size(), limit + 1); ++i)
      page.quote(item.more[i].message);
  }
}

void write_evidence(Page& page, const Incident& incident, const Limits& limits) {
  std::vector<Evidence> chapter;
  std::vector<Evidence> others;
  for (const Evidence& item : incident.evidence) {
    if (item.kind == Evidence::Kind::kChapter) chapter.push_back(item);
    if (item.kind == Evidence::Kind::kFault || item.kind == Evidence::Kind::kClue ||
        (item.kind == Evidence::Kind::kVictim ? limits.all || others.size() < 2 : incident.affected.empty()))
      others.push_back(item);
  }
  if (!chapter.empty()) {
    page.field(
        incident.survivors.size() == 1 ? "Survivor" : "Survivors",
        fmt::format("{} logged one more chapter:", some_hosts(incident.survivors, limits.host_list_bytes)),
        Style::kCaution);
    write_citations(page, "", chapter, limits.chapter_lines, limits.all);
  }
  write_citations(page, "Evidence", others, limits.fault_lines - (chapter.empty() ? 0 : 2), limits.all);
}

void write_signatures(Page& page, const Incident& incident, const Limits& limits) {
  std::string_view label = "Stories";
  const auto add = [&](const std::vector<std::string>& hosts, const std::string& story) {
    page.field(std::exchange(label, ""), fmt::format("{}: {}  ({})", counted(hosts.size(), "host"), story,
                                                     some_hosts(hosts, limits.host_list_bytes / 2)));
  };
  const auto shown = std::min(limits.signatures, incident.signatures.size());
  for (const Signature& signature : std::span(incident.signatures).first(shown)) {
    auto names = signature.glyphs;
    for (std::string& name : names) name = contains(name, " ") ? "an unknown line" : name;
    names.erase(std::ranges::unique(names).begin(), names.end());
    add(signature.hosts, join(names, " > "));
  }
  if (shown < incident.signatures.size())
    page.field("", fmt::format("and {} more", incident.signatures.size() - shown));
  if (!incident.silent.empty()) add(incident.silent, "silent, logs just stop");
}

void write_jobs(Page& page, const Incident& incident) {
  if (incident.jobs.empty()) return;
  std::vector<std::string> where;
  if (!incident.host.empty()) where.push_back("host " + incident.host);
  if (incident.rank) where.push_back(fmt::format("rank {}", *incident.rank));
  if (!incident.component.empty()) where.push_back(incident.component);
  if (!where.empty()) page.field("Where", join(where, ", "), Style::kBold);
  if (incident.jobs.size() == 1 && !incident.jobs.front().victim_ranks.empty())
    page.field("Victims", incident.jobs.front().effect);
}

void write_incident(Page& page, const Incident& incident, const Limits& limits) {
  page.blank_line();
  page.paragraph(
      fmt::format("{}: {}, {} confidence, {}{}", to_string(incident.category), hardware_of(incident),
                  to_string(incident.confidence), when(incident), incident.injected ? " [injected]" : ""),
      incident.hardware.value_or(false) ? Style::kAlarm : Style::kCaution);
  page.field("What", incident.what);
  if (!incident.cause.empty()) page.field("Cause", incident.cause, Style::kBold);
  write_jobs(page, incident);
  if (!incident.common_causes.empty()) {
    write_causes(page, incident.common_causes);
  } else if (incident.searched_for_common_cause) {
    page.field("Common", "No common cause among the attributes known.");
  }
  if (!incident.witnesses.empty()) page.field("Witnesses", join(incident.witnesses, ", "));
  if (incident.affected.size() + incident.silent.size() > 1 &&
      (incident.jobs.empty() || incident.searched_for_common_cause || limits.all))
    write_signatures(page, incident, limits);
  write_evidence(page, incident, limits);
  page.field("Next", incident.action, Style::kBold);
  std::string_view label = "Unknown";
  for (const auto& question : incident.undetermined) page.field(std::exchange(label, ""), question);
}

void write_others(Page& page, std::span<const Incident> others, const Limits& limits) {
  if (others.empty()) return;
  std::vector<std::vector<std::string>> rows{{"Also", "When", "What"}};
  for (const Incident& incident : others.first(std::min(others.size(), limits.other_incidents))) {
    rows.push_back({std::string(to_string(incident.category)), when(incident),
                    incident.jobs.empty() || incident.cause.empty() ? incident.what
                                                                    : incident.what + " " + incident.cause});
  }
  page.blank_line();
  page.table(rows);
  const auto hidden = others.size() + 1 - rows.size();
  page.paragraph(fmt::format("{}--all shows each in full.",
                             hidden > 0 ? fmt::format("And {} more. ", with_commas(hidden)) : ""),
                 Style::kFaint);
}

void write_notices(Page& page, const std::vector<Notice>& notices, const Limits& limits) {
  if (notices.empty()) return;
  std::vector<std::string> items;
  for (const Notice& notice : std::span(notices).first(std::min(notices.size(), limits.notices))) {
    items.push_back(
        fmt::format("{} x{} on {}", notice.glyph, with_commas(notice.count), counted(notice.hosts, "host")));
  }
  if (items.size() < notices.size())
    items.push_back(fmt::format("and {} more", notices.size() - items.size()));
  page.blank_line();
  page.paragraph(fmt::format("Seen, but no incident: {}.", join(items, ", ")), Style::kFaint);
}

}  // namespace

void write_report(Page& page, const Diagnosis& diagnosis, bool all) {
  const Limits limits = all ? kNoLimits : Limits();
  const auto& incidents = diagnosis.incidents;
  page.paragraph(fmt::format("Read {} from {}: {}.", counted(diagnosis.events, "event"),
                             counted(diagnosis.hosts, "host"),
                             incidents.empty() ? "no incident" : counted(incidents.size(), "incident")),
                 incidents.empty() && diagnosis.warnings.empty() ? Style::kGood : Style::kBold);
  if (incidents.empty()) {
    page.paragraph(
        "Nothing amounts to a known fault. That clears only what these logs cover; 'backstay glyphs' shows "
        "how "
        "each line was read.");
  }
  const std::size_t in_full = all ? incidents.size() : std::min<std::size_t>(incidents.size(), 1);
  for (const Incident& incident : std::span(incidents).first(in_full)) write_incident(page, incident, limits);
  write_others(page, std::span(incidents).subspan(in_full), limits);
  write_notices(page, diagnosis.notices, limits);
  if (!diagnosis.clock_adjustments.empty()) {
    page.paragraph(fmt::format("Times in {} were moved to align a wrong clock; --json lists each.",
                               counted(diagnosis.clock_adjustments.size(), "log")),
                   Style::kFaint);
  }
}

}  // namespace backstay
