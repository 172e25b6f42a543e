#include "tests/sim/processes/server.hpp"

#include "common/base/log.hpp"

namespace picket::sim {

Server::Server(Site& site, uint16_t own_port, ProcessRole role)
    : Process{own_port}, settings(site.config.settings), site_(site), world_(site.world) {
  settings.role = role;
  settings.announce_host = address().host;
  settings.port = port;
  settings.sentinels = site.quorum.addresses();
}

void Server::start() {
  if (up) return;
  bury();
  up = powered = true;
  stopping_ = false;
  settings.availability_zone = zone;
  hash_seed = world_.random.next();
  world_.inside(*this, [this] {
    log::info("STARTS");
    boot();
  });
}

void Server::crash() {
  if (up) world_.inside(*this, [this] { log::info("{}", powered ? "ENDS" : "LOSES POWER"); });
  die();
  world_.after(0s, [this, dead_life = life] {
    if (!up && life == dead_life) bury();
  });
}

void Server::lose_power() {
  powered = false;
  crash();
}

void Server::stop() {
  if (std::exchange(stopping_, true)) return;
  world_.after(0s, *this, [this] {
    log::info("GETS SIGTERM");
    on_stop_signal();
  });
}

void Server::bury() {
  die();
  world_.inside(*this, [this] { clear_away(); });
}

}  // namespace picket::sim
