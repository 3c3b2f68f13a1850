#include "formats/table.h"

#include <algorithm>
#include <array>

#include "base/text.h"
#include "base/unicode.h"
#include "formats/archive.h"
#include "formats/csv.h"
#include "formats/grid.h"
#include "formats/grid_budget.h"
#include "formats/json_documents.h"
#include "formats/json_table.h"
#include "formats/xlsx.h"
#include "os/files.h"

namespace backstay {
namespace {

constexpr std::size_t kMaxBytes = 256 << 20;
constexpr std::string_view kZipMagic = "PK\x03\x04";
constexpr std::string_view kOldExcelMagic = "\xD0\xCF\x11\xE0";

// Where Windows-1252 differs from Latin-1: bytes 0x80 to 0x9F.
constexpr std::u16string_view kWindows1252 = u"€\u0081‚ƒ„…†‡ˆ‰Š‹Œ\u008DŽ\u008F\u0090‘’“”•–—˜™š›œ\u009DžŸ";

// Byte by byte, as a file that two programs have added to can hold both encodings.
std::string from_utf8_or_windows(std::string_view bytes) {
  std::string text;
  while (!bytes.empty()) {
    const auto length = utf8_length(bytes);
    const auto byte = static_cast<unsigned char>(bytes.front());
    if (length == 0) append_utf8(text, byte < 0xA0 ? kWindows1252[byte - 0x80] : byte);
    text += bytes.substr(0, length);
    bytes.remove_prefix(std::max<std::size_t>(length, 1));
  }
  return text;
}

bool is_binary(std::string_view text) {
  text = text.substr(0, 4096);
  const auto controls =
      std::ranges::count_if(text, [](unsigned char c) { return c < ' ' && !is_space(static_cast<char>(c)); });
  return controls > 2 && static_cast<std::size_t>(controls) * 25 > text.size();
}

Result<std::string> as_text(std::string bytes) {
  if (bytes.starts_with(kOldExcelMagic)) {
    return fail("is an old or password-protected Excel file; save it as plain .xlsx or CSV");
  }
  if (const auto encoding = detect_encoding(bytes); encoding != Encoding::kBytes) {
    std::string text;
    append_utf16(text, bytes, encoding);
    bytes = std::move(text);
  }
  std::string_view unmarked = bytes;
  while (unmarked.starts_with(kByteOrderMark)) unmarked.remove_prefix(kByteOrderMark.size());
  bytes.erase(0, bytes.size() - unmarked.size());
  bytes.erase(bytes.find_last_not_of(std::string_view("\0\x1A", 2)) + 1);  // padding, and DOS's end of file
  if (is_binary(bytes)) return fail("is a binary file, not a table; expected CSV, TSV, xlsx or JSON");
  return is_utf8(bytes) ? std::move(bytes) : from_utf8_or_windows(bytes);
}

Result<std::string> only_member(std::string_view archive) {
  std::vector<Result<std::string>> members;
  MemoryStream nothing("");
  const auto read = for_each_member(archive, nothing, [&](const ArchiveMember& member) {
    if (members.size() < 2 && !member.name.starts_with("__MACOSX/")) {
      members.push_back(read_all(member.content, kMaxBytes));
    }
  });
  if (!read) return fail(read.error());
  if (members.size() == 1) return std::move(members.front());
  if (contains(archive.substr(0, 256), "opendocument")) {
    return fail("is an OpenDocument file; save it as .xlsx or CSV");
  }
  return fail("is an archive, but not of one table; unpack it first");
}

bool is_workbook(std::string_view bytes) {
  return bytes.starts_with(kZipMagic) && contains(bytes, "xl/workbook.");
}

Result<std::string> decode(std::string bytes) {
  if (!is_workbook(bytes) && is_archive(bytes)) {
    auto member = only_member(bytes);
    if (!member) return member;
    bytes = std::move(*member);
  }
  return is_workbook(bytes) ? std::move(bytes) : as_text(std::move(bytes));
}

Result<std::vector<Table>> workbook_tables(std::string_view bytes) {
  auto sheets = parse_xlsx(bytes);
  if (!sheets) return fail(sheets.error());
  std::vector<Table> tables;
  GridBudget budget;
  for (Grid& sheet : *sheets) {
    std::size_t width = 0;
    for (const GridRow& row : sheet.rows) width = std::max(width, row.cells.size());
    const std::size_t filled_rows =
        std::ranges::count(sheet.rows, false, [](const GridRow& row) { return row.cells.empty(); });
    if (!budget.add_cells(width * filled_rows)) return fail(*budget.refusal());
    if (auto table = find_table(std::move(sheet))) tables.push_back(std::move(*table));
  }
  if (tables.empty()) return fail("no sheet holds a table with a header and a row below it");
  // A cover sheet is a column of remarks.
  std::ranges::stable_partition(tables, [](const Table& table) { return table.columns.size() > 1; });
  return tables;
}

Result<std::vector<Table>> tables_in(std::string_view document) {
  if (is_workbook(document)) return workbook_tables(document);
  if (trim_left(document).starts_with("<?xml") ||
      lower(trim_left(document).substr(0, 14)) == "<!doctype html") {
    return fail("is XML or HTML, not a table; expected CSV, TSV, xlsx or JSON");
  }
  auto table =
      looks_like_json(document) ? parse_json_table(document) : parse_delimited(document).and_then(find_table);
  if (!table) return fail(table.error());
  std::vector<Table> tables;
  tables.push_back(std::move(*table));
  return tables;
}

}  // namespace

Result<std::string> read_document(const std::string& path) {
  if (is_folder(path)) return fail("{}: is a folder, not a table", path);
  auto bytes = read_file(path, kMaxBytes);
  if (!bytes) return bytes;
  auto document = decode(std::move(*bytes));
  if (!document) return fail("{}: {}", path, document.error().message);
  return document;
}

Result<std::vector<Table>> parse_tables(std::string_view document, const std::string& path) try {
  auto tables = tables_in(document);
  if (!tables) return fail("{}: {}", path, tables.error().message);
  for (Table& table : *tables) {
    for (std::string& warning : table.warnings) warning = fmt::format("{}: {}", path, warning);
  }
  return tables;
} catch (const std::bad_alloc&) {
  return fail("{}: is too large for the memory at hand", path);
}

Result<std::vector<Table>> read_tables(const std::string& path) {
  const auto document = read_document(path);
  if (!document) return fail(document.error());
  return parse_tables(*document, path);
}

Result<Table> read_table(const std::string& path) {
  auto tables = read_tables(path);
  if (!tables) return fail(tables.error());
  return std::move(tables->front());
}

bool is_blank_cell(std::string_view cell) {
  // Not "none" or "NA": no riser, and North America, are values.
  constexpr std::array kWords{"",     "-",    "--",     "–",   "—",   "?",      "n/a",
                              "#n/a", "null", "(null)", "\\n", "nan", "unknown"};
  return std::ranges::any_of(kWords, [&](std::string_view word) { return equal_ignoring_case(cell, word); });
}

std::string heading_key(std::string_view heading) {
  std::string key = lower(heading);
  std::erase_if(key, [](char c) { return is_space(c) || c == '_' || c == '-'; });
  return key;
}

}  // namespace backstay
