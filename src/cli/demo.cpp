#include "cli/demo.h"

#include "base/text.h"
#include "cli/diagnose.h"
#include "cli/html_option.h"
#include "demo/fleet.h"
#include "formats/json_writer.h"
#include "view/page.h"

namespace backstay {
namespace {

Result<FleetSpec> spec_of(const Arguments& arguments) {
  const FleetSpec usual;
  const auto hosts = arguments.number("--nodes", usual.hosts, 40, 100'000);
  if (!hosts) return fail(hosts.error());
  const auto seed = arguments.number("--seed", usual.seed, 0, UINT64_MAX);
  if (!seed) return fail(seed.error());
  const auto lines = arguments.number("--lines", usual.lines_per_host, 1, 1'000'000);
  if (!lines) return fail(lines.error());
  return FleetSpec{arguments.one("--scenario", usual.scenario), *hosts, *seed, *lines};
}

std::string written_fleet_json(const FleetSpec& spec, const std::string& folder) {
  JsonWriter json;
  json.begin_object().key("schema").string("backstay.demo-fleet/1").key("folder").string(folder);
  return json.key("scenario").string(spec.scenario).key("hosts").integer(spec.hosts).end_object().finish();
}

Result<int> write_and_diagnose(const FleetSpec& spec, const std::string& folder, const Arguments& arguments,
                               const Console& console) {
  const auto truth = write_fleet(spec, folder);
  if (!truth) return fail(truth.error());
  const bool json = arguments.has("--json");
  Page page(json ? console.err_terminal : console.out_terminal);
  page.paragraph(
      fmt::format("SYNTHETIC fleet (scenario {}, {}, seed {}){}", spec.scenario, counted(spec.hosts, "host"),
                  spec.seed,
                  arguments.has("--out") ? ", written to " + folder : "; --out DIR keeps its logs"),
      Style::kCaution);
  page.paragraph("Planted, and not told to the analysis: " + truth->story, Style::kFaint);
  page.blank_line();
  (json ? console.err : console.out)(page.text());
  if (arguments.has("--write-only")) {
    if (json) console.out(written_fleet_json(spec, folder));
    return 0;
  }

  auto diagnosis = diagnose_as_asked(
      {.paths = {folder + "/logs"}, .inventories = {folder + "/inventory.csv"}}, arguments, console);
  if (!diagnosis) return fail(diagnosis.error());
  diagnosis->synthetic = true;
  print_diagnosis(*diagnosis, arguments, console);
  if (const auto written = write_html_if_asked(*diagnosis, arguments, console); !written)
    return fail(written.error());
  return 0;
}

Result<int> run(const Arguments& arguments, const Console& console) {
  const auto spec = spec_of(arguments);
  if (!spec) return fail(spec.error());
  if (arguments.has("--write-only") && arguments.has("--html"))
    return fail("--html needs a diagnosis, which --write-only leaves out");
  if (const auto usable = check_html_file(arguments); !usable) return fail(usable.error());
  if (arguments.has("--out")) return write_and_diagnose(*spec, arguments.one("--out"), arguments, console);
  if (arguments.has("--write-only")) return fail("--write-only needs --out DIR");
  const auto folder = TemporaryFolder::create();
  if (!folder) return fail(folder.error());
  return write_and_diagnose(*spec, folder->path(), arguments, console);
}

std::string examples_and_scenarios() {
  std::string text =
      "  backstay demo\n  backstay demo --scenario leak --nodes 6000 --out fleet\n\nScenarios:";
  for (const ScenarioInfo& scenario : demo_scenarios())
    text += fmt::format("\n  {:<19}{}", scenario.name, scenario.summary);
  return text;
}

}  // namespace

Command demo_command() {
  static const std::string examples = examples_and_scenarios();
  return {.name = "demo",
          .summary = "Write the logs of a synthetic incident and diagnose them",
          .options = {{.name = "--scenario", .value = "NAME", .help = "What goes wrong (default: storm)"},
                      {.name = "--nodes", .value = "N", .help = "The size of the fleet (default: 600)"},
                      {.name = "--seed",
                       .value = "N",
                       .help = "Picks the hosts, the times and the cause (default: 1)"},
                      {.name = "--lines",
                       .value = "N",
                       .help = "About this many syslog lines for each host (default: 100)"},
                      {.name = "--out", .value = "DIR", .help = "Keep the fleet in this new or empty folder"},
                      {.name = "--write-only", .help = "With --out, do not diagnose it"},
                      kJsonOption,
                      kHtmlOption},
          .examples = examples,
          .run = run};
}

}  // namespace backstay
