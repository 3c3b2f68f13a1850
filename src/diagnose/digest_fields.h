#pragma once

#include <concepts>
#include <tuple>
#include <type_traits>

#include "diagnose/read_sources.h"
#include "diagnose/source.h"

namespace backstay {

// The members of each struct that a digest stores and that redaction visits.
//
// A new member stops its binding here from compiling. Add it to the binding where the struct has it, and to
// the END of the tie: a field's number in stored digests is its place in the tie.

template <typename T, typename Struct>
concept Is = std::same_as<std::remove_const_t<T>, Struct>;

auto fields_of(Is<Origin> auto& all) {
  auto& [path, root_bytes, is_argument, modified, name] = all;
  return std::tie(path, root_bytes, is_argument, modified, name);
}

auto fields_of(Is<RecordLine> auto& all) {
  auto& [number, message] = all;
  return std::tie(number, message);
}

auto fields_of(Is<JobContext> auto& all) {
  auto& [job, attempt, task, rank, local_rank, pid] = all;
  return std::tie(job, attempt, task, rank, local_rank, pid);
}

auto fields_of(Is<Values::Item> auto& all) {
  auto& [name, text] = all;
  return std::tie(name, text);
}

auto fields_of(Is<Values> auto& all) {
  auto& [items] = all;
  return std::tie(items);
}

auto fields_of(Is<Burst> auto& all) {
  auto& [glyph, component, code, job, injected, count, first, last, true_time, uptime, quiet_since, sparse,
         line, text, more, note] = all;
  return std::tie(glyph, component, code, job, injected, count, first, last, true_time, uptime, quiet_since,
                  sparse, line, text, more, note);
}

auto fields_of(Is<Remark> auto& all) {
  auto& [glyph, component, job, values, count, clock, stamped, first, last, line, last_line, text, more] =
      all;
  return std::tie(glyph, component, job, values, count, clock, stamped, first, last, line, last_line, text,
                  more);
}

auto fields_of(Is<Sighting> auto& all) {
  auto& [time, line, text, is_housekeeping] = all;
  return std::tie(time, line, text, is_housekeeping);
}

// The hash is worked out again, since it would not compress. The template is the analysis's.
auto fields_of(Is<UnknownLine> auto& all) {
  auto& [shape_hash, shape_offset, shape_size, bursts, sightings, template_id] = all;
  return std::tie(shape_offset, shape_size, bursts, sightings);
}

auto fields_of(Is<Fact> auto& all) {
  auto& [name, value, time] = all;
  return std::tie(name, value, time);
}

auto fields_of(Is<PciAddress> auto& all) {
  auto& [domain, bus, device] = all;
  return std::tie(domain, bus, device);
}

auto fields_of(Is<BusRange> auto& all) {
  auto& [first, last] = all;
  return std::tie(first, last);
}

auto fields_of(Is<PciBridge> auto& all) {
  auto& [address, buses] = all;
  return std::tie(address, buses);
}

// The shift is the analysis's.
auto fields_of(Is<Source> auto& all) {
  auto& [origin, host, channel, clock, section, records, first, last, last_line, longest_gap, boots,
         known_error, bursts, remarks, unknown, shapes, facts, bridges, other_buses, shift] = all;
  return std::tie(origin, host, channel, clock, section, records, first, last, last_line, longest_gap, boots,
                  known_error, bursts, remarks, unknown, shapes, facts, bridges, other_buses);
}

auto fields_of(Is<Glyph> auto& all) {
  auto& [name, category, subject, role, severity, hardware, limit, stops_host, summary, action] = all;
  return std::tie(name, category, subject, role, severity, hardware, limit, stops_host, summary, action);
}

// Each source is a record of its own, so that no record grows with the fleet.
auto fields_of(Is<FileSources> auto& all) {
  auto& [path, named, named_index, named_count, part, parts, host, events, warnings, sources, from_digest] =
      all;
  return std::tie(path, named, named_index, named_count, part, parts, host, events, warnings);
}

template <typename T>
concept HasFields = requires(T& all) { fields_of(all); };

// Calls visit(number, member) for each field; numbers start at 1.
void for_each_field(HasFields auto& all, auto visit) {
  unsigned number = 0;
  std::apply([&](auto&... members) { (visit(++number, members), ...); }, fields_of(all));
}

}  // namespace backstay
