#include "common/runtime/io_threads.hpp"

#include <algorithm>
#include <thread>
#include <unordered_map>

#include <pthread.h>

namespace picket::runtime {
namespace {

using Note = Shuttle::Note;
constexpr size_t kWindow = IoThreads::kWindow;

/// Counts the bytes that one end has passed on, and credits them to the other in large sums.
class Repayment {
 public:
  void add(size_t bytes) { owed_ += bytes; }
  void settle(Shuttle& shuttle, uint64_t connection) {
    if (owed_ >= kWindow / 2) shuttle.credit(connection, std::exchange(owed_, 0));
  }

 private:
  size_t owed_ = 0;
};

/// A connection's end on its I/O thread, which has the real socket.
class FarEnd final : private io::Socket::Handler {
 public:
  using All = std::unordered_map<uint64_t, FarEnd>;

  FarEnd(All& all, uint64_t id, EventLoop& loop, Shuttle& shuttle, Socket socket)
      : all_(all), id_(id), loop_(loop), shuttle_(shuttle), socket_(std::move(socket)) {
    socket_.start(*this);
  }

  void on_note(const Note& note, std::string_view bytes) {
    if (note.kind == Note::Kind::Credit) {
      unpaid_ -= note.size;
      if (unpaid_ < kWindow && !has_ended_) socket_.resume_reading();
    } else if (note.kind == Note::Kind::Bytes) {
      socket_.output().append(bytes);
      socket_.flush();
      written_.add(bytes.size());
      if (socket_.backlog() == 0) on_drained();
    } else if (socket_.backlog() == 0 || is_broken_ || note.kind == Note::Kind::Broken) {
      leave();
    } else {
      has_ended_ = true;
      socket_.pause_reading();
      linger_.emplace(loop_).after(IoThreads::kLinger, [this] { leave(); });
    }
  }

 private:
  void on_input() override {
    const std::string_view input = socket_.input();
    shuttle_.send(id_, Note::Kind::Bytes, input);
    socket_.consume(input.size());
    unpaid_ += input.size();
    if (unpaid_ >= kWindow) socket_.pause_reading();
  }

  void on_drained() override { linger_ ? leave() : written_.settle(shuttle_, id_); }

  void on_closed(std::string_view cause) override {
    if (linger_) return leave();
    has_ended_ = true;
    is_broken_ = cause != kClosedByPeer;
    if (is_broken_) return shuttle_.send(id_, Note::Kind::Broken, cause);
    shuttle_.send(id_, Note::Kind::Ended);
    // It goes on writing, and must hear how that fares.
    socket_.start(*this);
    socket_.pause_reading();
  }

  void leave() { all_.erase(uint64_t{id_}); }

  All& all_;
  const uint64_t id_;
  EventLoop& loop_;
  Shuttle& shuttle_;
  Socket socket_;
  size_t unpaid_ = 0;
  Repayment written_;
  std::optional<Timer> linger_;
  bool has_ended_ = false;
  bool is_broken_ = false;
};

/// The end on the owner's loop, behind an ordinary io::Socket.
class NearEnd final : public io::Socket::Driver, public std::enable_shared_from_this<NearEnd> {
 public:
  using All = std::unordered_map<uint64_t, NearEnd*>;

  NearEnd(All& all, uint64_t id, EventLoop& loop, Shuttle& shuttle, const Socket& socket)
      : all_(all),
        id_(id),
        loop_(loop),
        shuttle_(shuttle),
        remote_(socket.remote()),
        local_(socket.local()),
        is_loopback_(socket.is_loopback()),
        descriptor_(socket.descriptor()) {
    all_[id_] = this;
  }

  void on_note(const Note& note, std::string_view bytes) {
    const std::shared_ptr<NearEnd> alive = shared_from_this();
    if (note.kind == Note::Kind::Credit) return on_credit(note.size);
    if (note.kind == Note::Kind::Bytes) {
      (takes_input() && held_.empty() ? input : held_).append(bytes);
      fresh_ += bytes.size();
    } else {
      is_broken_ = note.kind == Note::Kind::Broken;
      ending_ = is_broken_ ? bytes : kClosedByPeer;
    }
    deliver();
  }

 private:
  static constexpr size_t kIdleBlock = 16 * 1024;

  [[nodiscard]] bool takes_input() const { return handler != nullptr && !paused; }

  void read() override {
    if ((fresh_ == 0 && ending_.empty()) || std::exchange(is_due_, true)) return;
    loop_.post_while(weak_from_this(), [this] {
      const std::shared_ptr<NearEnd> alive = shared_from_this();
      is_due_ = false;
      deliver();
    });
  }

  void deliver() {
    if (takes_input() && fresh_ > 0) {
      input.append(std::exchange(held_, {}).view());
      delivered_.add(std::exchange(fresh_, 0));
      delivered_.settle(shuttle_, id_);
      handler->on_input();
      input.recycle(kIdleBlock);
    }
    // The window is smaller than the kernel's buffers, which would have taken this output by now.
    if (handler != nullptr && !ending_.empty() && (is_broken_ || (!paused && !writing)))
      std::exchange(handler, nullptr)->on_closed(ending_);
  }

  void write() override {
    const size_t size = std::min<uint64_t>(flushed - sent, kWindow - unpaid_);
    if (size > 0) shuttle_.send(id_, Note::Kind::Bytes, {output.data(), size});
    output.consume(size);
    sent += size;
    unpaid_ += size;
    writing = sent < flushed;
    output.recycle(kIdleBlock);
  }

  void on_credit(size_t bytes) {
    unpaid_ -= bytes;
    if (!writing) return;
    write();
    if (writing) return;
    if (handler != nullptr) handler->on_drained();
    deliver();
  }

  void shut() override {
    all_.erase(id_);
    shuttle_.send(id_, writing ? Note::Kind::Broken : Note::Kind::Ended);
  }

  [[nodiscard]] Address remote() const override { return remote_; }
  [[nodiscard]] Address local() const override { return local_; }
  [[nodiscard]] bool is_loopback() const override { return is_loopback_; }
  [[nodiscard]] int descriptor() override { return descriptor_; }

  All& all_;
  const uint64_t id_;
  EventLoop& loop_;
  Shuttle& shuttle_;
  const Address remote_;
  const Address local_;
  const bool is_loopback_;
  const int descriptor_;
  Buffer held_;       ///< What came while it was paused.
  size_t fresh_ = 0;  ///< The bytes that the handler has not heard of.
  size_t unpaid_ = 0;
  Repayment delivered_;
  std::string ending_;
  bool is_broken_ = false;
  bool is_due_ = false;
};

}  // namespace

/// One thread, and the two ends of each of its connections.
class IoThreads::Pair {
 public:
  Pair(EventLoop& near, const Shuttle::Preview& preview)
      : near_(near),
        inward_(far_, near_, outward_, std::bind_front(&Pair::pass_in, this), preview) {}

  io::Socket adopt(uint64_t id, Socket socket) {
    io::Socket stand_in{std::make_shared<NearEnd>(near_ends_, id, near_, outward_, socket)};
    socket.move_to(far_);
    far_.post([this, id, moved = std::make_shared<Socket>(std::move(socket))] {
      far_ends_.try_emplace(id, far_ends_, id, far_, inward_, std::move(*moved));
    });
    return stand_in;
  }

  void stop() {
    if (!thread_.joinable()) return;
    outward_.dispatch();
    far_.post([this] { far_.stop(); });
    thread_.join();
  }

 private:
  void pass_out(const Note& note, std::string_view bytes) {
    const auto found = far_ends_.find(note.connection);
    if (found != far_ends_.end()) found->second.on_note(note, bytes);
  }
  void pass_in(const Note& note, std::string_view bytes) {
    const auto found = near_ends_.find(note.connection);
    if (found != near_ends_.end()) found->second->on_note(note, bytes);
  }

  EventLoop& near_;
  EventLoop far_;
  Shuttle outward_{near_, far_, inward_, std::bind_front(&Pair::pass_out, this)};
  Shuttle inward_;
  NearEnd::All near_ends_;
  FarEnd::All far_ends_;
  std::thread thread_{[this] {
    pthread_setname_np(pthread_self(), "picket-io");
    far_.run();
  }};
};

IoThreads::IoThreads(EventLoop& loop, size_t count, const Shuttle::Preview& preview) {
  while (pairs_.size() < count) pairs_.push_back(std::make_unique<Pair>(loop, preview));
}

IoThreads::~IoThreads() { stop(); }

io::Socket IoThreads::adopt(Socket socket) {
  if (pairs_.empty()) return {std::move(socket)};
  ++adopted_;
  return pairs_[adopted_ % pairs_.size()]->adopt(adopted_, std::move(socket));
}

void IoThreads::stop() {
  for (const auto& pair : pairs_) pair->stop();
}

}  // namespace picket::runtime
