#pragma once

#include <set>
#include <vector>

#include "catalog/catalog.h"
#include "diagnose/episodes.h"

namespace backstay {

// The addresses of a host's GPUs.
using Layout = std::set<PciAddress>;

// Adds a gpu.absent burst to each lspci listing that lacks a GPU which like hosts have, and returns the
// commonest layout. Call it before the stories get their events.
Layout mark_absent_gpus(std::vector<Story>& stories, const Catalog& catalog);

// Joins what the BMC, the kernel and lspci say of one GPU into one episode, and names its witnesses. A host
// with no listing of its own is taken to have the `usual` layout.
void join_gpu_witnesses(const Story& story, std::vector<Episode>& episodes, const Layout& usual,
                        const Catalog& catalog);

}  // namespace backstay
