#include "node/links/seats.hpp"

#include "node/links/links.hpp"

namespace picket::node {
namespace {

constexpr size_t kUnsentLateReplies = 4 << 20;

}  // namespace

class Seats::Seat final : private Transport {
 public:
  Seat(Seats& owner, const Call& call, const LinkRequest& known)
      : request(known), command(call.command), words(call.args), owner_(owner) {
    Session& carrier = call.session;
    session.scope = Session::Scope::Seat;
    session.db = carrier.db;
    session.identity = carrier.identity;
    session.reply.set_protocol(carrier.reply.protocol());
    session.proxy_renames = carrier.proxy_renames;
    session.behalf = carrier.behalf;
    session.write_offset = carrier.write_offset;
    session.needs_other_shards = std::exchange(carrier.needs_other_shards, false);
    session.transaction = std::exchange(carrier.transaction, {});
    session.tap = std::make_unique<Tap>(*this);
  }
  ~Seat() { owner_.engine_.close(session); }

  void start() {
    if (std::exchange(has_started_, true)) return;
    owner_.engine_.dispatcher().parking().offer_soon(session, command, words.args());
    words = {};
  }

  const LinkRequest request;
  const catalog::Command& command;
  OwnedArgs words;
  std::optional<Line> line;
  Buffer output;
  Session session{this, output};

 private:
  struct Tap final : ReplyTap {
    explicit Tap(Seat& own) : seat(own) {}

    Status admit(const Call&) override {
      if (seat.owner_.engine_.is_replica()) return not_primary();
      return seat.request.writes ? seat.owner_.link_.check_room() : Status{};
    }
    void finish(const catalog::Command* finished, Buffer&, size_t, bool ran) override {
      seat.owner_.retire(seat);
      seat.owner_.link_.on_late_reply(seat.request, finished, seat.session, ran);
    }

    Seat& seat;
  };

  [[nodiscard]] Facts facts() const override { return owner_.carrier_.transport->facts(); }
  void on_output() override {}
  void on_resumed() override {}
  void close(bool after_output) override { owner_.carrier_.transport->close(after_output); }
  void give_away(NewOwner) override { close(false); }

  Seats& owner_;
  bool has_started_ = false;
};

Seats::Seats(Engine& engine, Session& carrier, Link& link)
    : engine_(engine), carrier_(carrier), link_(link) {}

Seats::~Seats() = default;

/// A client's pipeline keeps its whole order wherever one shard has all of its database.
std::optional<Seats::Line> Seats::line_of(const Call& call) const {
  const bool has_slots = engine_.settings().cluster_enabled && call.session.db == 0;
  std::optional<Line> line;
  for_each_claim(call, [&](const Claim& claim) {
    if (claim.kind == Claim::Kind::Pattern) return;
    const bool is_key = claim.kind == Claim::Kind::Key || claim.kind == Claim::Kind::Channel;
    const Line own = has_slots && is_key ? slot_of(claim.key) : kWholeLink;
    line = line.value_or(own) == own ? own : kWholeLink;
  });
  return !line && !has_slots && runs_script(call.command) ? kWholeLink : line;
}

bool Seats::hold_back(const Call& call) const {
  if (in_line_.empty()) return false;
  const std::optional<Line> line = line_of(call);
  return line && (line == kWholeLink || lines_.contains(*line) || lines_.contains(kWholeLink));
}

void Seats::add(const Call& call, const LinkRequest& request) {
  const std::optional<Line> line = request.is_alone ? std::nullopt : line_of(call);
  Seat& seat = *(seats_[request.sequence] = std::make_unique<Seat>(*this, call, request));
  if (!line) return seat.start();
  seat.line = line;
  lines_[*line].insert(request.sequence);
  in_line_.insert(request.sequence);
  start_first_of(*line);
}

void Seats::start_first_of(Line line) {
  const auto found = lines_.find(line);
  if (found == lines_.end()) return;
  const uint64_t first = *found->second.begin();
  const auto whole = lines_.find(kWholeLink);
  const bool is_next = line == kWholeLink ? first == *in_line_.begin()
                                          : whole == lines_.end() || first < *whole->second.begin();
  if (!is_next) return;
  if (carrier_.reply.mark() < kUnsentLateReplies) return seats_.at(first)->start();
  stalled_.insert(line);
  link_.on_untidy();
}

void Seats::retire(Seat& seat) {
  const uint64_t sequence = seat.request.sequence;
  auto place = seats_.extract(sequence);
  if (place.empty()) return;
  retired_.push_back(std::move(place.mapped()));
  link_.on_untidy();
  engine_.host().request_turn();
  if (!seat.line || in_line_.erase(sequence) == 0) return;

  const auto line = lines_.find(*seat.line);
  line->second.erase(sequence);
  if (line->second.empty()) lines_.erase(line);
  if (seat.line == kWholeLink) {
    for (const auto& [other, waiting] : lines_) start_first_of(other);
  } else {
    start_first_of(*seat.line);
    start_first_of(kWholeLink);
  }
}

bool Seats::cancel(uint64_t sequence) {
  const auto found = seats_.find(sequence);
  if (found == seats_.end()) return false;
  found->second->session.state = Session::State::Closing;
  retire(*found->second);
  return true;
}

void Seats::cancel_all() {
  lines_.clear();
  in_line_.clear();
  while (!seats_.empty()) cancel(seats_.begin()->first);
}

void Seats::tidy() {
  retired_.clear();
  for (const Line line : std::exchange(stalled_, {})) start_first_of(line);
}

}  // namespace picket::node
