#pragma once

#include <deque>
#include <map>

#include "checkpoint/part.h"
#include "checkpoint/zip_check.h"
#include "formats/json.h"

// Whole tensors, put together from the boxes in the indexes of all parts.
namespace backstay::ckpt {

using Extents = std::vector<std::uint64_t>;

struct TensorBox {
  Extents start;
  Extents sizes;
  std::uint32_t rank = 0;  // whose part holds the bytes
  std::uint64_t offset = 0;
};

struct WholeTensor {
  std::string name;
  std::string dtype;  // PyTorch's name
  Extents shape;
  std::vector<TensorBox> boxes;  // none is empty; where they overlap, the earlier one counts
  bool differs_by_rank = false;  // so it has the value of the lowest rank
};

// It cannot overflow for a shape or a box that TensorTable has taken, even times 16.
std::uint64_t volume_of(const Extents& sizes);

// Takes the parts' indexes, in the order of their ranks.
class TensorTable {
 public:
  [[nodiscard]] Checked<void> add(const Part& part);

  // In the order in which the parts name them. Messages name no file.
  [[nodiscard]] Checked<std::vector<WholeTensor>> resolve() const;
  ByteRange first_state() const { return state_; }

 private:
  // What is known of one box. A rank that only points elsewhere takes no room, unless it is the lowest.
  struct Values {
    std::uint32_t lowest = 0;
    std::uint64_t holder = 0;                        // of the lowest rank's bytes
    std::map<std::uint64_t, std::uint64_t> offsets;  // by rank
    std::string print;                               // of the first that has an offset
  };
  struct Named {
    WholeTensor tensor;
    std::map<std::pair<Extents, Extents>, Values> boxes;  // by start and sizes
  };

  bool add_entry(const Json& entry, std::uint32_t rank);

  std::deque<Named> tensors_;
  std::map<std::string, Named*, std::less<>> by_name_;
  ByteRange state_;
};

// Fails if some element lies in no box. The message names no file.
[[nodiscard]] Result<void> check_covered(const WholeTensor& tensor);

// Copies a box's elements to their places among the rows of the tensor from `first_row` on.
void scatter(const Extents& shape, const TensorBox& box, std::uint64_t element_bytes, const char* source,
             std::uint64_t first_row, char* rows);

}  // namespace backstay::ckpt
