#pragma once

#include <string>
#include <string_view>

/// Cryptographic hashes, in lower-case hex.
namespace picket {

/// The name by which clients, proxies and nodes know a script.
std::string sha1_hex(std::string_view bytes);
std::string sha256_hex(std::string_view bytes);

}  // namespace picket
