#pragma once

#include <charconv>
#include <cstdint>
#include <initializer_list>
#include <string_view>
#include <utility>

#include "common/base/buffer.hpp"
#include "common/base/text.hpp"

namespace picket::resp {

enum class Protocol : uint8_t { Resp2 = 2, Resp3 = 3 };

/// Appends replies to a buffer. Callers use RESP3's types, and a RESP2 client gets what Redis
/// would send in their place.
class Writer {
 public:
  explicit Writer(Buffer& out, Protocol protocol = Protocol::Resp2)
      : out_(&out), protocol_(protocol) {}

  [[nodiscard]] Protocol protocol() const { return protocol_; }
  [[nodiscard]] bool resp3() const { return protocol_ == Protocol::Resp3; }
  void set_protocol(Protocol protocol) { protocol_ = protocol; }
  [[nodiscard]] Buffer& buffer() const { return *out_; }

  void ok() { raw("+OK\r\n"); }
  void simple(std::string_view text) { line('+', text); }
  /// `message` starts with its code, such as ERR.
  void error(std::string_view message) { line('-', message); }
  void integer(int64_t value) { header(':', value); }
  void null() { raw(resp3() ? "_\r\n" : "$-1\r\n"); }
  void null_array() { raw(resp3() ? "_\r\n" : "*-1\r\n"); }
  void boolean(bool value);
  void real(double value);
  /// Text for people to read, such as INFO.
  void verbatim(std::string_view text);

  void bulk(std::string_view bytes) {
    if (bytes.size() > kAlwaysWritten && omits(bytes.size())) [[unlikely]]
      return;
    char* at = put_header(out_->reserve(kMaxHeader + bytes.size() + 2), '$', bytes.size());
    if (!bytes.empty()) std::memcpy(at, bytes.data(), bytes.size());
    out_->commit_to(put_line_end(at + bytes.size()));
  }
  /// An array of bulk strings, which is also the form of a request.
  void bulks(Args words);
  void bulks(std::initializer_list<std::string_view> words) { bulks({words.begin(), words.end()}); }

  void array(size_t count) { header('*', count); }
  void set(size_t count) { header(resp3() ? '~' : '*', count); }
  void push(size_t count) { header(resp3() ? '>' : '*', count); }
  void map(size_t pairs) { resp3() ? header('%', pairs) : header('*', 2 * pairs); }

  /// For an aggregate whose length is known only afterwards: take a mark, write the elements, then
  /// put the header in front of them. Inner aggregates are closed first.
  [[nodiscard]] size_t mark() const { return out_->size(); }
  void array_at(size_t mark, size_t count) { header_at(mark, '*', count); }
  void set_at(size_t mark, size_t count) { header_at(mark, resp3() ? '~' : '*', count); }
  void map_at(size_t mark, size_t pairs) {
    resp3() ? header_at(mark, '%', pairs) : header_at(mark, '*', 2 * pairs);
  }

  /// Bytes that are already RESP.
  void raw(std::string_view bytes) { out_->append(bytes); }

  /// For a reply that would be refused anyway: longer bulk strings are left out, and whoever made
  /// the reply must then replace it.
  struct Limit {
    size_t longest = 0;  ///< 0 for none.
    bool was_passed = false;
  };
  void set_limit(Limit* limit) { limit_ = limit; }
  [[nodiscard]] bool take_omission() {
    return limit_ != nullptr && std::exchange(limit_->was_passed, false);
  }

 private:
  static constexpr size_t kMaxHeader = 24;
  static constexpr size_t kAlwaysWritten = 64 << 10;

  bool omits(size_t bytes) {
    if (limit_ == nullptr || limit_->longest == 0 || bytes <= limit_->longest) return false;
    limit_->was_passed = true;
    return true;
  }

  static char* put_line_end(char* at) {
    std::memcpy(at, "\r\n", 2);
    return at + 2;
  }
  static char* put_header(char* at, char type, int64_t number) {
    *at = type;
    return put_line_end(std::to_chars(at + 1, at + kMaxHeader - 2, number).ptr);
  }
  void header(char type, int64_t number);
  void header_at(size_t mark, char type, int64_t number);
  void line(char type, std::string_view text);

  Buffer* out_;
  Limit* limit_ = nullptr;
  Protocol protocol_;
};

}  // namespace picket::resp
