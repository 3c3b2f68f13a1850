#include "cluster/slurm_features.h"

#include <algorithm>
#include <array>
#include <iterator>
#include <map>
#include <utility>

#include "base/text.h"
#include "base/unicode.h"

namespace backstay::fleet::slurm {
namespace {

using Features = std::vector<std::string>;

// In the order of their enumerations.
constexpr std::array<std::string_view, 3> kOfSpeeds{"backstay-speed-slow", "backstay-speed-normal",
                                                    "backstay-speed-fast"};
constexpr std::array<std::string_view, 3> kOfRisks{"backstay-risk-low", "backstay-risk-raised",
                                                   "backstay-risk-high"};
// A constraint cannot say "not", and one that names a feature which no node has is refused.
constexpr std::string_view kNotSlow = "backstay-not-slow";

Features features_for(const Standing& standing) {
  Features features;
  if (standing.speed) features.emplace_back(kOfSpeeds.at(static_cast<std::size_t>(*standing.speed)));
  if (!standing.risk) return features;
  if (standing.speed != SpeedClass::kSlow) features.emplace_back(kNotSlow);
  features.emplace_back(kOfRisks.at(static_cast<std::size_t>(*standing.risk)));
  return features;
}

// Ours or the site's, in their order.
Features part_of(const std::optional<std::string>& list, bool ours) {
  Features part;
  if (!list) return part;
  for (const auto feature : split(*list, ',')) {
    if (!feature.empty() && is_our_feature(feature) == ours) part.emplace_back(feature);
  }
  return part;
}

std::string list_with(const std::optional<std::string>& list, const Standing& standing) {
  Features features = part_of(list, false);
  std::ranges::move(features_for(standing), std::back_inserter(features));
  return join(features, ",");
}

template <typename Enum>
std::optional<Enum> first_among(const std::array<std::string_view, 3>& names, const Features& features) {
  const auto found = std::ranges::find_first_of(names, features);
  return found == names.end() ? std::nullopt : std::optional(static_cast<Enum>(found - names.begin()));
}

// Under such a plug-in Slurm takes an update, but keeps every active feature that it had. A node would stay
// low-risk for good.
Result<void> check_no_plug_in(const std::string& configuration) {
  for (const auto line : split(configuration, '\n')) {
    const auto value = trim(line.substr(line.find('=') + 1));
    if (line.starts_with("NodeFeaturesPlugins") && !value.empty() && value != "(null)")
      return fail("Slurm runs {}, under which an active feature cannot be taken back", printable(value));
  }
  return {};
}

std::vector<std::string> names_of(const auto& by_name) {
  std::vector<std::string> names;
  names.reserve(by_name.size());
  for (const auto& entry : by_name) names.push_back(entry.first);
  return names;
}

// Slurm can only replace a list whole, so nodes share a command if their lists are to be the same.
using Updates = std::map<std::pair<std::string, std::string>, std::vector<std::string>>;

Updates plan_updates(const Hosts& hosts, const Standings& wanted, Refusals& refusals) {
  Updates updates;
  for (const auto& [name, standing] : wanted) {
    const auto found = hosts.find(name);
    if (found == hosts.end() || standing_in(found->second) == standing) continue;
    const Host& host = found->second;
    if (host.available_list && host.active_list) {
      updates[{list_with(host.available_list, standing), list_with(host.active_list, standing)}].push_back(
          name);
    } else {
      refusals[name] = "scontrol does not show its available and active features";
    }
  }
  return updates;
}

// Returns the nodes whose update Slurm took.
std::vector<std::string> send_updates(const Client& client, const Updates& updates, Refusals& refusals) {
  std::vector<Words> commands;
  for (const auto& [lists, nodes] : updates) {
    commands.push_back({"update", "NodeName=" + host_list(nodes), "AvailableFeatures=" + lists.first,
                        "ActiveFeatures=" + lists.second});
  }
  const auto outcomes = client.tell_each(commands);
  std::vector<std::string> taken;
  auto outcome = outcomes.begin();
  for (const auto& [lists, nodes] : updates) {
    for (const std::string& name : nodes) {
      if (*outcome) taken.push_back(name);
      if (!*outcome) refusals[name] = outcome->error().message;
    }
    ++outcome;
  }
  return taken;
}

// Or an update that does not hold would be made again at every look.
void verify(const Client& client, const std::vector<std::string>& names, const Standings& wanted,
            Refusals& refusals) {
  const Hosts hosts = client.hosts(names).value_or(Hosts());
  for (const std::string& name : names) {
    const auto found = hosts.find(name);
    if (found != hosts.end() && standing_in(found->second) != wanted.at(name))
      refusals[name] = "Slurm took the features, but does not show them";
  }
}

}  // namespace

bool is_our_feature(std::string_view feature) {
  return feature == kNotSlow ||
         std::ranges::count(kOfSpeeds, feature) + std::ranges::count(kOfRisks, feature) > 0;
}

Standing standing_in(const Host& host) {
  const Features active = part_of(host.active_list, true);
  Standing standing{.speed = first_among<SpeedClass>(kOfSpeeds, active),
                    .risk = first_among<Risk>(kOfRisks, active)};
  standing.is_garbled = !std::ranges::is_permutation(active, features_for(standing)) ||
                        !std::ranges::is_permutation(active, part_of(host.available_list, true));
  return standing;
}

Refusals publish_features(const Client& client, const Standings& wanted) {
  Refusals refusals;
  const auto hosts = client.ask({"scontrol", "show", "config"}).and_then(check_no_plug_in).and_then([&] {
    return client.hosts(names_of(wanted));
  });
  if (!hosts) {
    for (const auto& entry : wanted) refusals[entry.first] = hosts.error().message;
    return refusals;
  }
  const auto taken = send_updates(client, plan_updates(*hosts, wanted, refusals), refusals);
  if (!taken.empty()) verify(client, taken, wanted, refusals);
  return refusals;
}

}  // namespace backstay::fleet::slurm
