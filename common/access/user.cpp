#include "common/access/user.hpp"

#include <algorithm>

#include <fmt/format.h>
#include <openssl/crypto.h>
#include <openssl/rand.h>
#include <openssl/sha.h>

#include "common/base/digest.hpp"

namespace picket::access {
namespace {

constexpr size_t kHashDigits = 2 * SHA256_DIGEST_LENGTH;

/// ACL text knows no quoting: a quote in a pattern is just a character.
std::vector<std::string_view> split_at_blanks(std::string_view text) {
  constexpr std::string_view kBlanks = " \t\r";
  std::vector<std::string_view> words;
  for (size_t at = text.find_first_not_of(kBlanks); at != std::string_view::npos;) {
    const size_t end = text.find_first_of(kBlanks, at);
    words.push_back(text.substr(at, end - at));
    at = text.find_first_not_of(kBlanks, end);
  }
  return words;
}

/// Joins the words of each parenthesised selector into one rule.
Result<std::vector<std::string>> join_selectors(Args words) {
  std::vector<std::string> rules;
  for (size_t i = 0; i < words.size(); ++i) {
    const std::string_view first = words[i];
    std::string& rule = rules.emplace_back(first);
    while (first.starts_with('(') && !rule.ends_with(')')) {
      if (++i == words.size()) {
        return fail("ERR Unmatched parenthesis in acl selector starting at '{}'.", first);
      }
      rule.append(" ").append(words[i]);
    }
  }
  return rules;
}

/// Valkey's field for databases is there only if they are limited, since Redis has none.
size_t count_fields(const Selector& selector) { return selector.database_rule().empty() ? 3 : 4; }

void describe_selector(const Selector& selector, resp::Writer& reply) {
  reply.bulk("commands");
  reply.bulk(selector.command_rules());
  reply.bulk("keys");
  reply.bulk(selector.key_rules());
  reply.bulk("channels");
  reply.bulk(selector.channel_rules());
  if (selector.database_rule().empty()) return;
  reply.bulk("databases");
  reply.bulk(selector.database_rule());
}

}  // namespace

User::User(std::string name, bool all_channels)
    : name_(std::move(name)), selectors_{Selector{all_channels}} {}

Result<User> User::parse(std::string_view line, bool all_channels) {
  const auto words = split_at_blanks(line);
  if (words.size() < 2 || words[0] != "user" || !is_single_word(words[1])) {
    return fail("ERR should start with user keyword followed by the username");
  }
  User user{std::string(words[1]), all_channels};
  TRY(user.apply(Args{words}.subspan(2), all_channels));
  return user;
}

Status User::apply(Args rules, bool all_channels) {
  User changed = *this;
  const auto joined = TRY(join_selectors(rules));
  for (const auto& rule : joined) {
    if (const Status status = changed.apply_rule(rule, all_channels); !status) {
      return fail("ERR Error in ACL SETUSER modifier '{}': {}", rule, status.message());
    }
  }
  changed.unrestricted_ = changed.selectors_[0].unrestricted();
  *this = std::move(changed);
  return {};
}

Status User::apply_rule(std::string_view rule, bool all_channels) {
  if (rule.empty()) return {};
  if (std::string_view{"><#!"}.find(rule[0]) != std::string_view::npos) {
    return change_password(rule);
  }
  if (rule[0] == '(') return add_selector(rule.substr(1, rule.size() - 2), all_channels);

  const std::string word = to_lower(rule);
  if (word == "on" || word == "off") {
    enabled_ = word == "on";
  } else if (word == "nopass" || word == "resetpass") {
    nopass_ = word == "nopass";
    password_hashes_.clear();
  } else if (word == "sanitize-payload" || word == "skip-sanitize-payload") {
    sanitize_payload_ = word == "sanitize-payload";
  } else if (word == "clearselectors") {
    selectors_.erase(selectors_.begin() + 1, selectors_.end());
  } else if (word == "reset") {
    *this = User{name_, all_channels};
  } else {
    return selectors_[0].apply(rule);
  }
  return {};
}

Status User::change_password(std::string_view rule) {
  const bool is_hash = rule[0] == '#' || rule[0] == '!';
  const std::string hash = is_hash ? std::string(rule.substr(1)) : sha256_hex(rule.substr(1));
  if (hash.size() != kHashDigits ||
      hash.find_first_not_of("0123456789abcdef") != std::string::npos) {
    return fail(
        "The password hash must be exactly 64 characters and contain only lowercase hexadecimal "
        "characters");
  }
  const auto known = std::find(password_hashes_.begin(), password_hashes_.end(), hash);
  if (rule[0] == '>' || rule[0] == '#') {
    if (known == password_hashes_.end()) password_hashes_.push_back(hash);
    nopass_ = false;
  } else if (known != password_hashes_.end()) {
    password_hashes_.erase(known);
  } else {
    return fail("The password you are trying to remove from the user does not exist");
  }
  return {};
}

Status User::add_selector(std::string_view rules, bool all_channels) {
  Selector selector{all_channels};
  for (const auto rule : split_at_blanks(rules)) {
    // In line(), the parenthesis would seem to end the selector, and widen the user's own rules.
    if (rule.ends_with(')')) return fail("Syntax error");
    TRY(selector.apply(rule));
  }
  selectors_.push_back(std::move(selector));
  return {};
}

bool User::accepts(std::string_view password) const {
  if (!enabled_ || nopass_) return enabled_;
  const std::string hash = sha256_hex(password);
  return std::any_of(password_hashes_.begin(), password_hashes_.end(), [&hash](const auto& known) {
    return CRYPTO_memcmp(known.data(), hash.data(), kHashDigits) == 0;
  });
}

void User::remove() {
  *this = User{name_};
  removed_ = true;
}

std::optional<Denial> User::check(const catalog::Command& command, Args args, int db) const {
  Denial furthest{Denial::Reason::Database};
  for (const Selector& selector : selectors_) {
    const auto denial = selector.check(command, args, db);
    if (!denial) return std::nullopt;
    if (std::pair{denial->reason, denial->index} > std::pair{furthest.reason, furthest.index}) {
      furthest = *denial;
    }
  }
  return furthest;
}

bool User::allows_sentinel(std::string_view subcommand) const {
  return std::any_of(selectors_.begin(), selectors_.end(), [&](const Selector& selector) {
    return selector.allows_sentinel(subcommand);
  });
}

bool User::allows_channel(std::string_view channel, bool is_pattern) const {
  return std::any_of(selectors_.begin(), selectors_.end(), [&](const Selector& selector) {
    return selector.allows_channel(channel, is_pattern);
  });
}

bool User::reads_every_key(const catalog::Command& command, Args args, int db) const {
  return std::any_of(selectors_.begin(), selectors_.end(), [&](const Selector& selector) {
    return selector.reads_every_key() && !selector.check(command, args, db);
  });
}

std::vector<std::string_view> User::flags() const {
  std::vector<std::string_view> flags{enabled_ ? "on" : "off"};
  if (nopass_) flags.emplace_back("nopass");
  flags.emplace_back(sanitize_payload_ ? "sanitize-payload" : "skip-sanitize-payload");
  return flags;
}

std::string User::line() const {
  std::string text = fmt::format("user {} {}", name_, fmt::join(flags(), " "));
  for (const auto& hash : password_hashes_) text += " #" + hash;
  text += " " + selectors_[0].rules();
  for (size_t i = 1; i < selectors_.size(); ++i)
    text += fmt::format(" ({})", selectors_[i].rules());
  return text;
}

void User::describe(resp::Writer& reply) const {
  reply.map(3 + count_fields(selectors_[0]));
  reply.bulk("flags");
  const auto shown = flags();
  reply.set(shown.size());
  for (const auto flag : shown) reply.bulk(flag);
  reply.bulk("passwords");
  reply.array(password_hashes_.size());
  for (const auto& hash : password_hashes_) reply.bulk(hash);
  describe_selector(selectors_[0], reply);
  reply.bulk("selectors");
  reply.array(selectors_.size() - 1);
  for (size_t i = 1; i < selectors_.size(); ++i) {
    reply.map(count_fields(selectors_[i]));
    describe_selector(selectors_[i], reply);
  }
}

Result<std::string> generate_password(size_t digits) {
  std::vector<unsigned char> bytes((digits + 1) / 2);
  if (RAND_bytes(bytes.data(), static_cast<int>(bytes.size())) != 1) {
    return fail("ERR the system has no random numbers to give");
  }
  return fmt::format("{:02x}", fmt::join(bytes, "")).substr(0, digits);
}

}  // namespace picket::access
