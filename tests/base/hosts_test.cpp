#include "base/hosts.h"

#include "base/pci.h"
#include "base/text.h"
#include "support/support.h"

namespace backstay {
namespace {

using namespace testing;

TEST(HostList, KeepsZeroPaddingAndExpandsEachBracket) {
  EXPECT_THAT(*expand_host_list("n[008-010],login"), ElementsAre("n008", "n009", "n010", "login"));
  EXPECT_THAT(*expand_host_list("r[1,3]n[1-2]"), ElementsAre("r1n1", "r1n2", "r3n1", "r3n2"));
}

TEST(HostList, RefusesWhatIsNotOne) {
  for (const auto* text : {"", "n[3-1]", "n[1", "a b", "n[0-99999999999]", "n[a]"})
    EXPECT_FALSE(expand_host_list(text)) << text;
}

TEST(HostList, CompressesToAListThatExpandsToTheSameHosts) {
  const std::vector<std::string> hosts{"login", "n8", "n9", "n10", "n12", "n001", "n002", "x1-ib"};
  const auto list = join(compress_host_list(hosts), ",");
  EXPECT_EQ(list, "login,n[8-10,12,001-002],x1-ib");
  EXPECT_THAT(*expand_host_list(list), UnorderedElementsAreArray(hosts));
}

TEST(SameHost, IgnoresCaseAndAMissingDomainButNotADifferentOne) {
  EXPECT_TRUE(same_host("N1", "n1.example.com"));
  EXPECT_FALSE(same_host("n1.east", "n1.west"));
  EXPECT_FALSE(same_host("n1", "n10"));
  EXPECT_FALSE(same_host("10.0.0.1", "10.0.0.2"));
}

TEST(PciAddress, ComparesSpellingsAsNumbers) {
  const auto kernel = *parse_pci_address("0000:9b:00.0");
  for (const auto* text : {"PCI:0000:9b:00", "9b:00.1", "00000000:9B:00.0"})
    EXPECT_TRUE(same_device(kernel, *parse_pci_address(text))) << text;
  EXPECT_FALSE(same_device(kernel, *parse_pci_address("0001:9b:00.0")));
  for (const auto* text : {"", "10:00:01", "9b:20.0", "DIMM A1"})
    EXPECT_FALSE(parse_pci_address(text)) << text;
}

}  // namespace
}  // namespace backstay
