#include "diagnose/digest_merge.h"

#include <algorithm>
#include <map>
#include <set>
#include <span>

#include "base/shape.h"
#include "base/text.h"
#include "base/words.h"
#include "diagnose/digest_records.h"

namespace backstay {
namespace {

constexpr std::size_t kPartsListed = 20;

// As a listing goes: all that is in a folder comes before the folder's next neighbour.
bool listed_before(std::string_view a, std::string_view b) {
  const auto [x, y] = std::ranges::mismatch(a, b);
  if (x == a.end() || y == b.end()) return y != b.end();
  return *x == '/' || (*y != '/' && static_cast<unsigned char>(*x) < static_cast<unsigned char>(*y));
}

std::string_view without_slash(std::string_view path) {
  return path.size() > 1 && path.ends_with('/') ? path.substr(0, path.size() - 1) : path;
}

std::string_view folder_of(std::string_view path) { return path.substr(0, path.rfind('/') + 1); }

// A listing's warning starts with the path that it is about.
std::string_view sort_path(const FileSources& file) {
  if (!file.path.empty() || file.warnings.empty()) return file.path;
  return std::string_view(file.warnings.front()).substr(0, file.warnings.front().find(": "));
}

// Of the content alone, whichever way the file was reached.
std::uint64_t fingerprint(FileSources& file) {
  std::string bytes = join(file.warnings, "\n");
  for (Source& source : file.sources) {
    Origin origin = std::exchange(source.origin, {.path = source.origin.path});
    append_record(bytes, source);
    source.origin = std::move(origin);
  }
  return hash_text(bytes);
}

// Files of one path may be one file twice, or the /var/log/syslog of two hosts.
void keep_one_of_each(std::span<FileSources*> namesakes, std::vector<FileSources*>& kept) {
  if (namesakes.size() == 1) return kept.push_back(namesakes.front());
  const auto rank = [](const FileSources* file) {
    const Time modified = file->sources.empty() ? Time() : file->sources.front().origin.modified;
    return std::tuple(modified, std::string_view(file->named), file->named_count, file->named_index,
                      file->from_digest);
  };
  std::map<std::uint64_t, FileSources*> by_content;
  for (FileSources* file : namesakes) {
    FileSources*& best = by_content.try_emplace(fingerprint(*file), file).first->second;
    if (rank(file) < rank(best)) best = file;
  }
  for (const auto& [content, file] : by_content) kept.push_back(file);
}

std::vector<FileSources*> sorted_without_copies(std::vector<FileSources>& files) {
  std::vector<FileSources*> all;
  all.reserve(files.size());
  for (FileSources& file : files) all.push_back(&file);
  const auto before = [](const FileSources* a, const FileSources* b) {
    if (a->path.empty() != b->path.empty()) return a->path.empty();
    return listed_before(sort_path(*a), sort_path(*b));
  };
  std::ranges::sort(all, before);
  std::vector<FileSources*> kept;
  for (auto first = all.begin(); first != all.end();) {
    const auto last = std::find_if(first, all.end(), [&](const auto* file) { return before(*first, file); });
    keep_one_of_each({first, last}, kept);
    first = last;
  }
  return kept;
}

void rename(FileSources& file, std::optional<std::string_view> root) {
  for (Source& source : file.sources) {
    Origin& origin = source.origin;
    if (root && origin.path.starts_with(*root)) {
      origin.root_bytes = root->size();
      origin.is_argument = false;
    }
    origin.name = origin.path.substr(root ? origin.root_bytes : 0);
  }
}

// The deepest folder that holds all these paths, with its '/'; empty for the working folder. Nothing where
// they share only the root, or not even that.
std::optional<std::string_view> common_folder(const std::set<std::string_view>& paths) {
  std::string_view common = folder_of(*paths.begin());
  for (const auto path : paths) {
    while (!path.starts_with(common)) common = folder_of(common.substr(0, common.size() - 1));
  }
  const auto lies_elsewhere = [&](std::string_view path) {
    return path.substr(common.size()).starts_with("../") || (common.empty() && path.starts_with('/'));
  };
  if (common == "/" || std::ranges::any_of(paths, lies_elsewhere)) return std::nullopt;
  return common;
}

// Returns whether the files were all named by one command line, so that its order holds.
bool name_files(const std::vector<FileSources*>& files) {
  const auto counts = [](const FileSources* file) { return !file->sources.empty() && file->host.empty(); };
  const auto depth = [](const FileSources* file) {
    return std::ranges::count(without_slash(file->named), '/');
  };
  std::set<std::string_view> named;
  std::set<std::ptrdiff_t> depths;
  std::size_t named_at_once = SIZE_MAX;
  for (const FileSources* file : files) {
    if (!counts(file) || !file->from_digest) continue;
    named.insert(without_slash(file->named));
    depths.insert(depth(file));
    named_at_once = std::min<std::size_t>(named_at_once, file->named_count);
  }
  // Logs that lie beside the digested ones are more of the same. Others, such as a job's output in a home
  // folder, must not make a host of every folder between.
  const auto belongs = [&](const FileSources* file) { return counts(file) && depths.contains(depth(file)); };
  bool has_others = false;
  for (const FileSources* file : files) {
    if (!counts(file) || file->from_digest) continue;
    has_others |= !belongs(file);
    if (!belongs(file) || !named.insert(without_slash(file->named)).second) continue;
    named_at_once = 0;
  }
  const bool at_once = named.size() <= named_at_once;
  if (named.empty() || (at_once && !has_others)) return true;
  const auto root = at_once ? std::nullopt : common_folder(named);
  for (FileSources* file : files) {
    if (belongs(file)) rename(*file, root);
  }
  return false;
}

std::vector<std::string> missing_parts(const std::vector<FileSources>& files) {
  std::map<std::pair<std::string_view, std::uint32_t>, std::set<std::uint32_t>> present;
  for (const FileSources& file : files) {
    if (file.parts > 1) present[{file.named, file.parts}].insert(file.part);
  }
  std::vector<std::string> warnings;
  for (const auto& [whole, found] : present) {
    const auto& [named, parts] = whole;
    std::vector<std::string> missing;
    for (std::uint32_t part = 0; part < parts && missing.size() < kPartsListed; ++part) {
      if (!found.contains(part)) missing.push_back(std::to_string(part));
    }
    if (missing.empty()) continue;
    if (parts - found.size() > missing.size()) missing.emplace_back("...");
    warnings.push_back(
        fmt::format("{}: digests of {} of its {} parts are missing ({}), and with them some logs", named,
                    parts - found.size(), parts, join(missing, ", ")));
  }
  return warnings;
}

}  // namespace

void arrange_as_raw_logs(std::vector<FileSources>& files) {
  FileSources missing{.warnings = missing_parts(files)};
  auto order = sorted_without_copies(files);
  if (name_files(order)) {
    std::ranges::stable_sort(
        order, {}, [](const FileSources* file) { return std::pair(!file->path.empty(), file->named_index); });
  }
  std::vector<FileSources> arranged;
  arranged.reserve(order.size() + 1);
  arranged.push_back(std::move(missing));
  for (FileSources* file : order) arranged.push_back(std::move(*file));
  files = std::move(arranged);
}

void leave_out(const Inputs& others, std::vector<FileSources>& files) {
  std::set<std::string_view> names;
  std::set<std::string> paths;
  for (const Origin& other : others.files) {
    names.insert(last_name(other.path));
    paths.insert(real_path(other.path));
  }
  std::erase_if(files, [&](const FileSources& file) {
    return file.from_digest && names.contains(last_name(file.path)) && paths.contains(real_path(file.path));
  });
}

}  // namespace backstay
