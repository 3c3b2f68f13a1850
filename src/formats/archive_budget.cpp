#include "formats/archive_budget.h"

#include <algorithm>
#include <cstring>

#include "base/text.h"

namespace backstay {
namespace {

// Logs pack 10 to 100 times. gzip packs one line that is repeated for ever about 350 times.
constexpr std::uint64_t kMaxRatio = 500;
constexpr std::uint64_t kFreeBytes = 256 << 20;
constexpr std::uint64_t kMaxBytes = 1ULL << 40;
constexpr std::uint64_t kMaxMembers = 1'000'000;
// Short lines and small members cost time out of all proportion to their bytes. Counting lines takes time
// too, so it starts only beyond the ratio of usual logs.
constexpr std::uint64_t kUsualRatio = 100;
constexpr std::uint64_t kFreeLines = 4'000'000;
constexpr std::uint64_t kLinesPerByte = 10;
constexpr std::uint64_t kFreeMembers = 100'000;
constexpr std::uint64_t kBytesPerMember = 32;
// Log rotation and lastlog leave long runs of zeros in honest archives, and those are quick to pass over.
constexpr std::uint64_t kFreeZeros = 512 << 20;

bool is_all_zeros(std::span<const char> bytes) {
  return !bytes.empty() && bytes[0] == 0 &&
         std::memcmp(bytes.data(), bytes.data() + 1, bytes.size() - 1) == 0;
}

Error bomb(std::string_view sign) {
  return {fmt::format("{}, as an archive bomb does; if it is none, unpack it first", sign)};
}

}  // namespace

void ArchiveBudget::add_unpacked(std::size_t layer, std::span<const char> bytes) {
  if (layer >= unpacked_.size()) unpacked_.resize(layer + 1);
  if (is_all_zeros(bytes)) {
    zeros_ += bytes.size();
    if (zeros_ <= kFreeZeros) return;
  }
  unpacked_[layer] += bytes.size();
  if (unpacked_[layer] > kUsualRatio * packed_) lines_ += std::ranges::count(bytes, '\n');
  if (lines_ > kFreeLines + kLinesPerByte * packed_)
    refusal_ = bomb(fmt::format("it unpacks to over {} lines a byte", kLinesPerByte));
  if (unpacked_[layer] > kFreeBytes + kMaxRatio * packed_)
    refusal_ = bomb(fmt::format("it unpacks to over {} times its size", kMaxRatio));
  if (unpacked_[layer] > kMaxBytes) refusal_ = Error{"it unpacks to over 1 TB; split it"};
}

void ArchiveBudget::add_member() {
  if (++members_ > kFreeMembers + packed_ / kBytesPerMember)
    refusal_ = bomb("it holds very many members for its size");
  if (members_ > kMaxMembers)
    refusal_ = Error{fmt::format("it holds over {} members; split it", with_commas(kMaxMembers))};
}

}  // namespace backstay
