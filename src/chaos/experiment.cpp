#include "chaos/experiment.h"

#include <algorithm>
#include <filesystem>

#include "base/text.h"
#include "chaos/experiment_reader.h"
#include "os/exec.h"
#include "os/files.h"
#include "os/machine.h"

namespace backstay::chaos {
namespace {

struct ExperimentPart {
  std::string_view key;
  std::string_view states;
  void (*read)(ExperimentReader&, const Yaml&, Experiment&);
};

constexpr std::array kExperimentParts{
    ExperimentPart{"steady_state", "the measure of a healthy job", read_steady_state},
    ExperimentPart{"fault", "what is done, and to what", read_fault_part},
    ExperimentPart{"expect", "each response, with its deadline", read_expectations},
    ExperimentPart{"safety", "the limits", read_safety},
    ExperimentPart{"placement", "what must change for the next job, or \"unchanged\"", read_placement_rule}};

void require_all_parts(ExperimentReader& reader, const Yaml& top) {
  std::vector<std::string> missing;
  for (const ExperimentPart& part : kExperimentParts) {
    const Yaml* given = top.find(part.key);
    if (given == nullptr || (given->items.empty() && trim(given->text).empty()))
      missing.push_back(fmt::format("{} ({})", part.key, part.states));
  }
  // A misspelt part is named as missing, with the slip.
  if (missing.empty()) return;
  ExperimentReader spelling(reader.setting());
  spelling.keys(top, {"name", "prometheus", "steady_state", "fault", "expect", "safety", "placement"});
  const std::string slip = spelling.result() ? "" : spelling.result().error().message;
  reader.refuse(top.place, fmt::format("the experiment lacks {}{}", join(missing, " and "),
                                       contains(slip, "did you mean") ? "; " + slip : ""));
}

void read_experiment(ExperimentReader& reader, Yaml& top, Experiment& experiment) {
  if (top.find("experiments") != nullptr)
    return reader.refuse(top.place, "this is a suite; give it to 'backstay chaos suite'");
  require_all_parts(reader, top);
  reader.keys(top, {"name", "prometheus", "steady_state", "fault", "expect", "safety", "placement"});
  if (!reader.result()) return;
  read_target_node(reader, *top.find("fault"), experiment);
  expand_variables(reader, top, experiment.fault.node);
  if (top.find("name") != nullptr) experiment.name = reader.text(top, "name");
  if (const Yaml* prometheus = top.find("prometheus")) read_prometheus(reader, *prometheus, experiment);
  for (const ExperimentPart& part : kExperimentParts) part.read(reader, *top.find(part.key), experiment);
  experiment.is_drawn = reader.has_drawn();
}

// YAML takes the brace of [cat, ${work}/steps] for the start of a map.
Error with_quoting_hint(Error error, std::string_view text) {
  if (contains(text, " ${") || contains(text, "[${"))
    error.message += "; inside [ ] or { }, a value with ${...} needs quotes";
  return error;
}

}  // namespace

Result<Experiment> parse_experiment(std::string_view text, const ExperimentSetting& setting) {
  auto top = parse_yaml(text, setting.file);
  if (!top) return fail(with_quoting_hint(top.error(), text));
  Experiment experiment{.name = std::filesystem::path(setting.file).stem().string(),
                        .file = setting.file,
                        .folder = setting.folder,
                        .id = setting.id,
                        .work = setting.work,
                        .seed = setting.seed};
  ExperimentReader reader(setting);
  read_experiment(reader, *top, experiment);
  if (!reader.result()) return fail(reader.result().error());
  return experiment;
}

Result<Experiment> load_experiment(const std::string& path, std::uint64_t seed, const std::string& id) {
  const auto text = read_file(path, 1 << 20);
  if (!text) return fail(text.error());
  const std::string folder = std::filesystem::path(path).parent_path().string();
  const std::string temporary = environment_value("TMPDIR");
  return parse_experiment(
      *text,
      {.file = path,
       .folder = real_path(folder.empty() ? "." : folder),
       .id = id,
       .work = fmt::format("{}/backstay-chaos-{}", real_path(temporary.empty() ? "/tmp" : temporary), id),
       .backstay = own_path().value_or("backstay"),
       .host = own_host_name(),
       .seed = seed,
       .variable = [](const std::string& name) { return environment_value(name.c_str()); }});
}

std::uint64_t random_seed() { return std::random_device()(); }

}  // namespace backstay::chaos
