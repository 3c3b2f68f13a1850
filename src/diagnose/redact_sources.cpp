#include "diagnose/redact_sources.h"

#include <algorithm>
#include <unordered_map>

#include "base/shape.h"
#include "base/text.h"
#include "base/words.h"
#include "diagnose/digest_fields.h"
#include "diagnose/unknown_lines.h"
#include "logs/host_names.h"
#include "logs/job_paths.h"
#include "logs/path_names.h"

namespace backstay {
namespace {

constexpr std::size_t kLastLineBytes = 256;

// Evidence is cut at a fixed length, and half a name would not be recognised.
std::string_view without_cut_word(std::string_view text) {
  if (text.size() != kLastLineBytes && text.size() != kMaxEvidenceBytes) return text;
  return text.substr(0, text.find_last_of(" \t\"=") + 1);
}

// Walks every string of a source, by the same list of members as a digest, so that none can be forgotten.
// Each pass has the same four operations; the first pass only looks.
template <typename Pass>
class Walk {
 public:
  explicit Walk(Pass pass) : pass_(std::move(pass)) {}

  void operator()(Source& source) {
    // These two are not prose, so they are kept out of the walk.
    std::string host = std::exchange(source.host, {});
    const std::string shapes = std::exchange(source.shapes, {});
    fields(source);
    pass_.host(host);
    source.host = std::move(host);
    for (UnknownLine& line : source.unknown) {
      const std::string& shape = change_shape(shapes.substr(line.shape_offset, line.shape_size));
      line.shape_hash = hash_text(shape);
      line.shape_offset = source.shapes.size();
      line.shape_size = shape.size();
      source.shapes += shape;
    }
  }

  void operator()(Inventory& inventory) {
    for (auto& host : inventory.hosts) pass_.host(host);
    for (Attribute& column : inventory.attributes) {
      for (auto& value : column.values) pass_.value(column.name, value);
    }
    for (auto& warning : inventory.warnings) this->warning(warning);
  }

  void operator()(FileSources& file) {
    for (Source& source : file.sources) (*this)(source);
    for (auto& text : file.warnings) warning(text);
    pass_.path(file.path);
    pass_.path(file.named);
    pass_.host(file.host);
  }

  // It starts with the path that it is about.
  void warning(std::string& text) {
    std::string path = text.substr(0, std::min(text.find(": "), text.size()));
    std::string rest = text.substr(path.size());
    pass_.path(path);
    pass_.text(rest);
    text = path + rest;
  }

 private:
  // A fleet has few shapes, and every host has them all.
  const std::string& change_shape(const std::string& shape) {
    const auto [entry, added] = shapes_.try_emplace(shape, shape);
    if (added) pass_.text(entry->second);
    return entry->second;
  }

  void fields(auto& all) {
    for_each_field(all, [&](unsigned /*number*/, auto& member) { visit(member); });
  }

  void visit(std::string& text) { pass_.text(text); }
  void visit(Values::Item& item) { pass_.value(item.name, item.text); }
  void visit(Fact& fact) { pass_.value(fact.name, fact.value); }
  void visit(JobContext& context) { pass_.value("job", context.job); }

  void visit(Origin& origin) {
    const auto depth = std::ranges::count(std::string_view(origin.path).substr(0, origin.root_bytes), '/');
    pass_.path(origin.path);
    pass_.path(origin.name);
    origin.root_bytes = 0;
    for (auto left = depth; left > 0; --left)
      origin.root_bytes = origin.path.find('/', origin.root_bytes) + 1;
  }

  template <typename T>
  void visit(T& member) {
    if constexpr (HasFields<T>) {
      fields(member);
    } else if constexpr (std::ranges::range<T>) {
      for (auto& item : member) visit(item);
    } else if constexpr (requires { member.has_value(); }) {
      if (member) visit(*member);
    }
  }

  Pass pass_;
  std::unordered_map<std::string, std::string> shapes_;
};

struct Learn {
  Redactor& redactor;

  void host(std::string& name) const { redactor.learn({Mention::Kind::kHost, name}); }
  void path(std::string& path) const { redactor.learn_text(path); }
  void text(std::string& text) const { redactor.learn_text(without_cut_word(text)); }
  void value(std::string_view label, std::string& value) const { redactor.learn_value(label, value); }
};

struct Replace {
  Redactor& redactor;

  void host(std::string& name) const { name = redactor.host(name); }
  void path(std::string& path) const { path = redactor.path(path); }
  void value(std::string_view label, std::string& value) const { value = redactor.value(label, value); }

  void text(std::string& text) const {
    if (text.empty()) return;
    const std::size_t most = text.size() + kMaxEvidenceBytes;  // a list of hosts is written out
    text = redactor.text(without_cut_word(text));
    if (text.size() > most) text.resize(most);
  }
};

void walk_all(auto walk, std::vector<Story>& stories, Inventory& inventory,
              std::vector<std::string>& warnings) {
  for (Story& story : stories) {
    for (Source& source : story.sources) walk(source);
  }
  walk(inventory);
  for (auto& warning : warnings) walk.warning(warning);
}

// A name such as "lm-77123.out" or "n1_rank3.log" is taken for a host's for want of a better. Its number must
// stay, and only what stands before that may be a host.
void learn_host_of(const Source& source, std::string_view host, Redactor& redactor) {
  const auto file = last_name(source.origin.path);
  const JobPath told = source.host.empty() && contains(file, host) ? read_job_path(file) : JobPath();
  if (told.job.empty() && !told.rank) return redactor.learn({Mention::Kind::kHost, host});
  const auto number = told.rank ? lower(host).rfind("rank") : host.rfind(told.job);
  if (number == std::string_view::npos) return redactor.learn({Mention::Kind::kHost, host});
  redactor.learn({Mention::Kind::kMaybeHost, host.substr(0, std::max<std::size_t>(number, 1) - 1)});
}

// With the logs of other hosts beside them, the folder that was named may turn out to be a host's.
void learn_named_folder(const FileSources& file, Redactor& redactor) {
  const bool needs_host = std::ranges::any_of(file.sources, [](const Source& source) {
    return source.host.empty() && source.channel != Channel::kJob;
  });
  if (!needs_host) return;
  const auto parts = split(file.path, '/');
  if (parts.size() > 1) redactor.learn({Mention::Kind::kHost, host_in_name(parts[parts.size() - 2])});
}

}  // namespace

void redact(std::vector<Story>& stories, Inventory& inventory, std::vector<std::string>& warnings,
            Redactor& redactor) {
  for (const Story& story : stories) {
    for (const Source& source : story.sources) learn_host_of(source, story.host, redactor);
  }
  walk_all(Walk(Learn{redactor}), stories, inventory, warnings);
  walk_all(Walk(Replace{redactor}), stories, inventory, warnings);
  for (Story& story : stories) Replace{redactor}.host(story.host);
  std::ranges::sort(stories, {}, &Story::host);
}

void learn_from(std::vector<FileSources>& files, Redactor& redactor) {
  std::vector<NamedSource> named;
  for (const FileSources& file : files) {
    for (const Source& source : file.sources)
      named.push_back({source.host, source.origin.path, source.origin.root_bytes});
  }
  const auto hosts = resolve_hosts(named, {});
  auto host = hosts.begin();
  for (const FileSources& file : files) {
    for (const Source& source : file.sources) learn_host_of(source, *host++, redactor);
  }
  Walk walk(Learn{redactor});
  for (FileSources& file : files) walk(file);
}

void redact(std::vector<FileSources>& files, Redactor& redactor) {
  learn_from(files, redactor);
  for (const FileSources& file : files) learn_named_folder(file, redactor);
  Walk walk(Replace{redactor});
  for (FileSources& file : files) walk(file);
}

}  // namespace backstay
