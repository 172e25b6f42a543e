#pragma once

#include <functional>
#include <initializer_list>
#include <string_view>
#include <vector>

#include "node/engine/context.hpp"

namespace picket::node {

/// Gives each row of the command table the code that runs it.
class Registry {
 public:
  using Handler = std::function<Status(Context&, Args)>;
  struct Row {
    std::string_view name;
    Status (*handler)(Context&, Args);
  };

  Registry();

  /// Each name, such as "get" or "client|list", must be in the table and have no handler yet.
  void add(std::initializer_list<Row> rows);
  void add(std::string_view name, Handler handler);
  /// For a command that is a member function of a service, which must outlive the registry's use.
  template <class Service>
  void add(std::string_view name, Service& service, Status (Service::*member)(Context&, Args)) {
    add(name, [&service, member](Context& ctx, Args args) { return (service.*member)(ctx, args); });
  }

  /// Empty if the command has none.
  [[nodiscard]] const Handler& handler(size_t command_id) const { return handlers_[command_id]; }

 private:
  std::vector<Handler> handlers_;
};

}  // namespace picket::node
