// A stand-in for libcuda.so.1 that knows its version, from LCD_TEST_CUDA_VERSION, and nothing else.

#include <cstdlib>
#include <string>

extern "C" int cuDriverGetVersion(int* version) {
  *version = std::stoi(std::getenv("LCD_TEST_CUDA_VERSION"));
  return 0;
}
