#include "common/control/credentials.hpp"

#include <mutex>

#include <grpc/grpc_security.h>
#include <grpcpp/security/credentials.h>
#include <grpcpp/security/server_credentials.h>

#include "common/runtime/tls/keys.hpp"

namespace picket::control {
namespace {

namespace tls = runtime::tls;

/// gRPC's own file watcher refuses every connection while a key and a certificate do not match,
/// as happens in a rotation. Its C interface can ask for the keys instead.
class RotatingCredentials final : public grpc::ServerCredentials {
 public:
  void SetAuthMetadataProcessor(const std::shared_ptr<grpc::AuthMetadataProcessor>&) override {}

 private:
  int AddPortToServer(const std::string& address, grpc_server* server) override {
    const auto demand = tls::current()->asks_for_certificates
                            ? GRPC_SSL_REQUEST_AND_REQUIRE_CLIENT_CERTIFICATE_AND_VERIFY
                            : GRPC_SSL_DONT_REQUEST_CLIENT_CERTIFICATE;
    grpc_server_credentials* credentials = grpc_ssl_server_credentials_create_with_options(
        grpc_ssl_server_credentials_create_options_using_config_fetcher(demand, fetch, this));
    const int port = grpc_server_add_http2_port(server, address.c_str(), credentials);
    grpc_server_credentials_release(credentials);
    return port;
  }

  static grpc_ssl_certificate_config_reload_status fetch(
      void* self, grpc_ssl_server_certificate_config** config) {
    auto& it = *static_cast<RotatingCredentials*>(self);
    const std::scoped_lock lock{it.mutex_};
    const auto keys = tls::current();
    if (std::exchange(it.given_, keys) == keys) return GRPC_SSL_CERTIFICATE_CONFIG_RELOAD_UNCHANGED;
    const grpc_ssl_pem_key_cert_pair pair{keys->as_server.key.c_str(),
                                          keys->as_server.chain.c_str()};
    *config = grpc_ssl_server_certificate_config_create(
        keys->authorities.empty() ? nullptr : keys->authorities.c_str(), &pair, 1);
    return GRPC_SSL_CERTIFICATE_CONFIG_RELOAD_NEW;
  }

  std::mutex mutex_;
  std::shared_ptr<const tls::Keys> given_;
};

}  // namespace

std::shared_ptr<grpc::ChannelCredentials> channel_credentials() {
  using namespace grpc::experimental;
  const auto keys = tls::for_dialling({});
  if (!keys) return grpc::InsecureChannelCredentials();

  TlsChannelCredentialsOptions options;
  std::vector<IdentityKeyCertPair> identity;
  if (!keys->as_client.chain.empty()) {
    identity.push_back({keys->as_client.key, keys->as_client.chain});
    options.watch_identity_key_cert_pairs();
  }
  if (!keys->authorities.empty()) options.watch_root_certs();
  if (!identity.empty() || !keys->authorities.empty()) {
    options.set_certificate_provider(
        std::make_shared<StaticDataCertificateProvider>(keys->authorities, identity));
  }
  if (!keys->verifies_hosts) {
    // The chain is still verified: this verifier replaces only the check of the name.
    options.set_certificate_verifier(std::make_shared<NoOpCertificateVerifier>());
    options.set_check_call_host(false);
  }
  return TlsCredentials(options);
}

std::shared_ptr<grpc::ServerCredentials> server_credentials() {
  const auto keys = tls::current();
  if (!keys || !keys->dials) return grpc::InsecureServerCredentials();
  return std::make_shared<RotatingCredentials>();
}

}  // namespace picket::control
