#include "cluster/kubernetes_standing.h"

#include <algorithm>
#include <array>

#include "cluster/kubernetes_objects.h"
#include "formats/json_writer.h"
#include "os/threads.h"

namespace backstay::fleet {
namespace {

// A quarter of what holds take, since both draw on one share of the API server.
constexpr unsigned kLabelConnections = 4;
constexpr Duration kLabelLimit = std::chrono::seconds(60);

template <typename Enum>
std::optional<Enum> value_of(const Json& label, const std::array<std::string_view, 3>& names) {
  const auto found = std::ranges::find(names, label.text);
  return found == names.end() ? std::nullopt : std::optional(static_cast<Enum>(found - names.begin()));
}

}  // namespace

Standing standing_in(const Json& node) {
  const Json& labels = node["metadata"]["labels"];
  Standing standing{.speed = value_of<SpeedClass>(labels[kSpeedLabel], kSpeedClassNames),
                    .risk = value_of<Risk>(labels[kRiskLabel], kRiskNames)};
  standing.is_garbled =
      (labels.has(kSpeedLabel) && !standing.speed) || (labels.has(kRiskLabel) && !standing.risk);
  return standing;
}

std::string standing_patch(const Standing& standing) {
  JsonWriter json(JsonWriter::Layout::kOneLine);
  json.begin_object().key("metadata").begin_object().key("labels").begin_object();
  json.key(kSpeedLabel).string_or_null(standing.speed ? name_of_speed(*standing.speed) : "");
  json.key(kRiskLabel).string_or_null(standing.risk ? name_of_risk(*standing.risk) : "");
  return json.end_object().end_object().end_object().finish();
}

Refusals publish_labels(KubeApi& api, const Standings& wanted) {
  const Deadline deadline(kLabelLimit);
  const std::vector<std::pair<std::string, Standing>> nodes(wanted.begin(), wanted.end());
  std::vector<std::string> errors(nodes.size());
  for_each_index(nodes.size(), kLabelConnections, [&](std::size_t i, unsigned) {
    const auto patched =
        api.send({.method = "PATCH",
                  .path = fmt::format("/api/v1/nodes/{}?fieldManager={}", nodes[i].first, kFieldManager),
                  .body = standing_patch(nodes[i].second),
                  .content_type = "application/merge-patch+json"},
                 deadline);
    if (!patched && patched.error().status != 404) errors[i] = patched.error().message;
  });
  Refusals refusals;
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    if (!errors[i].empty()) refusals[nodes[i].first] = std::move(errors[i]);
  }
  return refusals;
}

}  // namespace backstay::fleet
