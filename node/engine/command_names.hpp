#pragma once

#include <vector>

#include "common/frontend/renaming.hpp"
#include "node/engine/request_batch.hpp"
#include "node/engine/session.hpp"

namespace picket::node {

/// Applies `rename-command` to what clients and their scripts send.
///
/// A proxy has translated its clients' requests already, and states its own lines with PICKET
/// RENAMES. Invariant: a line at either process holds for the proxy's clients and their scripts,
/// but that the proxy can always use the few commands that it needs for its own work.
class CommandNames {
 public:
  explicit CommandNames(const Settings& settings)
      : settings_(settings), renames_(frontend::renames_of(settings)) {}

  [[nodiscard]] const catalog::Renames& renames() const { return renames_; }

  /// `request` under its command's own name. It may point into `room`.
  Request translate(const Session& session, const Request& request,
                    std::vector<std::string_view>& room) const;
  /// The same for a script's call. An Error means that there is no such command.
  Result<Args> translate_call(const Session& session, Args args,
                              std::vector<std::string_view>& room) const;

 private:
  [[nodiscard]] bool is_from_proxy(const Session& session, Args args) const;
  [[nodiscard]] bool is_open_to_proxy(const Session& session, std::string_view own) const;

  const Settings& settings_;
  const catalog::Renames renames_;
};

}  // namespace picket::node
