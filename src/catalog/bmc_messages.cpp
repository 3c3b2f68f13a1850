#include "catalog/bmc_messages.h"

#include <algorithm>
#include <array>

#include "base/shape.h"
#include "base/text.h"
#include "catalog/table.h"

namespace backstay {
namespace {

// "IDRAC.2.9.PCI1318" is "pci1318", and "OpenBMC.0.1.CPUError" is "openbmc.cpuerror".
std::string id_key(std::string_view id) {
  std::string text = lower(id);
  if (text.starts_with("iml.") || text.starts_with("ipmi.")) return text;  // their numbers are not versions
  const std::size_t first_dot = text.find('.');
  if (first_dot == std::string::npos) return text;
  const std::string key = text.substr(text.rfind('.') + 1);
  return text.starts_with("idrac.") ? key : text.substr(0, first_dot + 1) + key;
}

constexpr std::size_t kMostKeyTerms = 7;
constexpr std::array<std::string_view, 31> kFillers{
    "a",   "an",     "and",  "are",  "at",  "because", "been", "by",       "component", "detected", "device",
    "for", "from",   "has",  "have", "in",  "is",      "more", "occurred", "of",        "on",       "one",
    "or",  "system", "than", "that", "the", "this",    "to",   "was",      "with"};

// The first distinct words that are neither fillers nor arguments. This is how the table's column was made.
std::string key_terms(std::string_view text) {
  const std::string shape = lower(shape_of(text));
  std::vector<std::string> terms;
  for (std::size_t i = 0; i < shape.size() && terms.size() < kMostKeyTerms; ++i) {
    if (!is_letter(shape[i])) continue;
    const std::size_t start = i;
    while (i < shape.size() && (is_letter(shape[i]) || shape[i] == '-' || shape[i] == '/')) ++i;
    std::string word = shape.substr(start, i - start);
    if (std::ranges::binary_search(kFillers, std::string_view(word))) continue;
    if (std::ranges::find(terms, word) == terms.end()) terms.push_back(std::move(word));
  }
  return join(terms, " ");
}

}  // namespace

Match BmcMessages::Entry::match() const {
  return {.glyph = glyph, .cleared = cleared, .code = std::string(id), .source = citation(source)};
}

BmcMessages::BmcMessages(const Glyphs& glyphs) {
  for (const Row& row : built_in_table("bmc_messages.tsv")) {
    const Entry entry{.id = row[0],
                      .glyph = built_in_glyph(glyphs, row[1]),
                      .cleared = row[2] == "clear",
                      .source = row[4]};
    by_id_.emplace(id_key(entry.id), entry);
    if (row[3].empty()) continue;
    const auto [known, added] = by_terms_.emplace(row[3], entry);
    Entry& shared = known->second;
    // Terms that several messages share give no id, and no glyph either unless the messages agree.
    if (!added) shared.id = "";
    if (shared.glyph != entry.glyph || shared.cleared != entry.cleared) shared.glyph = nullptr;
  }
  for (const Row& row : built_in_table("ipmi_events.tsv")) {
    const Entry entry{.id = row[0], .glyph = built_in_glyph(glyphs, row[1]), .source = row[4]};
    by_id_.emplace(id_key(entry.id), entry);
    for (const auto sensor_type : split(row[2], '|')) {
      for (const auto text : split(row[3], '|')) wordings_.push_back({sensor_type, text, entry});
    }
  }
  // "Correctable ECC logging limit reached" must be tried before "Correctable ECC".
  std::ranges::stable_sort(wordings_, std::greater(),
                           [](const Wording& wording) { return wording.text.size(); });
}

std::optional<Match> BmcMessages::by_id(std::string_view id) const {
  const auto found = by_id_.find(id_key(id));
  if (found == by_id_.end()) return std::nullopt;
  return found->second.match();
}

std::optional<Match> BmcMessages::by_ipmi_wording(std::string_view sensor, std::string_view text) const {
  if (sensor.empty()) return std::nullopt;
  const std::string type = lower(sensor);
  const std::string event = lower(text);
  for (const Wording& wording : wordings_) {
    if (!event.starts_with(wording.text) || !type.starts_with(wording.sensor_type)) continue;
    Match match = wording.entry.match();
    match.code.clear();  // the log did not show it
    return match;
  }
  return std::nullopt;
}

std::optional<Match> BmcMessages::by_key_terms(std::string_view text) const {
  const auto found = by_terms_.find(key_terms(text));
  if (found == by_terms_.end() || found->second.glyph == nullptr) return std::nullopt;
  return found->second.match();
}

std::vector<std::string_view> BmcMessages::ids() const {
  std::vector<std::string_view> all;
  all.reserve(by_id_.size());
  for (const auto& [key, entry] : by_id_) all.push_back(entry.id);
  std::ranges::sort(all);
  return all;
}

}  // namespace backstay
