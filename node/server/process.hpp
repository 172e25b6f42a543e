#pragma once

#include "common/io/process.hpp"
#include "common/runtime/event_loop.hpp"

namespace picket::node {

/// This process, whose main thread runs `loop`.
class PosixProcess final : public io::Process {
 public:
  explicit PosixProcess(runtime::EventLoop& loop) : loop_(loop) {}

  [[nodiscard]] Facts facts() const override;
  [[nodiscard]] CpuTime cpu_time(CpuUser user) const override;
  [[nodiscard]] size_t used_bytes() const override;
  [[nodiscard]] size_t resident_bytes() const override;
  [[nodiscard]] size_t memory_limit() const override;
  void release_free_memory() override;
  Result<std::string> read_file(const std::string& path) override;
  Status replace_file(const std::string& path, std::string_view text) override;
  void sleep(Duration span) override;
  void stop() override { loop_.stop(); }
  void exit_at_once(bool succeeded) override;

 private:
  runtime::EventLoop& loop_;
};

}  // namespace picket::node
