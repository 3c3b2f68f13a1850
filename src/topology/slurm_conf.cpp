#include "topology/slurm_conf.h"

#include <algorithm>
#include <array>
#include <filesystem>
#include <map>
#include <set>

#include "base/text.h"
#include "catalog/spelling.h"
#include "logs/scanner.h"
#include "topology/slurm_records.h"
#include "topology/source_text.h"

namespace backstay::topology {
namespace {

// The first six start a line. The last four are only in what scontrol prints.
constexpr std::array<std::string_view, 13> kConfKeys{
    "SwitchName", "BlockName", "RingName", "BlockSizes", "BlockLevels", "AggregatedBlock", "Nodes",
    "Switches",   "LinkSpeed", "Level",    "BlockIndex", "BlockSize",   "RingIndex"};
constexpr std::size_t kStartingKeys = 6;
constexpr std::size_t kMostIncludes = 1000;
constexpr std::size_t kDeepestInclude = 10;

using Pairs = std::map<std::string_view, std::string>;  // by the spelling in kConfKeys

auto find_key(std::string_view word) {
  return std::ranges::find_if(kConfKeys,
                              [&](std::string_view key) { return equal_ignoring_case(key, word); });
}

// Without comments, and joined with the next where it ends in a backslash.
std::string whole_line(std::string_view line, TextLines& lines) {
  std::string whole;
  for (bool more = true; more; more = lines.next(line)) {
    // A list goes on after its comma even if the next line is indented.
    if (whole.ends_with(',')) line = trim_left(line);
    line = trim_right(line.substr(0, line.find('#')));
    whole += line;
    if (!line.ends_with('\\')) break;
    whole.pop_back();
  }
  return whole;
}

Result<std::string_view> take_value(Scanner& s) {
  const bool spaced = s.skip_spaces();
  if (s.skip('"')) {
    const auto value = s.take(s.rest.find('"'));
    if (!s.skip('"')) return fail("a quote is not closed");
    return trim(value);
  }
  const Scanner before = s;
  const auto value = s.take_while([](char c) { return !is_space(c); });
  if (!spaced || !contains(value, "=")) return value == "(null)" ? "" : value;
  s = before;  // it is the next key, and this one has no value
  return "";
}

Result<Pairs> parse_pairs(std::string_view line) {
  Pairs pairs;
  for (Scanner s{trim(line)}; !s.rest.empty(); s.rest = trim_left(s.rest)) {
    const auto word = s.take_while([](char c) { return c != '=' && !is_space(c); });
    s.skip_spaces();
    if (!s.skip('=')) return fail("expected Key=value, found \"{}\"", excerpt(word));
    const auto* const key = find_key(word);
    if (key == kConfKeys.end()) {
      return fail("unknown key \"{}\"{}", excerpt(word),
                  spelling_hint(excerpt(word), {kConfKeys.begin(), kConfKeys.end() - 4}));
    }
    const auto value = take_value(s);
    if (!value) return fail(value.error());
    if (!pairs.emplace(*key, *value).second) return fail("{} is given twice on one line", *key);
  }
  return pairs;
}

std::optional<std::string_view> included_name(std::string_view line) {
  Scanner s{trim(line)};
  if (!equal_ignoring_case(s.take_while(is_letter), "Include") || !s.skip_spaces()) return std::nullopt;
  return s.skip('"') ? s.take(s.rest.find('"')) : s.rest;
}

class ConfReader {
 public:
  explicit ConfReader(const IncludeReader& read_included) : read_included_(read_included) {}

  Result<void> read(std::string_view text, const std::string& path, std::size_t depth) {
    TextLines lines(text);
    for (std::string_view first; lines.next(first);) {
      const std::size_t number = lines.number();
      const std::string line = whole_line(first, lines);
      const bool is_prompt = contains(first, "scontrol show") && !is_slurm_conf_line(line);
      if (trim(line).empty() || is_prompt) continue;
      const auto place = fmt::format("{}:{}", path, number);
      const auto name = included_name(line);
      if (auto added = name ? include(*name, path, place, depth) : add(line, place); !added) return added;
    }
    return {};
  }

  Result<Topology> draft(const std::string& path) {
    if (kind_ == "RingName") return draft_islands(records_, "ring", path);
    if (kind_ != "BlockName") return draft_tree(records_, path);
    if (sizes_.sizes.empty()) sizes_.sizes = shown_sizes();
    return draft_blocks(records_, sizes_, path);
  }

 private:
  Result<void> include(std::string_view name, const std::string& from, const std::string& place,
                       std::size_t depth) {
    if (depth == kDeepestInclude) return fail("{}: Include is nested too deep; is there a cycle?", place);
    if (++includes_ > kMostIncludes) return fail("{}: more than {} files are included", place, kMostIncludes);
    const auto folder = std::filesystem::path(from).parent_path();
    const std::string path = (folder.empty() && name == "-" ? "." : folder) / name;
    const auto text = read_included_(path);
    if (!text) return fail("{}: cannot include {}", place, text.error().message);
    return read(*text, path, depth + 1);
  }

  Result<void> add(std::string_view line, const std::string& place) {
    auto added = parse_pairs(line).and_then([&](Pairs pairs) { return add_pairs(std::move(pairs), place); });
    if (!added) return fail("{}: {}", place, added.error().message);
    return {};
  }

  Result<void> add_pairs(Pairs pairs, const std::string& place) {
    if (const auto size = parse_u64(pairs["BlockSize"]); size > 0U) {
      shown_sizes_.insert(*size);
      sizes_.place = place;
    }
    if (pairs.contains("BlockSizes")) set_sizes(pairs["BlockSizes"], place);
    std::size_t records = 0;
    for (const std::string_view kind : {"SwitchName", "BlockName", "RingName"}) {
      if (!pairs.contains(kind)) continue;
      if (auto added = add_record(kind, pairs, place); !added) return added;
      ++records;
    }
    if (records > 0 || pairs.contains("AggregatedBlock")) return {};
    // Only 23.11 had BlockLevels. It is passed over, so blocks combine at every power of two.
    if ((pairs.contains("BlockSizes") || pairs.contains("BlockLevels")) && !pairs.contains("Nodes"))
      return {};
    return fail("expected SwitchName=, BlockName= or RingName=; a line that goes on ends in a backslash");
  }

  Result<void> add_record(std::string_view kind, Pairs& pairs, const std::string& place) {
    if (!kind_.empty() && kind != kind_)
      return fail("{} cannot be in one file with {}, which is at {}", kind, kind_, records_.front().place);
    if (kind != "SwitchName" && pairs.contains("Switches")) return fail("{} takes no Switches", kind);
    if (records_.size() == 2 * kMostNodes) return fail("more than {} records", with_commas(records_.size()));
    kind_ = kind;
    // scontrol gives an upper switch all the nodes below it.
    if (pairs.contains("Level") && !pairs["Switches"].empty()) pairs.erase("Nodes");
    records_.push_back(
        {.place = place, .name = pairs[kind], .nodes = pairs["Nodes"], .switches = pairs["Switches"]});
    return {};
  }

  void set_sizes(std::string_view list, const std::string& place) {
    sizes_ = {.place = place};
    for (const auto size : split(list, ',')) sizes_.sizes.emplace_back(trim(size));
  }

  std::vector<std::string> shown_sizes() const {
    std::vector<std::string> sizes;
    sizes.reserve(shown_sizes_.size());
    for (const auto size : shown_sizes_) sizes.push_back(std::to_string(size));
    return sizes;
  }

  const IncludeReader& read_included_;
  std::size_t includes_ = 0;
  std::string_view kind_;  // the key that names each record
  std::vector<SlurmRecord> records_;
  BlockSizes sizes_;
  std::set<std::uint64_t> shown_sizes_;  // by scontrol
};

}  // namespace

bool is_slurm_conf_line(std::string_view line) {
  Scanner s{trim_left(line)};
  const auto* const key = find_key(s.take_while(is_letter));
  s.skip_spaces();
  return (key < kConfKeys.begin() + kStartingKeys && s.skip('=')) || included_name(line);
}

Result<Topology> draft_slurm_conf(std::string_view text, const std::string& path,
                                  const IncludeReader& read_included) {
  ConfReader reader(read_included);
  if (const auto read = reader.read(text, path, 0); !read) return fail(read.error());
  return reader.draft(path);
}

}  // namespace backstay::topology
