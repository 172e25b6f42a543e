#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

#include <fmt/core.h>

#include "common/base/check.hpp"

namespace picket {

/// An expected failure. One that reaches a client starts with Redis's code, as in "ERR syntax
/// error"; any other is a sentence for an operator that names the cause.
class Error {
 public:
  explicit Error(std::string_view message);
  Error(Error&& other) noexcept : message_(std::exchange(other.message_, nullptr)) {}
  Error& operator=(Error&& other) noexcept {
    std::swap(message_, other.message_);
    return *this;
  }
  [[gnu::always_inline]] ~Error() {
    if (message_ != nullptr) [[unlikely]]
      discard(message_);
  }

  [[nodiscard]] const std::string& message() const { return *message_; }

 private:
  friend class Status;
  Error() = default;
  static void discard(const std::string* message);

  /// Owned. A smart pointer's destructor is too long to inline after each call that may fail.
  const std::string* message_ = nullptr;
};

Error format_error(fmt::string_view format, fmt::format_args values);

/// `return fail("ERR no such key");` or `return fail("cannot open {}", path);`
inline Error fail(std::string_view message) { return Error{message}; }

template <class First, class... Rest>
Error fail(fmt::format_string<const First&, const Rest&...> format, const First& first,
           const Rest&... rest) {
  return format_error(format, fmt::make_format_args(first, rest...));
}

/// Success (`return {};`) or an Error. One word wide.
class [[nodiscard]] Status {
 public:
  Status() = default;
  Status(Error error) : error_(std::move(error)) {}

  [[nodiscard]] bool ok() const { return error_.message_ == nullptr; }
  explicit operator bool() const { return ok(); }
  [[nodiscard]] const std::string& message() const {
    INVARIANT(!ok());
    return error_.message();
  }
  Error take_error() { return std::move(error_); }
  void take() const { INVARIANT(ok()); }

 private:
  Error error_;
};

/// A value or an Error.
template <class T>
class [[nodiscard]] Result {
 public:
  template <class From = T>
    requires std::is_convertible_v<From&&, T>
  Result(From&& value) : value_(std::in_place, std::forward<From>(value)) {}
  Result(Error error) : status_(std::move(error)) {}

  [[nodiscard]] bool ok() const { return status_.ok(); }
  explicit operator bool() const { return ok(); }
  [[nodiscard]] const std::string& message() const { return status_.message(); }
  Error take_error() { return status_.take_error(); }
  T take() { return std::move(**this); }

  T& operator*() {
    INVARIANT(ok());
    return *value_;
  }
  const T& operator*() const {
    INVARIANT(ok());
    return *value_;
  }
  T* operator->() { return &**this; }
  const T* operator->() const { return &**this; }

 private:
  std::optional<T> value_;
  Status status_;
};

}  // namespace picket

/// Yields the value of a Result (or nothing, for a Status), or returns its Error to the caller.
#define TRY(...)                   \
  ({                               \
    auto tried_ = (__VA_ARGS__);   \
    if (!tried_.ok()) [[unlikely]] \
      return tried_.take_error();  \
    tried_.take();                 \
  })
