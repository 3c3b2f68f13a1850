#include "diagnose/glyph_list.h"

#include <algorithm>
#include <deque>
#include <map>
#include <tuple>
#include <unordered_map>

#include "base/shape.h"
#include "diagnose/classify.h"
#include "diagnose/read_sources.h"
#include "logs/host_names.h"
#include "logs/stamps.h"
#include "logs/templates.h"

namespace backstay {
namespace {

class ListingSink final : public LogSink {
 public:
  explicit ListingSink(const Catalog& catalog) : catalog_(catalog) {}

  void begin(const Origin& origin) override {
    origins_.push_back(origin);
    warnings_.begin(origin);
    first_row_ = list_.rows.size();
  }

  void add(const Record& record) override {
    const std::uint32_t shape = intern(record.message);
    const auto match = classify(catalog_, record, candidates_[shape]);
    GlyphList::Row row{.stream = stream_of(record),
                       .line = record.line.number,
                       .time = record.true_time.value_or(record.time),
                       .glyph = match ? match->glyph : nullptr,
                       .clock = record.true_time ? Clock::kExact : record.clock,
                       .cleared = match ? match->cleared : record.cleared};
    Stream& stream = streams_[row.stream];
    if (record.clock == Clock::kNoYear) stream.last = std::max(stream.last, record.time);
    if (record.true_time && record.channel == Channel::kSystem) stream.boot = *record.true_time - record.time;
    std::string storage;
    row.template_id = record.sensor.empty() ? shape : intern(full_message(record, storage));
    if (record.lines.empty()) list_.rows.push_back(row);
    for (const RecordLine& line : record.lines) {
      row.line = line.number;
      row.template_id = intern(line.message);
      list_.rows.push_back(row);
    }
  }

  void warn(std::string message) override { warnings_.add(message); }

  void end() override {
    std::ranges::stable_sort(std::span(list_.rows).subspan(first_row_), {}, &GlyphList::Row::line);
    stream_index_.clear();
  }

  GlyphList finish(const FromLocal& from_local) {
    const std::vector<std::string_view> shapes(shapes_.begin(), shapes_.end());
    const Templates mined = mine_templates(shapes);
    for (const auto& text : mined.texts) list_.templates.push_back(display_template(text));
    for (GlyphList::Row& row : list_.rows) {
      row.template_id = mined.of_shape[row.template_id];
      complete_time(row, from_local);
    }
    std::vector<NamedSource> named;
    named.reserve(streams_.size());
    for (const Stream& stream : streams_)
      named.push_back({stream.host, stream.origin->path, stream.origin->root_bytes});
    const auto hosts = resolve_hosts(named, {});
    for (std::size_t i = 0; i < hosts.size(); ++i)
      list_.streams.push_back({streams_[i].origin->name, hosts[i]});
    list_.warnings = warnings_.take();
    return std::move(list_);
  }

 private:
  struct Stream {
    const Origin* origin = nullptr;
    std::string host;
    Time last;                     // of the stamps with no year
    std::optional<Duration> boot;  // where a record ties uptime to the date
  };

  std::uint32_t intern(std::string_view message) {
    const auto shape = shaper_.shape(message);
    if (const auto found = shape_index_.find(shape); found != shape_index_.end()) return found->second;
    candidates_.push_back(catalog_.candidates(shape));
    return shape_index_.emplace(shapes_.emplace_back(shape), candidates_.size() - 1).first->second;
  }

  std::uint32_t stream_of(const Record& record) {
    const auto printer = record.reading != nullptr ? record.reading->values.text("printer") : "";
    const std::string host(record.host.empty() ? printer : record.host);
    const auto [entry, added] =
        stream_index_.try_emplace({host, record.channel, record.section}, streams_.size());
    if (added) streams_.push_back({&origins_.back(), host});
    return entry->second;
  }

  void complete_time(GlyphList::Row& row, const FromLocal& from_local) const {
    const Stream& stream = streams_[row.stream];
    if (row.clock == Clock::kNoYear)
      row.time = add_years(row.time, years_past_file(stream.last, stream.origin->modified));
    if (from_local && (row.clock == Clock::kNoYear || row.clock == Clock::kNoZone))
      row.time = from_local(row.time);
    if (row.clock == Clock::kUptime && stream.boot) {
      row.time += *stream.boot;
      row.clock = Clock::kExact;
    }
  }

  const Catalog& catalog_;
  Shaper shaper_;
  std::deque<std::string> shapes_;
  std::vector<Catalog::Candidates> candidates_;
  std::unordered_map<std::string_view, std::uint32_t> shape_index_;
  std::deque<Origin> origins_;
  std::vector<Stream> streams_;
  std::map<std::tuple<std::string, Channel, std::uint32_t>, std::uint32_t>
      stream_index_;  // of the current file
  std::size_t first_row_ = 0;
  WarningList warnings_;
  GlyphList list_;
};

}  // namespace

Result<GlyphList> list_glyphs(const std::vector<std::string>& paths, const Catalog& catalog,
                              const FromLocal& from_local) {
  const auto inputs = find_inputs(paths);
  if (!inputs) return fail(inputs.error());
  ListingSink sink(catalog);
  InputReader reader(sink);
  for (const Origin& file : inputs->files) reader.read(file);
  GlyphList list = sink.finish(from_local);
  list.warnings.insert(list.warnings.begin(), inputs->warnings.begin(), inputs->warnings.end());
  if (list.rows.empty()) return fail(nothing_to_read(paths, list.warnings));
  return list;
}

}  // namespace backstay
