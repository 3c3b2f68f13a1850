#include "base/statistics.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <numbers>

namespace backstay {
namespace {

// Not std::lgamma, which writes a global and so cannot be called from two threads.
double log_factorial(double n) {
  static const auto small = [] {
    std::array<double, 256> logs{};
    for (std::size_t i = 2; i < logs.size(); ++i) logs[i] = logs[i - 1] + std::log(static_cast<double>(i));
    return logs;
  }();
  if (n < static_cast<double>(small.size())) return small[static_cast<std::size_t>(n)];
  // Stirling's series. The next term is below 1e-15 here.
  return (n + 0.5) * std::log(n) - n + 0.5 * std::log(2 * std::numbers::pi) + 1 / (12 * n) -
         1 / (360 * n * n * n);
}

double log_choose(double n, double k) { return log_factorial(n) - log_factorial(k) - log_factorial(n - k); }

// The logarithm of 1 + r(0) + r(0) r(1) + ..., for ratios that fall and reach zero.
template <typename Ratio>
double log_series(Ratio ratio) {
  double sum = 1;
  double term = 1;
  for (std::uint64_t step = 0; term > sum * 1e-16; ++step) {
    term *= ratio(static_cast<double>(step));
    sum += term;
  }
  return std::log(sum);
}

double log_complement(double log_p) { return std::log1p(-std::min(1.0, std::exp(log_p))); }

// These two need `k` to be above the mean or near it, so that the terms do not grow.
double hypergeometric_from(double k, double drawn, double marked, double total) {
  const double unmarked = total - marked;
  return log_choose(marked, k) + log_choose(unmarked, drawn - k) - log_choose(total, drawn) +
         log_series([&](double step) {
           const double i = k + step;
           return (marked - i) * (drawn - i) / ((i + 1) * (unmarked - drawn + i + 1));
         });
}

double binomial_from(double k, double trials, double chance, double miss) {
  return log_choose(trials, k) + k * std::log(chance) + (trials - k) * std::log(miss) +
         log_series([&](double step) { return (trials - k - step) * chance / ((k + step + 1) * miss); });
}

constexpr double kImpossible = -std::numeric_limits<double>::infinity();

}  // namespace

double log_hypergeometric_tail(std::uint64_t hits, std::uint64_t drawn, std::uint64_t marked,
                               std::uint64_t total) {
  if (hits > std::min(drawn, marked)) return kImpossible;
  if (hits == 0 || hits + total <= drawn + marked) return 0;
  const auto k = static_cast<double>(hits);
  const auto n = static_cast<double>(drawn);
  const auto m = static_cast<double>(marked);
  const auto all = static_cast<double>(total);
  if (k * all > n * m) return std::min(0.0, hypergeometric_from(k, n, m, all));
  return log_complement(hypergeometric_from(n - k + 1, n, all - m, all));
}

double log_binomial_tail(std::uint64_t hits, std::uint64_t trials, double chance) {
  if (hits == 0) return 0;
  if (hits > trials || chance <= 0) return kImpossible;
  if (chance >= 1) return 0;
  const auto k = static_cast<double>(hits);
  const auto n = static_cast<double>(trials);
  if (k > n * chance) return std::min(0.0, binomial_from(k, n, chance, 1 - chance));
  return log_complement(binomial_from(n - k + 1, n, 1 - chance, chance));
}

}  // namespace backstay
