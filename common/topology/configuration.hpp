#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "common/base/result.hpp"

/// The part of the document that holds the cluster's settings and users. Plain values;
/// common/configuration gives them their meaning.
namespace picket::topology {

/// Of the names and values of all settings and users together.
inline constexpr size_t kMaxConfigurationBytes = 1 << 20;
inline constexpr size_t kMaxChanges = 100;
/// Of a change's author, and of its text.
inline constexpr size_t kMaxChangeBytes = 512;

struct Assignment {
  std::string name;
  /// A setting's text; or a user's line of ACL LIST, which is empty once the user is deleted.
  std::string value;
  uint64_t version = 0;  ///< Of the change that last assigned it.

  bool operator==(const Assignment&) const = default;
};

/// Invariant: it holds no password, nor the hash of one.
struct ChangeRecord {
  uint64_t version = 0;  ///< The one that it made.
  uint64_t id = 0;       ///< Drawn by whoever asked, so that a repeated request is recognised.
  uint64_t unix_millis = 0;
  std::string author;
  std::string text;

  bool operator==(const ChangeRecord&) const = default;
};

struct Configuration {
  uint64_t version = 0;               ///< Raised by one with each change.
  std::vector<Assignment> settings;   ///< In order of name.
  std::vector<Assignment> users;      ///< In order of name.
  std::vector<ChangeRecord> changes;  ///< The latest kMaxChanges, oldest first.
  /// The cluster was founded able to hold users, so `acl-scope` is `cluster` unless it is set.
  bool founded_with_users = false;

  bool operator==(const Configuration&) const = default;
};

struct Note {
  std::string text;  ///< Continues a sentence that begins with a process.

  bool operator==(const Note&) const = default;
};

/// What one process has made of the configuration.
struct Adoption {
  uint64_t version = 0;
  std::string failure;            ///< Why some of that version is not in force; or empty.
  std::vector<Note> differences;  ///< What has been changed at this process alone.

  bool operator==(const Adoption&) const = default;
};

/// Null if there is none.
const Assignment* find_assignment(const std::vector<Assignment>& list, std::string_view name);

/// Checks the order and the limits.
Status validate(const Configuration& configuration);

}  // namespace picket::topology
