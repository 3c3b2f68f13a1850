#include "chaos/families.h"
#include "chaos/nccl_change.h"
#include "os/files.h"

namespace backstay::chaos {
namespace nccl {
namespace {

using Type = Parameter::Type;

// The settings and the channels come at the start of a log.
constexpr std::size_t kMostLogBytes = 1 << 20;

std::string log_folder(const Facts& facts) { return facts.scratch() + "/nccl"; }

Result<void> look(const Fault&, Survey& survey) {
  survey.targets = {"job " + survey.facts.id()};
  survey.glyphs = {"job.", "nccl.", "comm.", "collective."};
  return {};
}

std::vector<Action> actions(const Fault&, const Facts& facts) {
  return {{.says = "make a folder for NCCL's logs",
           .op = run_op({"mkdir", "-p", log_folder(facts)}),
           .undo_says = "it goes with the fault's own folder"}};
}

Environment environment(const Fault& fault, const Facts& facts) {
  Environment variables = change_of(fault).variables;
  variables["NCCL_DEBUG"] = "INFO";
  variables["NCCL_DEBUG_SUBSYS"] = "INIT,ENV";
  variables["NCCL_DEBUG_FILE"] = log_folder(facts) + "/%h.%p.log";
  return variables;
}

Result<std::string> start_of(const std::string& path) {
  auto file = InputFile::open(path);
  if (!file) return fail(file.error());
  std::string text(kMostLogBytes, '\0');
  return file->read(text).map([&](std::size_t size) { return text.substr(0, size); });
}

Result<Hits> hits(const Fault& fault, const Facts& facts) {
  const auto files = list_files(log_folder(facts));
  if (!files) return fail(files.error());
  std::vector<std::string> logs;
  for (const std::string& path : files->paths) {
    auto log = start_of(path);
    if (!log) return fail(log.error());
    logs.push_back(std::move(*log));
  }
  return hits_in(logs, change_of(fault));
}

Result<void> check_algorithm(const Fault& fault) {
  if (!fault.has("algorithm") && !fault.has("protocol")) return fail("give an algorithm, a protocol or both");
  return {};
}

Result<void> check_timeout(const Fault& fault) {
  // To the adapter, 0 means for ever.
  if (fault.count("ib_timeout") < 1 || fault.count("ib_timeout") > 31)
    return fail("ib_timeout must be from 1 to 31");
  if (fault.count("ib_retries") > 7) return fail("ib_retries must be from 0 to 7");
  if (fault.has("heartbeat") && fault.length("heartbeat") < std::chrono::seconds(1))
    return fail("heartbeat must be at least 1s");
  return {};
}

FaultKind kind(std::string_view name, std::string_view summary, decltype(FaultKind::check) check,
               std::vector<Parameter> parameters) {
  return {
      .name = name,
      .summary = summary,
      .scope = FaultKind::Scope::kOwnCheck,
      .side = FaultKind::Side::kRunner,
      .caveat =
          "NCCL reads its settings only as it starts, so the job is started anew, twice. In between, NCCL's "
          "messages go to the fault's folder and not to the job's output.",
      .parameters = std::move(parameters),
      .needs_workload = true,
      .check = check,
      .look = look,
      .actions = actions,
      .hits = hits,
      .fault_environment = environment};
}

std::vector<FaultKind> kinds() {
  return {
      kind("nccl.transport", "Run the job without one of NCCL's transports", nullptr,
           {{.name = "disable",
             .help = "The transport",
             .need = Parameter::Need::kRequired,
             .choices = {"ib", "p2p", "shm", "nvls", "gdr"}}}),
      kind("nccl.algorithm", "Run the job with one algorithm or protocol", check_algorithm,
           {{.name = "algorithm",
             .help = "NCCL_ALGO",
             .choices = {"Ring", "Tree", "CollnetChain", "CollnetDirect", "NVLS", "NVLSTree", "PAT"}},
            {.name = "protocol",
             .help = "NCCL_PROTO. LL128 can corrupt data on a platform that lacks it",
             .choices = {"Simple", "LL", "LL128"}}}),
      kind("nccl.timeout", "Run the job with short timeouts", check_timeout,
           {{"ib_timeout", Type::kCount,
             "NCCL_IB_TIMEOUT: each try waits 4.096 microseconds times 2 to this power", "10"},
            {"ib_retries", Type::kCount, "NCCL_IB_RETRY_CNT"},
            {"heartbeat", Type::kDuration, "TORCH_NCCL_HEARTBEAT_TIMEOUT_SEC"}}),
  };
}

}  // namespace
}  // namespace nccl

Family nccl_faults() { return {.kinds = nccl::kinds()}; }

}  // namespace backstay::chaos
