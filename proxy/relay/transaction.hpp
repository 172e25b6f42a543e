#pragma once

#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "proxy/relay/commands/call.hpp"

namespace picket::proxy {

/// One client's MULTI and WATCH. Commands queue in the proxy, and EXEC sends them as one request,
/// which can be held, redirected and resumed like any other.
///
/// A watch is a version of each key, which EXEC expects. Below FeatureLevel::Transactions it lives
/// on one connection to a node instead. Where nobody can tell whether the keys have changed, after
/// a failover for instance, EXEC answers as if they had.
class Transaction {
 public:
  explicit Transaction(Client& client) : client_(client) {}

  [[nodiscard]] bool is_open() const { return open_; }
  [[nodiscard]] size_t size() const { return batch_.steps.size(); }
  /// In which the next command that is queued will run.
  [[nodiscard]] int database() const { return batch_.selected; }
  [[nodiscard]] bool writes() const { return batch_.writes; }
  [[nodiscard]] size_t bytes() const { return batch_.bytes + watched_bytes_; }

  void begin();
  /// After an error, EXEC fails.
  Status queue(const catalog::Command& command, Args args);
  void spoil() { batch_.spoilt = true; }
  Status execute();
  /// Ends the transaction, if any, and the watch.
  void discard();

  Status watch(const catalog::Command& command, Args args);
  void unwatch();

 private:
  /// The keys of a transaction or a watch. Without transactions across shards they must live
  /// together; with them, the first chooses the home.
  struct Keys {
    std::optional<uint8_t> database;
    Footprint slots;

    Status add(const Routes& routes, uint8_t in_database, Footprint footprint);
  };
  /// A queued command: one that the node runs, or else one that the proxy does.
  struct Step {
    const catalog::Command* local = nullptr;
    SharedArgs words;
    bool is_hidden = false;  ///< The client has not sent it, and gets no reply.
  };
  struct Batch {
    void add_command(std::string request);

    std::vector<Step> steps;
    /// The serials of the scripts that `loads` loads ahead of the transaction.
    std::set<uint64_t> scripts;
    std::string loads;
    /// In pieces, since moving a large transaction as it grows would hold other clients up.
    std::vector<std::string> commands;
    uint32_t command_count = 0;
    size_t bytes = 0;
    uint8_t selected = 0;        ///< The database, after the SELECTs queued so far.
    uint8_t selected_there = 0;  ///< The same for the commands that the node gets.
    Keys keys;
    bool writes = false;
    bool spoilt = false;
    bool spans_shards = false;
  };
  struct Watch {
    std::shared_ptr<Link> link;
    uint64_t connection = 0;
    Keys keys;
  };

  Status add_step(const catalog::Command& command, Args args);
  Status add_keys(const catalog::Command& command, Args args);
  void place(const catalog::Command& command, Args args);
  [[nodiscard]] std::string expectations() const;
  void watch_versions(Args keys);
  void add_forwarded(const catalog::Command& command, Args args);
  static void bind(Request& request, const Watch& watch);
  Status splice(const std::vector<Step>& steps, std::string_view reply, resp::Writer& out);

  Client& client_;
  bool open_ = false;
  Batch batch_;
  Watch watch_;
  /// By database and key.
  std::map<std::pair<uint8_t, std::string>, std::string> versions_;
  size_t watched_bytes_ = 0;
};

}  // namespace picket::proxy
