#include "sentinel/server/run.hpp"

#include <csignal>

#include "common/base/log.hpp"
#include "common/control/secret_watch.hpp"
#include "sentinel/server/clients.hpp"
#include "sentinel/server/observatory.hpp"
#include "sentinel/server/recovery.hpp"

namespace picket::sentinel {

Status run(Settings settings) {
  TRY(topology::check_networks(settings.internal_networks));
  for (const std::string& name : settings.shards) TRY(topology::check_shard_name(name));
  if (settings.peers.size() > topology::kMaxVoters)
    return fail("peers lists more than {} sentinels", topology::kMaxVoters);
  if (settings.shards.size() > topology::kMaxShards)
    return fail("shards lists more than {} names", topology::kMaxShards);

  const StateFile file = TRY(StateFile::lock(settings.dir));
  topology::SentinelState state = TRY(file.load());
  if (settings.force_new_quorum) {
    state = TRY(recover_alone(std::move(state), settings));
    TRY(file.save(state));
  }
  log::info("Sentinel {} is starting on port {}", state.id, settings.main_port());

  runtime::EventLoop loop;
  loop.on_signals({SIGINT, SIGTERM}, [&](int) { loop.stop(); });
  Driver driver(loop, settings, file, std::move(state));
  Clients clients(loop, settings, driver);
  TRY(clients.listen());
  Observatory observatory(clients);
  TRY(driver.start(
      [&](const Event& event) {
        clients.publish(event);
        observatory.on_event();
      },
      [&] { clients.follow(*driver.core().topology()); }));
  // Its disk has the users even while no majority can confirm them.
  if (const auto& stored = driver.core().consensus().latest()) clients.follow(*stored);
  const control::SecretWatch secrets{loop, settings, driver.secret(),
                                     [&](const auto& files) { clients.follow(files); }};
  TRY(observatory.listen());
  loop.run();
  log::info("Sentinel is shutting down");
  return driver.take_failure();
}

}  // namespace picket::sentinel
