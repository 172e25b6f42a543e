#include "common/monitor/gatekeeper.hpp"

#include <openssl/evp.h>

namespace picket::monitor {
namespace {

std::string from_base64(std::string_view text) {
  std::string bytes(text.size(), '\0');
  int size = EVP_DecodeBlock(reinterpret_cast<unsigned char*>(bytes.data()),
                             reinterpret_cast<const unsigned char*>(text.data()),
                             static_cast<int>(text.size()));
  size -= text.ends_with("==") ? 2 : text.ends_with('=') ? 1 : 0;
  return bytes.substr(0, std::max(size, 0));
}

std::string password_in(std::string_view authorization) {
  const size_t blank = authorization.find(' ');
  if (blank == std::string_view::npos) return "";
  const std::string_view scheme = authorization.substr(0, blank);
  const std::string_view token = authorization.substr(blank + 1);
  if (iequals(scheme, "bearer")) return std::string{token};
  const std::string pair = iequals(scheme, "basic") ? from_base64(token) : "";
  const size_t colon = pair.find(':');
  return colon == std::string::npos ? "" : pair.substr(colon + 1);
}

}  // namespace

Gatekeeper::Gatekeeper(const std::string& password) {
  if (password.empty()) return;
  const std::string rule = ">" + password;
  const std::string_view rules[] = {"on", rule};
  user_.emplace("http").apply(rules).take();
}

std::optional<HttpResponse> Gatekeeper::refuse(const HttpRequest& request,
                                               bool protected_mode) const {
  if (user_ && !user_->accepts(password_in(request.authorization))) {
    return HttpResponse{401, "this needs the http-password\n"};
  }
  if (!user_ && protected_mode && !request.from_loopback) {
    return HttpResponse{403,
                        "protected mode serves this to loopback only. Set http-password, or "
                        "protected-mode no\n"};
  }
  return std::nullopt;
}

}  // namespace picket::monitor
