#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/access/selector.hpp"
#include "common/resp/writer.hpp"

namespace picket::access {

/// An ACL user, as a plain value. A new one is switched off and may do nothing.
class User {
 public:
  /// `all_channels` is the acl-pubsub-default setting, here and below.
  explicit User(std::string name, bool all_channels = false);

  /// Reads a line of ACL LIST or of an ACL file: "user NAME RULE...".
  static Result<User> parse(std::string_view line, bool all_channels = false);

  /// Applies ACL SETUSER's rules: all of them or, on an error, none.
  Status apply(Args rules, bool all_channels = false);

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] bool enabled() const { return enabled_; }
  [[nodiscard]] bool needs_password() const { return !nopass_; }
  [[nodiscard]] bool accepts(std::string_view password) const;
  /// True once it was deleted. Its clients must then be disconnected.
  [[nodiscard]] bool removed() const { return removed_; }
  void remove();

  /// If true, check() refuses nothing.
  [[nodiscard]] bool unrestricted() const { return unrestricted_; }
  /// `db` is the database that the client has selected.
  [[nodiscard]] std::optional<Denial> check(const catalog::Command& command, Args args,
                                            int db) const;
  [[nodiscard]] bool allows_sentinel(std::string_view subcommand) const;
  /// Whether an existing subscription may go on after the rules changed.
  [[nodiscard]] bool allows_channel(std::string_view channel, bool is_pattern) const;
  /// For SORT's BY and GET, whose keys are not known beforehand.
  [[nodiscard]] bool reads_every_key(const catalog::Command& command, Args args, int db) const;

  /// The line that parse() reads. It holds password hashes, never passwords.
  [[nodiscard]] std::string line() const;
  /// Answers ACL GETUSER.
  void describe(resp::Writer& reply) const;

 private:
  Status apply_rule(std::string_view rule, bool all_channels);
  Status change_password(std::string_view rule);
  Status add_selector(std::string_view rules, bool all_channels);
  [[nodiscard]] std::vector<std::string_view> flags() const;

  bool unrestricted_ = false;
  bool enabled_ = false;
  bool nopass_ = false;
  bool sanitize_payload_ = true;  ///< Only kept for display: payloads are always checked.
  bool removed_ = false;
  std::string name_;
  std::vector<std::string> password_hashes_;
  std::vector<Selector> selectors_;  ///< Never empty: the first holds the user's own rules.
};

/// `digits` hex digits from the system's source of secrets.
Result<std::string> generate_password(size_t digits);

}  // namespace picket::access
