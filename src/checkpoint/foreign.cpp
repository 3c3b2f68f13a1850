#include "checkpoint/foreign.h"

#include <algorithm>
#include <array>

#include "base/text.h"
#include "base/words.h"
#include "checkpoint/dcp.h"
#include "checkpoint/torch_file.h"

namespace backstay::ckpt {
namespace {

constexpr int kMostLevels = 32;

bool ends_in(std::string_view name, std::initializer_list<std::string_view> suffixes) {
  return std::ranges::any_of(suffixes, [&](std::string_view suffix) { return name.ends_with(suffix); });
}

bool is_generation(std::string_view name) { return parse_generation_name(name).has_value(); }
bool is_part(std::string_view name) { return name.starts_with("rank-") && name.ends_with(".part"); }
bool is_ours(std::string_view name) { return is_generation(name) || is_part(name); }

// What a name stands for in a folder of ours.
enum class Role : std::uint8_t { kStranger, kOwnFolder, kOwnOther };

Role role_of(std::string_view name, bool in_root) {
  if (in_root) {
    if (is_generation(name)) return Role::kOwnFolder;
    return name == kLeasesName || name == kRevokedName ? Role::kOwnOther : Role::kStranger;
  }
  if (parse_step_name(name)) return Role::kOwnFolder;
  const std::string_view stem = name.substr(0, name.find('.'));
  const std::string_view suffix = name.substr(stem.size());
  const bool is_leftover =
      parse_step_name(stem) && (suffix == kPartialSuffix || suffix.starts_with(kRemovingSuffix));
  return is_leftover || is_part(name) ? Role::kOwnOther : Role::kStranger;
}

// A name decides where it can, so that a file whose start is damaged is still found.
std::optional<ForeignKind> kind_by_name(std::string_view name) {
  if (name.ends_with(".safetensors")) return ForeignKind::kSafetensors;
  if (ends_in(name, {".pt", ".pth", ".ckpt", ".pth.tar"})) return ForeignKind::kTorchSave;
  if (name.starts_with("pytorch_model") && name.ends_with(".bin")) return ForeignKind::kTorchSave;
  return std::nullopt;
}

bool is_torch_save(const ReadableFile& file) {
  std::string start(std::min<std::uint64_t>(file.size(), 512), '\0');
  return file.read(0, start) && starts_as_torch_save(start);
}

Checked<void> check_file(Disk& disk, const std::string& path, ForeignKind kind, Depth depth) {
  const auto file = disk.open(path, Caching::kBypass);
  if (!file) return unreadable(file.error());
  if (!*file) return damaged("missing");
  FileWindow window(**file);
  return kind == ForeignKind::kTorchSave ? check_torch_save(**file, depth)
                                         : check_safetensors(window, 0, depth);
}

class Search {
 public:
  Search(Disk& disk, Reach reach) : disk_(disk), reach_(reach) {}

  Result<Found> run(const std::string& path) {
    const auto names = disk_.list(path);
    if (!names) return fail(names.error());
    if (*names) {
      add_folder(path, **names, 0);
    } else {
      const auto facts = disk_.look(path);
      if (!facts) return fail(facts.error());
      if (!*facts) return fail("{}: no such file or folder", path);
      if (const auto file = disk_.open(path, Caching::kUse); !file) return fail(file.error());
      add_file({path, (*facts)->size_bytes, (*facts)->modified});
    }
    std::ranges::sort(found_.foreign, std::greater(), [](const Foreign& one) {
      return std::pair(one.modified(), std::string_view(one.path));
    });
    return std::move(found_);
  }

 private:
  void enter(const std::string& folder, int level) {
    // A replica keeps its records, and copies that are on their way, in ".backstay".
    if (level > kMostLevels || last_name(folder) == "lost+found" || last_name(folder) == ".backstay") return;
    const auto names = disk_.list(folder);
    if (!names) found_.unreadable.push_back(names.error());
    if (names && *names) add_folder(folder, **names, level);
  }

  void add_folder(const std::string& folder, const std::vector<std::string>& names, int level) {
    if (!holds_ours(folder, names)) return add_others(folder, names, level);
    found_.ours.push_back(folder);
    if (reach_ == Reach::kInsideOurs) add_strangers(folder, names, level);
  }

  void add_strangers(const std::string& folder, const std::vector<std::string>& names, int level) {
    const bool is_root = std::ranges::any_of(names, is_generation);
    std::vector<std::string> strangers;
    for (const std::string& name : names) {
      const Role role = role_of(name, is_root);
      if (role == Role::kStranger) strangers.push_back(name);
      if (role != Role::kOwnFolder || level >= kMostLevels) continue;
      // Whoever reads our checkpoints reports a folder of theirs that cannot be listed.
      const std::string path = path_in(folder, name);
      if (const auto inner = disk_.list(path); inner && *inner) add_strangers(path, **inner, level + 1);
    }
    add_others(folder, strangers, level);
  }

  void add_others(const std::string& folder, const std::vector<std::string>& names, int level) {
    std::vector<ForeignFile> files;
    for (const std::string& name : names) {
      const std::string path = path_in(folder, name);
      const auto facts = disk_.look(path);
      if (!facts) found_.unreadable.push_back(facts.error());
      if (!facts || !*facts) continue;
      if ((*facts)->is_folder) {
        enter(path, level + 1);
      } else if (const auto link = disk_.list(path); !link || !*link) {
        files.push_back({path, (*facts)->size_bytes, (*facts)->modified});
      }
    }
    const auto commits = [](const ForeignFile& file) { return is_dcp_metadata(last_name(file.path)); };
    const auto is_shard = [](const ForeignFile& file) { return file.path.ends_with(".distcp"); };
    if (std::ranges::any_of(files, commits) || std::ranges::any_of(files, is_shard)) {
      for (ForeignFile& file : files) follow_link(file);
      std::ranges::stable_partition(files, std::not_fn(commits));
      return found_.foreign.push_back({ForeignKind::kDcp, folder, std::move(files)});
    }
    for (const ForeignFile& file : files) {
      if (!ends_in(file.path, {".tmp", ".partial", ".part"})) add_file(file);
    }
  }

  // Other programs too have folders named after steps, and files named manifest.json.
  bool holds_ours(const std::string& folder, const std::vector<std::string>& names) {
    if (std::ranges::any_of(names, is_ours)) return true;
    const auto is_step = [](const std::string& name) { return parse_step_name(name).has_value(); };
    if (is_generation(last_name(folder)) && std::ranges::any_of(names, is_step)) return true;
    if (parse_step_name(last_name(folder)) && parse_generation_name(last_name(folder_above(folder))))
      return true;
    return std::ranges::any_of(std::array{kClaimName, kManifestName}, [&](std::string_view name) {
      if (!std::ranges::binary_search(names, name)) return false;
      const auto text = disk_.read(path_in(folder, name));
      return text && *text &&
             ((*text)->starts_with(R"({"xxh3":")") || contains(**text, "\"backstay.checkpoint"));
    });
  }

  std::unique_ptr<ReadableFile> follow_link(ForeignFile& file) {
    auto opened = file.size_bytes > 0 ? disk_.open(file.path, Caching::kUse) : nullptr;
    if (!opened || !*opened) return nullptr;
    file.size_bytes = (*opened)->size();
    return std::move(*opened);
  }

  void add_file(ForeignFile file) {
    const auto opened = follow_link(file);
    auto kind = kind_by_name(last_name(file.path));
    if (!kind && opened && is_torch_save(*opened)) kind = ForeignKind::kTorchSave;
    if (kind) found_.foreign.push_back({*kind, file.path, {file}});
  }

  Disk& disk_;
  Reach reach_;
  Found found_;
};

}  // namespace

std::string_view to_word(ForeignKind kind) {
  if (kind == ForeignKind::kDcp) return "dcp";
  return kind == ForeignKind::kTorchSave ? "torch.save" : "safetensors";
}

std::uint64_t Foreign::size_bytes() const {
  std::uint64_t total = 0;
  for (const ForeignFile& file : files) total += file.size_bytes;
  return total;
}

Time Foreign::modified() const {
  Time last;
  for (const ForeignFile& file : files) last = std::max(last, file.modified);
  return last;
}

Result<Found> find_checkpoints(Disk& disk, const std::string& path, Reach reach) {
  return Search(disk, reach).run(path);
}

bool is_dcp_metadata(std::string_view name) {
  constexpr std::string_view kSuffix = ".metadata";
  if (!name.ends_with(kSuffix)) return false;
  name.remove_suffix(kSuffix.size());
  return name.empty() || (name.starts_with("__") && parse_u64(name.substr(2)));
}

std::vector<Flaw> verify_foreign(Disk& disk, const Foreign& foreign, Depth depth) {
  const bool is_folder = foreign.kind == ForeignKind::kDcp;
  auto flaws = is_folder ? verify_dcp(disk, foreign, depth) : std::vector<Flaw>();
  for (const ForeignFile& file : foreign.files) {
    // Trainers put files of their own beside DCP's, such as Megatron's common.pt.
    const auto kind = is_folder ? kind_by_name(last_name(file.path)) : foreign.kind;
    if (!kind) continue;
    if (const auto sound = check_file(disk, file.path, *kind, depth); !sound) {
      flaws.push_back(in_file(file.path, sound.error()));
    }
  }
  return flaws;
}

}  // namespace backstay::ckpt
