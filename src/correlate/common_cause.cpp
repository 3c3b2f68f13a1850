#include "correlate/common_cause.h"

#include <algorithm>
#include <cmath>

#include "correlate/equivalents.h"
#include "correlate/sample.h"
#include "correlate/search.h"

namespace backstay {
namespace {

constexpr std::size_t kMostCauses = 50;
constexpr std::size_t kMostParts = 16;
constexpr std::size_t kMostRefinements = 5;
constexpr double kLeastPValue = 1e-300;

// Units that lack one of the cause's columns may well belong to it, and left in they would make any
// correlated attribute a second cause. But where they are many, they are another kind of machine, with causes
// of its own.
Units unexplained(const Sample& sample, const Units& scope, const Keys& keys) {
  Split split = sample.split(scope, keys);
  if (split.unknown.size() * 3 <= scope.size()) return std::move(split.outside);
  return difference(scope, split.inside);
}

// The groups that stand out in `scope`, each among the units that those before it leave.
std::vector<Finding> groups_within(const Sample& sample, Units scope, std::size_t most) {
  std::vector<Finding> groups;
  while (groups.size() < most) {
    auto group = Search(sample, scope).strongest();
    if (!group) break;
    scope = unexplained(sample, scope, group->keys);
    groups.push_back(std::move(*group));
  }
  return groups;
}

Keys both(Keys keys, const Keys& more) {
  for (const Key key : more) keys = with_key(std::move(keys), key);
  return keys;
}

bool parts_explain_all(const Sample& sample, Split whole, const std::vector<Finding>& parts) {
  for (const Finding& part : parts) {
    whole.inside = sample.split(whole.inside, part.keys).outside;
    whole.outside = difference(whole.outside, sample.split(whole.outside, part.keys).inside);
  }
  return !whole.inside.empty() && !well_above(sample.tally(whole.inside), sample.tally(whole.outside));
}

// A wide group can outscore each of the narrow causes that lie in it: a vendor, two of whose versions are
// bad. If its other units fail no more than the background, the parts are the causes. Otherwise this is
// empty.
std::vector<Finding> true_parts(const Sample& sample, const Units& scope, const Keys& whole,
                                const std::vector<Finding>& parts) {
  if (parts.empty() || !parts_explain_all(sample, sample.split(scope, whole), parts)) return {};
  std::vector<Finding> causes;
  for (const Finding& part : parts) {
    Units alone = scope;
    for (const Finding& other : parts) {
      if (&other != &part) alone = difference(alone, sample.split(alone, both(whole, other.keys)).inside);
    }
    const Search search(sample, std::move(alone));
    Finding cause = search.simplified(search.test(both(whole, part.keys)));
    if (cause.keys == whole) return {};
    if (cause.significant()) causes.push_back(std::move(cause));
  }
  return causes;
}

struct Cause {
  Finding finding;
  std::vector<Finding> refinements;
};

Cause refined(const Sample& sample, const Units& scope, Finding finding, std::size_t most) {
  auto refinements = groups_within(sample, sample.split(scope, finding.keys).inside, most);
  return {std::move(finding), std::move(refinements)};
}

std::vector<Cause> next_causes(const Sample& sample, const Units& scope) {
  const auto strongest = Search(sample, scope).strongest();
  if (!strongest) return {};
  const Cause whole = refined(sample, scope, *strongest, kMostParts);
  std::vector<Cause> causes;
  for (Finding& part : true_parts(sample, scope, strongest->keys, whole.refinements)) {
    causes.push_back(refined(sample, scope, std::move(part), kMostRefinements));
  }
  if (causes.empty()) causes.push_back(whole);
  return causes;
}

// Another cause can raise the background so far that only the worst part of this one stood out at first.
void add_cause(const Sample& sample, Cause cause, std::vector<Cause>& causes) {
  const auto is_part = [&](const Cause& earlier) {
    return std::ranges::includes(earlier.finding.keys, cause.finding.keys);
  };
  const auto first = std::ranges::find_if(causes, is_part);
  if (first == causes.end()) {
    causes.push_back(std::move(cause));
    return;
  }
  causes.erase(std::remove_if(first + 1, causes.end(), is_part), causes.end());
  *first = refined(sample, sample.everyone(), cause.finding, kMostRefinements);
}

CommonCause describe(const Sample& sample, const Units& scope, const Finding& finding) {
  const auto forms = equivalent_keys(sample, scope, finding.keys);
  const Tally members = sample.tally(sample.split(scope, finding.keys).inside);
  CommonCause cause{.where = sample.where(forms.front()),
                    .failed = members.failed,
                    .total = members.total,
                    .other_failed = finding.outside.failed,
                    .other_total = finding.outside.total,
                    .exposure = sample.exposure_of(members),
                    .other_exposure = sample.exposure_of(finding.outside),
                    .p_value = std::max(kLeastPValue, std::exp(finding.log_p))};
  for (std::size_t i = 1; i < forms.size(); ++i) cause.equivalent.push_back(sample.where(forms[i]));
  return cause;
}

// Shown against the rest of its cause, less the worse values of the same columns: cage 1 against cage 0,
// not 2.
Finding against_peers(const Sample& sample, Units members, const Finding& refinement,
                      const std::vector<Finding>& all) {
  for (const Finding& earlier : all) {
    if (&earlier == &refinement) break;
    if (std::ranges::equal(earlier.keys, refinement.keys, {}, &Key::column, &Key::column)) {
      members = sample.split(members, earlier.keys).outside;
    }
  }
  Finding shown = refinement;
  shown.outside = sample.tally(sample.split(members, refinement.keys).outside);
  return shown;
}

CommonCause describe(const Sample& sample, const Cause& cause, const std::vector<Cause>& all) {
  const Units everyone = sample.everyone();
  const Units members = sample.split(everyone, cause.finding.keys).inside;
  CommonCause result = describe(sample, everyone, cause.finding);
  for (const Finding& refinement : cause.refinements) {
    // Where two causes overlap, each stands out within the other.
    const auto same = [&](const Cause& other) { return other.finding.keys == refinement.keys; };
    if (std::ranges::any_of(all, same) || result.refinements.size() == kMostRefinements) continue;
    result.refinements.push_back(
        describe(sample, members, against_peers(sample, members, refinement, cause.refinements)));
  }
  return result;
}

}  // namespace

std::vector<CommonCause> find_common_causes(const Population& population) {
  const Sample sample(population);
  std::vector<Cause> causes;
  Units scope = sample.everyone();
  while (causes.size() < kMostCauses) {
    auto found = next_causes(sample, scope);
    if (found.empty()) break;
    for (Cause& cause : found) {
      scope = unexplained(sample, scope, cause.finding.keys);
      add_cause(sample, std::move(cause), causes);
    }
  }
  std::vector<CommonCause> result;
  result.reserve(causes.size());
  for (const Cause& cause : causes) result.push_back(describe(sample, cause, causes));
  return result;
}

}  // namespace backstay
