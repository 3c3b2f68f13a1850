#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "chaos/action.h"
#include "formats/json.h"
#include "formats/json_lists.h"
#include "formats/json_writer.h"

namespace backstay::chaos {

// What must be undone of one fault: "backstay.undo/1" (docs/chaos-safety.md).
struct Journal {
  struct Step {
    std::string says;
    std::string group;  // the leader of its background processes, as "PID:START"; or empty
    std::vector<Op> undo;
    bool outlasts_reboot = false;
    std::string acting;  // until its action has ended, the kActingVariable of what that starts
  };

  std::string id;
  std::string kind;
  std::string boot;
  std::vector<std::string> targets;
  std::string working_folder;  // from which its ops take relative paths
  std::vector<Step> steps;     // in the order in which they were begun
};

std::string journal_json(const Journal& journal);
[[nodiscard]] Result<Journal> parse_journal(std::string_view text);

void write_op_json(JsonWriter& json, const Op& op);
Op op_from(const Json& json);

}  // namespace backstay::chaos
