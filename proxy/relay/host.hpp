#pragma once

#include <functional>
#include <memory>
#include <string_view>

#include "common/base/address.hpp"
#include "common/base/buffer.hpp"
#include "common/base/time.hpp"
#include "common/io/disk.hpp"
#include "common/settings/settings.hpp"
#include "common/topology/requests.hpp"

/// All that a Relay needs of the outside world. The server puts sockets and threads behind it, and
/// tests put strings.
namespace picket::proxy {

class Relay;

/// A connection. Destroying it closes it, also from inside its handler; no handler is called
/// afterwards, and none from inside one of its methods.
class Wire {
 public:
  class Handler {
   public:
    /// For a wire from Host::connect(), which may be used only from here on.
    virtual void on_connected() {}
    virtual void on_input() = 0;
    /// A flush that had to wait for the peer has finished.
    virtual void on_drained() {}
    /// The last call. What is in input() stays there, and a peer that only stopped sending still
    /// gets what is flushed.
    virtual void on_closed(std::string_view cause) = 0;

   protected:
    ~Handler() = default;
  };

  virtual ~Wire() = default;

  /// For an accepted connection.
  virtual void start(Handler& handler) = 0;
  /// Valid until the handler returns or set_reading() is called.
  [[nodiscard]] virtual std::string_view input() const = 0;
  virtual void consume(size_t bytes) = 0;
  virtual void set_reading(bool reading) = 0;
  /// What the peer has not taken yet. Nothing leaves before a flush.
  [[nodiscard]] virtual Buffer& output() = 0;
  virtual void flush() = 0;
};

class Host {
 public:
  [[nodiscard]] virtual Instant now() const = 0;
  [[nodiscard]] virtual Duration unix_time() const = 0;
  [[nodiscard]] UnixMillis unix_millis() const { return to_millis(unix_time()); }
  /// The lines of INFO's "server" or "cpu" section that only the operating system knows.
  [[nodiscard]] virtual std::string describe_process(std::string_view section) const = 0;
  /// Does CONFIG REWRITE.
  virtual Status save_settings(const Settings& settings) = 0;
  /// After CONFIG SET. An Error refuses the change.
  virtual Status apply_settings(const Settings&) { return {}; }
  using OnReply = std::function<void(const topology::Reply&)>;
  /// Repeats `request` until the leader answers or `patience` ends. `done` runs later, on this
  /// thread, once the relay has been given the reply's topology.
  virtual void ask_sentinels(topology::Request request, Duration patience, OnReply done) = 0;
  [[nodiscard]] virtual size_t relay_count() const { return 1; }
  /// By which the topology lists this proxy.
  [[nodiscard]] virtual std::string_view process_id() const { return {}; }
  /// Makes one RDB file of the whole cluster. `done` runs later, on this thread.
  using OnSnapshot = std::function<void(Result<std::shared_ptr<const io::File>>)>;
  virtual void export_snapshot(const Settings& /*settings*/, OnSnapshot done) {
    done(fail("this proxy has nowhere to keep a snapshot"));
  }
  /// Asks for a call of Relay::flush() once the events that are ready have been handled.
  virtual void wake() = 0;
  /// Starts to connect after `delay`. A failure goes to the handler's on_closed().
  virtual std::unique_ptr<Wire> connect(const Address& address, Duration delay,
                                        Wire::Handler& handler) = 0;
  /// Runs `task` with each relay of the process, this one included, one after the other and each on
  /// its own thread; then runs `done` on this thread. All relays see tasks in the same order.
  virtual void on_every_relay(std::function<void(Relay&)> task, std::function<void()> done) = 0;

 protected:
  ~Host() = default;
};

}  // namespace picket::proxy
