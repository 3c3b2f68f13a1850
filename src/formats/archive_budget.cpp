#include "formats/archive_budget.h"

#include <cstring>

#include "base/text.h"

namespace backstay {
namespace {

// Logs pack 10 to 100 times. gzip packs one line that is repeated for ever about 350 times.
constexpr std::uint64_t kMaxRatio = 500;
constexpr std::uint64_t kFreeBytes = 256 << 20;
constexpr std::uint64_t kMaxBytes = 1ULL << 40;
constexpr std::uint64_t kMaxMembers = 1'000'000;
// Log rotation and lastlog leave long runs of zeros in honest archives, and those are quick to pass over.
constexpr std::uint64_t kZerosPerByte = 4;

bool is_all_zeros(std::span<const char> bytes) {
  return !bytes.empty() && bytes[0] == 0 &&
         std::memcmp(bytes.data(), bytes.data() + 1, bytes.size() - 1) == 0;
}

}  // namespace

void ArchiveBudget::add_unpacked(std::size_t layer, std::span<const char> bytes) {
  if (layer >= unpacked_.size()) unpacked_.resize(layer + 1);
  unpacked_[layer] += is_all_zeros(bytes) ? bytes.size() / kZerosPerByte : bytes.size();
  if (unpacked_[layer] > kFreeBytes + kMaxRatio * packed_) {
    refusal_ = Error{fmt::format(
        "it unpacks to over {} times its size, as an archive bomb does; if it is none, unpack it first",
        kMaxRatio)};
  }
  if (unpacked_[layer] > kMaxBytes) refusal_ = Error{"it unpacks to over 1 TB; split it"};
}

void ArchiveBudget::add_member() {
  if (++members_ > kMaxMembers)
    refusal_ = Error{fmt::format("it holds over {} members; split it", with_commas(kMaxMembers))};
}

}  // namespace backstay
