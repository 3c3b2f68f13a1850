#include <fmt/ranges.h>

#include <algorithm>

#include "base/text.h"
#include "catalog/pattern.h"
#include "chaos/expect.h"
#include "chaos/measure.h"
#include "cluster/kubernetes_objects.h"
#include "cluster/slurm_client.h"

namespace backstay::chaos {
namespace {

Result<Glimpse> glimpse_of_slurm_node(const Expectation& expected, const SlurmTools& tools) {
  const auto hosts = fleet::slurm::Client(tools, kLookLimit).hosts({expected.subject});
  if (!hosts) return fail(hosts.error());
  if (!hosts->contains(expected.subject)) return fail("Slurm has no node {}", expected.subject);
  const fleet::slurm::Host& host = hosts->at(expected.subject);
  const bool is_in_state =
      std::ranges::any_of(expected.states, [&](const auto& state) { return host.is(state); });
  return Glimpse{is_in_state && Pattern(expected.matches).occurs_in(host.reason),
                 excerpt_of(fmt::format("{}{}{}", fmt::join(host.state, "+"), host.reason.empty() ? "" : ": ",
                                        host.reason))};
}

// Of "scontrol show job". A job's name comes before these, and may hold anything, but not on their lines.
std::string job_field(std::string_view description, std::string_view name) {
  const auto rest = description.substr(std::min(description.find('\n'), description.size()));
  const auto at = rest.find(fmt::format(" {}=", name));
  if (at == std::string_view::npos) return "";
  const auto value = rest.substr(at + name.size() + 2);
  return std::string(value.substr(0, value.find_first_of(" \n")));
}

// A requeued job may run again before it is next looked at, but its count of restarts stays.
Result<Glimpse> glimpse_of_slurm_job(const Expectation& expected, const SlurmTools& tools,
                                     std::optional<std::string>& first_restarts) {
  const auto description =
      fleet::slurm::Client(tools, kLookLimit).ask({"scontrol", "show", "job", expected.subject});
  if (!description) return fail(description.error());
  const std::string state = job_field(*description, "JobState");
  const std::string restarts = job_field(*description, "Restarts");
  if (state.empty()) return fail("scontrol gives no state for job {}", expected.subject);
  if (!first_restarts) first_restarts = restarts;
  const auto is_so = [&](const std::string& wanted) {
    return wanted == state || (wanted == "REQUEUED" && restarts != first_restarts);
  };
  return Glimpse{std::ranges::any_of(expected.states, is_so),
                 fmt::format("{}, restarts: {}", state, restarts)};
}

Glimpse glimpse_of_taints(const std::string& wanted, const Json& taints) {
  for (const Json& taint : taints.items) {
    const std::string pair = fmt::format("{}={}", taint["key"].text, taint["value"].text);
    if (wanted == taint["key"].text || wanted == pair)
      return {true, excerpt_of(pair + ":" + taint["effect"].text)};
  }
  return {};
}

}  // namespace

ResponseCheck make_slurm_check(const Expectation& expected, SlurmTools tools) {
  return [expected, tools = std::move(tools), restarts = std::optional<std::string>()]() mutable {
    return expected.by == Expectation::By::kSlurmNode ? glimpse_of_slurm_node(expected, tools)
                                                      : glimpse_of_slurm_job(expected, tools, restarts);
  };
}

Glimpse glimpse_of_node(const Expectation& expected, const Json& node) {
  if (expected.cordoned) return {.holds = node["spec"]["unschedulable"].text == "true"};
  if (!expected.taint.empty()) return glimpse_of_taints(expected.taint, node["spec"]["taints"]);
  const auto joint = expected.condition.find('=');
  const Json& condition = fleet::condition_of(node, expected.condition.substr(0, joint));
  const std::string& status = condition["status"].text;
  return {!status.empty() && equal_ignoring_case(status, expected.condition.substr(joint + 1)),
          excerpt_of(fmt::format("{} {} {}", status, condition["reason"].text, condition["message"].text))};
}

ResponseCheck make_kubernetes_check(const Expectation& expected) {
  return [expected, api = std::shared_ptr<fleet::KubeApi>()]() mutable -> Result<Glimpse> {
    if (!api) {
      auto opened = fleet::KubeApi::open(fleet::own_kube_places(""));
      if (!opened) return fail(opened.error());
      api = std::move(*opened);
    }
    const auto node = api->call({.path = "/api/v1/nodes/" + expected.subject}, Deadline(kLookLimit));
    if (!node) return fail(Error{node.error().message});
    return glimpse_of_node(expected, *node);
  };
}

}  // namespace backstay::chaos
