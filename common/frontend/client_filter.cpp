#include "common/frontend/client_filter.hpp"

#include <algorithm>

#include "common/base/numbers.hpp"

namespace picket::frontend {

Result<ClientFilter::Kind> ClientFilter::parse_kind(std::string_view word) {
  const std::string name = to_lower(word);
  if (name == "normal") return Kind::Normal;
  if (name == "pubsub") return Kind::PubSub;
  if (name == "master" || name == "replica" || name == "slave") return Kind::Replication;
  return fail("ERR Unknown client type '{}'", word);
}

Result<ClientFilter> ClientFilter::for_list(Args args) {
  ClientFilter filter;
  if (args.size() == 4 && iequals(args[2], "type")) {
    filter.kind_ = TRY(parse_kind(args[3]));
  } else if (args.size() > 3 && iequals(args[2], "id")) {
    for (const std::string_view word : args.subspan(3)) {
      const auto id = to_integer(word);
      if (!id) return fail("ERR Invalid client ID");
      filter.ids_.push_back(*id);
    }
  } else if (args.size() != 2) {
    return fail("ERR syntax error");
  }
  return filter;
}

Result<ClientFilter> ClientFilter::for_kill(Args args, const access::Acl& acl, uint64_t asker) {
  ClientFilter filter;
  if (args.size() == 3) {
    filter.by_address_alone_ = true;
    filter.remote_ = args[2];
    return filter;
  }
  filter.spared_ = asker;
  for (size_t i = 2; i < args.size(); i += 2) {
    if (i + 1 == args.size()) return fail("ERR syntax error");
    TRY(filter.add_option(args[i], args[i + 1], acl, asker));
  }
  return filter;
}

Status ClientFilter::add_option(std::string_view option, std::string_view value,
                                const access::Acl& acl, uint64_t asker) {
  if (iequals(option, "id")) {
    const int64_t id = to_integer(value).value_or(0);
    if (id <= 0) return fail("ERR client-id should be greater than 0");
    ids_ = {static_cast<uint64_t>(id)};
  } else if (iequals(option, "type")) {
    kind_ = TRY(parse_kind(value));
  } else if (iequals(option, "addr")) {
    remote_ = value;
  } else if (iequals(option, "laddr")) {
    local_ = value;
  } else if (iequals(option, "user")) {
    if (!acl.find(value)) return fail("ERR No such user '{}'", value);
    user_ = value;
  } else if (iequals(option, "skipme") && (iequals(value, "yes") || iequals(value, "no"))) {
    spared_ = iequals(value, "yes") ? std::optional{asker} : std::nullopt;
  } else {
    return fail("ERR syntax error");
  }
  return {};
}

bool ClientFilter::matches(const access::ClientIdentity& client, bool subscribed,
                           const Address& remote, const Address& local) const {
  const Kind kind = subscribed ? Kind::PubSub : Kind::Normal;
  return spared_ != client.id && (ids_.empty() || std::ranges::count(ids_, client.id) > 0) &&
         kind_.value_or(kind) == kind && (!user_ || *user_ == client.user->name()) &&
         (!remote_ || *remote_ == remote.text()) && (!local_ || *local_ == local.text());
}

Status ClientFilter::report_killed(int64_t count, resp::Writer& reply) const {
  if (by_address_alone_ && count == 0) return fail("ERR No such client");
  by_address_alone_ ? reply.ok() : reply.integer(count);
  return {};
}

}  // namespace picket::frontend
