#include "checkpoint/export.h"

#include <random>

#include "checkpoint/made_run.h"

namespace backstay::ckpt {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Pair;

class Export : public testing::Test {
 protected:
  // Each tensor's bytes, as the file's own header places them; or the flaw, under "".
  std::map<std::string, std::string> exported(const std::string& folder, std::string_view only = "",
                                              std::uint64_t slab_bytes = 1 << 20) {
    std::string file;
    const auto append = [&](std::string_view bytes) {
      file += bytes;
      return Result<void>();
    };
    const auto written =
        plan_export(run_.disk(), folder, std::nullopt, only).and_then([&](const ExportPlan& plan) {
          plan_ = plan;
          return write_export(run_.disk(), plan, append, slab_bytes);
        });
    if (!written) return {{"", written.error().message}};
    const std::uint64_t size = little_endian(file);
    header_ = parse_json(file.substr(8, size)).value();
    std::map<std::string, std::string> tensors;
    for (const Json& tensor : std::span(header_.items).subspan(1)) {
      const auto offsets = texts(tensor["data_offsets"]);
      tensors[tensor.key] =
          file.substr(8 + size + std::stoul(offsets[0]), std::stoul(offsets[1]) - std::stoul(offsets[0]));
    }
    return tensors;
  }

  MadeRun run_;
  ExportPlan plan_;
  Json header_;
};

TEST_F(Export, JoinsUnevenAndEmptyShardsAndKeepsEachTensorAligned) {
  const auto folder =
      run_.save(7, {{{"w", "uint8", "2,3", "0,0", "2,2", "abde"}, {"s", "int16", "", "", "", "xy"}},
                    {{"w", "uint8", "2,3", "0,2", "2,1", "cf"}, {"none", "float32", "0,3", "0,0", "0,3"}},
                    {{"w", "uint8", "2,3", "0,3", "2,0"}}});
  EXPECT_THAT(exported(folder), ElementsAre(Pair("none", ""), Pair("s", "xy"), Pair("w", "abcdef")));
  EXPECT_THAT(texts(header_["s"]["data_offsets"]), ElementsAre("0", "2"));
  EXPECT_EQ(header_["__metadata__"]["step"].text, "7");
  EXPECT_EQ(header_["__metadata__"]["state"].text, R"({"dict":[]})");
}

TEST_F(Export, MatchesTheObviousCopyForAnyGridOfShardsAndAnySlab) {
  std::mt19937 random(1);  // NOLINT(cert-msc32-c, cert-msc51-cpp)
  constexpr std::array<std::size_t, 3> kShape{5, 4, 3};
  std::string whole(120, '\0');
  for (std::uint64_t step = 1; step <= 12; ++step) {
    std::ranges::generate(whole, [&] { return static_cast<char>(random()); });
    const std::array cuts{random() % 6, random() % 5, random() % 4};
    MadeRanks ranks(2);
    for (std::size_t corner = 0; corner < 8; ++corner) {
      const auto is_high = [&](std::size_t i) { return (corner >> i & 1) != 0; };
      const auto start = [&](std::size_t i) { return is_high(i) ? cuts[i] : 0; };
      const auto size = [&](std::size_t i) { return is_high(i) ? kShape[i] - cuts[i] : cuts[i]; };
      MadeBox box{"t", "int16", "5,4,3", fmt::format("{},{},{}", start(0), start(1), start(2)),
                  fmt::format("{},{},{}", size(0), size(1), size(2))};
      for (std::size_t at = 0; at < 60; ++at) {
        if (at / 12 - start(0) < size(0) && at / 3 % 4 - start(1) < size(1) && at % 3 - start(2) < size(2)) {
          box.bytes += whole.substr(2 * at, 2);
        }
      }
      ranks[random() % 2].push_back(box);
    }
    EXPECT_EQ(exported(run_.save(step, ranks), "", 11 * step)["t"], whole);
  }
}

TEST_F(Export, TakesTheLowestRanksValueWhereverItLies) {
  const auto folder = run_.save(1, {{{"lent", "uint8", "1", "0", "1", "", R"(,"rank":2)"},
                                     {"rng", "uint8", "1", "0", "1", "0"},
                                     {"mixed", "uint8", "2", "1", "1", "0"},
                                     {"same", "uint8", "1", "0", "1", "s", R"(,"print":"1")"}},
                                    {{"lent", "uint8", "1", "0", "1", "1"},
                                     {"rng", "uint8", "2", "0", "2", "11"},
                                     {"mixed", "uint8", "2", "0", "2", "11"},
                                     {"same", "uint8", "1", "0", "1", "s", R"(,"print":"1")"}},
                                    {{"lent", "uint8", "1", "0", "1", "2"}}});
  EXPECT_THAT(exported(folder),
              ElementsAre(Pair("lent", "2"), Pair("mixed", "10"), Pair("rng", "0"), Pair("same", "s")));
  EXPECT_TRUE(plan_.tensors.front().tensor.differs_by_rank);
  EXPECT_FALSE(plan_.tensors.back().tensor.differs_by_rank);
}

TEST_F(Export, RefusesAGapEvenWhereTheSizesAddUp) {
  const auto folder =
      run_.save(1, {{{"w", "uint8", "4", "0", "2", "ab"}}, {{"w", "uint8", "4", "1", "2", "bc"}}});
  EXPECT_THAT(exported(folder)[""], HasSubstr("no rank saved the element [3] of tensor w"));
}

TEST_F(Export, StripsAWholeKeyAndNamesWhatItLeavesOut) {
  const auto folder = run_.save(1, {{{"model.w", "uint8", "1", "0", "1", "a"},
                                     {"model.z", "complex128", "", "", "", std::string(16, 'z')},
                                     {"model_ema.w", "uint8", "1", "0", "1", "b"}}});
  EXPECT_THAT(exported(folder, "model"), ElementsAre(Pair("w", "a")));
  EXPECT_EQ(plan_.left_out.at(0).name, "model.z");
  EXPECT_THAT(exported(folder, "net")[""], HasSubstr("its keys are model, model_ema"));
}

TEST_F(Export, NoticesDamageInWhatItDoesNotExport) {
  const auto folder =
      run_.save(1, {{{"model.w", "uint8", "1", "0", "1", "a"},
                     {"optimizer.m", "uint8", "600000", "0", "600000", std::string(600'000, 'm')}}});
  flip_bit(path_in(folder, part_name(0)), 590'000);
  EXPECT_THAT(exported(folder, "model")[""], HasSubstr("do not match their checksum"));
}

}  // namespace
}  // namespace backstay::ckpt
