#include "base/text.h"
#include "catalog/explain.h"
#include "formats/json_writer.h"

namespace backstay {
namespace {

constexpr std::string_view kNothingToDo = "Nothing: this entry says that the condition has ended.";

std::string_view meaning_of(const Match& match) {
  return match.meaning.empty() ? match.glyph->summary : match.meaning;
}

std::string_view action_of(const Match& match) { return match.cleared ? kNothingToDo : match.glyph->action; }

std::string_view role_in_words(Role role) {
  if (role == Role::kCause) return "A cause: what follows it may be its consequence.";
  if (role == Role::kSymptom) return "A symptom: look for the cause just before it.";
  return "Context: not a fault in itself.";
}

std::string_view blame_in_words(const Glyph& glyph) {
  if (!glyph.hardware) return "This alone does not tell; it can be hardware or software.";
  if (*glyph.hardware) return "Yes, as a rule; not the program.";
  return "Unlikely; look at the program or its set-up first.";
}

std::string severity_in_words(const Glyph& glyph) {
  std::string text(to_string(glyph.severity));
  if (glyph.limit > 0) text += fmt::format("; an incident at {} a day on one part", with_commas(glyph.limit));
  if (glyph.stops_host) text += "; the host goes down with it";
  return text;
}

Style style_of(const Match& match) {
  if (match.cleared || match.glyph->severity == Severity::kInfo) return Style::kPlain;
  return match.glyph->severity == Severity::kWarning ? Style::kCaution : Style::kAlarm;
}

void write_attributes(const Glyph& glyph, JsonWriter& json) {
  json.key("glyph").string(glyph.name).key("summary").string(glyph.summary);
  json.key("category").string(to_string(glyph.category)).key("role").string(to_string(glyph.role));
  json.key("severity").string(to_string(glyph.severity)).key("hardware");
  if (glyph.hardware) {
    json.boolean(*glyph.hardware);
  } else {
    json.null();
  }
  json.key("limit").integer(glyph.limit).key("stops_host").boolean(glyph.stops_host);
}

}  // namespace

void write_explanation(const Match& match, Page& page) {
  const Glyph& glyph = *match.glyph;
  page.paragraph(fmt::format("{}: {}{}", match.code.empty() ? glyph.name : match.code, meaning_of(match),
                             match.cleared ? " (ended)" : ""),
                 Style::kBold);
  page.blank_line();
  page.field("Glyph", match.meaning.empty() ? glyph.name : fmt::format("{}: {}", glyph.name, glyph.summary));
  if (!match.component.empty()) page.field("Where", match.component);
  page.field("Category", to_string(glyph.category));
  page.field("Severity", severity_in_words(glyph), style_of(match));
  page.field("Role", role_in_words(glyph.role));
  if (glyph.severity != Severity::kInfo) page.field("Hardware", blame_in_words(glyph));
  page.field("Next", action_of(match));
  if (!match.advice.empty()) page.field("Vendor", match.advice);
  if (!match.source.empty()) page.field("Source", match.source, Style::kFaint);
}

std::string explanation_json(std::string_view query, const Match& match) {
  JsonWriter json;
  json.begin_object().key("schema").string("backstay.explanation/1").key("query").string(query);
  write_attributes(*match.glyph, json);
  json.key("code").string_or_null(match.code).key("component").string_or_null(match.component);
  json.key("cleared").boolean(match.cleared).key("meaning").string(meaning_of(match));
  json.key("action").string(action_of(match)).key("vendor_action").string_or_null(match.advice);
  json.key("source").string_or_null(match.source);
  return json.end_object().finish();
}

void write_glyph_list(const Glyphs& glyphs, Page& page) {
  std::vector<std::vector<std::string>> rows{{"glyph", "category", "role", "severity", "meaning"}};
  for (const auto& [name, glyph] : glyphs) {
    rows.push_back({name, std::string(to_string(glyph.category)), std::string(to_string(glyph.role)),
                    std::string(to_string(glyph.severity)), glyph.summary});
  }
  page.table(rows);
}

std::string glyph_list_json(const Glyphs& glyphs) {
  JsonWriter json;
  json.begin_object().key("schema").string("backstay.catalog/1").key("glyphs").begin_array();
  for (const auto& [name, glyph] : glyphs) {
    write_attributes(glyph, json.begin_object());
    json.key("action").string(glyph.action).end_object();
  }
  return json.end_array().end_object().finish();
}

}  // namespace backstay
