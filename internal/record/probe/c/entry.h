/* Defines a function under both its names, since the Fortran layers call PMPI_X. build.go lists the functions. */
#include "probe.h"

#define A0(X, ...) __VA_ARGS__
#define A1(X, ...) X(1)
#define A2(X, ...) A1(X), X(2)
#define A3(X, ...) A2(X), X(3)
#define A4(X, ...) A3(X), X(4)
#define A5(X, ...) A4(X), X(5)
#define A6(X, ...) A5(X), X(6)
#define A7(X, ...) A6(X), X(7)
#define A8(X, ...) A7(X), X(8)
#define A9(X, ...) A8(X), X(9)
#define A10(X, ...) A9(X), X(10)
#define A11(X, ...) A10(X), X(11)
#define A12(X, ...) A11(X), X(12)
#define A13(X, ...) A12(X), X(13)
#define PARAMETER(i) word a##i
#define ARGUMENT(i) a##i

#define ENTRY(name, symbol, profiled, n)                                                              \
  __attribute__((visibility("default"))) int name(A##n(PARAMETER, void)) {                            \
    word a[MAX_ARGUMENTS + 1] = {0, A##n(ARGUMENT, 0)};                                               \
    return intercept(&symbol##_row, profiled, a, (word)__builtin_return_address(0), __builtin_dwarf_cfa()); \
  }

#define DEFINE(symbol, n, ...)                                      \
  static struct function symbol##_row = {"P" #symbol, __VA_ARGS__}; \
  ENTRY(symbol, symbol, 1, n)                                       \
  ENTRY(P##symbol, symbol, 0, n)
