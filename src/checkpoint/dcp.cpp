#include "checkpoint/dcp.h"

#include <algorithm>
#include <set>

#include "base/text.h"
#include "base/words.h"
#include "checkpoint/torch_file.h"

namespace backstay::ckpt {
namespace {

constexpr std::uint64_t kLargestMetadata = 256 << 20;

std::string subject_of(const DcpItem& item) {
  if (item.name.empty()) return fmt::format("the archive at byte {}", with_commas(item.range.begin));
  return fmt::format("{} {}", item.is_tensor ? "tensor" : "value", item.name);
}

// Checks one .distcp file against the items that it should hold. Damage outranks a doubt.
class ShardCheck {
 public:
  ShardCheck(const ReadableFile& file, Depth depth) : window_(file), depth_(depth) {}

  Checked<void> run(std::span<const DcpItem> items) {
    const auto rest = set_safetensors_aside(items);
    if (!rest) return tl::unexpected(rest.error());
    if (auto fits = check_size(*rest); !fits) return fits;
    // The last archive shows whether the file was written to its end.
    const bool only_last = depth_ == Depth::kTrailers && !rest->empty();
    for (const DcpItem& item : only_last ? rest->last(1) : *rest) {
      if (auto added = add(item); !added) return added;
    }
    return depth_ == Depth::kTrailers ? Checked<void>() : check_members();
  }

 private:
  // With SerializationFormat.SAFETENSORS the other values come first, and then all tensors in one piece.
  Checked<std::span<const DcpItem>> set_safetensors_aside(std::span<const DcpItem> items) {
    const auto values = items.first(std::ranges::find(items, true, &DcpItem::is_tensor) - items.begin());
    const std::uint64_t offset =
        values.size() < items.size() ? items[values.size()].range.begin : items.back().range.end;
    if (!starts_as_safetensors(window_, offset)) return items;
    const auto checked = check_safetensors(window_, offset, depth_);
    if (!checked && (checked.error().is_damage || depth_ == Depth::kTrailers))
      return tl::unexpected(checked.error());
    if (values.size() < items.size()) doubt_ = checked;
    end_ = offset;
    return values;
  }

  Checked<void> check_size(std::span<const DcpItem> items) {
    std::uint64_t named = 0;
    for (const DcpItem& item : items) {
      if (item.range.end > end_) {
        return damaged("it is cut short, at {} where the metadata gives {}; {} is the first to be lost",
                       counted(end_, "byte"), with_commas(items.back().range.end), subject_of(item));
      }
      named += item.range.size();
    }
    if (named == end_) return {};
    if (items.empty() || named == items.back().range.end) {
      return damaged("it has {} where the metadata gives {}, so it may be from another save",
                     counted(end_, "byte"), with_commas(named));
    }
    doubt_ = cannot_tell("the metadata does not account for all of its bytes");
    return {};
  }

  Checked<void> add(const DcpItem& item) {
    if (!item.transform.empty()) {
      doubt_ = cannot_tell(
          "its size is right, but it was written through the extension {}, which hides its checksums",
          item.transform);
      return {};
    }
    const auto is_zip = item.is_tensor ? true : should_be_zip(window_, item.range);
    if (!is_zip) return tl::unexpected(is_zip.error());
    if (!*is_zip) {
      doubt_ = cannot_tell("{} is no archive of torch.save, so it carries no checksum", subject_of(item));
      return {};
    }
    auto members = read_zip(window_, item.range);
    if (!members && members.error().is_damage)
      return damaged("{}: {}", subject_of(item), members.error().message);
    if (!members) return tl::unexpected(members.error());
    members_.insert(members_.end(), std::move_iterator(members->begin()), std::move_iterator(members->end()));
    owners_.resize(members_.size(), &item);
    return {};
  }

  Checked<void> check_members() {
    const auto outcomes = check_crcs(window_.file(), members_);
    if (!outcomes) return tl::unexpected(outcomes.error());
    std::set<const DcpItem*> hit;
    for (std::size_t i = 0; i < outcomes->size(); ++i) {
      if ((*outcomes)[i] == CrcOutcome::kDiffers) hit.insert(owners_[i]);
      if ((*outcomes)[i] > CrcOutcome::kDiffers)
        doubt_ = tl::unexpected(crc_flaw((*outcomes)[i], subject_of(*owners_[i])));
    }
    if (hit.empty()) return doubt_;
    Flaw flaw = crc_flaw(CrcOutcome::kDiffers, subject_of(**hit.begin()));
    if (hit.size() > 1) flaw.message += fmt::format("; {} are damaged in all", counted(hit.size(), "item"));
    return tl::unexpected(flaw);
  }

  FileWindow window_;
  Depth depth_;
  std::uint64_t end_ = window_.file().size();  // of the archives
  std::vector<ZipMember> members_;
  std::vector<const DcpItem*> owners_;  // beside the members
  Checked<void> doubt_;
};

// Without the metadata, each archive is found from the one after it.
std::vector<DcpItem> find_archives(const ReadableFile& file) {
  FileWindow window(file);
  std::vector<DcpItem> items;
  for (std::uint64_t end = file.size(); end > 0; end = items.back().range.begin) {
    const auto begin = find_zip_start(window, end);
    if (!begin) break;
    items.push_back({.range = {*begin, end}});
  }
  std::ranges::reverse(items);
  return items;
}

class FolderCheck {
 public:
  FolderCheck(Disk& disk, const Foreign& folder, Depth depth) : disk_(disk), folder_(folder), depth_(depth) {}

  std::vector<Flaw> run() {
    for (const std::string& path : metadata_paths()) check_metadata(path);
    for (const ForeignFile& file : folder_.files) {
      if (lacks_metadata_ && depth_ == Depth::kEveryByte && file.path.ends_with(".distcp") &&
          !checked_.contains(file.path)) {
        check_shard(file.path, {});
      }
    }
    return std::move(flaws_);
  }

 private:
  // As PyTorch does, it takes each rank's own only where there is none for all.
  std::vector<std::string> metadata_paths() const {
    const std::string shared = path_in(folder_.path, ".metadata");
    const bool has_shared = std::ranges::count(folder_.files, shared, &ForeignFile::path) > 0;
    if (has_shared || !folder_.files.back().path.ends_with(".metadata")) return {shared};
    std::uint64_t last = 0;
    for (const ForeignFile& file : folder_.files) last = std::max(last, dcp_rank_of(file.path).value_or(0));
    std::vector<std::string> paths;
    for (std::uint64_t rank = 0; rank <= std::min<std::uint64_t>(last, folder_.files.size()); ++rank) {
      paths.push_back(path_in(folder_.path, fmt::format("__{}.metadata", rank)));
    }
    return paths;
  }

  Checked<DcpMetadata> read_metadata(const std::string& path) {
    const auto file = disk_.open(path, Caching::kUse);
    if (!file) return unreadable(file.error());
    if (!*file) return damaged("missing; the save is unfinished, or the file is lost");
    if ((*file)->size() > kLargestMetadata) return cannot_tell("larger than {} MiB", kLargestMetadata >> 20);
    FileWindow window(**file);
    return window.read(0, (*file)->size()).and_then(parse_dcp_metadata);
  }

  void check_metadata(const std::string& path) {
    const auto metadata = read_metadata(path);
    if (!metadata) {
      lacks_metadata_ = true;
      return flaws_.push_back(in_file(path, metadata.error()));
    }
    const std::vector<DcpItem>& items = metadata->items;
    // PyTorch would load such a tensor in part, without a word. Its own planner saves none, but another may.
    const auto partial = std::ranges::find(items, true, &DcpItem::is_partial);
    if (partial != items.end() && depth_ == Depth::kEveryByte && !dcp_rank_of(path)) {
      flaws_.push_back(
          {fmt::format("{}: the shards of tensor {} do not add up to its size", path, partial->name), false});
    } else if (!metadata->doubt.empty() && depth_ == Depth::kEveryByte) {
      flaws_.push_back(in_file(path, {metadata->doubt, false}));
    }
    for (auto first = items.begin(); first != items.end();) {
      const auto last = std::ranges::upper_bound(first, items.end(), first->file, {}, &DcpItem::file);
      check_shard(path_in(folder_.path, first->file), {first, last});
      first = last;
    }
  }

  Checked<void> read_shard(const std::string& path, std::span<const DcpItem> items) {
    const auto file = disk_.open(path, Caching::kBypass);
    if (!file) return unreadable(file.error());
    if (!*file)
      return items.empty() ? damaged("missing") : damaged("missing; it held {}", subject_of(items.front()));
    if (!items.empty()) return ShardCheck(**file, depth_).run(items);
    const auto found = find_archives(**file);
    return found.empty() ? Checked<void>() : ShardCheck(**file, depth_).run(found);
  }

  void check_shard(const std::string& path, std::span<const DcpItem> items) {
    checked_.insert(path);
    if (const auto sound = read_shard(path, items); !sound) flaws_.push_back(in_file(path, sound.error()));
  }

  Disk& disk_;
  const Foreign& folder_;
  Depth depth_;
  bool lacks_metadata_ = false;
  std::set<std::string> checked_;
  std::vector<Flaw> flaws_;
};

}  // namespace

std::optional<std::uint64_t> dcp_rank_of(std::string_view path) {
  const std::string_view name = path.substr(path.rfind('/') + 1);
  if (!name.starts_with("__") || !(name.ends_with(".distcp") || name.ends_with(".metadata")))
    return std::nullopt;
  return parse_u64(name.substr(2, name.find_first_of("_.", 2) - 2));
}

std::optional<LateShard> first_late_shard(const Foreign& folder) {
  constexpr Duration kClockSlack = std::chrono::seconds(2);
  std::optional<Time> committed;
  for (const ForeignFile& file : folder.files) {
    if (is_dcp_metadata(last_name(file.path)))
      committed = std::max(committed.value_or(file.modified), file.modified);
  }
  if (!committed) return std::nullopt;
  for (const ForeignFile& file : folder.files) {
    if (file.path.ends_with(".distcp") && file.modified > *committed + kClockSlack)
      return LateShard{file.path, file.modified - *committed};
  }
  return std::nullopt;
}

std::vector<Flaw> verify_dcp(Disk& disk, const Foreign& folder, Depth depth) {
  return FolderCheck(disk, folder, depth).run();
}

}  // namespace backstay::ckpt
