#include "base/text.h"
#include "base/unicode.h"
#include "chaos/report.h"
#include "chaos/report_words.h"

namespace backstay::chaos {
namespace {

void show_chain_link(Page& page, const LinkResult& link) {
  page.field(link_name(link.link),
             trim(fmt::format("{} {}", name_of_link_state(link.state), link_timing(link))),
             style_of_link(link.state));
  page.field("", link.what);
  if (!link.detail.empty()) page.quote(link.detail, 3);
}

// Not wrapped, so that a rule can be copied.
std::string indented_block(std::string_view text) {
  std::string block;
  for (const auto line : split(trim_right(text), '\n')) block += fmt::format("    {}\n", printable(line));
  return block;
}

std::string titled_block(std::string_view title, Style style, std::string_view text, Terminal terminal) {
  Page page(terminal);
  page.blank_line();
  page.paragraph(title, style);
  return page.text() + (text.empty() ? "" : indented_block(text));
}

}  // namespace

std::string outcome_text(const Outcome& outcome, Terminal terminal) {
  Page page(terminal);
  page.paragraph(report_headline(outcome), style_of_verdict(outcome.verdict));
  for (const ReportFact& fact : report_facts(outcome)) page.field(fact.label, fact.text, fact.style);
  if (!outcome.links.empty()) page.blank_line();
  for (const LinkResult& link : outcome.links) show_chain_link(page, link);
  std::string text = page.text();
  if (const auto& spot = outcome.blind_spot)
    text += titled_block("Blind spot. " + spot->says, Style::kCaution, spot->rule, terminal);
  if (outcome.verdict != Outcome::Verdict::kPassed && !outcome.timeline.job_output.empty())
    text += titled_block("The job's last lines:", Style::kBold, outcome.timeline.job_output, terminal);
  return text + titled_block(report_footer(outcome), Style::kFaint, "", terminal);
}

}  // namespace backstay::chaos
