#include "cli/digest.h"

#include "base/hosts.h"
#include "base/text.h"
#include "base/unicode.h"
#include "cli/diagnose.h"
#include "cli/redact_option.h"
#include "diagnose/digest.h"
#include "diagnose/digest_file.h"
#include "formats/json_writer.h"
#include "os/durable_file.h"
#include "os/file_identity.h"
#include "os/machine.h"
#include "os/threads.h"

namespace backstay {
namespace {

Result<void> read_part(const Arguments& arguments, DigestRequest& request) {
  const std::string text = arguments.one("--part", "0/1");
  const auto halves = split(text, '/');
  const auto part = parse_u64(halves.front());
  const auto parts = parse_u64(halves.back());
  if (halves.size() != 2 || !part || !parts || *part >= *parts || *parts > kMaxParts)
    return fail("--part: expected I/N with I from 0 to N-1, such as 0/8; found \"{}\"", text);
  request.part = *part;
  request.parts = *parts;
  return {};
}

// `digest -o *.log` must not cost a log.
Result<void> check_may_be_replaced(const std::string& path) {
  if (path == "-" || identity_of(path).value_or(FileIdentity()).size_bytes == 0) return {};
  auto file = InputFile::open(path);
  if (!file) return fail("{}; remove it, or choose another name", file.error().message);
  std::array<char, 32> start{};
  if (is_digest({start.data(), file->read(start).value_or(0)})) return {};
  return fail("{}: exists and is not a digest; remove it, or choose another name", path);
}

Result<DigestRequest> request_of(const Arguments& arguments, const Console& console) {
  DigestRequest request{.paths = arguments.all("PATH"),
                        .output = arguments.one("--out"),
                        .host = arguments.one("--host"),
                        .own_host = is_host_name(own_host_name()) ? own_host_name() : ""};
  if (arguments.has("--host") && !is_host_name(request.host))
    return fail("--host: \"{}\" is not a host name", request.host);
  if (request.output == "-" && (console.out_terminal.interactive || arguments.has("--json")))
    return fail("--out -: a digest is binary; send it to a file or a pipe, without --json");
  if (const auto checked = check_may_be_replaced(request.output); !checked) return fail(checked.error());
  if (const auto part = read_part(arguments, request); !part) return fail(part.error());
  const auto threads = arguments.number("--threads", available_cores(), 1, 4096);
  if (!threads) return fail(threads.error());
  request.threads = static_cast<unsigned>(*threads);
  return request;
}

std::string summary(const Digest& digest, const std::string& output, bool as_json) {
  if (!as_json) {
    return fmt::format("{}: {} for {} in {} ({} of logs)\n", printable(output),
                       counted(digest.bytes.size(), "byte"), counted(digest.events, "event"),
                       counted(digest.files, "file"), counted(digest.log_bytes, "byte"));
  }
  JsonWriter json;
  json.begin_object().key("schema").string("backstay.digest/1").key("output").string(output);
  json.key("bytes").integer(digest.bytes.size()).key("log_bytes").integer(digest.log_bytes);
  json.key("files").integer(digest.files).key("events").integer(digest.events);
  return json.key("warnings").strings(digest.warnings).end_object().finish();
}

Result<int> run(const Arguments& arguments, const Console& console) {
  auto request = request_of(arguments, console);
  if (!request) return fail(request.error());
  const auto keys = keys_if_asked(arguments);
  if (!keys) return fail(keys.error());
  if (*keys) request->redact_with = &**keys;
  const auto catalog = Catalog::load(arguments.all("--catalog"));
  if (!catalog) return fail(catalog.error());
  const auto digest = make_digest(*request, *catalog);
  if (!digest) return fail(digest.error());
  warn_of(digest->warnings, console);
  if (digest->assumed_own_host) {
    console.warn(
        fmt::format("logs that name no host were taken to be this machine's, {}; --host names another",
                    request->own_host));
  }
  if (request->output == "-") {
    console.out(digest->bytes);
    return 0;
  }
  if (const auto written = write_durably(request->output, digest->bytes); !written)
    return fail(written.error());
  console.out(summary(*digest, request->output, arguments.has("--json")));
  return 0;
}

}  // namespace

Command digest_command() {
  Command command{
      .name = "digest",
      .summary = "Reduce logs to a small file that diagnose reads in their place",
      .options = {kPathsOption,
                  {.name = "--out",
                   .value = "FILE",
                   .help = "The digest to write; - for standard output",
                   .count = Option::Count::kOne},
                  {.name = "--host",
                   .value = "NAME",
                   .help = "The host that these logs are of, where their records name none"},
                  {.name = "--part", .value = "I/N", .help = "Read only part I of N of the files, from 0"},
                  kJsonOption,
                  {.name = "--threads",
                   .value = "N",
                   .help = "Read with this many threads (default: one for each core)"},
                  kCatalogOption},
      .examples =
          "  backstay digest /var/log/syslog /var/log/kern.log -o digests/n1.digest\n"
          "  backstay diagnose digests/",
      .run = run};
  for (const Option& option : redact_options()) command.options.push_back(option);
  return command;
}

}  // namespace backstay
