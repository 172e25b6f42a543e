#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <unordered_map>

#include "common/base/function_ref.hpp"
#include "common/resp/writer.hpp"

namespace picket::frontend {

/// Client-side caching (CLIENT TRACKING): which clients may hold which keys. Clients are known by
/// their ids, and keys by name alone, whatever their database. One thread.
///
/// Invariant: a client that is remembered for a key hears of the next change to it, or of its being
/// forgotten to keep within the limit.
class Trackers {
 public:
  struct Mode {
    uint64_t redirect = 0;  ///< The client that gets its messages, or 0 for itself.
    bool redirect_broken = false;
    bool broadcast = false;
    bool opt_in = false;
    bool opt_out = false;
    bool no_loop = false;
    /// CLIENT CACHING has made an exception for the next command.
    bool exception = false;
    std::set<std::string, std::less<>> prefixes;
  };
  /// No key means all keys.
  using Key = std::optional<std::string_view>;
  using Tell = std::function<void(uint64_t id, Mode& mode, Key key)>;

  explicit Trackers(Tell tell) : tell_(std::move(tell)) {}

  /// Reads the whole of CLIENT TRACKING. No mode stands for OFF.
  static Result<std::optional<Mode>> parse(Args args, FunctionRef<bool(uint64_t id)> exists);
  static Error no_such_target();
  Status set(uint64_t id, std::optional<Mode> wanted);
  void stop(uint64_t id);
  /// Answers CLIENT CACHING, GETREDIR or TRACKINGINFO.
  Status answer(uint64_t id, Args args, resp::Writer& reply);

  [[nodiscard]] bool idle() const { return modes_.empty(); }
  /// Null unless the client tracks.
  [[nodiscard]] Mode* find(uint64_t id);
  [[nodiscard]] const Mode* find(uint64_t id) const;
  /// Its letters in CLIENT LIST, and its `redir` there.
  [[nodiscard]] std::string flags_of(uint64_t id) const;
  [[nodiscard]] int64_t redirect_of(uint64_t id) const;
  [[nodiscard]] size_t client_count() const { return modes_.size(); }
  [[nodiscard]] size_t key_count() const { return readers_.size(); }
  [[nodiscard]] size_t prefix_count() const { return listeners_.size(); }

  /// Whether what the client reads now is to be remembered.
  static bool caches(const Mode& mode) { return !mode.broadcast && mode.opt_in == mode.exception; }
  /// `most_keys` may be 0, for no limit.
  void remember(uint64_t id, std::string_view key, size_t most_keys);
  /// `by` is 0 if no client has made the change.
  void on_key_changed(uint64_t by, std::string_view key);
  void on_flushed();

  /// Whether a client can be told at all: RESP2 has no pushes, so there only a subscriber can.
  static bool can_tell(resp::Protocol protocol, bool is_redirected, bool is_subscribed) {
    return protocol == resp::Protocol::Resp3 || (is_redirected && is_subscribed);
  }
  static void write_invalidation(resp::Writer& out, Key key);
  /// In RESP3 only.
  static void write_broken_redirect(resp::Writer& out, uint64_t target);

 private:
  using Readers = std::unordered_map<std::string, std::set<uint64_t>, TextHash, std::equal_to<>>;

  Status make_exception(uint64_t id, std::string_view word);
  void write_info(uint64_t id, resp::Writer& reply) const;
  void invalidate(Readers::iterator entry, uint64_t by);

  Tell tell_;
  std::map<uint64_t, Mode> modes_;
  Readers readers_;
  std::map<std::string, std::set<uint64_t>, std::less<>> listeners_;  ///< By prefix.
};

}  // namespace picket::frontend
