#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "catalog/catalog.h"

namespace backstay {

void require(bool holds, std::string_view promise);
const Catalog& fuzz_catalog();

// In api.cpp.
void fuzz_api(std::string_view bytes);
std::vector<std::string> api_seeds();

// In saved_state.cpp.
void fuzz_checkpoint_index(std::string_view bytes);
void fuzz_checkpoint_part(std::string_view bytes);
void fuzz_checkpoint_records(std::string_view bytes);
void fuzz_foreign_checkpoint(std::string_view bytes);
std::vector<std::string> checkpoint_index_seeds();
std::vector<std::string> checkpoint_part_seeds();
std::vector<std::string> checkpoint_record_seeds();

// In experiment.cpp.
void fuzz_experiment(std::string_view bytes);
void fuzz_experiment_answers(std::string_view bytes);

// In place.cpp.
void fuzz_health_table(std::string_view bytes);
void fuzz_run_log(std::string_view bytes);

// In slurm.cpp.
void fuzz_nccl_tests(std::string_view bytes);
void fuzz_slurm_state(std::string_view bytes);

// In formats.cpp.
void fuzz_archive(std::string_view bytes);
void fuzz_host_list(std::string_view bytes);
void fuzz_json(std::string_view bytes);
void fuzz_pickle(std::string_view bytes);
void fuzz_rule_file(std::string_view bytes);
void fuzz_table(std::string_view bytes);
void fuzz_workbook(std::string_view bytes);
std::vector<std::string> archive_seeds();

// In kubernetes.cpp.
void fuzz_kubeconfig(std::string_view bytes);
void fuzz_kubernetes_object(std::string_view bytes);

// In logs.cpp.
void fuzz_header(std::string_view bytes);
void fuzz_stamp(std::string_view bytes);
void fuzz_path(std::string_view bytes);
void fuzz_templates(std::string_view bytes);
void fuzz_explain(std::string_view bytes);
void fuzz_inventory(std::string_view bytes);
// "%%" and a newline end one file and start the next.
void fuzz_diagnose(std::string_view bytes);
std::vector<std::string> rule_seeds();
std::vector<std::string> job_seeds();
std::vector<std::string> flight_seeds();

// In exchange.cpp.
void fuzz_digest_records(std::string_view bytes);
void fuzz_redaction(std::string_view bytes);
std::vector<std::string> digest_record_seeds();

}  // namespace backstay
