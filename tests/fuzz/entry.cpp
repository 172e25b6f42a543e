// The entry point of the target PICKET_FUZZ_TARGET. Without libFuzzer, a main() that gives it each
// file that the arguments name.
#include <cstdint>
#include <fstream>
#include <iostream>
#include <iterator>
#include <span>
#include <vector>

#include "tests/fuzz/target.hpp"

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  picket::fuzz::PICKET_FUZZ_TARGET({reinterpret_cast<const char*>(data), size});
  return 0;
}

#ifndef PICKET_LIBFUZZER
int main(int count, char** arguments) {
  for (const char* path : std::span{arguments, static_cast<size_t>(count)}.subspan(1)) {
    std::cout << path << '\n' << std::flush;
    std::ifstream file{path, std::ios::binary};
    INVARIANT(file.is_open());
    const std::vector<uint8_t> bytes(std::istreambuf_iterator<char>{file}, {});
    LLVMFuzzerTestOneInput(bytes.data(), bytes.size());
  }
  return count > 1 ? 0 : 1;
}
#endif
