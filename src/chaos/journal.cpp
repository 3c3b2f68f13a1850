#include "chaos/journal.h"

namespace backstay::chaos {
namespace {

constexpr std::string_view kSchema = "backstay.undo/1";

}  // namespace

void write_op_json(JsonWriter& json, const Op& op) {
  json.begin_object().key("op").string(op.name).key("arguments").strings(op.arguments).end_object();
}

Op op_from(const Json& json) { return {json["op"].text, strings_in(json["arguments"])}; }

std::string journal_json(const Journal& journal) {
  JsonWriter json;
  json.begin_object()
      .key("schema")
      .string(kSchema)
      .key("id")
      .string(journal.id)
      .key("kind")
      .string(journal.kind);
  json.key("working_folder").string(journal.working_folder);
  json.key("boot").string(journal.boot).key("targets").strings(journal.targets).key("steps").begin_array();
  for (const Journal::Step& step : journal.steps) {
    json.begin_object().key("says").string(step.says).key("group").string(step.group);
    json.key("acting").string(step.acting);
    json.key("outlasts_reboot").boolean(step.outlasts_reboot).key("undo").begin_array();
    for (const Op& op : step.undo) write_op_json(json, op);
    json.end_array().end_object();
  }
  return json.end_array().end_object().finish();
}

Result<Journal> parse_journal(std::string_view text) {
  const auto json = parse_json(text);
  if (!json) return fail(json.error());
  if ((*json)["schema"].text != kSchema)
    return fail("expected {}, found \"{:.40}\"; use the release that wrote it", kSchema,
                (*json)["schema"].text);
  Journal journal{(*json)["id"].text, (*json)["kind"].text, (*json)["boot"].text,
                  strings_in((*json)["targets"]), (*json)["working_folder"].text};
  for (const Json& item : (*json)["steps"].items) {
    Journal::Step step{.says = item["says"].text,
                       .group = item["group"].text,
                       .outlasts_reboot = item["outlasts_reboot"].text == "true",
                       .acting = item["acting"].text};
    for (const Json& op : item["undo"].items) step.undo.push_back(op_from(op));
    journal.steps.push_back(std::move(step));
  }
  return journal;
}

}  // namespace backstay::chaos
