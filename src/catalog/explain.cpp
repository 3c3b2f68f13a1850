#include "catalog/explain.h"

#include <algorithm>

#include "base/text.h"
#include "catalog/pattern.h"
#include "catalog/spelling.h"

namespace backstay {
namespace {

constexpr std::size_t kMostSuggestions = 5;
constexpr std::size_t kMostHeaderFields = 8;
constexpr std::size_t kSxidDigits = 5;

// The code is put into the line that the driver would print, so that a user's rule for it applies here too.
std::optional<Result<Match>> by_xid(const Catalog& catalog, std::string_view query) {
  static const Pattern code(
      R"((?i)^(?:(?P<kind>s?xid)(?: error| code)?[ :#=_-]*)?(?P<number>\d{1,9})[,.:?]?$)");
  const auto parts = code.capture(query);
  if (!parts) return std::nullopt;
  const std::string_view number = parts->back().text;
  const bool sxid = parts->size() == 2 ? lower(parts->front().text) == "sxid" : number.size() == kSxidDigits;
  auto match =
      catalog.match({.text = fmt::format("{} (PCI:0000:00:00): {}, ", sxid ? "SXid" : "NVRM: Xid", number)});
  const bool catch_all = match && (match->glyph->name == "gpu.xid" || match->glyph->name == "gpu.sxid");
  if (match && !(catch_all && match->meaning.empty())) return std::move(*match);
  return fail("{} {} is not in the catalogue; it may be newer than this release", sxid ? "SXid" : "Xid",
              number);
}

// Letters and digits, with a dot only between two numbers: "IML 5/3" and "iml.5.3" are both "iml5.3".
std::string squashed(std::string_view id) {
  std::string text;
  bool gap = false;
  for (const char c : id) {
    if (gap && is_digit(c) && !text.empty() && is_digit(text.back())) text += '.';
    gap = !is_alnum(c);
    if (!gap) text += to_lower(c);
  }
  return text;
}

std::optional<Match> by_id(const Catalog& catalog, std::string_view query) {
  if (auto match = catalog.match({.id = query})) return match;
  const std::string wanted = squashed(query);
  for (const auto id : catalog.message_ids()) {
    if (id.starts_with("lspci.")) continue;  // ours, not a vendor's: "gpu" must not mean one of them
    const std::string_view key = id.substr(id.find('.') + 1);  // all of it, where it has no registry
    if (squashed(id) == wanted || squashed(key) == wanted) return catalog.match({.id = id});
  }
  return std::nullopt;
}

// ipmitool has the sensor and then the event. FreeIPMI has the name, the type, perhaps a state, and the
// event.
std::optional<Match> by_event_log_row(const Catalog& catalog, std::string_view row) {
  std::vector<std::string_view> cells = split(row, '|');
  std::ranges::transform(cells, cells.begin(), trim);
  const bool cleared = std::ranges::find(cells, "Deasserted") != cells.end();
  const auto match = [&](std::string_view sensor, std::string_view text) {
    return catalog.match({.text = text, .sensor = sensor, .from_bmc = true, .cleared = cleared});
  };
  const std::size_t first = cells.size() >= 5 ? 3 : 0;  // after the id, the date and the time
  if (cells.size() < 2) return std::nullopt;
  const std::string_view rest = row.substr(cells[first + 1].data() - row.data());
  const bool ipmitool = cells.size() < first + 3 || contains(rest, "sserted") || contains(rest, "Reading ");
  if (ipmitool && !contains(cells.back(), ";")) {
    if (auto found = match(cells[first], rest)) return found;
  }
  return match(fmt::format("{} {}", cells[first + 1], cells[first]), cells.back());
}

// The line, and what is left of it after each field that could end a header.
std::vector<std::string_view> without_headers(std::string_view line) {
  std::vector<std::string_view> texts{line};
  for (std::size_t i = 0; i + 1 < line.size() && texts.size() <= kMostHeaderFields; ++i) {
    const bool ends_field = line[i] == ';' || ((line[i] == ':' || line[i] == ']') && line[i + 1] == ' ');
    if (ends_field) texts.push_back(trim(line.substr(i + 1)));
  }
  return texts;
}

std::string_view id_within(const Catalog& catalog, std::string_view line) {
  static const Pattern word(R"([[:alpha:]][\w.-]*[[:alnum:]])");
  while (const auto found = word.find(line)) {
    if (catalog.match({.id = *found})) return *found;
    line.remove_prefix(found->data() + found->size() - line.data());
  }
  return {};
}

std::optional<Match> by_line(const Catalog& catalog, std::string_view line) {
  const auto texts = without_headers(line);
  for (const auto text : texts) {
    if (auto match = catalog.match({.text = text})) return match;
  }
  if (auto match = by_event_log_row(catalog, line)) return match;
  const std::string_view id = id_within(catalog, line);
  for (const auto text : texts) {
    if (auto match = catalog.match({.text = text, .id = id, .from_bmc = true})) return match;
  }
  return std::nullopt;
}

// A few words of a message, such as "fallen off the bus", if every rule whose example has them means the
// same.
std::optional<Match> by_fragment(const Catalog& catalog, std::string_view query) {
  constexpr std::size_t kLeastBytes = 6;
  const std::string wanted = lower(query);
  std::optional<Match> found;
  for (const auto example : catalog.examples()) {
    auto match = wanted.size() >= kLeastBytes && contains(lower(example), wanted)
                     ? catalog.match({.text = example})
                     : std::nullopt;
    if (match && found && match->glyph != found->glyph) return std::nullopt;
    if (match && !found) found = Match{.glyph = match->glyph, .source = match->source};
  }
  return found;
}

std::vector<std::string> suggestions(const Catalog& catalog, std::string_view query) {
  std::vector<std::string_view> known = catalog.message_ids();
  for (const auto& [name, glyph] : catalog.glyphs()) known.emplace_back(name);
  std::vector<std::string> names = near_spellings(query, known, kMostSuggestions);
  const std::string words = lower(query);
  for (const auto& [name, glyph] : catalog.glyphs()) {
    const std::string text = lower(name + " " + glyph.summary);
    const bool fits = std::ranges::all_of(split(words, ' '), [&](auto word) { return contains(text, word); });
    if (fits && names.size() < kMostSuggestions && std::ranges::find(names, name) == names.end()) {
      names.push_back(name);
    }
  }
  return names;
}

}  // namespace

Result<Match> explain(const Catalog& catalog, std::string_view query) {
  std::string text(trim(query));
  std::ranges::replace_if(text, is_space, ' ');  // a record pasted as several lines
  if (auto code = by_xid(catalog, text)) return std::move(*code);
  if (const Glyph* glyph = catalog.find(lower(text))) return Match{.glyph = glyph};
  if (auto match = by_id(catalog, text)) return std::move(*match);
  if (auto match = by_line(catalog, text)) return std::move(*match);
  if (auto match = by_fragment(catalog, text)) return std::move(*match);
  const auto near = suggestions(catalog, text);
  if (!near.empty()) return fail("nothing is known as \"{}\"; did you mean {}?", text, join(near, ", "));
  return fail(
      "no rule knows \"{}\"; give an Xid, a message id, a whole log line or a glyph "
      "('backstay explain' lists them)",
      text);
}

}  // namespace backstay
