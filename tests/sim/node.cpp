#include "tests/sim/node.hpp"

#include "common/topology/holdings.hpp"
#include "tests/sim/cluster.hpp"

namespace picket::sim {

using repl::kUpstream;
using repl::LinkId;
using repl::Offset;

namespace {

/// Far below the real sizes, so that units are split and links fill up.
constexpr size_t kLargestRead = 700;
constexpr size_t kWindowSegments = 16;

}  // namespace

Node::Node(Cluster& cluster, uint16_t own_port, size_t shard)
    : Process{own_port},
      cluster_(cluster),
      world_(cluster.world),
      shard_(shard),
      member_{world_.random.id()} {}

void Node::start() {
  if (std::exchange(up, true)) return;
  powered = true;
  ++member_.incarnation;
  handed_on_ = synced_ = written_;
  topology_ = nullptr;
  retained_.reset();
  serving_ = holding_ = turn_requested_ = false;
  wake_at_ = Instant::max();
  repl::Host& host = *this;
  repl::History history = store_.load(std::string{data().substr(0, written_)});
  core_.emplace(host, repl::Identity{member_, Cluster::shard_name(shard_), port},
                cluster_.node_options(), store_.end(), std::move(history),
                Random{world_.random.next()}, now());
  mover_.emplace(cluster_, *this, store_);
  do_chores();
}

void Node::crash() {
  if (!up) return;
  core_.reset();
  while (!links_.empty()) close(links_.begin()->first);
  held_.clear();
  die();
  if (!cluster_.config.log) log_start_ = written_ = synced_ = 0;
  if (powered) cluster_.hang_up(*this);
}

void Node::lose_power() {
  powered = false;
  links_.clear();
  crash();
  written_ = synced_;
}

void Node::wipe() {
  crash();
  member_ = {world_.random.id()};
  clean_incarnation_ = log_start_ = written_ = synced_ = 0;
}

void Node::fill_disk(Duration span) { full_until_ = world_.elapsed() + span; }

void Node::stop() {
  world_.after(0s, *this, [this] {
    core_->leave(10s);
    request_turn();
  });
}

void Node::do_chores() {
  if (!topology_) {
    const topology::NodeRecord record{member_, Cluster::shard_name(shard_), {address(), address()}};
    cluster_.call(*this, topology::RegisterNode{record});
  }
  if (world_.chance(0.1)) sync_log();
  // Compaction.
  if (world_.chance(0.03)) {
    log_start_ = std::max(log_start_, std::min(synced_, retained_.value_or(synced_)));
  }
  world_.after(100ms, *this, [this] { do_chores(); });
}

bool Node::is_news(const topology::Topology& topology) const {
  return !topology_ || topology.version > topology_->version;
}

void Node::on_topology(const topology::TopologyPtr& topology) {
  if (!is_news(*topology) || (!topology_ && !topology->is_current(member_))) return;
  owned_ = holdings_of(topology->shards[shard_]);
  core_->on_topology(topology_ = topology);
  request_turn();
}

topology::Report Node::report() const {
  return {.cluster_id = topology_ ? topology_->cluster_id : "",
          .member = member_,
          .position = core_->position(),
          .durable = cluster_.config.log,
          .clean_incarnation = clean_incarnation_};
}

void Node::serve(Key key, bool write) {
  if (!up || paused || !serving_ || holding_ || (write && disk_full())) return;
  if (mover_->holds(key) || !cluster_.is_among(key, owned_)) return;
  Promises& promises = cluster_.promises;
  if (write) store_.set(key, promises.write_on(store_.get(key).value));
  const auto [value, mark] = store_.get(key);
  held_.push_back({{mark, now()}, key, value, promises.revealed(key)});
  write ? request_turn() : release_replies();
}

/// Each reply is on a connection of its own, so none waits for another.
void Node::release_replies() {
  std::erase_if(held_, [this](const HeldReply& reply) {
    if (!core_->gate().passed(reply.ticket)) return false;
    cluster_.promises.check_reply(*this, reply.key, reply.value, reply.required);
    cluster_.promises.check_stream(*this, shard_, data().substr(0, reply.ticket.offset));
    return true;
  });
}

void Node::request_turn() {
  if (std::exchange(turn_requested_, true)) return;
  world_.after(world_.between(5us, 200us), *this, [this] { end_turn(); });
}

void Node::end_turn() {
  turn_requested_ = false;
  if (handed_on_ < store_.end()) {
    const Offset at = std::exchange(handed_on_, store_.end());
    write_log();
    core_->on_stream(at, data().substr(at));
  }
  if (const Instant next = core_->step(now()); next < wake_at_) {
    wake_at_ = next;
    world_.after(world_.time_until(next, *this), *this, [this, next] {
      if (wake_at_ != next) return;
      wake_at_ = Instant::max();
      request_turn();
    });
  }
  if (topology_) {
    const topology::Shard& own = topology_->shards[shard_];
    mover_->end_turn(topology_, own, serving_ && own.primary == member_, core_->replicated());
  }
  release_replies();
  if (!core_->has_left()) return;
  written_ = synced_ = store_.end();
  if (cluster_.config.log && core_->is_in_sync(member_)) clean_incarnation_ = member_.incarnation;
  crash();
}

void Node::write_log() {
  const Duration delay = world_.chance(0.1) ? world_.between(1ms, 50ms) : 0s;
  world_.after(delay, *this, [this, end = handed_on_, installs = installs_] {
    if (installs != installs_) return;
    if (disk_full()) return world_.after(100ms, *this, [this] { write_log(); });
    written_ = std::max(written_, end);
    if (cluster_.config.always_fsync) sync_log();
    request_turn();
  });
}

void Node::sync_log() {
  world_.after(world_.between(1ms, 50ms), *this, [this, end = written_, installs = installs_] {
    if (installs != installs_) return;
    synced_ = std::max(synced_, end);
    request_turn();
  });
}

repl::LogState Node::log_state() const {
  return {cluster_.config.log, log_start_, written_, synced_, disk_full()};
}

void Node::set_role(repl::Role role) {
  serving_ = role == repl::Role::Primary;
  if (!serving_) held_.clear();
}

Offset Node::write_marker(const repl::Epoch& epoch) {
  store_.add_marker(epoch);
  request_turn();
  return store_.end();
}

Result<size_t> Node::apply(std::string_view bytes) {
  const std::string_view units = bytes.substr(0, bytes.rfind('\n') + 1);
  store_.replay(units, core_->history());
  return units.size();
}

Status Node::spill(Offset offset, std::string_view bytes) {
  INVARIANT(data().substr(offset, bytes.size()) == bytes);
  spilled_ = offset + bytes.size();
  return {};
}

Result<std::string_view> Node::read_stream(Offset offset, size_t limit) {
  const bool logged = cluster_.config.log;
  if (logged ? offset < log_start_ : offset >= spilled_) return fail("it is no longer kept");
  const Offset end = std::max(offset, logged ? written_ : spilled_);
  return data().substr(offset, std::min({limit, kLargestRead, end - offset}));
}

void Node::make_snapshot() {
  outgoing_snapshot_ = data();
  world_.after(world_.between(1ms, 200ms), *this, [this, serial = ++snapshot_serial_] {
    if (serial != snapshot_serial_) return;
    core_->on_snapshot_made(
        repl::SnapshotFile{outgoing_snapshot_.size(), outgoing_snapshot_.size()});
    request_turn();
  });
}

Result<std::string_view> Node::read_snapshot(uint64_t at, size_t limit) {
  return std::string_view{outgoing_snapshot_}.substr(at, std::min(limit, kLargestRead));
}

Status Node::store_snapshot(uint64_t at, std::string_view bytes) {
  incoming_snapshot_.resize(at);
  incoming_snapshot_ += bytes;
  return {};
}

void Node::install_snapshot(Offset offset) {
  world_.after(world_.between(1ms, 200ms), *this, [this, offset] {
    INVARIANT(offset == incoming_snapshot_.size());
    cluster_.check_overwrite(*this, incoming_snapshot_);
    ++installs_;
    handed_on_ = log_start_ = written_ = synced_ = offset;
    core_->history() = store_.load(incoming_snapshot_);
    core_->on_snapshot_installed({});
    request_turn();
  });
}

void Node::ask_sentinels(topology::Request request) {
  // As the real client does, it tries for a while, whatever has happened since.
  for (const Duration delay : {0ms, 100ms, 700ms}) {
    world_.after(delay, *this, [this, request] { cluster_.call(*this, request); });
  }
}

void Node::dial(const Address& address) {
  try_connecting(*cluster_.node_at(address), ++dial_serial_);
}

void Node::try_connecting(Node& peer, uint64_t attempt) {
  world_.after(2 * world_.latency(*this, peer), *this, [this, &peer, attempt] {
    if (attempt != dial_serial_) return;
    if (!peer.powered || peer.paused || world_.is_cut(*this, peer) || world_.is_cut(peer, *this)) {
      return world_.after(100ms, *this, [this, &peer, attempt] { try_connecting(peer, attempt); });
    }
    request_turn();
    if (!peer.up) return core_->on_closed(kUpstream, "refused", now());
    const LinkId id = ++peer.last_link_;
    const Link link{std::make_shared<Pipe>(Pipe{&peer, this, life, kUpstream}),
                    std::make_shared<Pipe>(Pipe{this, &peer, peer.life, id})};
    links_[kUpstream] = link;
    peer.links_[id] = {link.out, link.in};
    peer.core_->on_accepted(id);
    core_->on_connected();
  });
}

void Node::send(LinkId link, const repl::Message& message) {
  Buffer frame;
  encode(message, frame);
  transmit(links_.at(link).out, std::string{frame.view()});
}

bool Node::congested(LinkId link) const {
  return links_.at(link).out->segments.size() >= kWindowSegments;
}

void Node::close(LinkId link) {
  if (link == kUpstream) ++dial_serial_;
  if (const auto closed = links_.extract(link)) transmit(closed.mapped().out, {});
}

void Node::transmit(const std::shared_ptr<Pipe>& pipe, std::string bytes) {
  const Duration latency = world_.latency(*pipe->from, *pipe->to);
  pipe->segments.emplace_back(world_.elapsed() + latency, std::move(bytes));
  if (pipe->segments.size() == 1) world_.after(latency, [pipe] { pipe->to->receive(pipe); });
}

void Node::receive(const std::shared_ptr<Pipe>& pipe) {
  Node& sender = *pipe->from;
  if (paused || !powered || world_.is_cut(sender, *this)) {
    return world_.after(20ms, [this, pipe] { receive(pipe); });
  }
  const std::string bytes = std::move(pipe->segments.front().second);
  if (pipe->segments.size() >= kWindowSegments && sender.up) sender.request_turn();
  pipe->segments.pop_front();
  if (!pipe->segments.empty()) {
    world_.after(pipe->segments.front().first - world_.elapsed(), [this, pipe] { receive(pipe); });
  }
  const auto link = links_.find(pipe->link);
  if (link == links_.end() || link->second.in != pipe) {
    // A machine that has forgotten the connection resets it.
    for (const auto& [id, theirs] : sender.links_) {
      if (theirs.out == pipe && pipe->to_life != life) transmit(theirs.in, {});
    }
    return;
  }
  request_turn();
  if (bytes.empty()) {
    links_.erase(link);
    return core_->on_closed(pipe->link, "closed", now());
  }
  pipe->input += bytes;
  pipe->input.erase(0, core_->on_input(pipe->link, pipe->input, now()));
}

}  // namespace picket::sim
