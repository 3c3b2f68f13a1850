#include "checkpoint/fence.h"

#include <algorithm>

#include "base/text.h"

namespace backstay::ckpt {
namespace {

constexpr int kMostClaimTries = 100;

tl::unexpected<Error> refuse_fenced(Disk& disk, const std::string& root) {
  const std::string path = path_in(root, kFencedName);
  const auto text = disk.read(path);
  return fail("{}: another site has taken over this run, so nothing may be saved here: {}", path,
              text && *text ? trim(**text) : "");
}

tl::unexpected<Error> refuse_superseded(Disk& disk, const std::string& root, std::uint64_t own,
                                        std::uint64_t newer) {
  const std::string path = path_in(root, path_in(generation_name(newer), kClaimName));
  const auto text = disk.read(path);
  const auto parsed = text && *text ? parse_claim(**text, path) : ParsedClaim();
  const std::string who =
      parsed && parsed->claim
          ? fmt::format(", claimed by {} at {}", parsed->claim->writer,
                        format_time(std::chrono::floor<std::chrono::seconds>(parsed->claim->time)))
          : "";
  return fail(
      "{}: this writer, generation {}, is superseded by generation {}{}. A program that only loads should "
      "open the folder with read_only=True",
      root, own, newer, who);
}

// Nothing if another writer took the number first.
Result<std::optional<std::uint64_t>> take_number(Disk& disk, const std::string& root,
                                                 const ClaimRequest& request) {
  const auto survey = survey_folder(disk, root);
  if (!survey) return fail(survey.error());
  if (survey->fenced && !request.exactly) return refuse_fenced(disk, root);
  if (request.holding) {
    if (const auto still = check_still_writer(disk, root, *request.holding); !still)
      return fail(still.error());
  }
  std::uint64_t highest = survey->generations.empty() ? 0 : survey->generations.back().number;
  // Where folders were removed by hand, a number must not be used again that a revocation covers.
  for (const Revocation& revocation : survey->revocations) highest = std::max(highest, revocation.generation);
  const std::uint64_t number = request.exactly.value_or(highest + 1);
  if (number <= highest) return fail("{}: generation {} is not above {}", root, number, highest);
  const auto made = disk.make_folder(path_in(root, generation_name(number)));
  if (!made) return fail(made.error());
  return *made ? std::optional(number) : std::nullopt;
}

// Left to their first user, they could come to belong to root, and be closed to the writer.
Result<void> make_shared_folders(Disk& disk, const std::string& root) {
  for (const std::string_view name : {kLeasesName, kRevokedName}) {
    if (const auto made = disk.make_folder(path_in(root, name)); !made) return fail(made.error());
  }
  return {};
}

Result<Claim> publish(Disk& disk, const std::string& root, std::uint64_t number,
                      const ClaimRequest& request) {
  const auto survey = survey_folder(disk, root);
  if (!survey) return fail(survey.error());
  if (!request.holding) {
    if (const auto made = make_shared_folders(disk, root); !made) return fail(made.error());
  }
  Claim claim = claim_after(*survey, number, request.writer, request.time);
  const auto put =
      put_file(disk, path_in(root, path_in(generation_name(number), kClaimName)), to_text(claim));
  return put.and_then([&] { return disk.sync_folder(root); }).map([&] { return claim; });
}

}  // namespace

Claim claim_after(const Survey& survey, std::uint64_t generation, const std::string& writer, Time time) {
  const Claim* before = survey.ruling_claim();
  Claim claim = before != nullptr ? *before : Claim{.run = unique_word()};
  claim.generation = generation;
  claim.writer = writer;
  claim.time = time;
  for (const Listed& listed : survey.checkpoints) {
    if (listed.standing == Standing::kSuperseded || listed.id.generation >= generation) continue;
    std::uint64_t& last = claim.inherits[listed.id.generation];
    last = std::max(last, listed.id.step);
  }
  // With every claim withdrawn, the folder is still that of one run.
  for (const Generation& other : survey.generations) {
    if (before == nullptr && other.claim) claim.run = other.claim->run;
  }
  return claim;
}

Result<Claim> claim_generation(Disk& disk, const std::string& root, const ClaimRequest& request) {
  if (!request.holding) {
    if (const auto made = make_folders(disk, root); !made) return fail(made.error());
  }
  for (int tries = 0; tries < kMostClaimTries; ++tries) {
    const auto number = take_number(disk, root, request);
    if (!number) return fail(number.error());
    if (!*number) continue;
    auto claim = publish(disk, root, **number, request);
    // A folder without a claim would supersede the present writer for nothing.
    if (!claim) std::ignore = remove_tree(disk, path_in(root, generation_name(**number)));
    return claim;
  }
  return fail("{}: cannot claim a generation; many writers are starting, or a file has the next one's name",
              root);
}

Result<void> withdraw_claim(Disk& disk, const std::string& root, std::uint64_t generation) {
  return put_file(disk, path_in(root, path_in(generation_name(generation), kWithdrawnName)), "");
}

Result<void> check_still_writer(Disk& disk, const std::string& root, std::uint64_t generation) {
  const auto listed = disk.list(root);
  if (!listed) return fail(listed.error());
  bool own_is_there = false;
  for (const std::string& name : listed->value_or(std::vector<std::string>())) {
    if (name == kFencedName) return refuse_fenced(disk, root);
    const auto number = parse_generation_name(name);
    own_is_there = own_is_there || number == generation;
    if (!number || *number <= generation) continue;
    const auto withdrawn = disk.look(path_in(root, path_in(name, kWithdrawnName)));
    if (!withdrawn) return fail(withdrawn.error());
    if (!*withdrawn) return refuse_superseded(disk, root, generation, *number);
  }
  if (own_is_there) return {};
  return fail("{}: not there. Was it removed or unmounted? Every rank must see the same folder",
              path_in(root, generation_name(generation)));
}

Result<Revocation> revoke_steps(Disk& disk, const std::string& root, std::uint64_t from_step,
                                const std::string& reason) {
  const auto survey = survey_folder(disk, root);
  if (!survey) return fail(survey.error());
  if (survey->generations.empty()) return fail("{}: not a folder of backstay's checkpoints", root);
  Revocation revocation{survey->generations.back().number, from_step, reason};
  const std::string folder = path_in(root, kRevokedName);
  if (const auto made = disk.make_folder(folder); !made) return fail(made.error());
  const auto put = put_file(disk, path_in(folder, name_of(revocation)), to_text(revocation));
  return put.and_then([&] { return disk.sync_folder(root); }).map([&] { return revocation; });
}

}  // namespace backstay::ckpt
