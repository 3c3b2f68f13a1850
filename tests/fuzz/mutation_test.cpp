#include <random>

#include "base/text.h"
#include "fuzz/targets.h"
#include "support/support.h"

namespace backstay {
namespace {

using namespace std::string_view_literals;

// Each target gets about this much input, so that the run stays short under the sanitizers.
constexpr std::size_t kBytesPerTarget = 60'000;
constexpr std::size_t kBytesPerRun = 1000;  // what a run costs beyond its input

class Mutator {
 public:
  explicit Mutator(const std::vector<std::string>& seeds) : seeds_(seeds) {}

  std::string next() {
    std::string bytes = any_seed();
    for (std::size_t changes = 1 + below(4); changes > 0; --changes) change(bytes);
    return bytes.substr(0, kMaxFuzzBytes);
  }

 private:
  std::size_t below(std::size_t limit) { return random_() % limit; }
  const std::string& any_seed() { return seeds_[below(seeds_.size())]; }

  void change(std::string& bytes) {
    constexpr std::array kOdd{"\n"sv, "\r"sv, "\0"sv, "\xff"sv, "\x1b["sv, "\""sv,
                              "["sv,  "]"sv,  "{"sv,  ":"sv,    "|"sv,     "<fuzz>"sv};
    constexpr std::array kNumbers{
        "0", "-1", "99", "4294967295", "9223372036854775807", "99999999999999999999"};
    const std::size_t at = below(bytes.size() + 1);
    const std::string& other = any_seed();
    const auto digit = std::min(bytes.find_first_of("0123456789", at), bytes.size());
    // clang-format off
    switch (below(7)) {
      case 0: bytes.replace(at, 1, 1, static_cast<char>(below(256))); break;
      case 1: bytes.erase(at, 1 + below(40)); break;
      case 2: bytes.resize(at); break;
      case 3: bytes.insert(at, kOdd.at(below(kOdd.size()))); break;
      case 4: bytes.insert(at, other, below(other.size() + 1), below(300)); break;
      default: bytes.replace(digit, bytes.find_first_not_of("0123456789", digit) - digit, kNumbers.at(below(kNumbers.size())));
    }
    // clang-format on
  }

  const std::vector<std::string>& seeds_;
  std::mt19937 random_{1};  // NOLINT(cert-msc32-c, cert-msc51-cpp)
};

class Fuzz : public testing::TestWithParam<std::size_t> {};

// A broken promise aborts. tests/fuzz/run finds the same far sooner, and keeps the input.
TEST_P(Fuzz, BearsWhatOnceBrokeItAndMutatedSeeds) {
  const FuzzTarget& target = fuzz_targets()[GetParam()];
  const FileList found = list_files(fmt::format("tests/fuzz/found/{}", target.name)).value_or(FileList());
  for (const auto& path : found.paths) target.run(read_file(path).value());
  const auto seeds = seeds_of(target);
  ASSERT_FALSE(seeds.empty());
  Mutator mutator(seeds);
  for (std::size_t spent = 0; spent < kBytesPerTarget;) {
    const std::string bytes = mutator.next();
    // Without a terminator after it, so that ASan sees a read past the end.
    const std::vector<char> exact(bytes.begin(), bytes.end());
    target.run({exact.data(), exact.size()});
    spent += bytes.size() + kBytesPerRun;
  }
}

INSTANTIATE_TEST_SUITE_P(Targets, Fuzz, testing::Range<std::size_t>(0, fuzz_targets().size()),
                         [](const auto& test) { return std::string(fuzz_targets()[test.param].name); });

}  // namespace
}  // namespace backstay
