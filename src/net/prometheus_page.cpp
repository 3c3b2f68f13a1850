#include "net/prometheus_page.h"

#include <fmt/format.h>

#include <cmath>
#include <iterator>

#include "base/unicode.h"

namespace backstay {

MetricLabels MetricLabels::with(std::string_view name, std::string_view value) const {
  MetricLabels more = *this;
  if (value.empty()) return more;
  std::string& out = more.text_;
  out.append(out.empty() ? "" : ",").append(name).append("=\"");
  // One byte that is not UTF-8 makes Prometheus refuse the whole page.
  for (const char c : repair_utf8(value.substr(0, kLongestValue))) {
    if (c == '\\' || c == '"' || c == '\n') out += '\\';
    if (c == '\n') {
      out += 'n';
    } else {
      out += static_cast<unsigned char>(c) < ' ' ? ' ' : c;
    }
  }
  out += '"';
  return more;
}

void PrometheusPage::start(std::string_view name, std::string_view help) {
  started_.push_back({std::string(name), std::string(help)});
  series_.clear();
}

void PrometheusPage::add(const MetricLabels& labels, std::optional<double> value) {
  if (!value || !std::isfinite(*value) || series_.contains(labels.text())) return;
  if (series_.size() == kMostSeries) {
    ++dropped_;
    return;
  }
  const auto& [name, help] = started_.back();
  if (series_.empty()) {
    text_ += fmt::format("# HELP {0} {1}\n# TYPE {0} {2}\n", name, help,
                         name.ends_with("_total") ? "counter" : "gauge");
  }
  series_.insert(labels.text());
  text_ += name;
  if (!labels.text().empty()) text_.append("{").append(labels.text()).append("}");
  fmt::format_to(std::back_inserter(text_), " {}\n", *value);
}

}  // namespace backstay
