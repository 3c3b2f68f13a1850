#include "checkpoint/dcp_classes.h"

#include <algorithm>
#include <span>

#include "base/text.h"

// The classes are those of torch/distributed/checkpoint/metadata.py and filesystem.py.
namespace backstay::ckpt {
namespace {

using Kind = PickleValue::Kind;
using Value = const PickleValue&;
using Check = Result<void> (*)(Value);

constexpr std::string_view kMetadata = "torch.distributed.checkpoint.metadata";
constexpr std::string_view kDtypes =
    " bcomplex32 bfloat16 bits16 bits1x8 bits2x4 bits4x2 bits8 bool complex128 complex32 complex64 float16 "
    "float32 float4_e2m1fn_x2 float64 float8_e4m3fn float8_e4m3fnuz float8_e5m2 float8_e5m2fnuz "
    "float8_e5m3fnu float8_e8m0fnu int1 int16 int2 int3 int32 int4 int5 int6 int64 int7 int8 qint32 qint8 "
    "quint2x4 quint4x2 quint8 uint1 uint16 uint2 uint3 uint32 uint4 uint5 uint6 uint64 uint7 uint8 ";

struct Field {
  std::string_view name;
  Check check;
  bool is_required = true;
};

bool is_name(Value value) {
  return value.kind == Kind::kList && value.items.size() == 2 && value.items[0]->kind == Kind::kText &&
         value.items[1]->kind == Kind::kText;
}

bool names(Value value, std::string_view module, std::string_view name) {
  return is_name(value) && value.items[0]->text == module && value.items[1]->text == name;
}

bool calls(Value value, std::string_view module, std::string_view name) {
  return value.kind == Kind::kObject && names(*value.items[0], module, name) &&
         value.items[1]->kind == Kind::kList;
}

// Null unless it is such a call with one argument, and nothing is done to its result.
const PickleValue* argument_of(Value value, std::string_view module, std::string_view name) {
  const bool fits =
      calls(value, module, name) && value.items.size() == 2 && value.items[1]->items.size() == 1;
  return fits ? value.items[1]->items[0] : nullptr;
}

Result<void> expect(bool fits, Value value) {
  if (fits) return {};
  Value name = value.kind == Kind::kObject ? *value.items[0] : value;
  if (!is_name(name)) return fail("an unexpected value");
  return fail("an unexpected {:.80}.{:.80}", name.items[0]->text, name.items[1]->text);
}

template <Kind kKind>
Result<void> of_kind(Value value) {
  return expect(value.kind == kKind, value);
}

constexpr Check kText = of_kind<Kind::kText>;
constexpr Check kInteger = of_kind<Kind::kInteger>;
constexpr Check kBool = of_kind<Kind::kBool>;

template <Check kCheck>
Result<void> none_or(Value value) {
  return value.kind == Kind::kNone ? Result<void>() : kCheck(value);
}

// The items are checked by each of `checks` in turn.
Result<void> each(Value value, Kind kind, std::initializer_list<Check> checks) {
  auto fits = expect(value.kind == kind, value);
  for (std::size_t i = 0; fits && i < value.items.size(); ++i)
    fits = std::data(checks)[i % checks.size()](*value.items[i]);
  return fits;
}

template <Check kCheck>
Result<void> list_of(Value value) {
  return each(value, Kind::kList, {kCheck});
}

template <Check kKey, Check kCheck>
Result<void> dict_of(Value value) {
  return each(value, Kind::kDict, {kKey, kCheck});
}

Result<void> plain(Value value) {
  return each(value, value.kind == Kind::kObject ? Kind::kNone : value.kind, {plain});
}

bool is_instance(Value value, std::string_view module, std::string_view name) {
  return calls(value, module, name) && value.items[1]->items.empty() && value.items.size() <= 3;
}

Result<void> record(Value value, std::string_view module, std::string_view name,
                    std::initializer_list<Field> fields) {
  const bool has_state = value.items.size() == 3;
  if (!is_instance(value, module, name) || (has_state && value.items[2]->kind != Kind::kDict))
    return expect(false, value);
  const auto state = has_state ? std::span(value.items[2]->items) : std::span<const PickleValue* const>();
  std::uint32_t seen = 0;
  for (std::size_t i = 0; i < state.size(); i += 2) {
    const Field* field = std::ranges::find(fields, state[i]->text, &Field::name);
    if (field == fields.end()) return fail("the unknown field {}.{:.80}", name, state[i]->text);
    seen |= 1U << (field - fields.begin());
    if (auto fits = field->check(*state[i + 1]); !fits) return fits;
  }
  for (const Field& field : fields) {
    if (field.is_required && (seen >> (&field - fields.begin()) & 1U) == 0)
      return fail("a {} without {}", name, field.name);
  }
  return {};
}

Result<void> size(Value value) {
  const PickleValue* numbers = argument_of(value, "torch", "Size");
  return list_of<kInteger>(numbers != nullptr ? *numbers : value);
}

Result<void> dtype(Value value) {
  return expect(is_name(value) && value.items[0]->text == "torch" &&
                    contains(kDtypes, fmt::format(" {} ", value.items[1]->text)),
                value);
}

Result<void> layout(Value value) {
  constexpr std::string_view kLayouts[] = {"torch.strided",    "torch.sparse_coo", "torch.sparse_csr",
                                           "torch.sparse_csc", "torch.sparse_bsr", "torch.sparse_bsc",
                                           "torch._mkldnn",    "torch.jagged"};
  const PickleValue* name = argument_of(value, "torch.serialization", "_get_layout");
  return expect(name != nullptr && std::ranges::count(kLayouts, name->text) > 0, value);
}

Result<void> memory_format(Value value) {
  constexpr std::string_view kEnum = "_MEM_FORMAT_ENCODING";
  constexpr std::string_view kMembers[] = {"TORCH_CONTIGUOUS_FORMAT", "TORCH_CHANNELS_LAST",
                                           "TORCH_PRESERVE_FORMAT"};
  // Some releases of Python pickle an enum's member by its name.
  if (calls(value, "builtins", "getattr")) {
    const auto& arguments = value.items[1]->items;
    return expect(arguments.size() == 2 && names(*arguments[0], kMetadata, kEnum) &&
                      std::ranges::count(kMembers, arguments[1]->text) > 0,
                  value);
  }
  const PickleValue* number = argument_of(value, kMetadata, kEnum);
  return expect(number != nullptr && number->kind == Kind::kInteger && number->integer >= 0 &&
                    number->integer < std::ssize(kMembers),
                value);
}

// Its state is a tuple, to which later releases add the strides.
Result<void> properties(Value value) {
  const bool fits = is_instance(value, kMetadata, "TensorProperties") && value.items.size() == 3;
  const std::size_t count = fits ? value.items[2]->items.size() : 0;
  if (count != 5 && count != 6) return expect(false, value);
  return each(*value.items[2], Kind::kList,
              {dtype, layout, kBool, memory_format, kBool, none_or<list_of<kInteger>>});
}

Result<void> chunk(Value value) {
  return record(value, kMetadata, "ChunkStorageMetadata", {{"offsets", size}, {"sizes", size}});
}

Result<void> description(Value value) {
  if (calls(value, kMetadata, "BytesStorageMetadata"))
    return record(value, kMetadata, "BytesStorageMetadata", {});
  return record(value, kMetadata, "TensorStorageMetadata",
                {{"properties", properties}, {"size", size}, {"chunks", list_of<chunk>}});
}

Result<void> item_index(Value value) {
  return record(value, kMetadata, "MetadataIndex",
                {{"fqn", kText}, {"index", none_or<kInteger>}, {"offset", none_or<size>, false}});
}

Result<void> place(Value value) {
  return record(value, "torch.distributed.checkpoint.filesystem", "_StorageInfo",
                {{"relative_path", kText},
                 {"offset", kInteger},
                 {"length", kInteger},
                 {"transform_descriptors", none_or<list_of<kText>>, false}});
}

Result<void> path(Value value) {
  // Python 3.13 has the class in a module of its own.
  const bool is_path = calls(value, "pathlib", "PosixPath") || calls(value, "pathlib._local", "PosixPath");
  return is_path && value.items.size() == 2 ? list_of<kText>(*value.items[1]) : kText(value);
}

Result<void> storage_meta(Value value) {
  return record(value, kMetadata, "StorageMeta",
                {{"checkpoint_id", none_or<path>},
                 {"save_id", none_or<kText>},
                 {"load_id", none_or<kText>},
                 {"modules", list_of<kText>, false}});
}

}  // namespace

Result<void> check_dcp_classes(const PickleValue& root) {
  const auto known = record(root, kMetadata, "Metadata",
                            {{"state_dict_metadata", dict_of<kText, description>},
                             {"planner_data", plain},
                             {"storage_data", dict_of<item_index, place>},
                             {"storage_meta", none_or<storage_meta>, false},
                             {"version", none_or<kText>, false}});
  if (known) return {};
  return fail("it holds {}, unlike what PyTorch 2.6 to 2.16 write; it is damaged, or from another writer",
              known.error().message);
}

}  // namespace backstay::ckpt
