#include "cli/controller_replay.h"

#include "controller/replay.h"
#include "controller/settings.h"
#include "os/files.h"

namespace backstay {
namespace {

using fleet::replay::Comparison;
using fleet::replay::NamedPolicy;

constexpr std::size_t kMostTraceBytes = 64U << 20;

Result<std::vector<NamedPolicy>> policies_from(const Arguments& arguments) {
  std::vector<NamedPolicy> policies;
  for (const std::string& path : arguments.all("--config")) {
    auto settings = fleet::load_settings(path);
    if (!settings) return fail(settings.error());
    policies.push_back({path, std::move(settings->policy)});
  }
  if (policies.empty()) policies.push_back({.name = "defaults"});
  return policies;
}

Result<Comparison> from_trace(const Arguments& arguments, std::span<const NamedPolicy> policies) {
  if (!arguments.has("--nodes"))
    return fail("--trace needs --nodes, since a trace leaves out nodes that never failed");
  const auto nodes = arguments.number("--nodes", 0, 1, fleet::replay::kMostTraceNodes);
  if (!nodes) return fail(nodes.error());
  const std::string path = arguments.one("--trace");
  const auto text = read_file(path, kMostTraceBytes);
  if (!text) return fail(text.error());
  const auto facts = fleet::replay::parse_trace(*text, *nodes);
  if (!facts) return fail("{}: {}", path, facts.error().message);
  return fleet::replay::replay_trace(*facts, policies);
}

Result<Comparison> from_record(const Arguments& arguments, std::span<const NamedPolicy> policies) {
  if (arguments.has("--nodes")) return fail("--nodes needs --trace");
  const auto store = fleet::Store::open_to_read(arguments.one("--state"));
  if (!store) return fail(store.error());
  return fleet::replay::replay_record(*store, policies);
}

Result<int> run_replay(const Arguments& arguments, const Console& console) {
  if (arguments.has("--state") == arguments.has("--trace")) return fail("give either --state or --trace");
  const auto policies = policies_from(arguments);
  if (!policies) return fail(policies.error());
  const auto comparison =
      arguments.has("--trace") ? from_trace(arguments, *policies) : from_record(arguments, *policies);
  if (!comparison) return fail(comparison.error());
  if (arguments.has(kJsonOption.name)) {
    console.out(comparison_json(*comparison));
    return 0;
  }
  Page page(console.out_terminal);
  write_comparison(*comparison, page);
  console.out(page.text());
  return 0;
}

}  // namespace

Command controller_replay_command() {
  return {
      .name = "replay",
      .summary = "Show what other policies would have done with the recorded history",
      .options =
          {{.name = "--state", .value = "PATH", .help = "A controller's state folder, or a backup"},
           {.name = "--config",
            .value = "FILE",
            .help =
                "A configuration whose policy is replayed, as if it said to enforce; none means the defaults",
            .count = Option::Count::kAny},
           {.name = "--trace", .value = "FILE", .help = "Replay this fault trace instead"},
           {.name = "--nodes", .value = "N", .help = "The size of the trace's fleet"},
           kJsonOption},
      .examples =
          "  backstay controller replay --state /var/lib/backstay-controller --config stricter.yaml\n"
          "  backstay controller replay --trace fault_trace.json --nodes 400 --config a.yaml --config b.yaml",
      .run = run_replay};
}

}  // namespace backstay
