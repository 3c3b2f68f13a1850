#include "checkpoint/manifest.h"

#include "base/text.h"
#include "checkpoint/checksum.h"
#include "formats/json_writer.h"

namespace backstay::ckpt {
namespace {

constexpr std::string_view kManifestSchema = "backstay.checkpoint/1";

}  // namespace

std::uint64_t Manifest::size_bytes() const {
  std::uint64_t total = 0;
  for (const PartSummary& part : parts) total += part.size_bytes;
  return total;
}

std::string to_text(const Manifest& manifest) {
  JsonWriter json(JsonWriter::Layout::kOneLine);
  json.begin_object().key("schema").string(kManifestSchema);
  json.key("generation").integer(manifest.id.generation).key("step").integer(manifest.id.step);
  json.key("committed_us").integer(manifest.committed.time_since_epoch().count());
  json.key("parts").begin_array();
  for (const PartSummary& part : manifest.parts) {
    json.begin_object().key("size").integer(part.size_bytes);
    json.key("xxh3").string(to_hex(part.checksum)).end_object();
  }
  return seal(json.end_array().end_object().finish());
}

Checked<Manifest> parse_manifest(std::string_view text, const std::string& path) {
  const auto body = unseal(text);
  if (!body) return damaged("{}: its checksum does not match", path);
  if (const std::string& schema = (*body)["schema"].text; schema != kManifestSchema) {
    return unreadable({fmt::format("{}: its format is \"{}\"; upgrade backstay to read it", path, schema)});
  }
  const auto generation = whole_number((*body)["generation"]);
  const auto step = whole_number((*body)["step"]);
  const auto committed = stored_time((*body)["committed_us"]);
  if (!generation || !step || !committed || (*body)["parts"].items.empty()) {
    return damaged("{}: not a whole manifest", path);
  }
  Manifest manifest{{*generation, *step}, *committed};
  for (const Json& part : (*body)["parts"].items) {
    const auto size = whole_number(part["size"]);
    const auto sum = parse_u64(part["xxh3"].text, 16);
    if (!size || !sum) return damaged("{}: not a whole manifest", path);
    manifest.parts.push_back({*size, *sum});
  }
  return manifest;
}

Checked<Manifest> read_manifest(Folders& folders, const std::string& folder,
                                std::optional<CheckpointId> expected) {
  const std::string path = path_in(folder, kManifestName);
  const auto text = folders.read(path);
  if (!text) return unreadable(text.error());
  if (!*text) return damaged("{}: missing", path);
  auto manifest = parse_manifest(**text, path);
  if (manifest && expected && manifest->id != *expected) {
    return damaged("{}: it belongs to {}", path, name_of(manifest->id));
  }
  return manifest;
}

}  // namespace backstay::ckpt
