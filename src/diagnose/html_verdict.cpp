#include "base/text.h"
#include "correlate/views.h"
#include "diagnose/html_parts.h"
#include "diagnose/views.h"

namespace backstay {
namespace {

constexpr std::size_t kMostListed = 4;
constexpr std::size_t kMostQuestions = 20;

// In the order of Category.
constexpr std::array<std::string_view, kCategoryNames.size()> kCategoryTitles{"GPU off the bus",
                                                                              "GPU memory",
                                                                              "GPU firmware",
                                                                              "GPU overheating",
                                                                              "NVLink",
                                                                              "PCIe",
                                                                              "processor",
                                                                              "host memory",
                                                                              "power",
                                                                              "cooling",
                                                                              "network fabric",
                                                                              "storage",
                                                                              "attestation",
                                                                              "GPU out of memory",
                                                                              "host out of memory",
                                                                              "numerical failure",
                                                                              "application error",
                                                                              "unknown cause"};

std::size_t failed_count(const Incident& incident) {
  return hosts_at_fault(incident).size() + incident.silent.size();
}

std::string_view hardware_of(const Incident& incident) {
  if (!incident.hardware) return "Hardware or software";
  if (!*incident.hardware) return "Not hardware";
  return incident.confidence == Confidence::kLow ? "Possible hardware fault" : "Hardware fault";
}

Html entry(std::string_view term, const Html& value, std::string_view classes = "") {
  return value.empty() ? Html() : Tag("div", classes)(Tag("dt")(term), Tag("dd")(value));
}

Html prose(std::string_view text) { return text.empty() ? Html() : Tag("p")(abridged(text, kMaxTextBytes)); }

Html where_to_look(const Incident& incident) {
  if (!incident.host.empty()) return entry("Host", code(incident.host));
  if (failed_count(incident) < 2) return entry("Host", "not named");
  Html entries = entry("Hosts", with_commas(failed_count(incident)));
  if (incident.survivors.empty()) return entries;
  return entries += entry(incident.survivors.size() == 1 ? "Survivor" : "Survivors",
                          hosts_in_brief(incident.survivors, 30));
}

Html facts(const Incident& incident) {
  Html entries = entry("Category", code(to_string(incident.category)));
  entries += entry("Hardware", !incident.hardware ? "not settled" : *incident.hardware ? "yes" : "no");
  entries += entry("Confidence", to_string(incident.confidence));
  entries += where_to_look(incident);
  if (incident.rank) entries += entry("Rank", std::to_string(*incident.rank));
  if (!incident.component.empty()) entries += entry("Component", code(incident.component));
  if (incident.jobs.size() == 1 && !incident.jobs.front().id.empty())
    entries += entry("Job", code(incident.jobs.front().id));
  if (incident.jobs.size() > 1) entries += entry("Jobs", with_commas(incident.jobs.size()));
  entries += entry("Witnesses", join(incident.witnesses, ", "));
  entries += entry("Began", incident.start ? readable_time(*incident.start) : "not known");
  if (incident.injected) entries += entry("Injected", "yes, on purpose");
  return Tag("dl", "facts")(entries);
}

Html where_of(const Where& where) { return Tag("code")(abridged(to_string(where), 3 * kMaxNameBytes)); }

Html cause_in_figures(const CommonCause& cause) {
  return Tag("p")(
      Tag("b")(where_of(cause.where)),
      fmt::format(": {} of {} failed, against {} of {} others ", with_commas(cause.failed),
                  with_commas(cause.total), with_commas(cause.other_failed), with_commas(cause.other_total)),
      Tag("span", "faint whole")(cause.p_value <= 1e-300 ? "(p < 1e-300)"
                                                         : fmt::format("(p = {:.0e})", cause.p_value)));
}

Html common_causes(const Incident& incident) {
  if (incident.common_causes.empty())
    return incident.searched_for_common_cause ? prose("None among the attributes known.") : Html();
  Html lines;
  for (const CommonCause& cause : at_most(incident.common_causes, kMostListed)) {
    lines += cause_in_figures(cause);
    for (const Where& twin : at_most(cause.equivalent, kMostListed))
      lines += Tag("p", "within")("cannot be told apart from ", where_of(twin));
    lines += and_more(kMostListed, cause.equivalent.size(), "equivalent");
    for (const CommonCause& part : at_most(cause.refinements, kMostListed)) {
      lines +=
          Tag("p", "within")("worst within it: ", where_of(part.where),
                             fmt::format(" ({} of {})", with_commas(part.failed), with_commas(part.total)));
    }
  }
  return lines += and_more(kMostListed, incident.common_causes.size(), "cause");
}

Html open_questions(const Incident& incident) {
  Html items;
  for (const std::string& question : at_most(incident.undetermined, kMostQuestions))
    items += Tag("li")(abridged(question, kMaxTextBytes));
  return items.empty() ? Html() : Tag("ul", incident.undetermined.size() > 1 ? "bullets" : "")(items);
}

}  // namespace

std::string headline_of(const Incident& incident) {
  std::vector<std::string> places;
  if (!incident.host.empty()) places.push_back(abridged(incident.host, kMaxNameBytes));
  if (incident.rank) places.push_back(fmt::format("rank {}", *incident.rank));
  const bool is_named = !places.empty();
  if (!is_named && failed_count(incident) > 1) places.push_back(counted(failed_count(incident), "host"));
  if (incident.category == Category::kUnknown && !incident.hardware) {
    if (places.empty()) return "Cause unknown";
    return fmt::format("Cause unknown{} {}", is_named ? ": look first at" : ", on", join(places, ", "));
  }
  return fmt::format("{}: {}{}{}", hardware_of(incident),
                     kCategoryTitles[static_cast<std::size_t>(incident.category)],
                     places.empty() ? "" : " on ", join(places, ", "));
}

std::string_view tone_of(const Incident& incident) {
  if (!incident.hardware) return "caution";
  return *incident.hardware ? "alarm" : "calm";
}

Html verdict_of(const Incident& incident) {
  Html verdict = Tag("p", "lede")(abridged(incident.what, kMaxTextBytes));
  verdict += facts(incident);
  return verdict += Tag("dl", "reasons")(entry("Why", prose(incident.cause)),
                                         entry("Common cause", common_causes(incident)),
                                         entry("What to do", prose(incident.action), "action"),
                                         entry("Not settled", open_questions(incident)));
}

}  // namespace backstay
