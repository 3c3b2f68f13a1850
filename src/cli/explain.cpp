#include "catalog/explain.h"

#include "base/text.h"
#include "cli/command.h"

namespace backstay {
namespace {

Result<int> run_explain(const Arguments& arguments, const Console& console) {
  const auto catalog = Catalog::load(arguments.all(kCatalogOption.name));
  if (!catalog) return fail(catalog.error());
  const bool json = arguments.has(kJsonOption.name);
  const std::string query = join(arguments.all("QUERY"), " ");
  Page page(console.out_terminal);
  if (trim(query).empty()) {
    write_glyph_list(catalog->glyphs(), page);
    console.out(json ? glyph_list_json(catalog->glyphs()) : page.text());
    return 0;
  }
  const auto match = explain(*catalog, query);
  if (!match) return fail(match.error());
  write_explanation(*match, page);
  console.out(json ? explanation_json(query, *match) : page.text());
  return 0;
}

}  // namespace

Command explain_command() {
  return {
      .name = "explain",
      .summary = "Say what an Xid, a message id or a log line means, and what to do",
      .options = {{.name = "QUERY",
                   .help = "An Xid or SXid, a message id, a glyph or a pasted line; none lists the glyphs",
                   .count = Option::Count::kAny},
                  kJsonOption,
                  kCatalogOption},
      .examples =
          "  backstay explain xid 79\n"
          "  backstay explain PCI1318\n"
          "  backstay explain \"$(dmesg | grep -m1 'Machine Check')\"",
      .run = run_explain};
}

}  // namespace backstay
