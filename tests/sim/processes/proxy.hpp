#pragma once

#include "proxy/relay/host.hpp"
#include "proxy/relay/tally.hpp"
#include "tests/sim/machine/loop.hpp"
#include "tests/sim/processes/server.hpp"

namespace picket::sim {

/// The shipped Relay, as the one thread of a proxy on a simulated machine.
class Proxy final : public Server, private proxy::Host {
 public:
  Proxy(Site& site, uint16_t own_port);
  ~Proxy();

  /// The figures of its INFO, while it is up.
  [[nodiscard]] proxy::Tally tally() const;
  /// While it is up.
  [[nodiscard]] proxy::Relay& relay();

 private:
  struct Life;

  void boot() override;
  void on_stop_signal() override;
  void clear_away() override;

  [[nodiscard]] Instant now() const override { return loop_.now(); }
  [[nodiscard]] Duration unix_time() const override { return loop_.unix_time(); }
  [[nodiscard]] std::string_view process_id() const override { return id_; }
  [[nodiscard]] std::string describe_process(std::string_view) const override { return {}; }
  Status save_settings(const Settings&) override { return fail("ERR there is no config file"); }
  void ask_sentinels(topology::Request request, Duration patience, OnReply done) override;
  void wake() override;
  std::unique_ptr<proxy::Wire> connect(const Address& address, Duration delay,
                                       proxy::Wire::Handler& handler) override;
  void on_every_relay(std::function<void(proxy::Relay&)> task, std::function<void()> done) override;

  Loop loop_{world_, site_.network, *this, {}};
  std::string id_;
  bool flush_posted_ = false;
  std::unique_ptr<Life> life_;
};

}  // namespace picket::sim
