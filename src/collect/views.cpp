#include "collect/views.h"

#include "formats/json_writer.h"

namespace backstay {

std::string to_json(const Collection& collection, const std::string& path) {
  JsonWriter json;
  json.begin_object().key("schema").string("backstay.collection/1").key("bundle").string(path);
  json.key("hosts").begin_array();
  for (const auto& [host, note] : collection.notes) {
    json.begin_object().key("host").string(host).key("reached").begin_object();
    for (const HostNote::Entry& entry : note.entries) {
      if (entry.kind == "reach") json.key(entry.name).string(entry.value);
    }
    json.end_object().end_object();
  }
  return json.end_array().key("warnings").strings(collection.gaps).end_object().finish();
}

void write_report(Page& page, const Collection& collection, const std::string& path) {
  std::map<std::pair<std::string, std::string>, std::vector<std::string>> hosts_by_outcome;
  for (const auto& [host, note] : collection.notes) {
    for (const HostNote::Entry& entry : note.entries) {
      if (entry.kind == "reach") hosts_by_outcome[{entry.name, entry.value}].push_back(host);
    }
  }
  std::vector<std::vector<std::string>> rows{{"By", "Outcome", "Count", "Hosts"}};
  for (const auto& [outcome, hosts] : hosts_by_outcome)
    rows.push_back({outcome.first, outcome.second, with_commas(hosts.size()), host_list(hosts)});
  if (rows.size() > 1) {
    page.table(rows);
    page.blank_line();
  }
  page.paragraph("Wrote " + path + (collection.got_something ? "" : ", which holds no logs"), Style::kBold);
  if (collection.got_something) page.paragraph("Next: backstay diagnose " + path);
}

}  // namespace backstay
