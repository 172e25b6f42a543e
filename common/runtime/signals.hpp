#pragma once

#include <functional>
#include <initializer_list>
#include <memory>

namespace picket::runtime {

/// Catches signals for as long as it lives, and calls `handler` on a thread of its own.
class Signals {
 public:
  Signals(std::initializer_list<int> numbers, std::function<void(int)> handler);
  ~Signals();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace picket::runtime
