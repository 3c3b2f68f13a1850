#include "diagnose/classify.h"

#include "logs/injected_line.h"

namespace backstay {
namespace {

std::optional<Match> by_rules(const Catalog& catalog, const Record& record,
                              const Catalog::Candidates& candidates) {
  if (candidates.empty() && record.id.empty() && record.channel != Channel::kBmc) return std::nullopt;
  return catalog.match({.text = without_injection_mark(record.message),
                        .id = record.id,
                        .sensor = record.sensor,
                        .from_bmc = record.channel == Channel::kBmc,
                        .cleared = record.cleared},
                       candidates);
}

}  // namespace

std::optional<Match> classify(const Catalog& catalog, const Record& record,
                              const Catalog::Candidates& candidates) {
  if (record.reading == nullptr) return by_rules(catalog, record, candidates);
  const Reading& reading = *record.reading;
  auto match = reading.glyph.empty() ? by_rules(catalog, record, candidates) : std::nullopt;
  if (!match) {
    const auto name = reading.glyph.empty() ? reading.otherwise : reading.glyph;
    if (name.empty()) return std::nullopt;
    match = Match{.glyph = built_in_glyph(catalog.glyphs(), name), .cleared = record.cleared};
  }
  if (!reading.component.empty()) match->component = reading.component;
  auto& values = match->values.items;
  values.insert(values.begin(), reading.values.items.begin(), reading.values.items.end());
  for (const auto& fact : reading.facts.items) match->facts.emplace_back(fact.name, fact.text);
  return match;
}

}  // namespace backstay
