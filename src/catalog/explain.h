#pragma once

#include <string>
#include <string_view>

#include "base/result.h"
#include "catalog/catalog.h"
#include "view/page.h"

namespace backstay {

// What the user asks about: "xid 79", a vendor's message id, a glyph's name, or a pasted line with its
// header. The error suggests what may have been meant.
[[nodiscard]] Result<Match> explain(const Catalog& catalog, std::string_view query);

// In explain_view.cpp.
void write_explanation(const Match& match, Page& page);
std::string explanation_json(std::string_view query, const Match& match);
void write_glyph_list(const Glyphs& glyphs, Page& page);
std::string glyph_list_json(const Glyphs& glyphs);

}  // namespace backstay
