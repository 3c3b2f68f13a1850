#include "cli/plan.h"

#include "base/unicode.h"
#include "cli/controller_access.h"
#include "cli/html_option.h"
#include "cli/plan_request.h"
#include "os/durable_file.h"
#include "planning/plan_views.h"

namespace backstay {
namespace {

Result<void> write_page_if_asked(const planning::Plan& plan, const Arguments& arguments,
                                 const Console& console) {
  if (!arguments.has(kHtmlOption.name)) return {};
  const std::string path = arguments.one(kHtmlOption.name);
  if (auto written = write_durably(path, planning::to_html(plan)); !written) return written;
  console.err(fmt::format("Wrote {}\n", printable(path)));
  return {};
}

Result<int> run_plan(const Arguments& arguments, const Console& console) {
  if (auto usable = check_html_file(arguments); !usable) return fail(usable.error());
  const auto plan = plan_inputs(arguments).and_then(planning::make_plan);
  if (!plan) return fail(plan.error());
  for (const std::string& warning : plan->warnings) console.warn(warning);
  if (arguments.has(kJsonOption.name)) {
    console.out(planning::to_json(*plan));
  } else {
    Page page(console.out_terminal);
    planning::show(page, *plan);
    console.out(page.text());
  }
  if (auto written = write_page_if_asked(*plan, arguments, console); !written) return fail(written.error());
  return 0;
}

std::string examples_and_assumptions() {
  std::string text =
      "  backstay plan --gpus 4096 --model-size 70B --html plan.html\n"
      "  backstay plan --nodes 64 --node-mtbf 5200h --checkpoint-pause 28s --restart 5m --duration 30d\n"
      "  backstay plan --nodes 256 --history faults.csv --history-nodes 400 --assume outages_per_year=3\n\n"
      "Assumptions of the tiers, for --assume. None has been measured:";
  for (const planning::AssumptionSpec& spec : planning::kAssumptions)
    text += fmt::format("\n  {:<28}{}", fmt::format("{}={}", spec.key, spec.usual), spec.meaning);
  return text;
}

}  // namespace

Command plan_command() {
  static const std::string examples = examples_and_assumptions();
  return {
      .name = "plan",
      .summary = "Choose a job's checkpoint interval, spares and standby",
      .options =
          {{"--nodes", "N", "The job's size in nodes; this or --gpus is required"},
           {"--gpus", "N", "Or its size in GPUs, rounded up to whole nodes"},
           {"--gpus-per-node", "N", "The GPUs in one node (default: 8)"},
           {"--duration", "DURATION", "The job's wall time (default: 30d)"},
           {"--node-mtbf", "DURATION",
            "One node's mean time between failures (default: 5720h, the public trace's)"},
           {"--checkpoint-pause", "DURATION",
            "How long a checkpoint stops training (default: its size over the rate)"},
           {"--model-size", "SIZE", "The model's parameters, of 14 bytes each (default: 70B)"},
           {"--write-rate", "RATE", "How fast the whole job writes checkpoints (default: 4GB/s)"},
           {"--checkpoint-flush", "DURATION",
            "How long an asynchronous save goes on after its pause (default: 0s)"},
           {"--restart", "DURATION",
            "From a failure until training goes on, with a node at hand (default: 5m)"},
           {"--repair", "DURATION",
            "The mean time to repair or replace a node (default: the history's, or 2h)"},
           {"--price", "DOLLARS", "The price of a GPU-hour (default: 2)"},
           {"--interval", "DURATION", "Compare this checkpoint interval with the best"},
           {"--assume", "KEY=VALUE", "Change one of the assumptions below", Option::Count::kAny},
           {"--history", "FILE", "Take failures from this fault history: a table, or the public trace"},
           {"--history-nodes", "N", "The size of its fleet, with the nodes that never failed"},
           {kControllerOption.name, kControllerOption.value, "Take failures from this controller's history"},
           kTokenFileOption,
           kCaFileOption,
           {"--failures", "MODEL",
            "Simulate bursts (the default), exponential, or replay (the default with a history)"},
           {"--runs", "N", "Simulate this many runs (default: 1000, or fewer for a job with many failures)"},
           {"--seed", "N", "Picks the simulated failures (default: 1)"},
           kHtmlOption,
           kJsonOption},
      .examples = examples,
      .run = run_plan};
}

}  // namespace backstay
