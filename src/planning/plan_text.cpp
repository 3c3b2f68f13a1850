#include "base/text.h"
#include "planning/plan_views.h"
#include "planning/plan_words.h"

namespace backstay::planning {
namespace {

void heading(Page& page, std::string_view text) {
  page.blank_line();
  page.paragraph(text, Style::kBold);
}

void show_answers(Page& page, const std::vector<Answer>& said) {
  for (const Answer& answer : said) page.field(answer.topic, answer.text);
}

void show_history(Page& page, const Plan& plan) {
  heading(page, "The history");
  show(page, plan.inputs.history->statistics);
  show_answers(page, history_answers(plan));
  if (!plan.history->halves) return;
  page.blank_line();
  show(page, plan.history->halves->fit);
}

std::string defaults_in_brief(const PlanInputs& inputs) {
  std::string text = "Assumed, since you did not say:";
  for (const Defaulted& input : inputs.defaulted) text += fmt::format(" {}={}", input.option, input.value);
  return text + ".";
}

std::string assumptions_in_brief(const Assumptions& assumed) {
  std::string text = "Assumed for the tiers, and unmeasured:";
  for (std::size_t i = 0; i < kAssumptions.size(); ++i) {
    const auto& [value, given] = assumed.stated[i];
    text += fmt::format(" {}={}{}", kAssumptions[i].key, value, given ? " (yours)" : "");
  }
  return text + ". 'backstay plan --help' says what each means, and --assume KEY=VALUE changes one.";
}

}  // namespace

void show(Page& page, const Plan& plan) {
  page.paragraph(job_title(plan), Style::kBold);
  show_answers(page, answers(plan));
  heading(page, "Tiers");
  page.paragraph(tiers_preface(plan));
  page.blank_line();
  page.table(tier_rows(plan));
  page.blank_line();
  page.paragraph(tiers_key(plan), Style::kFaint);
  if (plan.history) show_history(page, plan);
  page.blank_line();
  if (!plan.inputs.defaulted.empty()) page.paragraph(defaults_in_brief(plan.inputs), Style::kFaint);
  page.paragraph(assumptions_in_brief(plan.inputs.assumed), Style::kFaint);
}

}  // namespace backstay::planning
