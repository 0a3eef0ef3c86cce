// Prints the address that each call of mark returns to, and the line of that call.
#include <cstdio>

extern "C" char __executable_start;
__attribute__((noinline)) void mark(int line) {
  std::printf("%td %d\n", static_cast<char *>(__builtin_return_address(0)) - &__executable_start, line);
}

namespace MPI {
struct Comm {
  __attribute__((always_inline)) void Send(int line) { mark(line); }
};
}

__attribute__((always_inline)) static inline void inlined() { mark(__LINE__); }

namespace solver {
template <class T> __attribute__((noinline)) int step(T n) {
  mark(__LINE__);
  MPI::Comm().Send(__LINE__);
  inlined();
  return n;
}
}

int main(int argc, char **) {
  mark(__LINE__);
  return solver::step(argc) - 1;
}
