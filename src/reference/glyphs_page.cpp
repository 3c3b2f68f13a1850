#include "reference/markdown.h"
#include "reference/reference.h"

namespace backstay::reference {
namespace {

Row glyph_row(const Glyph& glyph) {
  const std::string hardware = glyph.hardware.value_or(false) ? "yes" : "no";
  return {code(glyph.name),
          std::string(to_string(glyph.role)),
          std::string(to_string(glyph.severity)),
          glyph.hardware ? hardware : "",
          prose(glyph.summary),
          prose(glyph.action)};
}

}  // namespace

std::string glyphs_page(const Catalog& catalog) {
  std::map<Category, std::vector<Row>> rows;
  for (const auto& [name, glyph] : catalog.glyphs()) rows[glyph.category].push_back(glyph_row(glyph));
  std::string text =
      page_head("Glyphs",
                "Each meaning in [the catalogue](../catalog.md), by category. Where Hardware is "
                "empty, the glyph alone does not settle it.");
  for (const auto& [category, of_category] : rows) {
    text +=
        fmt::format("\n## {}\n{}", to_string(category),
                    table({"Glyph", "Role", "Severity", "Hardware", "Meaning", "What to do"}, of_category));
  }
  return text;
}

}  // namespace backstay::reference
