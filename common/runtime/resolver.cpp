#include "common/runtime/resolver.hpp"

#include <algorithm>
#include <mutex>
#include <thread>

#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>

namespace picket::runtime {
namespace {

/// How long a look-up may take before an anticipated name's last answer stands in.
constexpr Duration kLookUpPatience = 10ms;
constexpr size_t kMostAnticipatingThreads = 16;

bool is_ip_address(const std::string& host) {
  boost::system::error_code error;
  boost::asio::ip::make_address(host, error);
  return !error;
}

/// The last answers for the anticipated names. Any thread.
class KnownNames {
 public:
  /// Never destroyed, since a look-up may still be under way at exit.
  static KnownNames& instance() {
    static auto* const names = new KnownNames;
    return *names;
  }

  /// Returns the names that need a look-up.
  std::vector<std::string> replace(const std::map<std::string, uint64_t>& names) {
    const std::scoped_lock lock{mutex_};
    std::erase_if(entries_, [&](const auto& entry) { return !names.contains(entry.first); });
    std::vector<std::string> due;
    for (const auto& [name, number] : names) {
      if (is_ip_address(name)) continue;
      const auto [entry, is_new] = entries_.try_emplace(name);
      if (std::exchange(entry->second.number, number) != number || is_new) due.push_back(name);
    }
    return due;
  }

  void record(const std::string& name, const IpAddresses& answer) {
    const std::scoped_lock lock{mutex_};
    if (const auto entry = entries_.find(name); entry != entries_.end())
      entry->second.answer = answer;
  }

  IpAddresses recall(const std::string& name) {
    const std::scoped_lock lock{mutex_};
    const auto entry = entries_.find(name);
    return entry == entries_.end() ? IpAddresses{} : entry->second.answer;
  }

 private:
  struct Entry {
    uint64_t number = 0;
    IpAddresses answer;
  };

  std::mutex mutex_;
  std::map<std::string, Entry> entries_;
};

}  // namespace

Result<IpAddresses> resolve(const std::string& host) {
  using boost::asio::ip::tcp;
  if (is_ip_address(host)) return IpAddresses{host};
  boost::asio::io_context context;
  boost::system::error_code error;
  IpAddresses found;
  for (const auto& entry :
       tcp::resolver{context}.resolve(host, "0", tcp::resolver::numeric_service, error)) {
    found.push_back(entry.endpoint().address().to_string());
  }
  if (error == boost::asio::error::host_not_found_try_again) {
    found = KnownNames::instance().recall(host);
  } else {
    KnownNames::instance().record(host, found);
  }
  if (found.empty()) return fail(error.message());
  return found;
}

void anticipate_names(const std::map<std::string, uint64_t>& names) {
  const auto due =
      std::make_shared<const std::vector<std::string>>(KnownNames::instance().replace(names));
  const size_t threads = std::min(due->size(), kMostAnticipatingThreads);
  for (size_t first = 0; first < threads; ++first) {
    std::thread{[due, first, threads] {
      for (size_t i = first; i < due->size(); i += threads) (void)resolve((*due)[i]);
    }}.detach();
  }
}

/// Shared with a thread that may outlive the resolver and its loop.
struct Resolver::Query : std::enable_shared_from_this<Query> {
  explicit Query(Resolver& resolver) : owner(&resolver) {}

  void run(const std::string& host) {
    const auto answer = std::make_shared<Result<IpAddresses>>(resolve(host));
    const std::scoped_lock lock{owner_mutex};
    if (owner == nullptr) return;
    owner->loop_.post([self = shared_from_this(), answer] {
      if (self->owner != nullptr) self->owner->finish(std::move(*answer));
    });
  }

  std::mutex owner_mutex;
  Resolver* owner;
};

void Resolver::look_up(const std::string& host, Done done) {
  cancel();
  done_ = std::move(done);
  query_ = std::make_shared<Query>(*this);
  if (is_ip_address(host)) return query_->run(host);
  std::thread{[query = query_, host] { query->run(host); }}.detach();
  patience_.after(kLookUpPatience, [this, host] {
    if (IpAddresses last = KnownNames::instance().recall(host); !last.empty())
      finish(std::move(last));
  });
}

void Resolver::cancel() {
  patience_.cancel();
  done_ = {};
  const auto query = std::exchange(query_, nullptr);
  if (!query) return;
  const std::scoped_lock lock{query->owner_mutex};
  query->owner = nullptr;
}

void Resolver::finish(Result<IpAddresses> answer) {
  const Done done = std::move(done_);
  cancel();
  done(std::move(answer));
}

}  // namespace picket::runtime
