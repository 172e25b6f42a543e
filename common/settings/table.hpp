#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <variant>

#include "common/settings/settings.hpp"

/// The one description of each setting, behind flags, files, the environment, CONFIG and the docs.
namespace picket::settings {

/// Where a setting lives. The field's type chooses how its text is read and written.
template <class... Types>
using MemberOf = std::variant<Types Settings::*...>;
using Field =
    MemberOf<bool, uint16_t, uint32_t, size_t, int64_t, Millis, std::chrono::seconds, std::string,
             std::vector<std::string>, Address, std::vector<Address>, std::vector<double>,
             std::vector<SaveRule>, OutputLimits, std::vector<std::vector<std::string>>, Durability,
             AppendFsync, LogLevel, LogFormat, ClientCertificates, DefaultChannels, DebugCommand,
             EvictionPolicy, MemoryShare, RedisVersion, AclScope>;

enum Trait : uint16_t {
  kNode = 1 << 0,
  kSentinel = 1 << 1,
  kProxy = 1 << 2,
  kEveryRole = kNode | kSentinel | kProxy,
  kLive = 1 << 3,       ///< CONFIG SET may change it.
  kBytes = 1 << 4,      ///< Takes a unit, such as mb.
  kFileName = 1 << 5,   ///< Has no folder part.
  kShardName = 1 << 6,  ///< Safe in every reply and event that names a shard.
  kOneStart = 1 << 7,   ///< CONFIG REWRITE never writes it.
  kSecret = 1 << 8,     ///< Never quoted in a message.
  kForgiving =
      1 << 9,        ///< At start-up a bad value gets a warning, and leaves the setting as it was.
  kOctal = 1 << 10,  ///< A file's permissions.
  kOwn = 1 << 11,    ///< Each process has its own: the cluster holds no value for it.
  kZoneName = 1 << 12,
};

struct Range {
  int64_t min = 0;
  int64_t max = INT32_MAX;
};

struct Setting {
  std::string_view name;
  Field field;
  int traits;
  std::string_view meaning;
  Range range = has(kBytes) ? Range{0, INT64_MAX} : Range{};

  [[nodiscard]] constexpr bool has(Trait trait) const { return (traits & trait) != 0; }
  [[nodiscard]] bool applies_to(ProcessRole role) const {
    return has(static_cast<Trait>(1 << static_cast<int>(role)));
  }
  template <class Type>
  [[nodiscard]] bool is() const {
    return std::holds_alternative<Type Settings::*>(field);
  }
  /// Whether the cluster may hold a value for all of its processes.
  [[nodiscard]] constexpr bool is_shareable() const {
    return has(kLive) && !has(kOwn) && !has(kSecret);
  }
  /// Whether each line adds to it. Such lines hold secrets, so CONFIG does not know them.
  [[nodiscard]] bool is_repeated() const { return is<std::vector<std::vector<std::string>>>(); }
};

struct Group {
  std::string_view title;
  std::span<const Setting> settings;
};

std::span<const Group> groups();
const std::vector<const Setting*>& all();

std::string_view role_name(ProcessRole role);
Settings defaults(ProcessRole role);

}  // namespace picket::settings
