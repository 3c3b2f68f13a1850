#include "diagnose/html_report.h"

#include "base/text.h"
#include "diagnose/html_gather.h"
#include "diagnose/html_parts.h"

namespace backstay {
namespace {

constexpr std::size_t kMaxHostListBytes = 64'000;
constexpr std::size_t kMaxOtherHostListBytes = 2'000;
// A second map of a larger fleet would only double the file.
constexpr std::size_t kMaxHostsMappedAgain = 2'000;

struct Section {
  std::string_view id;
  std::string_view title;
  Html content;
};

std::vector<Section> sections_of(const Incident& incident, const Diagnosis& diagnosis) {
  const auto place = static_cast<std::size_t>(&incident - diagnosis.incidents.data());
  const bool has_map = place == 0 || (place < kMaxIncidentsCharted && incident.searched_for_common_cause &&
                                      diagnosis.charts.hosts.size() <= kMaxHostsMappedAgain);
  std::vector<Section> sections{
      {"job", "Cause and victims", jobs_of(incident, diagnosis)},
      {"timeline", "Timeline", timeline_of(incident)},
      {"fleet", "Fleet map", has_map ? fleet_map_of(&incident, diagnosis) : Html()},
      {"signatures", "Signatures", signatures_of(incident)},
      {"rates", "Failure rates", rates_of(incident)},
      {"evidence", "Evidence", evidence_of(incident, diagnosis)},
      {"equipment", "Equipment", profiles_of(incident)},
      {"hosts", "Host lists",
       host_lists_of(incident, place == 0 ? kMaxHostListBytes : kMaxOtherHostListBytes)}};
  // Where one host failed, its own lines matter more than where it stands.
  if (!incident.host.empty())
    std::ranges::stable_partition(sections, [](const Section& section) { return section.id != "fleet"; });
  return sections;
}

Html other_incident(const Incident& incident, const Diagnosis& diagnosis) {
  Html body = verdict_of(incident);
  for (const Section& section : sections_of(incident, diagnosis)) {
    if (!section.content.empty()) body += Tag("section", "stack")(Tag("h3")(section.title), section.content);
  }
  return Tag("details", fmt::format("incident {}", tone_of(incident)))(
      Tag("summary")(Tag("b")(headline_of(incident)), " ",
                     Tag("span", "faint")(incident.start ? readable_time(*incident.start) : "time unknown")),
      Tag("div", "stack")(body));
}

Html other_incidents(const Diagnosis& diagnosis) {
  if (diagnosis.incidents.size() < 2) return {};
  const auto shown = at_most(diagnosis.incidents, kMaxIncidentsShown);
  Html list;
  for (const Incident& incident : shown.subspan(1)) list += other_incident(incident, diagnosis);
  Html content = faint("Nothing links these to the first incident. The most important come first.");
  content += Tag("div")(list);
  return content += and_more(shown.size(), diagnosis.incidents.size(), "incident");
}

Html verdict_card(const Diagnosis& diagnosis) {
  if (!diagnosis.incidents.empty()) {
    const Incident& incident = diagnosis.incidents.front();
    return Tag("section", fmt::format("card verdict stack {}", tone_of(incident)))
        .set("id", "verdict")(Tag("h1")(headline_of(incident)), verdict_of(incident));
  }
  const Html doubt = Tag("p")(fmt::format("Reading them gave {}, so something may have been missed: see ",
                                          counted(diagnosis.warnings.size(), "warning")),
                              Tag("a").link_to("notes")("Notes"), ".");
  return Tag("section", diagnosis.warnings.empty() ? "card verdict stack good" : "card verdict stack caution")
      .set("id", "verdict")(
          Tag("h1")("No incident found"),
          Tag("p", "lede")("Nothing amounts to a known fault. That clears only what these logs cover."),
          diagnosis.warnings.empty() ? Html() : doubt,
          faint(Tag("span")(code("backstay glyphs"), " shows how each line was read.")));
}

Html masthead(const Diagnosis& diagnosis, const std::vector<Section>& sections) {
  const std::size_t incidents = diagnosis.incidents.size();
  Html about = Tag("span", "faint")(
      fmt::format("{} from {}, {}{}", counted(diagnosis.events, "event"), counted(diagnosis.hosts, "host"),
                  incidents == 0 ? "no incident" : counted(incidents, "incident"),
                  diagnosis.warnings.empty() ? "" : ", " + counted(diagnosis.warnings.size(), "warning")));
  if (diagnosis.synthetic) about += Tag("span", "badge caution")("SYNTHETIC fleet");
  Html links;
  for (const Section& section : sections) links += Tag("li")(Tag("a").link_to(section.id)(section.title));
  return Tag("header")(Tag("p")(Tag("b")("backstay diagnosis"), about),
                       links.empty() ? Html() : Tag("nav").set("aria-label", "Sections")(Tag("ul")(links)));
}

}  // namespace

std::string to_html(const Diagnosis& diagnosis) {
  const bool quiet = diagnosis.incidents.empty();
  auto sections = quiet ? std::vector<Section>{{"fleet", "Fleet map", fleet_map_of(nullptr, diagnosis)}}
                        : sections_of(diagnosis.incidents.front(), diagnosis);
  sections.push_back({"others", "Other incidents", other_incidents(diagnosis)});
  sections.push_back({"notes", "Notes", notes_of(diagnosis)});
  std::erase_if(sections, [](const Section& section) { return section.content.empty(); });

  Html cards = verdict_card(diagnosis);
  for (const Section& section : sections)
    cards += Tag("section", "card stack").set("id", section.id)(Tag("h2")(section.title), section.content);
  Html body = masthead(diagnosis, sections);
  body += Tag("main")(cards);
  const std::string title = quiet ? "No incident found" : headline_of(diagnosis.incidents.front());
  return html_page(title + " – backstay", body, html_report_style());
}

}  // namespace backstay
