#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "common/base/result.hpp"
#include "common/runtime/event_loop.hpp"

namespace picket::runtime {

using IpAddresses = std::vector<std::string>;

/// At least one address of `host`, from the system's resolver. Blocks.
Result<IpAddresses> resolve(const std::string& host);

/// Replaces the names that this process may need in a hurry. Each is looked up in the background
/// when it is new or its number has changed, and its last answer stands in whenever the name server
/// is slow or away. That answer may be stale, so list only peers that prove who they are. Any
/// thread.
void anticipate_names(const std::map<std::string, uint64_t>& names);

/// Looks up one name at a time, each on a thread of its own, so that a slow name delays no other.
/// The loop's thread.
class Resolver {
 public:
  using Done = std::function<void(Result<IpAddresses>)>;

  explicit Resolver(EventLoop& loop) : loop_(loop), patience_(loop) {}
  ~Resolver() { cancel(); }

  /// Calls back later, unless it is started anew, cancelled or destroyed first.
  void look_up(const std::string& host, Done done);
  void cancel();

 private:
  struct Query;
  void finish(Result<IpAddresses> answer);

  EventLoop& loop_;
  Timer patience_;
  std::shared_ptr<Query> query_;
  Done done_;
};

}  // namespace picket::runtime
