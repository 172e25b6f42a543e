#pragma once

#include <type_traits>
#include <utility>

namespace picket {

template <class Signature>
class FunctionRef;

/// A callback parameter that neither allocates nor makes its function a template. It does not own
/// the callable, so it must not be stored.
template <class Return, class... Params>
class FunctionRef<Return(Params...)> {
 public:
  template <class Callable>
    requires(std::is_invocable_r_v<Return, Callable&, Params...> &&
             !std::is_same_v<std::remove_cvref_t<Callable>, FunctionRef>)
  FunctionRef(Callable&& callable)
      : callable_(const_cast<void*>(static_cast<const void*>(&callable))),
        call_([](void* target, Params... params) -> Return {
          auto& typed = *static_cast<std::remove_reference_t<Callable>*>(target);
          return static_cast<Return>(typed(std::forward<Params>(params)...));
        }) {}

  Return operator()(Params... params) const {
    return call_(callable_, std::forward<Params>(params)...);
  }

 private:
  void* callable_;
  Return (*call_)(void*, Params...);
};

}  // namespace picket
