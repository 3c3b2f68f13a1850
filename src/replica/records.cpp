#include "replica/records.h"

#include <algorithm>

#include "base/text.h"
#include "checkpoint/checksum.h"
#include "checkpoint/foreign.h"
#include "formats/json_writer.h"

namespace backstay::replica {
namespace {

using ckpt::path_in;
using ckpt::whole_number;

constexpr std::string_view kCopySchema = "backstay.replica-copy/1";
constexpr std::string_view kStatusSchema = "backstay.replica-status/1";

void add_step_and_time(JsonWriter& json, std::optional<std::uint64_t> step, Time written) {
  json.key("step");
  step ? json.integer(*step) : json.null();
  json.key("written_us").integer(std::max<std::int64_t>(written.time_since_epoch().count(), 0));
}

// Files are written and removed under these names, so none may lead out of the root or into our own folder.
bool stays_inside(std::string_view name) {
  const auto is_odd = [](std::string_view word) {
    return word.empty() || word == "." || word == ".." || word == kOwnFolder;
  };
  return std::ranges::none_of(split(name, '/'), is_odd) &&
         name.find_first_of(std::string_view("\n\0", 2)) == std::string_view::npos;
}

ckpt::Checked<Copy> parse_foreign(CheckpointId id, std::string_view manifest, const std::string& path) {
  const auto body = ckpt::unseal(manifest);
  if (!body) return ckpt::damaged("{}: its checksum does not match", path);
  if (const std::string& schema = (*body)["schema"].text; schema != kCopySchema) {
    return ckpt::unreadable(
        {fmt::format("{}: its format is \"{}\"; upgrade backstay to read it", path, schema)});
  }
  const auto written = ckpt::stored_time((*body)["written_us"]);
  Copy copy{Format::kForeign, id, (*body)["name"].text, whole_number((*body)["step"]),
            written.value_or(Time())};
  bool whole = written && (copy.name == "." || stays_inside(copy.name));
  for (const Json& file : (*body)["files"].items) {
    const auto size = whole_number(file["size"]);
    copy.files.push_back({file["name"].text, size.value_or(0), file["sha1"].text});
    whole = whole && size && stays_inside(file["name"].text) && !file["sha1"].text.empty();
  }
  if (!whole || copy.files.empty()) return ckpt::damaged("{}: not a whole manifest", path);
  return copy;
}

}  // namespace

std::string records_root(Format format) {
  return format == Format::kOurs ? "" : path_in(kOwnFolder, "copies");
}

std::string folder_of(Format format, CheckpointId id) { return path_in(records_root(format), name_of(id)); }

std::string claim_path(Format format, std::uint64_t generation) {
  return path_in(records_root(format), path_in(ckpt::generation_name(generation), ckpt::kClaimName));
}

std::uint64_t Copy::size_bytes() const {
  std::uint64_t total = 0;
  for (const CopyFile& file : files) total += file.size_bytes;
  return total;
}

Names Copy::file_names() const {
  Names names;
  for (const CopyFile& file : files) names.push_back(file.name);
  return names;
}

std::string data_folder(const Copy& copy, const std::string& folder) {
  return copy.format == Format::kOurs ? folder : path_in(folder, "data");
}

bool commits_folder(std::string_view path) { return ckpt::is_dcp_metadata(path.substr(path.rfind('/') + 1)); }

std::array<Names, 2> in_batches(const Names& names) {
  std::array<Names, 2> batches;
  for (const std::string& name : names) batches[commits_folder(name) ? 1 : 0].push_back(name);
  return batches;
}

std::string foreign_manifest(const Copy& copy) {
  JsonWriter json(JsonWriter::Layout::kOneLine);
  json.begin_object().key("schema").string(kCopySchema).key("name").string(copy.name);
  add_step_and_time(json, copy.step, copy.written);
  json.key("files").begin_array();
  for (const CopyFile& file : copy.files) {
    json.begin_object().key("name").string(file.name).key("size").integer(file.size_bytes);
    json.key("sha1").string(file.digest).end_object();
  }
  return ckpt::seal(json.end_array().end_object().finish());
}

ckpt::Checked<Copy> parse_copy(Format format, CheckpointId id, std::string_view manifest,
                               const std::string& path) {
  if (format == Format::kForeign) return parse_foreign(id, manifest, path);
  const auto parsed = ckpt::parse_manifest(manifest, path);
  if (!parsed) return tl::unexpected(parsed.error());
  if (parsed->id != id) return ckpt::damaged("{}: it belongs to {}", path, name_of(parsed->id));
  Copy copy{format, id, name_of(id), id.step, parsed->committed};
  for (const ckpt::PartSummary& part : parsed->parts) {
    copy.files.push_back({ckpt::part_name(copy.files.size()), part.size_bytes});
  }
  return copy;
}

std::string status_path(std::uint64_t epoch) { return fmt::format("{}/status-{}.json", kOwnFolder, epoch); }

std::string resumed_path(std::uint64_t epoch) { return fmt::format("{}/resumed-{}.json", kOwnFolder, epoch); }

std::optional<std::uint64_t> epoch_of_status(std::string_view path) {
  const std::string_view rest = path.substr(path.find('-') + 1);
  const auto epoch = parse_u64(rest.substr(0, rest.find('.')));
  return epoch && status_path(*epoch) == path ? epoch : std::nullopt;
}

std::string to_text(const Status& status) {
  JsonWriter json(JsonWriter::Layout::kOneLine);
  json.begin_object().key("schema").string(kStatusSchema).key("source").string(status.source);
  json.key("seen_us").integer(status.seen.time_since_epoch().count());
  json.key("newest").string_or_null(status.newest);
  add_step_and_time(json, status.step, status.written);
  return ckpt::seal(json.end_object().finish());
}

std::optional<Status> parse_status(std::string_view text) {
  const auto body = ckpt::unseal(text);
  if (!body || (*body)["schema"].text != kStatusSchema) return std::nullopt;
  const auto seen = ckpt::stored_time((*body)["seen_us"]);
  const auto written = ckpt::stored_time((*body)["written_us"]);
  if (!seen || !written) return std::nullopt;
  return Status{(*body)["source"].text, *seen, body->has("newest") ? (*body)["newest"].text : "",
                whole_number((*body)["step"]), *written};
}

std::string fence_notice(const ckpt::Claim& claim) {
  return fmt::format("{} claimed generation {} at {}", claim.writer, claim.generation,
                     format_time(std::chrono::floor<std::chrono::seconds>(claim.time)));
}

}  // namespace backstay::replica
