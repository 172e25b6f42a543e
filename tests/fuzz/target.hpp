#pragma once

#include <string_view>

#include "common/base/check.hpp"

/// Each file in targets/ becomes one program, with libFuzzer's main() or with replay.cpp's. It
/// states what must hold for any input as INVARIANTs.
namespace picket::fuzz {

// clang-tidy reads a folder as one unit, so each target has a name of its own.
void requests(std::string_view input);
void replies(std::string_view input);
void rdb(std::string_view input);
void stream(std::string_view input);
void config(std::string_view input);
void hyperloglog(std::string_view input);
void commands(std::string_view input);
void json_path(std::string_view input);
void archive(std::string_view input);
void lua(std::string_view input);

/// Takes the first byte off `input`, for a target to choose by.
inline unsigned take_choice(std::string_view& input) {
  if (input.empty()) return 0;
  const auto choice = static_cast<unsigned char>(input.front());
  input.remove_prefix(1);
  return choice;
}

}  // namespace picket::fuzz
