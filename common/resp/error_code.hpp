#pragma once

#include <string>
#include <string_view>

#include "common/base/result.hpp"

namespace picket::resp {

/// The first word of an error reply, and what it tells the receiver. Errors cross the wire as text,
/// so the text carries the code, and this is the one place that says what each code means.
///
/// A script may return any code after it has written: its own errors prove nothing.
struct ErrorCode {
  /// The code of `error`, with or without the '-' and the line end of a reply. One that is not
  /// listed below has no name and promises nothing.
  static const ErrorCode& of(std::string_view error);

  bool operator==(const ErrorCode& other) const { return name == other.name; }

  std::string_view name;
  /// The command changed nothing, so clients repeat it freely. All that follows implies this.
  bool did_not_run = false;
  /// The shard's primary, or the keys' owner, will take the same request once it is found.
  bool invites_resend = false;
  /// The text ends with the address to send it to.
  bool redirects = false;
  /// The same node will take the request after a while.
  bool passes = false;
  /// It is about where keys live. Cluster clients act on it, so it is never wrapped in another.
  bool about_placement = false;
};

namespace codes {

inline constexpr ErrorCode kMoved{.name = "MOVED",
                                  .did_not_run = true,
                                  .invites_resend = true,
                                  .redirects = true,
                                  .about_placement = true};
inline constexpr ErrorCode kAsk{.name = "ASK",
                                .did_not_run = true,
                                .invites_resend = true,
                                .redirects = true,
                                .about_placement = true};
inline constexpr ErrorCode kTryAgain{.name = "TRYAGAIN",
                                     .did_not_run = true,
                                     .invites_resend = true,
                                     .passes = true,
                                     .about_placement = true};
inline constexpr ErrorCode kClusterDown{
    .name = "CLUSTERDOWN", .did_not_run = true, .invites_resend = true, .about_placement = true};
inline constexpr ErrorCode kCrossSlot{
    .name = "CROSSSLOT", .did_not_run = true, .about_placement = true};
inline constexpr ErrorCode kReadOnly{
    .name = "READONLY", .did_not_run = true, .invites_resend = true};
inline constexpr ErrorCode kLoading{
    .name = "LOADING", .did_not_run = true, .invites_resend = true, .passes = true};
inline constexpr ErrorCode kMasterDown{
    .name = "MASTERDOWN", .did_not_run = true, .invites_resend = true, .passes = true};
inline constexpr ErrorCode kBusy{.name = "BUSY", .did_not_run = true, .passes = true};
inline constexpr ErrorCode kNoReplicas{.name = "NOREPLICAS", .did_not_run = true};
inline constexpr ErrorCode kNoPerm{.name = "NOPERM", .did_not_run = true};
inline constexpr ErrorCode kWrongPass{.name = "WRONGPASS", .did_not_run = true};
inline constexpr ErrorCode kExecAbort{.name = "EXECABORT", .did_not_run = true};
inline constexpr ErrorCode kUnblocked{.name = "UNBLOCKED"};
/// Only on a proxy's link: neither this request nor any after it ran. The cause follows.
inline constexpr ErrorCode kRefused{.name = "REFUSED", .did_not_run = true};
/// Only on a proxy's link: the node has no record of the link that was to be resumed.
inline constexpr ErrorCode kNoLink{.name = "NOLINK", .did_not_run = true};

}  // namespace codes

// Words that both ends of a proxy's link know. An older version takes them for any others.

/// The cause of a refusal that only asks the proxy to acknowledge the replies that it has.
inline constexpr std::string_view kLinkIsFull = "TRYAGAIN the link has too many stored replies";
/// Begins the id of a link that many clients share, which a node admits even beyond `maxclients`.
inline constexpr std::string_view kSharedLinkPrefix = "shared-";
/// On a link with seats. Each is followed by the request's number, and the second by its reply.
inline constexpr std::string_view kSetAside = ">1\r\n";
inline constexpr std::string_view kLateReply = ">2\r\n";
/// Comes before the reply to a request that has entered COMMANDLOG. The request's number follows,
/// and a ticket for PICKET BLAME.
inline constexpr std::string_view kWhoSent = ">3\r\n+who\r\n";

/// What follows the code.
std::string_view without_code(std::string_view error);

/// The error for a request that got no answer. It has `code` only if that tells the truth: clients
/// would repeat a write that may have been applied.
Error unanswered(const ErrorCode& code, bool may_have_written, std::string_view cause);

/// The reply to an EXEC that was itself refused with `error`.
std::string exec_aborted(std::string_view error);
/// Undoes exec_aborted(), except for a code of ERR. Any other error comes back as it is.
std::string_view cause_of_abort(std::string_view error);

}  // namespace picket::resp
