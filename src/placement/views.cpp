#include "placement/views.h"

#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "formats/json_writer.h"
#include "placement/for_schedulers.h"
#include "placement/reasons.h"

namespace backstay::placement {
namespace {

constexpr std::size_t kMostRows = 32;

void write_numbers(JsonWriter& json, std::string_view key, const std::vector<unsigned>& numbers) {
  json.key(key).begin_array();
  for (const unsigned number : numbers) json.integer(number);
  json.end_array();
}

void write_member(JsonWriter& json, const Member& member) {
  json.begin_object().key("host").string(member.host).key("leaf").string(member.leaf);
  json.key("speed").number(member.speed.value_or(NAN));
  json.key("risk").string(kRiskNames.at(static_cast<std::size_t>(member.risk)));
  write_numbers(json, "gpus", member.gpus);
  write_numbers(json, "numa_nodes", member.surroundings.numa_nodes);
  write_numbers(json, "cpus", member.surroundings.cpus);
  json.key("nics").strings(member.surroundings.nics).end_object();
}

std::vector<std::pair<std::string_view, double>> terms_of(const Cost& cost) {
  return {{"path", cost.path}, {"switches", cost.switches}, {"speed", cost.speed},
          {"risk", cost.risk}, {"numa", cost.numa},         {"fragments", cost.fragments}};
}

void write_cost(JsonWriter& json, const Cost& cost) {
  const auto rounded = [](double points) { return std::round(points * 1e6) / 1e6; };
  json.key("cost").begin_object().key("total").number(rounded(cost.total()));
  for (const auto& [name, points] : terms_of(cost)) json.key(name).number(rounded(points));
  json.end_object();
}

std::string cost_in_words(const Cost& cost) {
  std::vector<std::string> terms;
  for (const auto& [name, points] : terms_of(cost)) {
    if (std::abs(points) >= 0.05) terms.push_back(fmt::format("{} {:.1f}", name, points));
  }
  return fmt::format("{:.1f}{}{}", cost.total(), terms.empty() ? "" : ": ", join(terms, ", "));
}

// "0-3,8", as taskset takes it.
std::string ranges_of(const std::vector<unsigned>& numbers) {
  std::vector<std::string> ranges;
  for (std::size_t first = 0, last = 0; first < numbers.size(); first = ++last) {
    while (last + 1 < numbers.size() && numbers[last + 1] == numbers[last] + 1) ++last;
    ranges.push_back(std::to_string(numbers[first]) +
                     (last == first ? "" : fmt::format("-{}", numbers[last])));
  }
  return ranges.empty() ? "-" : join(ranges, ",");
}

void write_parts(Page& page, std::span<const Member> members) {
  std::vector<std::vector<std::string>> rows{{"host", "GPUs", "NUMA", "CPUs", "NICs"}};
  for (const Member& member : members.first(std::min(members.size(), kMostRows))) {
    const Surroundings& near = member.surroundings;
    rows.push_back({member.host, fmt::format("{}", fmt::join(member.gpus, ",")), ranges_of(near.numa_nodes),
                    ranges_of(near.cpus), near.nics.empty() ? "-" : join(near.nics, ",")});
  }
  page.blank_line();
  page.table(rows);
  if (members.size() > kMostRows) page.paragraph("--json gives the rest.", Style::kFaint);
}

std::string label_of(std::string topic) {
  if (topic == "numa") return "NUMA";
  topic.front() = static_cast<char>(topic.front() - 'a' + 'A');
  return topic;
}

}  // namespace

std::string to_json(const Placement& placement) {
  JsonWriter json;
  json.begin_object().key("schema").string("backstay.placement/1").key("nodes").strings(placement.hosts());
  json.key("top").string(placement.top).key("leaves").integer(placement.leaves);
  json.key("sensitivity").string(placement.is_tolerant ? "tolerant" : "sensitive");
  write_cost(json, placement.cost);
  json.key("reasons").begin_array();
  for (const Reason& reason : placement.reasons)
    json.begin_object().key("topic").string(reason.topic).key("text").string(reason.text).end_object();
  json.end_array().key("members").begin_array();
  for (const Member& member : placement.members) write_member(json, member);
  json.end_array().key("left_out").begin_array();
  for (const LeftOut& group : placement.left_out)
    json.begin_object().key("reason").string(group.reason).key("nodes").strings(group.hosts).end_object();
  return json.end_array().key("warnings").strings(placement.warnings).end_object().finish();
}

void write_placement(Page& page, const Placement& placement) {
  page.paragraph(ordered_host_list(placement.hosts()), Style::kBold);
  for (const Reason& reason : placement.reasons) page.field(label_of(reason.topic), reason.text);
  if (!placement.left_out.empty()) page.field("Left out", in_words(placement.left_out));
  page.field("Cost", cost_in_words(placement.cost), Style::kFaint);
  if (!placement.members.front().gpus.empty()) write_parts(page, placement.members);
}

}  // namespace backstay::placement
