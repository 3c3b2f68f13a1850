#include "chaos/dcgm_injection.h"
#include "chaos/families.h"
#include "chaos/gpu_reader.h"
#include "gpu/driver_files.h"

namespace backstay::chaos {
namespace dcgm {
namespace {

using Type = Parameter::Type;

// DCGM takes values from 0x7ffffff0 up for "no value".
constexpr std::uint64_t kGreatestAmount = 1'000'000'000;

Result<void> check_amounts(const Fault& fault) {
  for (const std::string_view name : {"xid", "errors", "celsius", "watts"}) {
    if (fault.has(name) && (fault.count(name) == 0 || fault.count(name) > kGreatestAmount))
      return fail("{} must be from 1 to {}", name, kGreatestAmount);
  }
  return {};
}

std::string obstacle() {
  if (std::string lack = lacking_nvml(); !lack.empty()) return lack;
  return health::dcgm_libraries("").empty() ? "needs DCGM's library" : lacking(false, {"dcgmi"});
}

FaultKind kind(std::string_view name, std::string_view summary, std::vector<Parameter> parameters) {
  parameters.insert(parameters.begin(),
                    {{"gpu", Type::kText, "Its index as nvidia-smi gives it, PCI address or UUID", "",
                      Parameter::Need::kRequired},
                     {"engine", Type::kText, "This node's nv-hostengine: HOST:PORT, or the path of a socket",
                      "127.0.0.1:5555"}});
  return {.name = name,
          .summary = summary,
          .nature = FaultKind::Nature::kSynthetic,
          .caveat =
              "Only DCGM's readers see it: NVML, nvidia-smi, the kernel's log and running jobs do not, nor "
              "does a dcgm-exporter with an engine of its own. Meanwhile DCGM hides the field's true value.",
          .parameters = std::move(parameters),
          .check = check_amounts,
          .obstacle = obstacle,
          .look = look,
          .actions = actions,
          .hits = hits};
}

std::vector<FaultKind> kinds() {
  const Parameter link_field{.name = "field",
                             .type = Type::kCount,
                             .help = "DCGM's number for the counter",
                             .otherwise = "409",
                             .choices = {"409", "419", "429", "439", "497", "498", "499", "1206", "1213"}};
  return {
      kind("dcgm.xid", "Make DCGM report an Xid", {{"xid", Type::kCount, "Its number", "79"}}),
      kind("dcgm.ecc", "Make DCGM report memory errors",
           {{"errors", Type::kCount, "How many more than the GPU has had", "1"},
            {"corrected", Type::kFlag, "Corrected errors, in place of uncorrected ones", "false"}}),
      kind("dcgm.thermal", "Make DCGM report a hot GPU",
           {{"celsius", Type::kCount, "Its temperature", "95"}}),
      kind("dcgm.power", "Make DCGM report a GPU that draws too much",
           {{"watts", Type::kCount, "Its power", "1500"},
            {"brake", Type::kFlag, "Also report the hardware power brake", "true"}}),
      kind("dcgm.nvlink", "Make DCGM report NVLink errors",
           {{"errors", Type::kCount, "How many more than the GPU has had", "100000"}, link_field}),
  };
}

}  // namespace
}  // namespace dcgm

Family dcgm_faults() {
  return {dcgm::kinds(), {{dcgm::kRepeatOp, dcgm::repeat}, {dcgm::kIfXidOp, dcgm::run_if_xid}}};
}

}  // namespace backstay::chaos
