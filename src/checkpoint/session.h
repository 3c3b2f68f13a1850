#pragma once

#include <list>
#include <map>

#include "checkpoint/lease.h"
#include "checkpoint/reading.h"
#include "formats/json.h"
#include "formats/json_writer.h"
#include "os/local_disk.h"
#include "os/shared_memory.h"

namespace backstay::ckpt {

// Bytes of a rank's part, and where they go. The layout is that of five 64-bit numbers.
struct Fetch {
  std::uint64_t rank = 0;
  std::uint64_t offset = 0;
  std::uint64_t size = 0;
  char* target = nullptr;
  std::uint64_t is_shared = 0;  // other ranks read these bytes too, so the page cache is worth its cost
};

// What a trainer does with a folder of checkpoints, other than write parts. One thread at a time may use it,
// and any other may call stall() and abandon(). A flaw is damage if an older checkpoint is the remedy.
class Session {
 public:
  explicit Session(std::string root) : root_(std::move(root)) {}

  // By the request's "do": "survey", "claim", "withdraw", "revoke", "open", "index", "offer" or "close".
  // Returns a JSON object.
  [[nodiscard]] Checked<std::string> answer(const Json& request);
  // From the checkpoint that is open.
  [[nodiscard]] Checked<void> read(std::span<const Fetch> fetches);

  std::optional<Error> stall(Duration limit) const { return disk_.stall(limit); }
  void abandon() { reader_.abandon(); }

 private:
  Checked<void> survey(const Json& request, JsonWriter& reply);
  Checked<void> claim(const Json& request, JsonWriter& reply);
  Checked<void> withdraw(const Json& request, JsonWriter& reply);
  Checked<void> revoke(const Json& request, JsonWriter& reply);
  Checked<void> open(const Json& request, JsonWriter& reply);
  Checked<void> index(const Json& request, JsonWriter& reply);
  Checked<void> offer(const Json& request, JsonWriter& reply);
  Checked<void> close(const Json& request, JsonWriter& reply);
  Checked<const Part*> part_of(std::uint64_t rank);

  std::string root_;
  LocalDisk disk_;
  PartReader reader_{disk_};
  std::list<SharedMemory> offered_;
  std::optional<Lease> lease_;
  Manifest manifest_;
  std::map<std::uint64_t, Part> parts_;
};

}  // namespace backstay::ckpt
