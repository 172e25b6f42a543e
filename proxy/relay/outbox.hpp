#pragma once

#include <string_view>

#include "common/access/client.hpp"
#include "proxy/relay/backend.hpp"

namespace picket::proxy {

/// A client's requests in the order they came, which is the order that their replies leave in.
/// A reply whose turn it is goes straight to the output; any other waits in its request.
class Outbox final : public Sender {
 public:
  static constexpr size_t kMaxRequests = 512;
  /// No new request is taken while this many bytes of requests, or of replies, are under way.
  static constexpr size_t kMaxBytes = 4 << 20;

  Outbox(Backend& backend, const access::ClientIdentity& client, const Address& address,
         Buffer& output)
      : backend_(backend), client_(client), address_(address), output_(&output) {}
  Outbox(const Outbox&) = delete;
  ~Outbox();

  /// Gives `request` the next turn.
  void add(Request& request);
  void answer(Request& request, std::string_view reply);
  /// Sends bytes that answer no pending request, after all that is pending.
  void append(std::string_view bytes);
  /// The connection is gone: replies are dropped from now on.
  void disconnect();

  [[nodiscard]] uint64_t id() const override { return client_.id; }
  [[nodiscard]] std::pair<std::string, std::string> identify() const override {
    return {address_.text(), client_.name};
  }
  [[nodiscard]] bool takes_replies() const override {
    return output_ == nullptr || output_->size() < kMaxBytes;
  }
  bool ends_burst(size_t reply_bytes, size_t burst) override;

  [[nodiscard]] bool empty() const { return queue_.empty(); }
  [[nodiscard]] size_t request_bytes() const { return request_bytes_; }
  /// Replies that the client has not taken yet.
  [[nodiscard]] size_t reply_bytes() const {
    return held_bytes_ + (output_ != nullptr ? output_->size() : 0);
  }
  /// A shared link cannot stop reading for one client's sake, so the size of the replies to come is
  /// guessed from the last ones. The link's Pacer deals with a wrong guess.
  [[nodiscard]] bool has_room() const {
    const size_t expected = queue_.empty() ? 0 : (count_ + 1) * usual_reply_;
    return count_ < kMaxRequests && request_bytes_ < kMaxBytes &&
           reply_bytes() + expected < kMaxBytes;
  }
  /// Whether a read that could see a write to `footprint` has no reply yet.
  [[nodiscard]] bool is_reading(Footprint footprint) const;

  // A request across slots keeps its order among all that name any of those slots, since no link
  // does that for it. No slots at all stand for any.

  /// Marks `request`, which is here, as one across `slots`.
  void spread(Request& request, std::vector<Slot> slots);
  /// Whether such a request would have to wait.
  [[nodiscard]] bool is_touching(std::span<const Slot> slots) const;
  /// Whether any other would.
  [[nodiscard]] bool is_spread_over(Footprint footprint) const {
    return open_spread_ > 0 && !footprint.empty() && has_spread_over(footprint);
  }

 private:
  [[nodiscard]] bool has_spread_over(Footprint footprint) const;
  void deliver(Request& request, std::string_view reply);

  Backend& backend_;
  const access::ClientIdentity& client_;
  const Address& address_;
  Buffer* output_;
  RequestQueue<&Request::next_of_client> queue_;
  size_t count_ = 0;
  size_t open_reads_ = 0;
  size_t open_spread_ = 0;
  size_t request_bytes_ = 0;
  size_t held_bytes_ = 0;
  size_t burst_bytes_ = 0;  ///< Of large replies since the last request started.
  size_t usual_reply_ = kMaxBytes / 64;
};

}  // namespace picket::proxy
