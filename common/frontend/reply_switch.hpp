#pragma once

#include <cstdint>
#include <string_view>

#include "common/base/result.hpp"
#include "common/base/text.hpp"
#include "common/catalog/command.hpp"

namespace picket::frontend {

/// What CLIENT REPLY has chosen for one connection. The connection's thread only.
class ReplySwitch {
 public:
  /// Takes ON, OFF or SKIP. The choice applies to the reply of CLIENT REPLY itself.
  Status choose(std::string_view word) {
    if (iequals(word, "on")) {
      mode_ = Mode::On;
    } else if (iequals(word, "off")) {
      mode_ = Mode::Off;
    } else if (!iequals(word, "skip")) {
      return fail("ERR syntax error");
    } else if (mode_ != Mode::Off) {
      mode_ = Mode::SkipNext;
    }
    return {};
  }

  /// Whether the present request gets no reply.
  [[nodiscard]] bool is_muted() const { return mode_ != Mode::On; }
  /// The same, but that a change of subscriptions is confirmed by a message, and messages always
  /// get through. `command` may be null, and `reply` empty if it is not known yet.
  [[nodiscard]] bool mutes(const catalog::Command* command, std::string_view reply = {}) const {
    using catalog::Flag;
    if (!is_muted()) return false;
    return command == nullptr || !command->has(Flag::PubSub) ||
           !command->has(Flag::WhileSubscribed) || reply.starts_with('-') || reply.starts_with('+');
  }
  void next_request() {
    if (mode_ != Mode::Off) mode_ = mode_ == Mode::SkipNext ? Mode::SkipThis : Mode::On;
  }

 private:
  enum class Mode : uint8_t { On, Off, SkipNext, SkipThis };

  Mode mode_ = Mode::On;
};

}  // namespace picket::frontend
