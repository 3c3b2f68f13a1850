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
  if (!plan.inputs.defaulted.empty()) {
    heading(page, "Assumed, since you did not say");
    page.table(default_rows(plan));
  }
  heading(page, "Assumed for the tiers; change one with --assume KEY=VALUE");
  page.table(assumption_rows(plan));
}

}  // namespace backstay::planning
