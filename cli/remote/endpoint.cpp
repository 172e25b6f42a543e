#include "cli/remote/endpoint.hpp"

#include "common/base/text.hpp"

namespace picket::cli {
namespace {

constexpr std::string_view kPlainScheme = "redis://";
constexpr std::string_view kTlsScheme = "rediss://";

bool starts_with_scheme(std::string_view url, std::string_view scheme) {
  return iequals(url.substr(0, scheme.size()), scheme);
}

}  // namespace

bool Endpoint::has_scheme(std::string_view text) {
  return starts_with_scheme(text, kPlainScheme) || starts_with_scheme(text, kTlsScheme);
}

Result<Endpoint> Endpoint::parse(std::string_view url, Login login, std::string_view login_flags) {
  // Any other complaint would quote the password.
  if (url.find('@') != std::string_view::npos) {
    return fail("an address takes no login: use {}", login_flags);
  }
  const bool tls = starts_with_scheme(url, kTlsScheme);
  if (has_scheme(url)) url.remove_prefix((tls ? kTlsScheme : kPlainScheme).size());
  if (url.ends_with('/')) url.remove_suffix(1);
  return Endpoint{TRY(Address::parse(url)), std::move(login), tls};
}

}  // namespace picket::cli
