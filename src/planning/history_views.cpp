#include <cmath>

#include "base/text.h"
#include "planning/history_fit.h"
#include "planning/history_statistics.h"

namespace backstay::planning {
namespace {

std::string hours_text(double hours) {
  if (hours >= 100) return with_commas(static_cast<std::uint64_t>(std::llround(hours))) + " h";
  return hours >= 1 ? fmt::format("{:.1f} h", hours) : fmt::format("{:.3g} min", hours * 60);
}

std::string faults_text(const HistoryStatistics& of) {
  const std::string watched = of.days >= 2 ? fmt::format("{:.4g} days", of.days) : hours_text(of.days * 24);
  if (of.faults == 0) return fmt::format("none on {} in {}", counted(of.nodes, "node"), watched);
  return fmt::format("{} on {} of {} in {}", with_commas(of.faults), with_commas(of.nodes_hit),
                     counted(of.nodes, "node"), watched);
}

std::string repeats_text(const HistoryStatistics::Repeats& repeats) {
  return fmt::format("{:.1f}% within {} of a repair, where chance gives {:.2f}%",
                     100.0 * static_cast<double>(repeats.failed_again) / static_cast<double>(repeats.repairs),
                     counted(repeats.within_days, "day"), 100 * repeats.chance);
}

void show_repairs(Page& page, const HistoryStatistics& of) {
  if (const auto& repairs = of.repairs) {
    page.field("Repairs", fmt::format("median {}, mean {}, longest {}", hours_text(repairs->median_hours),
                                      hours_text(repairs->mean_hours), hours_text(repairs->max_hours)));
  }
  if (const auto& down = of.downtime; down && of.faults > 0) {
    page.field("Down", fmt::format("{:.2f}% of the fleet's time; usually {:.0f} at once, and at most {}",
                                   100 * down->share, down->median, down->peak));
  }
  std::string_view label = "Repeats";
  for (const auto& repeats : of.repeats) page.field(std::exchange(label, ""), repeats_text(repeats));
}

std::vector<std::string> check_row(std::string name, const FitCheck::Figure& figure, int decimals) {
  const auto range_text = [&](const FitCheck::Range& range) {
    return fmt::format("{:.{}f} to {:.{}f}, {}", range.low, decimals, range.high, decimals,
                       range.holds(figure.actual) ? "holds" : "misses");
  };
  return {std::move(name), fmt::format("{:.{}f}", figure.actual, decimals), range_text(figure.fitted),
          range_text(figure.exponential)};
}

}  // namespace

void show(Page& page, const HistoryStatistics& statistics) {
  page.field("Faults", faults_text(statistics));
  if (statistics.node_mtbf_hours && statistics.fleet_mtbf_hours) {
    page.field("Rate",
               fmt::format("{:.3f} in 1,000 node-days; an MTBF of {} for a node, and {} for the fleet",
                           statistics.rate_per_1000_node_days, hours_text(*statistics.node_mtbf_hours),
                           hours_text(*statistics.fleet_mtbf_hours)));
  }
  if (statistics.gaps) {
    page.field("Bursts",
               fmt::format("up to {} at one instant; gaps vary by {:.2f} of their mean, where chance gives 1",
                           statistics.most_at_one_instant, statistics.gaps->variation));
  }
  show_repairs(page, statistics);
}

void show(Page& page, const FitCheck& check) {
  page.paragraph(fmt::format(
      "Fitted to the {} of the first half, with a node MTBF of {}. Each range has 90% of "
      "the simulated second halves.",
      counted(check.first_half_faults, "fault"), hours_text(check.process.node_mtbf_seconds / 3600)));
  std::vector<std::vector<std::string>> rows{{"Second half", "Came", "Fitted", "If exponential"},
                                             check_row("Faults", check.faults, 0)};
  if (check.mean_down) rows.push_back(check_row("Mean nodes down", *check.mean_down, 1));
  if (check.peak_down) rows.push_back(check_row("Most nodes down", *check.peak_down, 0));
  page.table(rows);
}

}  // namespace backstay::planning
