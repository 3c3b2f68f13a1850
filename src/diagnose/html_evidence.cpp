#include "base/hosts.h"
#include "base/text.h"
#include "diagnose/html_parts.h"

namespace backstay {
namespace {

constexpr std::size_t kMostAttributes = 40;
constexpr std::size_t kMostCitations = 40;
constexpr std::size_t kMostLines = 40;  // of one citation

struct Look {
  Mark mark;
  std::string_view tone;
  std::string_view label;
};

// In the order of Evidence::Kind.
constexpr std::array<Look, 5> kLooks{{{Mark::kFailed, "alarm", "fault"},
                                      {Mark::kKey, "key", "survivor's chapter"},
                                      {Mark::kOther, "caution", "clue"},
                                      {Mark::kSilent, "alarm", "silence"},
                                      {Mark::kVictim, "calm", "victim"}}};

Html quoted_line(std::uint64_t number, std::string_view text) {
  return Tag("div")(Tag("span", "line-number")(number == 0 ? "" : std::to_string(number)),
                    Tag("code")(abridged(text, kMaxTextBytes)));
}

Html quotation(const Evidence& item) {
  Html lines = item.text.empty() ? Html() : quoted_line(item.line, item.text);
  for (const RecordLine& line : at_most(item.more, kMostLines))
    lines += quoted_line(line.number, line.message);
  return lines.empty() ? Html() : Tag("div", "quote")(lines);
}

Html origin(const Evidence& item) {
  const std::string file = item.file == "-" ? "stdin" : abridged(item.file, kMaxTextBytes);
  Html parts = Tag("li")(Tag("code", "place")(item.line == 0 ? file : fmt::format("{}:{}", file, item.line)));
  if (!item.host.empty()) parts += Tag("li")("host ", code(item.host));
  if (item.rank) parts += Tag("li")(fmt::format("rank {}", *item.rank));
  if (item.time) parts += Tag("li")(readable_time(*item.time));
  if (item.count > 1) parts += Tag("li")(counted(item.count, "time"));
  return Tag("ul", "origin faint")(parts);
}

Html citation(const Evidence& item, const Incident& incident, const Diagnosis& diagnosis) {
  const Look& look = kLooks[static_cast<std::size_t>(kind_of(item, incident))];
  Html heading = Tag("span", "kind")(mark_icon(look.mark), look.label);
  if (!item.glyph.empty()) heading += Tag("b")(" ", code(item.glyph));
  std::string says =
      item.note.empty() ? meaning_of(item.glyph, diagnosis) : abridged(item.note, kMaxTextBytes);
  if (says.empty() && item.glyph.empty()) says = "a line that no rule knows";
  return Tag("li", fmt::format("citation {}", look.tone))(Tag("p")(heading, " ", Tag("span")(says)),
                                                          origin(item), quotation(item),
                                                          and_more(kMostLines, item.more.size(), "line"));
}

Html host_list(std::string_view title, const std::vector<std::string>& hosts, std::size_t most_bytes) {
  if (hosts.empty()) return {};
  // The list will be pasted into a shell, so it holds nothing but host names.
  auto names = hosts;
  const auto odd = std::erase_if(names, [](const std::string& name) { return !is_host_name(name); });
  const std::string list = join(compress_host_list(names), ",");
  const Html left_out =
      odd == 0 ? Html()
               : faint(fmt::format("Left out: {} that a shell might misread.", counted(odd, "name")));
  // Part of a list could be mistaken for all of it.
  const Html body = list.size() <= most_bytes ? Tag("p", "quote host-list")(Tag("code")(list))
                                              : faint("Too many to list here; --json has the failed hosts.");
  return Tag("details")(Tag("summary")(Tag("b")(counted(hosts.size(), "host")), " ", title), body, left_out);
}

}  // namespace

Html evidence_of(const Incident& incident, const Diagnosis& diagnosis) {
  if (incident.evidence.empty()) return {};
  Html items;
  for (const Evidence& item : at_most(incident.evidence, kMostCitations))
    items += citation(item, incident, diagnosis);
  Html content = Tag("ol", "stack")(items);
  return content += and_more(kMostCitations, incident.evidence.size(), "citation");
}

Html profiles_of(const Incident& incident) {
  Html content;
  for (const Profile& profile : incident.charts.profiles) {
    Html entries;
    for (const auto& [name, value] : at_most(profile.attributes, kMostAttributes))
      entries += Tag("div")(Tag("dt")(abridged(name, kMaxNameBytes)), Tag("dd")(code(value)));
    content += Tag("div", "profile")(
        Tag("p")(Tag("b")(code(profile.host)), incident.host.empty() ? ", a survivor" : ""),
        Tag("dl")(entries));
  }
  return content;
}

Html host_lists_of(const Incident& incident, std::size_t most_bytes) {
  const auto at_fault = hosts_at_fault(incident);
  const auto of_jobs = other_hosts_of_jobs(incident);
  if (at_fault.size() + of_jobs.size() + incident.silent.size() < 2) return {};
  Html content = faint("In the form that Slurm and pdsh take. One click selects a list.");
  return content += Tag("div")(
             host_list(incident.jobs.empty() ? "logged the incident" : "to look at", at_fault, most_bytes),
             host_list("logged an extra chapter", incident.survivors, most_bytes),
             host_list("fell silent", incident.silent, most_bytes),
             host_list(at_fault.empty() ? "ran the failed job" : "only ran the failed job", of_jobs,
                       most_bytes),
             host_list("at risk: covered by the common cause, but not failed", incident.charts.at_risk,
                       most_bytes));
}

}  // namespace backstay
