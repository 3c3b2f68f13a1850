#pragma once

#include <random>

#include "catalog/value_reader.h"
#include "chaos/experiment.h"

namespace backstay::chaos {

// What the readers of an experiment's parts share. What is absent leaves its default.
class ExperimentReader : public ValueReader {
 public:
  explicit ExperimentReader(const ExperimentSetting& setting)
      : ValueReader(setting.file), setting_(setting), dice_(setting.seed) {}

  const ExperimentSetting& setting() const { return setting_; }
  // Notes any other key, and any missing one. The place of a mistake in one comes before those in its values.
  void keys(const Yaml& map, const std::vector<std::string_view>& known,
            const std::vector<std::string_view>& required = {}, std::string_view remedy = "");
  // The index of the only one of `choices` that the map has.
  std::optional<std::size_t> one_of(const Yaml& map, const std::vector<std::string_view>& choices);

  std::string text(const Yaml& map, std::string_view key);
  std::string path(const Yaml& map, std::string_view key);
  std::vector<std::string> command(const Yaml& map, std::string_view key);
  bool flag(const Yaml& map, std::string_view key);
  std::size_t count(const Yaml& map, std::string_view key);
  std::optional<double> number(const Yaml& map, std::string_view key, std::string_view unit = "");
  // Above zero, and with a unit.
  std::optional<Duration> length(const Yaml& map, std::string_view key);
  std::size_t choice(const Yaml& map, std::string_view key, std::span<const std::string_view> names);

  std::string absolute(const std::string& path) const;
  // An index below `size`, by the seed.
  std::size_t draw(std::size_t size);
  bool has_drawn() const { return has_drawn_; }
  // At that key's value, or else at the map.
  void refuse_key(const Yaml& map, std::string_view key, std::string_view message);

 private:
  const ExperimentSetting& setting_;
  std::mt19937_64 dice_;
  bool has_drawn_ = false;
};

// Replaces "${NAME}" in every scalar below `value`. `node` is empty while it is not yet known.
void expand_variables(ExperimentReader& reader, Yaml& value, const std::string& node);

// These read a part into the experiment. Each may rely on those before it.
void read_target_node(ExperimentReader& reader, Yaml fault, Experiment& experiment);
void read_prometheus(ExperimentReader& reader, const Yaml& value, Experiment& experiment);
void read_steady_state(ExperimentReader& reader, const Yaml& map, Experiment& experiment);
void read_fault_part(ExperimentReader& reader, const Yaml& map, Experiment& experiment);
void read_expectations(ExperimentReader& reader, const Yaml& list, Experiment& experiment);
void read_safety(ExperimentReader& reader, const Yaml& map, Experiment& experiment);
void read_placement_rule(ExperimentReader& reader, const Yaml& value, Experiment& experiment);

// `also` are the keys of the map that are not the measure's.
Measure read_measure(ExperimentReader& reader, const Yaml& map, std::vector<std::string_view> also,
                     const Experiment& experiment);
Bounds read_bounds(ExperimentReader& reader, const Yaml& map, std::string_view low, std::string_view high);
void require_prometheus(ExperimentReader& reader, const Yaml& map, const Experiment& experiment);

}  // namespace backstay::chaos
