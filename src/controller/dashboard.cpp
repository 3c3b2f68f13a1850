#include "controller/dashboard.h"

#include <algorithm>

#include "controller/dashboard_assets.h"
#include "controller/dashboard_parts.h"
#include "os/machine.h"
#include "view/html_page.h"

namespace backstay::fleet {
namespace {

using namespace dashboard;

struct PageSpec {
  std::string_view path;
  OwnPath link;
  std::string_view tab;  // empty if it has none
  Content (*make)(const Visit&);
};

// All lie in one folder and link to each other from there, so a proxy may serve them under any prefix.
constexpr std::array kPages{
    PageSpec{"/", "./", "Fleet", overview_page},
    PageSpec{"/nodes", "nodes", "Nodes", nodes_page},
    PageSpec{"/node", "node", "", node_page},
    PageSpec{"/probes", "probes", "Probes", probes_page},
    PageSpec{"/history", "history", "History", history_page},
};

Html header(const Visit& visit) {
  Html tabs;
  for (const PageSpec& page : kPages) {
    Tag link("a");
    if (page.path == visit.request.path) link.set("aria-current", "page");
    if (!page.tab.empty()) tabs += link.link_to_page(page.link)(page.tab);
  }
  const Html field = Tag("input")
                         .set("type", "search")
                         .set("name", "q")
                         .set("value", visit.parameter("q"))
                         .set("aria-label", "Find nodes")
                         .set("placeholder", "Node, list or label=value")();
  return Tag("header")(Tag("a", "brand").link_to_page("./")("backstay"),
                       visit.overview.enforcing ? badge("good", "enforcing") : badge("calm", "advising"),
                       Tag("nav")(tabs),
                       Tag("form").set("role", "search").submit_to("nodes")(field, Tag("button")("Find")));
}

// On every page: these change what all the rest means.
Html troubles(const Visit& visit) {
  const Vitals& vitals = visit.overview.vitals;
  Html notices;
  if (!vitals.store_error.empty())
    notices +=
        notice("alarm", "The database cannot be written, so no report is taken and nothing new is done.",
               abridged(vitals.store_error, 600));
  if (!vitals.scheduler_error.empty())
    notices += notice("alarm", "The scheduler's nodes cannot be read, so they stay as they are.",
                      abridged(vitals.scheduler_error, 600));
  if (visit.overview.capacity.stopped) {
    notices += notice(
        "alarm", "The breaker has stopped all action.",
        Tag("span")("Many nodes failed together. ", Tag("code")("backstay node resume"), " lets it go on."));
  }
  for (const std::string& line :
       unmatched_lines(visit.overview.unknown_agents, visit.overview.agentless_nodes))
    notices += notice("caution", line + ".",
                      "A node is protected only if its agent has the scheduler's name for it.");
  if (!vitals.inventory_error.empty())
    notices += notice("caution", "The inventory cannot be read, so labels stay as they were.",
                      abridged(vitals.inventory_error, 600));
  if (!vitals.publish_error.empty())
    notices += notice("caution", "Speed classes and risks in the scheduler are out of date.",
                      abridged(vitals.publish_error, 600));
  return notices;
}

}  // namespace

std::optional<ServedResponse> dashboard_page(const ServedRequest& request, const Engine& engine,
                                             const Store& store) {
  const auto* const page = std::ranges::find(kPages, request.path, &PageSpec::path);
  if (page == kPages.end()) return std::nullopt;
  const Visit visit{request, engine, store, overview_of(engine), wall_clock()};
  const Content content = page->make(visit);
  if (!content.moved_to.empty())
    return ServedResponse{.status = 303, .headers = {{"Location", content.moved_to}}};

  Html body = header(visit);
  body += Tag("p", "notice alarm")
              .set("id", "stale")
              .set("role", "alert")(Tag("b")("The controller does not answer."), " This is from ",
                                    stamp(visit.now), " UTC.");
  body += Tag("main")(troubles(visit), content.body);
  body += Tag("footer", "faint")("As of ", stamp(visit.now), " UTC. This page only shows; ",
                                 Tag("code")("backstay node"), " gives orders.");
  const std::size_t open = visit.overview.incidents.size();
  const std::string title =
      fmt::format("{}{} · backstay", open > 0 ? fmt::format("({}) ", open) : "", content.title);
  // The rest of the policy is in the page, where this part may not stand.
  return ServedResponse{.status = content.status,
                        .content_type = "text/html; charset=utf-8",
                        .body = served_html_page(title, body, dashboard_style(), dashboard_script()),
                        .headers = {{"Content-Security-Policy", "frame-ancestors 'none'"}}};
}

}  // namespace backstay::fleet
