#include "checkpoint/survey.h"

#include <algorithm>
#include <ranges>

#include "base/text.h"

namespace backstay::ckpt {
namespace {

Result<void> add_claim(Folders& folders, const std::string& path, Survey& survey) {
  const auto text = folders.read(path);
  if (!text) return fail(text.error());
  if (!*text) return {};
  auto parsed = parse_claim(**text, path);
  if (!parsed) return fail(parsed.error());
  Generation& generation = survey.generations.back();
  if (parsed->claim && parsed->claim->generation == generation.number) generation.claim = parsed->claim;
  if (!generation.claim) {
    generation.damage = path + ": it is damaged, so the writers before it are no longer fenced off by it";
  } else if (!parsed->intact) {
    generation.damage = path + ": one of its two copies is damaged; the other is used";
  }
  return {};
}

Result<void> add_generation(Folders& folders, const std::string& root, std::uint64_t number, Survey& survey) {
  const std::string name = generation_name(number);
  const auto entries = folders.list(path_in(root, name));
  if (!entries) return fail(entries.error());
  if (!*entries) return {};
  survey.generations.push_back({.number = number});
  for (const std::string& entry : **entries) {
    const std::string_view stem = std::string_view(entry).substr(0, entry.find('.'));
    const std::string_view suffix = std::string_view(entry).substr(stem.size());
    const auto step = parse_step_name(stem);
    if (step && suffix.empty()) {
      survey.checkpoints.push_back({.id = {number, *step}});
    } else if (step && (suffix == kPartialSuffix || suffix.starts_with(kRemovingSuffix))) {
      survey.leftovers.push_back({{number, *step}, path_in(name, entry)});
    } else if (entry == kWithdrawnName) {
      survey.generations.back().withdrawn = true;
    } else if (entry == kClaimName) {
      if (auto added = add_claim(folders, path_in(root, path_in(name, entry)), survey); !added) return added;
    }
  }
  Generation& generation = survey.generations.back();
  // A writer publishes its claim before it saves, so only without steps may the claim be unfinished.
  const bool has_steps = !survey.checkpoints.empty() && survey.checkpoints.back().id.generation == number;
  if (has_steps && !generation.claim && generation.damage.empty()) {
    generation.damage = path_in(root, path_in(name, kClaimName)) +
                        ": it is missing, so the writers before it are no longer fenced off by it";
  }
  if (!generation.damage.empty()) survey.damage.push_back(generation.damage);
  return {};
}

Result<void> add_revocations(Folders& folders, const std::string& folder, Survey& survey) {
  const auto names = folders.list(folder);
  if (!names) return fail(names.error());
  for (const std::string& name : names->value_or(std::vector<std::string>())) {
    auto revocation = parse_revocation_name(name);
    if (!revocation) continue;
    const std::string path = path_in(folder, name);
    const auto text = folders.read(path);
    const auto reason = text && *text ? parse_revocation_reason(**text) : std::nullopt;
    // A file that cannot be opened, as when root made it under a strict umask, still says all by its name.
    if (text && *text && !reason)
      survey.damage.push_back(path + ": its reason cannot be read; the steps stay revoked");
    revocation->reason = reason.value_or(text ? "" : "(the reason is unreadable)");
    survey.revocations.push_back(std::move(*revocation));
  }
  return {};
}

Result<void> add_entry(Folders& folders, const std::string& root, const std::string& name, Survey& survey) {
  if (const auto number = parse_generation_name(name)) return add_generation(folders, root, *number, survey);
  if (name == kRevokedName) return add_revocations(folders, path_in(root, name), survey);
  if (name == kFencedName) {
    const auto text = folders.read(path_in(root, name));
    survey.fenced = text && *text ? trim(**text) : "";
  } else if (name != kLeasesName) {
    survey.strangers.push_back(name);
  }
  return {};
}

void judge(const Survey& survey, const Claim* ruling, Listed& listed) {
  if (ruling != nullptr && !ruling->accepts(listed.id)) {
    listed.standing = Standing::kSuperseded;
    listed.why = fmt::format("its writer had been superseded; generation {} does not follow from it",
                             ruling->generation);
    return;
  }
  for (const Revocation& revocation : survey.revocations) {
    if (!revocation.covers(listed.id)) continue;
    listed.standing = Standing::kRevoked;
    listed.why = fmt::format("steps from {} on are revoked{}{}", revocation.from_step,
                             revocation.reason.empty() ? "" : ": ", revocation.reason);
  }
}

}  // namespace

std::string_view to_word(Standing standing) {
  if (standing == Standing::kCurrent) return "current";
  return standing == Standing::kRevoked ? "revoked" : "superseded";
}

const Claim* Survey::ruling_claim() const {
  for (const Generation& generation : generations | std::views::reverse) {
    if (!generation.withdrawn && generation.claim) return &*generation.claim;
  }
  return nullptr;
}

std::uint64_t Survey::newest_generation() const {
  const auto newest =
      std::ranges::find(generations.rbegin(), generations.rend(), false, &Generation::withdrawn);
  return newest == generations.rend() ? 0 : newest->number;
}

Result<Survey> survey_folder(Folders& folders, const std::string& root) {
  const auto names = folders.list(root);
  if (!names) return fail(names.error());
  if (!*names) return fail("{}: no such folder", root);
  Survey survey;
  for (const std::string& name : **names) {
    if (const auto added = add_entry(folders, root, name, survey); !added) return fail(added.error());
  }
  std::ranges::sort(survey.generations, {}, &Generation::number);
  std::ranges::sort(survey.checkpoints, std::greater(), &Listed::id);
  const Claim* ruling = survey.ruling_claim();
  for (Listed& listed : survey.checkpoints) judge(survey, ruling, listed);
  return survey;
}

}  // namespace backstay::ckpt
