#include "common/monitor/monitor.hpp"

#include <mutex>

#include "common/monitor/gatekeeper.hpp"
#include "common/monitor/process_metrics.hpp"
#include "common/runtime/clock.hpp"
#include "common/runtime/worker.hpp"
#include "common/settings/table.hpp"

namespace picket::monitor {
namespace {

constexpr Duration kPulsePeriod = 100ms;
/// After this a scrape is answered without the role's own metrics.
constexpr Duration kLoopPatience = 2s;
/// No command is this slow, in units of `node-stall-milliseconds`: the loop is hung.
constexpr int kStallsUntilDead = 10;
/// Requests that may wait for the role's loop.
constexpr size_t kMaxQuestions = 256;
constexpr std::string_view kMetricsType = "text/plain; version=0.0.4; charset=utf-8";

}  // namespace

class Monitor::State {
 public:
  State(runtime::EventLoop& watched, const Settings& settings)
      : watched_(watched),
        pulse_timer_(watched),
        settings_(settings),
        role_(settings::role_name(settings.role)),
        gatekeeper_(settings.http_password),
        pulse_{settings.protected_mode, settings.node_stall_milliseconds} {}

  ~State() {
    loop_.post([this] { loop_.stop(); });
    thread_.drain();
  }

  Status listen() {
    const Status opened =
        server_.listen(settings_.bind, settings_.open_http_port(), settings_.http_tls);
    if (!opened) return fail("{} (the HTTP port; http-port chooses another)", opened.message());
    thread_.submit([this] { loop_.run(); });
    return {};
  }

  void watch(Subject subject) {
    subject_ = std::move(subject);
    take_pulse();
    pulse_timer_.every(kPulsePeriod, [this] { take_pulse(); });
  }

 private:
  /// What the role's loop last said of itself, and of the settings that can change.
  struct Pulse {
    bool protected_mode = true;
    Duration stall_limit{};
    std::optional<Instant> taken_at;  ///< None until watch(), after which `subject_` never changes.
    std::string problem = "starting";
    Duration stall{};
  };

  void take_pulse() {
    const Status ready = subject_.readiness();
    const std::scoped_lock lock{mutex_};
    pulse_ = {settings_.protected_mode, settings_.node_stall_milliseconds, runtime::now(),
              ready ? "" : ready.message()};
  }

  // The rest runs on the monitor's own thread.

  Pulse last_pulse() {
    const std::scoped_lock lock{mutex_};
    Pulse pulse = pulse_;
    if (!pulse.taken_at) return pulse;
    pulse.stall = std::max(runtime::now() - *pulse.taken_at - kPulsePeriod, Duration{});
    if (pulse.stall > pulse.stall_limit) {
      pulse.problem =
          fmt::format("the event loop has stood still for {} ms", to_millis(pulse.stall));
    }
    return pulse;
  }

  void serve(const HttpRequest& request, const HttpServer::Respond& respond) {
    const Pulse pulse = last_pulse();
    if (request.path == "/healthz" || request.path == "/readyz") {
      const bool alive = pulse.stall <= kStallsUntilDead * pulse.stall_limit;
      const bool good = request.path == "/readyz" ? pulse.problem.empty() : alive;
      return respond(good ? HttpResponse{200, "ok\n"} : HttpResponse{503, pulse.problem + "\n"});
    }
    if (auto refusal = gatekeeper_.refuse(request, pulse.protected_mode)) {
      return respond(std::move(*refusal));
    }
    if (request.path == "/metrics") {
      const auto measure = [this] {
        Metrics metrics;
        subject_.measure(metrics);
        return metrics;
      };
      return ask<Metrics>(pulse, measure, [this, respond](std::optional<Metrics> metrics) {
        respond({200, complete(std::move(metrics).value_or(Metrics{})).text(), kMetricsType});
      });
    }
    if (!pulse.taken_at) return respond({503, "starting\n"});
    const auto found = subject_.documents.find(request.path);
    if (found == subject_.documents.end()) return respond({404, "not found\n"});
    const Document& document = found->second;
    ask<std::string>(pulse, document.write, [&document, respond](std::optional<std::string> text) {
      respond(text ? HttpResponse{200, std::move(*text), document.type}
                   : HttpResponse{503, "busy\n"});
    });
  }

  /// Runs `question` on the role's loop. `done` gets nothing if that is busy, or not running yet.
  template <class Answer>
  void ask(const Pulse& pulse, std::function<Answer()> question,
           const std::function<void(std::optional<Answer>)>& done) {
    if (!pulse.taken_at || pulse.stall > kLoopPatience || questions_.size() == kMaxQuestions) {
      return done(std::nullopt);
    }
    const uint64_t id = ++last_question_;
    questions_.try_emplace(id, loop_).first->second.after(kLoopPatience, [done] { done({}); });
    watched_.post([this, id, question = std::move(question), done] {
      loop_.post([this, id, done, answer = question()]() mutable {
        if (questions_.at(id).pending()) done(std::move(answer));
        questions_.erase(id);
      });
    });
  }

  Metrics complete(Metrics metrics) {
    const Pulse pulse = last_pulse();
    metrics.add({"build_info", "Always 1."}, 1, {{"role", role_}, {"version", PICKET_VERSION}});
    metrics.add({"ready", "Whether /readyz succeeds."}, pulse.problem.empty());
    metrics.add({"loop_stall_seconds", "How long the event loop has stood still."},
                std::chrono::duration<double>{pulse.stall}.count());
    metrics.add({"start_time_seconds", "When the process started, as Unix time."},
                started_at_ / 1000);
    measure_process(metrics);
    return metrics;
  }

  runtime::EventLoop& watched_;
  runtime::Timer pulse_timer_;
  const Settings& settings_;
  Subject subject_;
  const std::string role_;
  const UnixMillis started_at_ = runtime::unix_millis();
  const Gatekeeper gatekeeper_;

  std::mutex mutex_;
  Pulse pulse_;

  runtime::EventLoop loop_;
  HttpServer server_{loop_,
                     [this](const auto& request, const auto& respond) { serve(request, respond); }};
  std::map<uint64_t, runtime::Timer> questions_;
  uint64_t last_question_ = 0;
  runtime::Worker thread_{"picket-http"};
};

Monitor::Monitor(runtime::EventLoop& loop) : loop_(loop) {}
Monitor::~Monitor() = default;

Status Monitor::listen(const Settings& settings) {
  if (settings.open_http_port() == 0) return {};
  state_ = std::make_unique<State>(loop_, settings);
  return state_->listen();
}

void Monitor::watch(Subject subject) {
  if (state_) state_->watch(std::move(subject));
}

}  // namespace picket::monitor
