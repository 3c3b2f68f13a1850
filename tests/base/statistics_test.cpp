#include "base/statistics.h"

#include <cmath>

#include "support/support.h"

namespace backstay {
namespace {

double choose(int n, int k) {
  double ways = k < 0 || k > n ? 0 : 1;
  for (int i = 1; i <= k; ++i) ways = ways * (n - k + i) / i;
  return ways;
}

TEST(HypergeometricTail, AgreesWithCountingEveryDraw) {
  for (const int total : {12, 300}) {
    for (int drawn = 0; drawn <= total; drawn += total / 6) {
      for (int marked = 0; marked <= total; marked += total / 4) {
        double tail = 0;
        for (int hits = drawn; hits >= 0; --hits) {
          tail += choose(marked, hits) * choose(total - marked, drawn - hits) / choose(total, drawn);
          EXPECT_NEAR(std::exp(log_hypergeometric_tail(hits, drawn, marked, total)), tail, tail * 1e-9)
              << hits << " of " << drawn << ", " << marked << " of " << total;
        }
      }
    }
  }
}

TEST(HypergeometricTail, RanksWhatADoubleCannotHold) {
  const double all = log_hypergeometric_tail(1500, 1500, 1500, 6000);
  EXPECT_NEAR(all, std::lgamma(1501) + std::lgamma(4501) - std::lgamma(6001), 1e-6);
  EXPECT_LT(all, log_hypergeometric_tail(1499, 1500, 1500, 6000));
}

TEST(BinomialTail, AgreesWithSummingEveryTerm) {
  for (const int trials : {5, 280}) {
    for (const double chance : {0.0, 0.1, 0.5, 0.93, 1.0}) {
      double tail = 0;
      for (int hits = trials; hits >= 0; --hits) {
        tail += choose(trials, hits) * std::pow(chance, hits) * std::pow(1 - chance, trials - hits);
        EXPECT_NEAR(std::exp(log_binomial_tail(hits, trials, chance)), tail, tail * 1e-9)
            << hits << " of " << trials;
      }
    }
  }
}

}  // namespace
}  // namespace backstay
