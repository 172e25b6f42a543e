#include "cli/drill/load.hpp"

#include "common/base/numbers.hpp"
#include "common/runtime/clock.hpp"

namespace picket::cli {
namespace {

/// The resolution of the outage.
constexpr Duration kMeterPause = 1ms;
constexpr Duration kCheckerPause = 2ms;
constexpr Duration kPauseAfterError = 5ms;

constexpr int kTellers = 3;

/// All clients compete for one lock for this long, and then for the next.
constexpr Duration kLockTurn = 50ms;
/// Longer than any drill, so that a second grant is always wrong.
constexpr const char* kLockLifetimeMillis = "3600000";

}  // namespace

/// Appends, reads and locks in turn. A meter only appends, and a teller transfers and checks the
/// total.
class Load::Client {
 public:
  enum class Kind { Meter, ThroughProxy, Direct, Teller };

  Client(Load& load, const Address& address, Kind kind, size_t lane)
      : load_(load),
        kind_(kind),
        lane_(lane),
        caller_(load.thread_.loop(), address, load.options_.password),
        pause_(load.thread_.loop()) {
    step();
  }

 private:
  void step() {
    if (kind_ == Kind::Teller) return steps_++ % 2 == 0 ? transfer() : check_total();
    const int turn = kind_ == Kind::Meter ? 0 : steps_++ % 3;
    if (turn == 0) append();
    if (turn == 1) read();
    if (turn == 2) lock();
  }

  void call(const std::vector<Words>& commands, std::function<void(const resp::Value&)> judge) {
    caller_.call(commands, [this, judge = std::move(judge)](Result<resp::Value> reply) {
      if (reply) {
        judge(*reply);
      } else if (kind_ != Kind::Direct) {
        load_.history_.on_proxy_error();
        if (load_.first_proxy_error_.empty()) load_.first_proxy_error_ = reply.message();
      }
      const Duration usual = kind_ == Kind::Meter ? kMeterPause : kCheckerPause;
      pause_.after(reply ? usual : kPauseAfterError, [this] { step(); });
    });
  }

  void append() {
    const std::string entry = std::to_string(load_.next_entry_++);
    call({{"RPUSH", load_.list_key(), entry}}, [this, entry](const resp::Value& length) {
      load_.history_.on_appended(entry, length.integer);
      load_.lanes_[lane_].acknowledged.push_back(runtime::now());
      if (!load_.options_.proxy) load_.lanes_[0].acknowledged.push_back(runtime::now());
    });
  }

  void read() {
    History& history = load_.history_;
    const int64_t floor = history.longest_seen();
    const Words length{"LLEN", load_.list_key()};
    if (kind_ != Kind::Direct) {
      return call({length}, [&history, floor](const resp::Value& reply) {
        history.on_read(reply.integer, floor);
      });
    }
    // A replica may lag, so a read counts only if the node took itself for the primary just then.
    call({{"MULTI"}, {"ROLE"}, length, {"EXEC"}}, [&history, floor](const resp::Value& reply) {
      if (reply.elements.size() != 2) return;
      const resp::Value& role = reply.elements[0];
      const resp::Value& count = reply.elements[1];
      const bool is_primary = !role.elements.empty() && role.elements[0].text == "master";
      if (is_primary && count.type == resp::Value::Type::Integer) {
        history.on_read(count.integer, floor);
      }
    });
  }

  void lock() {
    const int64_t lock = load_.last_lock_ = (runtime::now() - load_.started_) / kLockTurn;
    call({{"SET", load_.lock_key(lock), "held", "NX", "PX", kLockLifetimeMillis}},
         [this, lock](const resp::Value& reply) {
           if (reply.text == "OK") load_.history_.on_granted(lock);
         });
  }

  void transfer() {
    const std::vector<std::string>& accounts = load_.options_.accounts;
    const auto number = static_cast<size_t>(load_.next_entry_++);
    const std::string amount = std::to_string(1 + number % 100);
    call({{"MULTI"},
          {"DECRBY", accounts[number % accounts.size()], amount},
          {"INCRBY", accounts[(number + 1) % accounts.size()], amount},
          {"EXEC"}},
         [this](const resp::Value&) { load_.history_.on_transfer(); });
  }

  /// In a transaction, so that `proxy-split-commands` does not matter.
  void check_total() {
    Words read = load_.options_.accounts;
    read.insert(read.begin(), "MGET");
    call({{"MULTI"}, read, {"EXEC"}}, [this](const resp::Value& reply) {
      int64_t total = 0;
      for (const resp::Value& balances : reply.elements) {
        for (const resp::Value& balance : balances.elements)
          total += to_integer(balance.text).value_or(0);
      }
      load_.history_.on_total(total);
    });
  }

  Load& load_;
  const Kind kind_;
  const size_t lane_;
  int steps_ = 0;
  Caller caller_;
  runtime::Timer pause_;
};

Load::Load(Options options) : options_(std::move(options)), started_(runtime::now()) {
  thread_.run([this] {
    lanes_.push_back({options_.proxy ? "proxy " + options_.proxy->text() : "any node"});
    if (options_.proxy) {
      clients_.emplace_back(*this, *options_.proxy, Client::Kind::Meter, 0);
      clients_.emplace_back(*this, *options_.proxy, Client::Kind::ThroughProxy, 0);
      for (int count = options_.accounts.empty() ? 0 : kTellers; count > 0; --count)
        clients_.emplace_back(*this, *options_.proxy, Client::Kind::Teller, 0);
    }
    const auto cling_to = [this](const std::string& role, const Address& server) {
      lanes_.push_back({role + " " + server.text()});
      clients_.emplace_back(*this, server, Client::Kind::Direct, lanes_.size() - 1);
    };
    for (const Address& node : options_.nodes) cling_to("node", node);
    if (options_.stranded_proxy) cling_to("proxy", *options_.stranded_proxy);
  });
}

Load::~Load() { stop(); }

size_t Load::progress() {
  size_t count = 0;
  thread_.run([&] { count = lanes_[0].acknowledged.size(); });
  return count;
}

void Load::stop() {
  thread_.run([this] { clients_.clear(); });
}

std::string Load::lock_key(int64_t lock) const {
  return fmt::format("{}lock:{}", options_.prefix, lock);
}

Result<DrillFindings> Load::judge(const Address& server) const {
  const Words list = TRY(call_once(server, options_.password, {"LRANGE", list_key(), "0", "-1"}));
  return history_.judge(list);
}

Status Load::delete_keys(const Address& server) const {
  Words command{"UNLINK", list_key()};
  for (int64_t lock = 0; lock <= last_lock_; ++lock) command.push_back(lock_key(lock));
  TRY(call_once(server, options_.password, command));
  for (const std::string& account : options_.accounts)
    TRY(call_once(server, options_.password, {"UNLINK", account}));
  return {};
}

}  // namespace picket::cli
