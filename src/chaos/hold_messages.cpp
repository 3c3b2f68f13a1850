#include "chaos/hold_messages.h"

#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "chaos/journal.h"

namespace backstay::chaos {
namespace {

constexpr std::string_view kSchema = "backstay.hold/1";

JsonWriter message(std::string_view is) {
  JsonWriter json(JsonWriter::Layout::kOneLine);
  json.begin_object().key("is").string(is);
  return json;
}

std::uint64_t count_in(const Json& json) { return parse_u64(json.text).value_or(0); }

void write_workload(JsonWriter& json, const Workload& workload) {
  json.key("workload")
      .begin_object()
      .key("start")
      .strings(workload.start)
      .key("started_as")
      .string(workload.started_as);
  json.key("pid_file").string(workload.pid_file).key("command").string(workload.command);
  json.key("slurm_job").string(workload.slurm_job).key("pod").string(workload.pod);
  if (workload.rank) json.key("rank").integer(*workload.rank);
  json.end_object();
}

Workload workload_from(const Json& json) {
  Workload workload{strings_in(json["start"]), json["started_as"].text, json["pid_file"].text,
                    json["command"].text,      json["slurm_job"].text,  json["pod"].text};
  if (json.has("rank")) workload.rank = static_cast<unsigned>(count_in(json["rank"]));
  return workload;
}

void write_action(JsonWriter& json, const Action& action) {
  write_op_json(json.begin_object().key("says").string(action.says).key("op"), action.op);
  json.key("undo_says").string(action.undo_says).key("undo").begin_array();
  for (const Op& op : action.undo) write_op_json(json, op);
  json.end_array().key("in_background").boolean(action.in_background);
  json.key("outlasts_reboot").boolean(action.outlasts_reboot).end_object();
}

Action action_from(const Json& json) {
  Action action{.says = json["says"].text,
                .op = op_from(json["op"]),
                .undo_says = json["undo_says"].text,
                .in_background = json["in_background"].text == "true",
                .outlasts_reboot = json["outlasts_reboot"].text == "true"};
  for (const Json& op : json["undo"].items) action.undo.push_back(op_from(op));
  return action;
}

}  // namespace

std::string request_line(const HoldRequest& request) {
  const auto& [id, fault, limits] = request;
  JsonWriter json = message("request");
  json.key("schema")
      .string(kSchema)
      .key("id")
      .string(id)
      .key("kind")
      .string(fault.kind)
      .key("node")
      .string(fault.node);
  write_workload(json, fault.workload);
  json.key("duration_us").integer(fault.duration.count()).key("parameters").begin_object();
  for (const auto& [name, words] : fault.parameters) json.key(name).strings(words);
  json.end_object().key("lease_us").integer(limits.lease.count());
  json.key("processes").integer(limits.processes).key("gpus").integer(limits.gpus);
  json.key("celsius").number(limits.celsius.value_or(NAN)).key("watts").number(limits.watts.value_or(NAN));
  return json.end_object().finish();
}

Result<HoldRequest> request_from(std::string_view line) {
  const Json json = parse_json(line).value_or(Json());
  if (json["schema"].text != kSchema)
    return fail("expected a request of {}; the runner and the target must have one release of backstay",
                kSchema);
  HoldRequest request{
      json["id"].text,
      {json["kind"].text, json["node"].text, workload_from(json["workload"]),
       Duration(count_in(json["duration_us"]))},
      {Duration(count_in(json["lease_us"])), count_in(json["processes"]), count_in(json["gpus"]),
       parse_double(json["celsius"].text), parse_double(json["watts"].text)}};
  for (const Json& parameter : json["parameters"].items)
    request.fault.parameters[parameter.key] = strings_in(parameter);
  if (request.id.empty() || !std::ranges::all_of(request.id, is_alnum))
    return fail("the run's id is not valid");
  return request;
}

std::string prepared_line(const Prepared& prepared) {
  const Survey& survey = prepared.survey;
  JsonWriter json = message("prepared");
  json.key("facts").begin_object();
  for (const auto& [name, text] : survey.facts.known) json.key(name).string(text);
  json.end_object().key("targets").strings(survey.targets).key("processes").integer(survey.processes);
  json.key("gpus").integer(survey.gpus).key("components").strings(survey.components);
  json.key("glyphs").strings(survey.glyphs).key("notes").strings(survey.notes).key("actions").begin_array();
  for (const Action& action : prepared.actions) write_action(json, action);
  return json.end_array().end_object().finish();
}

Prepared prepared_from(const Json& json) {
  Prepared prepared{{{},
                     strings_in(json["targets"]),
                     count_in(json["processes"]),
                     count_in(json["gpus"]),
                     strings_in(json["components"]),
                     strings_in(json["glyphs"]),
                     strings_in(json["notes"])}};
  for (const Json& fact : json["facts"].items) prepared.survey.facts.known[fact.key] = fact.text;
  for (const Json& action : json["actions"].items) prepared.actions.push_back(action_from(action));
  return prepared;
}

std::string status_line(std::string_view is, const FaultStatus& status) {
  JsonWriter json = message(is);
  json.key("end").integer(static_cast<std::uint64_t>(status.end)).key("why").string(status.why);
  if (const auto& hits = status.hits)
    json.key("hits").integer(hits->count).key("of").string(hits->of).key("detail").string(hits->detail);
  if (status.heat) json.key("celsius").number(status.heat->celsius).key("watts").number(status.heat->watts);
  return json.key("left_behind").strings(status.left_behind).end_object().finish();
}

FaultStatus status_from(const Json& json) {
  const auto end = std::min(count_in(json["end"]), static_cast<std::uint64_t>(FaultStatus::End::kLost));
  FaultStatus status{.end = static_cast<FaultStatus::End>(end),
                     .why = json["why"].text,
                     .left_behind = strings_in(json["left_behind"])};
  if (json.has("hits")) status.hits = Hits{count_in(json["hits"]), json["of"].text, json["detail"].text};
  if (json.has("celsius"))
    status.heat =
        GpuHeat{parse_double(json["celsius"].text).value_or(0), parse_double(json["watts"].text).value_or(0)};
  return status;
}

}  // namespace backstay::chaos
