#include "catalog/catalog.h"

#include "base/shape.h"
#include "catalog/bmc_messages.h"
#include "catalog/component.h"
#include "catalog/load.h"
#include "catalog/sensor_events.h"
#include "catalog/word_index.h"

namespace backstay {
namespace {

// Such an id is shared by events of every kind, so the text may tell more.
bool is_vague(const Match& match) {
  return match.glyph->name == "generic" || match.glyph->name == "sensor.threshold";
}

// A loose pattern finds the fault's name in the notice of its end as well: "has recovered from IERR".
bool tells_of_recovery(std::string_view text) {
  static const Pattern recovery(R"((?i)recovered from|deassert|\b(?:restored|resolved|cleared)\b)");
  return recovery.occurs_in(text);
}

}  // namespace

class Catalog::Contents {
 public:
  explicit Contents(Definitions definitions)
      : glyphs(std::move(definitions.glyphs)),
        bmc_messages(glyphs),
        rules_(std::move(definitions.rules)),
        nvidia_codes_(glyphs),
        sensor_events_(glyphs) {
    for (std::uint32_t i = 0; i < rules_.size(); ++i) {
      if (rules_[i].scope == Rule::Scope::kAny) host_words.add(i, rules_[i].words);
      const bool is_never_a_bmcs =
          rules_[i].scope == Rule::Scope::kAny && rules_[i].glyph->subject != Subject::kHost;
      if (rules_[i].decoder == Rule::Decoder::kBmc || is_never_a_bmcs) continue;
      (rules_[i].scope == Rule::Scope::kBmcLast ? bmc_last_words_ : bmc_words_).add(i, rules_[i].words);
    }
  }

  std::vector<std::string_view> examples() const {
    std::vector<std::string_view> lines;
    lines.reserve(rules_.size());
    for (const Rule& rule : rules_) lines.emplace_back(rule.example);
    return lines;
  }

  std::optional<Match> match_host(const Message& message, const Candidates& candidates) const {
    for (const std::uint32_t index : candidates) {
      if (auto match = apply_to_host_line(rules_[index], message.text)) return match;
    }
    if (message.id.empty()) return std::nullopt;
    auto match = bmc_messages.by_id(message.id);
    if (!match) return match;
    match->component = component_in(message.text);
    if (message.id.starts_with("lspci.")) match->code.clear();  // the reader's own word, which no log shows
    return match;
  }

  std::optional<Match> match_bmc(const Message& message) const {
    const std::string text = message.sensor.empty() ? std::string(message.text)
                                                    : fmt::format("{} | {}", message.sensor, message.text);
    auto match = identify(message, text);
    if (match && match->component.empty()) match->component = component_in(text);
    return match;
  }

  const Glyphs glyphs;
  const BmcMessages bmc_messages;
  WordIndex host_words;

 private:
  std::optional<Match> apply_to_host_line(const Rule& rule, std::string_view text) const {
    if (rule.decoder != Rule::Decoder::kBmc) return rule.apply(text, glyphs, nvidia_codes_);
    const auto entry = rule.forwarded_entry(text);
    return entry ? match_bmc(*entry) : std::nullopt;
  }

  std::optional<Match> last_resort(std::string_view shape, std::string_view text) const {
    auto match = first_match(bmc_last_words_.find(shape), text);
    if (match && tells_of_recovery(text)) match->cleared = true;
    return match;
  }

  std::optional<Match> first_match(const Candidates& candidates, std::string_view text) const {
    for (const std::uint32_t index : candidates) {
      if (auto match = rules_[index].apply(text, glyphs, nvidia_codes_)) return match;
    }
    return std::nullopt;
  }

  // From the surest evidence to the weakest. Rules come before ids because one id can cover several states.
  std::optional<Match> identify(const Message& message, std::string_view text) const {
    const std::string shape = shape_of(text);
    auto known = bmc_messages.by_id(message.id);
    auto match = first_match(bmc_words_.find(shape), text);
    if (!match && known && !is_vague(*known)) return known;
    if (!match) match = bmc_messages.by_ipmi_wording(message.sensor, message.text);
    if (!match && !known) match = bmc_messages.by_key_terms(message.text);
    if (match && !known && is_vague(*match)) known.swap(match);
    if (!match) match = sensor_events_.match(text);
    if (!match) match = last_resort(shape, text);
    if (!match || !known) return match ? match : known;
    if (match->code.empty()) match->code = known->code;
    if (is_vague(*known) && known->cleared) match->cleared = true;
    return match;
  }

  const std::vector<Rule> rules_;
  const NvidiaCodes nvidia_codes_;
  const SensorEvents sensor_events_;
  WordIndex bmc_words_;
  WordIndex bmc_last_words_;
};

Result<Catalog> Catalog::load(const std::vector<std::string>& user_folders) {
  auto definitions = load_definitions(user_folders);
  if (!definitions) return fail(definitions.error());
  return Catalog(std::make_shared<const Contents>(std::move(*definitions)));
}

Catalog::Candidates Catalog::candidates(std::string_view shape) const {
  return contents_->host_words.find(shape);
}

bool Catalog::may_ask_for(std::string_view text) const { return contents_->host_words.may_use(text); }

std::optional<Match> Catalog::match(const Message& message, const Candidates& candidates) const {
  auto match = message.from_bmc ? contents_->match_bmc(message) : contents_->match_host(message, candidates);
  if (match && message.cleared) match->cleared = true;
  return match;
}

std::optional<Match> Catalog::match(const Message& message) const {
  return match(message, candidates(shape_of(message.text)));
}

const Glyph* Catalog::find(std::string_view name) const {
  const auto found = glyphs().find(name);
  return found == glyphs().end() ? nullptr : &found->second;
}

const Glyphs& Catalog::glyphs() const { return contents_->glyphs; }

std::vector<std::string_view> Catalog::message_ids() const { return contents_->bmc_messages.ids(); }

std::vector<std::string_view> Catalog::examples() const { return contents_->examples(); }

}  // namespace backstay
