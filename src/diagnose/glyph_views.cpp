#include <algorithm>
#include <map>
#include <set>
#include <tuple>

#include "base/shape.h"
#include "base/text.h"
#include "diagnose/glyph_list.h"
#include "formats/json_writer.h"

namespace backstay {
namespace {

constexpr std::size_t kTemplatesShown = 20;

// A name for an unknown line that is the same wherever its template is.
std::string template_glyph(std::string_view text) {
  return fmt::format("unknown.{:08x}", hash_text(text) >> 32);
}

struct Count {
  const GlyphList::Row* first = nullptr;
  std::uint64_t lines = 0;
  std::set<std::string_view> hosts;
};

std::vector<Count> count_rows(const GlyphList& list, bool known) {
  std::map<std::pair<std::string_view, bool>, Count> by_name;
  for (const GlyphList::Row& row : list.rows) {
    if ((row.glyph != nullptr) != known) continue;
    Count& count = by_name[{known ? row.glyph->name : list.templates[row.template_id], row.cleared}];
    if (count.lines++ == 0) count.first = &row;
    count.hosts.insert(list.streams[row.stream].host);
  }
  std::vector<Count> counts;
  counts.reserve(by_name.size());
  for (auto& [name, count] : by_name) counts.push_back(std::move(count));
  return counts;
}

std::string place_of(const GlyphList& list, const GlyphList::Row& row) {
  return fmt::format("{}:{}", list.streams[row.stream].file, row.line);
}

void write_known(Page& page, const GlyphList& list) {
  auto counts = count_rows(list, true);
  if (counts.empty()) return page.paragraph("No line matches a rule.");
  std::ranges::stable_sort(counts, std::greater(), [](const Count& count) {
    return std::tuple(!count.first->cleared, count.first->glyph->severity, count.lines);
  });
  std::vector<std::vector<std::string>> rows{{"Glyph", "Severity", "Lines", "Hosts", "First at", "Meaning"}};
  for (const Count& count : counts) {
    const Glyph& glyph = *count.first->glyph;
    rows.push_back({glyph.name, std::string(count.first->cleared ? "cleared" : to_string(glyph.severity)),
                    with_commas(count.lines), with_commas(count.hosts.size()), place_of(list, *count.first),
                    glyph.summary});
  }
  page.table(rows);
}

void write_unknown(Page& page, const GlyphList& list, bool all) {
  auto counts = count_rows(list, false);
  if (counts.empty()) return;
  std::ranges::stable_sort(counts, {}, &Count::lines);
  const std::size_t shown = all ? counts.size() : std::min(counts.size(), kTemplatesShown);
  std::vector<std::vector<std::string>> rows{
      {"Lines", "Hosts", "First at", "Template of lines that no rule knows, rarest first"}};
  for (const Count& count : std::span(counts).first(shown)) {
    rows.push_back({with_commas(count.lines), with_commas(count.hosts.size()), place_of(list, *count.first),
                    list.templates[count.first->template_id]});
  }
  page.blank_line();
  page.table(rows);
  if (shown < counts.size())
    page.paragraph(fmt::format("And {} more; --all shows them.", with_commas(counts.size() - shown)),
                   Style::kFaint);
}

}  // namespace

void write_json_lines(const GlyphList& list, const std::function<void(std::string_view)>& out) {
  // Each call of `out` is a system call.
  constexpr std::size_t kBatchBytes = 64 << 10;
  std::string lines;
  JsonWriter json(JsonWriter::Layout::kOneLine);
  for (const GlyphList::Row& row : list.rows) {
    const std::string& text = list.templates[row.template_id];
    json.begin_object().key("schema").string("backstay.glyph/1");
    json.key("file").string(list.streams[row.stream].file).key("line").integer(row.line);
    json.key("host").string_or_null(list.streams[row.stream].host);
    json.key("time").string_or_null(row.clock >= Clock::kNoYear ? format_time(row.time) : "");
    json.key("uptime_s");
    row.clock == Clock::kUptime
        ? json.number(std::chrono::duration<double>(row.time.time_since_epoch()).count())
        : json.null();
    json.key("glyph").string(row.glyph != nullptr ? row.glyph->name + (row.cleared ? ".cleared" : "")
                                                  : template_glyph(text));
    json.key("known").boolean(row.glyph != nullptr).key("template").string(text);
    lines += json.end_object().finish();
    if (lines.size() < kBatchBytes) continue;
    out(lines);
    lines.clear();
  }
  out(lines);
}

void write_summary(Page& page, const GlyphList& list, bool all) {
  write_known(page, list);
  write_unknown(page, list, all);
}

}  // namespace backstay
