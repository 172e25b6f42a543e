#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <optional>

#include "common/io/loop.hpp"
#include "common/io/sentinels.hpp"
#include "common/io/socket.hpp"
#include "common/resp/reply_parser.hpp"
#include "node/migration/exporter.hpp"
#include "node/migration/protocol.hpp"

namespace picket::node {

/// The source's part in one attempt: it copies the batch over one connection, seals it, and asks
/// for the hand-off. It lives until the topology shows that the attempt has ended. Keyspace thread
/// only.
class Departure final : private io::Socket::Handler {
 public:
  using Command = std::vector<std::string>;

  struct Plan {
    std::string cluster_id;
    topology::Attempt attempt;
    Address target;
    /// All that the move has yet to send. The target must have room for it.
    topology::Holdings remaining;
    topology::FeatureLevel feature_level{};
    std::string target_shard;
    /// How long to wait before anything is sent.
    Duration notice{};
    /// Gives what to run at the target before the copy; errors are ignored. May be null.
    std::function<std::vector<Command>()> preparations;
    /// Makes transactions across shards let go of the batch, and returns whether all have.
    std::function<bool()> vacate;
  };

  Departure(io::Loop& loop, Engine& engine, io::Sentinels& sentinels, Plan plan);

  void on_stream(std::string_view units);
  /// The end of a turn in which the engine is idle. `replicated` tells what the in-sync set has.
  void step(const repl::Gate& replicated);
  void on_handed_off();

  [[nodiscard]] const topology::Attempt& attempt() const { return plan_.attempt; }
  [[nodiscard]] bool is_sealed() const { return sending_.is_sealed(); }
  /// Whether only transactions keep it from sealing.
  [[nodiscard]] bool is_closing() const { return is_closing_ && exporter_; }
  [[nodiscard]] std::string_view phase_name() const { return sending_.phase_name(); }
  [[nodiscard]] uint64_t bytes_sent() const { return sent_; }

 private:
  /// A request that the target has yet to answer.
  struct Awaited {
    enum Kind : uint8_t { Preparation, Begin, Room, Data } kind = Data;
    size_t bytes = 0;
  };

  void on_dialed(Result<io::Socket> socket);
  void on_input() override;
  void on_closed(std::string_view cause) override;
  void on_reply(const Awaited& request, std::string_view reply);
  void send(Awaited::Kind kind, std::initializer_list<std::string_view> words);
  void begin();

  void copy(Instant now);
  void seal();
  void send_frames();
  [[nodiscard]] bool is_ready_to_seal(Instant now);
  void look_for_leader(Instant now);
  void check_silence(Instant now);
  /// Ends the attempt before the hand-off. The batch is tried again, unless the cause is `lasting`.
  void abandon(const std::string& cause, bool lasting = false);
  void wake_in(Duration delay);

  io::Loop& loop_;
  Engine& engine_;
  io::Sentinels& sentinels_;
  Plan plan_;
  migration::Sending sending_{plan_.attempt};
  io::Dialer dialer_;
  io::Timer timer_;
  io::Timer watchdog_;
  std::optional<io::Socket> socket_;
  resp::ReplyScanner scanner_;
  std::deque<Awaited> awaited_;
  Instant awaiting_since_;
  std::optional<migration::Exporter> exporter_;

  uint64_t sent_ = 0;
  uint64_t acknowledged_ = 0;
  std::optional<uint64_t> copy_end_;  ///< Where `sent_` stood when every key had first been sent.
  Instant next_copy_;                 ///< Under the rate limit.

  bool is_closing_ = false;
  Instant next_look_;
  /// When a sentinel last named a leader. Its answer may outlive this object.
  std::shared_ptr<Instant> leader_seen_ = std::make_shared<Instant>(Instant::min());
};

}  // namespace picket::node
