#include "diagnose/gpu_bus.h"

#include <algorithm>
#include <array>
#include <map>
#include <set>
#include <unordered_set>

#include "base/text.h"

namespace backstay {
namespace {

// In the order of Channel.
constexpr std::array<std::string_view, 3> kWitnessNames{"kernel", "bmc", "pcie"};

bool names_gpu(const Burst& burst) {
  return burst.glyph->name.starts_with("gpu.") && burst.glyph->category != Category::kNvlink;
}

// The kernel starts a device's message with its driver: "nvidia 0000:9b:00.0: PCIe Bus Error".
bool is_from_gpu_driver(const Burst& burst) {
  const auto is_named_in = [&](std::string_view text) {
    return contains(text, "nvidia " + burst.component) || contains(text, "amdgpu " + burst.component);
  };
  return burst.glyph->category == Category::kPcie &&
         (is_named_in(burst.text) || std::ranges::any_of(burst.more, is_named_in, &RecordLine::message));
}

// Plain lspci leaves out the domain only where it is 0.
PciAddress with_domain(PciAddress address) {
  address.domain = address.domain.value_or(0);
  return address;
}

Layout gpus_in(const Source& source) {
  Layout gpus;
  for (const Burst& burst : source.bursts) {
    const auto address =
        names_gpu(burst) || is_from_gpu_driver(burst) ? parse_pci_address(burst.component) : std::nullopt;
    if (address) gpus.insert(with_domain(*address));
  }
  return gpus;
}

bool says_link_failed(const Glyph& glyph) {
  return glyph.category == Category::kGpuOffBus ||
         (glyph.category == Category::kPcie &&
          (glyph.severity >= Severity::kError || glyph.name == "pcie.link_down"));
}

// A BMC or the kernel often names the bridge above a device.
bool points_at(const Burst& burst, const PciAddress& gpu, const Story& story) {
  const auto address = says_link_failed(*burst.glyph) ? parse_pci_address(burst.component) : std::nullopt;
  if (!address || same_device(*address, gpu)) return address.has_value();
  return std::ranges::any_of(story.sources, [&](const Source& source) {
    return std::ranges::any_of(source.bridges, [&](const PciBridge& bridge) {
      return same_device(bridge.address, *address) && with_domain(bridge.address).domain == gpu.domain &&
             gpu.bus >= bridge.buses.first && gpu.bus <= bridge.buses.last;
    });
  });
}

bool is_reported(const PciAddress& gpu, const Story& story) {
  return std::ranges::any_of(story.sources, [&](const Source& source) {
    return std::ranges::any_of(source.bursts,
                               [&](const Burst& burst) { return points_at(burst, gpu, story); });
  });
}

struct Peers {
  std::size_t count = 0;
  std::unordered_set<std::bitset<256>> other_buses;
};

// The GPUs that the commonest fuller layout has and this listing lacks. A few hosts of a smaller model differ
// in their other devices too; and where the fuller layout is not the rule, another log must name the GPU.
Layout missing_gpus(const Source& listing, const Story& story, const std::map<Layout, Peers>& layouts,
                    std::size_t& peers) {
  const Layout own = gpus_in(listing);
  Layout best;
  for (const auto& [layout, group] : layouts) {
    if (layout.size() <= own.size() || group.count <= peers || !std::ranges::includes(layout, own)) continue;
    Layout missing;
    std::ranges::set_difference(layout, own, std::inserter(missing, missing.end()));
    const bool is_rule =
        group.count >= 2 * layouts.at(own).count && 2 * missing.size() < layout.size() &&
        std::ranges::any_of(
            group.other_buses,
            [&](const auto& buses) { return (buses ^ listing.other_buses).count() <= 3 * missing.size(); });
    if (!is_rule) std::erase_if(missing, [&](const PciAddress& gpu) { return !is_reported(gpu, story); });
    if (missing.empty()) continue;
    best = missing;
    peers = group.count;
  }
  return best;
}

// For each channel, the last event that says that this GPU's link failed.
struct Testimony {
  std::array<const Event*, 3> by_channel{};
  bool explicit_loss = false;  // the driver itself said so
  bool listed_alive = false;

  std::size_t witnesses() const {
    return std::ranges::count_if(by_channel, [](const Event* e) { return e != nullptr; });
  }
  // What nvidia-smi or a job says of a GPU is the driver's word.
  const Event*& of(Channel channel) {
    return by_channel[static_cast<std::size_t>(channel > Channel::kPciTree ? Channel::kSystem : channel)];
  }
};

// When the driver last said that this GPU was gone; failing that, when anything last pointed at it.
std::optional<Time> time_of_loss(const PciAddress& gpu, const Story& story) {
  const Event* latest = nullptr;
  for (const Event& event : story.events) {
    if (!event.is_timed() || is_capture(event) || !points_at(*event.burst, gpu, story)) continue;
    if (latest == nullptr || event.is("gpu.off_bus") || !latest->is("gpu.off_bus")) latest = &event;
  }
  return latest != nullptr ? std::optional(latest->first) : std::nullopt;
}

Testimony hear(const PciAddress& gpu, const Story& story) {
  Testimony testimony;
  const auto loss = time_of_loss(gpu, story);
  for (const Event& event : story.events) {
    // An error on the same GPU months ago witnesses nothing.
    const bool is_later = loss && event.first > *loss + kEpisodeGap && !is_capture(event);
    if (loss && event.is_timed() && (event.last < *loss - kEpisodeGap || is_later)) continue;
    const auto note = [&](const Event& told) {
      if (!points_at(*told.burst, gpu, story)) return;
      const Event*& witness = testimony.of(told.source->channel);
      if (witness == nullptr || !is_capture(told)) witness = &event;
      testimony.explicit_loss |= told.is("gpu.off_bus");
    };
    note(event);
    std::ranges::for_each(event.echoes, note);
    testimony.listed_alive |=
        event.is("gpu.present") && may_be_same_component(event.burst->component, to_string(gpu));
  }
  return testimony;
}

// Takes the episodes that hold these events out of the list, as one.
Episode take_together(const Testimony& testimony, std::vector<Episode>& episodes) {
  Episode joined;
  std::vector<const Event*> events;
  std::ranges::copy_if(testimony.by_channel, std::back_inserter(events),
                       [](const Event* e) { return e != nullptr; });
  std::erase_if(episodes, [&](const Episode& episode) {
    if (std::ranges::find_first_of(episode.events, testimony.by_channel) == episode.events.end())
      return false;
    joined.host = episode.host;
    events.insert(events.end(), episode.events.begin(), episode.events.end());
    return true;
  });
  joined.absorb(events);
  return joined;
}

void name_witnesses(Episode& episode, Testimony testimony) {
  // A BMC may say in so many words that a GPU is gone, but name it by its slot.
  for (const Event* event : episode.events) {
    const auto note = [&](const Event& told) {
      const auto& part = told.burst->component;
      if (told.glyph().category == Category::kGpuOffBus &&
          (!parse_pci_address(part) || may_be_same_component(part, episode.component)))
        testimony.of(told.source->channel) = event;
    };
    note(*event);
    std::ranges::for_each(event->echoes, note);
  }
  episode.witnesses.clear();
  for (const Channel channel : {Channel::kBmc, Channel::kSystem, Channel::kPciTree}) {
    if (testimony.of(channel) != nullptr)
      episode.witnesses.emplace_back(kWitnessNames[static_cast<std::size_t>(channel)]);
  }
}

}  // namespace

Layout mark_absent_gpus(std::vector<Story>& stories, const Catalog& catalog) {
  std::map<Layout, Peers> layouts;
  for (const Story& story : stories) {
    for (const Source& source : story.sources) {
      if (source.channel != Channel::kPciTree) continue;
      Peers& peers = layouts[gpus_in(source)];
      ++peers.count;
      peers.other_buses.insert(source.other_buses);
    }
  }
  for (Story& story : stories) {
    for (Source& source : story.sources) {
      if (source.channel != Channel::kPciTree) continue;
      std::size_t peers = 0;
      for (const PciAddress& gpu : missing_gpus(source, story, layouts, peers)) {
        source.bursts.push_back({.glyph = catalog.find("gpu.absent"),
                                 .component = to_string(gpu),
                                 .count = 1,
                                 .line = source.last_line.number,
                                 .text = source.last_line.message,
                                 .note = fmt::format("the listing ends with no GPU at {}, which is on {}",
                                                     to_string(gpu), counted(peers, "like host"))});
      }
    }
  }
  const auto commonest =
      std::ranges::max_element(layouts, {}, [](const auto& entry) { return entry.second.count; });
  return commonest != layouts.end() ? commonest->first : Layout();
}

void join_gpu_witnesses(const Story& story, std::vector<Episode>& episodes, const Layout& usual,
                        const Catalog& catalog) {
  if (episodes.empty()) return;
  Layout gpus =
      std::ranges::count(story.sources, Channel::kPciTree, &Source::channel) == 0 ? usual : Layout();
  for (const Source& source : story.sources) gpus.merge(gpus_in(source));
  for (const PciAddress& gpu : gpus) {
    Testimony testimony = hear(gpu, story);
    const bool gone_from_tree = testimony.of(Channel::kPciTree) != nullptr;
    const bool agreed = testimony.witnesses() >= 2 && (gone_from_tree || !testimony.listed_alive);
    if (!testimony.explicit_loss && !agreed && !gone_from_tree) continue;
    const std::size_t host = episodes.front().host;
    Episode episode = take_together(testimony, episodes);
    episode.host = host;
    // A link error on the way to the GPU is how it left. An earlier leak, power fault or overheating is why,
    // and stays the lead.
    if (episode.glyph->category == Category::kPcie || episode.glyph->category == Category::kGpuOffBus ||
        (episode.glyph->role != Role::kCause && episode.glyph->category != Category::kGpuThermal)) {
      if (testimony.explicit_loss || agreed) episode.glyph = catalog.find("gpu.off_bus");
      episode.component = to_string(gpu);
      name_witnesses(episode, testimony);
    }
    episodes.push_back(episode);
  }
  for (Episode& episode : episodes) {
    if (episode.glyph->category == Category::kGpuOffBus && episode.witnesses.empty())
      name_witnesses(episode, {});
  }
}

}  // namespace backstay
