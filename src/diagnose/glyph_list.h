#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "base/time_zone.h"
#include "catalog/catalog.h"
#include "logs/record.h"
#include "view/page.h"

namespace backstay {

// What each line of some logs means. Templates are final only once all is read, so this holds a small row for
// each.
struct GlyphList {
  struct Stream {
    std::string file;
    std::string host;
  };
  struct Row {
    std::uint32_t stream = 0;
    std::uint32_t template_id = 0;
    std::uint64_t line = 0;
    Time time;
    const Glyph* glyph = nullptr;
    Clock clock = Clock::kNone;
    bool cleared = false;
  };

  std::vector<Stream> streams;
  std::vector<std::string> templates;
  std::vector<Row> rows;  // by file and line
  std::vector<std::string> warnings;
};

[[nodiscard]] Result<GlyphList> list_glyphs(const std::vector<std::string>& paths, const Catalog& catalog,
                                            const FromLocal& from_local);

// One object a line, for each row.
void write_json_lines(const GlyphList& list, const std::function<void(std::string_view)>& out);
// A row for each glyph and each unknown template, with counts.
void write_summary(Page& page, const GlyphList& list, bool all);

}  // namespace backstay
