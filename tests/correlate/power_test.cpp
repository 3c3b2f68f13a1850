// How often the search gives exactly the planted causes. bench/causes.py reads what this prints, with more
// seeds.

#include <cmath>
#include <functional>

#include "correlate/fleet.h"
#include "support/support.h"

namespace backstay {
namespace {

struct Scenario {
  std::string name;
  std::size_t hosts = 0;
  std::vector<Where> causes;
  double chance = 1;  // of failing, for a host that a cause picks out
  double background = 0.005;
  double least_share = 0.95;  // of seeds with the right answer
  std::function<void(Fleet&)> prepare = [](Fleet&) {};
};

std::ostream& operator<<(std::ostream& out, const Scenario& scenario) { return out << scenario.name; }

void add_follower_of_bios(Fleet& fleet) {
  fleet.add("riser",
            [&](std::size_t host) { return fleet.has(host, {{"bios", "v1"}}) == (fleet.draw() < 0.9); });
}

void add_versions_of_each_vendor(Fleet& fleet) {
  fleet.add("uefi", [&](std::size_t host) {
    return (fleet.values("vendor")[host][1] - '0') * 4 + static_cast<int>(fleet.draw() * 4);
  });
}

// Most hosts have the current version, so "and this version" loses few failures by chance.
void add_skewed_columns(Fleet& fleet) {
  for (int i = 0; i < 8; ++i) {
    fleet.add("part" + std::to_string(i), [&](std::size_t) { return fleet.draw() < 0.6 + 0.05 * i; });
  }
}

void add_model_by_rack(Fleet& fleet) {
  fleet.add("model", [](std::size_t host) { return host / 10 % 3; });
}

std::vector<Scenario> scenarios() {
  const Where bios{{"bios", "v1"}};
  const Where pair{{"nic", "v1"}, {"kernel", "v0"}};
  const Where triple{{"vendor", "v2"}, {"nic", "v1"}, {"kernel", "v0"}};
  const auto rack = [](int number) { return Where{{"rack", "v" + std::to_string(number)}}; };
  return {
      {"random_100", 100, {}, 0, 0.1, 0.99},
      {"random_1000_rare", 1000, {}, 0, 0.01, 0.99},
      {"random_1000_common", 1000, {}, 0, 0.3, 0.99},
      {"single_90", 90, {bios}},
      {"single_quarter_200", 200, {bios}, 0.25, 0.005, 0.8},
      {"single_quarter_300", 300, {bios}, 0.25, 0.005, 0.9},
      {"single_quarter_1000", 1000, {bios}, 0.25},
      {"single_by_rack_quarter_300", 300, {{{"model", "v1"}}}, 0.25, 0.005, 0.95, add_model_by_rack},
      {"single_with_follower_600", 600, {bios}, 0.25, 0.005, 0.9, add_follower_of_bios},
      {"single_quarter_100", 100, {bios}, 0.25, 0.005, 0.3},
      {"single_among_skewed_300", 300, {bios}, 0.25, 0.01, 0.9, add_skewed_columns},
      {"pair_quarter_100", 100, {pair}, 0.25, 0.005, 0.05},
      {"pair_100", 100, {pair}},
      {"pair_quarter_200", 200, {pair}, 0.25, 0.005, 0.5},
      {"pair_quarter_300", 300, {pair}, 0.25, 0.005, 0.8},
      {"pair_quarter_1000", 1000, {pair}, 0.25},
      {"triple_300", 300, {triple}},
      {"triple_quarter_2000", 2000, {triple}, 0.25},
      {"two_causes_300", 300, {bios, {{"switch", "v2"}}}},
      {"two_causes_quarter_1000", 1000, {bios, {{"switch", "v2"}}}, 0.25},
      {"pair_and_rack_300", 300, {pair, rack(7)}},
      {"two_versions_300", 300, {bios, {{"bios", "v3"}}}},
      {"two_versions_of_a_vendor_600",
       600,
       {{{"uefi", "v4"}}, {{"uefi", "v6"}}},
       1,
       0.005,
       0.95,
       add_versions_of_each_vendor},
      {"rack_90", 90, {rack(3)}},
      {"three_racks_300", 300, {rack(3), rack(12), rack(21)}},
      {"cdu_300", 300, {{{"cdu", "v2"}}}},
      {"cdu_quarter_600", 600, {{{"cdu", "v2"}}}, 0.25, 0.005, 0.9},
  };
}

class Power : public testing::TestWithParam<Scenario> {};

TEST_P(Power, FindsThePlantedCausesAndNoOthers) {
  const Scenario& scenario = GetParam();
  const auto seeds = seeds_or(6000 / scenario.hosts + 2);
  double right = 0;
  double none = 0;
  double wrong = 0;
  for (std::uint32_t seed = 0; seed < seeds; ++seed) {
    Fleet fleet(scenario.hosts, seed);
    scenario.prepare(fleet);
    fleet.fail({}, scenario.background);
    for (const Where& where : scenario.causes) fleet.fail(where, scenario.chance);
    const auto found = fleet.wheres();
    right += std::ranges::is_permutation(found, scenario.causes) ? 1 : 0;
    none += found.empty() ? 1 : 0;
    wrong += !found.empty() && std::ranges::count(scenario.causes, found.front()) == 0 ? 1 : 0;
  }
  const auto all = static_cast<double>(seeds);
  fmt::print("{}: {:.1f}% right, {:.1f}% no cause, {:.1f}% another first cause\n", scenario.name,
             100 * right / all, 100 * none / all, 100 * wrong / all);
  EXPECT_GE(right, std::floor(scenario.least_share * all));
}

INSTANTIATE_TEST_SUITE_P(Seeded, Power, testing::ValuesIn(scenarios()), testing::PrintToStringParamName());

}  // namespace
}  // namespace backstay
