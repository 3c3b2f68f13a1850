// The labelled incidents of tests/data/cases, as they are and as they might as well have been collected.

#include <algorithm>
#include <filesystem>
#include <map>
#include <random>

#include "base/text.h"
#include "logs/path_names.h"
#include "support/logs.h"

namespace backstay {
namespace {

using Files = std::map<std::string, std::string>;

struct Case {
  Files files;
  Json expected;
  std::string host;  // that is expected
};

Case load(const std::string& folder) {
  Case loaded{.expected = parse_json(read_file(folder + "/expected.json").value()).value()};
  loaded.host = loaded.expected["host"].text;
  const FileList list = list_files(folder + "/logs").value();
  for (const auto& path : list.paths) loaded.files[path.substr(folder.size() + 6)] = read_file(path).value();
  return loaded;
}

void expect_right(const Case& tried) {
  const Scratch scratch;
  for (const auto& [name, text] : tried.files) scratch.write("logs/" + name, text);
  const Json diagnosis = backstay({"diagnose", scratch.path("logs"), "--json"}).json();
  const auto& incidents = diagnosis["incidents"].items;
  Names categories = texts(tried.expected["also_right"]);
  categories.push_back(tried.expected["category"].text);
  EXPECT_THAT(categories, testing::Contains(incidents.empty() ? "none" : incidents.front()["category"].text));
  if (incidents.empty() || categories.back() == "none") return;
  EXPECT_EQ(incidents.front()["host"].text, tried.host);
  for (const auto* key : {"rank", "hardware"}) {
    if (tried.expected.has(key)) {
      EXPECT_EQ(incidents.front()[key].text, tried.expected[key].text) << key;
    }
  }
}

Case renamed(const Case& original, std::string_view pattern) {
  Case result = original;
  int number = 0;
  for (const auto& [file, ignored] : original.files) {
    const std::string host(host_in_path(file));
    if (host.empty()) continue;
    const std::string name = fmt::format(fmt::runtime(pattern), ++number);
    Files files;
    for (const auto& [path, text] : result.files)
      files[replace_all(path, host, name)] = replace_all(text, host, name);
    result.files = std::move(files);
    result.host = replace_all(result.host, host, name);
  }
  return result;
}

// As pdsh gathers them, or as tail does.
Case merged(const Case& original, bool with_prefixes, bool backwards) {
  std::vector<std::pair<std::string, std::string>> files(original.files.begin(), original.files.end());
  if (backwards) std::ranges::reverse(files);
  std::string all;
  for (const auto& [path, text] : files) {
    const auto host = with_prefixes ? host_in_path(path) : "";
    if (!with_prefixes) all += fmt::format("==> {} <==\n", path);
    for (const auto line : split(trim_right(text), '\n'))
      all += fmt::format("{}{}{}\n", host, host.empty() ? "" : ": ", line);
  }
  return {{{"all.log", all}}, original.expected, original.host};
}

Case with_noise(Case noisy, unsigned seed) {
  constexpr std::string_view kNoise[] = {
      "[   12.345678] audit: type=1400 audit(1.1:2): apparmor=\"STATUS\" operation=\"profile_load\"",
      "Setting OMP_NUM_THREADS environment variable for each process to be 1 in default",
      "/opt/env/lib/python3.11/site-packages/torch/amp.py:295: FutureWarning: autocast is deprecated.",
      "  warnings.warn(",
      "2025-03-03 10:00:00 INFO heartbeat ok",
      "Loading checkpoint shards: 100%|##########| 4/4 [00:03<00:00,  1.20it/s]"};
  std::mt19937 random(seed);
  for (auto& [path, text] : noisy.files) {
    std::string mixed;
    for (const auto line : split(trim_right(text), '\n')) {
      mixed += fmt::format("{}\n", line);
      if (random() % 3 == 0) mixed += fmt::format("{}\n", kNoise[random() % std::size(kNoise)]);
    }
    text = mixed;
  }
  return noisy;
}

Names cases_in(const std::string& folder) {
  Names folders;
  for (const auto& entry : std::filesystem::directory_iterator(folder)) {
    if (entry.is_directory()) folders.push_back(entry.path());
  }
  std::ranges::sort(folders);
  return folders;
}

class Cases : public testing::Test {
 protected:
  template <typename Change>
  static void expect_all_right(const std::string& folder, Change change) {
    const Names folders = cases_in(folder);
    ASSERT_GE(folders.size(), 27);
    for (const auto& name : folders) {
      SCOPED_TRACE(name);
      expect_right(change(load(name)));
    }
  }

  const std::string core_ = "tests/data/cases";
};

TEST_F(Cases, AreRightAsTheyAre) { expect_all_right(core_, std::identity()); }

TEST_F(Cases, AreRightWithTheirHostsRenamed) {
  for (const auto* pattern : {"gpu-x{}q", "nid00100{}"})
    expect_all_right(core_, [&](const Case& original) { return renamed(original, pattern); });
}

TEST_F(Cases, AreRightWithTheirFilesMergedInEitherOrder) {
  for (const int way : {0, 1, 2, 3})
    expect_all_right(core_, [&](const Case& original) { return merged(original, way % 2 == 0, way >= 2); });
}

TEST_F(Cases, AreRightWithNoiseMixedIn) {
  for (const unsigned seed : {1, 2})
    expect_all_right(core_, [&](const Case& original) { return with_noise(original, seed); });
}

TEST_F(Cases, OfEveryCategoryAreRight) { expect_all_right("tests/data/more-cases", std::identity()); }

}  // namespace
}  // namespace backstay
