#include "topology/hwloc_xml.h"

#include <map>
#include <pugixml.hpp>

#include "base/text.h"
#include "topology/layout_sources.h"
#include "topology/source_text.h"

namespace backstay::topology {
namespace {

constexpr std::size_t kMostXmlBytes = 64 << 20;
constexpr std::size_t kDeepestObject = 100;

// Up to version 2 the type is a number. Since then it is a set of bits.
void read_device_type(HwlocObject& object, unsigned type, bool as_bits) {
  object.is_network = as_bits ? (type & 16U) != 0 : type == 2;
  object.is_rdma = as_bits ? (type & 32U) != 0 : type == 3;
  object.is_coprocessor = as_bits ? (type & 8U) != 0 : type == 5;
}

HwlocObject read_object(pugi::xml_node element, unsigned version) {
  const auto text = [&](const char* name) { return std::string(element.attribute(name).value()); };
  HwlocObject object{.type = text("type"), .name = text("name"), .pci_address = text("pci_busid")};
  if (const auto index = parse_u64(text("os_index")); index && *index < kMostCpus) object.os_index = *index;
  // "0302 [10de:1db8] [10de:131d] a1"
  if (const auto pci = lower(text("pci_type")); pci.size() >= 10) {
    object.pci_class = pci.substr(0, 4);
    object.pci_vendor = pci.substr(6, 4);
  }
  object.is_host_bridge = text("bridge_type").starts_with("0-");
  if (object.type == "OSDev")
    read_device_type(object, element.attribute("osdev_type").as_uint(), version >= 3);
  return object;
}

// Long lists are cut into several elements.
std::vector<std::string_view> words_in(pugi::xml_node parent, const char* name) {
  std::vector<std::string_view> words;
  for (const auto element : parent.children(name)) {
    for (const auto word : split(element.child_value(), ' ')) {
      if (!trim(word).empty()) words.push_back(trim(word));
    }
  }
  return words;
}

struct MachineReader {
  std::string_view text;
  const std::string& path;
  unsigned version = 1;
  HwlocMachine machine;
  std::map<std::string, std::size_t, std::less<>> by_id;

  tl::unexpected<Error> refuse(pugi::xml_node element, std::string_view cause) const {
    return fail("{}:{}: {}", path, line_at(text, static_cast<std::size_t>(element.offset_debug())), cause);
  }

  Result<void> add(pugi::xml_node element, std::size_t parent, std::size_t depth) {
    if (depth > kDeepestObject) return refuse(element, "objects are nested too deep");
    const std::size_t place = machine.objects.size();
    HwlocObject& object = machine.objects.emplace_back(read_object(element, version));
    object.parent = parent;
    object.depth = depth;
    if ((object.type == "PU" || object.type == "NUMANode") && !object.os_index)
      return refuse(element, fmt::format("a {} has no valid os_index", object.type));
    const std::string id = element.attribute("gp_index").value();
    by_id[id.empty() ? replace_all(element.attribute("id").value(), "obj", "") : id] = place;
    for (const auto child : element.children("object")) {
      if (auto added = add(child, place, depth + 1); !added) return added;
    }
    return {};
  }

  Result<void> add_links(pugi::xml_node matrix) {
    std::vector<std::size_t> ends;
    for (const auto word : words_in(matrix, "indexes")) {
      const auto found = by_id.find(word.substr(word.find(':') + 1));  // "OSDev:802", or "802"
      if (found == by_id.end()) return refuse(matrix, fmt::format("no object is {}", excerpt(word)));
      ends.push_back(found->second);
    }
    if (ends.size() > kMostDevices) return refuse(matrix, "the matrix of links is too large");
    const auto values = words_in(matrix, "u64values");
    if (values.size() != ends.size() * ends.size())
      return refuse(matrix, "the matrix of links is not square");
    for (std::size_t i = 0; i < values.size(); ++i) {
      if (parse_u64(values[i]) > 0U) machine.links.emplace_back(ends[i / ends.size()], ends[i % ends.size()]);
    }
    return {};
  }
};

}  // namespace

Result<HwlocMachine> parse_hwloc_xml(std::string_view text, const std::string& path) {
  if (text.size() > kMostXmlBytes) return fail("{}: is too large to describe one node", path);
  pugi::xml_document document;
  const auto parsed =
      document.load_buffer(text.data(), text.size(), pugi::parse_default, pugi::encoding_utf8);
  if (!parsed) {
    return fail("{}:{}: not valid XML: {}", path, line_at(text, static_cast<std::size_t>(parsed.offset)),
                parsed.description());
  }
  const auto root = document.child("topology");
  if (!root.child("object"))
    return fail("{}: is XML, but not hwloc's; write that with `lstopo --of xml`", path);
  MachineReader reader{.text = text, .path = path, .version = root.attribute("version").as_uint(1)};
  if (const auto added = reader.add(root.child("object"), 0, 0); !added) return fail(added.error());
  for (const auto element : root.children()) {
    const std::string_view name = element.attribute("name").value();
    if (name != "NVLinkBandwidth" && name != "XGMIBandwidth") continue;
    if (const auto added = reader.add_links(element); !added) return fail(added.error());
  }
  return std::move(reader.machine);
}

}  // namespace backstay::topology
