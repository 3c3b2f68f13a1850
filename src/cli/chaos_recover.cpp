#include "cli/chaos_recover.h"

#include <algorithm>

#include "chaos/recovery.h"
#include "view/page.h"

namespace backstay {
namespace {

using chaos::Recovered;

std::string to_json(const std::vector<Recovered>& faults) {
  JsonWriter json;
  json.begin_object().key("schema").string("backstay.chaos-recovery/1").key("faults").begin_array();
  for (const Recovered& fault : faults) {
    json.begin_object()
        .key("id")
        .string(fault.id)
        .key("kind")
        .string(fault.kind)
        .key("held")
        .boolean(fault.is_held);
    json.key("steps").strings(fault.steps).key("left_behind").strings(fault.left_behind).end_object();
  }
  return json.end_array().end_object().finish();
}

void write_fault(Page& page, const Recovered& fault) {
  const std::string name = fault.kind.empty() ? fmt::format("Run {}", fault.id)
                                              : fmt::format("{} of run {}", fault.kind, fault.id);
  if (fault.is_held) return page.paragraph(name + " is still under way, and its holder will undo it.");
  if (fault.left_behind.empty()) return page.paragraph(name + " is undone.", Style::kGood);
  page.paragraph(name + " is not undone.", Style::kAlarm);
  for (const std::string& left : fault.left_behind) page.field("Left", left);
  page.field("Next", fmt::format("Mend that and run this again; or undo it by hand, and remove {}/{}",
                                 chaos::active_folder(), fault.id));
}

Result<int> run_recover(const Arguments& arguments, const Console& console) {
  const auto faults = chaos::recover_all();
  Page page(console.out_terminal);
  for (const Recovered& fault : faults) write_fault(page, fault);
  if (faults.empty()) page.paragraph(fmt::format("No fault is left in {}.", chaos::active_folder()));
  console.out(arguments.has(kJsonOption.name) ? to_json(faults) : page.text());
  return std::ranges::all_of(faults, [](const Recovered& fault) { return fault.left_behind.empty(); }) ? 0
                                                                                                       : 2;
}

}  // namespace

Command chaos_recover_command() {
  return {.name = "recover",
          .summary = "Undo what faults have left on this machine, as after a reboot",
          .options = {kJsonOption},
          .examples = "  sudo backstay chaos recover",
          .run = run_recover};
}

}  // namespace backstay
