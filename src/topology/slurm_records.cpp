#include "topology/slurm_records.h"

#include "base/hosts.h"
#include "base/text.h"
#include "topology/forest.h"
#include "topology/source_text.h"

namespace backstay::topology {
namespace {

// A node is listed once for each of its rails.
constexpr std::size_t kMostListed = 1'000'000;

Result<void> check_name(const std::vector<SlurmRecord>& records, std::size_t i, std::string_view noun,
                        NameNumbers& names) {
  const SlurmRecord& record = records[i];
  if (record.name.empty()) return fail("{}: a {} has no name", record.place, noun);
  if (const std::size_t first = names.add(record.name); first != i) {
    return fail("{}: {} \"{}\" is defined twice; the first is at {}", record.place, noun,
                excerpt(record.name), records[first].place);
  }
  return {};
}

}  // namespace

Result<NameNumbers> check_records(const std::vector<SlurmRecord>& records, std::string_view noun) {
  NameNumbers names;
  std::size_t listed = 0;
  for (std::size_t i = 0; i < records.size(); ++i) {
    if (const auto named = check_name(records, i, noun, names); !named) return fail(named.error());
    for (const std::string* list : {&records[i].nodes, &records[i].switches}) {
      const auto count = count_listed(*list);
      if (!count) return fail("{}: {}", records[i].place, count.error().message);
      listed += *count;
    }
    if (listed > kMostListed) {
      return fail("{}: the lists up to here expand to more than {} names", records[i].place,
                  with_commas(kMostListed));
    }
  }
  return names;
}

Result<std::vector<std::size_t>> number_nodes(const SlurmRecord& record, NameNumbers& nodes) {
  const auto names = expand_listed(record.nodes);
  if (!names) return fail("{}: {}", record.place, names.error().message);
  std::vector<std::size_t> numbers;
  for (const std::string& name : *names) {
    if (!is_host_name(name)) return fail("{}: \"{}\" is not a host name", record.place, excerpt(name));
    numbers.push_back(nodes.add(name));
    if (nodes.size() > kMostNodes)
      return fail("{}: the lists up to here expand to more than {} nodes", record.place,
                  with_commas(kMostNodes));
  }
  return numbers;
}

Result<Topology> draft_leaves(const std::vector<SlurmRecord>& records, std::string_view noun, DomainKind kind,
                              const std::string& path) {
  if (const auto checked = check_records(records, noun); !checked) return fail(checked.error());
  Topology draft;
  NameNumbers nodes;
  std::vector<std::string> repeated;
  for (const SlurmRecord& record : records) {
    const auto numbers = number_nodes(record, nodes);
    if (!numbers) return fail(numbers.error());
    const std::size_t leaf = add_domain(draft, {.name = record.name, .kind = kind});
    for (const std::size_t node : *numbers) {
      if (node == draft.nodes.size()) {
        draft.nodes.push_back({.name = nodes.names()[node], .leaf = leaf});
        draft.domains[leaf].nodes.push_back(node);
      } else if (draft.nodes[node].leaf != leaf) {
        repeated.push_back(draft.nodes[node].name);
      }
    }
  }
  if (!repeated.empty()) {
    draft.warnings.push_back(
        fmt::format("{}: a node in more than one {} counts in the first: {}", path, noun, some_of(repeated)));
  }
  return draft;
}

Result<Topology> draft_islands(const std::vector<SlurmRecord>& records, std::string_view noun,
                               const std::string& path) {
  constexpr std::size_t kLargestRing = 16;
  auto draft = draft_leaves(records, noun, DomainKind::kGroup, path);
  for (std::size_t i = 0; draft && noun == "ring" && i < records.size(); ++i) {
    if (const auto size = draft->domains[i].nodes.size(); size > kLargestRing) {
      return fail("{}: ring \"{}\" has {}; Slurm takes {}", records[i].place, excerpt(records[i].name),
                  counted(size, "node"), kLargestRing);
    }
  }
  return draft;
}

}  // namespace backstay::topology
