#include "common/frontend/client_filter.hpp"

#include <algorithm>

#include "common/base/numbers.hpp"

namespace picket::frontend {
namespace {

using ClientTest = std::function<bool(const ClientFacts&)>;

Error bad_filter() { return fail("ERR syntax error"); }

bool has_flag(const ClientFacts& client, char letter) {
  return client.flags.find(letter) != std::string::npos;
}

struct TextOption {
  std::string_view name;
  std::string (*of)(const ClientFacts&);
};

constexpr TextOption kTextOptions[] = {
    {"addr", [](const ClientFacts& client) { return client.remote.text(); }},
    {"ip", [](const ClientFacts& client) { return client.remote.host; }},
    {"laddr", [](const ClientFacts& client) { return client.local.text(); }},
    {"lib-name", [](const ClientFacts& client) { return client.identity.lib_name; }},
    {"lib-ver", [](const ClientFacts& client) { return client.identity.lib_version; }},
    {"name", [](const ClientFacts& client) { return client.identity.name; }},
    {"user", [](const ClientFacts& client) { return client.identity.user->name(); }},
};

Result<ClientTest> test_of_type(std::string_view word) {
  const std::string type = to_lower(word);
  if (type == "normal" || type == "pubsub") {
    return ClientTest{[subscribed = type == "pubsub"](const ClientFacts& client) {
      return has_flag(client, 'P') == subscribed;
    }};
  }
  if (type != "master" && type != "primary" && type != "replica" && type != "slave") {
    return fail("ERR Unknown client type '{}'", word);
  }
  // Replication links are not clients.
  return ClientTest{[](const ClientFacts&) { return false; }};
}

/// MAXAGE and IDLE.
Result<ClientTest> test_of_time(std::string_view option, std::string_view value) {
  const auto seconds = to_integer(value);
  if (!seconds) return fail("ERR {} is not an integer or out of range", option);
  if (*seconds <= 0) return fail("ERR {} should be greater than 0", option);
  return ClientTest{[least = *seconds, idle = option == "idle"](const ClientFacts& client) {
    return (idle ? client.idle : client.age) / 1s >= least;
  }};
}

/// `name` is `option` without its "not-".
Result<ClientTest> test_of(std::string_view option, std::string_view name, std::string value) {
  constexpr std::string_view kFlagLetters = "OSMPxbtRBdcuAUreTIiEN";
  const std::string called = option == name ? "provided" : to_upper(option);
  if (name == "type") return test_of_type(value);
  if (option == "maxage" || option == "idle") return test_of_time(option, value);
  if (name == "db") {
    const int64_t db = to_integer(value).value_or(-1);
    if (db < 0) return fail("ERR {} is not an integer or out of range", to_upper(option));
    return ClientTest{[db](const ClientFacts& client) { return client.db == db; }};
  }
  if (name == "flags") {
    if (value.find_first_not_of(kFlagLetters) != std::string::npos) {
      return fail("ERR Unknown flags found in the {} filter: {}", called, value);
    }
    return ClientTest{[letters = std::move(value)](const ClientFacts& client) {
      return std::ranges::all_of(letters, [&](char letter) { return has_flag(client, letter); });
    }};
  }
  if (name == "capa") {
    if (value.find_first_not_of('r') != std::string::npos) {
      return fail("ERR Unknown capa found in the {} filter: {}", called, value);
    }
    return ClientTest{[any = value.empty()](const ClientFacts& client) {
      return any || client.identity.follows_redirects;
    }};
  }
  const auto* text = std::ranges::find(kTextOptions, name, &TextOption::name);
  if (text == std::end(kTextOptions)) return bad_filter();
  return ClientTest{[text, wanted = std::move(value)](const ClientFacts& client) {
    return text->of(client) == wanted;
  }};
}

/// Takes the numbers that `words` start with.
Result<std::vector<uint64_t>> take_client_ids(Args& words, bool kills) {
  std::vector<uint64_t> ids;
  for (; !words.empty(); words = words.subspan(1)) {
    const auto id = to_integer(words[0]);
    if (!id && !ids.empty() && (kills || words.size() > 1)) break;
    if (kills && id.value_or(0) <= 0) return fail("ERR client-id should be greater than 0");
    if (!id) return fail("ERR Invalid client ID");
    ids.push_back(*id);
  }
  return ids;
}

ClientTest test_of_ids(const std::vector<uint64_t>& ids) {
  return [named = std::set<uint64_t>{ids.begin(), ids.end()}](const ClientFacts& client) {
    return named.contains(client.identity.id);
  };
}

}  // namespace

Result<ClientFilter> ClientFilter::for_list(Args args, const access::Acl& acl, uint64_t asker) {
  ClientFilter filter;
  TRY(filter.add_options(args.subspan(2), acl, asker, false));
  return filter;
}

Result<ClientFilter> ClientFilter::for_kill(Args args, const access::Acl& acl, uint64_t asker) {
  ClientFilter filter;
  filter.by_address_alone_ = args.size() == 3;
  if (filter.by_address_alone_) {
    filter.tests_["addr"] = TRY(test_of("addr", "addr", std::string{args[2]}));
    return filter;
  }
  filter.tests_["skipme"] = std::not_fn(test_of_ids({asker}));
  TRY(filter.add_options(args.subspan(2), acl, asker, true));
  return filter;
}

Status ClientFilter::add_options(Args words, const access::Acl& acl, uint64_t asker, bool kills) {
  constexpr std::string_view kNot = "not-";
  while (!words.empty()) {
    if (words.size() == 1) return bad_filter();
    const std::string option = to_lower(words[0]);
    const bool negated = option.starts_with(kNot);
    const std::string_view name = std::string_view{option}.substr(negated ? kNot.size() : 0);
    const std::string_view value = words[1];
    words = words.subspan(name == "id" ? 1 : 2);
    ClientTest test;
    if (name == "id") {
      const std::vector<uint64_t> ids = TRY(take_client_ids(words, kills));
      if (!negated) ids_ = ids;
      test = test_of_ids(ids);
    } else if (option == "skipme") {
      if (!iequals(value, "yes") && !iequals(value, "no")) return bad_filter();
      test = std::not_fn(test_of_ids(std::vector<uint64_t>(iequals(value, "yes") ? 1 : 0, asker)));
    } else if (name == "user" && !acl.find(value)) {
      return fail("ERR No such user '{}'", value);
    } else {
      test = TRY(test_of(option, name, std::string{value}));
    }
    tests_[option] = negated ? ClientTest{std::not_fn(test)} : test;
  }
  return {};
}

bool ClientFilter::matches(const ClientFacts& client) const {
  return std::ranges::all_of(tests_, [&](const auto& named) { return named.second(client); });
}

Status ClientFilter::report_killed(int64_t count, resp::Writer& reply) const {
  if (by_address_alone_ && count == 0) return fail("ERR No such client");
  by_address_alone_ ? reply.ok() : reply.integer(count);
  return {};
}

}  // namespace picket::frontend
