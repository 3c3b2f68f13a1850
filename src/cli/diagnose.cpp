#include "cli/diagnose.h"

#include "base/text.h"
#include "cli/html_option.h"
#include "cli/job_option.h"
#include "cli/redact_option.h"
#include "diagnose/views.h"
#include "os/threads.h"
#include "view/progress.h"

namespace backstay {
namespace {

constexpr std::size_t kWarningsShown = 8;

Result<int> run(const Arguments& arguments, const Console& console) {
  if (!arguments.has("PATH") && !arguments.has("--job")) return fail("PATH is required, or else --job ID");
  if (const auto usable = check_html_file(arguments); !usable) return fail(usable.error());
  DiagnoseRequest request{.paths = arguments.all("PATH"), .inventories = arguments.all("--inventory")};
  if (const auto ready = redact_if_asked(request, arguments); !ready) return fail(ready.error());
  const auto gathered = gather_job_if_asked(request, arguments, console);
  if (!gathered) return fail(gathered.error());
  const auto diagnosis = diagnose_as_asked(std::move(request), arguments, console);
  if (!diagnosis) return fail(diagnosis.error());
  print_diagnosis(*diagnosis, arguments, console);
  if (const auto written = write_html_if_asked(*diagnosis, arguments, console); !written)
    return fail(written.error());
  return 0;
}

}  // namespace

Command diagnose_command() {
  Command command{
      .name = "diagnose",
      .summary = "Find the cause of a failure in the logs of a job, a host or a fleet",
      .options = {{.name = kPathsOption.name, .help = kPathsOption.help, .count = Option::Count::kAny},
                  {.name = "--inventory",
                   .value = "FILE",
                   .help = "A table of hosts and their attributes (CSV, TSV, xlsx, JSON), or a folder of "
                           "Redfish firmware inventories",
                   .count = Option::Count::kAny},
                  {.name = "--all", .help = "Show every incident and warning in full"},
                  kJsonOption,
                  {.name = "--threads",
                   .value = "N",
                   .help = "Read with this many threads (default: one for each core)"},
                  kTimeZoneOption,
                  kCatalogOption},
      .examples = "  sudo dmesg -T | backstay diagnose -\n  backstay diagnose logs/ --inventory fleet.csv",
      .run = run};
  for (const auto& more : {job_options(), html_options(), redact_options()})
    command.options.insert(command.options.end(), more.begin(), more.end());
  return command;
}

Result<FromLocal> time_zone_of(const Arguments& arguments) {
  return arguments.has("--timezone") ? load_time_zone(arguments.one("--timezone")) : FromLocal();
}

Result<Diagnosis> diagnose_as_asked(DiagnoseRequest request, const Arguments& arguments,
                                    const Console& console) {
  const auto threads = arguments.number("--threads", available_cores(), 1, 4096);
  if (!threads) return fail(threads.error());
  const auto from_local = time_zone_of(arguments);
  if (!from_local) return fail(from_local.error());
  const auto catalog = Catalog::load(arguments.all("--catalog"));
  if (!catalog) return fail(catalog.error());

  ProgressLine line(console.err);
  request.threads = static_cast<unsigned>(*threads);
  request.from_local = *from_local;
  request.charts = arguments.has("--html");
  if (console.err_terminal.interactive) {
    request.on_progress = [&](const ReadProgress& progress) {
      line.update([&] {
        return fmt::format("Read {} of {}, {} MB", with_commas(progress.files_done),
                           counted(progress.files, "file"), with_commas(progress.bytes / 1'000'000));
      });
    };
  }
  auto diagnosis = diagnose(request, *catalog);
  line.clear();
  return diagnosis;
}

void print_diagnosis(const Diagnosis& diagnosis, const Arguments& arguments, const Console& console) {
  const auto& warnings = diagnosis.warnings;
  const std::size_t shown =
      arguments.has("--all") ? warnings.size() : std::min(warnings.size(), kWarningsShown);
  for (const auto& warning : std::span(warnings).first(shown)) console.warn(warning);
  if (shown < warnings.size())
    console.warn(
        fmt::format("and {} more; --all and --json show them", with_commas(warnings.size() - shown)));
  if (arguments.has("--json")) return console.out(to_json(diagnosis));
  Page page(console.out_terminal);
  write_report(page, diagnosis, arguments.has("--all"));
  console.out(page.text());
}

}  // namespace backstay
