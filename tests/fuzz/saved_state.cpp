#include "checkpoint/checksum.h"
#include "checkpoint/dcp.h"
#include "checkpoint/export.h"
#include "checkpoint/records.h"
#include "checkpoint/torch_file.h"
#include "fuzz/parts.h"
#include "os/files.h"

namespace backstay {
namespace {

using namespace ckpt;

constexpr PartOrigin kOrigin{{1, 5}, 0, 1};

class HeldFile final : public ReadableFile {
 public:
  explicit HeldFile(std::string_view bytes) : bytes_(bytes) {}
  std::uint64_t size() const override { return bytes_.size(); }
  Result<void> read(std::uint64_t offset, std::span<char> buffer) const override {
    require(offset <= size() && buffer.size() <= size() - offset, "no read goes past the end");
    bytes_.copy(buffer.data(), buffer.size(), offset);
    return {};
  }

 private:
  std::string_view bytes_;
};

// Files that can only be read.
class HeldFiles final : public Disk {
 public:
  explicit HeldFiles(std::map<std::string, std::string_view> files) : files_(std::move(files)) {}
  Result<std::optional<std::string>> read(const std::string& path) override {
    return std::string(files_[path]);
  }
  Result<std::unique_ptr<ReadableFile>> open(const std::string& path, Caching /*caching*/) override {
    const auto found = files_.find(path);
    return found == files_.end() ? nullptr : std::make_unique<HeldFile>(found->second);
  }
  Result<std::optional<std::vector<std::string>>> list(const std::string& /*folder*/) override { return {}; }
  Result<std::optional<FileFacts>> look(const std::string& /*path*/) override { return {}; }
  Result<std::unique_ptr<WritableFile>> create(const std::string& /*path*/, std::uint64_t /*size*/) override {
    return {};
  }
  Result<bool> make_folder(const std::string& /*path*/) override { return false; }
  Result<bool> rename(const std::string& /*from*/, const std::string& /*to*/) override { return false; }
  Result<void> remove(const std::string& /*path*/) override { return {}; }
  Result<void> sync_folder(const std::string& /*path*/) override { return {}; }

 private:
  std::map<std::string, std::string_view> files_;
};

std::string part_with(std::string_view index, std::size_t data_bytes) {
  const std::string data(data_bytes, 'x');
  const std::vector sums(data.empty() ? 0 : 1, checksum(data));
  return data + make_trailer(kOrigin, data.size(), index, sums);
}

void read_records(const std::string& text) {
  if (const auto manifest = parse_manifest(text, "manifest")) {
    require(parse_manifest(to_text(*manifest), "again").has_value(), "a manifest can be read back");
  }
  if (const auto claim = parse_claim(text, "claim").value_or(ParsedClaim()).claim) {
    require(parse_claim(to_text(*claim), "again").value().intact, "a claim can be read back");
  }
  parse_revocation_reason(text);
}

}  // namespace

// A body is sealed here too, since no mutation would get past its checksum.
void fuzz_checkpoint_records(std::string_view bytes) {
  read_records(std::string(bytes));
  read_records(seal(bytes));
  parse_revocation_name(bytes);
}

std::vector<std::string> checkpoint_record_seeds() {
  const Revocation revocation{2, 150, "wrong sums"};
  std::vector<std::string> seeds{name_of(revocation)};
  for (const std::string& text :
       {to_text(Manifest{{1, 5}, Time(), {{8192, 7}, {4096, 9}}}),
        to_text(Claim{3, "run", "n1", Time(), {{1, 100}, {2, 200}}}), to_text(revocation)}) {
    const std::size_t body = text.find('{', 1);
    seeds.insert(seeds.end(), {text, text.substr(body, text.find("}\n") - body)});
  }
  return seeds;
}

void fuzz_checkpoint_part(std::string_view bytes) {
  HeldFiles disk({{"part", bytes}});
  std::ignore = summarize_part(disk, "part", kOrigin);
  const auto part = open_part(disk, "part", kOrigin);
  if (!part) return require(part.error().message.starts_with("part: "), "a flaw names its file");
  const Wanted all{.part = &*part, .size = part->data_bytes};
  std::ignore = PartReader(disk).read({&all, 1});
}

std::vector<std::string> checkpoint_part_seeds() {
  return {part_with("{}", 0), part_with("{}", kDiskAlignment)};
}

void fuzz_checkpoint_index(std::string_view bytes) {
  const std::string part = part_with(bytes, kDiskAlignment);
  const std::string manifest =
      to_text(Manifest{kOrigin.id, Time(), {{part.size(), checksum_in_footer(part)}}});
  HeldFiles disk({{part_name(0), part}, {std::string(kManifestName), manifest}});
  const auto plan = plan_export(disk, "", kOrigin.id, "");
  if (!plan) return;
  std::string file;
  const auto append = [&](std::string_view more) {
    file += more;
    return Result<void>();
  };
  require(write_export(disk, *plan, append, 40).has_value(), "a plan can be carried out");
  const HeldFile exported(file);
  FileWindow window(exported);
  require(check_safetensors(window, 0, Depth::kTrailers).has_value(), "an export has the size that it gives");
}

std::vector<std::string> checkpoint_index_seeds() {
  return {R"({"state":{"offset":0,"size":9},"tensors":[
{"name":"w","dtype":"int16","shape":[4,5],"start":[0,0],"sizes":[4,2],"offset":64},
{"name":"w","dtype":"int16","shape":[4,5],"start":[0,2],"sizes":[4,3],"offset":128,"print":"1"},
{"name":"w","dtype":"int16","shape":[4,5],"start":[0,2],"sizes":[4,3],"rank":0},
{"name":"s","dtype":"float64","shape":[],"start":[],"sizes":[],"offset":192},
{"name":"e","dtype":"bool","shape":[0,3],"start":[0,0],"sizes":[0,3],"offset":0}]})"};
}

// The bytes stand for each kind of file in turn.
void fuzz_foreign_checkpoint(std::string_view bytes) {
  static const std::string metadata =
      read_file("tests/data/checkpoints/foreign/torch-2.16/dcp/.metadata").value();
  static const std::string shard =
      read_file("tests/data/checkpoints/foreign/torch-2.16/dcp/__1_0.distcp").value();
  const Foreign folder{.path = "d",
                       .files = {{"d/__1_0.distcp"}, {"d/a.pt"}, {"d/b.safetensors"}, {"d/.metadata"}}};
  for (const auto& [as_metadata, as_shard] :
       {std::pair<std::string_view, std::string_view>{bytes, shard}, {metadata, bytes}, {"", bytes}}) {
    HeldFiles disk({{"d/.metadata", as_metadata},
                    {"d/__1_0.distcp", as_shard},
                    {"d/a.pt", bytes},
                    {"d/b.safetensors", bytes}});
    for (const Flaw& flaw : verify_foreign(disk, folder, Depth::kEveryByte)) {
      require(flaw.message.starts_with("d/"), "a flaw names its file");
    }
  }
}

}  // namespace backstay
