#include <algorithm>
#include <array>

#include "base/shape.h"
#include "base/unicode.h"
#include "catalog/explain.h"
#include "correlate/inventory.h"
#include "diagnose/diagnose.h"
#include "diagnose/html_report.h"
#include "diagnose/views.h"
#include "formats/json.h"
#include "formats/yaml.h"
#include "fuzz/parts.h"
#include "logs/flight_ranks.h"
#include "logs/header.h"
#include "logs/host_names.h"
#include "logs/job_paths.h"
#include "logs/syslog_form.h"
#include "logs/templates.h"

namespace backstay {
namespace {

constexpr std::string_view kNextFile = "%%\n";

std::string write_input(std::string_view name, std::string_view bytes) {
  static const TemporaryFolder folder = TemporaryFolder::create().value();
  const std::string path = fmt::format("{}/{}", folder.path(), name);
  require(write_file(path, bytes).has_value(), "the input can be written");
  return path;
}

// The example of each built-in rule, a dozen to a seed.
std::vector<std::string> examples(std::string_view files, std::string (*prefix)(std::size_t)) {
  constexpr std::size_t kLines = 12;
  std::vector<std::string> seeds;
  std::size_t count = 0;
  const FileList catalog = list_files("catalog").value();
  for (const auto& path : catalog.paths) {
    if (!path.starts_with(files)) continue;
    const Yaml file = parse_yaml(read_file(path).value(), path).value();
    for (const Yaml& rule : file.find("rules")->items) {
      if (count % kLines == 0) seeds.emplace_back();
      seeds.back() += prefix(count++) + rule.find("match")->text + '\n';
    }
  }
  return seeds;
}

void check_views(const Diagnosis& diagnosis) {
  require(parse_json(to_json(diagnosis)).has_value(), "the diagnosis is JSON");
  Page page({});
  write_report(page, diagnosis, true);
  require(is_utf8(page.text()) && !contains(page.text(), "\x1b"), "the report is printable");
  require(!contains(to_html(diagnosis), "<fuzz"), "text stays text in HTML");
}

}  // namespace

void fuzz_diagnose(std::string_view bytes) {
  constexpr std::array kNames{"n1/rank_0.log", "n1/rank_1.log", "n2/rank_2.log",
                              "n2/rank_3.log", "slurm-7.out",   "n3/syslog"};
  std::vector<std::string_view> files;
  for (Scanner s{bytes}; !s.rest.empty(); s.skip(kNextFile)) files.push_back(s.take(s.rest.find(kNextFile)));
  DiagnoseRequest request;
  for (std::size_t i = 0; i < std::min(files.size(), kNames.size()); ++i)
    request.paths.push_back(write_input(files.size() == 1 ? "slurm-7.out" : kNames.at(i), files[i]));
  if (const auto diagnosis = diagnose(request, fuzz_catalog())) check_views(*diagnosis);
}

void fuzz_inventory(std::string_view bytes) {
  const auto inventory = read_inventory({write_input("inventory", bytes)}, {"n1", "n2"});
  require(inventory || contains(inventory.error().message, "inventory"), "an error names the file");
}

// The quick way of reading a header, learnt from one line, must agree with the general one on the next.
void fuzz_header(std::string_view bytes) {
  SyslogForm form;
  std::string_view host;
  for (const auto line : split(bytes, '\n')) {
    Header quick;
    Header general;
    const bool has_header = parse_header(line, host, general);
    if (form.parse(line, quick)) {
      require(has_header && quick.message == general.message && quick.host == general.host &&
                  quick.stamp.time == general.stamp.time,
              "both ways read a header alike");
    } else if (has_header) {
      form.learn(line, general);
      host = general.host;
    }
  }
}

void fuzz_stamp(std::string_view bytes) {
  for (const auto line : split(bytes, '\n')) {
    for (const auto scan : {scan_iso_stamp, scan_named_month_stamp}) {
      Scanner s{line};
      const auto stamp = scan(s);
      require(stamp.has_value() == (s.rest.size() < line.size()), "a scanner moves only if it finds a stamp");
      if (stamp)
        require(!format_time(with_year(stamp->time, std::nullopt, stamp->time)).empty(),
                "a stamp can be shown");
    }
  }
}

void fuzz_path(std::string_view bytes) {
  std::vector<NamedSource> sources;
  for (const auto path : split(bytes, '\n')) {
    read_job_path(path);
    ranks_in_path(path);
    sources.push_back({.path = path, .root_bytes = path.find('/') + 1});
  }
  require(resolve_hosts(sources, {"n1"}).size() == sources.size(), "each source gets an answer");
}

void fuzz_templates(std::string_view bytes) {
  std::vector<std::string> shapes;
  for (const auto line : split(bytes, '\n')) shapes.push_back(shape_of(line));
  std::vector<std::string_view> views(shapes.begin(), shapes.end());
  const Templates mined = mine_templates(views);
  for (const auto id : mined.of_shape) require(id < mined.texts.size(), "each shape has a template");
  std::ranges::reverse(views);
  require(mine_templates(views).texts == mined.texts, "the order of shapes does not matter");
}

void fuzz_explain(std::string_view bytes) {
  const auto lines = split(bytes, '\n');
  for (const auto query : std::span(lines).first(std::min<std::size_t>(lines.size(), 2))) {
    if (const auto match = explain(fuzz_catalog(), query))
      require(parse_json(explanation_json(query, *match)).has_value(), "an explanation is JSON");
  }
}

std::vector<std::string> rule_seeds() {
  return examples("catalog/rules_", [](std::size_t i) {
    return fmt::format("2026-03-03T10:00:{:02}Z n{} kernel: ", i % 60, i % 3);
  });
}

std::vector<std::string> job_seeds() {
  return examples("catalog/rules_job",
                  [](std::size_t i) { return fmt::format("{}: [rank{}]: ", i % 4 / 2, i % 4); });
}

std::vector<std::string> flight_seeds() {
  std::vector<std::string> seeds;
  for (const auto* job : {"lagging-json", "mismatch"}) {
    const FileList dumps = list_files(fmt::format("tests/data/flight-recorder/{}", job)).value();
    seeds.emplace_back();
    for (const auto& path : dumps.paths) seeds.back() += read_file(path).value() + std::string(kNextFile);
  }
  return seeds;
}

}  // namespace backstay
