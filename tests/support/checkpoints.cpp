#include "support/checkpoints.h"

#include "checkpoint/reading.h"
#include "checkpoint/staging.h"

namespace backstay::ckpt {

std::string data_of(PartOrigin origin, std::size_t size) {
  std::string data = fmt::format("{} on rank {};", name_of(origin.id), origin.rank);
  while (data.size() < size) data += data + std::to_string(data.size());
  data.resize(size);
  return data;
}

std::string part_bytes(PartOrigin origin, std::size_t size) {
  const std::string data = data_of(origin, size);
  Staging staging(SharedMemory::create().value());
  const Piece piece{data.data(), 0, size};
  EXPECT_TRUE(staging.add({&piece, 1}, 1));
  return std::string(staging.finish(origin, R"({"state":{"offset":0,"size":0},"tensors":[]})").value());
}

Result<void> save_in_a_hurry(Disk& disk, const std::string& root, PartOrigin origin, std::size_t size) {
  const auto no = [] { return false; };
  const Patience none{
      .now = [] { return Time(); }, .wait = no, .abandoned = no, .hurried = [] { return true; }};
  return save_part(disk, {root, origin, origin.id.step}, part_bytes(origin, size), none);
}

Result<void> save_all_ranks(Disk& disk, const std::string& root, CheckpointId id, std::uint32_t ranks,
                            std::size_t size) {
  Result<void> outcome;
  for (std::uint32_t rank = 0; rank < ranks; ++rank)
    outcome = save_in_a_hurry(disk, root, {id, rank, ranks}, size);
  return outcome;
}

std::uint64_t claim_next(Disk& disk, const std::string& root) {
  return claim_generation(disk, root, {.writer = "node1"}).value().generation;
}

std::optional<CheckpointId> newest_sound(Disk& disk, const std::string& root) {
  const Survey survey = survey_folder(disk, root).value();
  for (const Listed& listed : survey.checkpoints) {
    if (listed.standing != Standing::kCurrent) continue;
    if (verify_checkpoint(disk, path_in(root, name_of(listed.id)), listed.id, Depth::kEveryByte).empty()) {
      return listed.id;
    }
  }
  return std::nullopt;
}

}  // namespace backstay::ckpt
