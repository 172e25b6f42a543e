#include "common/access/secret.hpp"

#include <openssl/crypto.h>

#include "common/base/digest.hpp"

namespace picket::access {
namespace {

/// Begins a proof of two secrets. Their digests follow, so that its size is fixed.
constexpr std::string_view kEitherSecret = "either:";

/// Unlike an ACL's hash, which is no secret, this is never shown or stored.
std::string digest_of_secret(std::string_view secret) {
  return sha256_hex(std::string{kEitherSecret}.append(secret));
}

}  // namespace

std::string Secret::proof() const {
  if (former.empty()) return current;
  return std::string{kEitherSecret} + digest_of_secret(current) + digest_of_secret(former);
}

bool Secret::accepts(std::string_view proof) const {
  std::string shown = digest_of_secret(proof);
  const size_t size = shown.size();
  if (proof.starts_with(kEitherSecret) && proof.size() == kEitherSecret.size() + 2 * size)
    shown += proof.substr(kEitherSecret.size());
  const auto is_shown = [&](std::string_view secret) {
    const std::string digest = digest_of_secret(secret);
    bool found = false;
    for (size_t at = 0; at < shown.size(); at += size)
      found |= CRYPTO_memcmp(&shown[at], digest.data(), size) == 0;
    return found;
  };
  return is_shown(current) || (!former.empty() && is_shown(former));
}

}  // namespace picket::access
