#include "diagnose/diagnose.h"

#include <algorithm>
#include <set>

#include "diagnose/analysis.h"
#include "diagnose/calendar.h"
#include "diagnose/digest_merge.h"
#include "diagnose/measured.h"
#include "diagnose/redact_sources.h"
#include "diagnose/secret_columns.h"
#include "logs/host_names.h"
#include "redact/key_store.h"

namespace backstay {
namespace {

Result<Inventory> load_inventory(const std::vector<std::string>& paths, const std::vector<Source>& sources) {
  if (paths.empty()) return Inventory();
  std::vector<NamedSource> named;
  named.reserve(sources.size());
  for (const Source& source : sources)
    named.push_back({source.host, source.origin.path, source.origin.root_bytes});
  auto hosts = resolve_hosts(named, {});
  std::ranges::sort(hosts);
  hosts.erase(std::ranges::unique(hosts).begin(), hosts.end());
  std::erase(hosts, "");
  return read_inventory(paths, hosts);
}

// A job's output and a scheduler's log are no one host's, and need no such name.
void warn_of_nameless(const Story& story, std::vector<std::string>& warnings) {
  std::set<std::string_view> about_others;
  for (const Source& source : story.sources) {
    if (source.channel == Channel::kJob || !source.remarks.empty()) about_others.insert(source.origin.path);
  }
  const auto nameless = std::ranges::find_if(story.sources, [&](const Source& source) {
    return !about_others.contains(source.origin.path) || std::ranges::any_of(source.bursts, &Burst::is_fault);
  });
  if (nameless == story.sources.end()) return;
  const std::string& path = nameless->origin.path;
  const bool is_table = path.ends_with(".csv") || path.ends_with(".tsv");
  warnings.push_back(fmt::format(
      "{}: no host is named by the records or the path; {}put the file in a folder named after its host",
      path, is_table ? "if it is an inventory, give it with --inventory (unpacked); else " : ""));
}

void cite_within(const std::string& folder, Sources& read) {
  const std::string root = folder + '/';
  for (std::string& warning : read.warnings) {
    if (warning.starts_with(root)) warning.erase(0, root.size());
  }
  for (Source& source : read.sources) {
    Origin& origin = source.origin;
    if (!origin.path.starts_with(root)) continue;
    origin.name = origin.path.erase(0, root.size());
    origin.root_bytes = 0;
  }
}

void redact_with(const KeyStore& keys, std::vector<Story>& stories, Inventory& inventory,
                 std::vector<std::string>& warnings) {
  const auto redactor = keys.make_redactor();
  redact(stories, inventory, warnings, *redactor);
  // The error itself would put a path of this site into the report.
  if (!keys.save(redactor->originals()))
    warnings.emplace_back("these pseudonyms cannot be mapped back: the key's folder cannot be written");
}

}  // namespace

Result<Diagnosis> diagnose(const DiagnoseRequest& request, const Catalog& catalog) {
  // A mistyped inventory should not cost a long read to find out.
  const auto inventory_files = find_inputs(request.inventories);
  if (!inventory_files) return fail(inventory_files.error());
  auto inputs = find_inputs(request.paths);
  if (!inputs) return fail(inputs.error());
  leave_out(*inventory_files, *inputs);
  if (request.redact_with) request.redact_with->leave_out_of(*inputs);

  Files files = read_files(*inputs, catalog, request.threads, request.on_progress);
  leave_out(*inventory_files, files.files);
  Sources read = merge_files(std::move(files));
  if (!request.temporary_folder.empty()) cite_within(request.temporary_folder, read);
  if (read.events == 0) return fail(nothing_to_read(request.paths, read.warnings));
  auto inventory = load_inventory(request.inventories, read.sources);
  if (!inventory) return fail(inventory.error());
  drop_secret_columns(*inventory);

  auto stories = gather_stories(std::move(read.sources), inventory->hosts);
  if (request.redact_with) redact_with(*request.redact_with, stories, *inventory, read.warnings);
  Diagnosis diagnosis{.hosts = stories.size(), .events = read.events, .warnings = std::move(read.warnings)};
  if (stories.size() > 1 && stories.front().host.empty()) {
    --diagnosis.hosts;
    warn_of_nameless(stories.front(), diagnosis.warnings);
  }
  diagnosis.warnings.insert(diagnosis.warnings.end(), inventory->warnings.begin(), inventory->warnings.end());
  const FromLocal from_local = request.from_local ? request.from_local : collected_zone(stories);
  complete_dates(stories, from_local);
  diagnosis.charts.wanted = request.charts;
  diagnosis.zone_is_given = static_cast<bool>(from_local);
  analyse(stories, *inventory, catalog, diagnosis);
  return diagnosis;
}

}  // namespace backstay
