#include "cli/glyphs.h"

#include "cli/diagnose.h"
#include "diagnose/glyph_list.h"

namespace backstay {
namespace {

Result<int> run(const Arguments& arguments, const Console& console) {
  const auto from_local = time_zone_of(arguments);
  if (!from_local) return fail(from_local.error());
  const auto catalog = Catalog::load(arguments.all("--catalog"));
  if (!catalog) return fail(catalog.error());
  const auto list = list_glyphs(arguments.all("PATH"), *catalog, *from_local);
  if (!list) return fail(list.error());
  for (const auto& warning : list->warnings) console.warn(warning);
  if (arguments.has("--json")) {
    write_json_lines(*list, console.out);
    return 0;
  }
  Page page(console.out_terminal);
  write_summary(page, *list, arguments.has("--all"));
  console.out(page.text());
  return 0;
}

}  // namespace

Command glyphs_command() {
  return {.name = "glyphs",
          .summary = "Show what each line of some logs means, or its mined template",
          .options = {kPathsOption,
                      {.name = "--all", .help = "Show every template, not only the rarest"},
                      {.name = "--json", .help = "Print one JSON object for each record"},
                      kTimeZoneOption,
                      kCatalogOption},
          .examples = "  backstay glyphs /var/log/kern.log\n  backstay glyphs logs/ --json",
          .run = run};
}

}  // namespace backstay
