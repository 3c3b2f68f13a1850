#include "diagnose/wording.h"

#include <algorithm>

#include "base/text.h"
#include "correlate/views.h"
#include "diagnose/attributes.h"

namespace backstay {
namespace {

using Kind = Group::Kind;

// "a GPU fell off the PCIe bus (Xid 79, 0000:4c:00)"
std::string fault_of(const Episode& episode, std::string_view component) {
  std::vector<std::string> details;
  const auto coded = std::ranges::find_if(episode.events, [&](const Event* event) {
    return &event->glyph() == episode.glyph && !event->burst->code.empty();
  });
  if (coded != episode.events.end()) details.push_back((*coded)->burst->code);
  if (!component.empty()) details.emplace_back(component);
  return details.empty() ? episode.glyph->summary
                         : fmt::format("{} ({})", episode.glyph->summary, join(details, ", "));
}

// Without the records that name no host, which sort first.
std::size_t fleet_size(const Findings& findings) {
  return std::max(findings.stories.size() - (findings.stories.front().host.empty() ? 1 : 0),
                  findings.failed_hosts);
}

std::string how_fast(const Incident& incident) {
  if (!incident.start) return "";
  const Duration width = *incident.end - *incident.start;
  if (width < std::chrono::seconds(1)) return " in the same second";
  return (width <= std::chrono::minutes(2) ? " within " : " over ") + format_duration(width);
}

std::string what_happened_on_one_host(const Group& group, const Incident& incident) {
  const std::string fault = fault_of(group.lead(), incident.component);
  std::string what =
      incident.host.empty() ? sentence(fault) : fmt::format("On {}, {}.", incident.host, fault);
  std::uint64_t count = 0;
  for (const Episode& episode : group.episodes) {
    for (const Event* event : episode.events) count += &event->glyph() == episode.glyph ? event->count : 0;
  }
  if (!group.lead().lead->is_fault() && count > 1)
    return what + fmt::format(" It was logged {}.", counted(count, "time"));
  if (group.episodes.size() == 1) return what;
  return what + fmt::format(" It happened {}{}.", counted(group.episodes.size(), "time"), how_fast(incident));
}

std::string what_happened(const Findings& findings, const Incident& incident) {
  const Group& group = findings.group;
  if (findings.failed_hosts == 1 && !group.episodes.empty())
    return what_happened_on_one_host(group, incident);
  const std::string hosts =
      fmt::format("{} of {}", with_commas(findings.failed_hosts), counted(fleet_size(findings), "host"));
  // Their time is that of the asking.
  if (incident.glyph == "host.unreachable")
    return fmt::format("{} did not answer when their logs were collected.", hosts);
  if (!group.silent.empty() && group.is_mostly_silent())
    return fmt::format("The logs of {} stop together, while the others' go on.", hosts);
  if (group.episodes.empty())
    return fmt::format("{} logged the same unknown error{}.", hosts, how_fast(incident));
  const char* verb = group.kind == Kind::kCoincidence ? "logged the same warning" : "failed";
  return fmt::format("{} {}{}: {}.", hosts, verb, how_fast(incident), group.typical().glyph->summary);
}

std::string likely_cause(const Findings& findings, const Incident& incident) {
  const Group& group = findings.group;
  if (findings.failed_hosts > 1 && !group.episodes.empty() &&
      (group.lead().glyph != group.typical().glyph || group.is_mostly_silent())) {
    const Episode& lead = group.lead();
    std::set<std::string> hosts;
    for (const Episode& episode : group.episodes) {
      if (episode.glyph == lead.glyph) hosts.insert(findings.stories[episode.host].host);
    }
    return sentence(fmt::format("{}, logged only by {}", fault_of(lead, incident.component),
                                some_hosts({hosts.begin(), hosts.end()}, 40)));
  }
  if (findings.clues.chapters.empty()) return "";
  const Clue& clue = findings.clues.chapters.front();
  const std::string what = clue.event != nullptr
                               ? clue.event->glyph().summary
                               : fmt::format("a line that no rule knows, \"{}\"", clue.name.substr(0, 120));
  return fmt::format("The best clue is what {} alone logged as it failed: {}.",
                     findings.stories[clue.host].host, what);
}

std::string next_action(const Findings& findings, const Incident& incident) {
  const Group& group = findings.group;
  std::string own = group.episodes.empty() ? "" : group.lead().glyph->action;
  if (group.kind == Kind::kSilence)
    own = "Read the BMC logs of these hosts, and check their power feed and their path to the log server.";
  if (own.empty())
    own = "Find out what prints this line; if it is a fault, add a rule for it with --catalog.";
  if (findings.failed_hosts == 1 || (incident.hardware == false && incident.common_causes.empty()))
    return own;
  const bool is_facility = incident.category == Category::kPower || incident.category == Category::kCooling;
  const std::string chapter = incident.survivors.empty() ? "" : " Send the survivor's lines to the vendor.";
  if (incident.common_causes.empty()) {
    if (is_facility || group.episodes.empty() || group.kind == Kind::kUntimed) return own;
    return "So many hosts do not break at once by chance: before replacing parts, ask what they were all "
           "doing or given (a job, a roll-out, a feed)." +
           chapter;
  }
  const CommonCause& cause = incident.common_causes.front();
  const std::string where = to_string(cause.where);
  if (is_facility || group.episodes.empty()) return fmt::format("Start at {}. {}", where, own);
  const std::string at_risk = cause.total == cause.failed
                                  ? ""
                                  : fmt::format(" Keep jobs off the other {} that it covers.",
                                                counted(cause.total - cause.failed, "host"));
  return fmt::format(
      "Treat this as one fault, not {}: replace no parts yet. Find what changed with {}, stop any roll-out "
      "of it, and undo it on a few hosts to confirm.{}{}",
      with_commas(findings.failed_hosts), where, at_risk, chapter);
}

// A log that is full, or that dropped lines, is silent for an innocent reason.
std::vector<std::string> hosts_with_gaps(const std::vector<std::string>& names,
                                         const std::vector<Story>& stories) {
  std::vector<std::string> hosts;
  for (const Story& story : stories) {
    const auto has_gap = [](const Event& event) {
      return event.is("log.full") || event.is("log.cleared") || event.is("log.dropped");
    };
    if (std::ranges::any_of(story.events, has_gap) && std::ranges::binary_search(names, story.host))
      hosts.push_back(story.host);
  }
  return hosts;
}

void note_limits_of_search(const Findings& findings, const Incident& incident,
                           std::vector<std::string>& notes) {
  if (findings.group.no_common_cause_with_others)
    notes.emplace_back("Other hosts had this fault at other times; no common cause was found among them.");
  if (!incident.searched_for_common_cause) {
    if (findings.failed_hosts > 1)
      notes.push_back(fmt::format("What these hosts share: only the {} largest incidents were searched.",
                                  kMaxGroupsSearched));
    return;
  }
  if (findings.unlogged_taken_as_healthy) {
    notes.emplace_back(
        "Whether the hosts with no logs are healthy. They were counted so, since nearly all hosts with logs "
        "failed.");
  } else if (incident.common_causes.empty() && findings.failed_hosts >= fleet_size(findings)) {
    notes.emplace_back("What sets these hosts apart: all failed. Add the logs of some healthy hosts.");
  } else if (incident.common_causes.empty() && !findings.has_inventory) {
    notes.emplace_back(
        "What these hosts share: give --inventory with their firmware, rack, power and cooling.");
  }
  if (!incident.common_causes.empty() && !incident.common_causes.front().equivalent.empty()) {
    notes.emplace_back("Which of the equivalent attributes is to blame: they pick out the same hosts.");
  }
}

std::vector<std::string> open_questions(const Findings& findings, const Incident& incident) {
  const Group& group = findings.group;
  std::vector<std::string> notes;
  if (!group.episodes.empty() && group.lead().glyph->role == Role::kSymptom && incident.survivors.empty()) {
    notes.emplace_back(findings.failed_hosts > 1 ? "What set it off: no host logged more than the symptom. "
                                                   "Console logs or a crash dump may show it."
                                                 : "What set it off: only the symptom was logged. The BMC's "
                                                   "log, the console or a crash dump may show it.");
  }
  if (incident.witnesses == std::vector<std::string>{"pcie"}) {
    notes.emplace_back(
        "Whether the GPU failed, or is only switched off or removed: lspci is the one witness. Add the "
        "kernel's and the BMC's logs.");
  } else if (!incident.hardware && !group.episodes.empty() && incident.common_causes.empty()) {
    notes.emplace_back(kWhetherHardware);
  }
  if (!incident.start)
    notes.emplace_back("When: these logs carry no date. The kernel's do, from dmesg -T or journalctl -k.");
  if (group.kind == Kind::kSilence)
    notes.emplace_back("Whether these hosts died, or their logs were only collected earlier.");
  if (group.unheard > 0) {
    notes.push_back(
        fmt::format("Whether {} lived: no line follows the incident, but those logs are often that quiet. "
                    "Collect them again.",
                    counted(group.unheard, "other host")));
  }
  if (findings.age)
    notes.push_back(fmt::format("Whether this still matters: it is dated {} before the hosts' own logs end.",
                                format_duration(*findings.age)));
  note_limits_of_search(findings, incident, notes);
  if (const auto hosts =
          incident.silent.empty() ? incident.silent : hosts_with_gaps(incident.silent, findings.stories);
      !hosts.empty()) {
    notes.push_back(
        fmt::format("Whether {} really said nothing: a log there was full, cleared or rate-limited.",
                    some_hosts(hosts, 40)));
  }
  return notes;
}

}  // namespace

std::string sentence(std::string text) {
  if (!text.empty() && is_letter(text[0]) && !is_upper(text[0]))
    text[0] = static_cast<char>(text[0] - 'a' + 'A');
  return text.ends_with('.') ? text : text + ".";
}

void put_into_words(const Findings& findings, Incident& incident) {
  incident.what = what_happened(findings, incident);
  incident.cause = likely_cause(findings, incident);
  incident.action = next_action(findings, incident);
  incident.undetermined = open_questions(findings, incident);
}

std::string summary_of(const Incident& incident) {
  std::string summary = incident.what + (incident.cause.empty() ? "" : " " + incident.cause);
  if (incident.jobs.size() == 1 && !incident.jobs.front().victim_ranks.empty())
    summary += " " + incident.jobs.front().effect;
  if (!incident.searched_for_common_cause) return summary;
  if (incident.common_causes.empty())
    return summary + " They have no common cause among the attributes known.";
  const CommonCause& cause = incident.common_causes.front();
  return fmt::format("{} Common cause: {} ({} of {} failed).", summary, to_string(cause.where),
                     with_commas(cause.failed), with_commas(cause.total));
}

}  // namespace backstay
