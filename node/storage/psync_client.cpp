#include "node/storage/psync_client.hpp"

#include "common/base/numbers.hpp"
#include "common/resp/writer.hpp"

namespace picket::node {
namespace {

constexpr size_t kLongestLine = 4096;
constexpr size_t kEndMarkBytes = 40;

}  // namespace

PsyncClient::PsyncClient(io::Loop& loop, io::Disk& disk, Options options, Listener& listener)
    : loop_(loop),
      disk_(disk),
      options_(std::move(options)),
      listener_(listener),
      dialer_(loop),
      later_(loop),
      ticker_(loop) {
  connect();
}

PsyncClient::~PsyncClient() { disconnect(); }

void PsyncClient::connect() {
  dialer_.dial(options_.source, 5s, [this](Result<io::Socket> socket) {
    socket ? greet(socket.take()) : reconnect(socket.message());
  });
}

void PsyncClient::greet(io::Socket socket) {
  socket_.emplace(std::move(socket)).start(*this);
  phase_ = Phase::Greeting;
  heard_at_ = loop_.now();
  ticker_.every(250ms, [this] { tick(); });

  resp::Writer out{socket_->output()};
  greetings_due_ = options_.password.empty() ? 2 : 3;
  if (!options_.password.empty()) {
    options_.user.empty() ? out.bulks({"AUTH", options_.password})
                          : out.bulks({"AUTH", options_.user, options_.password});
  }
  out.bulks({"REPLCONF", "listening-port", NumberText{options_.announced_port}, "capa", "eof",
             "capa", "psync2"});
  if (!options_.announced_host.empty()) {
    ++greetings_due_;
    out.bulks({"REPLCONF", "ip-address", options_.announced_host});
  }
  // Valkey sends its newer types only to a replica that claims to know them. Redis refuses this.
  out.bulks({"REPLCONF", "version", "9.1.0"});
  socket_->flush();
}

void PsyncClient::disconnect() {
  phase_ = Phase::Down;
  dialer_.cancel();
  later_.cancel();
  ticker_.cancel();
  socket_.reset();
  splitter_ = UnitSplitter{options_.renames};
  if (file_) (void)disk_.remove(file_->path());
  file_.reset();
}

void PsyncClient::stop() { disconnect(); }

void PsyncClient::reconnect(std::string_view cause) {
  const std::string kept{cause};
  const bool loading = phase_ == Phase::Loading;
  disconnect();
  // The snapshot is whole, so there is a place to go on from once it has loaded.
  if (loading) phase_ = Phase::Loading;
  if (!loading) later_.after(500ms, [this] { connect(); });
  listener_.on_broken(kept);
}

void PsyncClient::snapshot_loaded() {
  history_ = offered_history_;
  phase_ = socket_ ? Phase::Streaming : Phase::Down;
  if (!socket_) return connect();
  acknowledge();
  later_.after(0ms, [this] { on_input(); });
}

void PsyncClient::tick() {
  if (phase_ == Phase::Loading) {
    // Redis takes an empty line as a sign of life.
    socket_->output().append("\n");
    return socket_->flush();
  }
  if (phase_ == Phase::Streaming) acknowledge();
  if (loop_.now() > heard_at_ + options_.timeout) reconnect("the source has gone silent");
}

void PsyncClient::acknowledge() {
  resp::Writer{socket_->output()}.bulks({"REPLCONF", "ACK", NumberText{offset_}});
  socket_->flush();
}

void PsyncClient::on_input() {
  while (socket_) {
    const Result<bool> advanced = advance();
    if (!advanced) return reconnect(advanced.message());
    if (!*advanced) break;
  }
  heard_at_ = loop_.now();
  if (socket_ && phase_ != Phase::Loading && !later_.pending()) socket_->resume_reading();
}

Result<bool> PsyncClient::advance() {
  if (phase_ == Phase::Streaming) return read_unit();
  if (phase_ == Phase::Receiving) return read_snapshot();
  if (phase_ == Phase::Loading) return false;

  const size_t end = socket_->input().substr(0, kLongestLine).find('\n');
  if (end == std::string_view::npos) {
    if (socket_->input().size() >= kLongestLine) return fail("the source does not speak RESP");
    return false;
  }
  std::string line{socket_->input().substr(0, end)};
  socket_->consume(end + 1);
  if (line.ends_with('\r')) line.pop_back();
  if (line.empty()) return true;  // It is still making the snapshot.
  return phase_ == Phase::Greeting ? read_greeting(line) : read_snapshot_size(line);
}

Result<bool> PsyncClient::read_greeting(std::string_view line) {
  if (greetings_due_ > 1 && !line.starts_with('+'))
    return fail("the source answered {}", quote(line));
  if (greetings_due_ > 0) {
    if (--greetings_due_ > 0) return true;
    // Sent only now, since Redis refuses it while it owes other replies.
    const int64_t next = history_ == "?" ? -1 : static_cast<int64_t>(offset_ + 1);
    resp::Writer{socket_->output()}.bulks({"PSYNC", history_, NumberText{next}});
    socket_->flush();
    return true;
  }

  const std::vector<std::string> words = TRY(split_words(line));
  if (line.starts_with("+CONTINUE") && history_ != "?") {
    if (words.size() > 1) history_ = words[1];
    phase_ = Phase::Streaming;
    return true;
  }
  if (words.size() != 3 || words[0] != "+FULLRESYNC" || !to_unsigned(words[2])) {
    return fail("the source answered {}", quote(line));
  }
  history_ = "?";
  offered_history_ = words[1];
  offset_ = *to_unsigned(words[2]);
  phase_ = Phase::AwaitingSnapshot;
  return true;
}

Result<bool> PsyncClient::read_snapshot_size(std::string_view line) {
  constexpr std::string_view kMarked = "$EOF:";
  const bool marked = line.starts_with(kMarked) && line.size() == kMarked.size() + kEndMarkBytes;
  const std::optional<uint64_t> size = to_unsigned(line.substr(1));
  if (!marked && (!line.starts_with('$') || !size)) return fail("the source sent {}", quote(line));
  end_mark_ = marked ? line.substr(kMarked.size()) : "";
  expected_ = marked ? UINT64_MAX : *size;
  received_ = 0;
  file_ = TRY(disk_.create(listener_.snapshot_path()));
  phase_ = Phase::Receiving;
  return true;
}

Result<bool> PsyncClient::read_snapshot() {
  std::string_view bytes = socket_->input().substr(0, expected_ - received_);
  const size_t mark_at = end_mark_.empty() ? std::string_view::npos : bytes.find(end_mark_);
  const bool marked = mark_at != std::string_view::npos;
  // The last bytes may yet turn out to be the start of the mark.
  bytes =
      bytes.substr(0, marked ? mark_at : bytes.size() - std::min(bytes.size(), end_mark_.size()));
  TRY(file_->write_at(received_, bytes));
  received_ += bytes.size();
  socket_->consume(bytes.size() + (marked ? end_mark_.size() : 0));
  if (!marked && received_ < expected_) return false;

  const std::string path = file_->path();
  file_.reset();
  phase_ = Phase::Loading;
  socket_->pause_reading();
  listener_.on_snapshot(path);
  return true;
}

Result<bool> PsyncClient::read_unit() {
  const UnitSplitter::Unit unit = TRY(splitter_.next(socket_->input()));
  if (unit.length == 0) return false;
  if (iequals(unit.name, "replconf")) {
    acknowledge();
  } else if (!iequals(unit.name, "ping")) {
    const bool taken = listener_.on_unit(unit.commands);
    if (!socket_) return false;
    if (!taken) {
      socket_->pause_reading();
      later_.after(1ms, [this] { on_input(); });
      return false;
    }
  }
  socket_->consume(unit.length);
  offset_ += unit.length;
  return true;
}

}  // namespace picket::node
