#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "common/base/function_ref.hpp"
#include "common/resp/reply_parser.hpp"

namespace picket::sim {

/// A command's name, in capitals, and its arguments.
using Words = std::vector<std::string>;

/// The milliseconds between which something happens. A client knows no more of a node's clock.
struct Window {
  int64_t first = INT64_MAX;
  int64_t last = INT64_MAX;
};

/// Which keys a full node may drop.
enum class Evictable : uint8_t { None, WithDeadline, All };

/// What a few keys hold, and what commands do to them: the simplest Redis that can judge the
/// simulated clients' replies. It shares no code with the store, and knows only the forms of
/// commands that those clients send.
///
/// A reply is a line of text, such as `[a nil 3]` or `-WRONGTYPE`.
class Model {
 public:
  struct Member {
    std::string value;  ///< Of a hash's field, or a score.
    Window deadline;
  };
  struct Value {
    std::string_view type;  ///< As TYPE names it.
    Window deadline;
    std::string text;                ///< A string, or the number of a stream's next entry.
    std::vector<std::string> items;  ///< Of a list or a stream.
    std::map<std::string, Member> members;
  };
  using Keys = std::map<std::string, Value>;

  /// SPOP takes the member that one of so many choices stands for. No set is larger.
  static constexpr size_t kChoices = 5;

  /// Calls `visit` with each state that `commands` may meet if they run within `when`, as keys and
  /// fields expire or are evicted, until it returns true. Returns whether it did.
  bool any_future(const std::vector<Words>& commands, Window when, Evictable evictable,
                  FunctionRef<bool(Model)> visit) const;
  std::string run(const Words& command, Window when, size_t choice = 0);

  [[nodiscard]] uint64_t fingerprint() const;
  [[nodiscard]] std::string describe() const;

  [[nodiscard]] static bool only_reads(const Words& command);
  [[nodiscard]] static bool leaves_a_choice(const Words& command) { return command[0] == "SPOP"; }
  /// A node's reply to `command`, in the form that run() gives.
  [[nodiscard]] static std::string read_reply(const Words& command, const resp::Value& reply);

 private:
  void drop_empty_containers();

  Keys keys_;
};

}  // namespace picket::sim
