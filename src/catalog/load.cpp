#include "catalog/load.h"

#include "catalog/built_in.h"
#include "catalog/rule_file.h"
#include "os/files.h"

namespace backstay {
namespace {

constexpr std::size_t kLargestFileBytes = 16U << 20;

struct Layer {
  std::vector<RuleFile> files;
  RuleFile::Patterns patterns = RuleFile::Patterns::kTry;
};

bool is_yaml(std::string_view name) { return name.ends_with(".yaml") || name.ends_with(".yml"); }

Result<Layer> built_in_layer() {
  Layer layer{.patterns = RuleFile::Patterns::kTrust};
  for (const auto& [name, text] : built_in_catalog_files()) {
    if (!is_yaml(name)) continue;
    auto file = RuleFile::parse_built_in(std::string(name), text);
    if (!file) return fail(file.error());
    layer.files.push_back(std::move(*file));
  }
  return layer;
}

Result<Layer> user_layer(const std::string& folder) {
  const auto listed = list_files(folder);
  if (!listed) return fail(listed.error());
  // Rules that were silently left out would change a diagnosis.
  if (!listed->warnings.empty()) return fail(Error{listed->warnings.front()});
  Layer layer;
  for (const std::string& path : listed->paths) {
    if (!is_yaml(path)) continue;
    auto file = read_file(path, kLargestFileBytes).and_then([&](const std::string& text) {
      return RuleFile::parse(path, text);
    });
    if (!file) return fail(file.error());
    layer.files.push_back(std::move(*file));
  }
  if (layer.files.empty()) return fail("{}: holds no .yaml file of glyphs or rules", folder);
  return layer;
}

Result<Definitions> merge(const std::vector<Layer>& layers) {
  Definitions definitions;
  for (const Layer& layer : layers) {
    for (const RuleFile& file : layer.files) {
      if (auto added = file.add_glyphs(definitions.glyphs); !added) return fail(added.error());
    }
  }
  for (auto layer = layers.rbegin(); layer != layers.rend(); ++layer) {
    for (const RuleFile& file : layer->files) {
      auto added = file.add_rules(definitions.glyphs, layer->patterns, definitions.rules);
      if (!added) return fail(added.error());
    }
  }
  return definitions;
}

}  // namespace

Result<Definitions> load_definitions(const std::vector<std::string>& user_folders) {
  std::vector<Layer> layers;
  auto built_in = built_in_layer();
  if (!built_in) return fail(built_in.error());
  layers.push_back(std::move(*built_in));
  for (const std::string& folder : user_folders) {
    auto layer = user_layer(folder);
    if (!layer) return fail(layer.error());
    layers.push_back(std::move(*layer));
  }
  return merge(layers);
}

}  // namespace backstay
