#include <fmt/format.h>

#include "cli/drill/caller.hpp"
#include "cli/drill/ground.hpp"
#include "common/base/numbers.hpp"
#include "common/runtime/fault.hpp"

namespace picket::cli {
namespace {

class LiveGround final : public Ground {
 public:
  LiveGround(std::unique_ptr<Admin> admin, std::string password)
      : admin_(std::move(admin)), password_(std::move(password)) {}

  Admin& admin() override { return *admin_; }

  Result<std::string> missing(const Overview& overview) override {
    for (const auto& voter : overview.topology->voters) {
      if (overview.is_up(voter.id)) continue;
      return fmt::format("the sentinel {} is down", voter.addresses.peer.text());
    }
    const auto problems = overview.problems();
    return problems.empty() ? "" : problems.front();
  }

  Status check_consent(const Address& process) override {
    if (TRY(setting_of(process, "allow-drills")) == "yes") return {};
    return fail("{} has not agreed to drills: set allow-drills yes on it", process.text());
  }

  Address beside(const Address& node) override { return node; }

  Status inject(Fault fault, const Address& victim) override {
    INVARIANT(fault == Fault::Kill || fault == Fault::Pause);
    Words command{"PICKET", "DRILL", "KILL"};
    if (fault == Fault::Pause) {
      command = {"PICKET", "DRILL", "PAUSE", std::to_string(TRY(pause_millis()))};
    }
    TRY(call_once(victim, password_, command));
    return {};
  }

  /// A pause ends by itself, and whatever runs the cluster restarts a killed process.
  Status heal(const Address&) override { return {}; }

 private:
  Result<std::string> setting_of(const Address& process, const std::string& name) {
    const Words pair = TRY(call_once(process, password_, {"CONFIG", "GET", name}));
    if (pair.size() != 2) return fail("{} has no setting {}", process.text(), name);
    return pair[1];
  }

  /// Long enough for the sentinels to act.
  Result<int64_t> pause_millis() {
    const Address sentinel = TRY(admin_->inspect()).topology->voters.at(0).addresses.peer;
    const auto detection = to_integer(TRY(setting_of(sentinel, "down-after-milliseconds")));
    const int64_t span = 2 * detection.value_or(0) + 2000;
    if (span <= to_millis(runtime::kLongestFreeze)) return span;
    return fail("down-after-milliseconds is too long for a pause of at most {} ms to be noticed",
                to_millis(runtime::kLongestFreeze));
  }

  std::unique_ptr<Admin> admin_;
  std::string password_;
};

}  // namespace

Result<std::unique_ptr<Ground>> Ground::live(const DrillOptions& options) {
  auto admin = TRY(Admin::open(options.access));
  return std::make_unique<LiveGround>(std::move(admin), options.access.password);
}

}  // namespace picket::cli
