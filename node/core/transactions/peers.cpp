#include "node/core/transactions/peers.hpp"

#include "common/base/log.hpp"
#include "common/base/numbers.hpp"
#include "node/core/replication/peer_connections.hpp"
#include "node/txn/codec.hpp"

namespace picket::node {
namespace {

using txn::ChannelId;

constexpr Duration kPeerRedial = 5ms;
constexpr Duration kUnusedChannelLifetime = 10s;
constexpr size_t kLongestGreeting = 4096;

}  // namespace

class Peers::Channel final : private io::Socket::Handler {
 public:
  Channel(Peers& owner, ChannelId id) : owner_(owner), id_(id), dialer_(owner.loop_) {}

  void adopt(io::Socket socket) {
    socket_.emplace(std::move(socket)).start(*this);
    socket_->resume_reading();
    is_open = true;
    on_input();
  }

  void dial(const std::string& to, const topology::NodeRecord& primary) {
    shard = to;
    target = {primary.member, primary.addresses.peer};
    dialer_.dial(target.second, 10 * usual_patience(), [this](Result<io::Socket> socket) {
      if (!socket) return on_closed(socket.message());
      socket_.emplace(socket.take()).start(*this);
      awaited_lines_ = write_peer_login(owner_.engine_.settings(), socket_->output()) ? 2 : 1;
      resp::Writer{socket_->output()}.bulks(
          {"PICKET", "PEER", NumberText{txn::kWireVersion}, owner_.topology_->cluster_id, shard});
      socket_->flush();
    });
  }

  void send(const txn::Message& message) {
    note(message);
    unsent_for_ = {};
    // What the other shard does because of this message is later than all that led to it.
    EffectStream& stream = owner_.engine_.stream();
    stream.stamp(owner_.loop_);
    FieldWriter{socket_->output()}.number(stream.last_mark());
    txn::encode(message, socket_->output());
    if (!std::exchange(is_unflushed_, true)) owner_.unflushed_.push_back(id_);
  }
  void flush() {
    is_unflushed_ = false;
    socket_->flush();
  }

  /// Time is counted in ticks, so a stall of this process is not held against the other.
  /// Returns false once the channel is to be closed.
  bool tick(bool needed) {
    for (Duration* span : {&silent_for_, &unsent_for_, &unused_for_}) *span += kTickPeriod;
    if ((patient_for_ -= kTickPeriod) <= 0ms) patience_ = patient_for_ = {};
    if (is_open && unsent_for_ >= usual_patience() / 4) {
      send(txn::Ping{});
      flush();
    }
    return silent_for_ <= std::max(patience_, usual_patience()) + 2 * kTickPeriod &&
           (needed || shard.empty() || unused_for_ < kUnusedChannelLifetime);
  }

  bool is_open = false;
  // Of one that this node has dialled.
  std::string shard;
  std::pair<topology::Member, Address> target;

 private:
  [[nodiscard]] Duration usual_patience() const {
    return owner_.engine_.settings().down_after_milliseconds;
  }

  void note(const txn::Message& message) {
    if (!std::holds_alternative<txn::Ping>(message)) unused_for_ = {};
    const auto* step = std::get_if<txn::Step>(&message);
    if (step == nullptr || step->patience < patience_) return;
    patience_ = step->patience;
    patient_for_ = 4 * patience_;
  }

  void on_input() override {
    silent_for_ = {};
    std::string_view input = socket_->input();
    const Status read = read_messages(input);
    if (!read) return on_closed(read.message());
    socket_->consume(socket_->input().size() - input.size());
  }

  Status read_messages(std::string_view& input) {
    for (; awaited_lines_ > 0; --awaited_lines_) {
      const size_t end = input.find("\r\n");
      if (end == std::string_view::npos) {
        return input.size() > kLongestGreeting ? fail("it does not speak RESP") : Status{};
      }
      is_open = awaited_lines_ == 1 && input.starts_with("+OK");
      if (awaited_lines_ == 1 && !is_open)
        return fail("it answered {}", printable(input.substr(0, end)));
      if (is_open) owner_.deliver({id_, txn::Ping{}});
      input.remove_prefix(end + 2);
    }
    while (input.size() >= sizeof(uint64_t)) {
      std::string_view rest = input.substr(sizeof(uint64_t));
      std::optional<txn::Message> message = TRY(txn::decode(rest));
      if (!message) break;
      owner_.engine_.stream().observe(load_little<uint64_t>(std::exchange(input, rest).data()));
      note(*message);
      if (!std::holds_alternative<txn::Ping>(*message)) owner_.deliver({id_, std::move(message)});
    }
    return {};
  }

  void on_closed(std::string_view cause) override {
    if (!shard.empty()) log::debug("no transactions with {} for now: {}", shard, cause);
    owner_.close(id_);
  }

  Peers& owner_;
  const ChannelId id_;
  io::Dialer dialer_;
  std::optional<io::Socket> socket_;
  int awaited_lines_ = 0;
  bool is_unflushed_ = false;
  Duration silent_for_{};
  Duration unsent_for_{};
  Duration unused_for_{};
  /// The most that a recent step has asked for, and how long that still holds.
  Duration patience_{};
  Duration patient_for_{};
};

Peers::Peers(io::Loop& loop, Engine& engine) : loop_(loop), engine_(engine) {}
Peers::~Peers() = default;

ChannelId Peers::reach(const std::string& shard) {
  if (shard == own_shard_) return txn::kToSelf;
  if (const auto found = dialled_.find(shard); found != dialled_.end()) {
    return channels_.at(found->second)->is_open ? found->second : txn::kNoChannel;
  }
  const topology::Shard* listed = topology_->shard(shard);
  const topology::NodeRecord* primary = listed ? topology_->primary_of(*listed) : nullptr;
  if (primary != nullptr && loop_.now() >= next_dial_[shard]) {
    next_dial_[shard] = loop_.now() + kPeerRedial;
    const ChannelId id = dialled_[shard] = ++last_id_;
    (channels_[id] = std::make_unique<Channel>(*this, id))->dial(shard, *primary);
  }
  return txn::kNoChannel;
}

void Peers::send(ChannelId channel, txn::Message message) {
  if (channel == txn::kToSelf) return deliver({channel, std::move(message)});
  const auto found = channels_.find(channel);
  if (found == channels_.end()) return;
  found->second->send(message);
  engine_.host().request_turn();
}

void Peers::vouch(ChannelId channel, txn::Message message) {
  vouched_.push_back({channel, std::move(message)});
  engine_.host().request_turn();
}

void Peers::follow(topology::TopologyPtr topology, std::string_view own_shard) {
  topology_ = std::move(topology);
  own_shard_ = own_shard;
  next_dial_.clear();
  for (const auto& [name, id] : std::map{dialled_}) {
    const topology::Shard* shard = topology_->shard(name);
    const topology::NodeRecord* primary = shard ? topology_->primary_of(*shard) : nullptr;
    if (!primary || channels_.at(id)->target != std::pair{primary->member, primary->addresses.peer})
      close(id);
  }
}

void Peers::adopt(io::Socket socket) {
  const ChannelId id = ++last_id_;
  (channels_[id] = std::make_unique<Channel>(*this, id))->adopt(std::move(socket));
  engine_.host().request_turn();
}

void Peers::deliver(Letter letter) {
  inbox_.push_back(std::move(letter));
  engine_.host().request_turn();
}

std::optional<Peers::Letter> Peers::take_letter() {
  if (inbox_.empty()) return std::nullopt;
  std::optional letter{std::move(inbox_.front())};
  inbox_.pop_front();
  return letter;
}

void Peers::close(ChannelId channel) {
  const auto closed = channels_.extract(channel);
  dialled_.erase(closed.mapped()->shard);
  std::erase_if(vouched_, [channel](const Vouched& one) { return one.channel == channel; });
  if (closed.mapped()->is_open) deliver({channel});
}

void Peers::end_turn(const repl::Gate& gate) {
  for (auto newest = vouched_.rbegin(); newest != vouched_.rend() && !newest->ticket; ++newest) {
    newest->ticket = {engine_.stream().offset(), loop_.now(), engine_.units().epoch};
  }
  for (; !vouched_.empty() && gate.passed(*vouched_.front().ticket); vouched_.pop_front()) {
    const auto found = channels_.find(vouched_.front().channel);
    if (found != channels_.end()) found->second->send(vouched_.front().message);
  }
  for (const ChannelId id : std::exchange(unflushed_, {})) {
    if (const auto found = channels_.find(id); found != channels_.end()) found->second->flush();
  }
}

void Peers::tick(bool needed) {
  for (auto next = channels_.begin(); next != channels_.end();) {
    const auto& [id, channel] = *next++;
    if (!channel->tick(needed)) close(id);
  }
}

}  // namespace picket::node
