#pragma once

#include <algorithm>
#include <list>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "node/engine/replayer.hpp"
#include "node/links/links.hpp"
#include "proxy/relay/relay.hpp"
#include "tests/unit/engine/rig.hpp"

/// The shipped relay and the shipped node engines, joined by wires that a test controls.
namespace picket::proxy::test {

/// Both directions of one connection, as the relay's end sees them.
struct Pipe {
  Wire::Handler* handler = nullptr;  ///< Null once the relay has closed its end.
  std::string input;
  Buffer output;
  std::string sent;  ///< Flushed, and not yet taken by the far end.
  bool reading = true;
  bool clogged = false;  ///< The far end takes nothing.

  void deliver(std::string_view bytes) {
    input += bytes;
    if (handler != nullptr) handler->on_input();
  }
  void hang_up() {
    if (handler != nullptr) handler->on_closed("closed by the peer");
  }
};

class PipeWire final : public Wire {
 public:
  explicit PipeWire(std::shared_ptr<Pipe> pipe) : pipe_(std::move(pipe)) {}
  ~PipeWire() override { pipe_->handler = nullptr; }

  void start(Handler& handler) override { pipe_->handler = &handler; }
  [[nodiscard]] std::string_view input() const override {
    return std::string_view{pipe_->input}.substr(consumed_);
  }
  void consume(size_t bytes) override { consumed_ += bytes; }
  void set_reading(bool reading) override { pipe_->reading = reading; }
  Buffer& output() override { return pipe_->output; }
  void flush() override {
    if (pipe_->clogged) return;
    pipe_->sent += pipe_->output.view();
    pipe_->output.clear();
  }

 private:
  std::shared_ptr<Pipe> pipe_;
  size_t consumed_ = 0;
};

/// A node process. Its replies leave only once the shard's log has what they depend on.
struct TestNode {
  struct Connection final : node::Transport {
    Connection(node::Engine& owner, std::shared_ptr<Pipe> to_proxy)
        : engine(owner), pipe(std::move(to_proxy)) {
      engine.sessions().open(session);
    }
    ~Connection() { engine.close(session); }

    [[nodiscard]] Facts facts() const override { return {}; }
    void on_output() override {}
    void on_resumed() override {}
    void close(bool) override { session.state = node::Session::State::Closing; }
    void give_away(NewOwner) override {}

    node::Engine& engine;
    std::shared_ptr<Pipe> pipe;
    Buffer output;
    node::Session session{this, output};
  };

  TestNode() {
    rig.engine.registry().add("hello", [](node::Context& ctx, Args args) {
      ctx.session.reply.set_protocol(args[1] == "3" ? Protocol::Resp3 : Protocol::Resp2);
      ctx.reply.ok();
      return Status{};
    });
    rig.engine.registry().add("ping", [](node::Context& ctx, Args) {
      ctx.reply.simple("PONG");
      return Status{};
    });
    rig.engine.registry().add("picket|slotmap", [this](node::Context& ctx, Args) {
      ctx.reply.array(2);
      ctx.reply.integer(slots_version);
      ctx.reply.integer(shards_known);
      return Status{};
    });
    rig.engine.guards().add(node::GuardStage::Placement, [this](const node::Call& call) -> Status {
      if (!call.command.has_keys() || refusals.empty()) return {};
      const std::string refusal = refusals.front();
      refusals.pop_front();
      if (!refusal.empty()) return fail(refusal);
      return {};
    });
  }

  /// Runs up to `limit` of the requests that have arrived on each connection.
  void serve(size_t limit) {
    rig.engine.units().refresh_time();
    rig.engine.blocking().time_out_waits();
    for (Connection& connection : connections) {
      std::string& input = connection.pipe->sent;
      for (size_t i = 0; i < limit && connection.session.state == node::Session::State::Ready;
           ++i) {
        node::RequestBatch batch;
        INVARIANT(batch.read(input, {}, nullptr).ok());
        if (batch.requests().empty()) break;
        rig.engine.dispatcher().execute(connection.session, batch.requests().front());
        input.erase(0, batch.requests().front().bytes.size());
      }
    }
    unshared += rig.take_stream();
  }

  node::test::Rig rig;
  node::Links links{rig.engine};
  std::list<Connection> connections;
  /// The stream's bytes that no replica has yet.
  std::string unshared;
  /// What its next commands with keys are refused with; an empty text lets one through.
  std::deque<std::string> refusals;
  int64_t slots_version = 0;
  int64_t shards_known = 1;
};

struct TestShard {
  std::unique_ptr<TestNode> primary = std::make_unique<TestNode>();
  uint64_t epoch = 1;
  /// The stream as the replica has it.
  std::string log;
  /// Nothing gets in or out.
  bool silent = false;
};

class Bench final : private Host {
 public:
  explicit Bench(size_t shard_count, Settings settings = {}) : shards(shard_count) {
    std::vector<std::string> names;
    for (size_t i = 0; i < shard_count; ++i) names.push_back(fmt::format("shard{}", i));
    topology.shards = topology::spread_over(names);
    relay.emplace(static_cast<Host&>(*this), std::move(settings), access::Acl{}, Random{1});
    publish();
  }
  ~Bench() { relay.reset(); }

  static Address address_of(size_t shard, uint64_t epoch) {
    return {fmt::format("node{}", epoch), static_cast<uint16_t>(shard + 1)};
  }

  void publish() {
    topology.nodes.clear();
    for (size_t i = 0; i < shards.size(); ++i) {
      topology::Shard& shard = topology.shards[i];
      shard.epoch = shards[i].epoch;
      shard.primary = {fmt::format("{}-{}", i, shard.epoch), 1};
      shard.in_sync = {*shard.primary};
      const Address address = address_of(i, shard.epoch);
      topology.nodes.push_back({*shard.primary, shard.name, {address, address}});
    }
    relay->on_topology(topology);
  }

  std::shared_ptr<Pipe> connect_client() {
    auto pipe = std::make_shared<Pipe>();
    relay->accept(std::make_unique<PipeWire>(pipe), {++last_client_, {"127.0.0.1", 1}, {}});
    return pipe;
  }

  /// The relay ends its turn, and its attempts to connect come to an end.
  void turn() {
    for (const auto& task : std::exchange(tasks_, {})) task();
    for (const auto& [address, pipe] : std::exchange(dials_, {})) {
      if (pipe->handler == nullptr) continue;
      TestShard& shard = shards[address.port - 1];
      if (address != address_of(address.port - 1, shard.epoch)) {
        pipe->hang_up();
      } else if (shard.silent) {
        dials_.emplace_back(address, pipe);
      } else {
        shard.primary->connections.emplace_back(shard.primary->rig.engine, pipe);
        pipe->handler->on_connected();
      }
    }
    relay->flush();
  }

  void replicate(size_t index) {
    shards[index].log += std::exchange(shards[index].primary->unshared, {});
  }

  /// Replicates, and then lets up to `limit` bytes of each connection's replies through.
  void reply(size_t index, size_t limit = SIZE_MAX) {
    replicate(index);
    auto& connections = shards[index].primary->connections;
    for (TestNode::Connection& connection : connections) {
      const std::string bytes{connection.output.view().substr(0, limit)};
      connection.output.consume(bytes.size());
      if (!bytes.empty()) connection.pipe->deliver(bytes);
    }
    std::erase_if(connections, [](const TestNode::Connection& connection) {
      const bool closing = connection.session.state == node::Session::State::Closing;
      if (closing) connection.pipe->hang_up();
      return connection.pipe->handler == nullptr;
    });
  }

  /// Kills a primary. Its successor has the log, and the first `survivors` bytes of the rest.
  void fail_over(size_t index, size_t survivors = 0) {
    TestShard& shard = shards[index];
    shard.log += shard.primary->unshared.substr(0, survivors);
    const auto old = std::exchange(shard.primary, std::make_unique<TestNode>());
    node::Replayer replayer{shard.primary->rig.engine};
    shard.log.resize(*replayer.apply(shard.log));
    INVARIANT(replayer.failures() == 0);
    shard.primary->rig.take_stream();
    ++shard.epoch;
    for (TestNode::Connection& connection : old->connections) connection.pipe->hang_up();
    publish();
  }

  /// Lets everything that can happen happen.
  void settle(int rounds = 40) {
    for (int round = 0; round < rounds; ++round) {
      turn();
      for (size_t i = 0; i < shards.size(); ++i) {
        if (shards[i].silent) continue;
        shards[i].primary->serve(SIZE_MAX);
        reply(i);
      }
    }
  }

  void pass(Duration time) {
    for (Duration passed{}; passed < time; passed += Relay::kTickPeriod) {
      now_ += Relay::kTickPeriod;
      for (TestShard& shard : shards) shard.primary->rig.time += Relay::kTickPeriod;
      relay->tick();
      settle(2);
    }
  }

  /// Asks a primary directly.
  std::string ask_node(size_t index, std::string_view line) {
    return node::test::Client{shards[index].primary->rig}(line);
  }

  std::vector<TestShard> shards;
  topology::Topology topology;
  std::optional<Relay> relay;

 private:
  [[nodiscard]] Instant now() const override { return now_; }
  [[nodiscard]] Duration unix_time() const override { return Millis{0}; }
  [[nodiscard]] std::string describe_process(std::string_view) const override { return {}; }
  Status save_settings(const Settings&) override { return fail("ERR no file"); }
  void ask_sentinels(topology::Request, Duration, OnReply) override { FAIL("there are none"); }
  void wake() override {}
  std::unique_ptr<Wire> connect(const Address& address, Duration, Wire::Handler& handler) override {
    auto wire = std::make_unique<PipeWire>(dials_.emplace_back(address, new Pipe).second);
    wire->start(handler);
    return wire;
  }
  void on_every_relay(std::function<void(Relay&)> task, std::function<void()> done) override {
    tasks_.emplace_back([this, task] { task(*relay); });
    tasks_.push_back(std::move(done));
  }

  Instant now_{1s};
  uint64_t last_client_ = 0;
  std::vector<std::pair<Address, std::shared_ptr<Pipe>>> dials_;
  std::vector<std::function<void()>> tasks_;
};

/// A client of the proxy. Commands are inline and separated by ";"; replies have blanks for line
/// ends.
class User {
 public:
  explicit User(Bench& bench) : pipe(bench.connect_client()), bench_(bench) {}

  void send(std::string lines) const {
    std::ranges::replace(lines, ';', '\n');
    pipe->deliver(lines + "\n");
  }
  [[nodiscard]] std::string take() const {
    std::string text = std::exchange(pipe->sent, {});
    std::erase(text, '\r');
    std::ranges::replace(text, '\n', ' ');
    return text.substr(0, text.size() - 1);
  }
  [[nodiscard]] std::string await() const {
    bench_.settle();
    return take();
  }
  std::string operator()(std::string lines) const {
    send(std::move(lines));
    return await();
  }

  const std::shared_ptr<Pipe> pipe;

 private:
  Bench& bench_;
};

}  // namespace picket::proxy::test
