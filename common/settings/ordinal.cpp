#include "common/settings/ordinal.hpp"

#include <fmt/format.h>

#include "common/base/numbers.hpp"
#include "common/base/text.hpp"

namespace picket::settings {

Status derive_shard(Settings& settings) {
  const bool is_wanted = settings.role == ProcessRole::Node && settings.nodes_per_shard != 0;
  if (!is_wanted || !settings.shard.empty() || settings.sentinels.empty()) return {};

  const std::string_view host = settings.announce_host;
  const std::string_view label = host.substr(0, host.find('.'));
  const size_t stem_end = label.find_last_not_of("0123456789");
  const bool is_ip =
      stem_end == std::string_view::npos || label.find(':') != std::string_view::npos;
  std::string_view digits = is_ip ? "" : label.substr(stem_end + 1);
  while (digits.size() > 1 && digits.front() == '0') digits.remove_prefix(1);
  const auto ordinal = to_unsigned(digits);
  if (!ordinal) {
    return fail("nodes-per-shard needs a numbered announce-host, such as node-3.picket, not {}",
                quote(host));
  }
  settings.shard = fmt::format("shard{}", *ordinal / settings.nodes_per_shard);
  return {};
}

}  // namespace picket::settings
