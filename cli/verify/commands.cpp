#include "cli/verify/commands.hpp"

#include "cli/admin/admin.hpp"
#include "cli/verify/against.hpp"
#include "common/runtime/tls/keys.hpp"

namespace picket::cli {
namespace {

/// The node that was named, or any primary of the cluster.
Result<Endpoint> find_own_side(const VerifyOptions& options) {
  const Login secret{.password = options.access.password, .may_be_needless = true};
  const Login& login = options.login.password.empty() ? secret : options.login;
  const auto keys = runtime::tls::current();
  const bool tls_cluster = keys && keys->dials;
  if (!options.node.empty()) {
    Endpoint node = TRY(Endpoint::parse(options.node, login, "--password"));
    if (!Endpoint::has_scheme(options.node)) node.tls = tls_cluster;
    return node;
  }
  const Overview overview = TRY(TRY(Admin::open(options.access))->inspect());
  for (const topology::Shard& shard : overview.topology->shards) {
    if (!overview.is_served(shard)) continue;
    return Endpoint{overview.topology->primary_of(shard)->addresses.peer, login, tls_cluster};
  }
  return fail("no shard has a primary");
}

}  // namespace

Status verify(const VerifyOptions& options) {
  const Endpoint theirs =
      TRY(Endpoint::parse(options.against, options.against_login, "--against-password"));
  const Endpoint ours = TRY(find_own_side(options));
  if (ours.tls || theirs.tls) {
    // Only now, since the sentinels may speak no TLS.
    ClusterAccess encrypted = options.access;
    encrypted.security["tls-cluster"] = "yes";
    TRY(encrypted.prepare());
  }
  return verify_against(ours, theirs);
}

}  // namespace picket::cli
