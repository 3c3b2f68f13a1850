#include <cmath>

#include "planning/history_fit.h"
#include "planning/history_statistics.h"

namespace backstay::planning {
namespace {

// The last bits of a sum are noise.
void write_figure(JsonWriter& json, double value) { json.number(std::round(value * 1e6) / 1e6); }

void write_figures(JsonWriter& json, std::initializer_list<std::pair<std::string_view, double>> figures) {
  for (const auto& [key, value] : figures) write_figure(json.key(key), value);
}

void write_figure(JsonWriter& json, const HistoryStatistics::Gaps& gaps) {
  write_figures(json.begin_object(), {{"median_hours", gaps.median_hours}, {"variation", gaps.variation}});
  json.end_object();
}

void write_figure(JsonWriter& json, const HistoryStatistics::Repairs& repairs) {
  json.begin_object().key("ended").integer(repairs.ended).key("zero_length").integer(repairs.zero_length);
  write_figures(json, {{"mean_hours", repairs.mean_hours},
                       {"median_hours", repairs.median_hours},
                       {"p90_hours", repairs.p90_hours},
                       {"p99_hours", repairs.p99_hours},
                       {"max_hours", repairs.max_hours}});
  json.end_object();
}

void write_figure(JsonWriter& json, const HistoryStatistics::Downtime& down) {
  json.begin_object().key("outages").integer(down.outages);
  write_figures(json, {{"node_days", down.node_days},
                       {"share", down.share},
                       {"median_nodes", down.median},
                       {"p95_nodes", down.p95},
                       {"p99_nodes", down.p99}});
  json.key("peak_nodes").integer(down.peak).end_object();
}

void write_figure(JsonWriter& json, const HistoryStatistics::Repeats& repeats) {
  json.begin_object().key("within_days").integer(repeats.within_days);
  json.key("failed_again").integer(repeats.failed_again).key("repairs").integer(repeats.repairs);
  const double share = static_cast<double>(repeats.failed_again) / static_cast<double>(repeats.repairs);
  write_figures(json, {{"share", share}, {"chance", repeats.chance}});
  json.end_object();
}

void write_figure(JsonWriter& json, const FitCheck::Range& range, double actual) {
  write_figures(json.begin_object(), {{"p5", range.low}, {"median", range.median}, {"p95", range.high}});
  json.key("holds").boolean(range.holds(actual)).end_object();
}

void write_figure(JsonWriter& json, const FitCheck::Figure& figure) {
  write_figure(json.begin_object().key("actual"), figure.actual);
  write_figure(json.key("fitted"), figure.fitted, figure.actual);
  write_figure(json.key("exponential"), figure.exponential, figure.actual);
  json.end_object();
}

template <typename Figure>
void write_figure(JsonWriter& json, const std::optional<Figure>& figure) {
  if (figure) return write_figure(json, *figure);
  json.null();
}

template <typename Figures>
void write_each_figure(JsonWriter& json, const Figures& figures) {
  json.begin_array();
  for (const auto& figure : figures) write_figure(json, figure);
  json.end_array();
}

}  // namespace

void write_json(JsonWriter& json, const HistoryStatistics& statistics) {
  json.begin_object().key("start").string(format_time(statistics.start));
  write_figure(json.key("end").string(format_time(statistics.end)).key("days"), statistics.days);
  json.key("nodes").integer(statistics.nodes).key("faults").integer(statistics.faults);
  json.key("nodes_hit").integer(statistics.nodes_hit).key("kinds").begin_object();
  for (const auto& [kind, count] : statistics.kinds) json.key(kind).integer(count);
  write_figure(json.end_object().key("rate_per_1000_node_days"), statistics.rate_per_1000_node_days);
  write_figure(json.key("node_mtbf_hours"), statistics.node_mtbf_hours);
  write_figure(json.key("fleet_mtbf_hours"), statistics.fleet_mtbf_hours);
  json.key("most_at_one_instant").integer(statistics.most_at_one_instant);
  json.key("most_on_one_node").integer(statistics.most_on_one_node);
  write_figure(json.key("gaps"), statistics.gaps);
  write_figure(json.key("repairs"), statistics.repairs);
  write_figure(json.key("downtime"), statistics.downtime);
  write_each_figure(json.key("repeats"), statistics.repeats);
  write_each_figure(json.key("later_faults"), statistics.later_faults);
  json.end_object();
}

void write_json(JsonWriter& json, const FitCheck& check) {
  json.begin_object().key("middle").string(format_time(check.middle));
  json.key("first_half_faults").integer(check.first_half_faults);
  write_figures(json, {{"node_mtbf_hours", check.process.node_mtbf_seconds / 3600},
                       {"mean_repair_hours", check.process.mean_repair_seconds / 3600}});
  write_figure(json.key("faults"), check.faults);
  write_figure(json.key("mean_down"), check.mean_down);
  write_figure(json.key("peak_down"), check.peak_down);
  json.end_object();
}

}  // namespace backstay::planning
