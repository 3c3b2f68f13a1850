#pragma once

#include <vector>

#include "catalog/catalog.h"
#include "diagnose/episodes.h"

namespace backstay {

// Adds a gpu.absent burst to each lspci listing that lacks a GPU which like hosts have. Call it before the
// stories get their events.
void mark_absent_gpus(std::vector<Story>& stories, const Catalog& catalog);

// Joins what the BMC, the kernel and lspci say of one GPU into one episode, and names its witnesses.
void join_gpu_witnesses(const Story& story, std::vector<Episode>& episodes, const Catalog& catalog);

}  // namespace backstay
