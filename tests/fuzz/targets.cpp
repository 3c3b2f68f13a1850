#include "fuzz/targets.h"

#include <cstdio>
#include <cstdlib>

#include "base/text.h"
#include "fuzz/chaos_numa.h"
#include "fuzz/chaos_reports.h"
#include "fuzz/chaos_targets.h"
#include "fuzz/collect.h"
#include "fuzz/fault_history.h"
#include "fuzz/health.h"
#include "fuzz/net.h"
#include "fuzz/parts.h"
#include "fuzz/probe.h"
#include "fuzz/store.h"
#include "fuzz/topology.h"
#include "os/files.h"

namespace backstay {
namespace {

// The readers of logs are told apart by content, so their targets differ only in where they start. Each goes
// on through the analysis and the views, which must bear whatever a reader lets through.
constexpr FuzzTarget kTargets[] = {
    {"api", fuzz_api, "", api_seeds},
    {"archive", fuzz_archive, "", archive_seeds},
    {"json", fuzz_json, "tests/fuzz/seeds/table/hosts.json tests/fuzz/seeds/redfish"},
    {"pickle", fuzz_pickle, "tests/data/flight-recorder/mismatch"},
    {"table", fuzz_table, "tests/fuzz/seeds/table"},
    {"workbook", fuzz_workbook, "tests/fuzz/seeds/workbook.txt"},
    {"inventory", fuzz_inventory, "tests/fuzz/seeds/table tests/fuzz/seeds/firmware.json"},
    {"rule_file", fuzz_rule_file, "tests/fuzz/seeds/rules.yaml"},
    {"host_list", fuzz_host_list, "tests/fuzz/seeds/host_list.txt"},
    {"path", fuzz_path, "tests/fuzz/seeds/paths.txt"},
    {"stamp", fuzz_stamp, "tests/fuzz/seeds/headers.txt"},
    {"header", fuzz_header, "tests/fuzz/seeds/headers.txt"},
    {"templates", fuzz_templates, "", rule_seeds},
    {"explain", fuzz_explain, "tests/fuzz/seeds/queries.txt", rule_seeds},
    {"sel", fuzz_diagnose,
     "tests/data/recordings/freeipmi-state.txt tests/data/recordings/ipmitool-csv.txt "
     "tests/data/recordings/ipmitool-list.txt"},
    {"racadm", fuzz_diagnose, "tests/fuzz/seeds/racadm.txt"},
    {"lspci", fuzz_diagnose, "tests/fuzz/seeds/lspci.txt"},
    {"journal", fuzz_diagnose, "tests/fuzz/seeds/journal.txt"},
    {"redfish", fuzz_diagnose, "tests/fuzz/seeds/redfish"},
    {"gathered", fuzz_diagnose, "tests/fuzz/seeds/gathered.txt"},
    {"flight", fuzz_diagnose, "tests/fuzz/seeds/flight.txt", flight_seeds},
    {"job", fuzz_diagnose, "tests/fuzz/seeds/job", job_seeds},
    {"scheduler", fuzz_diagnose, "tests/fuzz/seeds/scheduler.txt"},
    {"nvidia_smi", fuzz_diagnose, "tests/fuzz/seeds/nvidia-smi"},
    {"fabric", fuzz_diagnose, "tests/data/recordings/fabric"},
    {"note", fuzz_diagnose, "tests/data/collection.txt tests/fuzz/seeds/note.txt"},
    {"transcript", fuzz_transcript, "tests/fuzz/seeds/collect/transcript.txt"},
    {"slurm", fuzz_slurm, "tests/fuzz/seeds/collect/slurm.txt"},
    {"kubeconfig", fuzz_kubeconfig, "tests/fuzz/seeds/kubernetes/config.yaml"},
    {"kubernetes_object", fuzz_kubernetes_object, "tests/fuzz/seeds/kubernetes"},
    {"slurm_state", fuzz_slurm_state, "tests/fuzz/seeds/slurm_state.txt"},
    {"nccl_tests", fuzz_nccl_tests, "tests/fuzz/seeds/nccl-tests"},
    {"bmc_address", fuzz_bmc_address, "tests/fuzz/seeds/collect/bmc.txt"},
    {"http_request", fuzz_http_request, "", http_request_seeds},
    {"tokens", fuzz_tokens, "tests/data/trust"},
    {"stored_row", fuzz_stored_row, "", stored_row_seeds},
    {"fault_trace", fuzz_fault_trace, "tests/fuzz/seeds/trace.json"},
    {"fault_history", fuzz_fault_history, "tests/fuzz/seeds/trace.json tests/fuzz/seeds/fault-history"},
    {"digest", fuzz_diagnose, "tests/data/digests"},
    {"digest_records", fuzz_digest_records, "", digest_record_seeds},
    {"redaction", fuzz_redaction, "tests/fuzz/seeds tests/data/flight-recorder/healthy", rule_seeds},
    {"health_config", fuzz_health_config, "deploy/health.yaml"},
    {"controller_config", fuzz_controller_config, "deploy/controller.yaml"},
    {"recording", fuzz_recording, "", recording_seeds},
    {"gpu_capture", fuzz_gpu_capture, "tests/data/health/gpu"},
    {"kernel_log", fuzz_kernel_log, "tests/data/health/kernel"},
    {"system_files", fuzz_system_files, "", system_file_seeds},
    {"node_texts", fuzz_node_texts, "tests/data/health/burn tests/data/health/host tests/data/health/numa"},
    {"agent_reports", fuzz_agent_reports, "tests/data/agent"},
    {"injection_marker", fuzz_injection_marker, "tests/data/injected"},
    {"chaos_proc", fuzz_chaos_proc, "tests/fuzz/seeds/chaos-proc"},
    {"chaos_network_tools", fuzz_chaos_network_tools, "tests/fuzz/seeds/chaos-network"},
    {"chaos_original", fuzz_chaos_original, "", chaos_original_seeds},
    {"probe_result", fuzz_probe_result, "tests/data/probe"},
    {"health_table", fuzz_health_table, "tests/fuzz/seeds/health.csv examples/placement/health.csv"},
    {"run_log", fuzz_run_log, "tests/data/run"},
    {"chaos_history", fuzz_chaos_history, "tests/data/chaos/history-1.jsonl"},
    {"chaos_suite", fuzz_chaos_suite, "examples/chaos-suites"},
    {"chaos_numa", fuzz_chaos_numa, "tests/fuzz/seeds/chaos-numa tests/data/health/numa"},
    {"probe_texts", fuzz_probe_texts, "tests/fuzz/seeds/probe.txt"},
    {"experiment", fuzz_experiment, "tests/fuzz/seeds/experiments examples/chaos"},
    {"experiment_answers", fuzz_experiment_answers,
     "tests/fuzz/seeds/query_answer.json tests/fuzz/seeds/host_list.txt"},
    {"topology", fuzz_topology, "tests/fuzz/seeds/topology"},
    {"node_layout", fuzz_node_layout, "tests/fuzz/seeds/layout"},
    {"checkpoint_records", fuzz_checkpoint_records, "", checkpoint_record_seeds},
    {"checkpoint_part", fuzz_checkpoint_part, "", checkpoint_part_seeds},
    {"checkpoint_index", fuzz_checkpoint_index, "", checkpoint_index_seeds},
    {"foreign_checkpoint", fuzz_foreign_checkpoint, "tests/data/checkpoints/foreign/torch-2.16"},
    {"diagnose", fuzz_diagnose, "tests/data/cases tests/fuzz/seeds/headers.txt", rule_seeds},
};

}  // namespace

std::span<const FuzzTarget> fuzz_targets() { return kTargets; }

// Of a long file the end is taken, which is where logs tell of trouble.
std::vector<std::string> seeds_of(const FuzzTarget& target) {
  auto seeds = target.made_seeds != nullptr ? target.made_seeds() : std::vector<std::string>();
  for (const auto root : split(target.seed_paths, ' ')) {
    if (root.empty()) continue;
    const auto files = list_files(std::string(root));
    require(files.has_value(), root);
    for (const auto& path : files->paths) {
      if (!path.ends_with("expected.json")) seeds.push_back(read_file(path).value());
    }
  }
  for (std::string& seed : seeds) seed.erase(0, seed.size() - std::min(seed.size(), kMaxFuzzBytes));
  return seeds;
}

void require(bool holds, std::string_view promise) {
  if (holds) return;
  fmt::print(stderr, "broken: {}\n", promise);
  std::abort();
}

const Catalog& fuzz_catalog() {
  static const Catalog catalog = Catalog::load().value();
  return catalog;
}

}  // namespace backstay
