#include "common/runtime/tls/keys.hpp"

#include <filesystem>
#include <map>
#include <mutex>
#include <set>

#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/ssl.h>

#include "common/base/log.hpp"
#include "common/base/text.hpp"
#include "common/runtime/clock.hpp"
#include "common/runtime/files.hpp"
#include "common/settings/settings.hpp"

namespace picket::runtime::tls {
namespace {

constexpr Duration kFileCheckPeriod = 1s;

using Certificate = std::shared_ptr<X509>;
using Bio = std::unique_ptr<BIO, decltype(&BIO_free)>;

/// Everything that Keys are made from: the settings that can change, and the files' content.
struct Material {
  Keys::Identity as_server;
  Keys::Identity as_client;
  std::string authorities;
  bool has_own_authority = false;  ///< From tls-ca-cert-file. A folder may be the system's.
  std::array<std::string, 5> options;

  [[nodiscard]] auto tied() const {
    return std::tie(as_server.chain, as_server.key, as_client.chain, as_client.key, authorities,
                    options);
  }
};

Result<std::string> read_pem(std::string_view setting, const std::string& path) {
  if (path.empty()) return "";
  auto text = read_file(path);
  if (!text) return fail("{}: {}", setting, text.message());
  if (text->empty()) return fail("{}: {} is empty", setting, path);
  return text;
}

/// As OpenSSL does, it trusts only the files that are named after a hash, and skips what it cannot
/// read.
std::string read_authorities_in(const std::string& folder) {
  std::set<std::string> paths;
  std::error_code problem;
  for (std::filesystem::directory_iterator next{folder, problem}; !problem && next != end(next);
       next.increment(problem)) {
    if (glob_match("????????.[0-9]", next->path().filename().native())) paths.insert(next->path());
  }
  std::string all;
  for (const std::string& path : paths) {
    if (const auto text = read_file(path)) all += "\n" + *text;
  }
  return all;
}

Result<Material> read_material(const Settings& s) {
  if (s.tls_cert_file.empty() != s.tls_key_file.empty() ||
      s.tls_client_cert_file.empty() != s.tls_client_key_file.empty()) {
    return fail("a certificate's file and its key's file must be set together");
  }
  if ((s.tls_port != 0 || s.http_tls) && s.tls_cert_file.empty()) {
    return fail("{} needs tls-cert-file and tls-key-file", s.http_tls ? "http-tls" : "tls-port");
  }
  const std::string in_folder = read_authorities_in(s.tls_ca_cert_dir);
  if (s.tls_port != 0 && s.tls_auth_clients != ClientCertificates::Ignored &&
      s.tls_ca_cert_file.empty() && in_folder.empty()) {
    return fail("tls-port needs tls-ca-cert-file to check clients with, or tls-auth-clients no");
  }
  Material read{.has_own_authority = !s.tls_ca_cert_file.empty(),
                .options = {s.tls_key_file_pass, s.tls_client_key_file_pass, s.tls_protocols,
                            s.tls_ciphers, s.tls_ciphersuites}};
  read.as_server.chain = TRY(read_pem("tls-cert-file", s.tls_cert_file));
  read.as_server.key = TRY(read_pem("tls-key-file", s.tls_key_file));
  read.as_client.chain = TRY(read_pem("tls-client-cert-file", s.tls_client_cert_file));
  read.as_client.key = TRY(read_pem("tls-client-key-file", s.tls_client_key_file));
  if (read.as_client.chain.empty()) read.as_client = read.as_server;
  read.authorities = TRY(read_pem("tls-ca-cert-file", s.tls_ca_cert_file)) + in_folder;
  return read;
}

Bio reader_of(const std::string& text) {
  return {BIO_new_mem_buf(text.data(), static_cast<int>(text.size())), BIO_free};
}

Result<std::vector<Certificate>> parse_certificates(const std::string& pem, std::string_view what) {
  std::vector<Certificate> found;
  const Bio in = reader_of(pem);
  while (X509* next = PEM_read_bio_X509(in.get(), nullptr, nullptr, nullptr)) {
    found.emplace_back(next, X509_free);
  }
  const bool reached_end = ERR_GET_REASON(ERR_peek_last_error()) == PEM_R_NO_START_LINE;
  ERR_clear_error();
  if (found.empty() || !reached_end) return fail("{} is not a list of PEM certificates", what);
  return found;
}

/// Makes `context` present `identity`, decrypts that one's key, and notes when it expires.
Status present(SSL_CTX* context, Keys::Identity& identity, std::string passphrase, Keys& keys) {
  const auto chain = TRY(parse_certificates(identity.chain, "the certificate file"));
  // With no passphrase at all OpenSSL would ask the terminal for one.
  const std::shared_ptr<EVP_PKEY> key{
      PEM_read_bio_PrivateKey(reader_of(identity.key).get(), nullptr, nullptr, passphrase.data()),
      EVP_PKEY_free};
  if (!key) return fail("the key is not PEM, or tls-key-file-pass is wrong: {}", last_error());
  bool usable = SSL_CTX_use_certificate(context, chain[0].get()) == 1 &&
                SSL_CTX_use_PrivateKey(context, key.get()) == 1 &&
                SSL_CTX_check_private_key(context) == 1;
  for (const Certificate& link : std::span{chain}.subspan(1)) {
    usable = usable && SSL_CTX_add1_chain_cert(context, link.get()) == 1;
  }
  if (!usable) return fail("the certificate and the key cannot be used: {}", last_error());

  const Bio out{BIO_new(BIO_s_mem()), BIO_free};
  PEM_write_bio_PrivateKey(out.get(), key.get(), nullptr, nullptr, 0, nullptr, nullptr);
  char* bytes = nullptr;
  const long size = BIO_get_mem_data(out.get(), &bytes);
  identity.key.assign(bytes, size);

  tm end{};
  ASN1_TIME_to_tm(X509_get0_notAfter(chain[0].get()), &end);
  if (keys.expires_at == 0 || timegm(&end) < keys.expires_at) keys.expires_at = timegm(&end);
  return {};
}

Status limit_protocols(SSL_CTX* context, const Settings& settings) {
  bool older = false;
  bool newer = false;
  for (const std::string& name : TRY(split_words(settings.tls_protocols))) {
    if (!iequals(name, "TLSv1.2") && !iequals(name, "TLSv1.3")) {
      return fail("tls-protocols takes TLSv1.2 and TLSv1.3, not {}", quote(name));
    }
    (name.ends_with('2') ? older : newer) = true;
  }
  SSL_CTX_set_min_proto_version(context, newer && !older ? TLS1_3_VERSION : TLS1_2_VERSION);
  SSL_CTX_set_max_proto_version(context, older && !newer ? TLS1_2_VERSION : TLS1_3_VERSION);
  const std::string& ciphers = settings.tls_ciphers;
  if (!ciphers.empty() && SSL_CTX_set_cipher_list(context, ciphers.c_str()) != 1) {
    return fail("tls-ciphers: {}", last_error());
  }
  const std::string& suites = settings.tls_ciphersuites;
  if (!suites.empty() && SSL_CTX_set_ciphersuites(context, suites.c_str()) != 1) {
    return fail("tls-ciphersuites: {}", last_error());
  }
  return {};
}

Result<Keys::Context> make_context(const Settings& settings, Keys::Identity& identity,
                                   const std::string& passphrase, Keys& keys) {
  Keys::Context owner{SSL_CTX_new(TLS_method()), SSL_CTX_free};
  SSL_CTX* context = owner.get();
  if (context == nullptr) return fail("cannot start OpenSSL: {}", last_error());
  // No session is resumed, so each connection is checked against the present authorities.
  SSL_CTX_set_options(context, SSL_OP_NO_TICKET | SSL_OP_NO_RENEGOTIATION | SSL_OP_NO_COMPRESSION |
                                   SSL_OP_CIPHER_SERVER_PREFERENCE);
  SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);
  SSL_CTX_set_num_tickets(context, 0);
  SSL_CTX_set_mode(context, SSL_MODE_RELEASE_BUFFERS);
  TRY(limit_protocols(context, settings));
  if (!identity.chain.empty()) TRY(present(context, identity, passphrase, keys));
  if (keys.authorities.empty()) {
    SSL_CTX_set_default_verify_paths(context);
    return owner;
  }
  for (const Certificate& trusted : TRY(parse_certificates(keys.authorities, "tls-ca-cert-file"))) {
    X509_STORE_add_cert(SSL_CTX_get_cert_store(context), trusted.get());
  }
  return owner;
}

Result<Keys> make_keys(const Settings& settings, const Material& material) {
  Keys keys{.as_server = material.as_server,
            .as_client = material.as_client,
            .authorities = material.authorities,
            .dials = settings.dials_with_tls(),
            // A public authority signs for anybody, so there the name is all that counts.
            .verifies_hosts = settings.tls_verify_hosts || !material.has_own_authority,
            .asks_for_certificates = settings.tls_auth_clients != ClientCertificates::Ignored,
            .needs_certificates = settings.tls_auth_clients == ClientCertificates::Required};
  if (!keys.as_server.chain.empty())
    keys.server = TRY(make_context(settings, keys.as_server, settings.tls_key_file_pass, keys));
  const bool own_passphrase =
      !settings.tls_client_key_file.empty() && !settings.tls_client_key_file_pass.empty();
  keys.client = TRY(make_context(
      settings, keys.as_client,
      own_passphrase ? settings.tls_client_key_file_pass : settings.tls_key_file_pass, keys));
  return keys;
}

auto changeable(const Settings& s) {
  return std::tie(s.tls_cert_file, s.tls_key_file, s.tls_key_file_pass, s.tls_client_cert_file,
                  s.tls_client_key_file, s.tls_client_key_file_pass, s.tls_ca_cert_file,
                  s.tls_ca_cert_dir, s.tls_protocols, s.tls_ciphers, s.tls_ciphersuites);
}

struct Keyring {
  Status load(const Settings& wanted) {
    checked_at = now();
    Material fresh = TRY(read_material(wanted));
    if (!keys || fresh.tied() != material.tied()) {
      auto made = std::make_shared<const Keys>(TRY(make_keys(wanted, fresh)));
      if (keys) log::info("TLS: new connections use the changed certificates");
      keys = std::move(made);
      material = std::move(fresh);
    }
    problem.clear();
    return {};
  }

  std::mutex mutex;
  Settings settings;
  Material material;
  std::shared_ptr<const Keys> keys;
  std::map<Address, bool> is_plain_peer;
  bool is_plain_by_default = false;
  Instant checked_at;
  std::string problem;  ///< The last one that was logged.
};

Keyring& keyring() {
  // Never destroyed, since gRPC's threads may ask for keys while the process exits.
  static auto* const instance = new Keyring;
  return *instance;
}

}  // namespace

Status configure(const Settings& settings) {
  // Other threads may still be serving while the process exits.
  OPENSSL_init_crypto(OPENSSL_INIT_NO_ATEXIT, nullptr);
  if (settings.tls_port == 0 && !settings.http_tls && !settings.dials_with_tls()) return {};
  Keyring& ring = keyring();
  const std::scoped_lock lock{ring.mutex};
  if (!ring.keys && !settings.tls_ca_cert_dir.empty() &&
      read_authorities_in(settings.tls_ca_cert_dir).empty()) {
    log::warning("tls-ca-cert-dir {} holds no authority: run `openssl rehash` on it",
                 settings.tls_ca_cert_dir);
  }
  Status loaded = ring.load(settings);
  // Files in mid-rotation are no reason to refuse a change to some other setting.
  if (!loaded && (!ring.keys || changeable(settings) != changeable(ring.settings))) return loaded;
  ring.settings = settings;
  return {};
}

std::shared_ptr<const Keys> current() {
  Keyring& ring = keyring();
  const std::scoped_lock lock{ring.mutex};
  if (ring.keys && now() >= ring.checked_at + kFileCheckPeriod) {
    const Status loaded = ring.load(ring.settings);
    if (!loaded && std::exchange(ring.problem, loaded.message()) != loaded.message()) {
      log::warning("TLS: keeping the old certificates: {}", loaded.message());
    }
  }
  return ring.keys;
}

std::shared_ptr<const Keys> for_dialling(const Address& peer) {
  auto keys = current();
  const std::scoped_lock lock{keyring().mutex};
  const auto chosen = keyring().is_plain_peer.find(peer);
  const bool plain =
      chosen != keyring().is_plain_peer.end() ? chosen->second : keyring().is_plain_by_default;
  return keys && keys->dials && !plain ? keys : nullptr;
}

void dial_plainly(const Address& peer) {
  const std::scoped_lock lock{keyring().mutex};
  keyring().is_plain_peer[peer] = true;
}

void dial_plainly_by_default(bool plainly) {
  const std::scoped_lock lock{keyring().mutex};
  keyring().is_plain_by_default = plainly;
}

void dial_with_tls(const Address& peer) {
  const std::scoped_lock lock{keyring().mutex};
  keyring().is_plain_peer[peer] = false;
}

std::string last_error() {
  const char* reason = ERR_reason_error_string(ERR_get_error());
  ERR_clear_error();
  return reason != nullptr ? reason : "unknown error";
}

}  // namespace picket::runtime::tls
