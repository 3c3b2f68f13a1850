#include "replica/source.h"

#include <algorithm>

#include "base/text.h"
#include "base/unicode.h"
#include "base/words.h"
#include "checkpoint/checksum.h"
#include "checkpoint/dcp.h"
#include "checkpoint/step_names.h"
#include "os/files.h"
#include "os/machine.h"

namespace backstay::replica {
namespace {

using ckpt::Foreign;
using ckpt::ForeignKind;
using ckpt::path_in;

// Trainers that write several files for a step keep them in a folder that is named after it, and they are of
// use only together.
std::string unit_of(const std::string& name) {
  for (auto slash = name.find('/'); slash != std::string::npos; slash = name.find('/', slash + 1)) {
    const std::string folder = lower(last_name(std::string_view(name).substr(0, slash)));
    if (step_in_name(folder) || ckpt::number_after_word(folder, "epoch")) return name.substr(0, slash);
  }
  return name;
}

std::string name_below(const std::string& root, const std::string& path) {
  return path.size() <= root.size() ? "." : path.substr(path_in(root, "").size());
}

Result<Listing> files_of(Disk& disk, const std::string& root, const std::string& unit,
                         const std::vector<Foreign>& members) {
  Listing files;
  if (name_below(root, members.front().path) != unit || (members.size() > 1 && unit != ".")) {
    const auto all = folder_store(disk, path_in(root, unit))->list();
    if (!all) return fail(all.error());
    for (const auto& [name, file] : *all) {
      // A link is copied as the file that it leads to.
      const auto opened = disk.open(path_in(root, path_in(unit, name)), Caching::kUse);
      files[path_in(unit, name)] = {opened && *opened ? (*opened)->size() : file.size_bytes, file.modified};
    }
  }
  for (const Foreign& member : members) {
    for (const ckpt::ForeignFile& file : member.files) {
      files[name_below(root, file.path)] = {file.size_bytes, file.modified};
    }
  }
  files.erase(std::string(ckpt::kFencedName));
  return files;
}

// Its number sorts by time, and changes with the name, size or time of any file.
Copy foreign_copy(std::uint64_t generation, const std::string& unit, const Listing& files) {
  constexpr int kStampBits = 20;
  Copy copy{.format = Format::kForeign, .name = unit, .step = step_in_name(last_name(unit))};
  std::string stamp;
  for (const auto& [name, file] : files) {
    copy.files.push_back({name, file.size_bytes});
    copy.written = std::max(copy.written, file.modified);
    stamp += fmt::format("{} {} {}\n", name, file.size_bytes, file.modified.time_since_epoch().count());
  }
  const std::uint64_t time =
      std::chrono::floor<std::chrono::milliseconds>(copy.written).time_since_epoch().count();
  copy.id = {generation, time << kStampBits | ckpt::checksum(stamp) >> (64 - kStampBits)};
  return copy;
}

bool is_unfinished(const Foreign& member) {
  return member.kind == ForeignKind::kDcp && !commits_folder(member.files.back().path);
}

bool has_no_checksums(const Foreign& member) { return member.kind == ForeignKind::kSafetensors; }

Result<std::vector<Original>> foreign_originals(Disk& disk, const std::string& root,
                                                std::uint64_t generation) {
  auto found = ckpt::find_checkpoints(disk, root);
  if (!found) return fail(found.error());
  std::map<std::string, std::vector<Foreign>> units;
  for (Foreign& member : found->foreign) {
    const std::string unit = unit_of(name_below(root, member.path));
    units[unit].push_back(std::move(member));
  }
  std::vector<Original> originals;
  for (auto& [unit, members] : units) {
    if (std::ranges::any_of(members, is_unfinished) || std::ranges::all_of(members, has_no_checksums))
      continue;
    const auto files = files_of(disk, root, unit, members);
    if (!files) return fail(files.error());
    originals.push_back({.copy = foreign_copy(generation, unit, *files), .members = std::move(members)});
  }
  std::ranges::sort(originals, std::greater(), [](const Original& one) { return one.copy.id; });
  return originals;
}

// What lay here before the failover is either what it resumed from, or older, or work that was given up.
Result<void> drop_before_failover(Disk& disk, const std::string& root, std::uint64_t generation,
                                  Source& source) {
  const auto claimed = disk.look(path_in(root, claim_path(Format::kForeign, generation)));
  if (!claimed) return fail(claimed.error());
  const auto record = disk.read(path_in(root, resumed_path(epoch_of(generation))));
  if (!record) return fail(record.error());
  const auto resumed = parse_status(record->value_or(""));
  const auto is_earlier = [&](const Original& one) {
    return *claimed && one.copy.written <= (*claimed)->modified;
  };
  for (const Original& one : source.originals) {
    if (!resumed || !is_earlier(one) || one.copy.name != resumed->newest) continue;
    source.resumed = one;
    source.resumed->copy.written = resumed->written;
  }
  std::erase_if(source.originals, is_earlier);
  return {};
}

// Until a failover has left a claim in it, a foreign folder is of generation 1, and its path is its run.
Result<void> add_foreign(Disk& disk, const std::string& root, Source& source) {
  const std::string records = path_in(root, records_root(Format::kForeign));
  const auto has_records = disk.look(records);
  if (!has_records) return fail(has_records.error());
  auto survey = *has_records ? ckpt::survey_folder(disk, records) : ckpt::Survey();
  if (!survey) return fail(survey.error());
  const ckpt::Claim* ruling = survey->ruling_claim();
  const ckpt::Claim claim = ruling != nullptr ? *ruling : ckpt::Claim{1, real_path(root), "", Time()};
  auto originals = foreign_originals(disk, root, claim.generation);
  if (!originals) return fail(originals.error());
  if (ruling == nullptr && originals->empty()) return {};
  source.format = Format::kForeign;
  source.survey.generations = {{.number = claim.generation, .claim = claim}};
  source.originals = std::move(*originals);
  if (epoch_of(claim.generation) == 0) return {};
  return drop_before_failover(disk, root, claim.generation, source);
}

Original our_original(Disk& disk, const std::string& root, CheckpointId id) {
  const std::string path = path_in(root, path_in(name_of(id), ckpt::kManifestName));
  std::string manifest = disk.read(path).value_or(std::nullopt).value_or("");
  auto copy =
      parse_copy(Format::kOurs, id, manifest, path).value_or(Copy{Format::kOurs, id, name_of(id), id.step});
  return {std::move(copy), std::move(manifest)};
}

}  // namespace

const Original* Source::find(CheckpointId id) const {
  if (resumed && resumed->copy.id == id) return &*resumed;
  const auto found = std::ranges::find(originals, id, [](const Original& one) { return one.copy.id; });
  return found == originals.end() ? nullptr : &*found;
}

Result<Source> scan_source(Disk& disk, const std::string& root) {
  auto survey = ckpt::survey_folder(disk, root);
  if (!survey) return fail(survey.error());
  Source source{.survey = std::move(*survey)};
  if (source.survey.generations.empty()) {
    return add_foreign(disk, root, source).map([&] { return std::move(source); });
  }
  source.format = Format::kOurs;
  for (const ckpt::Listed& listed : source.survey.checkpoints) {
    if (listed.standing == ckpt::Standing::kCurrent)
      source.originals.push_back(our_original(disk, root, listed.id));
  }
  return source;
}

Result<std::vector<Original>> all_foreign(Disk& disk, const std::string& root) {
  const auto there = disk.look(root);
  if (!there) return fail(there.error());
  return *there ? foreign_originals(disk, root, 0) : std::vector<Original>();
}

std::string files_folder(const std::string& root, const Copy& copy) {
  return copy.format == Format::kOurs ? path_in(root, copy.name) : root;
}

std::optional<ckpt::Flaw> first_flaw(Disk& disk, const std::string& root, const Original& original) {
  const Copy& copy = original.copy;
  if (copy.format == Format::kOurs) {
    const auto flaws = verify_checkpoint(disk, files_folder(root, copy), copy.id, ckpt::Depth::kEveryByte);
    if (!flaws.empty()) return flaws.front();
    if (copy.files.empty())
      return ckpt::Flaw{files_folder(root, copy) + ": its manifest was not readable", false};
  }
  for (const CopyFile& file : copy.files) {
    if (!is_utf8(file.name) || printable(file.name) != file.name)
      return ckpt::Flaw{path_in(root, file.name) + ": a file of such a name cannot be copied"};
  }
  for (const Foreign& member : original.members) {
    if (const auto late = ckpt::first_late_shard(member))
      return ckpt::Flaw{late->path + ": it is newer than .metadata, so the folder may mix two saves"};
    const auto depth = has_no_checksums(member) ? ckpt::Depth::kTrailers : ckpt::Depth::kEveryByte;
    if (const auto flaws = verify_foreign(disk, member, depth); !flaws.empty()) return flaws.front();
  }
  return std::nullopt;
}

std::optional<std::uint64_t> step_in_name(std::string_view name) {
  const std::string lowered = lower(name);
  for (const std::string_view word : {"step", "iteration", "iter", "checkpoint", "ckpt"}) {
    if (const auto step = ckpt::number_after_word(lowered, word)) return step;
  }
  return parse_u64(name.substr(0, name.find('.')));
}

std::string site_name(const std::string& folder) {
  return fmt::format("{}:{}", own_host_name(), real_path(folder));
}

}  // namespace backstay::replica
