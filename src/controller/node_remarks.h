#pragma once

#include <string>
#include <vector>

#include "controller/node_client.h"

namespace backstay::fleet {

// What an order does that its answer does not say. It is read from the nodes before and after the order, and
// a node that cannot be read gets no remark.
class OrderRemarks {
 public:
  // Before the order is given.
  OrderRemarks(ControllerClient& client, const GivenOrder& given);

  bool changes_nothing() const { return idle_.size() == all_ && all_ > 0; }
  // After it. Each is a sentence.
  std::vector<std::string> read(ControllerClient& client) const;

 private:
  Order::Verb verb_;
  std::size_t all_;
  std::vector<std::string> idle_;  // the nodes for which it changes nothing
  std::vector<std::string> released_;
  std::vector<std::string> cleared_;  // in service already, so a release only clears their risk
};

}  // namespace backstay::fleet
