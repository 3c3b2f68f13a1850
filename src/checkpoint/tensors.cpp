#include "checkpoint/tensors.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cstring>

#include "checkpoint/checksum.h"

namespace backstay::ckpt {
namespace {

constexpr std::uint64_t kMostElements = 1ULL << 56;
constexpr std::uint64_t kMostCells = 1 << 26;

std::optional<Extents> parse_extents(const Json& array) {
  Extents extents;
  for (const Json& item : array.items) {
    const auto number = whole_number(item);
    if (!number || *number > kMostElements) return std::nullopt;
    extents.push_back(*number);
  }
  return array.kind == Json::Kind::kArray ? std::optional(extents) : std::nullopt;
}

bool lies_within(const Extents& shape, const Extents& start, const Extents& sizes) {
  if (start.size() != shape.size() || sizes.size() != shape.size()) return false;
  const bool is_empty = std::ranges::count(sizes, 0U) > 0;
  if (std::ranges::count(shape, 0U) > 0) return is_empty;
  std::uint64_t elements = 1;
  for (std::size_t i = 0; i < shape.size(); ++i) {
    if (shape[i] > kMostElements / elements || (!is_empty && start[i] + sizes[i] > shape[i])) return false;
    elements *= shape[i];
  }
  return true;
}

// Calls visit(place, length) for each run of a box's elements that is unbroken in the whole, in order.
template <typename Visit>
void for_each_run(const Extents& shape, const Extents& start, const Extents& sizes, const Visit& visit) {
  std::size_t outer = shape.size();
  std::uint64_t length = 1;
  while (outer > 0) {
    length *= sizes[--outer];
    if (sizes[outer] != shape[outer]) break;
  }
  Extents at = start;
  for (bool more = true; more;) {
    std::uint64_t place = 0;
    for (std::size_t i = 0; i < shape.size(); ++i) place = place * shape[i] + at[i];
    visit(place, length);
    std::size_t moved = outer;
    for (; moved > 0 && ++at[moved - 1] == start[moved - 1] + sizes[moved - 1]; --moved)
      at[moved - 1] = start[moved - 1];
    more = moved > 0;
  }
}

// Along each dimension, the places where a box begins or ends.
std::vector<Extents> cuts_of(const WholeTensor& tensor) {
  std::vector<Extents> cuts;
  for (std::size_t i = 0; i < tensor.shape.size(); ++i) {
    Extents& along = cuts.emplace_back(Extents{0, tensor.shape[i]});
    for (const TensorBox& box : tensor.boxes)
      along.insert(along.end(), {box.start[i], box.start[i] + box.sizes[i]});
    std::ranges::sort(along);
    along.erase(std::unique(along.begin(), along.end()), along.end());
  }
  return cuts;
}

}  // namespace

std::uint64_t volume_of(const Extents& sizes) {
  std::uint64_t elements = 1;
  for (const std::uint64_t size : sizes) elements *= size;
  return elements;
}

bool TensorTable::add_entry(const Json& entry, std::uint32_t rank) {
  const auto shape = parse_extents(entry["shape"]);
  const auto start = parse_extents(entry["start"]);
  const auto sizes = parse_extents(entry["sizes"]);
  if (!shape || !start || !sizes || !lies_within(*shape, *start, *sizes)) return false;
  Named*& named = by_name_[entry["name"].text];
  if (named == nullptr)
    named = &tensors_.emplace_back(Named{{entry["name"].text, entry["dtype"].text, *shape}});
  if (named->tensor.dtype != entry["dtype"].text || named->tensor.shape != *shape) {
    named->tensor.differs_by_rank = true;
    return true;
  }
  if (volume_of(*sizes) == 0) return true;
  const auto offset = whole_number(entry["offset"]);
  const auto holder = offset ? rank : whole_number(entry["rank"]);
  if (!holder) return false;
  Values& values = named->boxes.try_emplace({*start, *sizes}, Values{rank, *holder}).first->second;
  if (!offset) return true;
  const std::string& print = entry["print"].text;
  if (values.offsets.empty()) values.print = print;
  if (!values.offsets.empty() && (print.empty() || print != values.print))
    named->tensor.differs_by_rank = true;
  values.offsets.emplace(rank, *offset);
  return true;
}

Checked<void> TensorTable::add(const Part& part) {
  const auto index = parse_json(part.index);
  if (!index) return unreadable({fmt::format("{}: its index: {}", part.path, index.error().message)});
  for (const Json& entry : (*index)["tensors"].items) {
    if (!add_entry(entry, part.origin.rank)) {
      return damaged("{}: its index has a wrong entry for \"{}\"", part.path, entry["name"].text);
    }
  }
  if (part.origin.rank > 0) return {};
  state_.begin = whole_number((*index)["state"]["offset"]).value_or(0);
  state_.end = state_.begin + whole_number((*index)["state"]["size"]).value_or(0);
  return {};
}

Checked<std::vector<WholeTensor>> TensorTable::resolve() const {
  std::vector<WholeTensor> tensors;
  for (const Named& named : tensors_) {
    std::multimap<std::uint32_t, TensorBox> by_rank;
    for (const auto& [place, values] : named.boxes) {
      const auto held = values.offsets.find(values.holder);
      if (held == values.offsets.end()) {
        return damaged("rank {} leaves tensor {} to rank {}, which does not hold it", values.lowest,
                       named.tensor.name, values.holder);
      }
      by_rank.emplace(values.lowest, TensorBox{place.first, place.second,
                                               static_cast<std::uint32_t>(held->first), held->second});
    }
    tensors.push_back(named.tensor);
    for (auto& [rank, box] : by_rank) tensors.back().boxes.push_back(std::move(box));
  }
  return tensors;
}

// The cuts make a grid, each of whose cells lies wholly in or outside each box.
Result<void> check_covered(const WholeTensor& tensor) {
  if (volume_of(tensor.shape) == 0) return {};
  const auto cuts = cuts_of(tensor);
  Extents grid;
  for (const Extents& along : cuts) grid.push_back(along.size() - 1);
  if (volume_of(grid) > kMostCells) return fail("tensor {} is cut in too many ways", tensor.name);
  std::string covered(volume_of(grid), 0);
  for (const TensorBox& box : tensor.boxes) {
    Extents start;
    Extents sizes;
    for (std::size_t i = 0; i < grid.size(); ++i) {
      const auto first = std::ranges::lower_bound(cuts[i], box.start[i]);
      start.push_back(first - cuts[i].begin());
      sizes.push_back(std::ranges::lower_bound(cuts[i], box.start[i] + box.sizes[i]) - first);
    }
    for_each_run(grid, start, sizes,
                 [&](std::uint64_t place, std::uint64_t length) { std::memset(&covered[place], 1, length); });
  }
  std::size_t gap = covered.find('\0');
  if (gap == std::string::npos) return {};
  Extents at(grid.size());
  for (std::size_t i = grid.size(); i-- > 0; gap /= grid[i]) at[i] = cuts[i][gap % grid[i]];
  return fail("no rank saved the element [{}] of tensor {}, whose shape is [{}]", fmt::join(at, ", "),
              tensor.name, fmt::join(tensor.shape, ", "));
}

void scatter(const Extents& shape, const TensorBox& box, std::uint64_t element_bytes, const char* source,
             std::uint64_t first_row, char* rows) {
  const std::uint64_t skipped = shape.empty() ? 0 : volume_of(shape) / shape.front() * first_row;
  for_each_run(shape, box.start, box.sizes, [&](std::uint64_t place, std::uint64_t length) {
    std::memcpy(rows + (place - skipped) * element_bytes, source, length * element_bytes);
    source += length * element_bytes;
  });
}

}  // namespace backstay::ckpt
