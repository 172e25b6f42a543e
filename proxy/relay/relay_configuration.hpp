#pragma once

#include <functional>
#include <set>

#include "common/configuration/adopter.hpp"
#include "common/configuration/draft.hpp"
#include "common/settings/secrets.hpp"

namespace picket::proxy {

class Client;
class Relay;

/// One relay's share in the cluster's settings and users: it puts them in force, and takes its
/// clients' changes to the sentinels. That relay's thread.
class RelayConfiguration {
 public:
  static constexpr size_t kMaxOpenChanges = 256;

  /// Makes its change in a draft, and returns the reply for when that is committed. It runs again
  /// whenever another change has come first.
  using Edit = std::function<Result<std::string>(configuration::Draft&)>;

  explicit RelayConfiguration(Relay& relay);

  void follow(const topology::Configuration& next);
  void follow(const settings::SecretFiles& files);
  /// The relay's part of CONFIG SET.
  Status apply_settings(const Settings& before);
  /// After a setting or a user was changed at this proxy alone.
  void review() { adopter_.review(); }

  /// A draft on top of what this relay has adopted.
  [[nodiscard]] configuration::Draft draft() const;
  /// `done` gets the client's reply, exactly once and perhaps before this returns.
  void change(const Client& client, Edit edit, std::function<void(std::string_view)> done);

  [[nodiscard]] const topology::Adoption& adoption() const { return adopter_.adoption(); }

 private:
  struct OpenChange;

  void attempt(const std::shared_ptr<OpenChange>& change, configuration::Draft next);

  Relay& relay_;
  configuration::Adopter adopter_;
  std::set<uint64_t> askers_;  ///< The clients that wait for a change.
};

}  // namespace picket::proxy
