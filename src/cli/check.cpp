#include "cli/check.h"

#include "cli/check_request.h"
#include "cli/health_options.h"
#include "health/drop_in.h"
#include "health/nccl_profile.h"
#include "health/recording.h"
#include "health/views.h"
#include "os/durable_file.h"
#include "os/files.h"
#include "os/interrupt.h"
#include "os/machine.h"
#include "records/report_json.h"

namespace backstay {
namespace {

using health::CheckRequest;
using health::Recording;
using health::Report;
using health::Status;

// What is given with --replay takes the place of what was recorded.
Result<Recording> replayed(const Arguments& arguments, const CheckRequest& request) {
  auto recording = health::load_recording(arguments.one("--replay"));
  if (!recording) return recording;
  if (arguments.has("--config")) recording->config = request.setup.config;
  if (arguments.has("--only")) recording->selection.only = request.selection.only;
  recording->selection = recording->selection.without(request.selection.skip);
  return recording;
}

Result<void> clear(CheckRequest request) {
  if (!is_folder(request.state_folder))
    request.warn(fmt::format("there was nothing to clear in {}; does the agent have another --state?",
                             request.state_folder));
  // A counter of errors has no date, so those that are to be forgiven must have been seen before the mark.
  request.active.reset();
  request.interval.reset();
  std::ignore = health::read_node(request);
  return health::mark_cleared(request.state_folder, wall_clock());
}

Result<Recording> taken(const Arguments& arguments, const CheckRequest& request) {
  if (arguments.has("--clear")) {
    if (const auto cleared = clear(request); !cleared) return fail(cleared.error());
  }
  std::optional<InterruptGuard> guard;  // so that a load ends with us
  if (request.active) guard.emplace();
  auto readings = health::read_node(request);
  if (interrupted()) return fail("interrupted");
  if (!readings) return fail(readings.error());
  return Recording{std::move(*readings), request.setup.config, request.selection};
}

Result<Recording> evidence_of(const Arguments& arguments, const CheckRequest& request) {
  auto recording = arguments.has("--replay") ? replayed(arguments, request) : taken(arguments, request);
  if (recording && arguments.has("--nccl-version"))
    recording->config.expect.nccl_version = arguments.one("--nccl-version");
  return recording;
}

Result<Report> report_of(const Arguments& arguments, const CheckRequest& request) {
  // Opened first, so that a wrong path does not cost an hour's burn-in.
  std::optional<DurableFile> file;
  if (arguments.has("--record")) {
    auto created = DurableFile::create(arguments.one("--record"));
    if (!created) return fail(created.error());
    file.emplace(std::move(*created));
  }
  const auto evidence = evidence_of(arguments, request);
  if (!evidence) return fail(evidence.error());
  const auto& [readings, config, selection] = *evidence;
  Report report = health::judge({readings, config, request.setup.catalog}, selection);
  if (!file) return report;
  return file
      ->write(health::recording_json(readings, config, selection, report, JsonWriter::Layout::kIndented))
      .and_then([&] { return file->commit(); })
      .map([&] { return report; });
}

// A wrong value or configuration gets the caller's own exit status: a prolog that fails drains its node.
// What the parser refuses, such as an unknown option, never comes this far.
Result<int> run_drop_in(const Arguments& arguments, const Console& console) {
  const auto drop_in = health::find_drop_in(arguments.one("--as"));
  if (!drop_in) return fail(drop_in.error());
  const auto report = vet_check_options(arguments)
                          .and_then([&] { return check_request_of(arguments, console); })
                          .and_then([&](CheckRequest request) {
                            if (!arguments.has("--timeout")) request.time_limit = drop_in->time_limit;
                            return report_of(arguments, request);
                          });
  return drop_in->answer(
      report, {.drain = arguments.has("--drain"),
               .least = arguments.one("--drain-on") == "degraded" ? Status::kDegraded : Status::kFailed,
               .out = console.out,
               .err = console.err});
}

Result<int> print_profile(const Arguments& arguments, CheckRequest request, const Console& console) {
  request.selection = {.only = {"nccl.", "ib."}};
  const auto evidence = evidence_of(arguments, request);
  if (!evidence) return fail(evidence.error());
  const auto profile = health::nccl_profile({evidence->readings, evidence->config, request.setup.catalog},
                                            arguments.has(kJsonOption.name));
  if (!profile) return fail(profile.error());
  console.out(*profile);
  return 0;
}

Result<int> run_check(const Arguments& arguments, const Console& console) {
  const bool json = arguments.has(kJsonOption.name);
  Page page(console.out_terminal);
  if (arguments.has("--list")) {
    health::write_check_list(page);
    console.out(json ? health::check_list_json() : page.text());
    return 0;
  }
  if (arguments.has("--as")) return run_drop_in(arguments, console);
  const auto request =
      vet_check_options(arguments).and_then([&] { return check_request_of(arguments, console); });
  if (!request) return fail(request.error());
  if (arguments.has("--nccl-profile")) return print_profile(arguments, *request, console);
  const auto report = report_of(arguments, *request);
  if (!report) return fail(report.error());
  health::write_report(*report, arguments.has("--all"), page);
  if (arguments.one("--record") != "-") console.out(json ? health::report_json(*report) : page.text());
  if (report->status() == Status::kUnknown) return 2;
  return is_fault(report->status()) ? 1 : 0;
}

}  // namespace

Command check_command() {
  constexpr auto kAny = Option::Count::kAny;
  Command command{.name = "check",
                  .summary = "Tell whether this node is fit for work, or judge a capture of one",
                  .options = health_options(),
                  .examples =
                      "  backstay check\n"
                      "  backstay check --level bootstrap --record n1.json\n"
                      "  backstay check --nvidia-smi capture.xml --json\n"
                      "  backstay check --nccl-profile\n\n"
                      "With a capture, only what is given is judged. Exit 0: healthy; 1: degraded or failed; "
                      "2: cannot tell.",
                  .run = run_check};
  command.options.insert(
      command.options.end(),
      {{"--nvidia-smi", "FILE", "Judge this output of nvidia-smi -q -x; a second one gives rates", kAny},
       {"--dcgm-exporter", "FILE", "Judge this page of dcgm-exporter; a second one gives rates", kAny},
       {"--dcgm-diag", "FILE", "Judge this output of dcgmi diag --json", kAny},
       {"--live", "", "Read from this machine whatever the captures do not give"},
       {"--record", "FILE", "Save every reading"},
       {"--replay", "FILE", "Judge what --record or the agent saved"},
       {"--interval", "DURATION", "Read twice, this far apart, for rates"},
       {"--state", "DIR", "Remember readings here, for rates and for what has gone missing"},
       {"--since", "DURATION", "Leave out events that are older"},
       {"--clear", "", "After a repair: have the agent and checks with --state forget the past, then check"},
       {"--timeout", "DURATION", "The deadline for the readings (default: 15s)"},
       {"--level", "LEVEL", "passive (the default), bootstrap or burn-in: the last two load idle hardware"},
       {"--duration", "DURATION", "With --level, how long the sustained load lasts"},
       {"--gpu", "GPU", "With --level, load only this GPU, by index, address or UUID", kAny},
       {"--backend", "NAME",
        "Load the GPUs (cuda) or the processors (cpu); by default the GPUs, if it has any"},
       {"--as", "NAME", "Answer as a slurm-health-check, a slurm-prolog or a node-problem-detector plug-in"},
       {"--drain", "", "With --as, let Slurm drain the node"},
       {"--drain-on", "STATUS",
        "With --as, the mildest status that counts: failed (the default) or degraded"},
       {"--nccl-profile", "", "Print resilient NCCL settings for this fabric"},
       {"--nccl-version", "VERSION", "The NCCL that jobs use, if it is not the one installed"},
       {"--list", "", "List the checks and the limits"},
       {"--all", "", "Show every finding, with its reading and its limit"},
       kJsonOption});
  return command;
}

}  // namespace backstay
