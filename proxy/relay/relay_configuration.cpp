#include "proxy/relay/relay_configuration.hpp"

#include "common/topology/holdings.hpp"
#include "proxy/relay/client.hpp"

namespace picket::proxy {

using configuration::Draft;

struct RelayConfiguration::OpenChange {
  uint64_t id;
  std::string author;
  Instant deadline;
  Edit edit;
  std::function<void(std::string_view)> finish;
};

RelayConfiguration::RelayConfiguration(Relay& relay)
    : relay_(relay), adopter_(relay.settings(), relay.acl(), [this](const Settings& before) {
        return apply_settings(before);
      }) {}

void RelayConfiguration::follow(const topology::Configuration& next) {
  if (!adopter_.is_news(next) || !adopter_.adopt(next)) return;
  relay_.for_each_client([this](Client& client) {
    if (!client.is_open()) return;
    if (!client.has_lost_access() && !adopter_.came_too_early(client.identity)) return;
    // One that has deleted its own user gets the reply first.
    askers_.contains(client.id()) ? client.quit() : client.close();
  });
}

void RelayConfiguration::follow(const settings::SecretFiles& files) {
  const Settings before = relay_.settings();
  files.fill_in(relay_.settings());
  relay_.acl().reconfigure(before, relay_.settings());
}

Status RelayConfiguration::apply_settings(const Settings& before) {
  relay_.acl().reconfigure(before, relay_.settings());
  return relay_.host().apply_settings(relay_.settings());
}

Draft RelayConfiguration::draft() const {
  return {adopter_.adopted(), relay_.routes().is_sharded(0)};
}

void RelayConfiguration::change(const Client& client, Edit edit,
                                std::function<void(std::string_view)> done) {
  if (const Status allowed = configuration::check_level(relay_.routes().feature_level()); !allowed)
    return done(encode_error("ERR " + allowed.message()));
  if (askers_.size() == kMaxOpenChanges)
    return done(encode_error("TRYAGAIN too many changes of settings and users are under way"));
  askers_.insert(client.id());
  const auto finish = [this, asker = client.id(), done = std::move(done)](std::string_view reply) {
    askers_.erase(asker);
    done(reply);
  };
  std::string author = fmt::format("{} at {}, through the proxy {}", client.identity.user->name(),
                                   client.peer().remote.text(), client.peer().local.text());
  attempt(std::make_shared<OpenChange>(
              OpenChange{relay_.backend().random().next(), std::move(author),
                         relay_.host().now() + Draft::kPatience, std::move(edit), finish}),
          draft());
}

void RelayConfiguration::attempt(const std::shared_ptr<OpenChange>& change, Draft next) {
  const Result<std::string> success = change->edit(next);
  if (!success) return change->finish(encode_error(success.message()));
  const auto on_reply = [this, change, success = *success](const topology::Reply& reply) {
    if (reply.outcome == topology::Outcome::Stale && relay_.host().now() < change->deadline)
      return attempt(change, {reply.topology->configuration, is_sharded(*reply.topology)});
    const Status outcome = configuration::outcome_of(reply);
    change->finish(outcome ? success : encode_error("ERR " + outcome.message()));
  };
  Host& host = relay_.host();
  host.ask_sentinels(next.request(change->id, change->author, host.unix_millis()), Draft::kPatience,
                     on_reply);
}

}  // namespace picket::proxy
