#include <set>

#include "base/text.h"
#include "diagnose/html_parts.h"

namespace backstay {
namespace {

constexpr std::size_t kMostRows = 10;
constexpr std::size_t kMostGlyphs = 12;

Html chip(std::string_view name, bool is_chapter) {
  // Lines that no rule knows are listed last, whenever they came, so no arrow leads to them.
  return Tag("li", contains(name, " ") ? "also" : "")(Tag("span", is_chapter ? "glyph chapter" : "glyph")(
      is_chapter ? mark_icon(Mark::kKey) : Html(), code(name)));
}

Html chips(const Signature& signature, const std::set<std::string_view>& chapters) {
  Html items;
  for (const std::string& name : at_most(signature.glyphs, kMostGlyphs))
    items += chip(name, chapters.contains(name));
  if (signature.glyphs.size() > kMostGlyphs)
    items += Tag("li", "faint")(fmt::format("{} more", signature.glyphs.size() - kMostGlyphs));
  return Tag("ol", "glyphs")(items);
}

Html row(const std::vector<std::string>& hosts, const Html& story, Mark mark, std::size_t all) {
  return Tag("li", "signature")(
      Tag("div")(
          Tag("b")(counted(hosts.size(), mark == Mark::kVictim ? "victim host" : "host")),
          share_bar(std::min(static_cast<double>(hosts.size()) / static_cast<double>(all), 1.0), mark)),
      story, Tag("div", "faint")(hosts_in_brief(hosts, 40)));
}

Html survivors_apart(const std::vector<Signature>& signatures, const Incident& incident, std::size_t all) {
  if (signatures.empty()) return {};
  std::set<std::string_view> chapters;
  for (const Track& track : incident.charts.tracks) {
    if (track.kind == Track::Kind::kChapter) chapters.insert(track.name);
  }
  Html rows;
  for (const Signature& signature : at_most(signatures, kMostRows))
    rows += row(signature.hosts, chips(signature, chapters), Mark::kKey, all);
  return Tag("div", "apart")(
      Tag("p")(Tag("b")(incident.survivors.size() == 1 ? "The survivor" : "The survivors"),
               " lived long enough to log an extra chapter, marked with a diamond."),
      Tag("ul")(rows), and_more(kMostRows, signatures.size(), "signature"));
}

}  // namespace

Html signatures_of(const Incident& incident) {
  std::vector<Signature> usual;
  std::vector<Signature> of_survivors;
  std::size_t all = incident.silent.size();
  for (const Signature& signature : incident.signatures) {
    if (signature.hosts.empty()) continue;
    const bool survived = std::ranges::binary_search(incident.survivors, signature.hosts.front());
    (survived ? of_survivors : usual).push_back(signature);
    all += signature.hosts.size();
  }
  // One host with one glyph is in the verdict already.
  if (all <= 1) return usual.empty() || usual.front().glyphs.size() < 2 ? Html() : chips(usual.front(), {});

  Html rows;
  const auto at_fault = hosts_at_fault(incident);
  const auto is_blamed = [&](const std::string& host) { return std::ranges::binary_search(at_fault, host); };
  for (const Signature& signature : at_most(usual, kMostRows)) {
    const bool of_victims = !at_fault.empty() && std::ranges::none_of(signature.hosts, is_blamed);
    rows += row(signature.hosts, chips(signature, {}), of_victims ? Mark::kVictim : Mark::kFailed, all);
  }
  if (!incident.silent.empty()) {
    const Html story =
        Tag("div")(Tag("span", "glyph silent")(mark_icon(Mark::kSilent), "silent: the logs just stop"));
    rows += row(incident.silent, story, Mark::kFailed, all);
  }
  Html content =
      faint("Hosts that tell the same story. A glyph is one meaning, whichever vendor or layer said it.");
  if (!rows.empty()) content += Tag("ul")(rows);
  content += and_more(kMostRows, usual.size(), "signature");
  return content += survivors_apart(of_survivors, incident, all);
}

}  // namespace backstay
