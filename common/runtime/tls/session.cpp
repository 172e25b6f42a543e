#include "common/runtime/tls/session.hpp"

#include <openssl/err.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>

namespace picket::runtime::tls {

Session::Session(SSL_CTX* context) : ssl_(SSL_new(context), SSL_free) {
  INVARIANT(ssl_ != nullptr);
  SSL_set_bio(ssl_.get(), BIO_new(BIO_s_mem()), BIO_new(BIO_s_mem()));
}

std::unique_ptr<Session> Session::as_server(const Keys& keys, bool checks_client) {
  std::unique_ptr<Session> session{new Session{keys.server.get()}};
  SSL* ssl = session->ssl_.get();
  SSL_set_accept_state(ssl);
  if (checks_client && keys.asks_for_certificates) {
    SSL_set_verify(
        ssl, SSL_VERIFY_PEER | (keys.needs_certificates ? SSL_VERIFY_FAIL_IF_NO_PEER_CERT : 0),
        nullptr);
  }
  return session;
}

std::unique_ptr<Session> Session::as_client(const Keys& keys, const std::string& host) {
  std::unique_ptr<Session> session{new Session{keys.client.get()}};
  SSL* ssl = session->ssl_.get();
  SSL_set_connect_state(ssl);
  SSL_set_verify(ssl, SSL_VERIFY_PEER, nullptr);
  ASN1_OCTET_STRING* ip = a2i_IPADDRESS(host.c_str());
  if (ip == nullptr) SSL_set_tlsext_host_name(ssl, host.c_str());
  ASN1_OCTET_STRING_free(ip);
  if (keys.verifies_hosts && SSL_set1_host(ssl, host.c_str()) != 1) {
    session->ending_ = "TLS: no certificate can name this host";
  }
  return session;
}

void Session::receive(std::string_view sealed) {
  BIO_write(SSL_get_rbio(ssl_.get()), sealed.data(), static_cast<int>(sealed.size()));
}

Result<bool> Session::shake_hands(Buffer& out) {
  if (!ending_.empty()) return fail(ending_);
  ERR_clear_error();
  const int outcome = SSL_do_handshake(ssl_.get());
  const bool waits = SSL_get_error(ssl_.get(), outcome) == SSL_ERROR_WANT_READ;
  take_output(out);
  if (outcome != 1 && !waits) return fail(describe_failure());
  return outcome == 1;
}

bool Session::has_unopened() const { return BIO_ctrl_pending(SSL_get_rbio(ssl_.get())) > 0; }

size_t Session::room_to_open(size_t more) const {
  // OpenSSL itself holds the start of at most one record.
  return more + BIO_ctrl_pending(SSL_get_rbio(ssl_.get())) + SSL3_RT_MAX_PACKET_SIZE;
}

void Session::open(Buffer& plain) {
  ERR_clear_error();
  size_t size = 0;
  while (SSL_read_ex(ssl_.get(), plain.reserve(0), plain.room(), &size) == 1) {
    plain.commit(size);
    if (!has_unopened() && SSL_pending(ssl_.get()) == 0) return;
  }
  const int why = SSL_get_error(ssl_.get(), 0);
  if (why == SSL_ERROR_WANT_READ) return;
  ending_ = why == SSL_ERROR_ZERO_RETURN ? "closed by the peer" : describe_failure();
}

bool Session::seal(std::string_view plain, Buffer& out) {
  size_t size = 0;
  const bool sealed = SSL_write_ex(ssl_.get(), plain.data(), plain.size(), &size) == 1;
  take_output(out);
  return sealed;
}

void Session::say_goodbye(Buffer& out) {
  if (!ending_.empty()) return;
  SSL_shutdown(ssl_.get());
  take_output(out);
}

void Session::take_output(Buffer& out) {
  BIO* pending = SSL_get_wbio(ssl_.get());
  const size_t size = BIO_ctrl_pending(pending);
  if (size == 0) return;
  BIO_read(pending, out.reserve(size), static_cast<int>(size));
  out.commit(size);
}

std::string Session::describe_failure() const {
  const long verdict = SSL_get_verify_result(ssl_.get());
  const std::string reason = last_error();
  return "TLS: " + (verdict == X509_V_OK ? reason : X509_verify_cert_error_string(verdict));
}

}  // namespace picket::runtime::tls
