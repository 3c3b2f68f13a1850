#include <array>
#include <map>
#include <span>

#include "base/text.h"
#include "topology/slurm_yaml.h"

namespace backstay::topology {
namespace {

using Point = std::array<std::int64_t, 3>;  // x, y, z
using Snake = std::map<Point, std::string>;

Result<Point> read_point(const Yaml& region, std::string_view key, std::uint64_t least) {
  const Yaml* given = region.find(key);
  Point point{};
  if (given == nullptr && least == 0) return point;
  for (std::size_t axis = 0; axis < point.size(); ++axis) {
    const auto value = given == nullptr
                           ? std::nullopt
                           : parse_u64(listed_under(*given, std::string_view("xyz").substr(axis, 1)));
    if (!value || *value < least || *value > kMostNodes)
      return fail("expected {} with numbers for x, y and z", key);
    point.at(axis) = static_cast<std::int64_t>(*value);
  }
  return point;
}

// Every other row and plane runs backwards.
Point snake_order(std::int64_t x, std::int64_t y, std::int64_t z) {
  return {z, z % 2 == 0 ? y : -y, (y + z) % 2 == 0 ? x : -x};
}

// Slurm fills a region with x varying fastest.
Result<void> add_region(const Yaml& region, Snake& snake) {
  const auto anchor = read_point(region, "anchor", 0);
  const auto dims = read_point(region, "dims", 1);
  if (!anchor || !dims) return fail(anchor ? dims.error() : anchor.error());
  const auto nodes = expand_listed(listed_under(region, "nodes"));
  if (!nodes) return fail(nodes.error());
  const auto [width, depth, height] = *dims;
  if (std::ssize(*nodes) > width * depth * height)
    return fail("{} do not fit in {} x {} x {}", counted(nodes->size(), "node"), width, depth, height);
  const auto [x, y, z] = *anchor;
  for (std::int64_t i = 0; const std::string& node : *nodes) {
    if (!snake.emplace(snake_order(x + i % width, y + i / width % depth, z + i / width / depth), node).second)
      return fail("this region overlaps another");
    ++i;
  }
  if (snake.size() > kMostNodes)
    return fail("the regions expand to more than {} nodes", with_commas(kMostNodes));
  return {};
}

}  // namespace

Result<std::string> snake_through(const Yaml& torus, const std::string& path) {
  const Yaml* regions = torus.find("regions");
  const bool in_regions = regions != nullptr && !regions->items.empty();
  if (in_regions && !listed_under(torus, "nodes").empty())
    return fail("{}:{}: a torus has both nodes and regions", path, torus.place.line);
  Snake snake;
  for (const Yaml& region : in_regions ? std::span(regions->items) : std::span<const Yaml>(&torus, 1)) {
    if (const auto added = add_region(region, snake); !added)
      return fail("{}:{}: {}", path, region.place.line, added.error().message);
  }
  std::vector<std::string> nodes;
  for (auto& [point, node] : snake) nodes.push_back(std::move(node));
  return join(nodes, ",");
}

}  // namespace backstay::topology
