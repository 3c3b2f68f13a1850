#include "fuzz/collect.h"

#include <algorithm>

#include "base/hosts.h"
#include "cluster/slurm_output.h"
#include "collect/bmc.h"
#include "collect/transcript.h"
#include "fuzz/parts.h"
#include "logs/collection_reader.h"
#include "os/files.h"

namespace backstay {

void fuzz_transcript(std::string_view bytes) {
  // No folder can be made here, so the run waits for no disk.
  Bundle bundle("/dev/null");
  Transcript transcript(host_probes(), "MARK", bundle, "n1");
  for (Scanner s{bytes}; !s.rest.empty();) transcript.take(s.take(1 + bytes.size() % 97));
  const std::string note = transcript.finish("cut").text("n1");
  for (const auto line : split(note, '\n'))
    require(line.empty() || line.starts_with(kNoteMark), "a host adds no line of its own to its note");
  require(bundle.status() || !contains(bundle.status().error().message, ".."), "a host chooses no path");
}

void fuzz_slurm(std::string_view bytes) {
  for (const SlurmRun& run : slurm_runs_in(bytes, bytes)) {
    require(is_slurm_job_id(run.id) && is_slurm_job_id(run.raw_id), "ids are safe in commands and paths");
    require(std::ranges::all_of(run.nodes, is_host_name), "nodes are safe in commands and paths");
    for (const auto& patterns :
         {output_patterns(run, bytes), dump_patterns(run, bytes, "/home"), script_paths(run)})
      require(std::ranges::none_of(patterns, &std::string::empty), "no pattern is empty");
  }
}

void fuzz_bmc_address(std::string_view bytes) {
  for (const auto line : split(bytes, '\n')) {
    const auto address = parse_bmc_address(line);
    require(!address || !(address->name.empty() || address->name.starts_with('-')), "a name is no option");
    require(!address || address->origin.empty() || https_origin(address->origin) == address->origin,
            "an origin is its own");
  }
}

}  // namespace backstay
