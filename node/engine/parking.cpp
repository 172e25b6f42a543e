#include "node/engine/parking.hpp"

namespace picket::node {

class Parking::Parked final : public Locks::Holder {
 public:
  Parked(Parking& owner, Session& waiting, const catalog::Command& own_command, Args args)
      : Holder(owner.locks_, {to_micros(owner.host_.unix_time())}),
        session(waiting),
        command(own_command),
        words(args),
        owner_(owner) {}

  void wait_for_locks() {
    node::for_each_claim({session, command, words.args()},
                         [this](const Claim& one) { claim(one); });
    for (const OwnedClaim& one : met) claim(one.view());
    has_waited = true;
    if (has_all()) on_granted();
  }

  Session& session;
  const catalog::Command& command;
  const OwnedArgs words;
  std::vector<OwnedClaim> met;
  bool has_waited = false;
  bool is_due = false;

 private:
  void on_granted() override { owner_.make_due(*this); }
  void on_wounded() override {
    release();
    if (!is_due) wait_for_locks();
  }

  Parking& owner_;
};

Parking::Parking(Host& host, Locks& locks, Holds& holds, Dispatch dispatch)
    : host_(host), locks_(locks), holds_(holds), dispatch_(std::move(dispatch)) {
  holds.on_retry = [this] {
    for (const Session* session : std::exchange(held_, {})) make_due(*parked_.at(session));
  };
}

Parking::~Parking() = default;

void Parking::park(const Call& call, const Claim* met) {
  if (call.session.state == Session::State::Closing) return;
  Parked& parked = admit(call.session, call.command, call.args);
  if (met != nullptr) parked.met.push_back(OwnedClaim::of(*met));
  parked.wait_for_locks();
}

void Parking::offer_soon(Session& session, const catalog::Command& command, Args args) {
  make_due(admit(session, command, args));
}

/// A request that comes back keeps its age.
Parking::Parked& Parking::admit(Session& session, const catalog::Command& command, Args args) {
  session.state = Session::State::Suspended;
  const bool is_back = offered_ && &offered_->session == &session;
  return *(parked_[&session] = is_back ? std::move(offered_)
                                       : std::make_unique<Parked>(*this, session, command, args));
}

void Parking::make_due(Parked& parked) {
  parked.is_due = true;
  due_.push_back(&parked.session);
  host_.request_turn();
}

void Parking::forget(const Session& session) {
  if (parked_.erase(&session) > 0) std::erase(held_, &session);
}

bool Parking::offer_next() {
  if (due_.empty()) return false;
  const auto found = parked_.find(due_.front());
  due_.pop_front();
  if (found == parked_.end() || !std::exchange(found->second->is_due, false)) return true;
  offered_ = std::move(parked_.extract(found).mapped());
  Parked& parked = *offered_;
  Session& session = parked.session;
  // Nobody else is granted them before it has run.
  parked.release();

  if (session.state != Session::State::Closing) {
    session.state = Session::State::Ready;
    dispatch_(session, {.args = parked.words.args(), .command = &parked.command});
  }
  if (session.state == Session::State::Postponed) {
    holds_.forget(session);
    admit(session, parked.command, {});
    held_.push_back(&session);
  } else if (session.state == Session::State::Ready) {
    session.transport->on_resumed();
  }
  offered_.reset();
  return true;
}

bool Parking::has_waited(const Session& session) const {
  return offered_ && &offered_->session == &session && offered_->has_waited;
}

}  // namespace picket::node
