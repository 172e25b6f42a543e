#include "common/base/digest.hpp"

#include <array>

#include <fmt/format.h>
#include <openssl/sha.h>

namespace picket {
namespace {

template <size_t kLength>
std::string hex_digest(auto algorithm, std::string_view bytes) {
  std::array<unsigned char, kLength> digest{};
  algorithm(reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size(), digest.data());
  return fmt::format("{:02x}", fmt::join(digest, ""));
}

}  // namespace

std::string sha1_hex(std::string_view bytes) { return hex_digest<SHA_DIGEST_LENGTH>(SHA1, bytes); }

std::string sha256_hex(std::string_view bytes) {
  return hex_digest<SHA256_DIGEST_LENGTH>(SHA256, bytes);
}

}  // namespace picket
