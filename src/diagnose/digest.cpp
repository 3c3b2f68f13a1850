#include "diagnose/digest.h"

#include <algorithm>
#include <unordered_map>

#include "base/shape.h"
#include "base/text.h"
#include "diagnose/digest_file.h"
#include "diagnose/redact_sources.h"
#include "logs/path_names.h"
#include "os/file_status.h"
#include "redact/key_store.h"

namespace backstay {
namespace {

// By the name alone, so that a file that appears while the parts are read moves no other.
void keep_part(const DigestRequest& request, Inputs& inputs) {
  std::erase_if(inputs.files, [&](const Origin& file) {
    return hash_text(std::string_view(file.path).substr(file.root_bytes)) % request.parts != request.part;
  });
}

// An old digest may be all that is left of its logs. Merging it would count twice any log that has grown.
Result<void> keep_output_apart(const std::string& output, Inputs& inputs) {
  if (output == "-") return {};
  const std::size_t before = inputs.files.size();
  leave_out({.files = {{.path = output}}}, inputs);
  if (inputs.files.size() == before || file_size(output).value_or(0) == 0) return {};
  return fail("{}: is among the inputs, so it cannot be the output too; choose another name, or remove it",
              output);
}

void note_command_line(const DigestRequest& request, std::vector<FileSources>& files) {
  std::unordered_map<std::string, std::uint32_t> index_of;
  for (std::uint32_t i = 0; i < request.paths.size(); ++i) {
    index_of.try_emplace(request.paths[i], i);
    index_of.try_emplace(request.paths[i] + '/', i);
  }
  for (FileSources& file : files) {
    if (file.from_digest) continue;
    file.named_index = index_of[file.named];
    file.named_count = request.paths.size();
  }
  if (request.parts > 1)
    files.push_back({.named = request.paths.front(), .part = request.part, .parts = request.parts});
}

// A syslog server keeps the logs of others under /var/log too, in files or folders named after them.
bool is_own_and_nameless(const FileSources& file) {
  const bool is_own = file.path == "-" || file.path == "/dev/stdin" || file.path == "/dev/kmsg" ||
                      file.path.starts_with("/var/log/");
  return is_own && std::ranges::any_of(file.sources, [](const Source& source) {
           return source.host.empty() && source.channel != Channel::kJob &&
                  std::ranges::none_of(split(source.origin.path, '/'),
                                       [](auto name) { return has_digit(host_in_name(name)); });
         });
}

// As if the file had been copied to a folder named after the host.
void give_to(const std::string& host, FileSources& file) {
  const std::string old = file.path;
  const std::string inner = old.substr(file.named == old ? old.rfind('/') + 1 : file.named.size());
  file.host = host;
  file.named = host;
  file.path = fmt::format("{}/{}", host, inner == "-" ? "stdin" : inner);
  for (auto& warning : file.warnings) warning.replace(0, old.size(), file.path);
  for (Source& source : file.sources) {
    if (source.host.empty()) source.host = host;
    source.origin.path.replace(0, old.size(), file.path);
    source.origin.name = source.origin.path;
    source.origin.root_bytes = 0;
    source.origin.is_argument = false;
  }
}

}  // namespace

Result<Digest> make_digest(const DigestRequest& request, const Catalog& catalog) {
  auto inputs = find_inputs(request.paths);
  if (!inputs) return fail(inputs.error());
  if (const auto apart = keep_output_apart(request.output, *inputs); !apart) return fail(apart.error());
  if (request.redact_with != nullptr) request.redact_with->leave_out_of(*inputs);
  keep_part(request, *inputs);

  Digest digest{.files = inputs->files.size()};
  Files read = read_files(*inputs, catalog, request.threads,
                          [&](const ReadProgress& progress) { digest.log_bytes = progress.bytes; });
  note_command_line(request, read.files);
  for (FileSources& file : read.files) {
    digest.events += file.events;
    digest.warnings.insert(digest.warnings.end(), file.warnings.begin(), file.warnings.end());
    if (file.from_digest || file.path.empty()) continue;
    if (!request.host.empty()) {
      give_to(request.host, file);
    } else if (!request.own_host.empty() && is_own_and_nameless(file)) {
      give_to(request.own_host, file);
      digest.assumed_own_host = true;
    }
  }
  if (digest.events == 0 && request.parts == 1) return fail(nothing_to_read(request.paths, digest.warnings));
  if (request.redact_with != nullptr) {
    const auto redactor = request.redact_with->make_redactor();
    redact(read.files, *redactor);
    if (const auto saved = request.redact_with->save(redactor->originals()); !saved)
      digest.warnings.push_back(saved.error().message);
  }
  digest.bytes = encode_digest(read.files);
  return digest;
}

}  // namespace backstay
