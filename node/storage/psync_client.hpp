#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "common/base/address.hpp"
#include "common/io/disk.hpp"
#include "common/io/loop.hpp"
#include "common/io/socket.hpp"
#include "node/persist/unit_splitter.hpp"

namespace picket::node {

/// The replica's end of Redis's replication protocol (PSYNC). It connects, and connects again after
/// a break, asking to go on where it was. Used on one event loop.
class PsyncClient final : private io::Socket::Handler {
 public:
  struct Options {
    Address source;
    std::string user;
    std::string password;
    /// What the source lists as this replica's port.
    uint16_t announced_port = 0;
    Duration timeout = 60s;
    /// And as its host. Empty: the address that it sees.
    std::string announced_host;
    /// The source's `rename-command` lines.
    catalog::Renames renames;
  };

  /// No call may destroy the client.
  class Listener {
   public:
    /// Where to receive a snapshot.
    virtual std::string snapshot_path() = 0;
    /// The file is the listener's now. No unit comes until it calls snapshot_loaded().
    virtual void on_snapshot(const std::string& path) = 0;
    /// One command, or a transaction. Returning false has it offered again shortly.
    virtual bool on_unit(std::string_view commands) = 0;
    virtual void on_broken(std::string_view cause) = 0;

   protected:
    ~Listener() = default;
  };

  enum class Phase : uint8_t { Down, Greeting, AwaitingSnapshot, Receiving, Loading, Streaming };

  PsyncClient(io::Loop& loop, io::Disk& disk, Options options, Listener& listener);
  ~PsyncClient();

  void snapshot_loaded();
  /// Closes the connection for good.
  void stop();

  [[nodiscard]] Phase phase() const { return phase_; }
  /// The source's offset after the last unit that was taken.
  [[nodiscard]] uint64_t offset() const { return offset_; }
  [[nodiscard]] uint64_t snapshot_bytes() const { return received_; }

 private:
  void on_input() override;
  void on_closed(std::string_view cause) override { reconnect(cause); }

  void connect();
  void greet(io::Socket socket);
  void reconnect(std::string_view cause);
  void disconnect();
  void tick();
  void acknowledge();
  /// These take something from the input, and return false if they need more.
  Result<bool> advance();
  Result<bool> read_greeting(std::string_view line);
  Result<bool> read_snapshot_size(std::string_view line);
  Result<bool> read_snapshot();
  Result<bool> read_unit();

  io::Loop& loop_;
  io::Disk& disk_;
  const Options options_;
  Listener& listener_;
  Phase phase_ = Phase::Down;
  /// The source's replication id; "?" while there is no data to go on from.
  std::string history_ = "?";
  std::string offered_history_;
  uint64_t offset_ = 0;
  int greetings_due_ = 0;
  Instant heard_at_;

  io::FilePtr file_;
  uint64_t received_ = 0;
  /// A snapshot has either a size, or a mark that follows its last byte.
  uint64_t expected_ = 0;
  std::string end_mark_;
  UnitSplitter splitter_{options_.renames};

  io::Dialer dialer_;
  std::optional<io::Socket> socket_;
  io::Timer later_;
  io::Timer ticker_;
};

}  // namespace picket::node
