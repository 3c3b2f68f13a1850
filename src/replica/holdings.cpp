#include "replica/holdings.h"

#include <algorithm>
#include <ranges>
#include <set>

#include "checkpoint/lease.h"
#include "os/threads.h"

namespace backstay::replica {
namespace {

using ckpt::path_in;

auto starting_with(const Listing& files, const std::string& prefix) {
  const auto first = files.lower_bound(prefix);
  const auto last =
      std::find_if(first, files.end(), [&](auto& file) { return !file.first.starts_with(prefix); });
  return std::ranges::subrange(first, last);
}

// A survey asks for one after the other, and each may cost a process and a connection.
void read_claims_ahead(RecordCache& cache, const Listing& files, Format format) {
  std::vector<const Listing::value_type*> claims;
  for (const auto& file : starting_with(files, path_in(records_root(format), "gen-"))) {
    if (file.first.ends_with(ckpt::kClaimName)) claims.push_back(&file);
  }
  for_each_index(claims.size(), 4, [&](std::size_t i, unsigned) {
    std::ignore = cache.read(claims[i]->first, claims[i]->second);
  });
}

}  // namespace

Result<std::string> RecordCache::read(const std::string& path, StoredFile file) {
  if (file.size_bytes == 0) return "";
  {
    const std::lock_guard lock(mutex_);
    if (const auto known = texts_.find(path); known != texts_.end() && known->second.first == file)
      return known->second.second;
  }
  auto text = store_.read(path);
  if (!text) return text;
  if (text->empty()) return fail("{}: it was removed a moment ago", store_.name(path));
  const std::lock_guard lock(mutex_);
  if (text->size() == file.size_bytes) texts_[path] = {file, *text};
  return text;
}

void RecordCache::keep_only(const Listing& files) {
  const std::lock_guard lock(mutex_);
  std::erase_if(texts_, [&](const auto& entry) { return !files.contains(entry.first); });
}

Result<Holdings> Holdings::look(RecordCache& cache) {
  auto files = cache.store().list();
  if (!files) return fail(files.error());
  cache.keep_only(*files);
  Holdings holdings(cache, std::move(*files));
  for (const Format format : {Format::kForeign, Format::kOurs}) {
    const auto is_generation = [](const std::string& name) {
      return ckpt::parse_generation_name(name).has_value();
    };
    if (std::ranges::any_of(holdings.names_in(records_root(format)), is_generation))
      holdings.format_ = format;
  }
  if (!holdings.format_) return holdings;
  read_claims_ahead(cache, holdings.files_, *holdings.format_);
  auto survey = ckpt::survey_folder(holdings, records_root(*holdings.format_));
  if (!survey) return fail(survey.error());
  holdings.survey_ = std::move(*survey);
  return holdings;
}

Names Holdings::names_in(const std::string& folder) const {
  const std::string prefix = path_in(folder, "");
  std::set<std::string> names;
  for (const auto& [path, file] : starting_with(files_, prefix)) {
    names.insert(path.substr(prefix.size(), path.find('/', prefix.size()) - prefix.size()));
  }
  return {names.begin(), names.end()};
}

bool Holdings::has_manifest(const std::string& folder) const {
  return files_.contains(path_in(folder, ckpt::kManifestName));
}

bool Holdings::has_folder(const std::string& path) const {
  return !starting_with(files_, path + "/").empty();
}

bool Holdings::has_status(std::uint64_t epoch) const {
  return !starting_with(files_, status_path(epoch)).empty();
}

Result<std::optional<Names>> Holdings::list(const std::string& folder) {
  Names names = names_in(folder);
  if (names.empty()) return std::nullopt;
  std::erase_if(names, [&](const std::string& name) {
    return ckpt::parse_step_name(name) && !has_manifest(path_in(folder, name));
  });
  return names;
}

Result<std::optional<std::string>> Holdings::read(const std::string& path) {
  const auto file = files_.find(path);
  if (file == files_.end()) return std::nullopt;
  return cache_->read(path, file->second);
}

Result<ckpt::Checked<Copy>> Holdings::described(CheckpointId id) {
  const Format format = format_.value_or(Format::kOurs);
  const std::string path = path_in(folder_of(format, id), ckpt::kManifestName);
  const auto text = read(path);
  if (!text) return fail(text.error());
  if (!*text) return ckpt::Checked<Copy>(ckpt::damaged("{}: missing", store().name(path)));
  auto parsed = parse_copy(format, id, **text, store().name(path));
  if (!parsed && !parsed.error().is_damage) return fail(Error{parsed.error().message});
  return parsed;
}

Result<ckpt::Checked<Copy>> Holdings::copy(CheckpointId id) {
  auto parsed = described(id);
  if (!parsed || !*parsed) return parsed;
  for (const CopyFile& file : (*parsed)->files) {
    const std::string where = path_in(place_of(**parsed, file.name), file.name);
    const auto stored = files_.find(where);
    if (stored != files_.end() && stored->second.size_bytes == file.size_bytes) continue;
    return ckpt::Checked<Copy>(ckpt::damaged("{}: {}", store().name(where),
                                             stored == files_.end() ? "missing" : "its size is wrong"));
  }
  return parsed;
}

std::string Holdings::place_of(const Copy& copy, const std::string& name) const {
  const std::string data = data_folder(copy, folder_of(copy.format, copy.id));
  return copy.format == Format::kOurs || files_.contains(path_in(data, name)) ? data : "";
}

std::vector<ckpt::Leftover> Holdings::unfinished() const {
  std::vector<ckpt::Leftover> found;
  for (const ckpt::Generation& generation : survey_.generations) {
    const std::string folder = folder_above(claim_path(*format_, generation.number));
    for (const std::string& name : names_in(folder)) {
      const std::string stem = name.substr(0, name.find('.'));
      const auto step = ckpt::parse_step_name(stem);
      const std::string path = path_in(folder, name);
      const std::string suffix = name.substr(stem.size());
      const bool is_unfinished =
          suffix.empty() ? !has_manifest(path)
                         : suffix == ckpt::kPartialSuffix || suffix.starts_with(ckpt::kRemovingSuffix);
      if (step && has_folder(path) && is_unfinished) found.push_back({{generation.number, *step}, path});
    }
  }
  return found;
}

bool Holdings::is_leased(CheckpointId id, Time now) const {
  return std::ranges::any_of(
      starting_with(files_, lease_prefix(format_.value_or(Format::kOurs), id)),
      [&](auto& file) { return now - file.second.modified <= ckpt::Lease::kLifetime; });
}

std::vector<std::uint64_t> Holdings::bids() const {
  std::vector<std::uint64_t> generations;
  for (const std::string& name : names_in(std::string(kBidsFolder))) {
    if (const auto number = ckpt::parse_generation_name(name.substr(0, name.find('.'))))
      generations.push_back(*number);
  }
  return generations;
}

std::string lease_prefix(Format format, CheckpointId id) {
  return fmt::format("{}/{}.{}.", path_in(records_root(format), ckpt::kLeasesName),
                     ckpt::generation_name(id.generation), ckpt::step_name(id.step));
}

}  // namespace backstay::replica
