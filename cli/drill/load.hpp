#pragma once

#include <list>
#include <optional>
#include <string>
#include <vector>

#include "cli/drill/caller.hpp"
#include "cli/drill/history.hpp"

namespace picket::cli {

/// When the clients of one server had a write acknowledged.
struct Lane {
  std::string name;
  std::vector<Instant> acknowledged;
};

/// Checked traffic on one shard, from a thread of its own. Clients use the proxy, as applications
/// do, and one more clings to each node, as a client does that has not heard of a failover.
class Load {
 public:
  struct Options {
    std::optional<Address> proxy;
    std::vector<Address> nodes;
    std::optional<Address> stranded_proxy;  ///< Will be cut off, so its errors do not count.
    std::string password;
    std::string prefix;                 ///< Of every key. Its hash tag picks the shard.
    std::vector<std::string> accounts;  ///< Keys on several shards, for transfers; or none.
  };

  explicit Load(Options options);
  ~Load();

  /// Writes acknowledged so far in the lane that the outage is measured in.
  size_t progress();
  void stop();

  // After stop():

  /// The first is the one that counts: the proxy's, or without a proxy all nodes' together.
  [[nodiscard]] const std::vector<Lane>& lanes() const { return lanes_; }
  /// Compares the history with what `server` holds.
  [[nodiscard]] Result<DrillFindings> judge(const Address& server) const;
  [[nodiscard]] Status delete_keys(const Address& server) const;
  [[nodiscard]] const std::string& first_proxy_error() const { return first_proxy_error_; }

 private:
  class Client;

  [[nodiscard]] std::string list_key() const { return options_.prefix + "list"; }
  [[nodiscard]] std::string lock_key(int64_t lock) const;

  const Options options_;
  const Instant started_;
  History history_;
  std::vector<Lane> lanes_;
  std::string first_proxy_error_;
  int64_t next_entry_ = 0;
  int64_t last_lock_ = 0;
  std::list<Client> clients_;
  LoopThread thread_;
};

}  // namespace picket::cli
