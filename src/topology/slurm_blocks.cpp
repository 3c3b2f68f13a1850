#include <algorithm>
#include <bit>
#include <map>
#include <set>

#include "base/text.h"
#include "topology/forest.h"
#include "topology/slurm_records.h"
#include "topology/source_text.h"

namespace backstay::topology {
namespace {

// How many base blocks make up a block of each higher level.
Result<std::set<std::size_t>> read_spans(const BlockSizes& given) {
  // As the block plug-in has it when there are no sizes.
  if (given.sizes.empty()) return std::set<std::size_t>{2, 4, 8, 16};
  std::set<std::size_t> spans;
  const auto base = parse_u64(given.sizes.front()).value_or(1);
  for (const std::string& text : given.sizes) {
    const auto size = parse_u64(text);
    if (!size || *size == 0)
      return fail("{}: expected a block size, found \"{}\"", given.place, excerpt(text));
    if (*size % base != 0 || !std::has_single_bit(*size / base)) {
      return fail("{}: block size {} is not the base size, {}, times a power of two", given.place, *size,
                  base);
    }
    if (*size > base) spans.insert(*size / base);
  }
  if (spans.size() + 2 > kMostLevels)
    return fail("{}: more than {} block sizes", given.place, kMostLevels - 1);
  return spans;
}

void warn_of_small_blocks(Topology& draft, const BlockSizes& given) {
  const auto base = given.sizes.empty() ? 0 : parse_u64(given.sizes.front()).value_or(0);
  std::vector<std::string> small;
  for (const Domain& block : draft.domains) {
    if (block.nodes.size() < base) small.push_back(excerpt(block.name));
  }
  if (small.empty()) return;
  draft.warnings.push_back(
      fmt::format("{}: Slurm expects at least {} in each block, and there are fewer in {}", given.place,
                  counted(base, "node"), some_of(small)));
}

// `tops` has the highest domain so far that starts at each base block.
void combine(Topology& draft, std::map<std::size_t, std::size_t>& tops, std::size_t span,
             std::size_t blocks) {
  std::map<std::size_t, std::vector<std::size_t>> groups;
  for (const auto& [first, domain] : std::exchange(tops, {})) groups[first - first % span].push_back(domain);
  for (auto& [first, children] : groups) {
    const auto name = fmt::format("{}..{}", draft.domains[first].name,
                                  draft.domains[std::min(first + span, blocks) - 1].name);
    tops[first] = children.size() == 1
                      ? children.front()
                      : add_domain(draft, {.name = name, .kind = DomainKind::kBlock, .children = children});
  }
}

}  // namespace

Result<Topology> draft_blocks(const std::vector<SlurmRecord>& records, const BlockSizes& sizes,
                              const std::string& path) {
  const auto spans = read_spans(sizes);
  if (!spans) return fail(spans.error());
  auto draft = draft_leaves(records, "block", DomainKind::kBlock, path);
  if (!draft) return draft;
  draft->slurm_blocks = true;
  warn_of_small_blocks(*draft, sizes);
  std::map<std::size_t, std::size_t> tops;
  for (std::size_t i = 0; i < records.size(); ++i) tops[i] = i;
  for (const std::size_t span : *spans) combine(*draft, tops, span, records.size());
  // A job that is larger than the largest size takes several such blocks.
  Domain root{.name = "all", .kind = DomainKind::kGroup};
  for (const auto& [first, domain] : tops) root.children.push_back(domain);
  if (tops.size() > 1) add_domain(*draft, std::move(root));
  return draft;
}

}  // namespace backstay::topology
