#include "checkpoint/export.h"

#include <algorithm>
#include <ranges>
#include <set>
#include <utility>

#include "base/text.h"
#include "checkpoint/reading.h"
#include "checkpoint/torch_file.h"
#include "formats/json_writer.h"

namespace backstay::ckpt {
namespace {

constexpr std::uint64_t kLargestState = 1 << 20;

struct ExportType {
  std::string_view dtype;
  std::string_view type;
  std::uint64_t bytes;
};

// As of safetensors 0.8.
constexpr ExportType kTypes[] = {{"float64", "F64", 8},
                                 {"float32", "F32", 4},
                                 {"float16", "F16", 2},
                                 {"bfloat16", "BF16", 2},
                                 {"int64", "I64", 8},
                                 {"int32", "I32", 4},
                                 {"int16", "I16", 2},
                                 {"int8", "I8", 1},
                                 {"uint64", "U64", 8},
                                 {"uint32", "U32", 4},
                                 {"uint16", "U16", 2},
                                 {"uint8", "U8", 1},
                                 {"bool", "BOOL", 1},
                                 {"complex64", "C64", 8},
                                 {"float8_e4m3fn", "F8_E4M3", 1},
                                 {"float8_e5m2", "F8_E5M2", 1},
                                 {"float8_e4m3fnuz", "F8_E4M3FNUZ", 1},
                                 {"float8_e5m2fnuz", "F8_E5M2FNUZ", 1},
                                 {"float8_e8m0fnu", "F8_E8M0", 1},
                                 {"float4_e2m1fn_x2", "F4", 1}};

// Nothing if the name is not below that key. A tensor that is the key itself keeps its last word.
std::optional<std::string> name_below(const std::string& name, std::string_view key) {
  if (key.empty()) return name;
  if (name == key) return name.substr(name.rfind('.') + 1);
  if (name.starts_with(key) && name[key.size()] == '.') return name.substr(key.size() + 1);
  return std::nullopt;
}

tl::unexpected<Flaw> nothing_below(const std::string& folder, std::string_view key,
                                   const std::vector<WholeTensor>& tensors) {
  std::set<std::string> keys;
  for (const WholeTensor& tensor : tensors) keys.insert(tensor.name.substr(0, tensor.name.find('.')));
  std::vector<std::string> shown(keys.begin(), keys.end());
  if (shown.size() > 12) shown.erase(std::ranges::fill_n(shown.begin() + 12, 1, "..."), shown.end());
  if (shown.empty()) return cannot_tell("{}: it holds no tensor", folder);
  return cannot_tell("{}: it has no tensor below \"{}\"; its keys are {}", folder, key, join(shown, ", "));
}

Checked<void> add_tensor(const std::string& folder, WholeTensor tensor, std::string name, ExportPlan& plan) {
  const auto* type = std::ranges::find(kTypes, tensor.dtype, &ExportType::dtype);
  if (type == std::end(kTypes) || (type->type == "F4" && tensor.shape.empty())) {
    plan.left_out.push_back({tensor.name, "safetensors has no " + tensor.dtype});
    return {};
  }
  if (name == "__metadata__") {
    plan.left_out.push_back({tensor.name, "safetensors keeps that name for itself"});
    return {};
  }
  if (const auto covered = check_covered(tensor); !covered)
    return cannot_tell("{}: {}", folder, covered.error().message);
  for (const TensorBox& box : tensor.boxes) {
    const Part& part = plan.parts[box.rank];
    if (box.offset > part.data_bytes || volume_of(box.sizes) * type->bytes > part.data_bytes - box.offset) {
      return damaged("{}: its index points past its data", part.path);
    }
  }
  tensor.name = std::move(name);
  plan.tensors.push_back({std::move(tensor), type->type, type->bytes});
  return {};
}

std::string make_header(const ExportPlan& plan, std::string_view state) {
  JsonWriter json(JsonWriter::Layout::kOneLine);
  json.begin_object().key("__metadata__").begin_object().key("format").string("pt");
  json.key("step")
      .string(std::to_string(plan.id.step))
      .key("generation")
      .string(std::to_string(plan.id.generation));
  if (!state.empty()) json.key("state").string(state);
  json.end_object();
  std::uint64_t offset = 0;
  for (const ExportedTensor& exported : plan.tensors) {
    Extents shape = exported.tensor.shape;
    if (exported.type == "F4") shape.back() *= 2;  // PyTorch counts pairs
    json.key(exported.tensor.name)
        .begin_object()
        .key("dtype")
        .string(exported.type)
        .key("shape")
        .begin_array();
    for (const std::uint64_t size : shape) json.integer(size);
    json.end_array().key("data_offsets").begin_array().integer(offset);
    offset += exported.size_bytes();
    json.integer(offset).end_array().end_object();
  }
  std::string text(trim_right(json.end_object().finish()));
  const std::uint64_t size = round_up(text.size(), 8);
  text.resize(size, ' ');
  return std::string(reinterpret_cast<const char*>(&size), sizeof size) + text;
}

Checked<void> read_indexes(Disk& disk, const std::string& folder, const Manifest& manifest,
                           TensorTable& table, ExportPlan& plan) {
  for (std::uint32_t rank = 0; rank < manifest.parts.size(); ++rank) {
    auto part = open_part(disk, folder, manifest, rank);
    if (!part) return tl::unexpected(part.error());
    if (auto added = table.add(*part); !added) return added;
    std::string().swap(part->index);
    plan.parts.push_back(std::move(*part));
  }
  return {};
}

// The blocks that no exported tensor touches.
std::vector<Wanted> unexported(const ExportPlan& plan) {
  std::vector<std::vector<bool>> touched;
  touched.reserve(plan.parts.size());
  for (const Part& part : plan.parts) touched.emplace_back(part.block_checksums.size());
  for (const ExportedTensor& exported : plan.tensors) {
    for (const TensorBox& box : exported.tensor.boxes) {
      const std::uint64_t end = box.offset + volume_of(box.sizes) * exported.element_bytes;
      for (auto block = box.offset / kBlockBytes; block * kBlockBytes < end; ++block)
        touched[box.rank][block] = true;
    }
  }
  std::vector<Wanted> rest;
  for (std::size_t rank = 0; rank < touched.size(); ++rank) {
    const Part& part = plan.parts[rank];
    for (std::uint64_t begin = 0; begin < part.data_bytes; begin += kBlockBytes) {
      if (touched[rank][begin / kBlockBytes]) continue;
      if (begin == 0 || touched[rank][begin / kBlockBytes - 1]) rest.push_back({&part, begin});
      rest.back().size += std::min(kBlockBytes, part.data_bytes - begin);
    }
  }
  return rest;
}

// Gathers rows of tensors until there are enough to keep the disk busy.
class Slabs {
 public:
  Slabs(PartReader& reader, const ExportPlan& plan,
        const std::function<Result<void>(std::string_view)>& write)
      : reader_(reader), plan_(plan), write_(write) {}

  Checked<void> add(const ExportedTensor& exported, std::uint64_t most_bytes) {
    if (exported.size_bytes() == 0) return {};
    const std::uint64_t rows = exported.tensor.shape.empty() ? 1 : exported.tensor.shape.front();
    const std::uint64_t row_bytes = exported.size_bytes() / rows;
    for (std::uint64_t first = 0; first < rows;) {
      if (filled_ + row_bytes > most_bytes) {
        if (auto flushed = flush(); !flushed) return flushed;
      }
      const auto count = std::clamp<std::uint64_t>((most_bytes - filled_) / row_bytes, 1, rows - first);
      add_rows(exported, first, first + count);
      filled_ += count * row_bytes;
      first += count;
    }
    return {};
  }

  Checked<void> flush() {
    // Bytes that are there already are not cleared again.
    if (read_.size() < read_bytes_) read_.resize(read_bytes_);
    if (slab_.size() < filled_) slab_.resize(filled_);
    for (std::size_t i = 0; i < pieces_.size(); ++i) wanted_[i].target = &read_[pieces_[i].source];
    if (auto read = reader_.read(wanted_); !read) return read;
    for (const Cut& piece : pieces_) {
      scatter(piece.of->tensor.shape, piece.box, piece.of->element_bytes, &read_[piece.source],
              piece.first_row, &slab_[piece.target]);
    }
    pieces_.clear();
    wanted_.clear();
    read_bytes_ = 0;
    const auto written = write_({slab_.data(), std::exchange(filled_, 0)});
    return written ? Checked<void>() : unreadable(written.error());
  }

 private:
  // As much of a box as lies in some rows.
  struct Cut {
    const ExportedTensor* of = nullptr;
    TensorBox box;
    std::uint64_t first_row = 0;
    std::uint64_t source = 0;
    std::uint64_t target = 0;
  };

  // The box that counts is copied last.
  void add_rows(const ExportedTensor& exported, std::uint64_t first, std::uint64_t end) {
    for (const TensorBox& whole : exported.tensor.boxes | std::views::reverse) {
      const auto box = cut_to_rows(whole, first, end, exported.element_bytes);
      if (!box) continue;
      wanted_.push_back(
          {&plan_.parts[box->rank], box->offset, volume_of(box->sizes) * exported.element_bytes});
      pieces_.push_back({&exported, *box, first, read_bytes_, filled_});
      read_bytes_ += wanted_.back().size;
    }
  }

  static std::optional<TensorBox> cut_to_rows(const TensorBox& box, std::uint64_t first, std::uint64_t end,
                                              std::uint64_t element_bytes) {
    if (box.sizes.empty()) return box;
    first = std::max(first, box.start[0]);
    end = std::min(end, box.start[0] + box.sizes[0]);
    if (first >= end) return std::nullopt;
    TensorBox cut = box;
    cut.offset += (first - box.start[0]) * (volume_of(box.sizes) / box.sizes[0]) * element_bytes;
    cut.start[0] = first;
    cut.sizes[0] = end - first;
    return cut;
  }

  PartReader& reader_;
  const ExportPlan& plan_;
  const std::function<Result<void>(std::string_view)>& write_;
  std::vector<Cut> pieces_;
  std::vector<Wanted> wanted_;  // beside the pieces
  std::uint64_t read_bytes_ = 0;
  std::uint64_t filled_ = 0;
  std::vector<char> read_;
  std::vector<char> slab_;
};

}  // namespace

std::uint64_t ExportPlan::size_bytes() const {
  std::uint64_t total = header.size();
  for (const ExportedTensor& tensor : tensors) total += tensor.size_bytes();
  return total;
}

Checked<ExportPlan> plan_export(Disk& disk, const std::string& folder, std::optional<CheckpointId> expected,
                                std::string_view only) {
  const auto manifest = read_manifest(disk, folder, expected);
  if (!manifest) return tl::unexpected(manifest.error());
  ExportPlan plan{.id = manifest->id};
  TensorTable table;
  if (const auto read = read_indexes(disk, folder, *manifest, table, plan); !read)
    return tl::unexpected(read.error());
  auto tensors = table.resolve();
  if (!tensors) return tl::unexpected(in_file(folder, tensors.error()));
  if (only.ends_with('.')) only.remove_suffix(1);
  for (WholeTensor& tensor : *tensors) {
    const auto name = name_below(tensor.name, only);
    if (!name) continue;
    if (const auto added = add_tensor(folder, std::move(tensor), *name, plan); !added)
      return tl::unexpected(added.error());
  }
  if (plan.tensors.empty() && plan.left_out.empty()) return nothing_below(folder, only, *tensors);
  if (plan.tensors.empty()) {
    const LeftOut& first = plan.left_out.front();
    return cannot_tell("{}: no tensor is left to export; of {}, {}", folder, first.name, first.why);
  }
  // The format allows no gaps, so this is what keeps each tensor aligned.
  std::ranges::stable_sort(plan.tensors, std::greater(), &ExportedTensor::element_bytes);
  const ByteRange place = table.first_state();
  std::string state(place.size() <= kLargestState ? place.size() : 0, '\0');
  const Wanted wanted{&plan.parts.front(), place.begin, state.size(), state.data()};
  if (const auto read = PartReader(disk).read({&wanted, 1}); !read) return tl::unexpected(read.error());
  plan.header = make_header(plan, state);
  return plan;
}

Checked<void> write_export(Disk& disk, const ExportPlan& plan,
                           const std::function<Result<void>(std::string_view)>& write,
                           std::uint64_t slab_bytes) {
  PartReader reader(disk);
  if (auto verified = reader.read(unexported(plan)); !verified) return verified;
  if (const auto written = write(plan.header); !written) return unreadable(written.error());
  Slabs slabs(reader, plan, write);
  for (const ExportedTensor& tensor : plan.tensors) {
    if (auto added = slabs.add(tensor, slab_bytes); !added) return added;
  }
  return slabs.flush();
}

}  // namespace backstay::ckpt
