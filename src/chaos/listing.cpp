#include "chaos/listing.h"

#include <algorithm>
#include <array>

#include "base/text.h"
#include "catalog/spelling.h"
#include "chaos/gpu_reader.h"
#include "chaos/opt_in.h"
#include "chaos/workload_schedulers.h"
#include "formats/json_writer.h"

namespace backstay::chaos {
namespace {

constexpr std::string_view kNotOptedIn = "this node has not opted in";

std::string_view listed_strategy(const FaultKind& kind) { return kind.name.substr(0, kind.name.find('.')); }

std::string_view listed_type(const Parameter& parameter) {
  // In the order of Parameter::Type.
  constexpr std::array<std::string_view, 8> kNames{"text",     "path", "count", "share",
                                                   "duration", "size", "flag",  "list"};
  return kNames.at(static_cast<std::size_t>(parameter.type));
}

std::vector<std::string> listed_choices(const Parameter& parameter) {
  return {parameter.choices.begin(), parameter.choices.end()};
}

// A run does not refuse for these: its job may start on other nodes, and Slurm be found in other ways.
std::string likely_obstacle(const FaultKind& kind) {
  if (listed_strategy(kind) == "nccl" && !lacking_nvml().empty())
    return "needs an NVIDIA GPU, here or where the job is started";
  if (kind.name == "workload.fail-node" && !is_slurm_set_up(SystemFiles()) && !lacking_kubernetes().empty())
    return "needs a slurm.conf, or a kubeconfig";
  return "";
}

ListedKind tried_here(const FaultKind& kind) {
  ListedKind listed{.kind = &kind};
  std::string obstacle = kind.obstacle != nullptr ? kind.obstacle() : "";
  if (obstacle.empty()) obstacle = likely_obstacle(kind);
  if (!obstacle.empty()) listed.obstacles.push_back(std::move(obstacle));
  if (kind.scope == FaultKind::Scope::kNode && !check_node_opted_in(kind.name))
    listed.obstacles.emplace_back(kNotOptedIn);
  return listed;
}

Error no_such_kind(const std::vector<FaultKind>& kinds, std::string_view wanted) {
  std::vector<std::string_view> names;
  for (const FaultKind& kind : kinds) {
    if (std::ranges::find(names, listed_strategy(kind)) == names.end())
      names.push_back(listed_strategy(kind));
  }
  for (const FaultKind& kind : kinds) names.push_back(kind.name);
  return {fmt::format("unknown kind of fault \"{}\"{}", wanted, spelling_hint(wanted, names))};
}

std::string can_or_why_not(const ListedKind& listed) {
  return listed.obstacles.empty() ? "yes" : "no: " + join(listed.obstacles, "; ");
}

void show_how_to_opt_in(Page& page, const std::vector<ListedKind>& listed) {
  const auto barred = std::ranges::find_if(listed, [](const ListedKind& one) {
    return !one.obstacles.empty() && one.obstacles.back() == kNotOptedIn;
  });
  if (barred == listed.end()) return;
  if (const auto allowed = check_node_opted_in(barred->kind->name); !allowed)
    page.paragraph(allowed.error().message, Style::kFaint);
}

void write_listed_parameter(JsonWriter& json, const Parameter& parameter) {
  json.begin_object().key("name").string(parameter.name).key("type").string(listed_type(parameter));
  json.key("required").boolean(parameter.need == Parameter::Need::kRequired);
  json.key("default").string_or_null(parameter.otherwise).key("choices").strings(listed_choices(parameter));
  json.key("help").string(parameter.help).end_object();
}

void write_listed_kind(JsonWriter& json, const ListedKind& listed) {
  const FaultKind& kind = *listed.kind;
  json.begin_object().key("kind").string(kind.name).key("summary").string(kind.summary);
  json.key("nature").string(nature_name(kind.nature)).key("caveat").string_or_null(kind.caveat);
  json.key("available").boolean(listed.obstacles.empty()).key("obstacles").strings(listed.obstacles);
  json.key("needs_workload").boolean(kind.needs_workload).key("loads_gpus").boolean(kind.loads_gpus);
  json.key("parameters").begin_array();
  for (const Parameter& parameter : kind.parameters) write_listed_parameter(json, parameter);
  json.end_array().end_object();
}

}  // namespace

Result<std::vector<ListedKind>> list_kinds(const std::vector<FaultKind>& kinds, std::string_view wanted) {
  std::vector<ListedKind> listed;
  for (const FaultKind& kind : kinds) {
    if (wanted.empty() || wanted == kind.name || wanted == listed_strategy(kind))
      listed.push_back(tried_here(kind));
  }
  if (listed.empty() && !wanted.empty()) return fail(no_such_kind(kinds, wanted));
  return listed;
}

std::vector<std::string> parameter_row(const Parameter& parameter) {
  return {
      std::string(parameter.name),
      parameter.choices.empty() ? std::string(listed_type(parameter)) : join(listed_choices(parameter), "|"),
      std::string(parameter.need == Parameter::Need::kRequired ? "(required)" : parameter.otherwise),
      std::string(parameter.help)};
}

void show_kinds(Page& page, const std::vector<ListedKind>& listed) {
  const auto possible =
      std::ranges::count_if(listed, [](const ListedKind& one) { return one.obstacles.empty(); });
  page.paragraph(
      fmt::format("This machine can do {} of {} of fault.", possible, counted(listed.size(), "kind")),
      Style::kBold);
  std::vector<std::vector<std::string>> rows{{"KIND", "NATURE", "HERE"}};
  for (const ListedKind& one : listed)
    rows.push_back(
        {std::string(one.kind->name), std::string(nature_name(one.kind->nature)), can_or_why_not(one)});
  page.blank_line();
  page.table(rows);
  page.blank_line();
  show_how_to_opt_in(page, listed);
  page.paragraph("'backstay chaos list KIND' says what one does, and gives its parameters.", Style::kFaint);
}

void show_kind(Page& page, const ListedKind& listed) {
  const FaultKind& kind = *listed.kind;
  page.paragraph(fmt::format("{}: {}", kind.name, kind.summary), Style::kBold);
  page.field("Nature", nature_text(kind.nature));
  page.field("Here", can_or_why_not(listed), listed.obstacles.empty() ? Style::kGood : Style::kCaution);
  if (kind.needs_workload) page.field("Needs", "fault.workload");
  if (kind.loads_gpus) page.field("Needs", "safety.max_temperature and safety.max_power");
  if (!kind.caveat.empty()) page.field("Caveat", kind.caveat);
  show_how_to_opt_in(page, {listed});
  if (kind.parameters.empty()) return;
  std::vector<std::vector<std::string>> rows{{"PARAMETER", "TYPE", "DEFAULT", "MEANING"}};
  for (const Parameter& parameter : kind.parameters) rows.push_back(parameter_row(parameter));
  page.blank_line();
  page.table(rows);
}

std::string kinds_json(const std::vector<ListedKind>& listed) {
  JsonWriter json;
  json.begin_object().key("schema").string("backstay.chaos-list/1").key("kinds").begin_array();
  for (const ListedKind& one : listed) write_listed_kind(json, one);
  return json.end_array().end_object().finish();
}

}  // namespace backstay::chaos
