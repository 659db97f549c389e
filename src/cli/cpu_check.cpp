#if defined(__x86_64__)

#include <unistd.h>

#include <cstdio>

namespace {

/// Runs before the other static initializers and is built for any x86-64, so that an old processor gets a message
/// instead of an illegal instruction.
__attribute__((constructor(101), target("arch=x86-64,no-avx"))) void check_processor() {
  __builtin_cpu_init();
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2") && __builtin_cpu_supports("fma") &&
      __builtin_cpu_supports("pclmul") && __builtin_cpu_supports("aes")) {
    return;
  }
  std::fputs("Stoa needs a processor with AVX2, BMI2, FMA, PCLMUL and AES (x86-64-v3). This one lacks some.\n", stderr);
  _exit(1);
}

}  // namespace

#endif
