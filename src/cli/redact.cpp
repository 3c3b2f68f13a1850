#include "cli/redact.h"

#include "base/text.h"
#include "base/unicode.h"
#include "cli/diagnose.h"
#include "cli/redact_option.h"
#include "diagnose/digest_file.h"
#include "diagnose/redact_logs.h"
#include "formats/archive.h"
#include "formats/json_writer.h"

namespace backstay {
namespace {

Result<int> reverse(const KeyStore& keys, const Arguments& arguments, const Console& console) {
  if (arguments.has("--out") || arguments.has("--json"))
    return fail("--reverse prints the text that it is given; it takes neither --out nor --json");
  const auto originals = keys.load();
  if (!originals) return fail(originals.error());
  for (const auto& path : arguments.all("PATH")) {
    const auto text = read_file(path);
    if (!text) return fail(text.error());
    if (is_archive(*text) || is_digest(*text)) {
      return fail("{}: --reverse takes text; unpack an archive first, or give it what diagnose printed",
                  path);
    }
    const std::string restored = restore(*text, *originals);
    if (!console.out_terminal.interactive) {
      console.out(restored);
      continue;
    }
    for (const auto line : split(trim_right(restored), '\n')) console.out(printable(line) + '\n');
  }
  return 0;
}

std::string summary(const RedactedLogs& done, const std::string& output, bool as_json) {
  if (!as_json) {
    return fmt::format("{}: {} with {}. Names in free text may remain; look before you share.\n",
                       printable(output), counted(done.files, "file"), counted(done.pseudonyms, "pseudonym"));
  }
  JsonWriter json;
  json.begin_object().key("schema").string("backstay.redaction/1").key("output").string(output);
  json.key("files").integer(done.files).key("pseudonyms").integer(done.pseudonyms);
  return json.key("warnings").strings(done.warnings).end_object().finish();
}

Result<int> run(const Arguments& arguments, const Console& console) {
  const std::string output = arguments.one("--out");
  if (output.empty() && !arguments.has("--reverse")) return fail("--out is required, or else --reverse");
  if (output == "-" && arguments.has("--json")) return fail("--json and --out - both need standard output");
  const auto keys = open_keys(arguments);
  if (!keys) return fail(keys.error());
  if (arguments.has("--reverse")) return reverse(*keys, arguments, console);
  const auto catalog = Catalog::load(arguments.all("--catalog"));
  if (!catalog) return fail(catalog.error());
  const auto done = redact_logs(arguments.all("PATH"), output, *keys, *catalog);
  if (!done) return fail(done.error());
  warn_of(done->warnings, console);
  if (output != "-") console.out(summary(*done, output, arguments.has("--json")));
  return 0;
}

}  // namespace

Command redact_command() {
  Command command{
      .name = "redact",
      .summary = "Copy logs with pseudonyms for hosts, addresses, serials and users",
      .options = {kPathsOption,
                  {.name = "--out",
                   .value = "PATH",
                   .help = "A new folder, or a .tar, .tar.gz or .tar.zst; for one log, a file or -"},
                  {.name = "--reverse", .help = "Print these files with the originals put back"},
                  kJsonOption,
                  kCatalogOption},
      .examples =
          "  backstay redact logs/ fleet.csv -o for-vendor.tar.gz\n  backstay redact --reverse answer.txt",
      .run = run};
  for (const Option& option : key_options()) command.options.push_back(option);
  return command;
}

}  // namespace backstay
