#include "formats/xlsx.h"

#include <algorithm>
#include <map>
#include <pugixml.hpp>
#include <set>
#include <string>

#include "base/text.h"
#include "formats/archive.h"
#include "formats/grid_budget.h"
#include "formats/number_format.h"

namespace backstay {
namespace {

// Of all parts together. pugixml does not recurse, so nesting needs no limit of its own.
constexpr std::size_t kMaxXmlBytes = 256 << 20;
constexpr std::size_t kMaxTags = 16'000'000;
constexpr std::size_t kMaxSheets = 1000;
constexpr std::size_t kMaxParts = 20'000;
// These two are Excel's own.
constexpr std::size_t kMaxStyles = 65'536;
constexpr std::size_t kMaxFormatBytes = 255;

using Parts = std::map<std::string, pugi::xml_document>;

// Some writers put a namespace prefix on every name.
std::string_view local_name(std::string_view name) { return name.substr(name.find(':') + 1); }

std::vector<pugi::xml_node> children(pugi::xml_node parent, std::string_view name) {
  std::vector<pugi::xml_node> found;
  for (const auto node : parent.children()) {
    if (local_name(node.name()) == name) found.push_back(node);
  }
  return found;
}

pugi::xml_node child(pugi::xml_node parent, std::string_view name) {
  return parent.find_child([&](pugi::xml_node node) { return local_name(node.name()) == name; });
}

pugi::xml_node root(const Parts& parts, const std::string& name) {
  const auto found = parts.find(lower(name));
  return found == parts.end() ? pugi::xml_node() : found->second.document_element();
}

// What is left for the parts still to come.
struct XmlBudget {
  std::size_t bytes = kMaxXmlBytes;
  std::size_t tags = kMaxTags;
};

Result<void> load_part(const ArchiveMember& member, XmlBudget& left, pugi::xml_document& part) {
  const auto text = read_all(member.content, left.bytes);
  if (!text) return fail("{}: {}", member.name, text.error().message);
  const std::size_t tags = std::ranges::count(*text, '<');
  if (tags > left.tags)
    return fail("has more than {} XML tags; save the sheet as CSV", with_commas(kMaxTags));
  left = {left.bytes - std::min(left.bytes, text->size()), left.tags - tags};
  const auto loaded =
      part.load_buffer(text->data(), text->size(), pugi::parse_default | pugi::parse_ws_pcdata_single);
  if (loaded.status == pugi::status_out_of_memory) return fail("is too large for the memory at hand");
  if (!loaded) return fail("damaged workbook ({} is not XML)", member.name);
  return {};
}

Result<Parts> read_parts(std::string_view bytes) {
  Parts parts;
  XmlBudget left;
  Result<void> loaded;
  MemoryStream nothing("");
  const auto read = for_each_member(bytes, nothing, [&](const ArchiveMember& member) {
    const std::string name = lower(member.name);
    if (!loaded || !name.starts_with("xl/") || !(name.ends_with(".xml") || name.ends_with(".rels"))) return;
    loaded = parts.size() < kMaxParts ? load_part(member, left, parts[name])
                                      : fail("has more than {} parts", with_commas(kMaxParts));
  });
  if (!loaded) return fail(loaded.error());
  if (!read) return fail(read.error());
  return parts;
}

// Plain, or in runs of different fonts.
std::string string_of(pugi::xml_node item) {
  std::string text = child(item, "t").child_value();
  for (const auto run : children(item, "r")) text += child(run, "t").child_value();
  return text;
}

// What the cells of all sheets refer to.
struct Workbook {
  std::vector<std::string> strings;
  std::vector<std::string> formats;  // by style
  bool counts_from_1904 = false;
};

std::vector<std::string> read_formats(pugi::xml_node styles) {
  std::map<unsigned, std::string> defined;
  for (const auto format : children(child(styles, "numFmts"), "numFmt")) {
    defined[format.attribute("numFmtId").as_uint()] =
        std::string_view(format.attribute("formatCode").value()).substr(0, kMaxFormatBytes);
  }
  std::vector<std::string> formats;
  for (const auto style : children(child(styles, "cellXfs"), "xf")) {
    if (formats.size() == kMaxStyles) break;
    const auto id = style.attribute("numFmtId").as_uint();
    formats.emplace_back(defined.contains(id) ? defined[id] : built_in_number_format(id));
  }
  return formats;
}

std::string cell_text(pugi::xml_node cell, const Workbook& book) {
  const std::string_view type = cell.attribute("t").as_string("n");
  const std::string_view value = child(cell, "v").child_value();
  if (type == "inlineStr") return string_of(child(cell, "is"));
  if (value.empty() || type == "e") return "";
  if (type == "b") return value == "0" ? "FALSE" : "TRUE";
  if (type == "s") {
    const auto index = parse_u64(value);
    return index && *index < book.strings.size() ? book.strings[*index] : "";
  }
  if (type != "n") return std::string(value);
  const auto style = cell.attribute("s").as_uint();
  return format_cell_number(value, style < book.formats.size() ? book.formats[style] : "",
                            book.counts_from_1904);
}

struct Place {
  std::size_t column = 0;  // both from 1; 0 where the reference does not say
  std::size_t row = 0;
};

// "AB12"
Place place_of(std::string_view reference) {
  Place place;
  for (; !reference.empty() && is_letter(reference.front()); reference.remove_prefix(1)) {
    place.column =
        std::min(GridBudget::kMaxColumns, place.column * 26 + (to_lower(reference.front()) - 'a') + 1);
  }
  place.row = parse_u64(reference).value_or(0);
  return place;
}

GridRow read_row(pugi::xml_node node, std::size_t number, const Workbook& book, GridBudget& budget) {
  GridRow row{.number = number};
  std::size_t column = 0;
  for (const auto cell : children(node, "c")) {
    const auto given = place_of(cell.attribute("r").value()).column;
    column = given > 0 ? given : column + 1;
    std::string text = cell_text(cell, book);
    if (text.empty()) continue;
    if (!budget.allows_width(column) ||
        !budget.add_cells(column - std::min(column, row.cells.size()), text.size()))
      break;
    row.cells.resize(std::max(row.cells.size(), column));
    row.cells[column - 1] = std::move(text);
  }
  return row;
}

// A rack's name in one tall cell belongs to each row beside it. Only the top cell stores it.
void fill_merged(std::string_view range, Grid& grid, GridBudget& budget) {
  const auto corners = split(range, ':');
  const Place top = place_of(corners.front());
  const Place bottom = place_of(corners.back());
  auto row = std::ranges::lower_bound(grid.rows, top.row, {}, &GridRow::number);
  if (row == grid.rows.end() || row->number != top.row || top.column == 0 || top.column > row->cells.size())
    return;
  if (bottom.row <= top.row || budget.refusal()) return;
  const std::string text = row->cells[top.column - 1];
  for (; row != grid.rows.end() && row->number <= bottom.row; ++row) {
    if (!budget.add_cells(std::max<std::size_t>(top.column - std::min(top.column, row->cells.size()), 1),
                          text.size()))
      return;
    row->cells.resize(std::max(row->cells.size(), top.column));
    row->cells[top.column - 1] = text;
  }
}

Grid read_sheet(pugi::xml_node sheet, const Workbook& book, GridBudget& budget) {
  Grid grid;
  std::size_t number = 0;
  for (const auto row : children(child(sheet, "sheetData"), "row")) {
    number = std::max<std::size_t>(number + 1, row.attribute("r").as_uint());
    if (!budget.add_rows(1)) break;
    grid.rows.push_back(read_row(row, number, book, budget));
  }
  for (const auto merged : children(child(sheet, "mergeCells"), "mergeCell")) {
    fill_merged(merged.attribute("ref").value(), grid, budget);
  }
  return grid;
}

std::string part_name(pugi::xml_node sheet, const Parts& parts) {
  const auto id =
      sheet.find_attribute([](pugi::xml_attribute one) { return local_name(one.name()) == "id"; });
  const auto link = root(parts, "xl/_rels/workbook.xml.rels").find_child_by_attribute("Id", id.value());
  const std::string target = link.attribute("Target").value();
  return target.starts_with('/') ? target.substr(1) : "xl/" + target;
}

}  // namespace

Result<std::vector<Grid>> parse_xlsx(std::string_view bytes) {
  const auto parts = read_parts(bytes);
  if (!parts) return fail(parts.error());
  const auto index = root(*parts, "xl/workbook.xml");
  if (!index) return fail("is a damaged or binary (.xlsb) workbook; save it as .xlsx or CSV");
  Workbook book{.formats = read_formats(root(*parts, "xl/styles.xml")),
                .counts_from_1904 = child(index, "workbookPr").attribute("date1904").as_bool()};
  for (const auto item : children(root(*parts, "xl/sharedStrings.xml"), "si"))
    book.strings.push_back(string_of(item));
  auto sheets = children(child(index, "sheets"), "sheet");
  if (sheets.size() > kMaxSheets) return fail("has more than {} sheets", with_commas(kMaxSheets));
  std::ranges::stable_partition(sheets, [](pugi::xml_node sheet) {
    return std::string_view(sheet.attribute("state").as_string("visible")) == "visible";
  });
  std::vector<Grid> grids;
  GridBudget budget;
  std::set<std::string> seen;
  for (const auto sheet : sheets) {
    const std::string name = lower(part_name(sheet, *parts));
    if (seen.insert(name).second) grids.push_back(read_sheet(root(*parts, name), book, budget));
  }
  if (budget.refusal()) return fail(*budget.refusal());
  return grids;
}

}  // namespace backstay
