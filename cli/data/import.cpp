#include "cli/data/commands.hpp"
#include "cli/data/file_import.hpp"
#include "cli/data/live/live_import.hpp"
#include "common/runtime/tls/keys.hpp"
#include "common/settings/settings.hpp"

namespace picket::cli {

Result<Endpoint> TargetOptions::prepare(std::string_view url, const Login& as) const {
  Endpoint endpoint = TRY(Endpoint::parse(url, as, "--password or --source-password"));
  if (endpoint.tls) {
    TRY(runtime::tls::configure({.tls_cluster = true,
                                 .tls_cert_file = tls_cert_file,
                                 .tls_key_file = tls_key_file,
                                 .tls_ca_cert_file = tls_ca_cert_file}));
  }
  return endpoint;
}

Status import_data(const ImportOptions& options) {
  Selection selection = TRY(Selection::parse(options.databases, options.patterns));
  const Endpoint to = TRY(options.target.prepare());
  ImportTarget target = TRY(ImportTarget::open(to, std::move(selection), options.merge));
  if (!Endpoint::has_scheme(options.source.path)) return import_files(options.source, target);
  const Endpoint source = TRY(options.target.prepare(options.source.path, options.source_login));
  // A shard's stream also has what moves bring in and clear away.
  const Result<InfoFields> server = TRY(RemoteServer::open(source))->info("server");
  if (server && !(*server)["picket_version"].empty())
    return fail("{} is a Picket: use picket mirror, or REPLICAOF", source.address.text());
  return import_live(source, options.until_idle_seconds, target);
}

}  // namespace picket::cli
