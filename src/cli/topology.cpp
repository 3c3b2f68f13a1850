#include "cli/topology.h"

#include "cli/option_values.h"
#include "cli/topology_options.h"
#include "topology/source_text.h"
#include "topology/views.h"
#include "topology/writing.h"

namespace backstay {
namespace {

void write_conf(const topology::Topology& network, std::string_view format, const Console& console) {
  if (format == "conf") {
    console.out(topology::tree_conf(network));
    return;
  }
  const auto conf = topology::block_conf(network);
  if (!conf.left_out.empty())
    console.warn(
        fmt::format("in no NVLink domain, and so in no block: {}", topology::some_of(conf.left_out)));
  console.out(conf.text);
}

Result<int> run_topology(const Arguments& arguments, const Console& console) {
  const std::string format = arguments.one("--format");
  if (const auto known = choice_of(arguments, "--format", {"conf", "blocks"}); !known)
    return fail(known.error());
  if (!format.empty() && arguments.has("--json")) return fail("give --format or --json, not both");
  const auto read = topology::read_topology_or_layout(arguments.one("FILE"), topology_options(arguments));
  if (!read) return fail(read.error());
  for (const auto& warning : std::visit([](const auto& one) { return one.warnings; }, *read))
    console.warn(warning);
  if (!format.empty()) {
    const auto* network = std::get_if<topology::Topology>(&*read);
    if (network == nullptr)
      return fail("{}: describes one node, and --format needs a network", arguments.one("FILE"));
    write_conf(*network, format, console);
  } else if (arguments.has("--json")) {
    console.out(std::visit([](const auto& one) { return topology::to_json(one); }, *read));
  } else {
    Page page(console.out_terminal);
    std::visit([&](const auto& one) { topology::write_page(page, one); }, *read);
    console.out(page.text());
  }
  return 0;
}

}  // namespace

Command topology_command() {
  return {
      .name = "topology",
      .summary = "Show how nodes are connected, or write a topology.conf for Slurm",
      .options = {{.name = "FILE",
                   .help = "topology.conf, topology.yaml, or the output of ibnetdiscover, kubectl get nodes, "
                           "lstopo or nvidia-smi topo -m; - for standard input",
                   .count = Option::Count::kOne},
                  {.name = "--format",
                   .value = "FORMAT",
                   .help =
                       "Write a topology.conf: conf for Slurm's tree plug-in, blocks for its block plug-in"},
                  kTopologyNameOption,
                  kTopologyLabelsOption,
                  kJsonOption},
      .examples =
          "  backstay topology /etc/slurm/topology.conf\n"
          "  ibnetdiscover | backstay topology - --format conf > topology.conf\n"
          "  kubectl get nodes -o json | backstay topology -\n"
          "  nvidia-smi topo -m | backstay topology -",
      .run = run_topology};
}

}  // namespace backstay
