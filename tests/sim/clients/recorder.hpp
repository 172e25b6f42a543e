#pragma once

#include "tests/sim/clients/caller.hpp"
#include "tests/sim/clients/commands.hpp"

namespace picket::sim {

inline constexpr uint16_t kFirstProxyPort = 50'001;

/// Sends operations, and writes their outcomes into their groups' histories. It holds a proxy to
/// its promise that a client sees a failover only as a pause.
class Recorder {
 public:
  enum class Form : uint8_t { Plain, Transaction, Script };
  using Done = std::function<void(const Operation&)>;

  Recorder(World& world, const Config& config) : world_(world), config_(config) {}

  /// `caller` must be one for the group's database. A Plain operation has one command. `done` is
  /// called once it is answered or refused.
  Operation& send(Caller& caller, Group& group, Form form, std::vector<Words> commands,
                  Done done = {});
  /// Ends the writes of unknown outcome that no node can still receive.
  void end_lost_writes();
  /// Ends all of them. Call it once no request has been on its way for a while.
  void end_unknown_writes();

  [[nodiscard]] uint64_t acknowledged_writes() const { return acknowledged_writes_; }

 private:
  struct Doubt {
    Group* group;
    Operation* operation;
    std::weak_ptr<const void> callee;
  };

  Words as_script(const Group& group, const std::vector<Words>& commands);
  void take_reply(Operation& operation, Form form, const resp::Value& reply);
  void check_proxy_error(const Operation& operation, std::string_view error);
  void end(Group& group, Operation& operation, bool writes);

  World& world_;
  const Config& config_;
  std::vector<Doubt> doubts_;
  uint64_t acknowledged_writes_ = 0;
};

}  // namespace picket::sim
