#include "cli/controller_backup.h"

#include "base/text.h"
#include "base/unicode.h"
#include "controller/store_file.h"
#include "formats/json_writer.h"
#include "os/file_status.h"

namespace backstay {
namespace {

Result<int> run_backup(const Arguments& arguments, const Console& console) {
  const std::string path = arguments.one("--out");
  if (const auto copied = fleet::stored::back_up(arguments.one("--state"), path); !copied) {
    return fail(copied.error());
  }
  const auto size = file_size(path);
  if (!size) return fail(size.error());
  if (arguments.has(kJsonOption.name)) {
    JsonWriter json;
    json.begin_object().key("schema").string("backstay.backup/1").key("path").string(path);
    console.out(json.key("size_bytes").integer(*size).end_object().finish());
  } else {
    console.out(fmt::format("Wrote and checked {}: {}.\n", printable(path), counted(*size, "byte")));
  }
  return 0;
}

}  // namespace

Command controller_backup_command() {
  return {
      .name = "backup",
      .summary = "Copy the controller's state and history to one file, while it runs or not",
      .options = {{.name = "--state",
                   .value = "DIR",
                   .help = "The controller's state folder",
                   .count = Option::Count::kOne},
                  {.name = "--out",
                   .value = "FILE",
                   .help = "The copy, which must not exist. To restore it, put it in an empty folder as "
                           "controller.db",
                   .count = Option::Count::kOne},
                  kJsonOption},
      .examples =
          "  backstay controller backup --state /var/lib/backstay-controller --out /backups/2026-03-03.db",
      .run = run_backup};
}

}  // namespace backstay
