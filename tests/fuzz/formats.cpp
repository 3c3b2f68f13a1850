#include <algorithm>
#include <array>

#include "base/hosts.h"
#include "base/text.h"
#include "base/unicode.h"
#include "catalog/rule_file.h"
#include "formats/archive.h"
#include "formats/json_documents.h"
#include "formats/pickle.h"
#include "formats/table.h"
#include "fuzz/parts.h"
#include "logs/flight_dump.h"
#include "logs/flight_ranks.h"
#include "support/archives.h"

namespace backstay {
namespace {

// Only the start of each member is read: a bomb is refused too slowly to be fuzzed.
void walk_archive(std::string_view start, ByteStream& rest, int depth) {
  const auto walked = for_each_member(start, rest, [&](const ArchiveMember& member) {
    std::array<char, 4096> buffer{};
    const std::string_view inner(buffer.data(), member.content.read(buffer).value_or(0));
    if (depth < 3 && is_archive(inner)) walk_archive(inner, member.content, depth + 1);
  });
  require(walked || !walked.error().message.empty(), "an error says what is wrong");
}

void check_tables(std::string_view document) {
  for (const Table& table : parse_tables(document, "table").value_or(std::vector<Table>())) {
    require(table.rows.size() == table.row_numbers.size(), "each row has a number");
    require(std::ranges::none_of(table.columns, &std::string::empty), "each column has a name");
    for (const auto& row : table.rows) require(row.size() == table.columns.size(), "each row has every cell");
  }
}

}  // namespace

void fuzz_archive(std::string_view bytes) {
  const auto start = bytes.substr(0, 512);
  MemoryStream rest(bytes.substr(start.size()));
  if (is_archive(start)) walk_archive(start, rest, 0);
}

std::vector<std::string> archive_seeds() {
  const Members members{{"n1/syslog", "[1.0] one\n"}, {"n2/syslog", "[2.0] two\n"}};
  std::vector<std::string> seeds{packed(members, ARCHIVE_FORMAT_ZIP, ARCHIVE_FILTER_NONE)};
  for (const int filter : {ARCHIVE_FILTER_NONE, ARCHIVE_FILTER_GZIP, ARCHIVE_FILTER_ZSTD, ARCHIVE_FILTER_XZ,
                           ARCHIVE_FILTER_BZIP2})
    seeds.push_back(packed(members, ARCHIVE_FORMAT_TAR_PAX_RESTRICTED, filter));
  return seeds;
}

void fuzz_host_list(std::string_view bytes) {
  const auto ranks = expand_ranks(bytes);
  require(ranks.size() > 10'000 || expand_ranks(compress_ranks(ranks)) == ranks,
          "a list of ranks comes back");
  auto hosts = expand_host_list(trim(bytes));
  if (!hosts || hosts->size() > 10'000) return;
  auto again = expand_host_list(join(compress_host_list(*hosts), ","));
  require(again.has_value(), "a compressed list can be expanded");
  for (auto* names : {&*hosts, &*again}) {
    std::ranges::sort(*names);
    names->erase(std::ranges::unique(*names).begin(), names->end());
  }
  require(hosts == again, "a list of hosts comes back");
}

void fuzz_json(std::string_view bytes) {
  const bool is_strict = parse_json(bytes).has_value();
  require(parse_json_documents(bytes).has_value() || !is_strict, "one document is a list of documents too");
}

void fuzz_pickle(std::string_view bytes) {
  const bool is_plain = parse_pickle(bytes).has_value();
  require(!read_flight_pickle(bytes).has_value() || is_plain, "a dump is plain data");
}

void fuzz_rule_file(std::string_view bytes) {
  const auto file = RuleFile::parse("rules.yaml", bytes);
  Glyphs glyphs;
  std::vector<Rule> rules;
  const auto added = file.and_then([&](const RuleFile& parsed) {
    return parsed.add_glyphs(glyphs).and_then(
        [&] { return parsed.add_rules(glyphs, RuleFile::Patterns::kTry, rules); });
  });
  require(added || added.error().message.starts_with("rules.yaml:"), "an error names its place");
}

void fuzz_table(std::string_view bytes) { check_tables(repair_utf8(bytes)); }

// The parts are packed here, since no mutation of a zip would get past its checksums.
void fuzz_workbook(std::string_view bytes) {
  constexpr std::array kNames{"xl/workbook.xml", "xl/_rels/workbook.xml.rels", "xl/sharedStrings.xml",
                              "xl/styles.xml", "xl/sheet.xml"};
  const auto parts = split(bytes, '\n');
  Members members;
  for (std::size_t i = 0; i < std::min(parts.size(), kNames.size()); ++i)
    members.emplace_back(kNames.at(i), parts[i]);
  check_tables(packed(members, ARCHIVE_FORMAT_ZIP, ARCHIVE_FILTER_NONE));
}

}  // namespace backstay
