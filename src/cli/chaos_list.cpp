#include "cli/chaos_list.h"

#include "chaos/listing.h"

namespace backstay {
namespace {

Result<int> run_chaos_list(const Arguments& arguments, const Console& console) {
  const std::string wanted = arguments.one("KIND");
  const auto listed = chaos::list_kinds(chaos::all_kinds(), wanted);
  if (!listed) {
    const std::string& message = listed.error().message;
    return fail("{}{}", message, message.ends_with('?') ? "" : "; 'backstay chaos list' shows them all");
  }
  if (arguments.has(kJsonOption.name)) {
    console.out(chaos::kinds_json(*listed));
    return 0;
  }
  Page page(console.out_terminal);
  if (!wanted.empty() && listed->size() == 1) {
    chaos::show_kind(page, listed->front());
  } else {
    chaos::show_kinds(page, *listed);
  }
  console.out(page.text());
  return 0;
}

}  // namespace

Command chaos_list_command() {
  return {
      .name = "list",
      .summary = "Say which faults this machine can do, and why not the others",
      .options = {{"KIND", "", "Only this kind, with its parameters; or only this strategy"}, kJsonOption},
      .examples =
          "  backstay chaos list\n"
          "  backstay chaos list workload.kill",
      .run = run_chaos_list};
}

}  // namespace backstay
