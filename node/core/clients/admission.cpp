#include "node/core/clients/admission.hpp"

#include "common/resp/error_code.hpp"

namespace picket::node {

Errand errand_of(const Request& request) {
  if (request.command == nullptr) return Errand::Other;
  const std::string_view name = request.command->name;
  if (name == "auth" || name == "hello" || name == "picket|renames") return Errand::Greeting;
  // A link for one waiting client is that client's, and there can be any number of those.
  if (name == "picket|link" || name == "picket|resume") {
    return request.args[2].starts_with(resp::kSharedLinkPrefix) ? Errand::Cluster : Errand::Other;
  }
  return name.starts_with("picket|") && name != "picket|help" ? Errand::Cluster : Errand::Other;
}

}  // namespace picket::node
