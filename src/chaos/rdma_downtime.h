#pragma once

#include <string>

#include "chaos/rdma_link.h"

// The ops that hold ports down, and count what that struck.
namespace backstay::chaos::rdma {

// Of all the job's ports together, both ways.
double bytes_per_second(const TrafficByPort& moved, Duration over);
// "The job's ports moved 400 Gb/s before and 200 Gb/s without mlx5_1: 50% less."
std::string cost_text(double before_per_second, double during_per_second, std::string_view device);

// They read the facts "links", "ports" (the job's), "busy" and "rate" (before).
Op flap_op(const Fault& fault, const Facts& facts);
Op lose_op(const Fault& fault, const Facts& facts);
Op bring_up_op(const Facts& facts);
std::vector<OpKind> downtime_ops();

}  // namespace backstay::chaos::rdma
