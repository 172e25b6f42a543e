#include "cli/verify/commands.hpp"

#include "cli/admin/admin.hpp"
#include "cli/verify/against.hpp"
#include "cli/verify/copies.hpp"
#include "common/runtime/tls/keys.hpp"

namespace picket::cli {
namespace {

/// How to get into any of Picket's nodes; the address is left blank.
Endpoint own_access(const VerifyOptions& options) {
  const Login secret{.password = options.access.password, .may_be_needless = true};
  const auto keys = runtime::tls::current();
  return {{}, options.login.password.empty() ? secret : options.login, keys && keys->dials};
}

Result<Endpoint> named_node(const VerifyOptions& options) {
  const Endpoint usual = own_access(options);
  Endpoint node = TRY(Endpoint::parse(options.node, usual.login, "--password"));
  if (!Endpoint::has_scheme(options.node)) node.tls = usual.tls;
  return node;
}

/// The node that was named, or any primary of the cluster.
Result<Endpoint> find_own_side(const VerifyOptions& options) {
  if (!options.node.empty()) return named_node(options);
  const Overview overview = TRY(TRY(Admin::open(options.access))->inspect());
  for (const topology::Shard& shard : overview.topology->shards) {
    if (!overview.is_served(shard)) continue;
    return own_access(options).at(overview.topology->primary_of(shard)->addresses.peer);
  }
  return fail("no shard has a primary");
}

/// Only after the sentinels were asked, since they may speak no TLS.
Status dial_with_tls(ClusterAccess access) {
  access.security["tls-cluster"] = "yes";
  return access.prepare();
}

Status verify_shards(const VerifyOptions& options) {
  const Overview overview = TRY(TRY(Admin::open(options.access))->inspect());
  const topology::Topology& topology = *overview.topology;
  std::vector<CopyGroup> groups;
  for (const topology::Shard& shard : topology.shards) {
    const topology::NodeRecord* primary = topology.primary_of(shard);
    if (primary == nullptr) return fail("shard {} has no primary", shard.name);
    groups.push_back({shard.name, own_access(options).at(primary->addresses.peer)});
    for (const topology::NodeRecord* replica : topology.replicas_of(shard)) {
      groups.back().replicas[replica->member.id] = replica->addresses.peer.text();
    }
  }
  return verify_copies(groups);
}

Status verify_named_node(const VerifyOptions& options) {
  const Endpoint node = TRY(named_node(options));
  if (node.tls) TRY(dial_with_tls(options.access));
  return verify_copies({{.name = node.address.text(), .primary = node, .needs_replica = true}});
}

}  // namespace

Status verify(const VerifyOptions& options) {
  if (options.against.empty()) {
    return options.node.empty() ? verify_shards(options) : verify_named_node(options);
  }
  const Endpoint theirs =
      TRY(Endpoint::parse(options.against, options.against_login, "--against-password"));
  const Endpoint ours = TRY(find_own_side(options));
  if (ours.tls || theirs.tls) TRY(dial_with_tls(options.access));
  return verify_against(ours, theirs);
}

}  // namespace picket::cli
