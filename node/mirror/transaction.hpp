#pragma once

#include "node/mirror/position.hpp"

namespace picket::node::mirror {

/// Steps between MULTI and EXEC. It begins and ends in database 0.
class Transaction {
 public:
  /// `last` is the mirror's own command, which must succeed. It may be empty.
  Transaction(Server& server, std::vector<Step> steps, Words last);

  void send();
  /// Reads the replies. Returns false if it did not run because of steps that the server does not
  /// know: those are gone from it then, and it can be sent again.
  Result<bool> finish(Omissions& omissions);

 private:
  struct Queued {
    Step step;
    bool is_own = false;
  };

  Status refusal(const Queued& queued, std::string_view error) const;

  Server& server_;
  std::vector<Queued> queue_;
};

}  // namespace picket::node::mirror
