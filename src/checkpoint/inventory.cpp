#include "checkpoint/inventory.h"

#include <algorithm>

#include "base/text.h"
#include "base/words.h"
#include "checkpoint/dcp.h"
#include "checkpoint/lease.h"

namespace backstay::ckpt {
namespace {

bool has_generations(const std::vector<std::string>& names) {
  return std::ranges::any_of(names,
                             [](const std::string& name) { return parse_generation_name(name).has_value(); });
}

// The root that a generation's or a checkpoint's folder lies in, by their names.
std::optional<std::string> root_above(const std::string& path) {
  const std::string generation = parse_step_name(last_name(path)) ? folder_above(path) : path;
  if (!parse_generation_name(last_name(generation))) return std::nullopt;
  return folder_above(generation);
}

Result<Shelf> shelf_of_root(Disk& disk, const std::string& root) {
  auto survey = survey_folder(disk, root);
  if (!survey) return fail(survey.error());
  Shelf shelf{.path = root, .root = root, .damage = survey->damage};
  for (const Listed& listed : survey->checkpoints) {
    shelf.holdings.push_back({.path = path_in(root, name_of(listed.id)),
                              .root = root,
                              .id = listed.id,
                              .standing = listed.standing,
                              .why = listed.why});
  }
  const auto first = std::ranges::find(shelf.holdings, Standing::kCurrent, &Holding::standing);
  if (first != shelf.holdings.end()) first->is_first = true;
  shelf.survey = std::move(*survey);
  return shelf;
}

Result<Shelf> part_of_root(Disk& disk, const std::string& root, const std::string& path) {
  auto shelf = shelf_of_root(disk, root);
  if (!shelf) return shelf;
  const auto step = parse_step_name(last_name(path));
  const std::string generation(last_name(step ? folder_above(path) : path));
  std::erase_if(shelf->holdings, [&](const Holding& holding) {
    return !holding.id || generation_name(holding.id->generation) != generation ||
           (step && holding.id->step != *step);
  });
  shelf->damage.clear();
  const Survey survey = shelf->survey.value_or(Survey());
  for (const Generation& one : survey.generations) {
    if (!step && !one.damage.empty() && generation_name(one.number) == generation)
      shelf->damage = {one.damage};
  }
  shelf->path = step && !shelf->holdings.empty() ? shelf->holdings.front().path : path;
  shelf->survey.reset();
  return shelf;
}

Result<Shelf> shelf_of_ours(Disk& disk, const std::string& path, const std::string& real_path) {
  const auto listed = disk.list(path);
  if (!listed) return fail(listed.error());
  const auto names = listed->value_or(std::vector<std::string>());
  if (has_generations(names)) return shelf_of_root(disk, path);
  for (const std::string& spelling : {path, real_path}) {
    if (const auto root = root_above(spelling)) return part_of_root(disk, *root, spelling);
  }
  Shelf shelf{.path = path};
  if (!std::ranges::binary_search(names, kClaimName)) shelf.holdings.push_back({.path = path});
  for (const std::string& name : names) {
    if (parse_step_name(name)) shelf.holdings.insert(shelf.holdings.begin(), {.path = path_in(path, name)});
  }
  return shelf;
}

// Made by another user, such as root, that folder would be closed to the root's owner.
bool has_leases(Disk& disk, const std::string& root) {
  const auto facts = disk.look(path_in(root, kLeasesName));
  return facts && *facts;
}

void examine_ours(Disk& disk, Holding& holding, Depth depth) {
  std::optional<Lease> lease;
  if (depth == Depth::kEveryByte && holding.id && !holding.root.empty() && has_leases(disk, holding.root))
    lease.emplace(disk, holding.root, *holding.id);
  holding.flaws = verify_checkpoint(disk, holding.path, holding.id, depth);
  if (const auto manifest = read_manifest(disk, holding.path, holding.id)) {
    holding.id = manifest->id;
    holding.ranks = manifest->parts.size();
    holding.size_bytes = manifest->size_bytes();
    holding.time = manifest->committed;
  }
}

void note_late_shard(const Foreign& folder, Holding& holding) {
  const auto late = first_late_shard(folder);
  if (!late) return;
  holding.notes.push_back(
      fmt::format("{}: written {} after the metadata. Unless a copy did that, a later save was interrupted "
                  "and two steps are mixed. `replicate` leaves it out",
                  late->path, format_duration(late->after_metadata)));
}

bool has_changed(Disk& disk, const Foreign& foreign) {
  const auto now = find_checkpoints(disk, foreign.path, Reach::kInsideOurs);
  return now && std::ranges::find(now->foreign, foreign) == now->foreign.end();
}

void examine_foreign(Disk& disk, const Foreign& foreign, Holding& holding, Depth depth) {
  holding.flaws = verify_foreign(disk, foreign, depth);
  if (holding.is_damaged() && has_changed(disk, foreign)) {
    holding.flaws = {{foreign.path + ": it changed while it was read, so a save may be under way", false}};
  }
  holding.size_bytes = foreign.size_bytes();
  holding.time = foreign.modified();
  if (foreign.kind != ForeignKind::kDcp) return;
  for (const ForeignFile& file : foreign.files) {
    if (const auto rank = dcp_rank_of(file.path))
      holding.ranks = std::max(holding.ranks.value_or(0), *rank + 1);
  }
  note_late_shard(foreign, holding);
}

std::string without_last_slashes(std::string path) {
  while (path.size() > 1 && path.back() == '/') path.pop_back();
  return path;
}

Result<void> check_not_of_dcp(Disk& disk, const std::string& path) {
  if (!path.ends_with(".distcp") && !is_dcp_metadata(last_name(path))) return {};
  const auto file = disk.open(path, Caching::kUse);
  if (!file || !*file) return {};
  return fail("{}: it is one file of a DCP checkpoint; name its folder, {}", path, folder_above(path));
}

// Names count from the folder that was asked about, or from the one that holds the checkpoint that was.
NamedSave save_of(const Foreign& foreign, const std::string& top, const std::string& real_top) {
  const bool is_folder = foreign.kind == ForeignKind::kDcp;
  const auto spelled_from = [&](const std::string& start) {
    return save_named_by(foreign.path == top
                             ? path_in(last_name(folder_above(start)), last_name(start))
                             : path_in(last_name(start), foreign.path.substr(path_in(top, "").size())),
                         is_folder);
  };
  // "." and a link such as "latest" say less than what they stand for.
  const bool has_number = last_name(top).find_first_of("0123456789") != std::string_view::npos;
  return spelled_from(has_number ? path_in(folder_above(real_top), last_name(top)) : real_top);
}

}  // namespace

std::optional<std::uint64_t> Holding::step() const { return id ? std::optional(id->step) : save.step; }

bool Shelf::has_none_that_counts() const {
  return survey && !survey->checkpoints.empty() &&
         std::ranges::count(survey->checkpoints, Standing::kCurrent, &Listed::standing) == 0;
}

bool Holding::is_damaged() const { return std::ranges::any_of(flaws, &Flaw::is_damage); }

Result<Inventory> take_inventory(Disk& disk, const std::string& path, const std::string& real_path,
                                 Reach reach) {
  const std::string top = without_last_slashes(path);
  if (const auto whole = check_not_of_dcp(disk, top); !whole) return fail(whole.error());
  auto found = find_checkpoints(disk, top, reach);
  if (!found) return fail(found.error());
  Inventory inventory{.unreadable = std::move(found->unreadable)};
  for (const std::string& folder : found->ours) {
    auto shelf = shelf_of_ours(disk, folder, folder == top ? real_path : folder);
    if (!shelf) inventory.unreadable.push_back(shelf.error());
    if (shelf) inventory.shelves.push_back(std::move(*shelf));
  }
  if (!found->foreign.empty()) inventory.shelves.push_back({.path = top});
  for (const Foreign& foreign : found->foreign) {
    inventory.shelves.back().holdings.push_back(
        {.path = foreign.path, .foreign = foreign, .save = save_of(foreign, top, real_path)});
  }
  return inventory;
}

Result<Shelf> open_root(Disk& disk, const std::string& path) {
  const std::string top = without_last_slashes(path);
  const auto names = disk.list(top);
  if (!names) return fail(names.error());
  if (*names && has_generations(**names)) return shelf_of_root(disk, top);
  const auto found = find_checkpoints(disk, top);
  if (!found) return fail(found.error());
  if (!found->ours.empty()) {
    const std::string& folder = found->ours.front();
    const auto root = root_above(folder).value_or(folder);
    return fail("{}: name the folder that the Checkpointer was given{}", top,
                root == top ? ", which holds gen-* folders" : ", such as " + root);
  }
  if (found->foreign.empty()) return fail("{}: no checkpoints of backstay's are there", top);
  return fail("{}: it holds {} checkpoints, which can only be listed, verified and replicated", top,
              to_word(found->foreign.front().kind));
}

void examine(Disk& disk, Holding& holding, Depth depth) {
  if (holding.foreign) {
    examine_foreign(disk, *holding.foreign, holding, depth);
  } else {
    examine_ours(disk, holding, depth);
  }
  if (holding.flaws.empty()) return;
  const auto facts = disk.look(holding.path);
  holding.is_gone = facts && !*facts;
  if (holding.is_gone) holding.flaws.clear();
}

const Holding* resumed_from(const Shelf& shelf) {
  const auto found = std::ranges::find_if(shelf.holdings, [](const Holding& holding) {
    return holding.standing == Standing::kCurrent && holding.flaws.empty() && !holding.is_gone;
  });
  return found == shelf.holdings.end() ? nullptr : &*found;
}

}  // namespace backstay::ckpt
