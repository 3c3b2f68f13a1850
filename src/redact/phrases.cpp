#include <algorithm>
#include <string>

#include "base/text.h"
#include "catalog/pattern.h"
#include "redact/mentions.h"

namespace backstay {
namespace {

using Kind = Mention::Kind;

struct Phrase {
  std::string_view hint;  // a line without this is not tried
  Kind kind;
  std::string_view expression;  // NAME or HOSTS stands for what is mentioned
};

constexpr Phrase kPhrases[] = {
    // Jobs
    {"NCCL ", Kind::kHost, R"(NAME:\d+:\d+ \[\d+\] )"},
    {"<", Kind::kMaybeHost, R"(NAME<\d+>)"},
    {" Pid ", Kind::kHost, R"( Pid +\d+ on +NAME device)"},
    {"node '", Kind::kHost, R"(node 'NAME_\d+_\d+')"},
    {": task", Kind::kHost, R"(srun: (?:error: )?HOSTS: tasks? \d)"},
    {" ON ", Kind::kHost, R"((?:JOB|STEP) \S+ ON NAME)"},
    {":Sid=", Kind::kHost, R"(AllocNode:Sid=NAME:\d)"},
    {"controller ", Kind::kHost, R"([Ss]lurm controller NAME:\d)"},
    {"slurmstepd-", Kind::kHost, R"(slurmstepd-NAME:)"},
    {"ode", Kind::kMaybeHost, R"(\b[Nn]odes? ['"]?HOSTS)"},
    {"ost ", Kind::kMaybeHost, R"(\b[Hh]ost ['"]?NAME)"},
    {"[", Kind::kMaybeHost, R"(^(?:\S+ )?\[NAME:\d{4,}(?::\d+)?\] )"},
    {"://", Kind::kMaybeHost, R"(://(?:[^\s/@]*@)?NAME)"},
    {"pod", Kind::kHost, R"(\bpods?/NAME)"},
    {"ip-", Kind::kHost, R"(\b(?P<name>ip-\d+-\d+-\d+-\d+))"},
    // Hosts
    {"ostname ", Kind::kHost, R"((?:Hostname set to|Set hostname to) <NAME>)"},
    {"Linux ", Kind::kHost, R"((?:^|: +)Linux NAME \d+\.\d+\.\d+\S* #)"},
    {":", Kind::kMaybeHost, R"(\S [A-Z][a-z]{2} +\d+ \d\d:\d\d:\d\d (?:\w+@)?NAME[/ ])"},
    {"ssh: ", Kind::kHost, R"(ssh: (?:connect to host|Could not resolve hostname) NAME)"},
    {"@", Kind::kHost, R"(\w@NAME: Permission denied \()"},
    {"nfs: ", Kind::kHost, R"(nfs: server NAME )"},
    {"@", Kind::kHost, R"(\w@NAME(?::[~/]| [~/\w]+\][$#]))"},
    // The fabric
    {"HCA-", Kind::kHost, R"(NAME HCA-\d)"},
    {" mlx", Kind::kHost, R"((?:["'(]|CA: ) *NAME (?:mlx\d|hfi1)_\d+ *["'):])"},
    {"MF0;", Kind::kHost, R"(MF0;NAME)"},
    {"Switch", Kind::kHost, R"(Switch:? 0x[0-9a-f]+ +NAME:\s*$)"},
    {"CA: ", Kind::kHost, R"(^CA: NAME:\s*$)"},
    {"Errors for ", Kind::kHost, R"(Errors for (?:0x[0-9a-f]+ )?"NAME")"},
    {"==", Kind::kHost, R"(\] +"NAME")"},
    {"# \"", Kind::kHost, R"(# "NAME")"},
    {"0x", Kind::kMaybeHost, R"(0x[0-9a-f]{16}\S* +(?:\d+ )?['"(]NAME['")])"},
    {"0x", Kind::kMaybeHost, R"([x?R)( -] 'NAME')"},
    {"of node:", Kind::kHost, R"(of node: ?NAME(?: \S+)?\s*$)"},
    {"0x", Kind::kGuid, R"((?i:guid|errors for)\W{1,3}(?P<name>0x[0-9a-fA-F]{5,16})\b)"},
    {"0x", Kind::kGuid,
     R"((?i:\bswitch|\bport|\bnode|\bca|link info)\W{1,3}(?P<name>0x[0-9a-fA-F]{12,16})\b)"},
    {"0x", Kind::kGuid, R"(\b(?P<name>0x[0-9a-f]{16})(?: +\d+ +\d+\[| +\d+x | ".*" +\d+ +\d+\[| \( '))"},
    {"\"", Kind::kGuid, R"("[SHR]-(?P<name>[0-9a-f]{16})\b)"},
    {"](", Kind::kGuid, R"(\]\((?P<name>[0-9a-f]{12,16})\))"},
    {"Initiated from", Kind::kGuid, R"((?:node|port) (?P<name>[0-9a-f]{16}))"},
    // Users
    {"/home", Kind::kUser, R"(/homes?\d*/(?:[a-z]/|\d+/)?NAME)"},
    {"/u/", Kind::kUser, R"((?:^|[\s"'=:(])/u/NAME)"},
    {"Account=", Kind::kUser, R"(\bAccount=NAME)"},
    {"uid=", Kind::kUser, R"(\buid=NAME, ?(?i:ou|cn|dc|o)=)"},
    {"dc=", Kind::kUser, R"(\bdc=NAME, ?dc=)"},
    {"DC=", Kind::kUser, R"(\bDC=NAME, ?DC=)"},
    {"@", Kind::kUser, R"(NAME@\S+: Permission denied)"},
    {"sers/", Kind::kUser, R"(/[Uu]sers/NAME)"},
    {"torchinductor_", Kind::kUser, R"(torchinductor_NAME)"},
    {" for ", Kind::kUser,
     R"((?:(?:Accepted|Failed|Postponed) \S+|attempts exceeded) for (?:invalid user )?(?:\w+\\+)?NAME from )"},
    {"ser ", Kind::kUser, R"([Aa]ccess denied for user NAME)"},
    {"User ", Kind::kUser, R"(\bUser NAME (?:from \S+ )?not allowed because)"},
    {"id=", Kind::kUser, R"(\be?[ug]id=\d+\(NAME\))"},
    {"ser ", Kind::kUser,
     R"((?:session \w+ for|password changed for|[Ii]nvalid|authenticating|Disconnected from|closed by) user NAME)"},
    {"ser ", Kind::kUser, R"((?:[Ss]ession \S+ of [Uu]ser|User Slice of) NAME)"},
    {"ser ", Kind::kUser, R"(\b[Uu]ser (?:ID )?['"]NAME['"])"},
    {"ser ", Kind::kUser, R"(\b[Uu]ser NAME (?:has |was )?logged )"},
    {"log", Kind::kUser, R"((?:logged in using|log(?:in|out):|session for) NAME(?:,| - | from ))"},
    {"(uid=", Kind::kUser, R"(NAME\(uid=)"},
    {" : ", Kind::kUser, R"(NAME : (?:TTY=|PWD=|HOST=|\S+ incorrect password|user NOT|command not))"},
    {") ", Kind::kUser, R"(\(NAME\) (?:CMD|CMDOUT|CMDEND|RELOAD|LIST|REPLACE|MAIL|BEGIN EDIT|END EDIT)\b)"},
    {"(to ", Kind::kUser, R"(\(to NAME\) \S+ on )"},
    {"(to ", Kind::kUser, R"(\(to \S+\) NAME on )"},
    {"@", Kind::kUser, R"(NAME@(?:\d{4}-\d\d-\d\dT|[\w.-]+(?::[~/]| [~/\w]+\][$#])|\d+\.\d+\.\d+\.\d+\b))"},
    // Others
    {"erial ", Kind::kSerial, R"([Ss]erial (?:[Nn]umber|[Nn]o\.?) (?:is )?NAME)"},
    {"name=\"", Kind::kSerial, R"(name="\w*(?:Serial|AssetTag)\w*" value="NAME")"},
    {"name=\"", Kind::kHost, R"(name="HostName" value="NAME")"},
    // For hosts and users that are named like words
    {":", Kind::kPlace, R"(^(?:[^:]{0,40}\d:\d\d:\d\d\S*(?: \d{4})?) NAME \S)"},
    {": ", Kind::kPlace, R"(^HOSTS: +(?:[\[<{]|[A-Z][a-z]{2} [ \d]\d |\d))"},
    {"", Kind::kPlace, R"(^HOSTS\s*$)"},
    {"/", Kind::kPlace, R"(/(?:scratch|work|u)/NAME)"},
    {"@", Kind::kPlace, R"(@NAME)"},
};

std::string with_group(std::string_view expression) {
  std::string text(expression);
  const auto put = [&](std::string_view word, std::string_view group) {
    if (const auto at = text.find(word); at != std::string::npos) text.replace(at, word.size(), group);
  };
  put("NAME", R"((?P<name>\w(?:[\w.-]*\w)?))");
  put("HOSTS", R"((?P<name>\w(?:[\w.,-]*(?:\w|\[[\d,-]+\]))*))");
  return text;
}

const std::vector<Pattern>& patterns() {
  static const auto all = [] {
    std::vector<Pattern> made;
    for (const Phrase& phrase : kPhrases) made.emplace_back(with_group(phrase.expression));
    return made;
  }();
  return all;
}

void find_all(const Phrase& phrase, const Pattern& pattern, std::string_view line, Mentions& found) {
  while (contains(line, phrase.hint)) {
    const auto captures = pattern.capture(line);
    if (!captures || captures->empty()) return;
    const auto text = captures->front().text;
    found.push_back({phrase.kind, text});
    if (phrase.expression.starts_with('^')) return;
    line.remove_prefix(text.end() - line.begin());
  }
}

}  // namespace

void find_in_phrases(std::string_view line, bool with_places, Mentions& found) {
  for (std::size_t i = 0; i < std::size(kPhrases); ++i) {
    if (with_places || kPhrases[i].kind != Kind::kPlace) find_all(kPhrases[i], patterns()[i], line, found);
  }
}

}  // namespace backstay
