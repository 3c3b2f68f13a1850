#pragma once

#include "base/seconds.h"
#include "checkpoint/inventory_views.h"
#include "formats/json_writer.h"
#include "replica/records.h"

namespace backstay::replica {

inline std::string to_the_second(Time time) {
  return format_time(std::chrono::floor<std::chrono::seconds>(time));
}

inline std::string brief(Duration duration) {
  return duration < std::chrono::seconds(60) ? fmt::format("{:.1f}s", in_seconds(duration))
                                             : format_duration(duration);
}

inline void add_copy(JsonWriter& json, std::string_view key, const std::optional<Copy>& copy) {
  if (!copy) {
    json.key(key).null();
    return;
  }
  json.key(key).begin_object().key("name").string(copy->name);
  json.key("generation").integer(copy->id.generation);
  ckpt::add_count(json, "step", copy->step);
  json.key("written")
      .string(format_time(copy->written))
      .key("bytes")
      .integer(copy->size_bytes())
      .end_object();
}

}  // namespace backstay::replica
