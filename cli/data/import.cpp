#include "cli/data/commands.hpp"
#include "cli/data/file_import.hpp"
#include "cli/data/live/live_import.hpp"
#include "common/runtime/tls/keys.hpp"
#include "common/settings/settings.hpp"

namespace picket::cli {
namespace {

/// Reads an address with or without a scheme, and loads the certificates if that asks for TLS.
Result<Endpoint> prepare_to_dial(std::string_view url, const Login& login,
                                 const ImportOptions& options) {
  Endpoint endpoint = TRY(Endpoint::parse(url, login, "--password or --source-password"));
  if (endpoint.tls) {
    TRY(runtime::tls::configure({.tls_cluster = true,
                                 .tls_cert_file = options.tls_cert_file,
                                 .tls_key_file = options.tls_key_file,
                                 .tls_ca_cert_file = options.tls_ca_cert_file}));
  }
  return endpoint;
}

}  // namespace

Status import_data(const ImportOptions& options) {
  Selection selection = TRY(Selection::parse(options.databases, options.patterns));
  const Endpoint to = TRY(prepare_to_dial(options.target, options.target_login, options));
  ImportTarget target = TRY(ImportTarget::open(to, std::move(selection), options.merge));
  if (!Endpoint::has_scheme(options.source.path)) return import_files(options.source, target);
  const Endpoint source = TRY(prepare_to_dial(options.source.path, options.source_login, options));
  return import_live(source, options.until_idle_seconds, target);
}

}  // namespace picket::cli
