#pragma once

#include <cstddef>
#include <functional>

namespace backstay {

// The cores that this process may run on.
unsigned available_cores();

// Calls work(index, worker) for each index below `count`, on at most `threads` threads that are numbered from
// 0.
void for_each_index(std::size_t count, unsigned threads,
                    const std::function<void(std::size_t, unsigned)>& work);

}  // namespace backstay
