#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_set>
#include <vector>

namespace backstay {

// The labels of one series, as they are written.
class MetricLabels {
 public:
  static constexpr std::size_t kLongestValue = 253;  // that of a name in Kubernetes

  // The value may be any bytes. An empty one is left out, since Prometheus takes it for no label.
  MetricLabels with(std::string_view name, std::string_view value) const;
  const std::string& text() const { return text_; }

 private:
  std::string text_;
};

struct MetricHead {
  std::string name;
  std::string help;
};

// Prometheus's text format, version 0.0.4.
class PrometheusPage {
 public:
  static constexpr std::size_t kMostSeries = 1000;  // of one metric

  // Starts a metric, which is a counter if its name ends in "_total" and otherwise a gauge. One that gets no
  // series is not written. `help` is one line with no backslash.
  void start(std::string_view name, std::string_view help);
  // To the metric that was started last. Does nothing without a value, or if the metric has these labels
  // already.
  void add(const MetricLabels& labels, std::optional<double> value);

  // How many series were past the limit.
  std::size_t dropped() const { return dropped_; }
  // Each that was started, with a series or not.
  const std::vector<MetricHead>& started() const { return started_; }
  std::string finish() && { return std::move(text_); }

 private:
  std::string text_;
  std::vector<MetricHead> started_;
  std::unordered_set<std::string> series_;
  std::size_t dropped_ = 0;
};

}  // namespace backstay
