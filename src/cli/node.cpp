#include "cli/node.h"

#include "base/hosts.h"
#include "base/text.h"
#include "base/unicode.h"
#include "cli/controller_access.h"
#include "cli/option_values.h"
#include "controller/node_client.h"
#include "controller/node_remarks.h"
#include "controller/node_views.h"
#include "os/durable_file.h"
#include "os/file_status.h"
#include "os/machine.h"

namespace backstay {
namespace {

using fleet::ControllerClient;
using Verb = fleet::Order::Verb;

constexpr Option kNodesOption{
    .name = "NODES", .help = "Names or host lists, such as n[001-004]", .count = Option::Count::kAtLeastOne};
constexpr Option kReasonOption{.name = "--reason", .value = "TEXT", .help = "Why, for the audit"};

std::string indented(const Json& document) {
  JsonWriter json;
  fleet::write_parsed(document, json);
  return json.finish();
}

// The document as JSON, or else the page.
int print(const Json& document, const Page& page, const Arguments& arguments, const Console& console) {
  console.out(arguments.has(kJsonOption.name) ? indented(document) : page.text());
  return 0;
}

Result<int> list(ControllerClient& client, const Arguments& arguments, const Console& console) {
  const bool json = arguments.has(kJsonOption.name);
  if (json && arguments.has("--csv")) return fail("give --json or --csv, not both");
  const auto names = hosts_of(arguments, kNodesOption.name);
  if (!names) return fail(names.error());
  const auto nodes = fleet::fetch_nodes(
      client, {*names, join(arguments.all("--only"), ","), join(arguments.all("--label"), ",")});
  if (!nodes) return fail(nodes.error());
  if (json || arguments.has("--csv")) {
    console.out(json ? indented(*nodes) : fleet::nodes_csv(*nodes));
    return 0;
  }
  const auto status = fleet::fetch(client, "/api/v1/status", "backstay.status/1");
  if (!status) return fail(status.error());
  Page page(console.out_terminal);
  fleet::write_status(*status, page);
  fleet::write_node_list(*nodes, arguments.has("--all"), page);
  if ((*nodes)["nodes"].items.empty())
    page.paragraph((*status)["capacity"]["nodes"].text == "0"
                       ? "No node is known yet. Start `backstay agent --controller URL` on each."
                       : "No node matches.");
  console.out(page.text());
  return 0;
}

Result<int> save_bundle(ControllerClient& client, const std::string& name, const Arguments& arguments,
                        const Console& console) {
  const std::string path = arguments.one("--bundle");
  const auto is_file = [&] { return path != "-" && modified_time(path).has_value(); };
  if (is_file()) return fail("{} is there already; move it away, or name another file", path);
  const auto saved = client.get("/api/v1/nodes/" + name + "/bundle").and_then([&](const std::string& bytes) {
    return write_durably(path, bytes);
  });
  if (!saved) return fail(saved.error());
  if (!is_file()) return 0;
  JsonWriter json;
  json.begin_object().key("schema").string("backstay.saved-bundle/1").key("node").string(name);
  console.out(arguments.has(kJsonOption.name)
                  ? json.key("path").string(path).end_object().finish()
                  : fmt::format("Saved the bundle of {} as {}.\n", name, printable(path)));
  return 0;
}

Result<int> show(ControllerClient& client, const Arguments& arguments, const Console& console) {
  const std::string name = arguments.one("NODE");
  if (!is_host_name(name))
    return fail("\"{}\" is not the name of one node; 'backstay node list' takes several", name);
  if (arguments.has("--bundle")) return save_bundle(client, name, arguments, console);
  const auto node = fleet::fetch(client, "/api/v1/nodes/" + name, "backstay.node/1");
  if (!node) return fail(node.error());
  Page page(console.out_terminal);
  fleet::write_node(*node, page);
  return print(*node, page, arguments, console);
}

Result<int> incidents(ControllerClient& client, const Arguments& arguments, const Console& console) {
  const bool all = arguments.has("--all");
  const auto found =
      fleet::fetch(client, all ? "/api/v1/incidents" : "/api/v1/incidents?open=true", "backstay.incidents/1");
  if (!found) return fail(found.error());
  Page page(console.out_terminal);
  fleet::write_incidents(*found, page);
  if (page.text().empty())
    page.paragraph(all ? "There has been no incident." : "No incident is open; --all shows the closed ones.");
  return print(*found, page, arguments, console);
}

// A controller with tokens goes by the token's name instead.
std::string own_user_name() {
  for (const char* variable : {"SUDO_USER", "USER"}) {
    if (std::string name = environment_value(variable); !name.empty()) return name;
  }
  return fmt::format("uid {}", own_user_id());
}

template <Verb OfVerb>
Result<int> order(ControllerClient& client, const Arguments& arguments, const Console& console) {
  const auto names = hosts_of(arguments, kNodesOption.name);
  if (!names) return fail(names.error());
  const auto length = duration_of(arguments, "--for", Duration());
  if (!length) return fail(length.error());
  if (arguments.has("--end") && arguments.has("--for")) return fail("give --for or --end, not both");
  const fleet::GivenOrder given{*names,
                                {.verb = arguments.has("--end") ? Verb::kEndMaintenance : OfVerb,
                                 .by = own_user_name(),
                                 .reason = arguments.one(kReasonOption.name),
                                 .evict = arguments.has("--evict"),
                                 .length = *length}};
  const fleet::OrderRemarks remarks(client, given);
  const auto ordered = fleet::give_order(client, given);
  if (!ordered) return fail(ordered.error());
  const bool json = arguments.has(kJsonOption.name);
  if (json && (*ordered)["enforcing"].text != "true")
    console.warn("the controller only advises, so nothing will be changed in the scheduler");
  Page page(console.out_terminal);
  if (!remarks.changes_nothing()) fleet::write_ordered(*ordered, page);
  for (const std::string& remark : remarks.read(client)) {
    if (json) console.warn(remark);
    page.paragraph(remark, Style::kCaution);
  }
  return print(*ordered, page, arguments, console);
}

template <Result<int> (*Run)(ControllerClient&, const Arguments&, const Console&)>
Command verb(std::string_view name, std::string_view summary, std::vector<Option> options,
             std::string_view examples) {
  options.insert(options.end(), {kJsonOption, kControllerOption, kTokenFileOption, kCaFileOption});
  return {name, summary, std::move(options), examples,
          [](const Arguments& arguments, const Console& console) -> Result<int> {
            auto client = ControllerClient::to(controller_access(arguments));
            if (!client) return fail(client.error());
            return Run(*client, arguments, console);
          }};
}

std::vector<Command> node_verbs() {
  constexpr auto kAny = Option::Count::kAny;
  return {
      verb<list>(
          "list", "Say how the fleet is, troubled nodes first",
          {{.name = kNodesOption.name, .help = "Only these; names or host lists", .count = kAny},
           {.name = "--only",
            .value = "STATE",
            .help = "Only nodes in this state, or in one of a,b",
            .count = kAny},
           {.name = "--label", .value = "KEY=VALUE", .help = "Only nodes with this label", .count = kAny},
           {.name = "--all", .help = "Cut nothing short"},
           {.name = "--csv", .help = "Print the columns host, state, speed, busy and risk"}},
          "  backstay node list\n"
          "  backstay node list --only quarantined,needs-human --label rack=r7\n"
          "  backstay node list --csv >health.csv"),
      verb<show>("show", "Give one node's evidence and history",
                 {{.name = "NODE", .help = "Its name", .count = Option::Count::kOne},
                  {.name = "--bundle", .value = "FILE", .help = "Save its evidence for the vendor instead"}},
                 "  backstay node show n017\n"
                 "  backstay node show n017 --bundle n017.tar.gz"),
      verb<order<Verb::kQuarantine>>(
          "quarantine", "Take nodes out until they are released",
          {kNodesOption,
           kReasonOption,
           {.name = "--evict", .help = "Move their work now; otherwise it may finish"}},
          "  backstay node quarantine 'n[001-004]' --reason 'leak in rack 7' --evict"),
      verb<order<Verb::kRelease>>("release", "Put nodes back in service, without a test",
                                  {kNodesOption, kReasonOption},
                                  "  backstay node release n017 --reason 'false alarm'"),
      verb<order<Verb::kRetest>>("retest", "Test nodes once they are idle, and put back those that pass",
                                 {kNodesOption, kReasonOption},
                                 "  backstay node retest n017 --reason 'new GPU tray'"),
      verb<order<Verb::kMaintain>>(
          "maintenance", "Do nothing about nodes for a while, whatever they report",
          {kNodesOption,
           kReasonOption,
           {.name = "--for", .value = "DURATION", .help = "How long (default: 4h)"},
           {.name = "--end", .help = "End it now"}},
          "  backstay node maintenance 'n[001-016]' --for 2h --reason 'BIOS update'\n"
          "  backstay node maintenance 'n[001-016]' --end"),
      verb<order<Verb::kForget>>("forget", "Drop nodes that have left the fleet",
                                 {kNodesOption, kReasonOption}, "  backstay node forget n017"),
      verb<order<Verb::kResume>>("resume", "Close the breaker after a storm, so that action goes on",
                                 {kReasonOption}, "  backstay node resume --reason 'the switch is back'"),
      verb<incidents>("incidents", "Say what needs a person",
                      {{.name = "--all", .help = "Also the last closed ones"}}, "  backstay node incidents")};
}

}  // namespace

Command node_command() {
  return {.name = "node",
          .summary = "Ask the controller about nodes, and take them out or put them back",
          .examples =
              "  backstay node list\n"
              "  backstay node show n017\n"
              "  backstay node quarantine 'n[001-004]' --reason 'leak in rack 7'",
          .verbs = node_verbs()};
}

}  // namespace backstay
