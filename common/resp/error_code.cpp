#include "common/resp/error_code.hpp"

#include <algorithm>
#include <array>

namespace picket::resp {
namespace {

using namespace codes;

constexpr std::array kListedCodes{
    kMoved, kAsk,        kTryAgain, kClusterDown, kCrossSlot, kReadOnly,  kLoading, kMasterDown,
    kBusy,  kNoReplicas, kNoPerm,   kWrongPass,   kExecAbort, kUnblocked, kRefused, kNoLink};
constexpr ErrorCode kUnlistedCode{};

static_assert(std::ranges::all_of(kListedCodes, [](const ErrorCode& code) {
  return code.did_not_run ||
         !(code.invites_resend || code.redirects || code.passes || code.about_placement);
}));

constexpr std::string_view kAbortedBecause = "EXECABORT Transaction discarded because of: ";

}  // namespace

const ErrorCode& ErrorCode::of(std::string_view error) {
  if (error.starts_with('-')) error.remove_prefix(1);
  const std::string_view word = error.substr(0, error.find_first_of(" \r"));
  const auto* found = std::ranges::find(kListedCodes, word, &ErrorCode::name);
  return found != kListedCodes.end() ? *found : kUnlistedCode;
}

std::string_view without_code(std::string_view error) {
  const size_t blank = error.find(' ');
  return blank == std::string_view::npos ? std::string_view{} : error.substr(blank + 1);
}

Error unanswered(const ErrorCode& code, bool may_have_written, std::string_view cause) {
  if (may_have_written && code.did_not_run) return fail("ERR outcome unknown: {}", cause);
  return fail("{} {}", code.name, cause);
}

std::string exec_aborted(std::string_view error) {
  return fmt::format("{}{}", kAbortedBecause,
                     error.starts_with("ERR ") ? without_code(error) : error);
}

std::string_view cause_of_abort(std::string_view error) {
  return error.starts_with(kAbortedBecause) ? error.substr(kAbortedBecause.size()) : error;
}

}  // namespace picket::resp
